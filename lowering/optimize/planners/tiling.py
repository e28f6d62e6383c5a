"""Plans what stays in registers and in the caches: promotion, tiles and packed panels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

from minimlir.dialects import cf
from minimlir.dialects.scf import For
from minimlir.ir.types import estimated_bits
from minimlir.lowering.analysis.accesses import ElementAccess, lane_bits
from minimlir.lowering.analysis.domains import always_runs
from minimlir.lowering.analysis.nest_summary import NestSummary
from minimlir.lowering.analysis.nests import (
    all_loops,
    at_most,
    band,
    bands,
    counts_by_one,
    inner_loops,
    is_rectangular,
    name_of,
)
from minimlir.lowering.loops.transforms.packing import backward_slice, why_not_packed
from minimlir.lowering.loops.transforms.vectorize import Vectorization, why_not_vectorized
from minimlir.lowering.loops.transforms.vectorize.widen import why_not_widened
from minimlir.lowering.optimize import cost
from minimlir.lowering.optimize.target import LINE_BYTES, Target
from minimlir.lowering.schedule.apply import Scheduler
from minimlir.lowering.schedule.steps import Handle, Step

from . import Plan
from .contractions import Contraction

_SQUARE_BYTES = 4 * LINE_BYTES
"""The side of a tile that is read across its rows."""
_BLOCKED_TILES = 8
"""So many register tiles repay loading a panel into the first cache."""
_WIDE = 256
"""So many columns repay a pass over the operand of the rows."""


def promote(loops: Sequence[For]) -> Iterator[Plan]:
    """Keep in a register whatever can stay there, which always pays."""
    for loop in loops:
        if not inner_loops(loop) and loop.find(cf.Assert):
            yield [Step("hoist_assertions", [loop])]
        yield [Step("promote", [loop])]


def block_rows(contraction: Contraction, summary: NestSummary, target: Target) -> Iterator[Plan]:
    """Take many rows a block at a time through all the panels, if those stay in the cache."""
    columns, rows, parallel = contraction
    top = next(x for x in parallel if all(y is x or x.contains(y) for y in parallel))
    size = _BLOCKED_TILES * cost.RegisterTile.of(target, lane_bits(columns)).height
    if not target.threads or (rows.trip_count or 0) < 2 * size:
        return
    if loops := contraction.cached_panel_loops(top, summary, target):
        blocks = Handle(f"{name_of(rows)}.tile")
        tile = Step("tile", [rows], {"sizes": [size]}, [blocks])
        yield [tile, Step("permute", [blocks, *loops, columns])]


def tile_contraction(contraction: Contraction, summary: NestSummary, target: Target) -> Plan:
    """Cut the columns into panels, each of which is packed once and then serves every row."""
    columns, rows, _ = contraction
    if not columns.chain or band(columns) != [columns, rows] or why_not_widened(rows):
        return []
    if not (is_rectangular(columns, [rows]) or always_runs(rows)):
        return []  # A column that no row uses may not exist.
    bits = lane_bits(columns)
    width, panels = cost.RegisterTile.of(target, bits).width, Handle(f"{name_of(columns)}.tile")
    plan = [Step("tile", [columns], {"sizes": [width]}, [panels]), Step("permute", [rows, columns])]
    by_sums: dict[tuple[For, ...], list[ElementAccess]] = {}
    for load in contraction.shared_loads(columns, summary):
        by_sums.setdefault(tuple(contraction.sums(columns, load)), []).append(load)
    depth = max(1, cost.panel_bytes(target) * 8 // (width * bits))
    for sums, loads in by_sums.items():
        loads = [x for x in loads if _gains_from_packing(x, contraction, sums, summary, target)]
        fits = prod(depth + 1 if x.trip_count is None else x.trip_count for x in sums) <= depth
        is_box = all(map(counts_by_one, sums)) and is_rectangular(columns, sums)
        if loads and is_box and (fits or len(by_sums) == 1):
            if not fits:
                plan.append(Step("block", [panels, rows, columns, *sums], {"depth": depth}))
            plan += (
                Step("pack", [load.op, rows, *sums, columns])
                for load in loads
                if not why_not_packed(load, [*sums, columns], columns)
            )
    return plan


def _gains_from_packing(
    load: ElementAccess,
    contraction: Contraction,
    sums: Sequence[For],
    summary: NestSummary,
    target: Target,
) -> bool:
    """Not if the lines that a panel reads are whole, and stay in the cache as they lie."""
    size, count = -(-estimated_bits(load.buffer.type) // 8), at_most(contraction.rows)
    loops, tile = (contraction.columns, *sums), cost.RegisterTile.of(target, size * 8)
    across, *down = (load.stride(loop, summary.varying_if_innermost(loop)) for loop in loops)
    if across != 1:
        return True
    if count is not None and count <= 2 * tile.height:
        return False  # Too few tiles would use it.
    width = min(tile.width, at_most(contraction.columns) or tile.width)
    return not cost.is_cached_unpacked(down, sums, size, width, target)


def tile_transposes(s: Scheduler) -> Iterator[Plan]:
    """Have a load that strides across the innermost loop transposed a square at a time."""
    for loops in [*bands(s.scope)]:
        if len(loops) < 2 or inner_loops(loops[-1]) or not is_rectangular(loops[-2], loops[-1:]):
            continue
        (rows, columns), summary = loops[-2:], s.summary
        side = _SQUARE_BYTES * 8 // lane_bits(columns)
        loads = [
            load
            for load in summary.accesses(columns)
            if not load.writes and summary.stride(load, rows) == 1
            if cost.access_cost(load, columns, summary) >= cost.FAR
            if not why_not_packed(load, [rows, columns], rows)
        ]
        if not loads or any((at_most(loop) or side) < side // 4 for loop in (rows, columns)):
            continue
        if not (
            summary.dependence(rows) or summary.dependence(columns) or why_not_widened(columns)
        ):
            packs = (Step("pack", [load.op, rows, rows, columns]) for load in loads)
            yield [Step("tile", [rows, columns], {"sizes": [side, side]}), *packs]


def pack_rows(contraction: Contraction, summary: NestSummary) -> Iterator[Plan]:
    """Compute once what every panel would compute of the rows' operand, as `alpha * a[i, k]`."""
    columns, rows, _ = contraction
    loops = columns.find(For) if columns.chain else []
    if len(loops) != 3 or (at_most(columns) or _WIDE) < _WIDE:
        return
    total, varying = loops[2], summary.varying_if_innermost(columns)
    ours = [x for x in summary.accesses(total) if not summary.moves(x, columns)]
    loads = {x.op for x in ours if summary.moves(x, rows) and summary.moves(x, total)}
    used = {x for value in varying if value.op for x in value.op.operands} - varying
    for op in total.body.entry.body:
        if used & {*op.results} and loads & {*backward_slice(op, total)[:-1]}:
            yield [Step("pack", [op, columns, rows, total])]


def tile_around_sums(s: Scheduler, target: Target) -> Iterator[Plan]:
    """Make room for lanes across the sums of a triangular solve, or of several searches."""
    for total in (x for x in all_loops(s.scope) if x.inits and not inner_loops(x)):
        summary, loop, lanes = s.summary, total.parent, target.lanes(lane_bits(total))
        if not isinstance(loop, For) or inner_loops(loop) != [total]:
            continue
        if loop.inits and isinstance(rows := loop.parent, For) and inner_loops(rows) == [loop]:
            # Each candidate reads a few rows again, so it pays to transpose them.
            loads = [x for x in summary.accesses(loop) if summary.stride(x, rows) not in (0, 1)]
            is_scalar = summary.is_serial(total) or (at_most(total) or _WIDE) < 4 * lanes
            is_reused = loads and not any(why_not_packed(x, [total, rows], rows) for x in loads)
            if is_scalar and is_reused and not why_not_vectorized(rows, Vectorization(2), summary):
                packs = (Step("pack", [load.op, rows, total, rows]) for load in loads)
                yield [Step("tile", [rows], {"sizes": [2 * lanes]}), *packs]
        elif total.upper in summary.varying(loop):
            found, across = summary.accesses(total), summary.varying_if_innermost(loop)
            is_dense = all(x.stride(loop, across) in (0, 1) for x in found)
            is_column = any(summary.stride(x, total) not in (0, 1) for x in found)
            if is_dense and is_column and summary.dependence(loop):
                yield [Step("block_solve", [loop, total], {"size": 4 * lanes})]
