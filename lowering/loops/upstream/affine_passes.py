"""Upstream's passes that tile, unroll, jam, peel and coalesce. They only choose loops and sizes."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import affine, scf
from minimlir.ir import Block, Builder, Op
from minimlir.ir.interfaces import Loop
from minimlir.ir.types import estimated_bits
from minimlir.lowering.analysis.dependence import Dependences
from minimlir.lowering.analysis.domains import Bounds
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import outermost
from minimlir.lowering.builders.indices import guarded, set_bounds
from minimlir.lowering.loops.canonical.versioning import with_arguments_apart
from minimlir.lowering.loops.transforms.coalescing import linearize_nest
from minimlir.lowering.loops.transforms.legality import (
    Forbidden,
    or_remark,
    positive_integers,
    require_at_least,
    require_bounds,
)
from minimlir.lowering.loops.transforms.ranges import has_whole_steps, peel, peel_first
from minimlir.lowering.loops.transforms.reorder import perfect_nest, tile
from minimlir.lowering.loops.transforms.unrolling import jam, unroll

_FULLY = -1
_UNLISTED_SIZE, _LARGEST_SIZE = 4, 256


def tile_loops(
    root: Op,
    *,
    tile_size: int = 0,
    tile_sizes: str = "",
    cache_size: int = 512,
    separate: bool = False,
) -> None:
    require_at_least(0, tile_size=tile_size, cache_size=cache_size)
    listed = positive_integers("tile-sizes", tile_sizes)

    def transform(scope: Op) -> None:
        for nest in outermost(scope, affine.For):
            loops = perfect_nest(nest)
            if listed and not tile_size:
                sizes = [*listed, *[_UNLISTED_SIZE] * len(loops)][: len(loops)]
            else:
                sizes = [tile_size or _size_that_fits(loops, cache_size * 1024)] * len(loops)
            with or_remark():
                tile(loops, sizes)
                if separate:
                    _separate_full_tiles(loops)

    with_arguments_apart(root, transform)


def _size_that_fits(loops: Sequence[affine.For], cache_bytes: int) -> int:
    """The greatest power of two for which a tile's part of each buffer is in the cache at once."""
    indices, parts = {loop.induction for loop in loops}, set()
    for access in Dependences(loops[0]).accesses:
        if access.buffer and access.subscripts:
            rank = sum(not indices.isdisjoint(form.values) for form in access.subscripts)
            parts.add((access.buffer, rank, estimated_bits(access.buffer.type)))
    size = _LARGEST_SIZE
    while size > 1 and sum(size**rank * bits for _, rank, bits in parts) > cache_bytes * 8:
        size //= 2
    return size


def _separate_full_tiles(loops: Sequence[affine.For]) -> None:
    """Where the tile is full, run a copy whose loops have constant trip counts."""
    ranges, rows = [require_bounds(loop, "tile") for loop in loops], list[Linear]()
    for (start, *lowers), (stop, *uppers), _ in ranges:  # A tile's own ends come first.
        rows += [start - lower for lower in lowers] + [upper - stop for upper in uppers]
    if any(loops[0].contains(value) for row in rows for value in row.values):
        raise Forbidden(loops[0], "separate full tiles", "they are not rectangles")
    if not rows:
        return
    b, full = Builder().move_before(loops[0]), loops[0].clone()
    guarded(b, loops[0], rows, lambda: b.add(full).results)
    for loop, (lowers, uppers, step) in zip(perfect_nest(full), ranges, strict=False):
        set_bounds(loop, Bounds(lowers[:1], uppers[:1], step))
    assert full.parent
    b.move_to(full.parent.regions[1].append(Block())).add(loops[0])
    b.add(affine.Yield())


def unroll_loops(
    root: Op,
    *,
    unroll_factor: int = 4,
    unroll_up_to_factor: bool = False,
    unroll_full_threshold: int = 0,
    unroll_num_reps: int = 1,
    cleanup_unroll: bool = False,
) -> None:
    require_at_least(0, unroll_full_threshold=unroll_full_threshold)
    require_at_least(1, unroll_num_reps=unroll_num_reps)
    if unroll_factor != _FULLY:
        require_at_least(1, unroll_factor=unroll_factor)
    if unroll_full_threshold:
        _unroll_short(root.find(affine.For)[::-1], unroll_full_threshold)
        if unroll_factor == _FULLY:
            return
    for _ in range(unroll_num_reps):
        for loop in _innermost(root):
            with or_remark():
                trips = require_bounds(loop, "unroll").trips
                is_short = trips is not None and trips < unroll_factor
                if unroll_factor == _FULLY or (
                    is_short and (unroll_up_to_factor or cleanup_unroll)
                ):
                    unroll(loop)
                    continue
                if not loop.body.entry.body and not loop.results:
                    continue
                _require_simple_rest(loop, unroll_factor, "unroll")
                main, *rest = unroll(loop, unroll_factor)
                _unroll_short(rest, unroll_factor if cleanup_unroll else 1)
                _unroll_short([main], 1)


def jam_loops(root: Op, *, unroll_jam_factor: int = 4) -> None:
    require_at_least(1, unroll_jam_factor=unroll_jam_factor)

    def transform(scope: Op) -> None:
        for loop in outermost(scope, affine.For):
            with or_remark():
                _require_simple_rest(loop, unroll_jam_factor, "jam")
                _unroll_short(jam(loop, unroll_jam_factor), 1)

    with_arguments_apart(root, transform)


def coalesce_loops(root: Op) -> None:
    for loop in (loop for loop in root.find(Loop) if loop.chain):
        with or_remark():
            linearize_nest(loop)


def peel_loops(root: Op, *, peel_front: bool = False, skip_partial: bool = True) -> None:
    pending = root.find(scf.For)[::-1]
    while pending:
        loop = pending.pop()
        with or_remark():
            if peel_front and loop.trip_count not in (0, 1):
                pending += peel_first(loop)[1].find(scf.For)[:0:-1]
            elif not peel_front and not has_whole_steps(loop):
                _, partial = peel(loop)
                pending += [] if skip_partial else partial.find(scf.For)[:0:-1]


def _innermost(root: Op) -> list[affine.For]:
    holders: set[Op | None] = set()
    for op in root.walk_inside_out():
        if op in holders or isinstance(op, affine.For):
            holders.add(op.parent)
    return [loop for loop in root.find(affine.For) if loop not in holders]


def _require_simple_rest(loop: affine.For, factor: int, action: str) -> None:
    """Decline where it would only add code: no group is whole, or each bound needs its own rest."""
    bounds = require_bounds(loop, action)
    if (trips := bounds.trips) is not None and trips < factor:
        raise Forbidden(loop, action, f"it has fewer than {factor} iterations")
    if trips is None and len(bounds.uppers) > 1:
        raise Forbidden(loop, action, "it stops at the least of several bounds")


def _unroll_short(loops: Sequence[affine.For], most: int) -> None:
    for loop in loops:
        with or_remark():
            trips = require_bounds(loop, "unroll").trips
            if trips is not None and trips <= most:
                unroll(loop)
