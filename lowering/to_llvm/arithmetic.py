"""The arith dialect. Its rounding divisions are expanded beforehand, by `arith_expand`."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import arith, llvm
from minimlir.ir import Invalid, Op, Value, limits
from minimlir.ir.types import (
    BF16,
    F32,
    I1,
    FloatType,
    IntegerType,
    MemRefType,
    bit_width,
    element_type,
    with_element,
)
from minimlir.lowering.builders.llvm_types import lower_constant
from minimlir.rewrite import Patterns

from .context import Lowered, Lowering
from .elementwise import elementwise, row_type, unroll
from .rounding import narrow, narrow_in_mode, widen

rules = Patterns()
_SAME_OPERANDS: dict[type[Op], Any] = {
    arith.AddI: llvm.Add,
    arith.SubI: llvm.Sub,
    arith.MulI: llvm.Mul,
    arith.DivSI: llvm.SDiv,
    arith.DivUI: llvm.UDiv,
    arith.RemSI: llvm.SRem,
    arith.RemUI: llvm.URem,
    arith.AndI: llvm.And,
    arith.OrI: llvm.Or,
    arith.XOrI: llvm.XOr,
    arith.ShLI: llvm.Shl,
    arith.ShRSI: llvm.AShr,
    arith.ShRUI: llvm.LShr,
    arith.MaxSI: llvm.INTRINSICS["smax"],
    arith.MaxUI: llvm.INTRINSICS["umax"],
    arith.MinSI: llvm.INTRINSICS["smin"],
    arith.MinUI: llvm.INTRINSICS["umin"],
    arith.NegF: llvm.FNeg,
}
_FLOAT_BINARY: dict[type[Op], Any] = {
    arith.AddF: llvm.FAdd,
    arith.SubF: llvm.FSub,
    arith.MulF: llvm.FMul,
    arith.DivF: llvm.FDiv,
    arith.RemF: llvm.FRem,
    arith.MaximumF: llvm.INTRINSICS["maximum"],
    arith.MinimumF: llvm.INTRINSICS["minimum"],
    arith.MaxNumF: llvm.INTRINSICS["maxnum"],
    arith.MinNumF: llvm.INTRINSICS["minnum"],
}
_CASTS: dict[type[Op], Any] = {
    arith.ExtSI: llvm.SExt,
    arith.ExtUI: llvm.ZExt,
    arith.TruncI: llvm.Trunc,
    arith.SIToFP: llvm.SIToFP,
    arith.UIToFP: llvm.UIToFP,
    arith.FPToSI: llvm.FPToSI,
    arith.FPToUI: llvm.FPToUI,
}


@rules.on(arith.Constant)
def lower_number(op: arith.Constant, c: Lowering) -> Lowered:
    if isinstance(op.out.type, MemRefType):
        raise Invalid("a constant buffer must be a 'memref.global'")
    return llvm.Constant(lower_constant(op.value), returns=c.type(op.out.type))


@elementwise(rules, *_SAME_OPERANDS)
def lower_directly(op: Op, c: Lowering, *operands: Value) -> Any:
    """The two dialects name their flags alike."""
    return _SAME_OPERANDS[type(op)](*operands, **op.props)


@elementwise(rules, *_FLOAT_BINARY)
def lower_float_binary(op: Op, c: Lowering, lhs: Value, rhs: Value) -> Value:
    """bf16 is computed in f32, which has enough digits for rounding twice to do no harm."""
    kind = _FLOAT_BINARY[type(op)]
    if element_type(lhs.type) is not BF16:
        return c.emit(kind(lhs, rhs, **op.props))
    return narrow(c.emit(kind(widen(lhs, F32, c), widen(rhs, F32, c), **op.props)), BF16, c)


@elementwise(rules, *_CASTS)
def lower_cast(op: Op, c: Lowering, source: Value) -> Any:
    return _CASTS[type(op)](source, returns=row_type(op, source, c), **op.props)


@elementwise(rules, arith.IndexConversion)
def lower_index_cast(op: arith.IndexConversion, c: Lowering, source: Value) -> Value:
    return c.resize(source, row_type(op, source, c), op.signed)


@elementwise(rules, arith.ExtF)
def lower_widening(op: arith.ExtF, c: Lowering, source: Value) -> Value:
    return widen(source, element_type(op.out.type), c)


@elementwise(rules, arith.TruncF)
def lower_narrowing(op: arith.TruncF, c: Lowering, source: Value) -> Value:
    element = element_type(op.out.type)
    if op.rounding is None or op.rounding == "to_nearest_even":
        return narrow(source, element, c)
    if element is FloatType("f80"):  # Its neighbours are not one apart as integers.
        raise Invalid(f"rounding {op.rounding} to f80 is unsupported")
    return narrow_in_mode(source, element, op.rounding, c)


@rules.on(arith.Bitcast)
def lower_bitcast(op: arith.Bitcast, c: Lowering) -> Lowered:
    if isinstance(type := op.out.type, MemRefType):
        source = c.ranked(op.source)
        is_alike = source.type.with_element(type.element) is type
        return source.viewed(type, source.layout) if is_alike else None
    return unroll(op, c, lambda op, c, row: c.bitcast(row, row_type(op, row, c)))


@elementwise(rules, arith.CmpI)
def lower_integer_comparison(op: arith.CmpI, c: Lowering, lhs: Value, rhs: Value) -> Op:
    return llvm.ICmp(op.predicate, lhs, rhs)


@elementwise(rules, arith.CmpF)
def lower_float_comparison(op: arith.CmpF, c: Lowering, lhs: Value, rhs: Value) -> Op:
    predicate = f"_{op.predicate}" if op.predicate in ("true", "false") else op.predicate
    return llvm.FCmp(predicate, lhs, rhs, fastmath=op.fastmath)


@rules.on(arith.Select)
def lower_select(op: arith.Select, c: Lowering) -> Lowered:
    if op.condition.type is I1:
        return c.select(*c.values(op.operands))
    return unroll(op, c, lambda op, c, *rows: c.select(*rows))


@elementwise(rules, arith.AddUIExtended)
def lower_extended_addition(op: Op, c: Lowering, lhs: Value, rhs: Value) -> list[Value]:
    both = c.intrinsic("uadd.with.overflow", lhs, rhs)
    return [c.extract(both, 0), c.extract(both, 1)]


@elementwise(rules, arith.MulExtended)
def lower_extended_multiplication(
    op: arith.MulExtended, c: Lowering, lhs: Value, rhs: Value
) -> list[Value]:
    width = bit_width(lhs.type)
    limits.within(2 * width, limits.INTEGER_WIDTH, "the width of the whole product")
    wide = with_element(lhs.type, IntegerType(2 * width))
    whole = c.emit(llvm.Mul(c.resize(lhs, wide, op.signed), c.resize(rhs, wide, op.signed)))
    high = c.emit(llvm.LShr(whole, c.constant(width, wide)))
    return [c.resize(half, lhs.type, False) for half in (whole, high)]
