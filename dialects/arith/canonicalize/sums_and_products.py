"""Sums and products: gathering constants, cancelling signs, and dropping unused halves."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from minimlir.dialects import arith
from minimlir.dialects.arith import AddI, MulI, SubI
from minimlir.dialects.arith.constants import equals, filled
from minimlir.ir import INDEX, IntegerAttr, Op, Value
from minimlir.ir.types import bit_width, element_type
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical


class _Offset(NamedTuple):
    """`sign * variable + constant_sign * constant`"""

    op: AddI | SubI
    variable: Value
    sign: int
    constant: IntegerAttr
    constant_sign: int


def _as_offset(op: Op | None) -> _Offset | None:
    if not isinstance(op, AddI | SubI):
        return None
    if isinstance(constant := op.rhs.constant, IntegerAttr):
        return _Offset(op, op.lhs, 1, constant, 1 if isinstance(op, AddI) else -1)
    if isinstance(constant := op.lhs.constant, IntegerAttr) and isinstance(op, SubI):
        return _Offset(op, op.rhs, -1, constant, 1)
    return None


def _merge(
    combine: Callable[[int, int], int], a: IntegerAttr, b: IntegerAttr, flags: frozenset[str]
) -> tuple[IntegerAttr, frozenset[str]]:
    """Two constants as one. A promise not to wrap survives only if this did not wrap either."""
    merged = IntegerAttr.of(combine(a.value, b.value), a.type)
    kept = {
        "nsw": merged.value == combine(a.value, b.value),
        "nuw": merged.unsigned == combine(a.unsigned, b.unsigned),
    }
    return merged, frozenset(flag for flag in flags if kept[flag])


@canonical.on(AddI, SubI)
def gather_offsets(op: AddI | SubI, b: Rewriter) -> Replacement:
    """(x + c) + d = x + (c + d), and likewise with any of the terms subtracted"""
    if not (outer := _as_offset(op)) or not (inner := _as_offset(outer.variable.op)):
        return None
    first, second = outer.sign * inner.constant_sign, outer.constant_sign
    is_negated = outer.sign != inner.sign
    subtracts_both = first == second == -1 and not is_negated

    def combine(c: int, d: int) -> int:
        return c + d if subtracts_both else first * c + second * d

    promised = op.overflow & inner.op.overflow
    merged, flags = _merge(combine, inner.constant, outer.constant, promised)
    if not is_negated:
        kind = SubI if subtracts_both else AddI
        return kind(inner.variable, b.constant(merged), overflow=flags)
    if combine(inner.constant.unsigned, outer.constant.unsigned) < 0:
        flags |= promised & {"nuw"}  # No x kept that promise, so it cannot be made more false.
    return SubI(b.constant(merged), inner.variable, overflow=flags)


@canonical.on(MulI)
def gather_factors(op: MulI, b: Rewriter) -> Replacement:
    """(x * c) * d = x * (c * d)"""
    if (inner := op.lhs.producer(MulI)) is None:
        return None
    first, second = inner.rhs.constant, op.rhs.constant
    if not (isinstance(first, IntegerAttr) and isinstance(second, IntegerAttr)):
        return None
    merged, flags = _merge(int.__mul__, first, second, op.overflow & inner.overflow)
    return MulI(inner.lhs, b.constant(merged), overflow=flags)


@canonical.on(AddI)
def add_negated(op: AddI, b: Rewriter) -> Replacement:
    """x + y * -1 = x - y"""
    for x, term in (op.lhs, op.rhs), (op.rhs, op.lhs):
        if (product := term.producer(MulI)) and equals(product.rhs, -1):
            return SubI(x, product.lhs)
    return None


@canonical.on(SubI)
def cancel_minuend(op: SubI, b: Rewriter) -> Replacement:
    """(x - y) - x = 0 - y"""
    inner = op.lhs.producer(SubI)
    if inner and inner.lhs is op.rhs and (zero := filled(0, op.out.type)):
        return SubI(b.constant(zero), inner.rhs, overflow=op.overflow & inner.overflow)
    return None


@canonical.on(arith.AddUIExtended, arith.MulExtended)
def drop_unused_half(op: arith.AddUIExtended | arith.MulExtended, b: Rewriter) -> Replacement:
    """With no use for the carry or the high half, the plain op will do."""
    low, high = op.results
    if high.users:
        return None
    kind = AddI if isinstance(op, arith.AddUIExtended) else MulI
    b.replace_uses(low, b.emit(kind(op.lhs, op.rhs)))
    return []


@canonical.on(arith.MulSIExtended)
def multiply_by_one(op: arith.MulSIExtended, b: Rewriter) -> Replacement:
    """x * 1 = (x, the sign of x). In i1, 1 reads as -1, and nothing extends to an index."""
    type = op.lhs.type
    if not equals(op.rhs, 1) or bit_width(type) == 1 or element_type(type) is INDEX:
        return None
    is_negative = b.emit(arith.CmpI("slt", op.lhs, b.constant(0, type)))
    return [op.lhs, b.emit(arith.ExtSI(is_negative, returns=type))]


@canonical.on(arith.MulF, arith.DivF)
def cancel_negations(op: arith.FloatBinary, b: Rewriter) -> Replacement:
    """-x * -y = x * y;  -x / -y = x / y"""
    lhs, rhs = (operand.producer(arith.NegF) for operand in op.operands)
    return lhs and rhs and type(op)(lhs.source, rhs.source, fastmath=op.fastmath)
