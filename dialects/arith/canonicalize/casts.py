"""Casts of casts, and ops that can be done before a cast in place of after it."""

from __future__ import annotations

from minimlir.dialects import arith
from minimlir.dialects.arith.constants import equals
from minimlir.ir import Op, Value
from minimlir.ir.types import bit_width
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical


def _before_extension(op: Op) -> tuple[type[arith.Extension], Value, Value] | None:
    """How both operands were extended and from what, if they were extended alike."""
    lhs, rhs = (operand.producer(arith.Extension) for operand in op.operands)
    if lhs and rhs and type(lhs) is type(rhs) and lhs.source.type is rhs.source.type:
        return type(lhs), lhs.source, rhs.source
    return None


@canonical.on(arith.AndI, arith.OrI, arith.XOrI)
def narrow_bitwise(op: arith.IntBinary, b: Rewriter) -> Replacement:
    """ext(x) & ext(y) = ext(x & y), and likewise for | and ^"""
    if not (found := _before_extension(op)):
        return None
    extension, x, y = found
    return extension(b.emit(type(op)(x, y)), returns=op.out.type)


@canonical.on(arith.CmpI)
def narrow_equality(op: arith.CmpI, b: Rewriter) -> Replacement:
    """ext(x) == ext(y) is x == y"""
    found = _before_extension(op) if op.predicate in ("eq", "ne") else None
    return found and arith.CmpI(op.predicate, *found[1:])


@canonical.on(arith.ExtSI)
def extend_zero_sign(op: arith.ExtSI, b: Rewriter) -> Replacement:
    """extsi(extui(x)) = extui(x)"""
    inner = op.source.producer(arith.ExtUI)
    return inner and arith.ExtUI(inner.source, returns=op.out.type)


@canonical.on(arith.TruncI)
def extend_less(op: arith.TruncI, b: Rewriter) -> Replacement:
    """trunci(ext(x)) = ext(x), if the result is still wider than x"""
    inner = op.source.producer(arith.Extension)
    if inner and bit_width(inner.source.type) < bit_width(op.out.type):
        return type(inner)(inner.source, returns=op.out.type)
    return None


@canonical.on(arith.TruncI)
def ignore_shifted_sign(op: arith.TruncI, b: Rewriter) -> Replacement:
    """trunci(shrsi(x, c)) = trunci(shrui(x, c)), if just those c bits are cut off"""
    shift = op.source.producer(arith.ShRSI)
    if not shift or not equals(shift.rhs, bit_width(op.source.type) - bit_width(op.out.type)):
        return None
    shifted = b.emit(arith.ShRUI(shift.lhs, shift.rhs, exact=shift.exact))
    return arith.TruncI(shifted, returns=op.out.type)


@canonical.on(arith.IndexConversion)
def cancel_round_trip(op: arith.IndexConversion, b: Rewriter) -> Replacement:
    """index_cast(index_cast(x)) = x, if the type in between holds all of x"""
    inner = op.source.producer(type(op))
    if not inner or inner.source.type is not op.out.type:
        return None
    return inner.source if bit_width(op.source.type) >= bit_width(op.out.type) else None


@canonical.on(arith.IndexConversion)
def cast_before_extension(op: arith.IndexConversion, b: Rewriter) -> Replacement:
    """index_cast(extsi(x)) = index_cast(x);  index_castui(extui(x)) = index_castui(x)"""
    inner = op.source.producer(arith.Extension)
    if inner and inner.signed == op.signed:
        return type(op)(inner.source, returns=op.out.type)
    return None


@canonical.on(arith.TruncF)
def convert_directly(op: arith.TruncF, b: Rewriter) -> Replacement:
    """truncf(sitofp(x)) = sitofp(x), if the first step is exact: two roundings differ from one"""
    inner = op.source.producer(arith.IntToFloat)
    drops_the_fraction = not op.format.fraction_bits  # A scale is cut, where sitofp would round.
    if inner and not op.rounding and inner.is_exact and not drops_the_fraction:
        return type(inner)(inner.source, returns=op.out.type)
    return None
