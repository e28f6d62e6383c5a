"""Transformations that keep the order of the iterations, so that no dependence can forbid them."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.ir import INDEX, Builder, Op, Value
from minimlir.ir.dominance import DominatorTree
from minimlir.ir.interfaces import Loop
from minimlir.ir.traits import ISOLATED
from minimlir.lowering.analysis.constraints import System
from minimlir.lowering.analysis.domains import Bounds, context
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.builders.indices import index_value, set_bounds
from minimlir.lowering.builders.loops import AnyLoop, follow_with_copy

from .legality import Forbidden, require_affine, require_bounds, require_integer, with_one_start


def without_redundant(bounds: Bounds, known: System) -> Bounds:
    """Leaves out each bound that another is known to pass."""

    def needed(forms: Sequence[Linear], sign: int) -> list[Linear]:
        kept = [*dict.fromkeys(forms)]
        for form in reversed(kept[:]):
            if any(known.implies((other - form) * sign) for other in kept if other is not form):
                kept.remove(form)
        return kept

    return Bounds(needed(bounds.lowers, 1), needed(bounds.uppers, -1), bounds.step)


def _is_known_before(value: Value, op: Op) -> bool:
    for holder in op, *op.ancestors():
        if holder.chain and holder.block.region is value.block.region:
            if holder.block is not value.block:
                return DominatorTree(value.block.region).dominates(value.block, holder.block)
            ops = [*holder.block]
            return not value.op or ops.index(value.op) < ops.index(holder)
        if holder is not op and holder.traits & ISOLATED:
            break
    return False


def split(loop: AnyLoop, at: Linear | Value | int) -> tuple[AnyLoop, AnyLoop]:
    """One loop for the indices below `at`, which may be out of range, and one for the rest.

    for i in (a, b): S   ->   for i in (a, min(b, at)): S;  for i in (max(a, at), b): S
    """
    if not (at.type is INDEX if isinstance(at, Value) else isinstance(at, Linear | int)):
        raise TypeError("the place of the cut must be an integer, or a value of type index")
    (lowers, uppers, step), cut = require_bounds(loop, "split"), Linear.of(at)
    if not all(_is_known_before(value, loop) for value in cut.values):
        raise Forbidden(loop, "split", "the place of the cut is not computed before the loop")
    lowers = with_one_start(loop, "split").lowers if step > 1 else lowers
    require_affine(loop, "split", cut.values)
    cut = lowers[0] + (cut - lowers[0]).ceildiv(step) * step
    known, rest = context(loop), follow_with_copy(loop)
    set_bounds(loop, without_redundant(Bounds(lowers, [*uppers, cut], step), known))
    set_bounds(rest, without_redundant(Bounds([*lowers, cut], uppers, step), known))
    return loop, rest


def replace_index(loop: Loop, old_index: Linear) -> None:
    """The loop is to count something else. Its body gets the old index, in terms of the new."""
    users, body = {*loop.induction.users}, loop.body.entry
    b = Builder(loc=loop.loc).move_to(body, body.first)
    loop.induction.replace_uses(index_value(b, old_index, loop), users.__contains__)


def skew(loop: AnyLoop, outer: Loop, factor: int) -> AnyLoop:
    """Shift the loop's index by a multiple of an outer one. Permuting them then gives a wavefront.

    for j in (a, b): S(j)   ->   for j in (a + factor * i, b + factor * i): S(j - factor * i)
    """
    require_bounds(loop, "skew")
    require_bounds(outer, "skew")
    require_integer(factor, "the factor")
    if outer not in loop.ancestors():
        raise Forbidden(loop, "skew", "the other loop is not around it")
    return shift(loop, Linear.of(outer.induction) * factor)


def shift(loop: AnyLoop, distance: Linear) -> AnyLoop:
    lowers, uppers, step = require_bounds(loop, "skew")
    require_affine(loop, "skew", distance.values)
    set_bounds(loop, Bounds([x + distance for x in lowers], [x + distance for x in uppers], step))
    replace_index(loop, Linear.of(loop.induction) - distance)
    return loop
