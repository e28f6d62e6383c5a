"""Floating-point arithmetic. Folding computes the exact result, and rounds it once."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, ClassVar

from minimlir.ir import FloatAttr, Folded
from minimlir.ir.traits import COMMUTATIVE

from .constants import equals, scalar_of
from .families import Float, FloatBinary, FloatUnary


def exact(number: Float | FloatAttr) -> Fraction | float:
    """The number as a fraction, or as a float if it is an infinity or a NaN."""
    format = number.format
    return Fraction(*format.ratio(number.bits)) if format.is_finite(number.bits) else number.value


def is_nan(number: object) -> bool:
    return isinstance(number, Float | FloatAttr) and math.isnan(number.value)


def magnitude(number: Float | FloatAttr) -> Fraction | float:
    value = exact(number)
    return -value if value < 0 else value


def _stand_in(number: Float) -> float:
    """Where the result is a zero, an infinity or a NaN, any ordinary number acts as 1 does."""
    if number.format.is_finite(number.bits):
        return math.copysign(exact(number) != 0, number.value)
    return number.value


def _rounded(function: Callable[[Any, Any], Any], a: Float, b: Float) -> int:
    format, lhs, rhs = a.format, a.value, b.value
    if math.isnan(lhs) or math.isnan(rhs):
        return format.quieted((a if math.isnan(lhs) else b).bits)
    if format.specials == "ieee" and format.width <= 64:
        # An f64 has over twice the digits of any narrower format, so rounding twice is harmless.
        value = function(lhs, rhs)
    else:
        x, y = exact(a), exact(b)
        if isinstance(x, Fraction) and isinstance(y, Fraction) and (value := function(x, y)):
            return format.encode(value)
        value = function(_stand_in(a), _stand_in(b))
    return format.encode(math.nan if math.isnan(value) else value)


class NegF(FloatUnary, name="arith.negf"):
    """Flips the sign."""

    def compute(self, a: Float) -> int | None:
        return a.format.with_sign(a.bits, not a.bits & a.format.sign_bit)

    def simplify(self) -> Folded:
        inner = self.source.producer(NegF)
        return inner.source if inner else None


class AddF(FloatBinary, name="arith.addf", traits=COMMUTATIVE):
    """The sum."""

    def compute(self, a: Float, b: Float) -> int:
        return _rounded(operator.add, a, b)

    def simplify(self) -> Folded:
        """x + -0 = x. With +0 that fails for x = -0."""
        return self.lhs if equals(self.rhs, -0.0) else None


class SubF(FloatBinary, name="arith.subf"):
    """The difference."""

    def compute(self, a: Float, b: Float) -> int:
        return _rounded(operator.sub, a, b)

    def simplify(self) -> Folded:
        return self.lhs if equals(self.rhs, 0.0) else None


class MulF(FloatBinary, name="arith.mulf", traits=COMMUTATIVE):
    """The product."""

    def compute(self, a: Float, b: Float) -> int:
        return _rounded(operator.mul, a, b)

    def simplify(self) -> Folded:
        """x * 1 = x;  x * 0 = 0, if NaNs and the sign of zero do not matter"""
        if self.fastmath >= {"nnan", "nsz"} and (equals(self.rhs, 0.0) or equals(self.rhs, -0.0)):
            return self.rhs
        return self.lhs if equals(self.rhs, 1.0) else None


class DivF(FloatBinary, name="arith.divf"):
    """The quotient."""

    def compute(self, a: Float, b: Float) -> int:
        if b.value == 0 and exact(b) == 0:  # Python will not divide by zero.
            sign = math.copysign(1, a.value) * math.copysign(1, b.value)
            return a.format.encode(sign * math.inf if magnitude(a) > 0 else math.nan)
        return _rounded(operator.truediv, a, b)

    def simplify(self) -> Folded:
        return self.lhs if equals(self.rhs, 1.0) else None


class RemF(FloatBinary, name="arith.remf"):
    """The remainder, which has the sign of the dividend, like C's `fmod`."""

    def compute(self, a: Float, b: Float) -> int | None:
        format, x, y = a.format, magnitude(a), magnitude(b)
        if not (isinstance(x, Fraction) and y > 0):
            return format.encode(math.nan)
        rest = x % y if isinstance(y, Fraction) else x
        return format.with_sign(format.encode(rest), bool(a.bits & format.sign_bit))


class Extremum(FloatBinary, traits=COMMUTATIVE):
    """The greater or lesser operand, where -0 is less than +0."""

    is_maximum: ClassVar[bool]
    ignores_nan: ClassVar[bool]

    @classmethod
    def neutral(cls) -> float:
        return math.nan if cls.ignores_nan else -math.inf if cls.is_maximum else math.inf

    def compute(self, a: Float, b: Float) -> int:
        if is_nan(a) or is_nan(b):
            return a.format.quieted((b if is_nan(a) == self.ignores_nan else a).bits)
        ordered = sorted((a, b), key=lambda n: (exact(n), math.copysign(1, n.value)))
        return ordered[self.is_maximum].bits

    def simplify(self) -> Folded:
        rhs = self.rhs
        is_neutral = is_nan(scalar_of(rhs)) if self.ignores_nan else equals(rhs, self.neutral())
        return self.lhs if is_neutral or self.lhs is rhs else None


class MaximumF(Extremum, name="arith.maximumf"):
    """The maximum, or NaN if either operand is."""

    is_maximum, ignores_nan = True, False


class MinimumF(Extremum, name="arith.minimumf"):
    """The minimum, or NaN if either operand is."""

    is_maximum, ignores_nan = False, False


class MaxNumF(Extremum, name="arith.maxnumf"):
    """The maximum of the operands that are not NaN."""

    is_maximum, ignores_nan = True, True


class MinNumF(Extremum, name="arith.minnumf"):
    """The minimum of the operands that are not NaN."""

    is_maximum, ignores_nan = False, True
