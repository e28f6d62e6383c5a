"""Conversions from one type of number to another."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import ClassVar

from minimlir.ir import CHANGED, Attribute, FloatAttr, Folded, Op, Type, Value
from minimlir.ir.constraints import FLOAT, INTEGER, SIGNLESS, Constraint, elementwise
from minimlir.ir.fields import operand, prop, result
from minimlir.ir.floats import FloatFormat
from minimlir.ir.kinds import Enum, Kind
from minimlir.ir.types import (
    I32,
    INDEX,
    FloatType,
    MemRefType,
    TensorType,
    bit_width,
    element_type,
    with_element,
)

from .families import (
    FASTMATH,
    FASTMATH_SYNTAX,
    FLOATS,
    NO_FLAGS,
    OVERFLOW_SYNTAX,
    Elementwise,
    Fast,
    Float,
    OnIntegers,
    Overflowing,
)
from .floats import exact, is_nan

ROUNDING = Enum("to_nearest_even downward upward toward_zero to_nearest_away", I32)
_TYPES = "attr-dict `:` type($source) `to` type($out)"
_SIGNLESS = elementwise(SIGNLESS)


def _in_any_container(scalar: Constraint) -> Constraint:
    def accepts(type: Type) -> bool:
        return isinstance(type, MemRefType) and scalar.accepts(type.element)

    return elementwise(scalar) | Constraint("a memref of them", accepts)


def require_same_shape(op: Op, first: Type, second: Type) -> None:
    def outline(type: Type) -> Type:
        if isinstance(type, TensorType | MemRefType):
            return type.__class__(type.shape, INDEX)
        return with_element(type, INDEX)

    if outline(first) is not outline(second):
        raise op.error(f"needs {first} and {second} to have the same shape")


class Cast(Elementwise):
    """Its result has the operand's shape, and elements of the type given as `returns`."""

    source: Value = operand()
    out: Value = result()
    syntax = f"$source {_TYPES}"
    widens: ClassVar[bool | None] = None
    """Whether the result must be wider (True) or narrower (False) than the operand."""

    def verify(self) -> None:
        source, target = self.source.type, self.out.type
        require_same_shape(self, source, target)
        growth = bit_width(target) - bit_width(source)
        if self.widens is not None and (growth <= 0 if self.widens else growth >= 0):
            wanted = "wider" if self.widens else "narrower"
            raise self.error(f"needs a result {wanted} than {source}, but has {target}")

    @property
    def format(self) -> FloatFormat:
        """Of a float result."""
        return float_type(self.out).format

    def can_narrow(self, source: Value) -> bool:
        return source.type is self.out.type or bit_width(source.type) > bit_width(self.out.type)

    def take_from(self, source: Value) -> Folded:
        """Cast an earlier value instead, or fold to it if it has the result's type."""
        if source.type is self.out.type:
            return source
        self.source = source
        return CHANGED


def float_type(value: Value) -> FloatType:
    element = element_type(value.type)
    assert isinstance(element, FloatType)
    return element


class FromInteger(Cast, OnIntegers):
    def compute(self, a: int) -> int:
        return a


class Extension(FromInteger):
    source: Value = operand(_SIGNLESS)
    out: Value = result(_SIGNLESS)
    widens = True

    def simplify(self) -> Folded:
        """ext(ext(x)) = ext(x)"""
        inner = self.source.producer(type(self))
        return self.take_from(inner.source) if inner else None


class ExtUI(Extension, name="arith.extui"):
    """Widens an integer, filling with zeros."""

    signed = False


class ExtSI(Extension, name="arith.extsi"):
    """Widens an integer, filling with its sign."""

    signed = True


class TruncI(FromInteger, Overflowing, name="arith.trunci"):
    """Keeps the low bits of an integer."""

    source: Value = operand(_SIGNLESS)
    out: Value = result(_SIGNLESS)
    syntax = f"$source {OVERFLOW_SYNTAX} {_TYPES}"
    widens = False

    def simplify(self) -> Folded:
        """trunc(ext(x)) and trunc(trunc(x)) keep the low bits of x, if it has enough"""
        inner = self.source.op
        if not isinstance(inner, Extension | TruncI) or not self.can_narrow(inner.source):
            return None
        # A promise about the value in between need not hold for x.
        if isinstance(inner, TruncI):
            self.overflow &= inner.overflow
        return self.take_from(inner.source)


class IndexConversion(FromInteger):
    source: Value = operand(_in_any_container(INTEGER))
    out: Value = result(_in_any_container(INTEGER))

    def verify(self) -> None:
        super().verify()
        source, target = self.source.type, self.out.type
        if (element_type(source) is INDEX) == (element_type(target) is INDEX):
            raise self.error(f"must cast to index or from it, but casts {source} to {target}")


class IndexCast(IndexConversion, name="arith.index_cast"):
    """Converts to or from `index`, by truncating or by extending the sign."""

    signed = True


class IndexCastUI(IndexConversion, name="arith.index_castui"):
    """Converts to or from `index`, by truncating or by extending with zeros."""

    signed = False


def limits_of(type: Type, signed: bool) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    count = 1 << bit_width(type)
    return (-count // 2, count // 2 - 1) if signed else (0, count - 1)


class IntToFloat(FromInteger):
    source: Value = operand(_SIGNLESS)
    out: Value = result(FLOATS)

    def compute(self, a: int) -> int:
        return self.format.encode(a)

    @property
    def bounds(self) -> tuple[int, int]:
        return limits_of(self.source.type, self.signed)

    @property
    def is_exact(self) -> bool:
        """Whether the result's type holds every integer that the operand can be."""
        element = float_type(self.out)
        return all(exact(FloatAttr.of(bound, element)) == bound for bound in self.bounds)


class UIToFP(IntToFloat, name="arith.uitofp"):
    """The float nearest to an unsigned integer."""

    signed = False


class SIToFP(IntToFloat, name="arith.sitofp"):
    """The float nearest to a signed integer."""

    signed = True


class FloatToInt(Cast):
    source: Value = operand(FLOATS)
    out: Value = result(_SIGNLESS)
    signed: ClassVar[bool]

    def compute(self, a: Float) -> int | None:
        if not a.format.is_finite(a.bits):
            return None
        whole, (lowest, highest) = math.trunc(exact(a)), limits_of(self.out.type, self.signed)
        return whole if lowest <= whole <= highest else None


class FPToUI(FloatToInt, name="arith.fptoui"):
    """Rounds towards zero, to an unsigned integer. Out of range, the result is poison."""

    signed = False


class FPToSI(FloatToInt, name="arith.fptosi"):
    """Rounds towards zero, to a signed integer. Out of range, the result is poison."""

    signed = True


class _OptionalFastMath(Kind):
    """On a cast, the generic form leaves the flags out when there are none."""

    grammar, form, hold = FASTMATH.grammar, FASTMATH.form, FASTMATH.hold
    decode, read, write = FASTMATH.decode, FASTMATH.read, FASTMATH.write

    def encode(self, value: frozenset[str]) -> Attribute | None:
        return FASTMATH.encode(value) if value else None


class FloatConversion(Cast, Fast):
    source: Value = operand(FLOATS)
    out: Value = result(FLOATS)
    fastmath: frozenset[str] = prop(_OptionalFastMath(), default=NO_FLAGS, kw_only=True)


class FloatResize(FloatConversion):
    def compute(self, a: Float) -> int | None:
        """Only a conversion that loses nothing folds, so the rounding mode has no say."""
        converted = Float(self.format, self.format.encode(exact(a) or a.value))
        is_same = exact(converted) == exact(a) or (is_nan(a) and is_nan(converted))
        return converted.bits if is_same else None


class ExtF(FloatResize, name="arith.extf"):
    """Widens a float."""

    syntax = f"$source {FASTMATH_SYNTAX} {_TYPES}"
    widens = True

    def simplify(self) -> Folded:
        """ext(trunc(x)) = x, if both allow the rounding to be skipped"""
        inner = self.source.producer(TruncF)
        if inner and "contract" in self.fastmath & inner.fastmath:
            return inner.source if inner.source.type is self.out.type else None
        return None


class TruncF(FloatResize, name="arith.truncf"):
    """Rounds a float to a narrower type: by default to the nearest, with ties to even."""

    rounding: str | None = prop(ROUNDING, key="roundingmode", default=None, kw_only=True)
    syntax = f"$source ($rounding^)? {FASTMATH_SYNTAX} {_TYPES}"
    widens = False

    def simplify(self) -> Folded:
        """trunc(ext(x)) = trunc(x), if the extension is exact"""
        inner = self.source.producer(ExtF)
        if inner is None or not inner.format.holds(float_type(inner.source).format):
            return None
        return self.take_from(inner.source) if self.can_narrow(inner.source) else None


class Scaling(FloatConversion):
    """Its scale counts only by its exponent, as in the OCP microscaling formats."""

    scale: Value = operand(FLOATS)
    _types = "attr-dict `:` type($source) `,` type($scale) `to` type($out)"

    def verify(self) -> None:
        super().verify()
        require_same_shape(self, self.source.type, self.scale.type)


class ScalingExtF(Scaling, name="arith.scaling_extf"):
    """Widens a float, and multiplies it by a scale."""

    syntax = f"$source `,` $scale {FASTMATH_SYNTAX} {Scaling._types}"
    widens = True


class ScalingTruncF(Scaling, name="arith.scaling_truncf"):
    """Divides a float by a scale, and narrows it."""

    rounding: str | None = prop(ROUNDING, key="roundingmode", default=None, kw_only=True)
    syntax = f"$source `,` $scale ($rounding^)? {FASTMATH_SYNTAX} {Scaling._types}"
    widens = False


class Bitcast(Cast, name="arith.bitcast"):
    """The same bits, read as another type."""

    source: Value = operand(_in_any_container(SIGNLESS | FLOAT))
    out: Value = result(_in_any_container(SIGNLESS | FLOAT))

    def verify(self) -> None:
        super().verify()
        source, target = self.source.type, self.out.type
        if bit_width(source) != bit_width(target):
            raise self.error(f"needs types of one width, but casts {source} to {target}")

    def decode(self, raws: Sequence[int], type: Type) -> Iterable[int]:
        return (raw % (1 << bit_width(type)) for raw in raws)

    def compute(self, bits: int) -> int:
        return bits

    def simplify(self) -> Folded:
        """bitcast(bitcast(x)) = bitcast(x)"""
        inner = self.source.producer(Bitcast)
        if inner or self.source.type is self.out.type:
            return self.take_from((inner or self).source)
        return None
