"""The index dialect as arith ops, which the checks and the optimiser know."""

from __future__ import annotations

from minimlir.dialects import index
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import IntegerType, Op, Type, Value
from minimlir.rewrite import Patterns, Rewriter

_rules = Patterns()


def expand_index(root: Op) -> None:
    Rewriter().apply_once(root, _rules)


@_rules.on(index.Cast)
def cast(op: index.Cast, b: Rewriter) -> Value:
    """Unlike arith's casts, these take integers with a sign."""
    source = b.fold(UnrealizedCast([op.source], returns=_signless(op.source.type)))
    converted = b.emit(op.twin(source, returns=_signless(op.out.type)))
    return b.fold(UnrealizedCast([converted], returns=op.out.type))


def _signless(type: Type) -> Type:
    return IntegerType(type.width) if isinstance(type, IntegerType) else type


@_rules.on(index.IndexOp)
def as_twin(op: index.IndexOp, b: Rewriter) -> Op:
    return op.as_arith()
