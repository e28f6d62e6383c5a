"""Builds constants of any element type, including those that `arith.constant` does not take."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import complex as complex_dialect
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import Builder, FloatAttr, IntegerAttr, IntegerType, Op, Type, Value, VectorType
from minimlir.ir.types import ComplexType, ScalarType, TensorType, with_element


def signless(type: Any) -> Any:
    """Gives the type without its sign, which is how arith ops take an integer."""
    element = type.element if isinstance(type, VectorType | TensorType) else type
    if not isinstance(element, IntegerType):
        return type
    return with_element(type, IntegerType(element.width))


def changes_sign(op: Op) -> bool:
    """Whether it is a cast by which exporters go between unsigned types and arith ops."""
    types = [signless(value.type) for value in (*op.operands, *op.results)]
    return isinstance(op, UnrealizedCast) and len(op.results) == 1 and types == types[:1] * 2


def reinterpret_sign(b: Builder, value: Value, type: Type) -> Value:
    """Gives the value as a type that differs from its own by a sign at most."""
    return b.fold(UnrealizedCast([value], returns=[type]))


def scalar_constant(b: Builder, number: IntegerAttr | FloatAttr) -> Value:
    """Builds a constant, even of a signed or unsigned integer type."""
    if isinstance(number, FloatAttr):
        return b.constant(number)
    return reinterpret_sign(b, b.constant(number.value, signless(number.type)), number.type)


def zero(b: Builder, type: Type) -> Value | None:
    """Builds a zero, if the type is a number or a vector of numbers."""
    if isinstance(type, ComplexType):
        part = b.constant(0, type.part)
        return b.emit(complex_dialect.Create(part, part, returns=type))
    if isinstance(type, ScalarType | VectorType):
        return reinterpret_sign(b, b.constant(0, signless(type)), type)
    return None
