"""Builds loops, counts their iterations, and reshapes nests."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import arith, scf
from minimlir.dialects.scf import For
from minimlir.ir import INDEX, Block, Builder, Mixed, Op, Value
from minimlir.lowering.analysis.nests import set_independent
from minimlir.rewrite import Rewriter

from .numbers import Index, ceil_divide, lift, maximum


def enter(b: Builder, loop: Op, terminator: Op, rank: int = 1) -> list[Value]:
    """Add a loop that carries nothing, and move the builder into it. Gives its indices."""
    body = b.add(loop).regions[0].append(Block([INDEX] * rank))
    b.move_to(body).add(terminator)
    b.move_before(terminator)
    return body.arguments


def enter_loop(b: Builder, lower: Mixed, upper: Mixed, step: Mixed = 1) -> For:
    loop = For(b.index(lower), b.index(upper), b.index(step))
    enter(b, loop, scf.Yield())
    return loop


def enter_parallel(b: Builder, ranges: Sequence[Sequence[Mixed]]) -> list[Value]:
    """Each range is a lower bound, an upper bound and a step."""
    lower, upper, step = ([b.index(each[part]) for each in ranges] for part in range(3))
    return enter(b, scf.Parallel(lower, upper, step), scf.Reduce(), len(ranges))


def count_trips(b: Builder, bounds: Sequence[Mixed]) -> Index:
    """From a lower bound, an upper bound and a step. Whatever they are, it cannot trap or wrap."""
    lower, upper, step = (lift(b, each) for each in bounds)
    return ceil_divide(maximum(upper, lower) - lower, maximum(step, 1))


def as_independent_loops(op: scf.Parallel | scf.Forall) -> None:
    """For one with no results."""
    b = Rewriter().move_before(op)
    ranges = [[b.index(bound) for bound in each] for each in op.ranges]
    loops = [enter_loop(b, *bounds) for bounds in ranges]
    for loop, induction in zip(loops, op.inductions, strict=True):
        set_independent(loop)
        loop.induction.name = induction.name
    b.inline(op.body.entry, [loop.induction for loop in loops])
    op.erase()


def permute(loops: list[For], order: list[For]) -> None:
    """Make each loop of a band do the counting of its counterpart in `order`."""
    innermost = loops[-1].body.entry
    start = innermost.first
    for loop in loops[:-1]:  # Arithmetic sinks to the middle, where every index is in scope.
        for op in loop.body.entry.body:
            if not isinstance(op, For):
                innermost.insert(op, start)
    roles = [(each.operands, each.attrs, each.induction) for each in order]
    for loop, (bounds, attrs, induction) in zip(loops, roles, strict=True):
        loop.set_operands(bounds)
        loop.attrs = attrs
        loop.body.entry.set_arguments([induction])


def strip_mine(loop: For, size: Mixed, around: For | None = None) -> For:
    """Limit `loop` to one tile, and put a loop over the tiles around it, or `around` another."""
    b, trips = Builder().move_before(around or loop), loop.trip_count
    tiles = enter_loop(b, loop.lower, loop.upper, size)
    tiles.attrs = loop.attrs
    loop.lower = tiles.induction
    is_even = trips is not None and isinstance(size, int) and trips % size == 0
    end = b.emit(arith.AddI(loop.lower, tiles.step, overflow=frozenset(["nsw"] * is_even)))
    loop.upper = end if is_even else b.emit(arith.MinSI(end, loop.upper))
    b.add(around or loop)
    return tiles
