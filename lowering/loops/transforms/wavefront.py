"""Skews a nest in which every loop carries a dependence, so that a few outer iterations overlap.

Each of them runs a little behind the one before, by the least lag that keeps the dependences.
"""

from __future__ import annotations

from contextlib import suppress

from minimlir.dialects.scf import For
from minimlir.ir import Builder
from minimlir.ir.effects import is_pure
from minimlir.lowering.analysis.dependence import carried_by
from minimlir.lowering.analysis.domains import Bounds
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import band, effectful_ops, inner_loops
from minimlir.lowering.builders.indices import enter_like, set_bounds
from minimlir.lowering.builders.loops import enter_loop
from minimlir.rewrite import Rewriter

from .fusion import fuse
from .legality import Forbidden, on_a_copy, require_bounds, require_factor
from .ranges import shift
from .reorder import permute, tile, tile_wavefront

_LONGEST_LAG = 4


def wavefront(loop: For, rows: int) -> None:
    """Run several rows of an in-place sweep at once, as the independent iterations of a new loop.

    for i: for j: S(i, j)   ->   for u by rows: for front: for i: S(i, front - lag * (i - u))
    """
    _skew(loop, rows, needs_independence=True)


def tile_time(loop: For, steps: int, row: int = 0, width: int = 0) -> list[For]:
    """Fuse the sweeps of a stencil's time loop, and run several steps on a row while it is cached.

    With `row`, so many iterations of a sweep's outermost loop count as one row. With `width`, so
    many rows make a tile, and it gives a loop over independent tiles, for threads to share.
    """
    require_factor(loop, "tile", steps, "the number of steps")
    require_factor(loop, "tile", width or 1, "the width")
    require_factor(loop, "tile", row or 1, "the length of a row")
    if not inner_loops(loop) or any(each.parent is not loop for each in inner_loops(loop)):
        raise Forbidden(loop, "tile", "it is no sequence of sweeps")
    with on_a_copy(loop) as copy:
        depths = {sweep: len(band(sweep)) for sweep in inner_loops(copy)}
        for sweep, depth in depths.items():
            if row and depth == max(depths.values()):
                _cut_into_rows(sweep, row)
        _fuse_sweeps(copy)
        return _skew(copy, steps, needs_independence=False, width=width)


def _skew(loop: For, count: int, needs_independence: bool, width: int = 0) -> list[For]:
    if len(inner_loops(loop)) != 1:
        raise Forbidden(loop, "skew", "it must hold one loop")
    for lag in range(1, _LONGEST_LAG + 1):
        with suppress(Forbidden), on_a_copy(loop) as outer:
            (inner,) = inner_loops(outer)
            if width:
                shift(inner, Linear.of(outer.induction) * lag)
                return [tile_wavefront(outer, inner, count, width)]
            (group,), _ = tile([outer], [count])
            shift(inner, (Linear.of(outer.induction) - Linear.of(group.induction)) * lag)
            permute([outer, inner], [inner, outer])
            if needs_independence and (dependence := carried_by(outer)):
                raise Forbidden(outer, "skew", str(dependence))
            return []
    raise Forbidden(loop, "skew", "no short lag keeps its dependences")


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
