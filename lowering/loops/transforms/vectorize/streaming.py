"""Stores that bypass the caches, for a loop that fills more memory than they would keep.

An ordinary store first reads its cache line. Not doing so saves a third of a copy's traffic.
"""

from __future__ import annotations

from typing import NamedTuple

from minimlir.dialects import llvm, memref, scf
from minimlir.dialects.scf import For
from minimlir.ir import Builder
from minimlir.ir.layout import product
from minimlir.ir.types import bit_width
from minimlir.lowering.analysis.accesses import ElementAccess, accesses, varying_in
from minimlir.lowering.analysis.dependence import Dependences
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import (
    at_most,
    bounds,
    counts_by_one,
    is_rectangular,
    loops_between,
)
from minimlir.lowering.analysis.origins import may_alias
from minimlir.lowering.builders.indices import position_of
from minimlir.lowering.builders.loops import count_trips
from minimlir.lowering.builders.numbers import Index, Test, all_of, is_equal, lift, select, value_of

STREAMED_BYTES = 1 << 23
"""Less than this may well stay in the last cache until it is read."""
STREAMED_ROW_BYTES = 1 << 10
"""A shorter row is mostly its unaligned ends."""


class Streaming(NamedTuple):
    pays: Test
    """Whether to stream in this run of the loop."""
    head: Index
    """How many iterations precede the first aligned vector; 0 if it does not pay."""


def plan_streaming(loop: For, nest: For, lanes: int) -> Streaming | None:
    """Emit the tests, for an innermost loop whose one store fills what `nest` never reads."""
    stores = [access for access in accesses(loop) if access.writes]
    if len(stores) != 1 or loop.inits or not _fills_a_row(stores[0], loop):
        return None
    (store,) = stores
    size = bit_width(store.memref.type) // 8
    reads = [each.buffer for each in Dependences(nest).accesses if not each.writes]
    is_read = any(not buffer or may_alias(buffer, store.memref, nest) for buffer in reads)
    is_short = (at_most(loop) or STREAMED_ROW_BYTES) * size < STREAMED_ROW_BYTES
    if is_read or is_short or lanes * size < 16:
        return None
    outer = [
        each for each in loops_between(nest, loop) if store.stride(each, varying_in(each)) != 0
    ]
    if not all(map(counts_by_one, outer)) or not is_rectangular(nest, [*outer, loop]):
        return None
    b = Builder().move_before(nest)
    row = count_trips(b, bounds(loop))
    total = product([row, *(count_trips(b, bounds(each)) for each in outer)])
    if (is_large := total >= STREAMED_BYTES // size) is False:
        return None
    # Other threads may see streamed stores late. The pool's workers fence their own.
    b.move_after(nest)
    scf.build_if(b, value_of(b, is_large), lambda: b.add(llvm.Fence("seq_cst")).results)
    b.move_before(loop)
    gap = -_first_address(store, loop, size, b) % (lanes * size)
    pays = all_of(is_large, row >= STREAMED_ROW_BYTES // size, is_equal(gap % size, 0))
    return Streaming(pays, select(pays, gap // size, 0))


def _fills_a_row(store: ElementAccess, loop: For) -> bool:
    is_known = store.op.parent is loop and store.depends_only_on([loop], loop)
    return is_known and store.stride(loop, varying_in(loop)) == 1


def _first_address(store: ElementAccess, loop: For, size: int, b: Builder) -> Index:
    _, offset = position_of(b, store, {loop.induction: Linear.of(loop.lower)})
    base = lift(b, b.emit(memref.ExtractAlignedPointerAsIndex(store.memref)))
    return offset * size + base
