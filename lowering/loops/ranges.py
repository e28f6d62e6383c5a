"""Transformations that keep the order of the iterations, so that no dependence can forbid them."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.ir import Builder, Value
from minimlir.ir.interfaces import Loop
from minimlir.lowering.analysis.constraints import System
from minimlir.lowering.analysis.domains import Bounds, context
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.build.indices import index_value, set_bounds
from minimlir.lowering.build.loops import AnyLoop, follow_with_copy

from .legality import Forbidden, require_affine, require_bounds, with_one_start


def without_redundant(bounds: Bounds, known: System) -> Bounds:
    """Leaves out each bound that another is known to pass."""

    def needed(forms: Sequence[Linear], sign: int) -> list[Linear]:
        kept = [*dict.fromkeys(forms)]
        for form in reversed(kept[:]):
            if any(known.implies((other - form) * sign) for other in kept if other is not form):
                kept.remove(form)
        return kept

    return Bounds(needed(bounds.lowers, 1), needed(bounds.uppers, -1), bounds.step)


def split(loop: AnyLoop, at: Linear | Value | int) -> tuple[AnyLoop, AnyLoop]:
    """One loop for the indices below `at`, which may be out of range, and one for the rest.

    for i in (a, b): S   ->   for i in (a, min(b, at)): S;  for i in (max(a, at), b): S
    """
    (lowers, uppers, step), cut = require_bounds(loop, "split"), Linear.of(at)
    if any(map(loop.contains, cut.values)):
        raise Forbidden(loop, "split", "the place of the cut is computed inside the loop")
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
    if not outer.contains(loop):
        raise Forbidden(loop, "skew", "the other loop is not around it")
    require_bounds(outer, "skew")
    return shift(loop, Linear.of(outer.induction) * factor)


def shift(loop: AnyLoop, distance: Linear) -> AnyLoop:
    lowers, uppers, step = require_bounds(loop, "skew")
    require_affine(loop, "skew", distance.values)
    set_bounds(loop, Bounds([x + distance for x in lowers], [x + distance for x in uppers], step))
    replace_index(loop, Linear.of(loop.induction) - distance)
    return loop
