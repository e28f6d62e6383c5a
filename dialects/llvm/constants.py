"""Constants, and which attribute can stand for a value of which type."""

from __future__ import annotations

import math

from minimlir.ir import (
    I1,
    I8,
    Attribute,
    DenseAttr,
    FloatAttr,
    FloatType,
    IntegerAttr,
    IntegerType,
    Invalid,
    Op,
    StringAttr,
    Type,
    Value,
    VectorType,
)
from minimlir.ir.attributes import ArrayAttr, OpaqueAttr, raw_value, scalar_attr, wrap
from minimlir.ir.dense import ElementsAttr, Packed
from minimlir.ir.fields import prop, result
from minimlir.ir.strings import to_bytes
from minimlir.ir.traits import CONSTANT, PURE
from minimlir.ir.types import ComplexType, IntegerLike, bit_width, element_type

from .types import AGGREGATE, VALUE, ArrayType, StructType

ZERO, UNDEF, POISON = map(OpaqueAttr, ("llvm.zero", "llvm.undef", "llvm.poison"))


def unnest(type: Type) -> tuple[list[int], Type]:
    """The sizes of nested arrays and vectors, outermost first, and what they finally hold."""
    sizes = []
    while isinstance(type, ArrayType | VectorType):
        sizes.append(type.size)
        type = type.element
    return sizes, type


def _holds_scalar(type: Type, scalar: Type) -> bool:
    if isinstance(scalar, ComplexType):
        parts = type.members if isinstance(type, StructType) else ()
        return len(parts) == 2 and all(_holds_scalar(part, scalar.part) for part in parts)
    if isinstance(scalar, FloatType):  # A format that LLVM lacks is held as its bits.
        return type is scalar or type is IntegerType(scalar.width)
    return isinstance(scalar, IntegerLike) and isinstance(type, IntegerType)


def _holds(type: Type, value: Attribute) -> bool:
    if isinstance(value, IntegerAttr | FloatAttr):
        return _holds_scalar(type, value.type)
    if isinstance(value, StringAttr):
        return type is ArrayType(len(to_bytes(value.value)), I8)
    if isinstance(value, ElementsAttr):
        sizes, element = unnest(type)
        return math.prod(sizes) == value.type.size and _holds_scalar(element, value.type.element)
    if isinstance(value, ArrayAttr) and isinstance(type, StructType):
        same_length = len(type.members) == len(value.items)
        return same_length and all(map(_holds, type.members, value.items))
    if isinstance(value, ArrayAttr) and isinstance(type, ArrayType):
        return type.size == len(value.items) and all(_holds(type.element, v) for v in value.items)
    return value in (ZERO, UNDEF, POISON)


def require_holds(type: Type, value: Attribute) -> None:
    if not _holds(type, value):
        raise Invalid(f"cannot give the type {type} to the value {str(value)[:200]}")


def with_scalars(value: Attribute, scalar: Type) -> Attribute:
    """The numbers as values of the type `scalar`, which holds them. True widens to 1."""
    if not isinstance(value, IntegerAttr | FloatAttr | DenseAttr):
        return value
    old = element_type(value.type)
    if old is scalar or not isinstance(scalar, IntegerType):
        return value
    mask = 1 if old is I1 else -1
    if isinstance(value, DenseAttr):
        if isinstance(value.values, Packed) and bit_width(old) == scalar.width:
            return DenseAttr.from_bytes(value.type.with_element(scalar), value.values.data)
        numbers = (wrap(raw & mask, scalar) for raw in value.values)
        return DenseAttr.of(value.type.with_element(scalar), numbers)
    return IntegerAttr.of(raw_value(value) & mask, scalar)


class Constant(Op, name="llvm.mlir.constant", traits=PURE | CONSTANT):
    """A number, a string or an aggregate that is known at compile time."""

    value: Attribute = prop()
    out: Value = result(VALUE)
    syntax = "`(` $value `)` attr-dict `:` type($out)"

    def verify(self) -> None:
        require_holds(self.out.type, self.value)

    def constant(self) -> Attribute:
        """Folds expect the result's own type, but `1 : index` may stand for an i64."""
        value, type = self.value, self.out.type
        if getattr(value, "type", type) is type or AGGREGATE.accepts(type):
            return value
        value = with_scalars(value, element_type(type))
        if not isinstance(value, DenseAttr):
            return value
        if isinstance(type, VectorType):
            return DenseAttr(type, value.values)
        return scalar_attr(value.values[0], type)


class _Filler(Op, traits=PURE | CONSTANT):
    out: Value = result(VALUE)
    syntax = "attr-dict `:` type($out)"


class Zero(_Filler, name="llvm.mlir.zero"):
    """The value whose bits are all zero, such as the null pointer."""

    def constant(self) -> Attribute:
        return ZERO


class Undef(_Filler, name="llvm.mlir.undef"):
    """An arbitrary value, which may differ at each use."""

    def constant(self) -> Attribute:
        return UNDEF


class Poison(_Filler, name="llvm.mlir.poison"):
    """A value on which the program must not depend."""

    def constant(self) -> Attribute:
        return POISON
