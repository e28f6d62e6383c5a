"""`--flatten-memref`: buffers are allocated and accessed as one row."""

from __future__ import annotations

import math
import operator
from functools import partial
from typing import Any

from minimlir.dialects import memref
from minimlir.ir import CHANGED, DYNAMIC, Builder, Layout, MemRefType, Mixed, Op, mixed
from minimlir.ir.affine import fits_index
from minimlir.ir.interfaces import Access
from minimlir.ir.layout import row_major
from minimlir.lowering.build.formulas import Formula, as_mixed, lift
from minimlir.rewrite import Patterns, Replacement, Rewriter, apply_greedily

from .access import Movable, at
from .extents import greatest, mixed_layout

_flatten = Patterns()


def flatten_memref(root: Op) -> None:
    apply_greedily(root, _flatten)


def _is_flattenable(type: MemRefType) -> bool:
    """A row cannot hold elements that come before its first, nor more than an index counts."""
    if type.rank < 2 or not type.strided or 0 in type.shape:
        return False
    sizes, strides = ([n if isinstance(n, int) else 1 for n in each] for each in type.known[1:])
    reach = sum(map(operator.mul, sizes, strides))
    return min(strides) >= 0 and fits_index(max(reach, math.prod(sizes)))


def _length(b: Builder, layout: Layout[Formula], type: MemRefType) -> Mixed:
    """Of the row. It includes the padding after the last element."""
    spans = [stride * size for stride, size in zip(layout.strides, layout.sizes, strict=True)]
    if type.layout and DYNAMIC not in type.known.strides:
        # Dimensions that overlap or interleave reach further than any one of them does.
        spans.append(layout._replace(offset=1).linearize([size + -1 for size in layout.sizes]))
    return greatest(b, spans)


def _row_type(type: MemRefType, length: Mixed = 0) -> MemRefType:
    return type.with_layout(Layout(type.known.offset, (mixed.extent(length),), (1,)))


@_flatten.on(Access)
def flatten_access(op: Access, b: Rewriter) -> Replacement:
    """m[i] = row(m)[sum(i * strides)]"""
    access = Movable.of(op)
    if not access or not _is_flattenable(type := access.buffer.type):
        return None
    tracks = {dim: 0 for dim, stride in enumerate(type.known.strides) if stride == 1}
    if access.is_affine and DYNAMIC in type.known.strides:
        return None
    if not access.can_move(_row_type(type), tracks):
        return None
    whole = b.add(memref.ExtractStridedMetadata(access.buffer)).layout
    layout = whole._replace(offset=0).map(partial(lift, b))
    index = b.index(as_mixed(layout.linearize([lift(b, index) for index in access.indices(b)])))
    row: Layout[Any] = Layout(whole.offset, (_length(b, layout, type),), (1,))
    before = op.operands
    access.move(b, memref.ReinterpretCast.emit(b, access.buffer, row), at([index]), tracks)
    b.released(before)
    return CHANGED


@_flatten.on(memref.Allocation)
def flatten_allocation(op: memref.Allocation, b: Rewriter) -> Replacement:
    """A fresh buffer is a fresh row, reinterpreted."""
    type = op.out.type
    if not _is_flattenable(type) or op.symbols:
        return None
    layout = row_major([lift(b, size) for size in op.sizes]).refined(type.known)
    length = _length(b, layout, type)
    row = op.clone()
    row.dynamic_sizes, row.out.type = mixed.split([length])[1], _row_type(type, length)
    return memref.ReinterpretCast.emit(b, b.emit(row), mixed_layout(layout), type)
