"""Immutable values that exist once each, so that equality is identity."""

from __future__ import annotations

from collections.abc import Callable
from threading import RLock
from typing import Any, ClassVar, Self, dataclass_transform
from weakref import WeakValueDictionary

from minimlir.guard import FORK_WAITS_FOR

_creation = RLock()
FORK_WAITS_FOR.append(_creation)


@dataclass_transform(frozen_default=True, eq_default=False)
class Interned:
    """Subclasses list their fields as a dataclass does. Every field must be hashable."""

    _fields: ClassVar[tuple[str, ...]] = ()
    _instances: ClassVar[WeakValueDictionary[tuple[Any, ...], Any]]

    def __init_subclass__(cls) -> None:
        own = [name for name, hint in cls.__annotations__.items() if "ClassVar" not in str(hint)]
        cls._fields = tuple(dict.fromkeys([*cls._fields, *own]))
        cls._instances = WeakValueDictionary()

    def __new__(cls, *values: Any, **named: Any) -> Self:
        if len(values) != len(cls._fields) or named:
            rest = cls._fields[len(values) :]
            values += tuple(named.pop(f) if f in named else getattr(cls, f) for f in rest)
            if named or len(values) != len(cls._fields):
                raise TypeError(f"{cls.__name__} takes the fields {', '.join(cls._fields)}")
        known = cls._instances.get(values)
        self: Self = cls._create(values) if known is None else known
        return self

    @classmethod
    def _create(cls, values: tuple[Any, ...]) -> Any:
        self = object.__new__(cls)
        self.__dict__.update(zip(cls._fields, values, strict=True))
        self.created()
        with _creation:
            return cls._instances.setdefault(values, self)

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

    def spell(self, show: Show) -> str:
        """The attribute's text. `show` gives the text, or the alias, of each one inside it."""
        raise NotImplementedError

    def __str__(self) -> str:
        return self.spell(str)


class Type(Attribute):
    """The type of a value. A type can stand wherever an attribute can."""


Show = Callable[[Attribute], str]
