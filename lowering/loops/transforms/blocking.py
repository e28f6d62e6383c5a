"""Cuts a contraction's sum into blocks, so that a packed panel is small however long the sum is.

for block of rows:
  for block of the sum:
    for row, column:
      total = first block ? its initial value : partial[row, column]
      total = the block's terms, added in their order
      last block ? use total : partial[row, column] = total
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from minimlir.dialects import arith, memref, scf
from minimlir.dialects.scf import For
from minimlir.ir import DYNAMIC, Builder, MemRefType, Op, Value
from minimlir.lowering.analysis.accesses import accesses, other_effect
from minimlir.lowering.analysis.dependence import carried_by
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import bounds, counts_by_one, effectful_ops, is_rectangular
from minimlir.lowering.analysis.reductions import reductions
from minimlir.lowering.builders.loops import count_trips, enter_loop
from minimlir.lowering.builders.numbers import (
    Index,
    Test,
    all_of,
    as_mixed,
    is_equal,
    lift,
    maximum,
    minimum,
    select,
    value_of,
)
from minimlir.lowering.loops.threads.legality import drop_promises

from .legality import Forbidden, on_a_copy, require_bounds, require_factor, require_scf_for
from .packing import pack
from .ranges import split
from .reorder import tile


def block_reduction(panels: For, rows: For, columns: For, *sums: For, depth: int) -> None:
    """Cut the `sums` into blocks of at most `depth` terms. Each loop is inside the one before."""
    for loop in panels, rows, columns, *sums:
        require_scf_for(loop, "block")
    require_factor(rows, "block", depth, "the depth")
    width, first = panels.step.as_int or 1, Linear.of(panels.induction)
    lowers, uppers, _ = require_bounds(columns, "block")
    is_panel = first in lowers and first + width in uppers
    is_box = all(map(counts_by_one, [rows, *sums])) and is_rectangular(rows, sums)
    if not (sums and is_panel and is_box and effectful_ops(rows) == [columns]):
        raise Forbidden(rows, "block", "the loops are not the rows, columns and sums of a panel")
    if other_effect(columns) or not _can_pause(columns, sums):
        raise Forbidden(sums[0], "block", "the carried values are not all of the sum's state")
    if found := carried_by(rows) or carried_by(columns):
        raise Forbidden(rows, "block", str(found))
    b = Builder().move_before(rows)
    counts = [maximum(count_trips(b, bounds(loop)), 1) for loop in sums]
    sizes = _block_sizes(counts, depth)
    fits = all_of(*(count <= size for count, size in zip(counts, sizes, strict=True)))
    (blocks,), _ = tile([rows], [depth])
    b.move_before(rows)
    height = value_of(b, select(fits, 0, depth))
    types = [MemRefType((DYNAMIC, width), init.type) for init in sums[0].inits]
    partials = [b.emit(memref.Alloc([height], alignment=64, returns=type)) for type in types]
    for buffer in partials:
        Builder().move_after(rows).add(memref.Dealloc(buffer))

    firsts, lasts = [], []
    for loop, count, size in zip(sums, counts, sizes, strict=True):
        # An empty sum has one block too, in which its initial value is used.
        done = lift(b, enter_loop(b, 0, as_mixed(count), as_mixed(size)).induction)
        start = lift(b, loop.lower) + done
        end = minimum(start + size, lift(b, loop.upper))
        loop.lower, loop.upper = value_of(b, start), value_of(b, end)
        firsts.append(is_equal(done, 0))
        lasts.append(count - done <= size)
    is_first, is_last = all_of(*firsts), all_of(*lasts)
    b.add(rows)
    b.move_before(sums[0])
    pairs = (rows, blocks), (columns, panels)
    at = [b.emit(arith.SubI(inner.induction, outer.induction)) for inner, outer in pairs]
    _carry_between_blocks(sums[0], at, partials, is_first, is_last)


def _block_sizes(counts: Sequence[Index], depth: int) -> list[Index]:
    """Around a loop that is cut, the others go one iteration at a time: terms keep their order."""
    sizes: list[Index] = []
    room: Index = depth
    for count in reversed(counts):
        sizes.insert(0, minimum(count, room))
        room = room // sizes[0]
    return sizes


def _can_pause(columns: For, sums: Sequence[For]) -> bool:
    """Whether the carried values are all the sum's state, and what precedes it may run again."""
    if any(inner.parent is not outer for outer, inner in pairwise([columns, *sums])):
        return False
    for outer, inner in pairwise(sums):
        is_handed_on = inner.inits == outer.carried and inner.results == outer.yielded
        if not is_handed_on or not all(value.has_one_use for value in outer.carried):
            return False
    ops = columns.body.entry.body
    until_sum = ops[: ops.index(sums[0]) + 1]
    return not any(access.writes for op in until_sum for access in accesses(op))


def _carry_between_blocks(
    total: For, at: Sequence[Value], partials: Sequence[Value], is_first: Test, is_last: Test
) -> None:
    ops = total.block.body
    epilogue: list[Op] = ops[ops.index(total) + 1 :]
    b = Builder().move_before(total)

    def resume() -> list[Value]:
        return [b.emit(memref.Load(buffer, at)) for buffer in partials]

    def finish() -> None:
        for op in epilogue:
            b.add(op)

    def pause() -> None:
        for result, buffer in zip(total.results, partials, strict=True):
            b.add(memref.Store(result, buffer, at))

    total.inits = scf.build_if(b, value_of(b, is_first), lambda: total.inits, resume).results
    b.move_before(total.block.terminator)
    scf.build_if(b, value_of(b, is_last), finish, pause)


def block_solve(loop: For, total: For, size: int) -> None:
    """Tile a loop whose iterations each sum over the earlier ones, as in a triangular solve.

    for j: x[j] = sum(0, j)   ->   for t: (for j: p[j] = sum(0, t));  for j: x[j] = p[j] + sum(t, j)
    """
    require_scf_for(loop, "block")
    if total.parent is not loop or len(total.inits) != 1:
        raise Forbidden(total, "block", "it is no sum in the body of the other loop")
    with on_a_copy(loop) as copy:
        total = copy.find(For)[loop.find(For).index(total)]
        (tiles,), _ = tile([copy], [size])
        end = require_bounds(total, "block").uppers[0]
        if free := next((x for x in reductions(total) or () if not x.is_ordered), None):
            drop_promises(free)
        early, late = split(total, end.replace({copy.induction: Linear.of(tiles.induction)}))
        if free:  # Then its initial value may depend on the tile's iterations.
            b, (init,) = Builder().move_before(early), early.inits
            early.inits = [b.constant(free.identity(init.type))]
            late.inits = [b.move_before(late).emit(free.combiner(init, early.result))]
        pack(early, [copy])
