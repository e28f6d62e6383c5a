"""Builds constants of any element type, including those that `arith.constant` does not take."""

from __future__ import annotations

from minimlir.dialects import complex as complex_dialect
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import Builder, FloatAttr, IntegerAttr, IntegerType, Type, Value, VectorType
from minimlir.ir.types import ComplexType, ScalarType


def signless(type: Type) -> Type:
    """Gives the type without its sign, which is how arith ops take an integer."""
    return IntegerType(type.width) if isinstance(type, IntegerType) else type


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
