"""The ub dialect."""

from __future__ import annotations

from minimlir.dialects import llvm, ub
from minimlir.ir import POISON, UnrankedMemRefType
from minimlir.rewrite import Patterns

from .context import Lowered, Lowering
from .descriptors import Unranked

rules = Patterns()


@rules.on(ub.Poison)
def lower_poison(op: ub.Poison, c: Lowering) -> Lowered:
    if isinstance(type := op.out.type, UnrankedMemRefType):
        return Unranked.uninitialized(
            c, type, 0
        )  # Passing it on is allowed, and copies its descriptor.
    return llvm.Poison(returns=c.type(type)) if op.value is POISON else None


@rules.on(ub.Unreachable)
def lower_unreachable(op: ub.Unreachable, c: Lowering) -> Lowered:
    return llvm.Unreachable()
