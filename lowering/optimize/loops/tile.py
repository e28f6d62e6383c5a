"""Tiles for the cache. What a tile reads awkwardly, or many times, is first packed densely."""

from __future__ import annotations

from collections.abc import Sequence
from math import gcd
from typing import NamedTuple

from minimlir.dialects import arith, memref, scf
from minimlir.dialects.scf import For
from minimlir.ir import Builder, Layout, MemRefType, Op, Value, mixed
from minimlir.ir.types import bit_width
from minimlir.lowering.analysis.accesses import FAR, ElementAccess, accesses, varying_in
from minimlir.lowering.analysis.domains import Bounds, always_runs
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import (
    at_most,
    bands,
    counts_by_one,
    inner_loops,
    is_known_independent,
    is_rectangular,
    loops_between,
)
from minimlir.lowering.analysis.origins import may_alias
from minimlir.lowering.builders.indices import as_number, range_of
from minimlir.lowering.builders.loops import count_trips
from minimlir.lowering.builders.numbers import as_mixed, put_together, take_apart, value_of
from minimlir.lowering.loops import transforms as transform
from minimlir.lowering.loops.transforms.blocking import block_sum
from minimlir.lowering.loops.transforms.legality import require_bounds
from minimlir.lowering.loops.transforms.vectorize.widen import lane_bits, why_not_widened
from minimlir.lowering.optimize.tuning import Tuning, loop_pass

from .reuse import find_contraction

_LINE_BYTES, _PAGE_BYTES, _FIRST_CACHE_BYTES, _SECOND_CACHE_BYTES = 64, 1 << 12, 3 << 14, 1 << 19
_SQUARE_BYTES = 256
"""The side of a tile that is read across its rows: four cache lines."""


class _Span(NamedTuple):
    """The range of a loop, which outlasts changes to the loop."""

    induction: Value
    bounds: Bounds
    most: int | None

    @classmethod
    def of(cls, loop: For) -> _Span:
        return cls(loop.induction, require_bounds(loop, "pack"), at_most(loop))


@loop_pass
def tile(root: Op, tuning: Tuning) -> None:
    for loops in bands(root):
        last = loops[-2:]
        if len(last) < 2 or not all(map(is_known_independent, last)) or why_not_widened(last[1]):
            continue
        if inner_loops(loops[-1]):
            _tile_contraction(loops[-2], loops[-1], tuning)
        else:
            _tile_crosswise(loops, tuning)


def _tile_contraction(columns: For, rows: For, tuning: Tuning) -> None:
    """Each panel of columns is packed once, and then serves every row."""
    contraction = find_contraction(columns, [columns, rows], tuning)
    if not contraction or contraction.columns is not columns:
        return
    width = tuning.tile(lane_bits(columns)).width
    if not (is_rectangular(columns, [rows]) or always_runs(rows)):
        return  # A column that no row uses may not exist.
    (each_panel,), _ = transform.tile([columns], [width])
    panel = _Span.of(columns)
    transform.permute([columns, rows], [rows, columns])
    outer, inner = rows, columns
    panels: dict[tuple[For, ...], list[ElementAccess]] = {}
    for load in contraction.shared:
        panels.setdefault(tuple(loops_between(inner, load.op)[1:]), []).append(load)
    kind = "panels"
    for sums, loads in panels.items():
        loads = [load for load in loads if _gains_from_packing(load, outer, inner, sums, tuning)]
        if loads and block_sum(each_panel, outer, inner, sums, may_cut=len(panels) == 1):
            kind = "packed panels"
            for load in loads:
                if _can_pack(load, outer, [*sums, inner]) and is_rectangular(outer, sums):
                    _pack(load, outer, [*map(_Span.of, sums), panel])
    tuning.remark(outer, f"tiled into {kind} {width} wide")


def _gains_from_packing(
    load: ElementAccess, rows: For, columns: For, sums: Sequence[For], tuning: Tuning
) -> bool:
    """Not if the lines that a panel reads are whole, and stay in the cache as they lie."""
    size, count = -(-bit_width(load.memref.type) // 8), at_most(rows)
    across, *down = (load.stride(x, varying_in(x, steady=[columns])) for x in (columns, *sums))
    if across != 1:
        return True
    if count is not None and count <= 2 * tuning.tile(size * 8).height:
        return False  # Too few tiles would use it.
    lines, panel = 1, tuning.tile(size * 8).width * size
    for loop, stride in zip(sums, down, strict=True):
        if not isinstance(stride, int) or (trips := at_most(loop)) is None:
            return True
        # Lines that lie a power of two apart crowd into a few of the cache's sets.
        room = gcd(stride * size, _PAGE_BYTES), min(abs(stride) * size, panel) * (loop is sums[-1])
        lines *= trips * max(1, max(room) // _LINE_BYTES)
    is_packed = down == [at_most(columns)]
    return lines * _LINE_BYTES > (_SECOND_CACHE_BYTES if is_packed else _FIRST_CACHE_BYTES)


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
    crosswise *= is_rectangular(rows, [columns])
    if not crosswise or any((at_most(loop) or side) < side // 4 for loop in (rows, columns)):
        return
    transform.tile([rows, columns], [side, side])
    for load in crosswise:
        _pack(load, rows, [_Span.of(rows), _Span.of(columns)])
    tuning.remark(rows, f"tiled {side}x{side}, transposing {len(crosswise)} of the loads")


def _can_pack(load: ElementAccess, scope: For, loops: Sequence[For]) -> bool:
    """Whether `scope` reads with `load` just the box that `loops` span, and never changes it."""
    parts = {part for subscript in load.subscripts for part in subscript.terms}
    return (
        load.memref.type.strided is not None
        and load.depends_only_on(loops, scope)
        # A loop that only repeats the load would multiply the buffer's size for nothing.
        and all(loop.induction in parts for loop in loops)
        and all(map(counts_by_one, loops))
        and all(isinstance(op, For) for op in load.op.ancestors() if scope.contains(op))
        and not any(a.writes and may_alias(a.memref, load.memref, scope) for a in accesses(scope))
    )


def _pack(load: ElementAccess, scope: For, spans: Sequence[_Span]) -> None:
    """Copy what `load` will read to a buffer before `scope`, with a dimension for each span."""
    b = Builder().move_before(scope)
    base, layout = take_apart(b, load.memref)
    ranges = [[*map(as_mixed, range_of(b, span.bounds))] for span in spans]
    starts = {span.induction: Linear.of(low) for span, (low, _) in zip(spans, ranges, strict=True)}
    corner = layout.linearize([as_number(b, each.replace(starts)) for each in load.subscripts])
    moves = ([each[span.induction] for each in load.subscripts] for span in spans)
    steps = tuple(map(layout._replace(offset=0).linearize, moves))
    counts = tuple(count_trips(b, (*each, 1)) for each in ranges)
    source = put_together(b, base, Layout(corner, counts, steps))
    sizes = [value_of(b, count) for count in counts]
    shape, dynamic = mixed.split([span.most or n for span, n in zip(spans, sizes, strict=True)])
    type = MemRefType(shape, load.memref.type.element)
    buffer = b.emit(memref.Alloc(dynamic, alignment=64, returns=type))
    window = b.emit(memref.SubView.of(buffer, [0] * len(sizes), sizes))
    # The box may be outside the memref if some loop around the load never runs.
    runs = b.emit(arith.CmpI("slt", scope.lower, scope.upper))
    scf.build_if(b, runs, lambda: b.add(memref.Copy(source, window)).results)
    b.move_after(scope).add(memref.Dealloc(buffer))

    b.move_before(load.op)
    indices = [value_of(b, as_number(b, Linear.of(i) - start)) for i, start in starts.items()]
    load.op.result.replace_uses(b.emit(memref.Load(buffer, indices)))
    load.op.erase()
