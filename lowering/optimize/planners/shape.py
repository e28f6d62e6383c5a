"""Plans which loops a nest has: short rows are merged or unrolled, and an author's tiles undone."""

from __future__ import annotations

from collections.abc import Iterator

from minimlir.dialects import memref, scf
from minimlir.dialects.scf import For
from minimlir.lowering.analysis.domains import bounds_of
from minimlir.lowering.analysis.nests import (
    all_loops,
    bands,
    counts_by_one,
    effectful_ops,
    inner_loops,
    nest_of,
)
from minimlir.lowering.loops.transforms.untiling import covers_one_tile
from minimlir.lowering.optimize.target import Target
from minimlir.lowering.schedule.apply import Scheduler
from minimlir.lowering.schedule.steps import Step

from . import Plan
from .contractions import find_contraction

_LONG_ROW = 256
"""In a row of this many elements, a partial vector at the end costs little."""
_MOST_TRIPS, _MOST_UNROLLED_OPS = 5, 160


def coalesce(s: Scheduler) -> Iterator[Plan]:
    """Merge each short row with the loop around it, so that vectors are full."""
    for outer in reversed(all_loops(s.scope)):
        match effectful_ops(outer):
            case [For() as inner] if 0 < (inner.trip_count or 0) < _LONG_ROW:
                yield [Step("coalesce", [outer, inner])]


def untile(s: Scheduler, target: Target) -> Iterator[Plan]:
    """Undo a contraction's tiling, which would hide it from the tiling for registers."""
    for tiles in reversed(all_loops(s.scope)):
        loop = tiles
        while (tiles.step.as_int or 0) > 1 and [*map(type, effectful_ops(loop))] == [For]:
            (loop,) = inner_loops(loop)
            if covers_one_tile(loop, tiles):
                top = nest_of(loop)
                used = {v for a in s.summary.stores(top) for x in a.subscripts for v in x.values}
                results = [x for x in top.find(For) if x.step.as_int == 1 and x.induction in used]
                if find_contraction([top], s.summary, target, results):
                    yield [Step("untile", [tiles, loop])]
                    break


def unroll(s: Scheduler, target: Target) -> Iterator[Plan]:
    """Make each loop count by one, and unroll the tiny ones."""
    # LLVM unrolls the short sums of a register tile, once the tile has its shape.
    sums = {loop for band in bands(s.scope) for loop in _nested_sums(band, s, target)}
    was_innermost = {loop for loop in all_loops(s.scope) if not inner_loops(loop)}
    for loop in reversed(all_loops(s.scope)):
        if (bounds := bounds_of(loop)) and bounds.step > 1:
            yield [Step("normalize", [loop])]
        if inner_loops(loop):
            continue
        if loop not in was_innermost and loop.find(scf.If):
            yield [Step("if_convert", [loop])]
        trips = loop.trip_count if counts_by_one(loop) and loop not in sums else None
        most = min(_MOST_TRIPS, _MOST_UNROLLED_OPS // len(loop.walk()))
        if trips is not None and trips <= most and not loop.find(memref.Alloca):
            yield [Step("unroll", [loop])]


def _nested_sums(band: list[For], s: Scheduler, target: Target) -> list[For]:
    loops = band[0].find(For)
    if not any((loop.trip_count or 1 << 62) <= _MOST_TRIPS for loop in loops):
        return []
    contraction = find_contraction(band, s.summary, target)
    sums = [loop for loop in loops if contraction and loop not in contraction.parallel]
    return sums if len(sums) > 1 else []
