"""Expands `llvm.intr.maximum` and `minimum` of scalars for x86, which has no such instruction.

LLVM's own expansion branches on an operand's sign, which in most data cannot be predicted.
"""

from __future__ import annotations

from minimlir.dialects import llvm
from minimlir.ir import F32, F64, Op, Value
from minimlir.ir.builder import number_attr
from minimlir.rewrite import Rewriter

_MAXIMUM, _MINIMUM = llvm.INTRINSICS["maximum"], llvm.INTRINSICS["minimum"]


def expand_extrema(root: Op) -> None:
    b = Rewriter()
    for op in root.walk():
        if type(op) in (_MAXIMUM, _MINIMUM) and _gains(op):
            b.replace(op, [_expanded(op, b.move_before(op))])


def _gains(op: Op) -> bool:
    """LLVM needs no branch given a constant or a promise, and it may vectorise a reduction."""
    if op.result.type not in (F32, F64) or op.props["fastmath"] & {"nsz", "nnan"}:
        return False
    return not any(each.constant or not each.op for each in op.operands)


def _expanded(op: Op, b: Rewriter) -> Value:
    """x86's `max` ignores its left operand on a tie or a NaN, so that is added, clamped to zero.

    The sum is NaN if either operand is, and -0 only if both are negative.
    """

    def pick(predicate: str, x: Value, y: Value) -> Value:
        return b.emit(llvm.Select(b.emit(llvm.FCmp(predicate, x, y)), x, y))

    def mirrored(x: Value) -> Value:  # min(x, y) = -max(-x, -y)
        return x if type(op) is _MAXIMUM else b.emit(llvm.FNeg(x))

    (lhs, rhs), real = map(mirrored, op.operands), op.result.type
    low, high = (b.emit(llvm.Constant(number_attr(n, real), returns=real)) for n in (-0.0, 0.0))
    clamped = pick("olt", high, pick("ogt", low, lhs))
    return mirrored(b.emit(llvm.FAdd(pick("ogt", lhs, rhs), clamped)))
