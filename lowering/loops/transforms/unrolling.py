"""Transformations that put several iterations in one."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from functools import partial
from itertools import groupby, product
from typing import Any

from minimlir.dialects import scf
from minimlir.ir import Block, Builder, Op, Value
from minimlir.ir.interfaces import Loop
from minimlir.lowering.analysis.dependence import MemoryAccess, ScheduleVector
from minimlir.lowering.analysis.domains import Bounds, bounds_of, context
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import loop_of
from minimlir.lowering.builders.indices import enter_like, index_value, set_bounds
from minimlir.lowering.builders.loops import AnyLoop, carry, follow_with_copy
from minimlir.rewrite import Rewriter

from .legality import (
    Forbidden,
    on_a_copy,
    require_bounds,
    require_factor,
    require_order_kept,
    with_one_start,
)
from .ranges import split, without_redundant

_MOST_OPS = 500_000


def _require_room(loop: Loop, copies: int, action: str) -> None:
    if copies > 1 and copies * len(loop.walk()) > _MOST_OPS:
        raise Forbidden(loop, action, f"{copies} copies would have more than {_MOST_OPS} ops")


def _index_if_used(b: Builder, form: Linear, loop: Loop) -> Value:
    return index_value(b, form, loop) if loop.induction.users else loop.induction


def _copy_body(
    b: Builder, block: Block, ops: Sequence[Op], arguments: Sequence[Value]
) -> list[Value]:
    mapping = dict(zip(block.arguments, arguments, strict=True))
    for op in ops:
        b.add(op.clone(mapping))
    return [mapping.get(value, value) for value in block.terminator.operands]


def _whole_groups(loop: AnyLoop, bounds: Bounds, factor: int) -> list[AnyLoop]:
    """The loop, cut to whole groups of iterations and stepping by a group; then what is left."""
    (start,), uppers, step = bounds
    known, loops = context(loop), [loop]
    counts = [(upper - start).ceildiv(step) for upper in uppers]
    stops = [start + count // factor * (factor * step) for count in counts]
    # The rest starts at the least stop, which a bound cannot say. So each stop gets a loop, and
    # all but one of those are empty.
    for n, stop in enumerate(stops):
        rest = Bounds([stop, start], uppers + stops[:n], step)
        if known.given(rest.rows(Linear({object(): 1}))).may_hold():
            loops.append(follow_with_copy(loops[-1]))
            set_bounds(loops[-1], without_redundant(rest, known))
    set_bounds(loop, without_redundant(Bounds([start], stops, step * factor), known))
    return loops


def unroll(loop: AnyLoop, factor: int | None = None) -> list[AnyLoop]:
    """Gives the loop whose body is repeated, and one for what is left over, if anything may be.

    for i in (0, 9): S(i)   ->   for i in (0, 8, 2): S(i); S(i + 1)   for i in (8, 9): S(i)

    With no factor, the trip count must be constant, and no loop is left.
    """
    bounds, b = require_bounds(loop, "unroll"), Rewriter().move_before(loop)
    if factor is None:
        if (trips := bounds.trips) is None:
            raise Forbidden(loop, "unroll", "its trip count is not constant")
        _require_room(loop, trips, "unroll")
        block, carried = loop.body.entry, [*loop.inits]
        start = max(bounds.lowers, key=lambda lower: lower.constant)
        for trip in range(trips):
            index = _index_if_used(b, start + trip * bounds.step, loop)
            carried = _copy_body(b, block, block.body, [index, *carried])
        b.replace(loop, carried)
        return []
    require_factor(loop, "unroll", factor)
    _require_room(loop, factor, "unroll")
    loops = _whole_groups(loop, with_one_start(loop, "unroll"), factor)
    block, carried = loops[0].body.entry, loops[0].yielded
    ops = block.body
    b.move_before(block.terminator)
    for n in range(1, factor):
        index = _index_if_used(b, Linear.of(loop.induction) + n * bounds.step, loop)
        carried = _copy_body(b, block, ops, [index, *carried])
    block.terminator.set_operands(carried)
    return loops


def jam(loop: AnyLoop, factor: int) -> list[AnyLoop]:
    """Unroll the loop, and have the copies go through the loops inside it together.

    for i: for j: S(i, j)   ->   for i by 2: for j: S(i, j); S(i + 1, j)

    Their chains of dependent arithmetic then overlap. Of an inner range that moves with `i`, they
    share the part that they all have. It returns what `unroll` does, but as new loops.
    """
    require_factor(loop, "jam", factor)
    bounds = with_one_start(loop, "jam")
    if len(bounds.uppers) > 1 and isinstance(loop, scf.For):  # Then one loop takes what is left.
        bounds = bounds._replace(uppers=[Linear.of(loop.upper)])
    _require_room(loop, factor, "jam")
    if loop.results:
        raise Forbidden(loop, "jam", "it carries values from one iteration to the next")
    with on_a_copy(loop) as copy:
        loops = _whole_groups(copy, bounds, factor)
        first = Linear.of(copy.induction)
        group = _inner_loop(copy, Bounds([first], [first + factor * bounds.step], bounds.step))
        last = first + (factor - 1) * bounds.step
        for inner in reversed(group.find(Loop)[1:]):
            _split_off_common_range(inner, group.induction, [first, last])
        shared = _shared_loops(group)
        require_order_kept([group], "jam", partial(_jammed_vector, shared))
        b = Builder().move_before(group)
        indices = [index_value(b, first + n * bounds.step, copy) for n in range(factor)]
        _emit_jammed(group.body.entry.body, [{group.induction: i} for i in indices], shared, b)
        group.erase()
    return loops


def _inner_loop(outer: Loop, bounds: Bounds) -> Loop:
    """Move the body into a new loop inside, which takes over the index."""
    block, users = outer.body.entry, {*outer.induction.users}
    ops, b = block.body, Builder().move_before(block.terminator)
    inner = enter_like(b, outer, bounds)
    outer.induction.replace_uses(inner.induction, users.__contains__)
    for op in ops:
        b.add(op)
    return inner


def _split_off_common_range(loop: Loop, index: Value, ends: Sequence[Linear]) -> None:
    """Cut the loop so that one piece has the same range wherever `index` is between its `ends`."""
    bounds, around = bounds_of(loop), index.block.parent
    if not bounds or not around or bounds.step > 1 or index not in bounds.values:
        return
    is_linear = all(form.is_linear_in(index) for form in bounds.lowers + bounds.uppers)
    if not is_linear or not all(loop_of(x) or not around.contains(x) for x in bounds.values):
        return
    known = context(loop)
    lowers, uppers = (
        [x.replace({index: end}) for x in side for end in ends] for side in bounds[:2]
    )
    common = without_redundant(Bounds(lowers, uppers), known)
    if len(common.lowers) > 1 or len(common.uppers) > 1:
        return
    if any(x[index] for x in bounds.lowers):
        _, loop = split(loop, common.lowers[0])
    if any(x[index] for x in bounds.uppers):
        loop, _ = split(loop, common.uppers[0])
    set_bounds(loop, common)


def _shared_loops(group: Loop) -> dict[Op, Bounds]:
    """The loops inside that have the same range in every copy, and are only inside such loops."""
    shared: dict[Op, Bounds] = {}
    for loop in group.find(Loop)[1:]:
        bounds = bounds_of(loop) if loop.parent is group or loop.parent in shared else None
        inside = [value for value in bounds.values if group.contains(value)] if bounds else []
        if bounds and all(loop_of(value) in shared for value in inside):
            shared[loop] = bounds
    return shared


def _jammed_vector(
    shared: Container[Op], access: MemoryAccess, vector: ScheduleVector
) -> ScheduleVector:
    """Within a shared loop, each copy in turn does all that lies between two shared loops."""
    new: ScheduleVector = []
    for depth, op in enumerate(access.path[1:], 1):
        ops = [*op.block]
        earlier = sum(each in shared for each in ops[: ops.index(op)])
        if op not in shared:
            return [*new, Linear.of(2 * earlier), vector[1], *vector[2 * depth :]]
        new += Linear.of(2 * earlier + 1), vector[2 * depth + 1]
    return new


def _emit_jammed(
    ops: Sequence[Op], copies: list[dict[Any, Any]], shared: Mapping[Op, Bounds], b: Builder
) -> None:
    for is_shared, run in groupby(ops, shared.__contains__):
        for op, copy in [] if is_shared else [(op, copy) for copy, op in product(copies, run)]:
            b.add(op.clone(copy))
        for loop in run if is_shared else ():
            assert isinstance(loop, Loop)
            renamed = {
                value: Linear.of(copies[0].get(value, value)) for value in shared[loop].values
            }
            lowers, uppers = ([x.replace(renamed) for x in side] for side in shared[loop][:2])
            with b.at(b.block, b.before):
                new = enter_like(b, loop, Bounds(lowers, uppers, shared[loop].step))
                results = []
                for copy in copies:
                    carried, its_results = carry(new, [copy.get(x, x) for x in [*loop.inits]])
                    copy.update(
                        zip(loop.body.entry.arguments, [new.induction, *carried], strict=True)
                    )
                    results.append(its_results)
                _emit_jammed(loop.body.entry.body, copies, shared, b)
            yielded = [copy.get(x, x) for copy in copies for x in loop.yielded]
            new.body.entry.terminator.set_operands(yielded)
            for copy, its_results in zip(copies, results, strict=True):
                copy.update(zip(loop.results, its_results, strict=True))
