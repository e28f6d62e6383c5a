"""Subviews."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects.memref.casts import Cast, cast_mismatch
from minimlir.dialects.memref.views import SubView
from minimlir.ir import MemRefType, Mixed, Value, mixed
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

from .buffers import as_size, retyped


def _rebuilt(
    op: SubView, source: Value[MemRefType], lists: Sequence[Sequence[Mixed]], b: Rewriter
) -> Replacement:
    """The same slice with a sharper type, unless that shows a fault that may never be reached."""
    offsets, sizes, strides = lists
    sharper = SubView.of(source, offsets, sizes, strides, dropping=op.dropped)
    if sharper.static_fault() or cast_mismatch(sharper.out.type, op.out.type):
        sharper.erase()
        return None
    return retyped(b.emit(sharper), op, b)


@canonical.on(SubView)
def constant_operands_into_type(op: SubView, b: Rewriter) -> Replacement:
    """subview x[%c2] [%c4] [%c1]  ->  cast(subview x[2] [4] [1])"""
    strides = [mixed.resolved(stride) or stride for stride in op.strides]
    lists = [[*map(as_size, op.offsets)], [*map(as_size, op.sizes)], strides]
    if lists == [op.offsets, op.sizes, op.strides]:
        return None
    return _rebuilt(op, op.source, lists, b)


@canonical.on(SubView)
def subview_of_cast(op: SubView, b: Rewriter) -> Replacement:
    """subview(cast(x))  ->  cast(subview(x)), where the cast only forgets."""
    cast = op.source.producer(Cast)
    if not cast or not cast.only_forgets:
        return None
    return _rebuilt(op, cast.source, [op.offsets, op.sizes, op.strides], b)


@canonical.on(SubView)
def whole_subview(op: SubView, b: Rewriter) -> Replacement:
    """x[:]  ->  x"""
    source = op.source.type
    is_whole = (
        op.out.type.shape == source.shape
        and source.is_static
        and all(offset == 0 for offset in op.offsets)
        and all(stride == 1 for stride in op.strides)
    )
    return retyped(op.source, op, b) if is_whole else None
