"""Affine expressions and mixed-radix indices as arith ops, and `--affine-expand-index-ops`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from minimlir.dialects import affine, arith
from minimlir.dialects.affine.memory import Dma
from minimlir.dialects.affine.scope import is_top_level
from minimlir.ir import INDEX, AffineExpr, Builder, Invalid, Mixed, Op, Value
from minimlir.ir.affine import Constant, Operator
from minimlir.ir.traits import LOOP
from minimlir.rewrite import Patterns, Replacement, Rewriter, apply_greedily

_SIGNED, _NATURAL = frozenset({"nsw"}), frozenset({"nsw", "nuw"})
_NEED_AFFINE = affine.For | affine.Parallel | affine.If | affine.Access | Dma
index_ops = Patterns()


def expand_index_ops(root: Op) -> None:
    """An op stays if a loop, a condition or an access needs its result to be affine."""
    needed: set[Op | None] = set()
    for op in reversed(root.walk()):
        if op in needed or isinstance(op, _NEED_AFFINE):
            inputs = (value for value in op.operands if value.type is INDEX)
            needed.update(value.op for value in inputs if not is_top_level(value))
    unless_needed = Patterns()

    @unless_needed.on(affine.LinearizeIndex, affine.DelinearizeIndex)
    def expand(op: Op, b: Rewriter) -> Any:
        return None if op in needed else index_ops[type(op)][0](op, b)

    apply_greedily(root, unless_needed)


def expand_map(b: Builder, applied: affine.Applied) -> list[Value]:
    bindings = applied.bindings
    return [expand_expression(b, result, bindings) for result in applied.map.results]


def expand_expression(b: Builder, expr: AffineExpr, bindings: Mapping[AffineExpr, Value]) -> Value:
    """The value of `expr`, given that of each of its dimensions and symbols.

    A divisor that is known only at run time must be positive, as the affine dialect requires.
    """

    def leaf(node: AffineExpr) -> Mixed:
        return node.value if isinstance(node, Constant) else bindings[node]

    def combine(operator: Operator, lhs: Mixed, rhs: Mixed) -> Mixed:
        if operator in ("+", "*") or isinstance(rhs, Value) or rhs > 0:
            return _OPERATORS[operator](b, b.index(lhs), b.index(rhs))
        if operator == "mod" or rhs == 0:
            raise Invalid(f"cannot be lowered: '{operator} {rhs}' has no value")
        division = arith.FloorDivSI if operator == "floordiv" else arith.CeilDivSI
        return b.emit(division(b.index(lhs), b.index(rhs)))

    return b.index(expr.reduce(leaf, combine))


def _add(b: Builder, lhs: Value, rhs: Value) -> Value:
    return b.emit(arith.AddI(lhs, rhs))


def _multiply(b: Builder, lhs: Value, rhs: Value) -> Value:
    """It may wrap: `(x mod 32) * 64` simplifies to `x * 64 - (x floordiv 32) * 2048`."""
    return b.emit(arith.MulI(lhs, rhs))


def _modulo(b: Builder, lhs: Value, rhs: Value) -> Value:
    remainder = b.emit(arith.RemSI(lhs, rhs))
    return _made_natural(b, remainder, rhs, b.constant(0), frozenset())


def _made_natural(
    b: Builder, remainder: Value, modulus: Value, zero: Value, flags: frozenset[str]
) -> Value:
    is_negative = b.emit(arith.CmpI("slt", remainder, zero))
    raised = b.emit(arith.AddI(remainder, modulus, overflow=flags))
    return b.emit(arith.Select(is_negative, raised, remainder))


def _floor_divide(b: Builder, lhs: Value, rhs: Value) -> Value:
    """x < 0 ? -1 - (-1 - x) / y : x / y"""
    zero, minus_one = b.constant(0), b.constant(-1)
    is_negative = b.emit(arith.CmpI("slt", lhs, zero))
    dividend = b.emit(arith.Select(is_negative, b.emit(arith.SubI(minus_one, lhs)), lhs))
    quotient = b.emit(arith.DivSI(dividend, rhs))
    return b.emit(arith.Select(is_negative, b.emit(arith.SubI(minus_one, quotient)), quotient))


def _ceil_divide(b: Builder, lhs: Value, rhs: Value) -> Value:
    """x <= 0 ? x / y : (x - 1) / y + 1"""
    zero, one = b.constant(0), b.constant(1)
    at_most_zero = b.emit(arith.CmpI("sle", lhs, zero))
    dividend = b.emit(arith.Select(at_most_zero, lhs, b.emit(arith.SubI(lhs, one))))
    quotient = b.emit(arith.DivSI(dividend, rhs))
    return b.emit(arith.Select(at_most_zero, quotient, b.emit(arith.AddI(quotient, one))))


_OPERATORS = {
    "+": _add,
    "*": _multiply,
    "mod": _modulo,
    "floordiv": _floor_divide,
    "ceildiv": _ceil_divide,
}


def _strides(b: Builder, radices: Sequence[Mixed], flags: frozenset[str]) -> list[Value]:
    """What each digit but the last is worth."""
    strides: list[Value] = []
    static, dynamic = 1, None
    for radix in reversed(radices):
        if isinstance(radix, int):
            static *= radix
        else:
            dynamic = b.emit(arith.MulI(dynamic, radix, overflow=flags)) if dynamic else radix
        if dynamic and static != 1:
            strides.append(b.emit(arith.MulI(dynamic, b.constant(static), overflow=flags)))
        else:
            strides.append(dynamic or b.constant(static))
    return strides[::-1]


@index_ops.on(affine.DelinearizeIndex)
def delinearize(op: affine.DelinearizeIndex, b: Rewriter) -> Replacement:
    """Each digit is (index mod the stride before it) / its stride."""
    if not op.radices:
        return [op.index] * len(op.digits)
    strides, zero = _strides(b, op.radices, _NATURAL), b.constant(0)
    digits = [b.emit(arith.FloorDivSI(op.index, strides[0]))]
    for outer, stride in zip(strides, [*strides[1:], None], strict=True):
        rest = _made_natural(b, b.emit(arith.RemSI(op.index, outer)), outer, zero, _SIGNED)
        digits.append(b.emit(arith.DivSI(rest, stride)) if stride else rest)
    return digits


@index_ops.on(affine.LinearizeIndex)
def linearize(op: affine.LinearizeIndex, b: Rewriter) -> Replacement:
    """The sum of each digit times its stride."""
    if not op.digits:
        return b.constant(0)
    strides = _strides(b, op.radices, _NATURAL if op.disjoint else _SIGNED)
    pairs = zip(op.digits, strides, strict=False)
    scaled = [b.emit(arith.MulI(digit, stride, overflow=_SIGNED)) for digit, stride in pairs]
    terms = list(zip(op.digits, [*scaled, op.digits[-1]], strict=True))
    # The terms that change least often go first, so that their sum can move out of inner loops.
    terms.sort(key=lambda term: _loop_depth(term[0]))
    return reduce(
        lambda x, y: b.emit(arith.AddI(x, y, overflow=_SIGNED)), (term for _, term in terms)
    )


def _loop_depth(value: Value) -> int:
    parent = value.block.parent
    return sum(bool(op.traits & LOOP) for op in (parent, *parent.ancestors())) if parent else 0
