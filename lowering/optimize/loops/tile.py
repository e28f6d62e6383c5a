"""Tiles for the cache. What a tile reads awkwardly, or many times, is first packed densely."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import arith, memref, scf
from minimlir.dialects.scf import For
from minimlir.ir import Builder, Layout, MemRefType, Op, mixed
from minimlir.lowering.analysis.accesses import FAR, Reference, accesses, varying_in
from minimlir.lowering.analysis.nests import (
    at_most,
    bands,
    bounds,
    counts_by_one,
    inner_loops,
    is_known_independent,
    is_rectangular,
    loops_between,
)
from minimlir.lowering.analysis.origins import may_alias
from minimlir.lowering.build.loops import count_trips, permute, strip_mine
from minimlir.lowering.build.numbers import lift, put_together, take_apart, value_of
from minimlir.lowering.loops.widen import lane_bits, why_not_widened
from minimlir.lowering.optimize.tuning import Tuning, loop_pass

from .blocking import block_sum
from .reuse import find_contraction

_SQUARE_BYTES = 256
"""The side of a tile that is read across its rows: four cache lines."""


@loop_pass
def tile(root: Op, tuning: Tuning) -> None:
    for loops in bands(root):
        if (
            len(loops) < 2
            or not all(map(is_known_independent, loops[-2:]))
            or why_not_widened(loops[-1])
        ):
            continue
        if inner_loops(loops[-1]):
            _tile_contraction(loops[-2], loops[-1], tuning)
        else:
            _tile_crosswise(loops, tuning)


def _tile_contraction(columns: For, rows: For, tuning: Tuning) -> None:
    """Each panel of columns is packed once, and then serves every row."""
    contraction = find_contraction(columns, [columns, rows])
    if not contraction or contraction.columns is not columns or why_not_widened(columns):
        return
    width = tuning.tile_vectors * tuning.lanes(lane_bits(columns))
    strip_mine(columns, width)
    permute([columns, rows], [rows, columns])
    outer, inner = columns, rows  # The two ops have swapped what they count.
    panels: dict[tuple[For, ...], list[Reference]] = {}
    for load in contraction.shared:
        panels.setdefault(tuple(loops_between(inner, load.op)[1:]), []).append(load)
    kind = "panels"
    for sums, loads in panels.items():
        if block_sum(outer, inner, sums, width, may_cut=len(panels) == 1):
            kind = "packed panels"
            for load in loads:
                _pack(load, outer, [*sums, inner])
    tuning.remark(outer, f"tiled into {kind} {width} wide")


def _tile_crosswise(loops: list[For], tuning: Tuning) -> None:
    """A load that strides across the innermost loop is transposed a square at a time."""
    rows, columns = loops[-2:]
    along, across = varying_in(columns), varying_in(rows)
    crosswise = [
        load
        for load in accesses(columns)
        if not load.writes and load.cost(columns, along) >= FAR and load.stride(rows, across) == 1
        if _can_pack(load, rows, [rows, columns])
    ]
    side = _SQUARE_BYTES * 8 // lane_bits(columns)
    if not crosswise or any((at_most(loop) or side) < side // 4 for loop in (rows, columns)):
        return
    strip_mine(rows, side)
    strip_mine(columns, side, around=rows)
    for load in crosswise:
        _pack(load, rows, [rows, columns])
    tuning.remark(rows, f"tiled {side}x{side}, transposing {len(crosswise)} of the loads")


def _can_pack(load: Reference, scope: For, loops: Sequence[For]) -> bool:
    """Whether `scope` reads with `load` just the box that `loops` span, and never changes it."""
    parts = {part for subscript in load.subscripts for part in subscript.terms}
    return (
        load.memref.type.strided is not None
        and load.depends_only_on(loops, scope)
        # A loop that only repeats the load would multiply the buffer's size for nothing.
        and all(loop.induction in parts for loop in loops)
        and all(map(counts_by_one, loops))
        and is_rectangular(scope, loops)
        and all(isinstance(op, For) for op in load.op.ancestors() if scope.contains(op))
        and not any(a.writes and may_alias(a.memref, load.memref, scope) for a in accesses(scope))
    )


def _pack(load: Reference, scope: For, loops: Sequence[For]) -> None:
    """Copy what `load` will read to a buffer before `scope`, with a dimension for each loop."""
    if not _can_pack(load, scope, loops):
        return
    b = Builder().move_before(scope)
    base, layout = take_apart(b, load.memref)
    starts = {loop.induction: loop.lower for loop in loops}
    corner = layout.linearize(
        [each.evaluate(lambda v: lift(b, starts.get(v, v))) for each in load.subscripts]
    )
    moves = ([each.terms.get(loop.induction, 0) for each in load.subscripts] for loop in loops)
    steps = tuple(map(layout._replace(offset=0).linearize, moves))
    counts = tuple(count_trips(b, bounds(loop)) for loop in loops)
    source = put_together(b, base, Layout(corner, counts, steps))

    sizes = [value_of(b, count) for count in counts]
    shape, dynamic = mixed.split([at_most(loop) or n for loop, n in zip(loops, sizes, strict=True)])
    type = MemRefType(shape, load.memref.type.element)
    buffer = b.emit(memref.Alloc(dynamic, alignment=64, returns=type))
    window = b.emit(memref.SubView.of(buffer, [0] * len(sizes), sizes))
    # The box may be outside the memref if some loop around the load never runs.
    runs = b.emit(arith.CmpI("slt", scope.lower, scope.upper))
    scf.build_if(b, runs, lambda: b.add(memref.Copy(source, window)).results)
    b.move_after(scope).add(memref.Dealloc(buffer))

    b.move_before(load.op)
    indices = [b.fold(arith.SubI(loop.induction, loop.lower)) for loop in loops]
    load.op.result.replace_uses(b.emit(memref.Load(buffer, indices)))
    load.op.erase()
