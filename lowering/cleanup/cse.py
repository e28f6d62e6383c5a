"""`--cse`: replaces each op by an equivalent one that dominates it."""

from __future__ import annotations

from collections.abc import Container, Hashable
from itertools import count
from typing import Any

from minimlir.ir import Block, Op
from minimlir.ir.dominance import DominatorTree
from minimlir.ir.effects import Summaries, effects_of, is_dead
from minimlir.ir.tasks import Task, run_task
from minimlir.ir.traits import (
    COMMUTATIVE,
    FREE,
    ISOLATED,
    READ,
    SYMBOL,
    TERMINATOR,
    UNREGISTERED,
    WRITE,
)
from minimlir.rewrite.passes import UNCHANGED, Outcome


def cse(root: Op) -> Outcome:
    eliminator = _Eliminator()
    run_task(eliminator.visit_regions(root, {}))
    for op in eliminator.dead:
        op.erase()
    return None if eliminator.dead else UNCHANGED


class _Eliminator:
    def __init__(self) -> None:
        self.dead: dict[Op, None] = {}
        self.summaries: Summaries = {}
        self.shapes: dict[Op, Hashable] = {}
        self.epochs = count(1)

    def visit_regions(self, op: Op, known: dict[Hashable, Op]) -> Task:
        if op.traits & (ISOLATED | UNREGISTERED):
            known = {}
        for region in op.regions:
            if region.has_one_block:
                yield self.visit_block(region.entry, known, None)
            elif not region.is_empty:
                tree = DominatorTree(region)
                yield self.visit_block(region.entry, known, tree)

    def visit_block(
        self, block: Block, known: dict[Hashable, Op], tree: DominatorTree | None
    ) -> Task:
        """`known` holds the ops that dominate the block, and is as it was afterwards."""
        added = []
        # Two reads agree only within one epoch: a stretch of one block with no write in it.
        epoch = next(self.epochs)
        for op in block:
            if op.regions:
                yield self.visit_regions(op, known)
            effects = effects_of(op, self.summaries)
            if effects & (WRITE | FREE):
                epoch = next(self.epochs)
            elif op.traits & (TERMINATOR | SYMBOL):
                continue
            elif is_dead(op, self.summaries):
                self.dead[op] = None
            elif effects in (0, READ) and all(r.first is r.last for r in op.regions):
                key: Hashable = (effects and epoch, *_key(op))
                first = known.setdefault(key, op)
                # Regions are compared only if all else agrees, which keeps deep nests cheap.
                if first is not op and op.regions and self._shape(first) != self._shape(op):
                    key = (key, self._shape(op))
                    first = known.setdefault(key, op)
                if first is op:
                    added.append(key)
                else:
                    for old, new in zip(op.results, first.results, strict=True):
                        old.replace_uses(new)
                    self.dead[op] = None
        for child in tree.children[block] if tree else ():
            yield self.visit_block(child, known, tree)
        for key in added:
            del known[key]

    def _shape(self, op: Op) -> Hashable:
        if op not in self.shapes:
            self.shapes[op] = structure(op, self.dead)
        return self.shapes[op]


def structure(op: Op, ignored: Container[Op] = ()) -> Hashable:
    """The op's regions, with their own values and blocks known by their order."""
    numbers: dict[Any, int] = {}
    parts: list[Hashable] = []
    for inner in op.walk():
        if inner in ignored:
            continue
        if inner is not op:
            used = [numbers.get(value, value) for value in inner.operands]
            parts.append((_signature(inner), numbers.get(inner.block), *used))
        for block in (block for region in inner.regions for block in region):
            parts.append((inner.regions.index(block.region), *block.argument_types))
            for item in block, *block.arguments:
                numbers[item] = len(numbers)
        for value in inner.results:
            numbers[value] = len(numbers)
        parts.append(inner.successors)
    return tuple(parts)


def _key(op: Op) -> tuple[Hashable, ...]:
    """The value-numbering key: equal for ops that compute the same thing, regions aside."""
    operands = sorted(op.operands, key=id) if op.traits & COMMUTATIVE else op.operands
    return *_signature(op), *operands


def _signature(op: Op) -> tuple[Any, ...]:
    props = tuple([tuple(p) if isinstance(p, list) else p for p in op.props.values()])
    attrs = frozenset(op.attrs.items()) if op.attrs else None
    return type(op), props, attrs, op.segments, tuple(op.result_types)
