"""Which loops give the same result however their iterations are shared out."""

from __future__ import annotations

from collections import defaultdict

from minimlir.dialects import arith, cf, func, llvm, memref, scf
from minimlir.ir import Op
from minimlir.ir.traits import NESTED_EFFECTS
from minimlir.lowering.analysis.flow import closure
from minimlir.lowering.analysis.reductions import FINITE, Reduction

ParallelLoop = scf.Parallel | scf.Forall


def order_sensitive(root: Op) -> set[Op]:
    """The ops that show when they run, as by printing, with all that hold or call them."""
    callers = defaultdict(list)
    for call in root.find(func.Call):
        callers[call.callee].append(call)
    defined = {op.sym_name for op in root.find(func.Func) if not op.body.is_empty}
    return closure(
        (op for op in root.walk() if not _may_be_reordered(op, defined)),
        lambda op: callers[op.sym_name] if isinstance(op, func.Func) else filter(None, [op.parent]),
    )


def _may_be_reordered(op: Op, defined: set[str]) -> bool:
    if isinstance(op, func.Call):
        return op.callee in defined
    if isinstance(op, func.Func):
        return not op.body.is_empty
    if isinstance(op, memref.AtomicRMW):  # Counting is the same in any order, if no one looks.
        return op.kind == "addi" and not op.result.users
    if isinstance(op, memref.GenericAtomicRMW):
        return False
    is_harmless = isinstance(op, cf.Assert | llvm.Fence) or bool(op.traits & NESTED_EFFECTS)
    return is_harmless or op.effects() is not None


def drop_promises(reduction: Reduction) -> None:
    """A chunk starts from the identity, and its part may overflow where no total does."""
    step = reduction.ops[-1]
    if isinstance(step, arith.Fast):
        step.fastmath -= FINITE
    if isinstance(step, arith.Overflowing):
        step.overflow = frozenset()
