"""The math dialect: the functions of C's math library, and bit counts."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import ClassVar

from minimlir.ir import F32, F64, DenseAttr, Op, Value, operand, result
from minimlir.ir.constraints import bools_like, same_as
from minimlir.ir.types import bit_width

from .arith.casts import require_same_shape
from .arith.families import (
    FASTMATH_SYNTAX,
    FLOATS,
    INTEGERS,
    Fast,
    Float,
    FloatBinary,
    FloatUnary,
    IntBinary,
    OnIntegers,
)

_LIBRARY_FORMATS = F32.format, F64.format


def _by_library(function: Callable[..., float], *numbers: Float) -> int | None:
    """Fold with the host's C library, for the types that it has. Errors are left to run time."""
    format = numbers[0].format
    if format not in _LIBRARY_FORMATS:
        return None
    values = [number.value for number in numbers]
    try:
        answer = function(*values)
    except (ValueError, OverflowError):
        return None
    return format.encode(answer if format is F64.format else _in_f32(function.__name__, values))


def _in_f32(name: str, values: list[float]) -> float:
    """By the function that compiled code calls: `tanhf(x)` is not always `tanh(x)`, rounded."""
    from ctypes import CDLL, c_float  # Few runs need it.

    function = CDLL("ucrtbase" if sys.platform == "win32" else None)[f"{name}f"]
    function.restype = c_float
    return float(function(*map(c_float, values)))


class Function(FloatUnary):
    """A function of one float. Unless it says otherwise, it is Python's of the same name."""

    def compute(self, a: Float) -> int | None:
        return _by_library(getattr(math, self.name.removeprefix("math.")), a)


class Acos(Function, name="math.acos"):
    """The inverse cosine."""


class Acosh(Function, name="math.acosh"):
    """The inverse hyperbolic cosine."""


class Asin(Function, name="math.asin"):
    """The inverse sine."""


class Asinh(Function, name="math.asinh"):
    """The inverse hyperbolic sine."""


class Atan(Function, name="math.atan"):
    """The inverse tangent."""


class Atanh(Function, name="math.atanh"):
    """The inverse hyperbolic tangent."""


class Cos(Function, name="math.cos"):
    """The cosine."""


class Cosh(Function, name="math.cosh"):
    """The hyperbolic cosine."""


class Erf(Function, name="math.erf"):
    """The error function."""


class Erfc(Function, name="math.erfc"):
    """One minus the error function."""


class Exp(Function, name="math.exp"):
    """e to the power x."""


class Exp2(Function, name="math.exp2"):
    """2 to the power x."""


class ExpM1(Function, name="math.expm1"):
    """`exp(x) - 1`, accurate near 0."""


class Log(Function, name="math.log"):
    """The natural logarithm."""


class Log10(Function, name="math.log10"):
    """The logarithm to base 10."""


class Log1p(Function, name="math.log1p"):
    """`log(1 + x)`, accurate near 0."""


class Log2(Function, name="math.log2"):
    """The logarithm to base 2."""


class Sin(Function, name="math.sin"):
    """The sine."""


class Sinh(Function, name="math.sinh"):
    """The hyperbolic sine."""


class Sqrt(Function, name="math.sqrt"):
    """The square root."""


class Tan(Function, name="math.tan"):
    """The tangent."""


class Tanh(Function, name="math.tanh"):
    """The hyperbolic tangent."""


class Cbrt(FloatUnary, name="math.cbrt"):
    """The cube root."""


class Rsqrt(FloatUnary, name="math.rsqrt"):
    """`1 / sqrt(x)`."""


class AbsF(FloatUnary, name="math.absf"):
    """Clears the sign."""

    def compute(self, a: Float) -> int | None:
        return a.format.with_sign(a.bits, False)


class Rounding(FloatUnary):
    """Gives a whole number, with the operand's sign even if it is zero."""

    to_integer: ClassVar[Callable[..., int]]

    def compute(self, a: Float) -> int:
        format, bits = a
        if not format.is_finite(bits):
            return format.quieted(bits)
        whole = type(self).to_integer(Fraction(*format.ratio(bits)))
        return format.encode_ratio(abs(whole), 1, bool(bits & format.sign_bit))


class Ceil(Rounding, name="math.ceil"):
    """Rounds up."""

    to_integer = math.ceil


class Floor(Rounding, name="math.floor"):
    """Rounds down."""

    to_integer = math.floor


class Trunc(Rounding, name="math.trunc"):
    """Rounds towards zero."""

    to_integer = math.trunc


class RoundEven(Rounding, name="math.roundeven"):
    """Rounds to the nearest, with ties to even."""

    to_integer = round


class Round(Rounding, name="math.round"):
    """Rounds to the nearest, with ties away from zero."""

    to_integer = staticmethod(lambda number: (2 * abs(number) + 1) // 2)


class Atan2(FloatBinary, name="math.atan2"):
    """The angle of the point whose y is `lhs` and whose x is `rhs`."""

    def compute(self, a: Float, b: Float) -> int | None:
        return _by_library(math.atan2, a, b)


class PowF(FloatBinary, name="math.powf"):
    """A float to the power of a float."""

    def compute(self, a: Float, b: Float) -> int | None:
        return _by_library(math.pow, a, b)


class CopySign(FloatBinary, name="math.copysign"):
    """`lhs` with the sign of `rhs`."""

    def compute(self, a: Float, b: Float) -> int | None:
        return a.format.with_sign(a.bits, bool(b.bits & b.format.sign_bit))


class FPowI(Fast, name="math.fpowi"):
    """A float to the power of a signed integer."""

    lhs: Value = operand(FLOATS)
    rhs: Value = operand(INTEGERS)
    out: Value = result(same_as("lhs"))
    syntax = f"$lhs `,` $rhs {FASTMATH_SYNTAX} attr-dict `:` type($lhs) `,` type($rhs)"

    def verify(self) -> None:
        require_same_shape(self, self.lhs.type, self.rhs.type)


class Fma(Fast, name="math.fma"):
    """`a * b + c`, rounded once."""

    a: Value = operand(FLOATS)
    b: Value = operand(same_as("a"))
    c: Value = operand(same_as("a"))
    out: Value = result(same_as("a"))
    syntax = f"$a `,` $b `,` $c {FASTMATH_SYNTAX} attr-dict `:` type($a)"


class ClampF(Fast, name="math.clampf"):
    """`maximumf(minimumf(source, upper), lower)`."""

    source: Value = operand(FLOATS)
    lower: Value = operand(same_as("source"))
    upper: Value = operand(same_as("source"))
    out: Value = result(same_as("source"))
    syntax = (
        f"$source `to` ` ` `[` $lower `,` $upper `]` {FASTMATH_SYNTAX} attr-dict `:` type($source)"
    )


class SinCos(Fast, name="math.sincos"):
    """The sine and the cosine."""

    source: Value = operand(FLOATS)
    sin: Value = result(same_as("source"))
    cos: Value = result(same_as("source"))
    syntax = FloatUnary.syntax


class Classification(Fast):
    source: Value = operand(FLOATS)
    out: Value = result(bools_like("source"))
    syntax = "$source attr-dict `:` type($source)"


class IsFinite(Classification, name="math.isfinite"):
    """Whether a float is neither infinite nor NaN."""

    def compute(self, a: Float) -> bool:
        return a.format.is_finite(a.bits)


class IsInf(Classification, name="math.isinf"):
    """Whether a float is infinite."""

    def compute(self, a: Float) -> bool:
        return not a.format.is_finite(a.bits) and math.isinf(a.value)


class IsNaN(Classification, name="math.isnan"):
    """Whether a float is NaN."""

    def compute(self, a: Float) -> bool:
        return not a.format.is_finite(a.bits) and math.isnan(a.value)


class IsNormal(Classification, name="math.isnormal"):
    """Whether a float is finite, and neither zero nor subnormal."""

    def compute(self, a: Float) -> bool:
        return a.format.is_normal(a.bits)


class IntUnary(OnIntegers):
    source: Value = operand(INTEGERS)
    out: Value = result(same_as("source"))
    syntax = "$source attr-dict `:` type($source)"


class AbsI(IntUnary, name="math.absi"):
    """The absolute value. That of the lowest number is itself."""

    def compute(self, a: int) -> int:
        return abs(a)


class CtLz(IntUnary, name="math.ctlz"):
    """The number of leading zero bits."""

    signed = False

    def compute(self, a: int) -> int:
        return bit_width(self.out.type) - a.bit_length()


class CtTz(IntUnary, name="math.cttz"):
    """The number of trailing zero bits."""

    def compute(self, a: int) -> int:
        return (a & -a).bit_length() - 1 if a else bit_width(self.out.type)


class CtPop(IntUnary, name="math.ctpop"):
    """The number of bits that are set."""

    signed = False

    def compute(self, a: int) -> int:
        return a.bit_count()


class IPowI(IntBinary, name="math.ipowi"):
    """A signed integer to the power of another. A negative power rounds towards zero."""

    def compute(self, a: int, b: int) -> int | None:
        if b >= 0 or abs(a) == 1:
            return pow(a, abs(b), 1 << bit_width(self.out.type))
        return 0 if a else None


def is_small_power(op: Op) -> bool:
    """Whether a root or a few products give it, to a few ulp. With `afn`, LLVM uses those."""
    exponent = op.operands[1].constant
    number = exponent.splat if isinstance(exponent, DenseAttr) else exponent
    return getattr(number, "value", None) in (-1, -0.5, 0.5, 1, 2, 3, 4)
