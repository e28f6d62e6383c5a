"""Patterns for `parallel` and `forall`."""

from __future__ import annotations

from minimlir.dialects.memref.allocation import keep_stack_scoped
from minimlir.dialects.scf import Forall, Parallel
from minimlir.dialects.scf.inlining import inline_iteration
from minimlir.dialects.scf.loops import known_trips
from minimlir.ir import CHANGED, mixed
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical


@canonical.on(Forall)
def absorb_constant_bounds(op: Forall, b: Rewriter) -> Replacement:
    """A bound or a step that is constant is written in place."""
    known, used = mixed.resolved, op.operands
    ranges = [(known(lower), known(upper), known(step)) for lower, upper, step in op.ranges]
    if ranges == op.ranges:
        return None
    op.set_ranges(ranges)
    b.released(used)
    return CHANGED


@canonical.on(Parallel, Forall)
def drop_trivial_dimensions(op: Parallel | Forall, b: Rewriter) -> Replacement:
    """With an empty dimension nothing runs. A dimension of one iteration is its lower bound."""
    ranges, inductions, used = op.ranges, op.inductions, op.operands
    trips = [known_trips(*each) for each in ranges]
    changed: Replacement = None
    # Each dimension of a mapped loop stands for some processors, so it has to stay.
    is_mapped = isinstance(op, Forall) and op.mapping and op.mapping.items
    # A step can fold to a negative number, which is undefined, and does not verify.
    runs_backwards = isinstance(op, Parallel) and any((s.as_int or 0) < 0 for s in op.step)
    if runs_backwards or (0 in trips and not is_mapped):
        return op.inits
    for induction, (lower, _, _), count in zip(inductions, ranges, trips, strict=True):
        if count == 1 and induction.users:
            b.replace_uses(induction, b.index(lower))
            changed = CHANGED
    kept = [dimension for dimension, count in enumerate(trips) if count != 1]
    if is_mapped:
        return changed
    if not kept and (isinstance(op, Parallel) or not op.inits):
        keep_stack_scoped(op.body.entry)
        return inline_iteration(op, inductions, op.inits, b)
    if len(kept) == len(trips):
        return None
    body = op.body.entry
    body.set_arguments([*(inductions[each] for each in kept), *body.arguments[len(trips) :]])
    op.set_ranges([ranges[each] for each in kept])
    b.released(used)
    return CHANGED


@canonical.on(Parallel)
def merge_nested(op: Parallel, b: Rewriter) -> Replacement:
    """parallel (i) { parallel (j) {A} } = parallel (i, j) {A}, if j's range does not depend on i"""
    nest, inner = {op.body.entry: op}, _only_loop(op)
    while inner and not any(bound.owner in nest for bound in inner.operands):
        nest[inner.body.entry] = inner
        inner = _only_loop(inner)
    _, *inners = nest.values()
    if not inners:
        return None
    op.set_ranges([each for loop in nest.values() for each in loop.ranges])
    for loop in inners:
        point = [op.body.entry.add_argument(each.type) for each in loop.inductions]
        b.move_before(loop).inline(loop.body.entry, point)
        b.erase(loop)
    return CHANGED


def _only_loop(outer: Parallel) -> Parallel | None:
    """The loop that is all of its body, if neither has a reduction."""
    body = outer.body.entry
    if not isinstance(inner := body.first, Parallel) or inner.next is not body.last:
        return None
    return None if outer.inits or inner.inits else inner
