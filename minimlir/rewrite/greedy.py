"""Applies folds and patterns until nothing changes.

The order of work follows MLIR's, because it shows in the output.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from itertools import count
from typing import Any

from minimlir.ir import CHANGED, Block, Op, Value
from minimlir.ir.core import MANY_OPERANDS
from minimlir.ir.effects import Summaries, is_dead
from minimlir.ir.memo import remembering
from minimlir.ir.tasks import Task, run_task
from minimlir.ir.traits import COMMUTATIVE, CONSTANT, ISOLATED, UNREGISTERED

from .cycles import has_unordered_values, tangled_ops
from .merging import forward_uniform_arguments, merge_identical_blocks
from .patterns import Patterns
from .regions import (
    branching_regions,
    erase_dead_code,
    erase_unreachable_blocks,
    erase_unused_ops,
    ops_with_regions,
)
from .rewriter import Rewriter

_VISITS_PER_OP = 1_000
"""After this many an iteration gives up, so that patterns which undo each other come to an end."""


@remembering()
def apply_greedily(
    root: Op,
    patterns: Patterns,
    *,
    top_down: bool = False,
    max_iterations: int = 10,
    region_simplify: str = "aggressive",
) -> bool:
    """Rewrite the ops inside `root`. The result is whether they settled within the iterations,
    of which a negative number allows any."""
    for _ in count() if max_iterations < 0 else range(max_iterations):
        holders = list(ops_with_regions(root))
        branching = [r for op in holders for r in op.regions if r.first is not r.last]
        is_unordered = any(map(has_unordered_values, holders))
        # In unreachable code, as in an unordered region, an op can be its own operand.
        changed = sum(map(erase_unreachable_blocks, branching)) > 0
        driver = _Driver(root, patterns, tangled_ops(root) if is_unordered else ())
        driver.fill(top_down)
        changed |= driver.drain()
        if region_simplify != "disabled" and (branching or is_unordered):
            changed |= _simplify_regions(root, region_simplify == "aggressive")
        elif region_simplify != "disabled" and changed:
            erase_unused_ops(root)  # With no cycle, nothing more is needed.
        if not changed:
            return True
    return False


def _simplify_regions(root: Op, merge_blocks: bool) -> bool:
    changed = sum(map(erase_unreachable_blocks, branching_regions(root))) > 0
    changed |= erase_dead_code(root)
    for region in branching_regions(root) if merge_blocks else ():
        changed |= merge_identical_blocks(region) | forward_uniform_arguments(region)
    return changed


def fold(op: Op, b: Rewriter) -> bool:
    """Fold `op`, with `b` standing just before it."""
    folded = op.fold()
    if folded is None and op.traits & COMMUTATIVE:
        # Constants go last, so that each fold and pattern need look in only one place.
        ordered = sorted(op.operands, key=lambda value: value.constant is not None)
        if ordered != op.operands:
            op.set_operands(ordered)
            folded = CHANGED
    if folded is None:
        return False
    if folded is CHANGED:
        b.touched(op)
    elif (values := b.materialize(op, folded)) != op.results:
        b.replace(op, values)
    else:
        return False  # In code that has just become unreachable, an op can be its own operand.
    return True


class _Driver(Rewriter):
    def __init__(self, root: Op, patterns: Patterns, spared: Container[Op]) -> None:
        super().__init__()
        self.root, self.patterns, self.spared = root, patterns, spared
        self.worklist: dict[Op, None] = {}  # The last one goes first.
        self.waiting: dict[Op, None] = {}
        """Ops with a change inside, or among many operands. They wait until the worklist is
        empty, or else a long loop would be examined once for every change in its body."""
        self.summaries: Summaries = {}

    def touched(self, op: Op) -> None:
        if op is self.root:
            return
        (self.waiting if len(op.operands) > MANY_OPERANDS else self.worklist)[op] = None
        parent = op.parent
        while parent is not None and parent is not self.root and parent not in self.waiting:
            self.waiting[parent] = None
            parent = parent.parent

    def released(self, values: Sequence[Value]) -> None:
        for value in values:
            # With at most one user left, its producer may now be dead, or open to a pattern.
            if len(value.users) < 2 and isinstance(value.owner, Op) and value.owner.chain:
                self.touched(value.owner)

    def fill(self, top_down: bool) -> None:
        ops: list[Op] = []
        run_task(self._collect(self.root, None, ops, top_down))
        self.worklist = dict.fromkeys(reversed(ops) if top_down else ops)

    def _collect(self, op: Op, pool: _Constants | None, ops: list[Op], top_down: bool) -> Task:
        for region in op.regions:
            if region.is_empty:
                continue
            is_apart = op.traits & (ISOLATED | UNREGISTERED)
            inner_pool = pool if pool and not is_apart else _Constants(region.entry)
            for block in region:
                for inner in block:
                    if inner.traits & CONSTANT and not inner_pool.keep(inner):
                        continue
                    if top_down:
                        ops.append(inner)
                    if inner.regions:
                        yield self._collect(inner, inner_pool, ops, top_down)
                    if not top_down:
                        ops.append(inner)

    def drain(self) -> bool:
        changed = False
        for _ in range(_VISITS_PER_OP * len(self.worklist)):
            if not self.worklist:
                if not self.waiting:
                    break
                for outer in self.waiting:
                    self.summaries.pop(outer, None)
                self.worklist, self.waiting = dict.fromkeys(reversed(self.waiting)), {}
            op, _ = self.worklist.popitem()
            if op.chain is None or op in self.spared:
                continue
            if is_dead(op, self.summaries):
                self.erase(op)
                changed = True
                continue
            self.move_before(op)
            is_folded = not op.traits & CONSTANT and fold(op, self)
            changed |= is_folded or self.apply(op, self.patterns)
        return changed


class _Constants:
    """Gathers the constants of one isolated region at its top, one op for each."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.ops: dict[tuple[Any, ...], Op] = {}
        self.kept: set[Op | None] = {None}

    def keep(self, op: Op) -> bool:
        first = self.ops.setdefault((type(op), op.result.type, *op.encoded_props().items()), op)
        if first is not op:
            op.result.replace_uses(first.result)
            op.erase()
            return False
        if op.block is not self.block or op.prev not in self.kept:
            self.block.insert(op, self.block.first)
        self.kept.add(op)
        return True
