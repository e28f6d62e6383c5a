"""Fuses a nest with the one before, where each iteration uses only what its partner used.

What passed between them through memory then stays in the cache, or in a register.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import product

from minimlir.dialects import math, memref
from minimlir.dialects.scf import For
from minimlir.ir import INDEX, Block, Op
from minimlir.ir.traits import ELEMENTWISE
from minimlir.lowering.analysis.accesses import accesses, innermost_cost
from minimlir.lowering.analysis.dependence import Dependences, why_dependent
from minimlir.lowering.analysis.domains import bounds_of
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import (
    band,
    counts_by_one,
    inner_loops,
    is_known_independent,
    name_of,
    nests,
    set_independent,
)
from minimlir.lowering.analysis.reductions import reductions
from minimlir.lowering.loops import transforms as loops
from minimlir.lowering.loops.transforms.temporaries import minimise
from minimlir.lowering.optimize.tuning import Tuning, loop_pass

from .reuse import contraction_in

_MOST_OPS, _MOST_BETWEEN, _LONGEST_EPILOGUE = 300, 100, 10
_MOST_BUFFERS = 32
"""The alias analyses, LLVM's too, compare each pair of the buffers that one body uses."""


@loop_pass
def fuse(root: Op, tuning: Tuning) -> None:
    pending = [*dict.fromkeys(loop.block for nest in nests(root) for loop in nest.find(For))]
    for block in pending:  # Outer ones come first, so the fused bodies are seen whole.
        if block.parent and block.parent.chain:
            pending += (loop.body.entry for loop in _fuse_neighbours(block, tuning))


def _fuse_neighbours(block: Block, tuning: Tuning) -> list[For]:
    stack, fused, distance = list[For](), dict[For, None](), 0
    for op in [*block]:
        distance += 1
        if not isinstance(op, For):
            continue
        stack, distance = stack if distance <= _MOST_BETWEEN else [], 0
        while stack and _fuse_levels(stack[-1], op, _levels_that_pay(stack[-1], op, tuning)):
            op = stack.pop()
            fused[op] = None
        stack.append(op)
    remaining = [loop for loop in fused if loop.chain]
    for loop in remaining:
        tuning.remark(loop, f"fused loops over {name_of(loop)}")
        for buffer in dict.fromkeys(access.memref for access in accesses(loop)):
            name, allocation = buffer.name or "a temporary", buffer.producer(memref.Allocation)
            if allocation and allocation.chain and minimise(allocation):
                tuning.remark(loop, f"shrank {name}")
    return remaining


def _fuse_levels(first: For, second: For, depth: int) -> bool:
    """All at once, since half-fused bands no longer look like bands."""
    pairs = [*zip(band(first) or [first], band(second) or [second], strict=False)] if depth else []
    with suppress(loops.Forbidden):
        for pair in pairs[:depth]:
            set_independent(loops.fuse(*pair))
    return second.chain is None


def _levels_that_pay(first: For, second: For, tuning: Tuning) -> int:
    if not (counts_by_one(first) and bounds_of(first) == bounds_of(second)):
        return 0
    ours, theirs = ({access.memref for access in accesses(loop)} for loop in (first, second))
    if ours.isdisjoint(theirs) or len(ours | theirs) > _MOST_BUFFERS:
        return 0
    if len(first.walk()) + len(second.walk()) > _MOST_OPS:
        return 0
    (needed, has_tile), (also_needed, also_has_tile) = (_needs(x, tuning) for x in (first, second))
    # A register tile repeats its epilogue for each of its rows, so only a short one is worth it.
    for other in [second] * has_tile + [first] * also_has_tile:
        work = [
            op for op in other.walk() if op.traits & ELEMENTWISE and op.results[0].type is not INDEX
        ]
        if has_tile == also_has_tile or len(work) > _LONGEST_EPILOGUE or other.find(math.Function):
            return 0
    depth = _common_depth(first, second)
    return depth if depth >= max(needed, also_needed) else 0


def _is_free(loop: For) -> bool:
    """Whether its iterations may run together, as lanes or on threads."""
    found = reductions(loop)
    set_independent(loop, not why_dependent(loop))  # It is asked again after each fusion.
    return is_known_independent(loop) and found is not None and not any(r.is_ordered for r in found)


def _common_depth(first: For, second: For) -> int:
    """How many levels fuse into loops that are still free."""
    dependences, depth = Dependences(first, second), 0
    sides = ([t for t in dependences.accesses if t.path[0] is loop] for loop in (first, second))
    pairs = [(a, b) for a, b in product(*sides) if a.writes or b.writes]
    polyhedra = [found for pair in pairs if (found := dependences.polyhedron(*pair))]
    for ours, theirs in zip(band(first) or [first], band(second) or [second], strict=False):
        (gap,) = dependences.gaps([Linear.of(ours.induction)], [Linear.of(theirs.induction)])
        if bounds_of(ours) != bounds_of(theirs) or not (_is_free(ours) and _is_free(theirs)):
            break
        if not all(
            polyhedron.implies(gap) and polyhedron.implies(-gap) for polyhedron in polyhedra
        ):
            break
        depth += 1
    return depth


def _needs(top: For, tuning: Tuning) -> tuple[int, bool]:
    """How many levels must fuse, lest a band be split that is to be tiled or reordered.

    It also tells whether the nest is to be a register tile.
    """
    if len(loops := band(top)) < 2:
        return 1, False
    moving, contraction = contraction_in(loops, tuning)
    if contraction:
        return loops.index(moving[-1]) + 1, True
    found = accesses(top)
    costs = [innermost_cost(loop, found) for loop in loops]
    return len(loops) if costs[0] < min(costs[1:]) and not inner_loops(loops[-1]) else 1, False
