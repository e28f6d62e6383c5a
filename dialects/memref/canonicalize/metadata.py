"""Ops that read a memref's description or give it a new one."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import arith
from minimlir.ir import CHANGED, INDEX, Layout, Op, Value, mixed
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

from ..access import Load
from ..casts import Cast, cast_mismatch
from ..metadata import Dim, ExtractStridedMetadata, ReinterpretCast, Reshape
from .buffers import as_size, retyped


def substitute_metadata(
    op: ExtractStridedMetadata, layout: Layout[Any], b: Rewriter
) -> Replacement:
    """Use the numbers of `layout` in place of the results that stand for them."""
    pairs = zip(op.results[1:], layout.numbers, strict=True)
    changes = [
        (result, number) for result, number in pairs if result.users and number is not result
    ]
    for result, number in changes:
        b.replace_uses(result, b.index(number))
    return CHANGED if changes else None


@canonical.on(ExtractStridedMetadata)
def static_metadata(op: ExtractStridedMetadata, b: Rewriter) -> Replacement:
    """What the type states is a constant."""
    return substitute_metadata(op, op.layout, b)


@canonical.on(ExtractStridedMetadata)
def metadata_of_cast(op: ExtractStridedMetadata, b: Rewriter) -> Replacement:
    """metadata(cast(x))  ->  metadata(x), once `static_metadata` has used what the cast knows."""
    cast = op.source.producer(Cast)
    if not cast or not getattr(cast.source.type, "strided", None):
        return None
    op.source = cast.source
    b.released([cast.out])
    return CHANGED


@canonical.on(ReinterpretCast)
def reassembled_metadata(op: ReinterpretCast, b: Rewriter) -> Replacement:
    """reinterpret_cast(metadata(x))  ->  x, or else reinterpret_cast(x)"""
    meta = op.source.producer(ExtractStridedMetadata)
    if not meta:
        return None
    is_same = tuple(map(mixed.resolved, op.layout.numbers)) == meta.layout.numbers
    if is_same and not cast_mismatch(meta.source.type, op.out.type):
        return retyped(meta.source, op, b)
    op.source = meta.source
    b.released([meta.base])
    return CHANGED


@canonical.on(ReinterpretCast)
def constant_operands_into_type(op: ReinterpretCast, b: Rewriter) -> Replacement:
    """reinterpret_cast x to sizes: [%c4]  ->  cast(reinterpret_cast x to sizes: [4])"""
    offset, sizes, strides = op.layout
    known: Layout[Any] = Layout(
        as_size(offset), (*map(as_size, sizes),), (*map(mixed.resolved, strides),)
    )
    if known == op.layout:
        return None
    sharper = ReinterpretCast.of(op.source, known)
    if cast_mismatch(sharper.out.type, op.out.type):
        sharper.erase()
        return None
    return retyped(b.emit(sharper), op, b)


def _is_defined_before(value: Value, op: Op) -> bool:
    """A quick test that errs towards no: it does not look across branches."""
    if value.block is not op.block:
        return any(outer.block is value.block for outer in op.ancestors() if outer.chain)
    earlier: Op | None = op
    while earlier is not None and earlier is not value.op:
        earlier = earlier.prev
    return earlier is value.op


@canonical.on(Dim)
def dim_of_reshape(op: Dim, b: Rewriter) -> Replacement:
    """dim(reshape(x, shape), i)  ->  shape[i], read before anything can change it."""
    reshape = op.source.producer(Reshape)
    if not reshape or not _is_defined_before(op.index, reshape):
        return None
    size = b.move_after(reshape).emit(Load(reshape.shape, [op.index]))
    return size if size.type is INDEX else b.emit(arith.IndexCast(size, returns=INDEX))
