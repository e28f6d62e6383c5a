"""Plans to fuse a nest with the one before, where each iteration uses only what its partner used.

What passed between them through memory then stays in the cache, or in a register.
"""

from __future__ import annotations

from minimlir.dialects import math, memref
from minimlir.dialects.scf import For
from minimlir.ir import INDEX, Block
from minimlir.ir.traits import ELEMENTWISE
from minimlir.ir.types import estimated_bits
from minimlir.lowering.analysis.dependence import Dependences
from minimlir.lowering.analysis.domains import bounds_of
from minimlir.lowering.analysis.nest_summary import NestSummary
from minimlir.lowering.analysis.nests import band, counts_by_one, inner_loops, nests
from minimlir.lowering.loops.transforms.temporaries import rows_used
from minimlir.lowering.optimize.cost import innermost_cost
from minimlir.lowering.optimize.target import Target
from minimlir.lowering.schedule.apply import Scheduler
from minimlir.lowering.schedule.steps import Step

from .contractions import find_contraction, result_loops

_MOST_OPS, _MOST_BETWEEN, _LONGEST_EPILOGUE = 300, 100, 10
_TILE_ROWS = 32
_MOST_BUFFERS, _MOST_ACCESSES = 32, 64
"""The analyses, LLVM's too, compare each pair of the buffers and the accesses of one body."""


def fuse_neighbours(s: Scheduler, target: Target) -> None:
    """Fuse what pays in each block, and shrink the temporaries that the fused loops use."""
    pending = [*dict.fromkeys(loop.block for nest in nests(s.scope) for loop in nest.find(For))]
    for block in pending:  # Outer ones come first, so the fused bodies are seen whole.
        for loop in _fuse_in(block, s, target) if block.parent and block.parent.chain else ():
            pending.append(loop.body.entry)
            for buffer in dict.fromkeys(access.buffer for access in s.summary.accesses(loop)):
                if (allocation := buffer.producer(memref.Allocation)) and allocation.chain:
                    s.attempt([Step("shrink", [allocation])])
    for allocation in s.scope.find(memref.Alloc):
        if stages := _stencil_stages(allocation, s.summary, target):
            s.attempt([Step("compute_at", [allocation, *stages], {"rows": _TILE_ROWS})])


def _stencil_stages(allocation: memref.Alloc, summary: NestSummary, target: Target) -> list[For]:
    """The two sweeps that fill a large temporary, and read a few neighbouring rows of it."""
    buffer, type = allocation.out, allocation.out.type
    if type.rank < 2 or (type.is_static and type.size * estimated_bits(type) < 8 * target.l2_bytes):
        return []
    holders = (x for op in buffer.users for x in op.ancestors() if x.block is allocation.block)
    loops = [x for x in {*holders} if isinstance(x, For)]
    loops.sort(key=lambda loop: len(rows_used(buffer, loop)))
    is_halo = len(loops) == 2 and 1 < len(rows_used(buffer, loops[1])) <= _TILE_ROWS // 4
    are_sweeps = (result_loops(band(x), summary) == x.find(For) for x in loops)
    return loops if is_halo and all(are_sweeps) else []


def _fuse_in(block: Block, s: Scheduler, target: Target) -> list[For]:
    stack, fused, distance = list[For](), dict[For, None](), 0
    for op in [*block]:
        distance += 1
        if not isinstance(op, For):
            continue
        stack, distance = stack if distance <= _MOST_BETWEEN else [], 0
        while stack and (depth := _levels_that_pay(stack[-1], op, s.summary, target)):
            # The levels are planned at once, since half-fused bands no longer look like bands.
            s.attempt([Step("fuse", pair) for pair in _levels(stack[-1], op)[:depth]])
            if op.chain:
                break
            op = stack.pop()
            fused[op] = None
        stack.append(op)
    return [loop for loop in fused if loop.chain]


def _levels(first: For, second: For) -> list[tuple[For, For]]:
    return [*zip(band(first) or [first], band(second) or [second], strict=False)]


def _levels_that_pay(first: For, second: For, summary: NestSummary, target: Target) -> int:
    if not (counts_by_one(first) and bounds_of(first) == bounds_of(second)):
        return 0
    ours, theirs = ({each.buffer for each in summary.accesses(loop)} for loop in (first, second))
    if ours.isdisjoint(theirs) or len(ours | theirs) > _MOST_BUFFERS:
        return 0
    accesses = len(summary.accesses(first)) + len(summary.accesses(second))
    if accesses > _MOST_ACCESSES or len(first.walk()) + len(second.walk()) > _MOST_OPS:
        return 0
    (needed, has_tile), (also_needed, also_has_tile) = (
        _levels_needed(loop, summary, target) for loop in (first, second)
    )
    # A register tile repeats its epilogue for each of its rows, so only a short one is worth it.
    for other in [second] * has_tile + [first] * also_has_tile:
        work = [
            op for op in other.walk() if op.traits & ELEMENTWISE and op.results[0].type is not INDEX
        ]
        if has_tile == also_has_tile or len(work) > _LONGEST_EPILOGUE or other.find(math.Function):
            return 0
    depth = _parallel_depth(first, second, summary)
    return depth if depth >= max(needed, also_needed) else 0


def _parallel_depth(first: For, second: For, summary: NestSummary) -> int:
    """How many levels fuse into loops whose iterations may still run together."""
    dependences, depth = Dependences(first, second), 0
    for ours, theirs in _levels(first, second):
        if (
            bounds_of(ours) != bounds_of(theirs)
            or any(summary.is_serial(loop) or summary.dependence(loop) for loop in (ours, theirs))
            or dependences.between(ours, theirs)
        ):
            break
        depth += 1
    return depth


def _levels_needed(top: For, summary: NestSummary, target: Target) -> tuple[int, bool]:
    """How many levels must fuse, lest a band be split that is to be tiled or reordered.

    It also tells whether the nest is to be a register tile.
    """
    if len(loops := band(top)) < 2:
        return 1, False
    if find_contraction(loops, summary, target):
        return loops.index(result_loops(loops, summary)[-1]) + 1, True
    costs = [innermost_cost(loop, summary.accesses(top), summary) for loop in loops]
    return len(loops) if costs[0] < min(costs[1:]) and not inner_loops(loops[-1]) else 1, False
