"""Tests at run time whether buffers overlap, so that a copy can read all before it writes."""

from __future__ import annotations

from collections.abc import Callable

from minimlir.dialects import memref, scf
from minimlir.ir import DYNAMIC, Builder, MemRefType, Value
from minimlir.ir.types import ScalarType
from minimlir.lowering.analysis.origins import may_alias

from .numbers import Index, Test, all_of, lift, reach, take_apart, value_of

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


def has_known_bytes(buffer: Value[MemRefType]) -> bool:
    element = buffer.type.element
    is_unpadded = isinstance(element, ScalarType) and element.width in _UNPADDED_WIDTHS
    return is_unpadded and buffer.type.strided is not None


def byte_range(buffer: Value[MemRefType], b: Builder) -> tuple[Index, Index]:
    """The address of its lowest byte, and of the one after its highest."""
    base, layout = take_apart(b, buffer)
    lowest, highest = reach(layout)
    address = lift(b, b.emit(memref.ExtractAlignedPointerAsIndex(base)))
    element = buffer.type.element
    assert isinstance(element, ScalarType)
    element_bytes = element.width // 8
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
