"""Software prefetching: the next panel comes from memory while loops reread the present one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from minimlir.dialects import memref
from minimlir.dialects.scf import For
from minimlir.ir import Builder
from minimlir.ir.types import estimated_bits
from minimlir.lowering.analysis.accesses import ElementAccess
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nest_summary import NestSummary
from minimlir.lowering.analysis.nests import bounds, counts_by_one, window
from minimlir.lowering.builders.indices import as_number
from minimlir.lowering.builders.loops import count_trips
from minimlir.lowering.builders.numbers import Index, ceil_divide, lift, maximum, minimum, value_of

_LINE_BITS, _SECOND_LEVEL = 512, 2


class Panel(NamedTuple):
    """The loops `sums` read consecutive elements, `width` at a time, and `rereads` repeat that."""

    load: memref.Load | memref.Store
    subscripts: Sequence[Linear]
    """Those of the first column."""
    rereads: Sequence[For]
    sums: Sequence[For]
    width: int


def panel_of(load: ElementAccess, columns: For, summary: NestSummary) -> Panel | None:
    """Finds the panel that a load in `columns` reads, if a loop further out moves on from it."""
    loops = [op for op in load.op.ancestors() if isinstance(op, For)]
    start, width = window(columns) or (None, 0)
    if start is None or columns not in loops or summary.stride(load, columns) != 1:
        return None
    at, size, layout = loops.index(columns), width, load.buffer.type.strided
    for loop in loops[:at]:
        if not (loop.trip_count and counts_by_one(loop) and summary.stride(load, loop) == size):
            return None
        size *= loop.trip_count
    rereads = [*takewhile(lambda loop: not summary.moves(load, loop), loops[at + 1 :])]
    if not (at and rereads and rereads[-1] is not loops[-1] and layout and layout.strides[-1] == 1):
        return None
    subscripts = [each.replace({columns.induction: start}) for each in load.subscripts]
    return Panel(load.op, subscripts, rereads[::-1], loops[:at][::-1], width)


def emit_prefetch(panel: Panel, groups: Mapping[For, For]) -> None:
    """Spreads what follows the panel over its rereads. Interleaved ones count in `groups`."""
    load, subscripts, rereads, sums, width = panel
    b = Builder().move_before(load)
    time, times = _position(b, [groups.get(loop, loop) for loop in rereads])
    step, steps = _position(b, sums)
    line = max(1, _LINE_BITS // estimated_bits(load.memref.type))
    share, pace = ceil_divide(steps * width, times), minimum(ceil_divide(width, times), line)
    *indices, last = (as_number(b, each) for each in subscripts)
    last += (steps - step) * width + time * share + step * pace
    ahead = [value_of(b, index) for index in (*indices, last)]
    b.add(memref.Prefetch(load.memref, ahead, False, _SECOND_LEVEL, True))


def _position(b: Builder, loops: Sequence[For]) -> tuple[Index, Index]:
    """Counts the iterations of a nest that have ended, and all of them."""
    done: Index = 0
    total: Index = 1
    for loop in loops:
        trips = maximum(count_trips(b, bounds(loop)), 1)
        done = done * trips + (lift(b, loop.induction) - lift(b, loop.lower)) // lift(b, loop.step)
        total *= trips
    return done, total
