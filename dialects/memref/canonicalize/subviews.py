"""Subviews."""

from __future__ import annotations

from minimlir.dialects.memref.views import SubView
from minimlir.dialects.sharpen import constant_slice, retyped, slice_of_cast
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

canonical.on(SubView)(constant_slice)
canonical.on(SubView)(slice_of_cast)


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
