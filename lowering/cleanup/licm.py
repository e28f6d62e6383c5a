"""`--loop-invariant-code-motion`."""

from __future__ import annotations

from minimlir.ir import Op
from minimlir.ir.effects import Summaries, effects_of
from minimlir.ir.tasks import Task, run_task
from minimlir.ir.traits import LOOP, TERMINATOR


def hoist_invariants(root: Op) -> None:
    """Each op moves once, out of all the loops around it that it does not depend on."""
    run_task(_Hoisting().visit(root, floor=0))


class _Hoisting:
    """A level is a depth of nesting. The ops directly inside the root are at level 0."""

    def __init__(self) -> None:
        self.path: list[Op] = []
        """The op that holds each level, down to the op in hand."""
        self.levels: dict[Op | None, int] = {}
        self.needs: dict[Op, int] = {}
        """A bit for each level whose values are used inside the op."""
        self.may_trap: set[Op] = set()
        self.summaries: Summaries = {}

    def visit(self, holder: Op, floor: int) -> Task:
        """From here to the level `floor`, there are only loops."""
        self.levels[holder] = level = len(self.path)
        self.path.append(holder)
        self.needs[holder] = 0
        for op in holder.children():
            if op.regions:
                yield self.visit(op, floor if op.traits & LOOP else level + 1)
            self._place(op, floor, level)
        self.path.pop()

    def _place(self, op: Op, floor: int, level: int) -> None:
        needs = self.needs.pop(op, 0) % (2 << level)  # Without the levels inside it.
        for value in op.operands:
            needs |= 1 << self.levels.get(value.block.parent, 0)
        target = max(floor, needs.bit_length() - 1)
        if op in self.may_trap or not op.is_speculatable():
            self.may_trap.add(self.path[level])
        elif target < level and not op.traits & TERMINATOR and not effects_of(op, self.summaries):
            loop = self.path[target + 1]
            loop.block.insert(op, loop)
            level = target
        self.needs[self.path[level]] |= needs
