"""Limits a loop to a range of its iterations, which are numbered in the order of a serial run."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import scf
from minimlir.ir import Builder, Value
from minimlir.ir.traits import LOOP
from minimlir.lowering.builders.loops import as_nest, count_trips
from minimlir.lowering.builders.numbers import Index, ceil_divide, lift, maximum, minimum, value_of
from minimlir.rewrite import Rewriter

from .interface import MAX_CHUNKS
from .legality import ParallelLoop
from .work import index_at

_SHORT = 16
"""An innermost loop of no more iterations stays whole, so that LLVM can unroll it."""


def shared_counts(loop: ParallelLoop, b: Builder) -> list[Index]:
    """The trip counts of the leading dimensions: as many as it takes to fill every chunk."""
    counts = [count_trips(b, each) for each in loop.ranges]
    if not any(op.traits & LOOP for op in loop.body.walk()):
        while counts[1:] and isinstance(last := counts[-1], int) and 0 < last <= _SHORT:
            counts.pop()
    least = 1
    for rank, count in enumerate(counts, 1):
        least *= max(count, 1) if isinstance(count, int) else 1
        if least >= MAX_CHUNKS:
            return counts[:rank]
    return counts


def run_range(
    loop: ParallelLoop, rank: int, begin: Index, end: Index, totals: Sequence[Value], b: Rewriter
) -> list[Value]:
    """Turn a detached loop into serial ones, over a range of its first `rank` dimensions' points.

    Gives the reduced `totals`.
    """
    if rank == 1:
        return _run_part(loop, begin, end, totals, b)
    # The last shared dimension stays a plain loop, over the part of each row that is in range.
    *heights, width = (maximum(count_trips(b, each), 1) for each in loop.ranges[:rank])

    def run_row(row: Value, *totals: Value) -> list[Value]:
        rest = lift(b, row)
        start = rest * width
        for dim in reversed(range(len(heights))):
            outer = rest // heights[dim] if dim else 0
            index = index_at(loop.ranges[dim], rest - outer * heights[dim], b)
            loop.inductions[dim].replace_uses(index)
            rest = outer
        loop.body.entry.set_arguments(loop.inductions[len(heights) :])
        loop.set_ranges(loop.ranges[len(heights) :])
        return _run_part(loop, maximum(begin - start, 0), minimum(end - start, width), totals, b)

    first, last = value_of(b, begin // width), value_of(b, ceil_divide(end, width))
    return scf.build_for(b, first, last, b.constant(1), totals, run_row).results


def _run_part(
    loop: ParallelLoop, begin: Index, end: Index, totals: Sequence[Value], b: Rewriter
) -> list[Value]:
    """`begin` and `end` count along the first dimension."""
    first, *others = loop.ranges
    loop.set_ranges([(index_at(first, begin, b), index_at(first, end, b), first[2]), *others])
    loop.inits = totals
    with b.at(b.block):
        results = as_nest(b.add(loop), b)
    loop.erase()
    return results
