"""The types and attributes of plug-ins, which declare their parameters and syntax as ops do."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

from minimlir.ir import Attribute, Error, Invalid, Type
from minimlir.ir.arguments import REQUIRED
from minimlir.ir.declaration import Declaration
from minimlir.ir.fields import Field, PropField, prop
from minimlir.ir.interned import Show
from minimlir.ir.registry import register_attribute

from .draft import Draft
from .formats import Format
from .vetting import vet_parameters

if TYPE_CHECKING:
    from .reader import Reader


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(prop,))
class _Declared(Attribute):
    syntax: ClassVar[str | None] = None
    """What follows the name. By default, the parameters in order between `<` and `>`."""
    _declared: ClassVar[dict[str, Field]] = {}
    _props: ClassVar[dict[str, Any]]
    _format: ClassVar[Format]

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__()
        cls._declared = {k: v for k, v in vars(cls).items() if isinstance(v, Field)}
        declaration = Declaration(cls)
        for key in *cls._fields, *declaration.fields:
            if not isinstance(declaration.fields.get(key), PropField):
                raise Error(f"{cls.__name__}'s '{key}' must be declared by prop(kind)")
            if hasattr(_Declared, key):
                raise Error(f"{cls.__name__} cannot have a parameter named '{key}'")
        cls._props, cls._fields = declaration.fields, tuple(declaration.fields)
        for key, default in declaration.defaults.items():
            setattr(cls, key, default)
        if name:
            listed = " `,` ".join(f"${key}" for key in cls._fields)
            syntax = (listed and f"`<` {listed} `>`") if cls.syntax is None else cls.syntax
            name = f"{'!' if issubclass(cls, Type) else '#'}{name}"
            # A format needs no more of an op's class than this.
            like_op: Any = SimpleNamespace(name=name, declaration=declaration, syntax=syntax)
            vet_parameters(like_op)
            cls._format = Format(like_op, syntax)
            register_attribute(name, cls)

    def __new__(cls, *values: Any, **named: Any) -> Self:
        if not hasattr(cls, "_format"):
            raise TypeError(f"{cls.__name__} needs a name='dialect.name' in its class statement")
        # Before they are looked up, since Python takes 0.0 and -0.0 for equal.
        held = map(PropField.hold, cls._props.values(), cls._bound(values, named))
        return super().__new__(cls, *held)

    @classmethod
    def _checked(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return values

    def created(self) -> None:
        self.verify()

    def verify(self) -> None:
        """Raise `self.error(...)` for what the parameters' own kinds cannot catch."""

    def error(self, message: str) -> Error:
        return Invalid(f"{self} {message}")

    @classmethod
    def _read(cls, reader: Reader) -> Self:
        """From the text after the name."""
        format, draft = cls._format, Draft(cls._format.kind)
        format.head.read(draft, reader.feed(format.grammar.begin("head"), format.grammar))
        for key in (key for key, value in draft.props.items() if value is REQUIRED):
            raise Invalid(f"{format.kind.name} needs its '{key}'")
        return cls(**draft.props)

    def spell(self, show: Show) -> str:
        op_and_printer: Any = SimpleNamespace(props=vars(self), show=show)
        return self._format.kind.name + self._format.head.write(op_and_printer, op_and_printer)

    def _parts(self) -> list[Attribute]:
        given = ((field, getattr(self, key)) for key, field in self._props.items())
        return [part for f, value in given if value is not None and (part := f.kind.encode(value))]


class DialectType(_Declared, Type):
    """The base of a plug-in's type: `class Poly(DialectType, name="poly.poly")`."""


class DialectAttr(_Declared):
    """The base of a plug-in's attribute: `class Ring(DialectAttr, name="poly.ring")`."""
