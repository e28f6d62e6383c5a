"""`--flatten-memref`: buffers are allocated and accessed as one row."""

from __future__ import annotations

import math
import operator
from functools import partial, reduce
from typing import Any

from minimlir.dialects import memref
from minimlir.ir import CHANGED, DYNAMIC, Builder, Layout, MemRefType, Mixed, Op, mixed
from minimlir.ir.affine import fits_index
from minimlir.ir.interfaces import Access
from minimlir.ir.layout import row_major
from minimlir.lowering.builders.formulas import AffineNumber, as_mixed, lift
from minimlir.rewrite import Patterns, Replacement, Rewriter, apply_greedily

from .access import Movable, at
from .extents import greatest

_flatten = Patterns()


def flatten_memref(root: Op) -> None:
    apply_greedily(root, _flatten)


def _is_flattenable(type: MemRefType) -> bool:
    """Whether it is strided, has several dimensions, and spans no more than an index counts."""
    if type.rank < 2 or not type.strided or 0 in type.shape:
        return False
    sizes, strides = ([n if isinstance(n, int) else 1 for n in each] for each in type.known[1:])
    reach = sum(map(operator.mul, sizes, map(abs, strides)))
    return fits_index(max(reach, math.prod(sizes)))


def _may_descend(type: MemRefType) -> bool:
    """Whether a stride may be negative."""
    return bool(type.layout) and any(not isinstance(n, int) or n < 0 for n in type.known.strides)


def _extent(
    b: Builder, layout: Layout[AffineNumber], type: MemRefType
) -> tuple[AffineNumber | int, Mixed]:
    """How many cells of the row come before element 0, and the row's length."""
    pairs = [*zip(layout.strides, layout.sizes, strict=True)]
    if _may_descend(type):
        spans = [stride * (size + -1) for stride, size in pairs]
        backward = [lift(b, greatest(b, [0, span * -1])) for span in spans]
        before = reduce(operator.add, backward)
        return before, as_mixed(reduce(operator.add, spans, before * 2 + 1))
    spans = [stride * size for stride, size in pairs]  # With the padding after the last element.
    if type.layout:  # Dimensions that overlap or interleave reach further than any one of them.
        spans.append(layout._replace(offset=1).linearize([size + -1 for size in layout.sizes]))
    return 0, greatest(b, spans)


def _row_type(type: MemRefType, length: Mixed = 0) -> MemRefType:
    return type.with_layout(Layout(type.known.offset, (mixed.extent(length),), (1,)))


@_flatten.on(Access)
def flatten_access(op: Access, b: Rewriter) -> Replacement:
    """m[i] = row(m)[sum(i * strides)], where the row starts at the lowest address of an element."""
    access = Movable.of(op)
    if not access or not _is_flattenable(type := access.buffer.type):
        return None
    tracks = {dim: 0 for dim, stride in enumerate(type.known.strides) if stride == 1}
    if access.is_affine and DYNAMIC in type.known.strides:
        return None
    if access.is_affine and _may_descend(type) and not type.is_static:
        return None  # Where the row starts may be no affine symbol.
    if not access.can_move(_row_type(type), tracks):
        return None
    whole = b.add(memref.ExtractStridedMetadata(access.buffer)).layout
    layout = whole._replace(offset=0).map(partial(lift, b))
    start, length = _extent(b, layout, type)
    position = layout.linearize([lift(b, index) for index in access.indices(b)])
    index = b.index(as_mixed(position + start))
    row: Layout[Any] = Layout(as_mixed(lift(b, whole.offset) + start * -1), (length,), (1,))
    before = op.operands
    access.move(b, memref.ReinterpretCast.emit(b, access.buffer, row), at([index]), tracks)
    b.released(before)
    return CHANGED


@_flatten.on(memref.Allocation)
def flatten_allocation(op: memref.Allocation, b: Rewriter) -> Replacement:
    """A fresh buffer is a fresh row, reinterpreted."""
    type = op.out.type
    if not _is_flattenable(type) or op.symbols or _may_descend(type):
        return None
    layout = row_major([lift(b, size) for size in op.sizes]).refined(type.known)
    _, length = _extent(b, layout, type)
    row = op.clone()
    row.dynamic_sizes, row.out.type = mixed.split([length])[1], _row_type(type, length)
    return memref.ReinterpretCast.emit(b, b.emit(row), layout.map(as_mixed), type)
