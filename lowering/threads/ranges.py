"""Limits a loop to a range of its iterations, which are numbered in the order of a serial run."""

from __future__ import annotations

from minimlir.dialects import arith, scf
from minimlir.ir import INDEX, Block, Builder, Value
from minimlir.ir.traits import LOOP
from minimlir.lowering.scf_to_cf import as_nest
from minimlir.rewrite import Rewriter

from .interface import MAX_CHUNKS
from .legality import ParallelLoop
from .work import index_at, trip_count

_SHORT = 16
"""An innermost loop of no more iterations stays whole, so that LLVM can unroll it."""


def shared_counts(loop: ParallelLoop, b: Builder) -> list[Value]:
    """The trip counts of the leading dimensions: as many as it takes to fill every chunk."""
    counts = [trip_count(each, b) for each in loop.ranges]
    if not any(op.traits & LOOP for op in loop.body.walk()):
        while counts[1:] and 0 < (counts[-1].as_int or 0) <= _SHORT:
            counts.pop()
    least = 1
    for rank, count in enumerate(counts, 1):
        least *= count.as_int or 1
        if least >= MAX_CHUNKS:
            return counts[:rank]
    return counts


def run_range(
    loop: ParallelLoop, begin: Value, end: Value, totals: list[Value], b: Rewriter
) -> list[Value]:
    """Turn a detached loop into serial ones over `begin` to `end`. Gives the reduced `totals`."""
    if len(loop.ranges) == 1 or len(counts := shared_counts(loop, b)) == 1:
        return _run_part(loop, begin, end, totals, b)
    # The last shared dimension stays a plain loop, over the part of each row that is in range.
    zero, one = b.constant(0), b.constant(1)
    *heights, width = (b.fold(arith.MaxSI(count, one)) for count in counts)
    first, last = b.fold(arith.DivUI(begin, width)), b.fold(arith.CeilDivUI(end, width))
    rows = b.add(scf.For(first, last, one, totals))
    with b.at(rows.body.append(Block([INDEX, *loop.result_types]))):
        rest = rows.induction
        for dim in reversed(range(len(heights))):
            iteration = b.fold(arith.RemUI(rest, heights[dim])) if dim else rest
            loop.inductions[dim].replace_uses(index_at(loop.ranges[dim], iteration, b))
            rest = b.fold(arith.DivUI(rest, heights[dim]))
        loop.body.entry.set_arguments(loop.inductions[len(heights) :])
        loop.set_ranges(loop.ranges[len(heights) :])
        start = b.fold(arith.MulI(rows.induction, width))
        left = b.fold(arith.MaxSI(b.fold(arith.SubI(begin, start)), zero))
        right = b.fold(arith.MinSI(b.fold(arith.SubI(end, start)), width))
        b.add(scf.Yield(_run_part(loop, left, right, [*rows.carried], b)))
    return rows.results


def _run_part(
    loop: ParallelLoop, begin: Value, end: Value, totals: list[Value], b: Rewriter
) -> list[Value]:
    """`begin` and `end` count along the first dimension."""
    first, *others = loop.ranges
    loop.set_ranges([(index_at(first, begin, b), index_at(first, end, b), first[2]), *others])
    loop.inits = totals
    with b.at(b.block):
        results = as_nest(b.add(loop), b)
    loop.erase()
    return results
