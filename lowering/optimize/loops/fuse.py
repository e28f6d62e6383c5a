"""Fuses a nest with the one before, where each iteration uses only what its partner used.

What passed between them through memory then stays in the cache, or in a register.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import product

from minimlir.dialects import memref
from minimlir.dialects.scf import For
from minimlir.ir import Block, Op
from minimlir.lowering import loops
from minimlir.lowering.analysis.accesses import accesses, innermost_cost
from minimlir.lowering.analysis.dependence import Dependences, why_dependent
from minimlir.lowering.analysis.domains import bounds_of
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import band, counts_by_one, inner_loops, name_of, nests
from minimlir.lowering.analysis.reductions import reductions
from minimlir.lowering.loops.temporaries import minimise
from minimlir.lowering.optimize.tuning import Tuning, loop_pass

from .reuse import find_contraction

_MOST_OPS, _MOST_BETWEEN = 300, 100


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
        while stack and _pays(stack[-1], op) and _try(stack[-1], op):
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


def _try(first: For, second: For) -> bool:
    with suppress(loops.Forbidden):
        return bool(loops.fuse(first, second))
    return False


def _pays(first: For, second: For) -> bool:
    if not (counts_by_one(first) and bounds_of(first) == bounds_of(second)):
        return False
    ours, theirs = ({access.memref for access in accesses(loop)} for loop in (first, second))
    if ours.isdisjoint(theirs) or len(first.walk()) + len(second.walk()) > _MOST_OPS:
        return False
    depth = _common_depth(first, second)
    return depth > 0 and all(depth >= _depth_needed(loop) for loop in (first, second))


def _is_free(loop: For) -> bool:
    """Whether its iterations may run together, as lanes or on threads."""
    found = reductions(loop)
    return found is not None and not any(r.is_ordered for r in found) and not why_dependent(loop)


def _common_depth(first: For, second: For) -> int:
    """How many levels fuse into loops that are still free."""
    dependences, depth = Dependences(first, second), 0
    sides = ([t for t in dependences.touches if t.path[0] is loop] for loop in (first, second))
    pairs = [(a, b) for a, b in product(*sides) if a.writes or b.writes]
    meetings = [found for pair in pairs if (found := dependences.meeting(*pair))]
    for ours, theirs in zip(band(first) or [first], band(second) or [second], strict=False):
        (gap,) = dependences.gaps([Linear.of(ours.induction)], [Linear.of(theirs.induction)])
        if bounds_of(ours) != bounds_of(theirs) or not (_is_free(ours) and _is_free(theirs)):
            break
        if not all(meeting.implies(gap) and meeting.implies(-gap) for meeting in meetings):
            break
        depth += 1
    return depth


def _depth_needed(top: For) -> int:
    """Fusing fewer levels would split a band that is to be tiled or reordered."""
    found, all_of_band = accesses(top), band(top)
    stores = [access for access in found if access.writes]
    moving = [x for x in all_of_band if all(innermost_cost(x, [store]) for store in stores)]
    if len(all_of_band) < 2:
        return 1
    if len(moving) > 1 and inner_loops(moving[-1]) and find_contraction(top, moving):
        return all_of_band.index(moving[-1]) + 1
    costs = [innermost_cost(loop, found) for loop in all_of_band]
    return len(all_of_band) if costs[0] < min(costs[1:]) and not inner_loops(all_of_band[-1]) else 1
