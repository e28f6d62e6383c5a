"""`--arith-expand`: arith ops that a target may lack, rewritten as simpler arith ops."""

from __future__ import annotations

from itertools import pairwise

from minimlir.dialects import arith
from minimlir.dialects.arith import CmpF, CmpI, Select
from minimlir.dialects.arith.constants import filled
from minimlir.ir import BF16, F32, I8, I16, I32, FloatType, IntegerType, Op, Type, Value
from minimlir.ir.types import bit_width, element_type, with_element
from minimlir.rewrite import Patterns, Replacement, Rewriter

divisions, extrema, scalings = Patterns(), Patterns(), Patterns()
bf16_casts, f8e8m0_casts, f4e2m1_casts = Patterns(), Patterns(), Patterns()
_E8M0, _E2M1 = FloatType("f8E8M0FNU"), FloatType("f4E2M1FN")
_E2M1_VALUES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)


def arith_expand(
    root: Op,
    *,
    include_bf16: bool = False,
    include_f8e8m0: bool = False,
    include_f4e2m1: bool = False,
) -> None:
    # A sweep for each set, with no folding. Scalings go first, as they expand into casts.
    for wanted, patterns in (
        (True, divisions + extrema + scalings),
        (include_f8e8m0, f8e8m0_casts),
        (include_f4e2m1, f4e2m1_casts),
        (include_bf16, bf16_casts),
    ):
        if wanted:
            expand(root, patterns)


def expand_tiny_floats(root: Op) -> None:
    """LLVM has no such types, so their casts become integer arithmetic."""
    expand(root, scalings)
    expand(root, f8e8m0_casts + f4e2m1_casts)


def expand(root: Op, patterns: Patterns) -> None:
    def is_wanted(op: Op) -> bool:
        return bool(patterns[type(op)]) and _has_one_static_shape(op)

    Rewriter().apply_once(root, patterns, where=is_wanted)


def _has_one_static_shape(op: Op) -> bool:
    """No constant has a dynamic shape, and no expansion changes a tensor's encoding."""
    shapes = {with_element(value.type, I8) for value in op.operands + op.results}
    return len(shapes) == 1 and filled(0, shapes.pop()) is not None


@divisions.on(arith.CeilDivUI)
def round_unsigned_up(op: arith.CeilDivUI, b: Rewriter) -> Replacement:
    """a == 0 ? 0 : (a - 1) / b + 1"""
    zero = b.constant(0, op.out.type)
    is_zero = b.emit(CmpI("eq", op.lhs, zero))
    one = b.constant(1, op.out.type)
    quotient = b.emit(arith.DivUI(b.emit(arith.SubI(op.lhs, one)), op.rhs))
    return Select(is_zero, zero, b.emit(arith.AddI(quotient, one)))


@divisions.on(arith.CeilDivSI, arith.FloorDivSI)
def round_signed(op: arith.Division, b: Rewriter) -> Replacement:
    """The truncated quotient, moved by one if it is inexact and lies on the wrong side."""
    is_ceiling, type = isinstance(op, arith.CeilDivSI), op.out.type
    quotient = b.emit(arith.DivSI(op.lhs, op.rhs))
    inexact = b.emit(CmpI("ne", op.lhs, b.emit(arith.MulI(quotient, op.rhs))))
    zero = b.constant(0, type)
    signs = [b.emit(CmpI("slt", operand, zero)) for operand in op.operands]
    wrong_side = b.emit(CmpI("eq" if is_ceiling else "ne", *signs))
    moves = b.emit(arith.AndI(inexact, wrong_side))
    moved = b.emit(arith.AddI(quotient, b.constant(1 if is_ceiling else -1, type)))
    return Select(moves, moved, quotient)


_PREDICATES = {"maxsi": "sgt", "maxui": "ugt", "minsi": "slt", "minui": "ult"}


@extrema.on(arith.MaxSI, arith.MaxUI, arith.MinSI, arith.MinUI)
def choose_integer(op: arith.IntBinary, b: Rewriter) -> Replacement:
    predicate = _PREDICATES[op.name.removeprefix("arith.")]
    return Select(b.emit(CmpI(predicate, op.lhs, op.rhs)), op.lhs, op.rhs)


@extrema.on(arith.Extremum)
def choose_float(op: arith.Extremum, b: Rewriter) -> Replacement:
    """Compare and select, and then mend the choice for a NaN."""
    lhs, rhs = op.operands
    wins = b.emit(CmpF("ugt" if op.is_maximum else "ult", lhs, rhs))
    chosen = b.emit(Select(wins, lhs, rhs))
    if not op.ignores_nan and "nsz" not in op.fastmath:
        # -0 and +0 compare equal, but as signed integers their bits are in the right order.
        bits = [_bitcast(b, operand, IntegerType(bit_width(lhs.type))) for operand in (lhs, rhs)]
        by_bits = b.emit(Select(b.emit(CmpI("sgt" if op.is_maximum else "slt", *bits)), lhs, rhs))
        chosen = b.emit(Select(b.emit(CmpF("oeq", lhs, rhs)), by_bits, chosen))
    if not op.ignores_nan:
        return Select(_is_nan(b, rhs), rhs, chosen)
    return Select(_is_nan(b, lhs), rhs, b.emit(Select(_is_nan(b, rhs), lhs, chosen)))


@scalings.on(arith.ScalingExtF, arith.ScalingTruncF)
def scale(op: arith.ScalingExtF | arith.ScalingTruncF, b: Rewriter) -> Replacement:
    """Multiply or divide, in the wider type, by the scale's power of two."""
    wide = (op.out if op.widens else op.source).type
    factor, flags = op.scale, op.fastmath
    if bit_width(factor.type) > _E8M0.width:
        factor = _cast(b, arith.TruncF, factor, _E8M0)
    if element_type(factor.type) is not _E8M0 or bit_width(wide) <= _E8M0.width:
        raise op.error(f"cannot be expanded with a scale of {op.scale.type} for values of {wide}")
    factor = b.emit(arith.ExtF(factor, fastmath=flags, returns=wide))
    if isinstance(op, arith.ScalingExtF):
        return arith.MulF(b.emit(arith.ExtF(op.source, fastmath=flags, returns=wide)), factor)
    scaled = b.emit(arith.DivF(op.source, factor))
    return arith.TruncF(scaled, rounding=op.rounding, fastmath=flags, returns=op.out.type)


@bf16_casts.on(arith.ExtF)
def widen_bf16(op: arith.ExtF, b: Rewriter) -> Replacement:
    """A bf16 is the high half of an f32."""
    if _elements(op) != (BF16, F32):
        return None
    bits = _cast(b, arith.ExtUI, _bitcast(b, op.source, I16), I32)
    return _bitcast(b, _with(b, arith.ShLI, bits, 16), F32)


@bf16_casts.on(arith.TruncF)
def round_to_bf16(op: arith.TruncF, b: Rewriter) -> Replacement:
    """Add just under a half, or a half if the kept part is odd, and keep the high half."""
    if _elements(op) != (F32, BF16) or op.rounding:
        return None
    bits = _bitcast(b, op.source, I32)
    is_odd = _with(b, arith.AndI, _with(b, arith.ShRUI, bits, 16), 1)
    biased = b.emit(arith.AddI(bits, _with(b, arith.AddI, is_odd, 0x7FFF)))
    high = _cast(b, arith.TruncI, _with(b, arith.ShRUI, biased, 16), I16)
    return _bitcast(b, _choose(b, _is_nan(b, op.source), 0x7FC0, high), BF16)


@f8e8m0_casts.on(arith.ExtF)
def widen_exponent(op: arith.ExtF, b: Rewriter) -> Replacement:
    """The bits are an f32's exponent, except that 0 is a subnormal and 255 is NaN."""
    if _elements(op)[0] is not _E8M0:
        return None
    exponent = _cast(b, arith.ExtUI, _bitcast(b, op.source, I8), I32)
    bits = _with(b, arith.ShLI, exponent, F32.format.fraction_bits)
    for special, pattern in (0, 0x0040_0000), (255, 0x7FC0_0000):
        is_special = b.emit(CmpI("eq", exponent, b.constant(special, exponent.type)))
        bits = _choose(b, is_special, pattern, bits)
    return _resize(b, _bitcast(b, bits, F32), _elements(op)[1])


@f8e8m0_casts.on(arith.TruncF)
def keep_exponent(op: arith.TruncF, b: Rewriter) -> Replacement:
    if _elements(op)[1] is not _E8M0 or op.rounding:
        return None
    bits = _bitcast(b, _resize(b, op.source, F32), I32)
    exponent = _with(b, arith.ShRUI, bits, F32.format.fraction_bits)
    return _bitcast(b, _cast(b, arith.TruncI, exponent, I8), _E8M0)


@f4e2m1_casts.on(arith.ExtF)
def look_up_e2m1(op: arith.ExtF, b: Rewriter) -> Replacement:
    """Three bits choose among eight magnitudes, and the fourth is the sign."""
    if _elements(op)[0] is not _E2M1:
        return None
    bits = _bitcast(b, op.source, IntegerType(4))
    code, value = _with(b, arith.AndI, bits, 7), b.constant(0, op.out.type)
    for index, magnitude in enumerate(_E2M1_VALUES[1:], 1):
        value = _choose(b, b.emit(CmpI("eq", code, b.constant(index, code.type))), magnitude, value)
    return Select(b.emit(CmpI("eq", code, bits)), value, b.emit(arith.NegF(value)))


@f4e2m1_casts.on(arith.TruncF)
def round_to_e2m1(op: arith.TruncF, b: Rewriter) -> Replacement:
    """The code is that of the last midpoint that the magnitude passes, with ties to even."""
    if _elements(op)[1] is not _E2M1 or op.rounding:
        return None
    source = op.source if bit_width(op.source.type) >= 32 else _resize(b, op.source, F32)
    bits = _bitcast(b, source, IntegerType(bit_width(source.type)))
    is_negative = b.emit(CmpI("slt", bits, b.constant(0, bits.type)))
    magnitude = b.emit(Select(is_negative, b.emit(arith.NegF(source)), source))
    code = b.constant(0, with_element(source.type, IntegerType(4)))
    for index, neighbours in enumerate(pairwise(_E2M1_VALUES), 1):
        midpoint = b.constant(sum(neighbours) / 2, source.type)
        passes = b.emit(CmpF("ugt" if index % 2 else "uge", magnitude, midpoint))
        code = _choose(b, passes, index, code)
    return _bitcast(b, b.emit(Select(is_negative, _with(b, arith.OrI, code, 8), code)), _E2M1)


def _elements(op: arith.Cast) -> tuple[Type, Type]:
    return element_type(op.source.type), element_type(op.out.type)


def _cast(b: Rewriter, kind: type[arith.Cast], value: Value, element: Type) -> Value:
    return b.emit(kind(value, returns=with_element(value.type, element)))


def _bitcast(b: Rewriter, value: Value, element: Type) -> Value:
    return _cast(b, arith.Bitcast, value, element)


def _resize(b: Rewriter, value: Value, element: Type) -> Value:
    if element_type(value.type) is element:
        return value
    widens = bit_width(element) > bit_width(value.type)
    return _cast(b, arith.ExtF if widens else arith.TruncF, value, element)


def _with(b: Rewriter, kind: type[arith.IntBinary], value: Value, number: int) -> Value:
    return b.emit(kind(value, b.constant(number, value.type)))


def _choose(b: Rewriter, condition: Value, number: float, otherwise: Value) -> Value:
    return b.emit(Select(condition, b.constant(number, otherwise.type), otherwise))


def _is_nan(b: Rewriter, value: Value) -> Value:
    return b.emit(CmpF("uno", value, value))
