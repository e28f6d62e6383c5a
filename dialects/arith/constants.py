"""`arith.constant`, and ways to look at a constant that may be a scalar or a splat."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from minimlir.ir import Attribute, DenseAttr, FloatAttr, IntegerAttr, Op, Type, Value, prop, result
from minimlir.ir.builder import number_attr
from minimlir.ir.dense import ElementsAttr
from minimlir.ir.kinds import Kind
from minimlir.ir.traits import CONSTANT, PURE
from minimlir.ir.types import I1, IntegerType, ShapedType, UnrankedTensorType, VectorType
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece

if TYPE_CHECKING:
    from minimlir.syntax.printer import Printer

_NUMBERS = Kind("an integer, a float or elements", IntegerAttr | FloatAttr | ElementsAttr)


class _TypedValue(Piece):
    """`42 : i32`"""

    grammar = "ATTRIBUTE"
    props = ("value",)

    def read(self, draft: Draft, *items: Any) -> None:
        draft.props["value"] = value = Constant.decode_prop("value", items[0])
        draft.types["out"] = [value.type]

    def write(self, op: Constant, printer: Printer) -> str:
        return printer.show(op.value)


class Constant(Op, name="arith.constant", traits=PURE | CONSTANT):
    """A number, or a vector or tensor of numbers."""

    value: Attribute = prop(_NUMBERS)
    out: Value = result()
    syntax = ("attr-dict", _TypedValue())

    def infer(self) -> Type:
        type: Type = self.props["value"].type
        return type

    def verify(self) -> None:
        value, type = self.value, self.out.type
        if type is not self.infer():
            raise self.error(f"has a value of type {self.infer()}, but a result of type {type}")
        if isinstance(type, IntegerType) and type.sign:
            raise self.error(f"needs a signless integer type, but has {type}")
        is_splat = isinstance(value, DenseAttr) and value.is_splat
        if isinstance(type, VectorType) and type.scalable and not is_splat:
            raise self.error(f"must be a splat, since the length of {type} is not known")

    def result_hints(self) -> Mapping[int, str]:
        value = self.value
        if not isinstance(value, IntegerAttr):
            return {0: "cst"}
        if value.type is I1:
            return {0: "true" if value.value else "false"}
        suffix = f"_{value.type}" if isinstance(value.type, IntegerType) else ""
        return {0: f"c{value.value}{suffix}"}


def scalar_of(value: Value) -> Attribute | None:
    """The constant, or for a splat the element that it repeats."""
    constant = value.constant
    return constant.splat if isinstance(constant, DenseAttr) else constant


def int_of(value: Value) -> int | None:
    """The signed value of an integer constant or splat. So `true` is -1."""
    scalar = scalar_of(value)
    return scalar.value if isinstance(scalar, IntegerAttr) else None


def equals(value: Value, number: float) -> bool:
    """Whether the value is this very constant, or a splat of it. Zeros differ by their sign."""
    scalar = scalar_of(value)
    if isinstance(scalar, FloatAttr):
        return scalar is FloatAttr.of(number, scalar.type) and scalar.value == number
    return isinstance(scalar, IntegerAttr) and scalar is IntegerAttr.of(int(number), scalar.type)


def filled(number: float, type: Type) -> Attribute | None:
    """`number` as a constant of `type`, unless the type's shape is not static."""
    is_dynamic = isinstance(type, ShapedType) and not type.is_static
    return None if is_dynamic or isinstance(type, UnrankedTensorType) else number_attr(number, type)
