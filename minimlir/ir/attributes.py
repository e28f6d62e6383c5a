"""The builtin attributes, apart from dense constants, affine maps and locations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from .arguments import refusal
from .diagnostics import listed
from .floats import FloatFormat
from .interned import Attribute, Show, Type
from .strings import bare_or_quoted, quote, to_bytes
from .types import F64, I1, I64, INDEX, FloatType, IntegerLike, IntegerType, ScalarType, fill_holes

# These form graphs with much sharing, so they print as aliases, as they do in MLIR.
_LLVM_METADATA = re.compile(r"llvm\.((?:di_|tbaa_|alias_scope|access_group)[a-z_]*)<")


def wrap(value: int, type: IntegerLike) -> int:
    """`value` cut to the type's width. It is read as signed unless the type is unsigned."""
    width = type.width
    value &= (1 << width) - 1
    if width and value >> (width - 1) and not (isinstance(type, IntegerType) and type.sign == "u"):
        return value - (1 << width)
    return value


def spell_scalar(raw: int, type: ScalarType) -> str:
    """The literal for an integer's value or a float's bits."""
    if isinstance(type, FloatType):
        return type.format.spell(raw)
    return ("true" if raw else "false") if type is I1 else str(raw)


class IntegerAttr(Attribute):
    value: int
    """Already wrapped, so `true` is -1. `of` takes any int."""
    type: IntegerLike

    def created(self) -> None:
        if wrap(self.value, self.type) != self.value:
            raise refusal("IntegerAttr's 'value'", f"in the range of {self.type}", self.value)

    @classmethod
    def of(cls, value: int, type: IntegerLike = INDEX) -> IntegerAttr:
        return cls(wrap(value, type), type)

    @property
    def unsigned(self) -> int:
        return self.value & ((1 << self.type.width) - 1)

    def spell(self, show: Show) -> str:
        literal = spell_scalar(self.value, self.type)
        return literal if self.type is I1 else f"{literal} : {show(self.type)}"


class FloatAttr(Attribute):
    bits: int
    type: FloatType

    def created(self) -> None:
        if self.bits >> self.type.width:
            raise refusal("FloatAttr's 'bits'", f"a bit pattern of {self.type}", self.bits)

    @classmethod
    def of(cls, value: float, type: FloatType) -> FloatAttr:
        return cls(type.format.encode(value), type)

    @property
    def format(self) -> FloatFormat:
        return self.type.format

    @property
    def value(self) -> float:
        return self.format.decode(self.bits)

    def spell(self, show: Show) -> str:
        return f"{self.format.spell(self.bits)} : {show(self.type)}"


def scalar_attr(raw: int, type: Type) -> IntegerAttr | FloatAttr:
    assert isinstance(type, ScalarType)
    return FloatAttr(raw, type) if isinstance(type, FloatType) else IntegerAttr.of(raw, type)


def number_as(number: Any, type: Type) -> IntegerAttr | FloatAttr:
    """A float is rounded, and an integer is cut to the type's width."""
    if not isinstance(type, ScalarType):
        raise refusal("a number's type", "an integer, index or float type", type)
    if not hasattr(number, "__float__") or hasattr(number, "__len__"):
        raise refusal(f"a constant of type {type}", "a number", number)
    if isinstance(type, FloatType):
        return FloatAttr.of(number if isinstance(number, int) else float(number), type)
    if number % 1:
        raise refusal(f"a constant of type {type}", "a whole number", number)
    return IntegerAttr.of(int(number), type)


def raw_value(scalar: IntegerAttr | FloatAttr) -> int:
    return scalar.bits if isinstance(scalar, FloatAttr) else scalar.value


class StringAttr(Attribute):
    value: str
    type: Type | None = None

    def spell(self, show: Show) -> str:
        return quote(self.value) + (f" : {show(self.type)}" if self.type else "")


class UnitAttr(Attribute):
    def spell(self, show: Show) -> str:
        return "unit"


class SymbolRefAttr(Attribute):
    path: tuple[str, ...]

    def spell(self, show: Show) -> str:
        return "::".join(map(spell_symbol, self.path))


def spell_symbol(name: str) -> str:
    return f"@{bare_or_quoted(name)}"


class ArrayAttr(Attribute):
    items: tuple[Attribute, ...]

    def spell(self, show: Show) -> str:
        return f"[{listed(_spell_untyped(item, show) for item in self.items)}]"


def _spell_untyped(attribute: Attribute, show: Show) -> str:
    """Leaves off the types that a bare literal has anyway: i64 and f64."""
    text = show(attribute)
    implied = isinstance(attribute, IntegerAttr | FloatAttr) and attribute.type in (I64, F64)
    return text.partition(" ")[0] if implied and not text.startswith("0x") else text


class DictAttr(Attribute):
    entries: tuple[tuple[str, Attribute], ...]

    @classmethod
    def of(cls, entries: Mapping[str, Attribute]) -> DictAttr:
        return cls(tuple(in_name_order(entries)))

    def spell(self, show: Show) -> str:
        return spell_entries(self.entries, show)


def in_name_order(entries: Mapping[str, Attribute]) -> list[tuple[str, Attribute]]:
    return sorted(entries.items(), key=lambda entry: to_bytes(entry[0]))


def spell_entries(entries: Iterable[tuple[str, Attribute]], show: Show) -> str:
    texts = (
        bare_or_quoted(name) + ("" if value is UNIT else f" = {show(value)}")
        for name, value in entries
    )
    return f"{{{listed(texts)}}}"


class DenseArrayAttr(Attribute):
    element: ScalarType
    values: tuple[int, ...]
    """Integers' values or floats' bits."""

    def spell(self, show: Show) -> str:
        values = listed(spell_scalar(value, self.element) for value in self.values)
        return f"array<{show(self.element)}{': ' if values else ''}{values}>"


class DistinctAttr(Attribute):
    """Equal only to itself, whatever it wraps."""

    number: int
    wrapped: Attribute

    def created(self) -> None:
        self.__dict__["alias"] = "" if self.wrapped is UNIT else "distinct"

    def spell(self, show: Show) -> str:
        return f"distinct[{self.number}]<{'' if self.wrapped is UNIT else show(self.wrapped)}>"


class OpaqueAttr(Attribute):
    """A dialect's attribute, kept as its text after the `#`."""

    text: str
    type: Type | None = None
    mentions: tuple[Attribute, ...] = ()
    """As for `OpaqueType`."""

    def created(self) -> None:
        if metadata := _LLVM_METADATA.match(self.text):
            self.__dict__["alias"] = metadata[1]

    def _parts(self) -> list[Attribute]:
        return [*self.mentions]

    def spell(self, show: Show) -> str:
        text = fill_holes(self.text, self.mentions, show)
        return f"#{text}" + (f" : {show(self.type)}" if self.type else "")


UNIT = UnitAttr()
TRUE, FALSE = IntegerAttr.of(1, I1), IntegerAttr.of(0, I1)
POISON = OpaqueAttr("ub.poison")
