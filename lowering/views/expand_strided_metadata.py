"""`--expand-strided-metadata`: views become arithmetic on offsets, sizes and strides."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from minimlir.dialects import memref
from minimlir.dialects.memref import ExtractStridedMetadata as Metadata
from minimlir.dialects.memref.canonicalize import metadata
from minimlir.dialects.memref.canonicalize.buffers import with_source
from minimlir.ir import DYNAMIC, Layout, MemRefType, Op, Value
from minimlir.ir.layout import from_numbers, product
from minimlir.ir.mixed import resolved
from minimlir.lowering.builders.formulas import AffineNumber, as_mixed, lift
from minimlir.lowering.cleanup.affine_symbols import restate_symbols
from minimlir.rewrite import Patterns, Replacement, Rewriter, apply_greedily

expand = Patterns()
expand.on(Metadata)(metadata.static_metadata)
expand.on(Metadata)(metadata.metadata_of_cast)


def expand_strided_metadata(root: Op) -> None:
    apply_greedily(root, expand)
    restate_symbols(root)


def _as_operands(layout: Layout[AffineNumber], type: MemRefType) -> Layout[Any]:
    """The layout as constants and values. MLIR makes them in this order."""
    offset, sizes, strides = layout.refined(type.known)
    numbers: list[Any] = [
        *map(as_mixed, sizes),
        *(resolved(as_mixed(n)) for n in (*strides, offset)),
    ]
    return from_numbers([numbers[-1], *numbers[:-1]])


def _by_division(
    view: memref.ExpandShape, source: Layout[AffineNumber], layout: Layout[AffineNumber]
) -> Layout[AffineNumber]:
    """Where a group has one unknown size, MLIR derives it from the source, not from an operand."""
    sizes, strides = list(layout.sizes), list(layout.strides)
    for group, whole, stride in zip(view.groups, source.sizes, source.strides, strict=True):
        shape = [view.out.type.shape[dim] for dim in group]
        known = [size if isinstance(size, int) else 1 for size in shape]
        if shape.count(DYNAMIC) == 1 and all(known):
            unknown = shape.index(DYNAMIC)
            sizes[group[unknown]] = whole // math.prod(known)
            for at in range(unknown):
                strides[group[at]] = whole // math.prod(known[: at + 1]) * stride
    return Layout(layout.offset, tuple(sizes), tuple(strides))


def _resolve(view: memref.View, b: Rewriter) -> tuple[Value, Layout[Any]]:
    """A view's base buffer and layout, in terms of its source's."""
    meta, lifted = b.add(Metadata(view.source)), partial(lift, b)
    source = meta.layout.map(lifted)
    layout = view.apply(source, lifted)
    if isinstance(view, memref.ExpandShape):
        layout = _by_division(view, source, layout)
    return meta.base, _as_operands(layout, view.out.type)


def _results(base: Value, layout: Layout[Any], b: Rewriter) -> list[Value]:
    return [base, *map(b.index, layout.numbers)]


@expand.on(memref.View)
def flatten_view(op: memref.View, b: Rewriter) -> Replacement:
    """A view is its base buffer, reinterpreted."""
    return memref.ReinterpretCast.emit(b, *_resolve(op, b), op.out.type)


@expand.on(Metadata)
def metadata_of_view(op: Metadata, b: Rewriter) -> Replacement:
    view = op.source.producer(memref.View)
    return view and _results(*_resolve(view, b), b)


@expand.on(Metadata)
def metadata_of_fresh_buffer(op: Metadata, b: Rewriter) -> Replacement:
    """A fresh buffer is its own base, and is row-major."""
    buffer, type = op.source.op, op.source.type
    if type.layout or not isinstance(
        buffer, memref.Allocation | memref.GetGlobal | memref.ByteView
    ):
        return None
    sizes = type.static_shape if isinstance(buffer, memref.GetGlobal) else buffer.sizes
    lifted = tuple(lift(b, size) for size in sizes)
    # `row_major` multiplies from the innermost size out. MLIR's maps list them the other way.
    strides = tuple(product(lifted[dim + 1 :]) for dim in range(type.rank))
    layout = _as_operands(Layout(0, lifted, strides), type)
    base = op.source
    if base.type is not op.base.type:
        base = b.emit(memref.ReinterpretCast.of(base, Layout(0, (), ()), op.base.type))
    return _results(base, layout, b)


@expand.on(Metadata)
def metadata_of_reinterpret_cast(op: Metadata, b: Rewriter) -> Replacement:
    cast = op.source.producer(memref.ReinterpretCast)
    if not cast or not getattr(cast.source.type, "strided", None):
        return None
    return _results(b.add(Metadata(cast.source)).base, cast.layout, b)


@expand.on(Metadata)
def metadata_of_memory_space_cast(op: Metadata, b: Rewriter) -> Replacement:
    """Only the base buffer changes space."""
    cast = op.source.producer(memref.MemorySpaceCast)
    if not cast:
        return None
    base, *numbers = b.add(Metadata(cast.source)).results
    return [b.emit(memref.MemorySpaceCast(base, returns=op.base.type)), *numbers]


@expand.on(Metadata)
def metadata_of_assumption(op: Metadata, b: Rewriter) -> Replacement:
    assumption = op.source.producer(memref.AssumeAlignment)
    return assumption and Metadata(assumption.source)


@expand.on(Metadata)
def metadata_of_base(op: Metadata, b: Rewriter) -> Replacement:
    """A base buffer is its own base."""
    return [op.source, b.constant(0)] if op.source.producer(Metadata) else None


@expand.on(memref.ExtractAlignedPointerAsIndex)
def pointer_of_alias(op: memref.ExtractAlignedPointerAsIndex, b: Rewriter) -> Replacement:
    """An alias has its source's base pointer, unless it shifts it or changes its space."""
    alias = op.source.producer(memref.Alias)
    if not alias or isinstance(alias, memref.ByteView):
        return None
    if alias.source.type.space is not op.source.type.space:
        return None
    return with_source(op, alias.source, b)
