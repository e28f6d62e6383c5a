"""Which loops give the same result however their iterations are shared out."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from minimlir.dialects import arith, cf, func, llvm, memref, scf
from minimlir.ir import Attribute, Block, Builder, Op, Type, Value
from minimlir.ir.traits import NESTED_EFFECTS
from minimlir.lowering.analysis.reductions import FINITE, KINDS, identity_of, is_ordered

ParallelLoop = scf.Parallel | scf.Forall


def order_sensitive(root: Op) -> set[Op]:
    """The ops that show when they run, as by printing, with all that hold or call them."""
    callers = defaultdict(list)
    for call in root.find(func.Call):
        callers[call.callee].append(call)
    defined = {op.sym_name for op in root.find(func.Func) if not op.body.is_empty}
    pending: list[Op | None] = [op for op in root.walk() if not _may_be_reordered(op, defined)]
    found: set[Op] = set()
    while pending:
        if (op := pending.pop()) and op not in found:
            found.add(op)
            pending += callers[op.sym_name] if isinstance(op, func.Func) else [op.parent]
    return found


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


class Reduction(NamedTuple):
    """One whose terms may be grouped in any way."""

    kind: str
    type: Type
    step: Op
    """The op that gives the combiner's result."""

    @property
    def identity(self) -> Attribute:
        return identity_of(arith.RMW_OPS[self.kind], self.type)

    def combine(self, total: Value, part: Value, b: Builder) -> Value:
        return b.emit(arith.RMW_OPS[self.kind](total, part))

    def drop_promises(self) -> None:
        """A chunk starts from the identity, and its part may overflow where no total does."""
        if isinstance(self.step, arith.Fast):
            self.step.fastmath -= FINITE
        if isinstance(self.step, arith.Overflowing):
            self.step.overflow = frozenset()


def reductions(loop: ParallelLoop) -> list[Reduction] | None:
    """One for each result; None if any depends on the order of its terms."""
    if isinstance(loop, scf.Forall):
        return None if loop.inits else []
    found = [_reduction(combiner.entry) for combiner in loop.body.entry.terminator.regions]
    return [each for each in found if each] if all(found) else None


def _reduction(combiner: Block) -> Reduction | None:
    (result,) = combiner.terminator.operands
    step = result.op
    if step is None or {*step.operands[-2:]} != {*combiner.arguments} or is_ordered(step):
        return None
    if isinstance(step, arith.Select):
        kind = _selected_extreme(step) if len(combiner.body) == 2 else None
    else:
        kind = KINDS.get(type(step)) if len(combiner.body) == 1 else None
    return Reduction(kind, result.type, step) if kind else None


def _selected_extreme(select: arith.Select) -> str | None:
    """`a < b ? a : b` on integers is their minimum, and so on."""
    condition, chosen, other = select.operands
    test = condition.producer(arith.CmpI)
    if not test or test.predicate in ("eq", "ne") or {*test.operands} != {chosen, other}:
        return None
    signedness, direction = test.predicate[0], test.predicate[1]
    return ("max" if (direction == "g") == (chosen is test.lhs) else "min") + signedness
