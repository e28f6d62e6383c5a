"""Plans the order of a nest's iterations: time tiles, distribution, interchange and wavefronts."""

from __future__ import annotations

from collections.abc import Iterator

from minimlir.dialects.scf import For
from minimlir.ir import FloatType, Op
from minimlir.ir.diagnostics import listed
from minimlir.lowering.analysis.accesses import lane_bits, other_effect
from minimlir.lowering.analysis.dependence import Dependences
from minimlir.lowering.analysis.nest_summary import NestSummary
from minimlir.lowering.analysis.nests import (
    all_loops,
    at_most,
    band,
    bands,
    counts_by_one,
    effectful_ops,
    inner_loops,
    is_affine_in,
    is_rectangular,
    name_of,
)
from minimlir.lowering.loops.transforms.vectorize.widen import why_not_widened
from minimlir.lowering.optimize.cost import CHAINS, JAMMED_ROWS, innermost_cost
from minimlir.lowering.optimize.target import Target
from minimlir.lowering.schedule.apply import Scheduler
from minimlir.lowering.schedule.steps import Step

from . import Plan
from .contractions import Contraction, find_contraction, result_loops

_TIME_TILES = {1: {"steps": 6}, 2: {"steps": 4, "row": JAMMED_ROWS}, 3: {"steps": 4}}
"""By the depth of a sweep. Each step keeps a few rows, or planes, in the cache."""
_SHARED_WIDTHS = {2: 8, 3: 4}
"""The rows of a tile that is worth a thread. One loop's tiles are too short for that."""
_ROW_BITS = 1 << 13
"""A sweep of one loop is cut into such rows, so that those in flight fit in the first cache."""
_FEWEST_SHARED_STEPS = 12
"""With fewer, a wavefront has too few tiles, so threads had better share each sweep."""


def tile_time(s: Scheduler, target: Target) -> Iterator[Plan]:
    """Run several steps of a stencil at once. Threads each take other steps."""
    for *_, time in [*bands(s.scope)]:
        depth = _sweep_depth(time, s.summary, target) if time.chain else 0
        if not depth or not s.summary.dependence(time):
            continue
        options = {**_TIME_TILES[depth]}
        if depth == 1:
            options["row"] = _ROW_BITS // lane_bits(time)
        elif target.threads:
            if (at_most(time) or _FEWEST_SHARED_STEPS) < _FEWEST_SHARED_STEPS:
                continue
            options["width"] = _SHARED_WIDTHS[depth]
        yield [Step("tile_time", [time], options)]


def _sweep_depth(time: For, summary: NestSummary, target: Target) -> int:
    """Of the deepest sweep, if the loop repeats several over arrays that may outgrow the cache."""
    sweeps, loops = inner_loops(time), time.find(For)
    if len(sweeps) < 2 or other_effect(time) or not is_rectangular(time, loops[1:]):
        return 0
    if any(loop.inits or not counts_by_one(loop) for loop in loops) or (at_most(time) or 2) < 2:
        return 0
    if any(summary.stride(store, time) != 0 for store in summary.stores(time)):
        return 0
    depth = max(len(band(loop)) for loop in sweeps)
    if depth not in _TIME_TILES or (depth == 1 and any(map(inner_loops, sweeps))):
        return 0
    types = [store.buffer.type for store in summary.stores(time)]
    cached_bits = 8 * (target.l1_bytes // 2 if depth == 1 else target.l2_bytes)
    if all(type.is_static and type.size * lane_bits(time) < cached_bits for type in types):
        return 0
    return depth if all(type.rank == depth for type in types) else 0


def distribute(s: Scheduler, target: Target) -> Iterator[Plan]:
    """Split a loop around a nest inside it, where that lets the two be interchanged."""
    whole = {each[-1] for each in bands(s.scope) if _is_tiled_whole(each, s.summary, target)}
    for loop in reversed(all_loops(s.scope)):
        ops = effectful_ops(loop)
        if len(ops) < 2 or loop in whole or loop.inits or not counts_by_one(loop):
            continue
        gains = (n for n, op in enumerate(ops) if _gains_from_joining(loop, op, s.summary, target))
        if not other_effect(loop) and (at := next(gains, None)) is not None:
            yield [Step("distribute", [loop, *ops[at : at + 2]])]


def _is_tiled_whole(loops: list[For], summary: NestSummary, target: Target) -> bool:
    """Whether it is a register tile as it stands, with what comes before and after its sum."""
    if len(loops) < 2 or len(inner_loops(loops[-1])) != 1 or len(effectful_ops(loops[-1])) == 1:
        return False
    found = find_contraction(loops, summary, target)
    return found is not None and not any(map(summary.dependence, found[:2]))


def _gains_from_joining(loop: For, op: Op, summary: NestSummary, target: Target) -> bool:
    inner = band(op) if isinstance(op, For) else []
    if not inner or not all(is_affine_in(x, [loop, *inner[:n]]) for n, x in enumerate(inner)):
        return False
    joined = [loop, *inner]
    contraction = find_contraction(joined, summary, target)
    if contraction and loop in contraction[:2]:
        return True
    own, *others = (innermost_cost(each, summary.accesses(op), summary) for each in joined)
    return (
        loop in result_loops(joined, summary) and not inner_loops(inner[-1]) and own < min(others)
    )


def interchange(s: Scheduler, loops: list[For], target: Target) -> Contraction | None:
    """Give a band the cheapest order that is legal. Gives its register tile, if it has one."""
    for order, contraction in _orders(loops, s.summary, target) if len(loops) > 1 else ():
        if order == loops or s.attempt([Step("permute", order)]):
            return contraction
        names = listed(map(name_of, order))
        s.remark(loops[0], f"a dependence forbids the better loop order {names}")
    return None


def _orders(
    loops: list[For], summary: NestSummary, target: Target
) -> Iterator[tuple[list[For], Contraction | None]]:
    """The candidates, cheapest first: a register tile around its sums, then short strides."""
    for start in range(len(loops) - 1):
        inner = loops[start:]
        if other_effect(loops[0]) or not (found := find_contraction(inner, summary, target)):
            break
        dependences = Dependences(inner[0])
        free = [loop for loop in found.parallel if not dependences.across(loop)]
        if (
            found := found
            if free == found.parallel
            else find_contraction(inner, summary, target, free)
        ):
            tile = [found.columns, found.rows]
            outer = loops[:start] + found.outer_loops(inner[0], summary, target)
            yield outer + tile + [loop for loop in inner if loop not in free], found
            break
    accesses = summary.accesses(loops[-1])
    yield sorted(loops, key=lambda loop: -innermost_cost(loop, accesses, summary)), None


def free_innermost_loops(s: Scheduler) -> Iterator[Plan]:
    """Where no order has made an innermost loop independent, split it or else skew it."""
    for loop in all_loops(s.scope):
        is_plain = counts_by_one(loop) and not (inner_loops(loop) or loop.inits)
        if is_plain and s.summary.dependence(loop) and not why_not_widened(loop):
            yield [Step("isolate", [loop])]
    for loops in [*bands(s.scope)]:
        if len(loops) > 1 and _is_in_place_sweep(loops[-2], loops[-1], s.summary):
            yield [Step("wavefront", [loops[-2]], {"rows": CHAINS})]


def _is_in_place_sweep(rows: For, columns: For, summary: NestSummary) -> bool:
    """Whether each element waits for a float that was computed just before, in either loop."""
    if inner_loops(columns) or other_effect(columns) or not is_rectangular(rows, [columns]):
        return False
    stores = summary.stores(columns)
    return (
        all(summary.stride(store, columns) != 0 for store in stores)
        and any(isinstance(store.buffer.type.element, FloatType) for store in stores)
        and (at_most(rows) or 2) > 1
        and all(map(summary.dependence, (columns, rows)))
    )
