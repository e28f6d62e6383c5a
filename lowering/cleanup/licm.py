"""`--loop-invariant-code-motion`, and its affine form, which also moves loads and stores."""

from __future__ import annotations

from itertools import product

from minimlir.dialects import affine
from minimlir.ir import Op
from minimlir.ir.effects import Summaries, effects_of, is_pure
from minimlir.ir.interfaces import Access
from minimlir.ir.tasks import Task, run_task
from minimlir.ir.traits import ALLOCATE, LOOP, TERMINATOR
from minimlir.lowering.analysis.dependence import Dependences
from minimlir.lowering.analysis.domains import always_runs
from minimlir.lowering.analysis.nests import outermost


def hoist_invariants(root: Op) -> None:
    """Each op moves once, out of all the loops around it that it does not depend on."""
    hoisting = _Hoisting(Op)
    if root.traits & LOOP and root.parent:  # Ops leave the root too.
        hoisting.path, hoisting.needs = [root.parent], {root.parent: 0}
    run_task(hoisting.visit(root, floor=0))


def hoist_affine_invariants(root: Op) -> None:
    for nest in outermost(root, affine.For):
        for loop in reversed(nest.find(affine.For)):
            _hoist_from(loop)
    run_task(_Hoisting(affine.For).visit(root, floor=0))  # For loops too large to analyse.


def _hoist_from(loop: affine.For) -> None:
    dependences = Dependences(loop)
    # An op on no known buffer may be an assertion that guards those after it.
    runs_all = always_runs(loop) and all(access.buffer for access in dependences.accesses)
    for op in loop.body.entry.body:
        used = (value for inner in op.walk() for value in inner.operands)
        if any(loop.contains(x) and (x.op is op or not op.contains(x)) for x in used):
            continue
        if is_pure(op) or (runs_all and _once_is_enough(op, dependences)):
            loop.block.insert(op, loop)


def _once_is_enough(op: Op, dependences: Dependences) -> bool:
    """Whether nothing in the loop changes what the op reads, or uses what it writes."""
    own = [access for access in dependences.accesses if access.path[1] is op]
    if effects_of(op) & ALLOCATE or not all(isinstance(t.op, Access) and t.is_plain for t in own):
        return False
    for a, b in product(own, dependences.accesses):
        matters = a.writes != b.writes if b.path[1] is op else a.writes or b.writes
        if matters and (polyhedron := dependences.polyhedron(a, b)) and polyhedron.may_hold():
            return False
    return True


class _Hoisting:
    """A level is a depth of nesting. The ops directly inside the root are at level 0."""

    def __init__(self, kind: type[Op]) -> None:
        self.kind = kind
        """Ops move only out of loops of this class."""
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
                is_loop = op.traits & LOOP and isinstance(op, self.kind)
                yield self.visit(op, floor if is_loop else level + 1)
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
