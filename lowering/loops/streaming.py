"""Stores that bypass the caches, for a loop that fills more memory than they would keep.

An ordinary store first reads its cache line. Not doing so saves a third of a copy's traffic.
"""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

from minimlir.dialects import arith, memref
from minimlir.dialects.scf import For
from minimlir.ir import FALSE, Builder, Value
from minimlir.ir.types import bit_width

from .accesses import Access, accesses, varying_in
from .buffers import may_alias
from .linear import dot
from .nests import at_most, counts_by_one, emit_trip_count

STREAMED_BYTES = 1 << 23
"""Less than this may well stay in the last cache until it is read."""
STREAMED_ROW_BYTES = 1 << 10
"""A shorter row is mostly its unaligned ends."""


class Streaming(NamedTuple):
    pays: Value
    """Whether to stream in this run of the loop."""
    head: Value
    """How many iterations precede the first aligned vector; 0 if it does not pay."""


def plan_streaming(loop: For, lanes: int, b: Builder) -> Streaming | None:
    """Emit the tests, for an innermost loop whose one store goes to memory that nothing reads."""
    around = [op for op in loop.ancestors() if isinstance(op, For)]
    stores = [access for access in accesses(loop) if access.writes]
    if len(stores) != 1 or loop.inits or not _fills_a_row(stores[0], loop):
        return None
    (store,) = stores
    size = bit_width(store.memref.type) // 8
    nest = accesses(around[-1] if around else loop)
    is_read = any(not each.writes and may_alias(each.memref, store.memref) for each in nest)
    is_short = (at_most(loop) or STREAMED_ROW_BYTES) * size < STREAMED_ROW_BYTES
    if is_read or is_short or lanes * size < 16:
        return None

    def at_least(amount: Value, total_bytes: int) -> Value:
        return b.fold(arith.CmpI("sge", amount, b.constant(total_bytes // size)))

    row = total = emit_trip_count(loop, b)
    for outer in around:
        if counts_by_one(outer) and store.stride(outer, varying_in(outer)) != 0:
            total = b.fold(arith.MulI(total, emit_trip_count(outer, b)))
    if (is_large := at_least(total, STREAMED_BYTES)).constant is FALSE:
        return None
    to_boundary = b.fold(arith.SubI(b.constant(0), _first_address(store, loop, size, b)))
    gap = b.fold(arith.AndI(to_boundary, b.constant(lanes * size - 1)))
    is_whole = arith.CmpI("eq", b.fold(arith.AndI(gap, b.constant(size - 1))), b.constant(0))
    tests = is_large, at_least(row, STREAMED_ROW_BYTES), b.fold(is_whole)
    pays = reduce(lambda x, y: b.fold(arith.AndI(x, y)), tests)
    head = b.fold(arith.DivUI(gap, b.constant(size)))
    return Streaming(pays, b.fold(arith.Select(pays, head, b.constant(0))))


def _fills_a_row(store: Access, loop: For) -> bool:
    parts = [store.memref, *(part for subscript in store.subscripts for part in subscript.terms)]
    is_known = all(part is loop.induction or not loop.contains(part) for part in parts)
    return is_known and store.op.parent is loop and store.stride(loop, varying_in(loop)) == 1


def _first_address(store: Access, loop: For, size: int, b: Builder) -> Value:
    offset, _, strides = b.add(memref.ExtractStridedMetadata(store.memref)).layout
    indices = [each.emit(b, {loop.induction: loop.lower}) for each in store.subscripts]
    base = b.emit(memref.ExtractAlignedPointerAsIndex(store.memref))
    return dot(b, [dot(b, indices, strides, offset)], [size], base)
