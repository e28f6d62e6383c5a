"""Puts what an op gives in some loops in a dense buffer beforehand, from which they then load."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import arith, memref, scf
from minimlir.dialects.scf import For
from minimlir.ir import Builder, Layout, MemRefType, Op, mixed
from minimlir.ir.effects import is_dead, is_pure
from minimlir.ir.types import ScalarType
from minimlir.lowering.analysis.accesses import ElementAccess, accesses, other_effect
from minimlir.lowering.analysis.constraints import eliminate
from minimlir.lowering.analysis.dependence import Dependences
from minimlir.lowering.analysis.domains import Bounds, bounds_in, context
from minimlir.lowering.analysis.flow import closure
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import counts_by_one, is_rectangular, loops_between
from minimlir.lowering.analysis.origins import may_alias
from minimlir.lowering.builders.indices import as_number, range_of
from minimlir.lowering.builders.loops import count_trips, enter_loop
from minimlir.lowering.builders.numbers import (
    all_of,
    as_mixed,
    lift,
    put_together,
    take_apart,
    value_of,
)

from .legality import Forbidden, require_bounds, require_scf_for
from .ranges import without_redundant


def why_not_packed(load: ElementAccess, loops: Sequence[For], scope: For) -> str | None:
    """Why `scope` may not read with `load` just the box that `loops` span; None if it does."""
    parts = {part for subscript in load.subscripts for part in subscript.terms}
    if load.buffer.type.strided is None or not load.depends_only_on(loops, scope):
        return "its address is not linear in the indices of the loops"
    if not all(loop.induction in parts and counts_by_one(loop) for loop in loops):
        return "each loop must count by one, and move the load"
    if not all(isinstance(op, For) for op in load.op.ancestors() if scope.contains(op)):
        return "it does not run in every iteration"
    stores = (each for each in accesses(scope) if each.writes)
    if other_effect(scope) or any(may_alias(each.buffer, load.buffer, scope) for each in stores):
        return "the loops may write what it reads"
    return None


def pack(op: Op, loops: Sequence[For], before: For | None = None) -> memref.Alloc:
    """Put what a load or another op gives in `loops` in a buffer, with a dimension for each.

    for i: for k: for j: use(b[k, j])   ->   p = b[:, :];  for i: for k: for j: use(p[k, j])

    The buffer is filled before the loop `before`, by default the outermost of `loops`. The other
    loops around the op, from that one inwards, may only repeat it, as `i` does.
    """
    if not isinstance(op, Op) or isinstance(loops, Op) or not loops:
        raise TypeError("expected an op such as a memref.load, and a list of the loops around it")
    scope = before or min(loops, key=lambda loop: len([*loop.ancestors()]))
    around = loops_between(scope, op)
    for loop in *loops, scope, *around:
        require_scf_for(loop, "pack")
    if not scope.contains(op) or len({*loops}) < len(loops) or not {*loops} <= {*around}:
        raise Forbidden(op, "pack", "the loops are not those around the op")
    repeating = [loop for loop in around if loop is scope or loop not in loops]
    moving = [loop for loop in loops if scope.induction in require_bounds(loop, "pack").values]
    if moving[1:] or not is_rectangular(scope, repeating) or not all(map(counts_by_one, loops)):
        raise Forbidden(op, "pack", "the loops do not span a box")
    access = ElementAccess(op) if isinstance(op, memref.Load) else None
    if reason := why_not_packed(access, loops, scope) if access else _why_stuck(op, loops, scope):
        raise Forbidden(op, "pack", reason)
    boxes = [_range_in(loop, scope, loops) for loop in loops]

    b = Builder().move_before(scope)
    ranges = [[*map(as_mixed, range_of(b, box))] for box in boxes]
    starts = {loop.induction: Linear.of(low) for loop, (low, _) in zip(loops, ranges, strict=True)}
    counts = tuple(count_trips(b, (*each, 1)) for each in ranges)
    sizes = [value_of(b, count) for count in counts]
    most = (found[1] if (found := box.window) else None for box in boxes)
    shape, dynamic = mixed.split([limit or n for limit, n in zip(most, sizes, strict=True)])
    buffer = b.add(memref.Alloc(dynamic, alignment=64, returns=MemRefType(shape, op.result.type)))

    def copy(load: ElementAccess) -> None:
        base, layout = take_apart(b, load.buffer)
        corner = layout.linearize([as_number(b, each.replace(starts)) for each in load.subscripts])
        moves = ([each[loop.induction] for each in load.subscripts] for loop in loops)
        steps = tuple(map(layout._replace(offset=0).linearize, moves))
        source = put_together(b, base, Layout(corner, counts, steps))
        b.add(memref.Copy(source, b.emit(memref.SubView.of(buffer.out, [0] * len(sizes), sizes))))

    def compute(b: Builder) -> None:
        nest = [enter_loop(b, *each) for each in ranges]
        values = dict(zip(starts, (loop.induction for loop in nest), strict=True))
        for each in backward_slice(op, scope):
            b.add(each.clone(values))
        at = [b.fold(arith.SubI(loop.induction, loop.lower)) for loop in nest]
        b.add(memref.Store(values[op.result], buffer.out, at))

    # The box may be outside the memref if a loop that repeats the op has no iteration.
    runs = all_of(*(lift(b, x.lower) < lift(b, x.upper) for x in repeating))
    scf.build_if(
        b, value_of(b, runs), lambda: copy(access) if access else compute(Builder(b.block, op.loc))
    )
    b.move_after(scope).add(memref.Dealloc(buffer.out))
    b.move_before(op)
    indices = [value_of(b, as_number(b, Linear.of(i) - start)) for i, start in starts.items()]
    op.result.replace_uses(b.emit(memref.Load(buffer.out, indices)))
    for each in reversed(backward_slice(op, scope)):
        if is_dead(each):
            each.erase()
    return buffer


def backward_slice(op: Op, scope: For) -> list[Op]:
    """The ops inside `scope` that `op` needs, and then itself, in their order."""

    def inputs(each: Op) -> list[Op]:
        makers = (value.op for inner in each.walk() for value in inner.operands)
        return [x for x in makers if x and scope.contains(x) and not each.contains(x)]

    needed = closure([op], inputs)
    return [each for each in scope.walk() if each in needed]


def _why_stuck(op: Op, loops: Sequence[For], scope: For) -> str | None:
    """Why the op cannot be computed before `scope`, from the indices of `loops`; None if it can."""
    ops = {inner for each in backward_slice(op, scope) for inner in each.walk()}
    arguments = {x for each in ops for x in each.operands if not x.op and scope.contains(x)}
    if any(x.block.parent not in ops for x in arguments - {loop.induction for loop in loops}):
        return "it needs more than the indices of the loops"
    if [isinstance(type, ScalarType) for type in op.result_types] != [True]:
        return "it must give one scalar"
    around = (each for each in op.ancestors() if scope.contains(each))
    if other_effect(scope) or not all(isinstance(each, For) for each in around):
        return "it may not run in every iteration"
    if not all(isinstance(x, memref.Load | For | scf.If | scf.Yield) or is_pure(x) for x in ops):
        return "it is not made of loads and arithmetic"
    found = Dependences(scope).broken_by(lambda x, at: [Linear.of(0 if x.op in ops else 1), *at])
    return str(found) if found else None


def _range_in(loop: For, scope: For, loops: Sequence[For]) -> Bounds:
    """The indices that the loop takes in some iteration of `scope`."""
    own, index = require_bounds(loop, "pack"), scope.induction
    if scope not in loops and index in own.values:
        rows = own.rows(Linear.of(loop.induction))
        is_exact = all(abs(row[index]) <= 1 and row.is_linear_in(index) for row in rows)
        if is_exact and counts_by_one(scope):
            rows = eliminate(rows + require_bounds(scope, "pack").rows(Linear.of(index)), index)
            own = without_redundant(bounds_in(rows, loop.induction), context(scope))
    if any(map(scope.contains, own.values)):
        raise Forbidden(loop, "pack", "the loops do not span a box")
    return own
