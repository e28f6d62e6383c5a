"""Transformations that keep the order of the iterations, so that no dependence can forbid them."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import affine, arith, scf
from minimlir.ir import INDEX, Builder, Op, Value
from minimlir.ir.dominance import DominatorTree
from minimlir.ir.interfaces import Loop
from minimlir.ir.traits import ISOLATED
from minimlir.lowering.analysis.constraints import System
from minimlir.lowering.analysis.dependence import Dependence, carried_by
from minimlir.lowering.analysis.domains import Bounds, bounds_of, context
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.builders.indices import as_map, index_value, set_bounds
from minimlir.lowering.builders.loops import AnyLoop, count_trips, follow_with_copy
from minimlir.lowering.builders.numbers import value_of
from minimlir.rewrite import Rewriter

from .legality import (
    Forbidden,
    on_a_copy,
    require_affine,
    require_bounds,
    require_integer,
    require_scf_for,
    with_one_start,
)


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


def peel(loop: AnyLoop) -> tuple[AnyLoop, AnyLoop]:
    """One loop for the whole steps, and one for the last step if it is partial.

    for t in (0, n, 8): S   ->   for t in (0, n - n % 8, 8): S;  for t in (n - n % 8, n, 8): S

    In the first, a tile's loops and sizes lose their test for the end of the range.
    """
    (lower,), uppers, step = with_one_start(loop, "peel")
    if len(uppers) > 1 and isinstance(loop, scf.For):
        uppers = [Linear.of(loop.upper)]
    if len(uppers) > 1:
        raise Forbidden(loop, "peel", "it ends at the least of several bounds")
    whole, rest = split(loop, lower + (uppers[0] - lower) // step * step)
    for inner in whole.find(Loop)[1:]:
        if (old := bounds_of(inner)) and (new := without_redundant(old, context(inner))) != old:
            set_bounds(inner, new)
    for op in whole.find(affine.Min) + rest.find(affine.Min):
        choices = Bounds([], Linear.results_of(*op.applied))
        if len(least := without_redundant(choices, context(op)).uppers) == 1:
            b = Rewriter().move_before(op)
            b.replace(op, [b.fold(affine.Apply(*as_map(least)))])
    return whole, rest


def has_whole_steps(loop: Loop) -> bool:
    """Whether its step is known to divide its range."""
    lowers, uppers, step = require_bounds(loop, "peel")
    return all(x // step * step == x for x in (up - low for up in uppers for low in lowers))


def peel_first(loop: AnyLoop) -> tuple[AnyLoop, AnyLoop]:
    """One loop for the first iteration, and one for the rest."""
    return split(loop, with_one_start(loop, "peel").lowers[0] + 1)


def isolate(loop: AnyLoop) -> None:
    """Split a loop around the one iteration that keeps the others from being independent.

    In `for j: p[i, j] = min(p[i, j], p[i, k] + p[k, j])`, only `j == k` writes what the rest read.
    """
    require_bounds(loop, "isolate")
    if not (found := carried_by(loop)) or not (index := _crossing_point(found, loop)):
        raise Forbidden(loop, "isolate", "no single iteration carries a dependence")
    with on_a_copy(loop) as copy:
        before, rest = split(copy, index)
        _, after = split(rest, index + 1)
        if found := carried_by(before) or carried_by(after):
            raise Forbidden(loop, "isolate", str(found))


def _crossing_point(dependence: Dependence, loop: Loop) -> Linear | None:
    """The index at which an access that moves with the loop reaches one that stays still."""
    a, b = dependence
    if a.buffer is not b.buffer or not (a.subscripts and b.subscripts):
        return None
    index = loop.induction
    for x, y in zip(a.subscripts, b.subscripts, strict=True):
        gap = (x - y) * (x - y)[index]
        if gap[index] == 1 and not (x[index] and y[index]):
            point = Linear.of(index) - gap
            return None if any(map(loop.contains, point.values)) else point
    return None


def normalize(loop: scf.For) -> None:
    """Make the loop count from zero by one."""
    require_scf_for(loop, "normalize")
    b, (lower, _, stride) = Builder().move_before(loop), loop.operands[:3]
    loop.upper = value_of(b, count_trips(b, loop.operands[:3]))
    loop.lower, loop.step = b.constant(0), b.constant(1)
    b.move_to(loop.body.entry, loop.body.entry.first)
    scaled = b.add(arith.MulI(loop.induction, stride))
    loop.induction.replace_uses(b.emit(arith.AddI(scaled.out, lower)), lambda op: op is not scaled)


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
