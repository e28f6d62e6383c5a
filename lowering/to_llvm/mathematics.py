"""The math dialect: LLVM's intrinsics where it has them, and else the C library."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import llvm, math
from minimlir.ir import BF16, F32, F64, I1, I16, I32, Op, Type, Value
from minimlir.ir.registry import OPS
from minimlir.ir.types import bit_width, element_type, with_element
from minimlir.rewrite import Patterns

from .context import Lowering
from .elementwise import each_lane, elementwise
from .rounding import narrow, widen

rules = Patterns()
_SAME_NAME = """
    acos asin atan atan2 ceil cos cosh ctpop exp exp2 floor fma log log10 log2 round
    roundeven sin sinh sqrt tan tanh trunc
"""
_INTRINSICS = {OPS[f"math.{name}"]: name for name in _SAME_NAME.split()}
_INTRINSICS |= {math.AbsF: "fabs"}
_BIT_COUNTS: dict[type[Op], str] = {math.AbsI: "abs", math.CtLz: "ctlz", math.CtTz: "cttz"}
_IN_LIBRARY = "acosh asinh atanh cbrt erf erfc expm1 log1p"
_LIBRARY_SUFFIXES = {32: "f", 64: "", 80: "l", 128: "f128"}
_FLOAT_CLASSES: dict[type[Op], int] = {
    # LLVM's mask has two bits for NaNs, then one for each class from -inf up to +inf.
    math.IsNaN: 0b00000000_11,
    math.IsInf: 0b10000001_00,
    math.IsFinite: 0b01111110_00,
    math.IsNormal: 0b01000010_00,
}


@elementwise(rules, *_INTRINSICS)
def lower_to_intrinsic(op: Op, c: Lowering, *operands: Value) -> Any:
    return c.intrinsic(_INTRINSICS[type(op)], *operands, **op.props)


@elementwise(rules, *_BIT_COUNTS)
def lower_integer_intrinsic(op: Op, c: Lowering, source: Value) -> Any:
    """No operand gives poison."""
    return c.intrinsic(_BIT_COUNTS[type(op)], source, False)


@elementwise(rules, *_FLOAT_CLASSES)
def lower_classification(op: Op, c: Lowering, source: Value) -> Any:
    return c.intrinsic("is.fpclass", source, _FLOAT_CLASSES[type(op)])


def _at_least(least: Type, value: Value, c: Lowering) -> Value:
    return widen(value, least, c) if bit_width(value.type) < bit_width(least) else value


@elementwise(rules, *(OPS[f"math.{name}"] for name in _IN_LIBRARY.split()))
def lower_to_library(op: Op, c: Lowering, source: Value) -> Value:
    """`expm1` and `log1p` too: their point is the accuracy that `exp` and `log` would lose."""
    wide = _at_least(F32, source, c)
    name = op.name.removeprefix("math.") + _LIBRARY_SUFFIXES[bit_width(wide.type)]
    answer = each_lane(op, c, lambda x: c.call(name, x, returns=x.type)[0], wide)
    return narrow(answer, element_type(source.type), c)


@elementwise(rules, math.CopySign)
def lower_copysign(op: math.CopySign, c: Lowering, lhs: Value, rhs: Value) -> Any:
    """bf16 goes by its bits, since LLVM may abort on the intrinsic as on a plain cast."""
    if element_type(lhs.type) is not BF16:
        return c.intrinsic("copysign", lhs, rhs, fastmath=op.fastmath)
    bits = with_element(lhs.type, I16)
    magnitude = c.emit(llvm.And(c.bitcast(lhs, bits), c.constant(0x7FFF, bits)))
    sign = c.emit(llvm.And(c.bitcast(rhs, bits), c.constant(0x8000, bits)))
    return c.bitcast(c.emit(llvm.Or(magnitude, sign)), lhs.type)


@elementwise(rules, math.Rsqrt)
def lower_rsqrt(op: math.Rsqrt, c: Lowering, source: Value) -> Op:
    root = c.intrinsic("sqrt", source, fastmath=op.fastmath)
    return llvm.FDiv(c.constant(1, source.type), root, fastmath=op.fastmath)


@elementwise(rules, math.SinCos)
def lower_sincos(op: math.SinCos, c: Lowering, source: Value) -> list[Value]:
    return [c.intrinsic(name, source, fastmath=op.fastmath) for name in ("sin", "cos")]


@elementwise(rules, math.ClampF)
def lower_clamp(op: math.ClampF, c: Lowering, source: Value, lower: Value, upper: Value) -> Any:
    capped = c.intrinsic("minimum", source, upper, fastmath=op.fastmath)
    return c.intrinsic("maximum", capped, lower, fastmath=op.fastmath)


def _power_flags(op: math.PowF | math.FPowI) -> frozenset[str]:
    """LLVM would multiply out any known exponent, and lose an ulp for each factor."""
    return op.fastmath if math.is_small_power(op) or op.fastmath != {"afn"} else frozenset()


@elementwise(rules, math.PowF)
def lower_power(op: math.PowF, c: Lowering, base: Value, exponent: Value) -> Any:
    return c.intrinsic("pow", base, exponent, fastmath=_power_flags(op))


@elementwise(rules, math.FPowI)
def lower_float_power(op: math.FPowI, c: Lowering, base: Value, exponent: Value) -> Value:
    """`powi` takes only a C int. A wider exponent becomes a float, which may lose its parity."""
    if bit_width(exponent.type) <= I32.width:
        exponent = c.resize(exponent, with_element(exponent.type, I32), signed=True)
        # Each product rounds, and may overflow though its reciprocal is in range.
        wide = _at_least(F32 if "afn" in op.fastmath and math.is_small_power(op) else F64, base, c)
        power = each_lane(op, c, lambda *x: c.intrinsic("powi", *x, **op.props), wide, exponent)
        return narrow(power, element_type(base.type), c)
    wide = _at_least(F64, base, c)
    as_float = c.emit(llvm.SIToFP(exponent, returns=wide.type))
    even = c.intrinsic("pow", c.intrinsic("fabs", wide), as_float, fastmath=_power_flags(op))
    power = c.select(_is_odd(exponent, c), c.intrinsic("copysign", even, wide), even)
    return narrow(power, element_type(base.type), c)


def _is_odd(number: Value, c: Lowering) -> Value:
    return c.resize(number, with_element(number.type, I1), signed=False)


@elementwise(rules, math.IPowI)
def lower_integer_power(op: math.IPowI, c: Lowering, base: Value, exponent: Value) -> Value:
    """Square and multiply, with no branch. Only 1 and -1 survive a negative exponent."""
    zero, one = c.constant(0, base.type), c.constant(1, base.type)
    power, square, bits = one, base, exponent
    for _ in range(bit_width(base.type)):
        power = c.select(_is_odd(bits, c), c.emit(llvm.Mul(power, square)), power)
        square, bits = c.emit(llvm.Mul(square, square)), c.emit(llvm.LShr(bits, one))
    is_unit = c.emit(llvm.ICmp("eq", c.intrinsic("abs", base, False), one))
    return c.select(c.emit(llvm.Or(is_unit, c.emit(llvm.ICmp("sge", exponent, zero)))), power, zero)
