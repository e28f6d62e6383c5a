"""Builds loops, and counts their iterations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from minimlir.dialects import arith, scf
from minimlir.dialects.scf import For
from minimlir.dialects.scf.inlining import inline_iteration
from minimlir.ir import INDEX, Block, Builder, Mixed, Op, Value
from minimlir.ir.interfaces import Loop
from minimlir.lowering.analysis.domains import always_runs
from minimlir.rewrite import Rewriter

from .numbers import Index, ceil_divide, lift, maximum

AnyLoop = TypeVar("AnyLoop", bound=Loop)


def enter(b: Builder, loop: Op, terminator: Op, rank: int = 1) -> list[Value]:
    """Add a loop that carries nothing, and move the builder into it. Gives its indices."""
    body = (
        b.add(loop)
        .regions[0]
        .append(Block([loop.operands[0].type if isinstance(loop, For) else INDEX] * rank))
    )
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


def as_for_loops(op: scf.Parallel | scf.Forall) -> list[For]:
    """Replace a parallel loop that has no results by an `scf.for` for each dimension."""
    b = Rewriter().move_before(op)
    ranges = [[b.index(bound) for bound in each] for each in op.ranges]
    loops = [enter_loop(b, *bounds) for bounds in ranges]
    for loop, induction in zip(loops, op.inductions, strict=True):
        loop.induction.name = induction.name
    b.inline(op.body.entry, [loop.induction for loop in loops])
    op.erase()
    return loops


def as_parallel_loop(loops: Sequence[For]) -> None:
    """Replace a perfect, rectangular nest by one `scf.parallel`."""
    b = Rewriter().move_before(loops[0])
    indices = enter_parallel(b, [loop.operands for loop in loops])
    for loop, index in zip(loops, indices, strict=True):
        index.name = loop.induction.name
        b.inline(loop.body.entry, [index])
        loop.erase()


def carry(loop: Loop, inits: Sequence[Value]) -> tuple[list[Value], list[Value]]:
    """Have the loop carry more values, for its body to yield. Gives arguments and results."""
    results = [Value(init.type, loop, n) for n, init in enumerate(inits, len(loop.results))]
    loop.inits, loop.results = [*loop.inits, *inits], [*loop.results, *results]
    return [loop.body.entry.add_argument(init.type) for init in inits], results


def ensure_iteration(loop: Op) -> bool:
    """Whether the loop runs at least once. An `scf.for` that may not is put in an `scf.if`."""
    if isinstance(loop, Loop) and (loop.trip_count or always_runs(loop)):
        return True
    if isinstance(loop, For):
        b = Builder().move_before(loop)
        runs = b.fold(arith.CmpI("ult" if loop.unsigned else "slt", loop.lower, loop.upper))
        guard = scf.build_if(b, runs, lambda: loop.results, lambda: loop.inits)
        for old, new in zip(loop.results, guard.results, strict=True):
            old.replace_uses(new, lambda user: user.parent is not guard)
        guard.then.entry.insert(loop, guard.then.entry.terminator)
    return isinstance(loop, For)


def follow_with_copy(loop: AnyLoop) -> AnyLoop:
    """Put a copy after the loop, which goes on from the values that it ends with."""
    copy = Builder().move_after(loop).add(loop.clone())
    for old, new in zip(loop.results, copy.results, strict=True):
        old.replace_uses(new)
    copy.inits = loop.results
    return copy


def as_nest(op: scf.Parallel | scf.Forall, b: Rewriter) -> list[Value]:
    """One `scf.for` for each dimension, carrying the reductions."""
    if isinstance(op, scf.Forall) and op.inits:
        raise op.error("has shared tensors, so it must be bufferized before it can be lowered")
    loops: list[scf.For] = []
    totals = list(op.inits)
    bounds = [[b.index(each[part]) for each in op.ranges] for part in range(3)]
    for lower, upper, step in zip(*bounds, strict=True):
        loops.append(loop := b.add(scf.For(lower, upper, step, totals)))
        b.move_to(loop.body.append(Block([INDEX, *op.result_types])))
        totals = loop.carried
    totals = inline_iteration(op, [loop.induction for loop in loops], totals, b)
    for loop in reversed(loops):
        b.move_to(loop.body.entry).add(scf.Yield(totals))
        totals = loop.results
    return totals
