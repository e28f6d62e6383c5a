"""The memref ops that make and free buffers."""

from __future__ import annotations

from minimlir.dialects import llvm, memref
from minimlir.dialects.memref.allocation import SMALL_ALLOCA
from minimlir.ir import DYNAMIC, I8, AffineMap, Layout, MemRefType, Op, mixed
from minimlir.ir.layout import row_major
from minimlir.lowering.builders.llvm_types import pointer_type
from minimlir.rewrite import Patterns, Rewriter

from .context import Lowered, Lowering
from .descriptors import Descriptor
from .emitter import Index, RuntimeI64
from .sizes import (
    element_count,
    natural_alignment,
    saturating_add,
    saturating_multiply,
    size_of,
    span,
    stated_alignment,
)

rules = Patterns()
_MALLOC_ALIGNMENT = 16


def _extent(op: memref.Allocation, c: Lowering) -> tuple[Layout[RuntimeI64], Index] | None:
    """The new buffer's layout, and how many elements it takes."""
    type = op.out.type
    sizes = tuple(map(c.lift, op.sizes))
    if not type.layout:
        return row_major(sizes), element_count(sizes, c)
    stated = (type.known.offset, *type.known.strides)
    if isinstance(type.layout, AffineMap) and (op.symbols or DYNAMIC in stated):
        return None
    offset, *strides = map(c.lift, mixed.join(stated, op.symbols))
    layout = Layout(offset, sizes, tuple(strides))
    return layout, span(layout, c)


@rules.on(memref.Alloc)
def lower_alloc(op: memref.Alloc, c: Lowering) -> Lowered:
    extent = _extent(op, c)
    return extent and _on_heap(op.out.type, *extent, op.alignment, c)


def _on_heap(
    type: MemRefType, layout: Layout[RuntimeI64], count: Index, alignment: int | None, c: Lowering
) -> Descriptor:
    size = saturating_multiply(count, size_of(type.element, c), c)
    alignment = max(alignment or 1, natural_alignment(type.element))
    if c.aligned_alloc:
        alignment = max(alignment, _MALLOC_ALIGNMENT)
        size = _masked(saturating_add(size, alignment - 1, c), -alignment, c)
        allocated = aligned = c.allocate(size, alignment)
    else:
        size = saturating_add(size, alignment - 1, c)
        allocated = aligned = c.allocate(size)
        if alignment > 1:
            gap = _masked(c.pointer_to_int(allocated) * -1, alignment - 1, c)
            aligned = c.advance(allocated, I8, gap)
    # In the JIT, a kernel that may fail also gets the caching allocator.
    assured = 2**32 if c.faults is None else 2**12
    if c.can_branch and not (isinstance(size, int) and size < assured):
        is_given = c.compare("ne", c.pointer_to_int(allocated), 0)
        is_empty = c.compare("eq", size, 0)
        c.require(c.emit(llvm.Or(is_given, is_empty)), f"out of memory for {type}")
    pointer = pointer_type(type)
    return Descriptor(type, c.in_space(allocated, pointer), c.in_space(aligned, pointer), layout)


def _masked(number: Index, mask: int, c: Lowering) -> Index:
    if isinstance(number, int):
        return number & mask
    return RuntimeI64(c.emit(llvm.And(number.value, c.i64(mask))), c)


@rules.on(memref.Alloca)
def lower_alloca(op: memref.Alloca, c: Lowering) -> Lowered:
    if not (extent := _extent(op, c)):
        return None
    (layout, count), type = extent, op.out.type
    element, alignment = c.type(type.element), stated_alignment(op)
    is_small = isinstance(count, int) and count <= SMALL_ALLOCA
    if isinstance(count, int) and is_small and op.block is c.scope:
        # An assert may have split the first block, and only there can LLVM use registers instead.
        buffer = c.slot(element, count, alignment)
    else:
        if c.can_branch and not is_small:
            size = saturating_multiply(count, size_of(type.element, c), c)
            c.require(c.compare("sge", size, 0), f"out of memory for {type}")
        buffer = c.emit(llvm.Alloca(c.i64(count), element, alignment))
    buffer = c.in_space(buffer, pointer_type(type))
    return Descriptor(type, buffer, buffer, layout)


@rules.on(memref.Realloc)
def lower_realloc(op: memref.Realloc, c: Lowering) -> Lowered:
    old, type = c.ranked(op.source), op.out.type
    (size,) = map(c.lift, mixed.join(type.shape, op.operands[1:]))
    new = _on_heap(type, row_major([size]), size, op.alignment, c)
    common = RuntimeI64(c.intrinsic("umin", c.i64(size), c.i64(old.layout.sizes[0])), c)
    c.move_bytes(new.aligned, old.aligned, common * size_of(type.element, c))
    c.free(old.allocated)
    return new


@rules.on(memref.Dealloc)
def lower_dealloc(op: memref.Dealloc, c: Lowering) -> Lowered:
    c.free(c.base(op.memref).allocated)
    return []


def inline_alloca_scopes(root: Op) -> None:
    """Put each scope's body between a save and a restore of the stack pointer."""
    for op in root.find(memref.AllocaScope):
        b = Rewriter().move_before(op)
        saved = b.emit(llvm.INTRINSICS["stacksave"](returns=llvm.PTR))
        results = b.inline(op.body.entry)
        b.add(llvm.INTRINSICS["stackrestore"](saved))
        b.replace(op, results)
