"""Undoes the tiling of a loop."""

from __future__ import annotations

from minimlir.dialects import arith
from minimlir.dialects.scf import For
from minimlir.ir import Op
from minimlir.lowering.analysis.domains import bounds_of, context
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import loops_between
from minimlir.lowering.builders.indices import set_bounds
from minimlir.rewrite import Rewriter

from .legality import Forbidden, require_bounds
from .reorder import permute


def untile(tiles: For, loop: For) -> None:
    """Move a loop over tiles inwards, and merge it with the loop that stays within a tile.

    for t in (0, n, 8): for j: for i in (t, min(t + 8, n)): S   ->   for j: for i in (0, n): S
    """
    if not tiles.contains(loop) or not covers_one_tile(loop, tiles):
        raise Forbidden(tiles, "untile", "the inner loop does not count through one tile")
    loops = [*loops_between(tiles, loop), loop]
    permute(loops, [*loops[1:-1], tiles, loop])
    b, bounds = Rewriter().move_before(loop), require_bounds(tiles, "untile")
    for op in _offsets(loop, tiles):
        b.replace(op, [loop.induction])
    b.move_before(tiles).add(loop)
    set_bounds(loop, bounds._replace(step=1))
    tiles.erase()


def _offsets(loop: For, tiles: For) -> list[Op]:
    """The sums `tile + index`, if the loop counts from 0 and they are all that use its index."""
    users = [*loop.induction.users]
    are_sums = all(isinstance(op, arith.AddI) and tiles.induction in op.operands for op in users)
    return users if are_sums and loop.lower.as_int == 0 else []


def covers_one_tile(loop: For, tiles: For) -> bool:
    """Whether the two together count through the range of `tiles`, and do nothing more."""
    outer, inner, start = bounds_of(tiles), bounds_of(loop), Linear.of(tiles.induction)
    if not outer or not inner or inner.step != 1:
        return False
    offsets = _offsets(loop, tiles)
    lowers, uppers = ([form + start * bool(offsets) for form in side] for side in inner[:2])
    known, ends = context(loop), [start + outer.step, *outer.uppers]
    return (
        lowers == [start]
        and all(any(known.implies(a - b) for b in uppers) for a in ends)
        and all(any(known.implies(a - b) for b in ends) for a in uppers)
        and _only_bounds_use(tiles, loop, offsets)
    )


def _only_bounds_use(tiles: For, loop: For, offsets: list[Op]) -> bool:
    pending = [tiles.induction]
    for value in pending:
        for user in value.users:
            if user.regions or not user.results or loop.contains(user):
                if user is not loop and not (user in offsets and value is tiles.induction):
                    return False
            else:
                pending += user.results
    return True
