"""Immutable values that exist once each, so that equality is identity."""

from __future__ import annotations

from collections.abc import Callable
from itertools import repeat
from threading import RLock
from typing import Any, ClassVar, Self, dataclass_transform
from weakref import ref

from minimlir import hooks
from minimlir.guard import FORK_WAITS_FOR, holding
from minimlir.interrupts import put_weakly

from .arguments import REQUIRED, LazySignature, Parameter, as_annotated, misuse

_creation = RLock()
FORK_WAITS_FOR.append(_creation)


@holding(_creation)
def _first(instances: dict[Any, ref[Any]], values: tuple[Any, ...], new: Any) -> Any:
    """The new instance, unless another thread has just made an equal one."""
    known = found() if (found := instances.get(values)) else None
    if known is None:
        put_weakly(instances, values, new)
    return new if known is None else known


@dataclass_transform(frozen_default=True, eq_default=False)
class Interned:
    """Subclasses list their fields as a dataclass does. Every field must be hashable."""

    _fields: ClassVar[tuple[str, ...]] = ()
    _instances: ClassVar[dict[tuple[Any, ...], ref[Any]]]
    __signature__ = LazySignature()

    def __init_subclass__(cls, name: str = "") -> None:
        if name:
            raise TypeError(f"to declare '{name}', derive from DialectType or DialectAttr")
        own = [name for name, hint in cls.__annotations__.items() if "ClassVar" not in str(hint)]
        cls._fields = tuple(dict.fromkeys([*cls._fields, *own]))
        cls._instances = {}

    def __new__(cls, *values: Any, **named: Any) -> Self:
        if len(values) != len(cls._fields) or named:
            values = cls._bound(values, named)
        try:
            known = found() if (found := cls._instances.get(values)) else None
        except TypeError:  # A value is unhashable, and `_create` says which.
            known = None
        self: Self = cls._create(values) if known is None else known
        return self

    @classmethod
    def _bound(cls, values: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        """One value for each field, from a call's arguments and the defaults."""
        for field in cls._fields[len(values) :]:
            values += (named.pop(field) if field in named else getattr(cls, field, REQUIRED),)
            if values[-1] is REQUIRED:
                raise misuse(cls, f"needs its '{field}'")
        if named or len(values) != len(cls._fields):
            raise misuse(
                cls, f"takes no further '{min(named)}'" if named else "has too many arguments"
            )
        return values

    @classmethod
    def _parameters(cls) -> list[Parameter]:
        return [Parameter(name, getattr(cls, name, REQUIRED)) for name in cls._fields]

    @classmethod
    def _checked(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return values

    @classmethod
    def _create(cls, values: tuple[Any, ...]) -> Any:
        values = cls._checked(values)
        self = object.__new__(cls)
        self.__dict__.update(zip(cls._fields, values, strict=True))
        self.created()
        return _first(cls._instances, values, self)

    def created(self) -> None:
        """Runs once for each new value: the place to check it or to cache facts about it."""

    def _with(self, **changed: Any) -> Self:
        return type(self)(*(changed.get(name, getattr(self, name)) for name in self._fields))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), tuple(getattr(self, name) for name in self._fields)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"


class Attribute(Interned):
    """A constant known at compile time."""

    alias: ClassVar[str] = ""
    """When set, a printed module names the attribute once at its top: `#map = ...`."""

    @classmethod
    def _checked(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(map(as_annotated, repeat(cls), cls._fields, values))

    @classmethod
    def parse(cls, text: str) -> Self:
        """The one that `text` spells, which must be of this class."""
        found: Self = hooks.parse_attribute(cls, text)
        return found

    def _parts(self) -> list[Attribute]:
        """A plug-in's parameters as attributes, among which symbols are looked for."""
        return []

    def spell(self, show: Show) -> str:
        """The attribute's text. `show` gives the text, or the alias, of each one inside it."""
        raise TypeError(
            f"{type(self).__name__} is only a base class; its `parse` makes one from text"
        )

    def __str__(self) -> str:
        return self.spell(str)


class Type(Attribute):
    """The type of a value. A type can stand wherever an attribute can."""


Show = Callable[[Attribute], str]
