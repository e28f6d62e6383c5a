"""Run-time tests of whether buffers overlap, and a copy that reads all before it writes."""

from __future__ import annotations

from collections.abc import Callable

from minimlir.dialects import memref, scf
from minimlir.ir import DYNAMIC, Builder, MemRefType, Type, Value, VectorType
from minimlir.ir.types import ComplexType, ScalarType, bit_width
from minimlir.lowering.analysis.origins import may_alias

from .numbers import Index, Test, all_of, any_of, lift, maximum, reach, select, take_apart, value_of

Copier = Callable[[Value, Value], None]
"""Emits a copy from a source to a target that is apart from it."""
_UNPADDED_WIDTHS = (8, 16, 32, 64)


def copy_safely(op: memref.Copy, copy: Copier, b: Builder) -> None:
    """Emit the copy: directly if its sides are apart, and otherwise by way of the heap."""
    source, target = op.operands
    if not may_alias(source, target, op):
        copy(source, target)
    elif all(map(has_known_bytes, op.operands)):
        overlaps = value_of(b, overlap(byte_range(source, b), byte_range(target, b)))
        scf.build_if(b, overlaps, lambda: _stage(op, copy, b), lambda: copy(source, target))
    else:
        _stage(op, copy, b)


def overlap(first: tuple[Index, Index], second: tuple[Index, Index]) -> Test:
    (start, end), (other_start, other_end) = first, second
    return all_of(start < other_end, other_start < end)


def overlaps_itself(buffer: Value[MemRefType], b: Builder) -> Test:
    """Whether some stride fails to step over all that the shorter ones reach."""
    layout = take_apart(b, buffer)[1]
    steps = [maximum(stride, -stride) for stride in layout.strides]
    spans = [(size - 1) * step for size, step in zip(layout.sizes, steps, strict=True)]
    clashes = []
    for dim, (size, step) in enumerate(zip(layout.sizes, steps, strict=True)):
        inner = sum(select(x <= step, spans[n], 0) for n, x in enumerate(steps) if n != dim)
        clashes.append(all_of(size > 1, step <= inner))
    return any_of(*clashes)


def has_known_bytes(buffer: Value) -> bool:
    type = buffer.type
    return isinstance(type, MemRefType) and bool(type.strided and bytes_of(type.element))


def bytes_of(element: Type) -> int:
    """The distance between two elements in memory, or 0 if it depends on the target."""
    if isinstance(element, ComplexType):
        return 2 * bytes_of(element.part)
    if isinstance(element, VectorType) and not element.scalable and element.rank == 1:
        is_unpadded = element.size.bit_count() == 1 and bit_width(element.element) >= 8
        return element.size * bytes_of(element.element) * is_unpadded
    width = max(element.width, 8) if isinstance(element, ScalarType) else 0
    return width // 8 if width in _UNPADDED_WIDTHS else 0


def byte_range(buffer: Value[MemRefType], b: Builder) -> tuple[Index, Index]:
    """The address of its lowest byte, and of the one after its highest."""
    lowest, highest = reach(take_apart(b, buffer)[1])
    address = lift(b, b.emit(memref.ExtractAlignedPointerAsIndex(buffer)))
    element_bytes = bytes_of(buffer.type.element)
    return address + lowest * element_bytes, address + (highest + 1) * element_bytes


def _stage(op: memref.Copy, copy: Copier, b: Builder) -> None:
    source, target = op.operands
    type = MemRefType(source.type.shape, source.type.element, None, None)
    dynamic = [dim for dim, size in enumerate(type.shape) if size is DYNAMIC]
    sizes = [b.fold(memref.Dim(source, b.constant(dim))) for dim in dynamic]
    scratch = b.emit(memref.Alloc(sizes, [], None, returns=type))
    copy(source, scratch)
    copy(scratch, target)
    b.add(memref.Dealloc(scratch))
