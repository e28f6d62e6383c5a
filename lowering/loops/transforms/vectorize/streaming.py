"""Non-temporal stores, for a loop that fills more memory than the caches would keep.

An ordinary store first reads its cache line. Not doing so saves a third of a copy's traffic.
"""

from __future__ import annotations

from typing import NamedTuple

from minimlir.dialects import cf, llvm, memref, scf
from minimlir.dialects.scf import For
from minimlir.ir import Builder
from minimlir.ir.layout import product
from minimlir.ir.types import bit_width
from minimlir.lowering.analysis.accesses import ElementAccess, accesses, varying_in
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import (
    at_most,
    bounds,
    counts_by_one,
    is_rectangular,
    loops_between,
    nest_of,
)
from minimlir.lowering.builders.indices import position_of
from minimlir.lowering.builders.loops import count_trips
from minimlir.lowering.builders.numbers import Index, Test, all_of, is_equal, lift, select, value_of

STREAMED_ROW_BYTES = 1 << 10
"""A shorter row is mostly its unaligned ends."""


class Streaming(NamedTuple):
    pays: Test
    """Whether to stream in this run of the loop."""
    head: Index
    """How many iterations precede the first aligned vector; 0 if it does not pay."""


class StreamedStore(NamedTuple):
    store: ElementAccess
    loops: list[For]
    """Those that move it, the innermost last."""


def streamed_store(loop: For) -> StreamedStore | None:
    """The loop's one store, if it fills rows whose number and length are known before the nest."""
    stores, nest = [access for access in accesses(loop) if access.writes], nest_of(loop)
    if loop.find(cf.Assert) or len(stores) != 1 or loop.inits:
        return None
    (store,) = stores
    is_known = store.op.parent is loop and store.depends_only_on([loop], loop)
    if (
        not is_known
        or store.stride(loop, varying_in(loop)) != 1
        or bit_width(store.buffer.type) < 8
    ):
        return None
    loops = [x for x in loops_between(nest, store.op) if store.stride(x, varying_in(x)) != 0]
    whole = [x for x in loops if x is loop or not at_most(x)]
    is_countable = counts_by_one(loop) and is_rectangular(nest, whole)
    return StreamedStore(store, loops) if is_countable else None


def emit_streaming_tests(loop: For, lanes: int, least_bytes: int) -> Streaming:
    """Emit the tests of size and alignment, and a fence after the nest."""
    found, b = streamed_store(loop), Builder().move_before(nest := nest_of(loop))
    assert found
    size = bit_width(found.store.buffer.type) // 8
    outer = [at_most(each) or count_trips(b, bounds(each)) for each in found.loops[:-1]]
    row = count_trips(b, bounds(loop))
    is_large = product([row, *outer]) >= least_bytes // size
    # Other threads may see streamed stores late. The pool's workers fence their own.
    b.move_after(nest)
    scf.build_if(b, value_of(b, is_large), lambda: b.add(llvm.Fence("seq_cst")).results)
    b.move_before(loop)
    _, offset = position_of(b, found.store, {loop.induction: Linear.of(loop.lower)})
    base = lift(b, b.emit(memref.ExtractAlignedPointerAsIndex(found.store.buffer)))
    gap = -(offset * size + base) % (lanes * size)
    is_long = row >= max(STREAMED_ROW_BYTES // size, lanes)
    pays = all_of(is_large, is_long, is_equal(gap % size, 0))
    return Streaming(pays, select(pays, gap // size, 0))
