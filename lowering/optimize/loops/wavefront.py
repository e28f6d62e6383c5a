"""Skews nests in which every loop carries a dependence, so that a few outer iterations overlap.

Each of them runs a little behind the one before. For an in-place sweep that puts several chains
of arithmetic in flight. For a stencil, several time steps use a row while it is in the cache.
"""

from __future__ import annotations

from contextlib import suppress

from minimlir.dialects.scf import For
from minimlir.ir import Builder, FloatType, Op
from minimlir.ir.effects import is_pure
from minimlir.lowering.analysis.accesses import accesses, other_effect, varying_in
from minimlir.lowering.analysis.dependence import why_dependent
from minimlir.lowering.analysis.domains import Bounds
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import (
    at_most,
    band,
    bands,
    counts_by_one,
    effectful_ops,
    inner_loops,
    is_rectangular,
    name_of,
)
from minimlir.lowering.builders.indices import enter_like, set_bounds
from minimlir.lowering.builders.loops import enter_loop
from minimlir.lowering.loops.transforms import Forbidden, fuse, permute, tile
from minimlir.lowering.loops.transforms.legality import on_a_copy, require_bounds
from minimlir.lowering.loops.transforms.ranges import shift
from minimlir.lowering.loops.transforms.vectorize.widen import lane_bits
from minimlir.lowering.optimize.tuning import Tuning, loop_pass
from minimlir.rewrite import Rewriter

_ROWS_IN_FLIGHT, _LONGEST_LAG = 8, 4
_STEPS_IN_FLIGHT = {1: 6, 2: 8, 3: 4}
"""By the depth of a sweep. Each step keeps a few rows, or planes, in the cache."""
_CACHED_ELEMENTS = {1: 1 << 11, 2: 1 << 16, 3: 1 << 16}
_ROW_BITS = 1 << 13
"""A sweep of one loop is cut into such rows, so that those in flight fit in the first cache."""


@loop_pass
def overlap_rows(root: Op, tuning: Tuning) -> None:
    for loops in [*bands(root)]:
        if len(loops) < 2 or inner_loops(loops[-1]) or other_effect(loops[-1]):
            continue
        rows, columns = loops[-2:]
        stores, varying = [a for a in accesses(columns) if a.writes], varying_in(columns)
        is_sweep = stores and all(a.stride(columns, varying) != 0 for a in stores)
        is_slow = any(isinstance(a.memref.type.element, FloatType) for a in stores)
        if not (is_sweep and is_slow and is_rectangular(rows, [columns])):
            continue
        if (at_most(rows) or 2) > 1 and why_dependent(columns) and why_dependent(rows):
            with suppress(Forbidden):
                tuning.remark(*_overlap(rows, _ROWS_IN_FLIGHT, needs_independence=True))


@loop_pass
def tile_time(root: Op, tuning: Tuning) -> None:
    """The result is serial, so this is for one thread."""
    for *_, time in [*bands(root)]:
        if time.chain and (depth := _sweep_depth(time)) and why_dependent(time):
            with suppress(Forbidden), on_a_copy(time) as copy:
                for sweep in inner_loops(copy) if depth == 1 else ():
                    _cut_into_rows(sweep, _ROW_BITS // lane_bits(time))
                _fuse_sweeps(copy)
                tuning.remark(*_overlap(copy, _STEPS_IN_FLIGHT[depth], needs_independence=False))


def _overlap(loop: For, count: int, needs_independence: bool) -> tuple[For, str]:
    """By the least lag that is legal. Gives the new outer loop, and a remark.

    for t: for i: S(t, i)   ->   for u by count: for front: for t: S(t, front - lag * (t - u))
    """
    for lag in range(1, _LONGEST_LAG + 1):
        with suppress(Forbidden), on_a_copy(loop) as outer:
            (inner,), ((group,), _) = inner_loops(outer), tile([outer], [count])
            shift(inner, (Linear.of(outer.induction) - Linear.of(group.induction)) * lag)
            permute([outer, inner], [inner, outer])
            if needs_independence and (reason := why_dependent(outer)):
                raise Forbidden(outer, "skew", reason)
            return group, f"skewed by {lag}, for {count} values of {name_of(outer)} in flight"
    raise Forbidden(loop, "skew", "no short lag keeps its dependences")


def _sweep_depth(time: For) -> int:
    """Of the deepest sweep, if the loop repeats several over arrays that may outgrow the cache."""
    sweeps = inner_loops(time)
    if len(sweeps) < 2 or other_effect(time) or not is_rectangular(time, time.find(For)[1:]):
        return 0
    if any(loop.inits or not counts_by_one(loop) for loop in time.find(For)):
        return 0
    stores, varying = [a for a in accesses(time) if a.writes], varying_in(time)
    if any(store.stride(time, varying) != 0 for store in stores) or (at_most(time) or 2) < 2:
        return 0
    depth = max(len(band(loop)) for loop in sweeps)
    if depth not in _STEPS_IN_FLIGHT or (depth == 1 and any(map(inner_loops, sweeps))):
        return 0
    types = [store.memref.type for store in stores]
    if all(type.is_static and type.size < _CACHED_ELEMENTS[depth] for type in types):
        return 0
    return depth if all(type.rank == depth for type in types) else 0


def _cut_into_rows(sweep: For, n: int) -> None:
    """for i in (a, b): S   ->   for row: for i in (max(a, row * n), min(b, row * n + n)): S"""
    lowers, uppers, _ = require_bounds(sweep, "tile")
    b = Builder().move_before(sweep)
    numbers = Bounds([x // n for x in lowers], [x.ceildiv(n) for x in uppers])
    start = Linear.of(enter_like(b, sweep, numbers).induction) * n
    set_bounds(b.add(sweep), Bounds([start, *lowers], [start + n, *uppers]))


def _fuse_sweeps(time: For) -> None:
    """Each runs as little behind the one before as it may. What is no sweep counts as row 0."""
    depth = max(len(band(loop)) for loop in inner_loops(time))
    sweeps, wrapper = list[For](), None
    for op in time.body.entry.body:
        if isinstance(op, For) and len(band(op)) == depth:
            sweeps.append(op)
            wrapper = None
        elif op in effectful_ops(time) or any(wrapper and wrapper.contains(v) for v in op.operands):
            if not wrapper:
                sweeps.append(wrapper := enter_loop(Rewriter().move_before(op), 0, 1))
            wrapper.body.entry.insert(op, wrapper.body.entry.terminator)
    if any(
        loop.contains(v) and not loop.contains(user)
        for loop in sweeps
        for op in loop.children()
        for v in op.results
        for user in v.users
    ):
        raise Forbidden(time, "tile", "a sweep uses a value that is loaded before it")
    for sweep in sweeps[1:]:
        for lag in range(_LONGEST_LAG + 1):
            with suppress(Forbidden):
                fuse(sweeps[0], sweep, lag)
                break
        else:
            raise Forbidden(time, "tile", "its sweeps do not fuse")
    for op in time.body.entry.body:  # The fused loop's bounds must stand outside.
        if not op.regions and is_pure(op) and not any(map(time.contains, op.operands)):
            time.block.insert(op, time)
