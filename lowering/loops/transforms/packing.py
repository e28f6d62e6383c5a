"""Copies what a load reads in some loops to a dense buffer, from which it then reads."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import arith, memref, scf
from minimlir.dialects.scf import For
from minimlir.ir import Builder, Layout, MemRefType, Op, mixed
from minimlir.lowering.analysis.accesses import ElementAccess, accesses, other_effect
from minimlir.lowering.analysis.constraints import eliminate
from minimlir.lowering.analysis.domains import Bounds, bounds_in, context
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import counts_by_one, loops_between
from minimlir.lowering.analysis.origins import may_alias
from minimlir.lowering.builders.indices import as_number, range_of
from minimlir.lowering.builders.loops import count_trips
from minimlir.lowering.builders.numbers import as_mixed, put_together, take_apart, value_of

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


def pack(load: memref.Load, loops: Sequence[For], before: For | None = None) -> memref.Alloc:
    """Copy what the load reads in `loops` to a buffer, which has a dimension for each of them.

    for i: for k: for j: use(b[k, j])   ->   p = b[:, :];  for i: for k: for j: use(p[k, j])

    The copy goes before the loop `before`, by default the outermost of `loops`. That loop may only
    repeat the load, as `i` does. All those inside it that hold the load must be in `loops`.
    """
    if not isinstance(load, memref.Load) or isinstance(loops, Op) or not loops:
        raise TypeError("expected a memref.load, and a list of the loops around it")
    for loop in *loops, *filter(None, [before]):
        require_scf_for(loop, "pack")
    scope = before or min(loops, key=lambda loop: len([*loop.ancestors()]))
    around, access = loops_between(scope, load), ElementAccess(load)
    if not scope.contains(load) or len({*loops}) < len(loops) or {*loops, scope} != {*around}:
        raise Forbidden(load, "pack", "the loops are not those around the load")
    if reason := why_not_packed(access, loops, scope):
        raise Forbidden(load, "pack", reason)
    boxes = [_range_in(loop, scope, loops) for loop in loops]

    b = Builder().move_before(scope)
    base, layout = take_apart(b, access.buffer)
    ranges = [[*map(as_mixed, range_of(b, box))] for box in boxes]
    starts = {loop.induction: Linear.of(low) for loop, (low, _) in zip(loops, ranges, strict=True)}
    corner = layout.linearize([as_number(b, each.replace(starts)) for each in access.subscripts])
    moves = ([each[loop.induction] for each in access.subscripts] for loop in loops)
    steps = tuple(map(layout._replace(offset=0).linearize, moves))
    counts = tuple(count_trips(b, (*each, 1)) for each in ranges)
    source = put_together(b, base, Layout(corner, counts, steps))
    sizes = [value_of(b, count) for count in counts]
    most = (found[1] if (found := box.window) else None for box in boxes)
    shape, dynamic = mixed.split([limit or n for limit, n in zip(most, sizes, strict=True)])
    buffer = b.add(memref.Alloc(dynamic, alignment=64, returns=MemRefType(shape, load.out.type)))
    window = b.emit(memref.SubView.of(buffer.out, [0] * len(sizes), sizes))
    # The box may be outside the memref if the scope has no iteration.
    runs = b.emit(arith.CmpI("slt", scope.lower, scope.upper))
    scf.build_if(b, runs, lambda: b.add(memref.Copy(source, window)).results)
    b.move_after(scope).add(memref.Dealloc(buffer.out))

    b.move_before(load)
    indices = [value_of(b, as_number(b, Linear.of(i) - start)) for i, start in starts.items()]
    load.out.replace_uses(b.emit(memref.Load(buffer.out, indices)))
    load.erase()
    return buffer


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
