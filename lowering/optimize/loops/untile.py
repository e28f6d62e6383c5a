"""Undoes an author's tiling of a contraction, which would hide it from the tiling for registers."""

from __future__ import annotations

from contextlib import suppress

from minimlir.dialects import arith
from minimlir.dialects.scf import For
from minimlir.ir import Op
from minimlir.lowering.analysis.accesses import accesses
from minimlir.lowering.analysis.domains import bounds_of, context
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import all_loops, effectful_ops, name_of
from minimlir.lowering.builders.indices import set_bounds
from minimlir.lowering.loops.transforms import Forbidden, permute
from minimlir.lowering.optimize.tuning import Tuning
from minimlir.rewrite import Rewriter

from .reuse import find_contraction


def undo_tiling(root: Op, tuning: Tuning) -> None:
    for tiles in reversed(all_loops(root)):
        loops = [tiles]
        while (tiles.step.as_int or 0) > 1 and [*map(type, inside := effectful_ops(loops[-1]))] == [
            For
        ]:
            loops += inside[0].find(For)[:1]
            if _covers_one_tile(loops[-1], tiles) and _is_in_a_contraction(loops[-1], tuning):
                with suppress(Forbidden):
                    permute(loops, [*loops[1:-1], tiles, loops[-1]])
                    tuning.remark(tiles, f"undid the tiling of {name_of(loops[-1])}")
                    _merge(tiles, loops[-1])
                break


def _is_in_a_contraction(loop: For, tuning: Tuning) -> bool:
    top = [loop, *(op for op in loop.ancestors() if isinstance(op, For))][-1]
    units = [each for each in top.find(For) if each.step.as_int == 1]
    stores = [access for access in accesses(top) if access.writes]
    used = {value for store in stores for index in store.subscripts for value in index.values}
    return bool(find_contraction(top, [each for each in units if each.induction in used], tuning))


def _offsets(loop: For, tiles: For) -> list[Op]:
    """The sums `tile + index`, if the loop counts from 0 and they are all that use its index."""
    users = [*loop.induction.users]
    are_sums = all(isinstance(op, arith.AddI) and tiles.induction in op.operands for op in users)
    return users if are_sums and loop.lower.as_int == 0 else []


def _covers_one_tile(loop: For, tiles: For) -> bool:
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


def _merge(tiles: For, loop: For) -> None:
    b, bounds = Rewriter().move_before(loop), bounds_of(tiles)
    assert bounds
    for op in _offsets(loop, tiles):
        b.replace(op, [loop.induction])
    b.move_before(tiles).add(loop)
    set_bounds(loop, bounds._replace(step=1))
    tiles.erase()
