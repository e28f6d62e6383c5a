"""Upstream's passes that give an affine loop another form: counting from zero, or parallel."""

from __future__ import annotations

from minimlir.dialects import affine, arith
from minimlir.dialects.affine.mapped import Applied, Inputs, normalized
from minimlir.ir import Block, Builder, FloatType, IntegerType, Op, Value
from minimlir.ir.affine import Constant, apply
from minimlir.lowering.analysis.dependence import why_dependent
from minimlir.lowering.analysis.domains import bounds_of
from minimlir.lowering.analysis.nests import outermost
from minimlir.lowering.analysis.reductions import Reduction, reductions
from minimlir.lowering.loops.canonical.versioning import with_arguments_apart
from minimlir.lowering.loops.transforms.legality import Forbidden, or_remark, require_at_least
from minimlir.lowering.loops.transforms.unrolling import unroll
from minimlir.rewrite import Rewriter

_KINDS = {combiner: kind for kind, combiner in arith.RMW_OPS.items()}


def normalize_loops(root: Op, *, promote_single_iter: bool = False) -> None:
    for op in [*root.walk_inside_out()]:
        with or_remark():
            if isinstance(op, affine.Parallel):
                _normalize_parallel(op)
            elif not isinstance(op, affine.For):
                continue
            elif promote_single_iter and (bounds := bounds_of(op)) and bounds.trips == 1:
                unroll(op)
            elif (op.start, op.step) != (0, 1):
                _require_one_start(op, op.lower, op.step)
                trips = _count_from_zero(op.induction, op.lower, op.upper, op.step)
                op.set_bounds(Inputs().applied([Constant(0)]), trips)
                op.step = 1


def _normalize_parallel(op: affine.Parallel) -> None:
    ranges, zeros = op.ranges(), Inputs().applied([Constant(0)] * len(op.steps))
    if op.lower.map.results == zeros.map.results and set(op.steps) <= {1}:
        return
    for (lower, _), step in zip(ranges, op.steps, strict=True):
        _require_one_start(op, lower, step)
    loops, inputs = [*zip(op.body.entry.arguments, ranges, op.steps, strict=True)], Inputs()
    # Backwards, since each puts its old index at the top of the body.
    trips = [_count_from_zero(index, *bounds, step) for index, bounds, step in loops[::-1]][::-1]
    uppers = inputs.applied([result for each in trips for result in inputs.absorb(each)])
    op.set_bounds(zeros, normalized(uppers))
    op.steps = (1,) * len(loops)


def _require_one_start(loop: Op, lower: Applied, step: int) -> None:
    if len(lower.map.results) > 1:
        raise Forbidden(loop, "normalize", "it starts at the greatest of several bounds")
    if step < 1:
        raise Forbidden(loop, "normalize", "its step is not positive")


def _count_from_zero(index: Value, lower: Applied, upper: Applied, step: int) -> Applied:
    """Have the index's users compute it from the number of the trip. Gives the count of trips."""

    def simplified(applied: Applied) -> Applied:
        map, operands = normalized(applied)
        return normalized(Applied(map.simplified(), operands))

    inputs, users = Inputs(), {*index.users}
    (start,) = inputs.absorb(lower)
    old = simplified(inputs.applied([start + inputs.add(index, symbolic=False) * step]))
    b = Builder().move_before(next(iter(index.block)))
    index.replace_uses(b.emit(affine.Apply(*old)), users.__contains__)
    inputs = Inputs()
    stops, (start,) = inputs.absorb(upper), inputs.absorb(lower)
    return simplified(inputs.applied([apply("ceildiv", x - start, Constant(step)) for x in stops]))


def parallelize_loops(
    root: Op, *, max_nested: int = 2**32 - 1, parallel_reductions: bool = False
) -> None:
    require_at_least(0, max_nested=max_nested)

    def transform(scope: Op) -> None:
        for nest in outermost(scope, affine.For):
            # All are judged first: less is known of the indices of parallel loops.
            chosen: dict[affine.For, list[Reduction]] = {}
            for loop in nest.find(affine.For):
                outer = loop.ancestors()
                around = sum(op in chosen or isinstance(op, affine.Parallel) for op in outer)
                if around < max_nested:
                    with or_remark():
                        chosen[loop] = _require_parallel(loop, parallel_reductions)
            for loop in chosen:
                _make_parallel(loop)

    with_arguments_apart(root, transform)


def _require_parallel(loop: affine.For, may_reduce: bool) -> list[Reduction]:
    found = reductions(loop)
    if found is None or (found and not may_reduce) or not all(map(_has_parallel_form, found)):
        raise Forbidden(loop, "parallelize", "it carries values from one iteration to the next")
    if reason := why_dependent(loop) if loop.step else "its step is not positive":
        raise Forbidden(loop, "parallelize", reason)
    return found


def _has_parallel_form(reduction: Reduction) -> bool:
    """`affine.parallel` takes the extremes only of integers whose types have a sign."""
    type, is_extreme = reduction.term.type, _KINDS[reduction.combiner].startswith(("min", "max"))
    return isinstance(type, FloatType) or (isinstance(type, IntegerType) and not is_extreme)


def _make_parallel(loop: affine.For) -> None:
    """A parallel reduction starts from its identity, so the initial value is combined after it."""
    (lower, low), (upper, up), found = loop.lower, loop.upper, reductions(loop) or []
    groups = lower, (len(lower.results),), upper, (len(upper.results),)
    kinds, b = tuple(_KINDS[each.combiner] for each in found), Rewriter().move_before(loop)
    new = b.add(affine.Parallel(*groups, (loop.step,), kinds, low + up, returns=loop.result_types))
    new.attrs = loop.attrs
    with b.at(body := new.body.append(Block([loop.induction.type]))):
        body.arguments[0].name = loop.induction.name
        loop.body.entry.terminator.set_operands([each.term for each in found])
        for each in found:
            each.ops[0].erase()
        b.add(affine.Yield(b.inline(loop.body.entry, [*body.arguments, *loop.inits])))
    parts = zip(found, loop.inits, new.results, strict=True)
    b.replace(loop, [b.emit(each.combiner(init, total)) for each, init, total in parts])
