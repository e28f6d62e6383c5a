"""The memref ops that only read a descriptor or make a new one."""

from __future__ import annotations

from minimlir.dialects import llvm, memref
from minimlir.ir import I1, I8, I64, Block, Layout, MemRefType, UnrankedMemRefType, Value
from minimlir.ir.layout import row_major
from minimlir.lowering.builders.llvm_types import pointer_type
from minimlir.rewrite import Patterns

from .context import Lowered, Lowering, Memref
from .descriptors import OFFSET_FIELD, SIZES_FIELD, Descriptor, Unranked
from .emitter import Index, RuntimeI64

rules = Patterns()


@rules.on(memref.View)
def lower_view(op: memref.View, c: Lowering) -> Lowered:
    source = c.ranked(op.source)
    return source.viewed(op.out.type, op.apply(source.layout, c.lift))


@rules.on(memref.ReinterpretCast)
def lower_reinterpret_cast(op: memref.ReinterpretCast, c: Lowering) -> Lowered:
    return c.base(op.source).viewed(op.out.type, op.layout.map(c.lift))


@rules.on(memref.ExtractStridedMetadata)
def lower_metadata(op: memref.ExtractStridedMetadata, c: Lowering) -> Lowered:
    source = c.ranked(op.source)
    base: Value | Memref = source.viewed(op.base.type, Layout(0, (), ()))
    return [base, *map(c.i64, source.layout.numbers)]


@rules.on(memref.ByteView)
def lower_byte_view(op: memref.ByteView, c: Lowering) -> Lowered:
    source = c.ranked(op.source)
    shifted = source._replace(aligned=c.advance(source.aligned, I8, c.lift(op.byte_shift)))
    return shifted.viewed(op.out.type, row_major([*map(c.lift, op.sizes)]))


@rules.on(memref.Cast)
def lower_cast(op: memref.Cast, c: Lowering) -> Lowered:
    source, type = c.memref(op.source), op.out.type
    if isinstance(source, Unranked):
        return c.load(source.pointer, c.type(type)) if isinstance(type, MemRefType) else source
    if isinstance(type, MemRefType):
        return source.viewed(type, source.layout)
    return Unranked.from_ranked(
        c, source._replace(struct=c[op.source])
    )  # Packed where it was made.


@rules.on(memref.MemorySpaceCast)
def lower_memory_space_cast(op: memref.MemorySpaceCast, c: Lowering) -> Lowered:
    source, type = c.memref(op.source), op.out.type
    if isinstance(source, Descriptor):
        return _in_space_of(type, source, c).viewed(type, source.layout)
    moved = source.copied(c)._replace(type=type)
    moved.set_pointers(c, source.base(c))
    return moved


def _in_space_of(type: MemRefType, source: Descriptor, c: Lowering) -> Descriptor:
    pointer = pointer_type(type)
    allocated, aligned = c.in_space(source.allocated, pointer), c.in_space(source.aligned, pointer)
    return source._replace(allocated=allocated, aligned=aligned)


@rules.on(memref.Reshape)
def lower_reshape(op: memref.Reshape, c: Lowering) -> Lowered:
    type = op.out.type
    if isinstance(type, UnrankedMemRefType):
        return _reshape_to_any_rank(op, type, c) if c.can_branch else None
    sizes = [
        size if isinstance(size, int) else _read_size(op, dim, c)
        for dim, size in enumerate(type.shape)
    ]
    # An unranked source may have an offset, which the result's type has no room for.
    source = c.base(op.source)
    moved = _in_space_of(type, source._replace(aligned=source.start(c)), c)
    return moved.viewed(type, row_major(sizes))


def _read_size(op: memref.Reshape, dim: Index, c: Lowering) -> RuntimeI64:
    shape = c.ranked(op.shape)
    size = c.load(shape.address(c, [dim]), c.type(shape.type.element))
    return RuntimeI64(c.resize(size, I64, signed=False), c)


def _reshape_to_any_rank(op: memref.Reshape, type: UnrankedMemRefType, c: Lowering) -> Unranked:
    """A loop fills in the sizes and strides, from the innermost out."""
    source, (rank,) = c.base(op.source), c.ranked(op.shape).layout.sizes
    new = Unranked.uninitialized(c, type, rank)
    new.set_pointers(c, source)
    c.add(llvm.Store(c.i64(source.layout.offset), new.field(c, OFFSET_FIELD)))
    rest = c.split()
    test, body = (rest.region.insert(Block(types), rest) for types in ([I64, I64], []))
    c.add(llvm.Br(test, [c.i64(rank), c.i64(1)]))
    left, stride = (RuntimeI64(argument, c) for argument in test.arguments)
    c.move_to(test).add(llvm.CondBr(c.compare("sgt", left, 0), body, (), rest, ()))
    c.move_to(body)
    dim = left + -1
    size, field = _read_size(op, dim, c), dim + SIZES_FIELD
    c.add(llvm.Store(size.value, new.field(c, field)))
    c.add(llvm.Store(stride.value, new.field(c, field + rank)))
    c.add(llvm.Br(test, [c.i64(dim), c.i64(stride * size)]))
    return new


@rules.on(memref.AssumeAlignment)
def lower_assume_alignment(op: memref.AssumeAlignment, c: Lowering) -> Lowered:
    source = c.ranked(op.source)
    c.add(llvm.Assume.of(c.constant(1, I1), align=[source.start(c), c.i64(op.alignment)]))
    return source


@rules.on(memref.DistinctObjects)
def lower_distinct_objects(op: memref.DistinctObjects, c: Lowering) -> Lowered:
    """LLVM's `separate_storage` would promise more: two halves of one buffer are distinct too."""
    return [*map(c.lowered, op.sources)]


@rules.on(memref.Dim)
def lower_dim(op: memref.Dim, c: Lowering) -> Lowered:
    source, wanted = c.memref(op.source), c.lift(op.index)
    if isinstance(source, Unranked):
        return c.load(source.field(c, wanted + SIZES_FIELD), I64)
    size, *others = sizes = source.layout.sizes
    if isinstance(wanted, int) and wanted in range(len(sizes)):
        return c.i64(sizes[wanted])
    for dim, other in enumerate(others, 1):
        size = c.choose(c.compare("eq", wanted, dim), other, size)
    return c.i64(size)


@rules.on(memref.Rank)
def lower_rank(op: memref.Rank, c: Lowering) -> Lowered:
    source = c.memref(op.source)
    return c.i64(source.rank if isinstance(source, Unranked) else source.type.rank)


@rules.on(memref.ExtractAlignedPointerAsIndex)
def lower_aligned_pointer(op: memref.ExtractAlignedPointerAsIndex, c: Lowering) -> Lowered:
    return c.pointer_to_int(c.base(op.source).aligned).value
