"""Ops that read a memref's description or give it a new one."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import arith
from minimlir.dialects.memref.access import Load
from minimlir.dialects.memref.casts import Cast, cast_mismatch
from minimlir.dialects.memref.metadata import Dim, ExtractStridedMetadata, ReinterpretCast, Reshape
from minimlir.dialects.sharpen import as_size, retyped
from minimlir.ir import CHANGED, INDEX, Layout, Op, mixed
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

from .buffers import with_source


@canonical.on(ExtractStridedMetadata)
def static_metadata(op: ExtractStridedMetadata, b: Rewriter) -> Replacement:
    """What the type states is a constant."""
    pairs = zip(op.results[1:], op.layout.numbers, strict=True)
    known = [(result, n) for result, n in pairs if result.users and isinstance(n, int)]
    for result, number in known:
        b.replace_uses(result, b.constant(number))
    return CHANGED if known else None


@canonical.on(ExtractStridedMetadata)
def metadata_of_cast(op: ExtractStridedMetadata, b: Rewriter) -> Replacement:
    """metadata(cast(x))  ->  metadata(x), once `static_metadata` has used what the cast knows."""
    cast = op.source.producer(Cast)
    if not cast or not getattr(cast.source.type, "strided", None):
        return None
    return with_source(op, cast.source, b)


@canonical.on(ReinterpretCast)
def reassembled_metadata(op: ReinterpretCast, b: Rewriter) -> Replacement:
    """reinterpret_cast(metadata(x))  ->  x, or else reinterpret_cast(x)"""
    meta = op.source.producer(ExtractStridedMetadata)
    if not meta:
        return None
    is_same = tuple(map(mixed.resolved, op.layout.numbers)) == meta.layout.numbers
    if is_same and not cast_mismatch(meta.source.type, op.out.type):
        return retyped(meta.source, op, b)
    return with_source(op, meta.source, b)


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


def _may_move_up(op: Dim, reshape: Op) -> bool:
    """Whether `op` runs whenever `reshape` does, with an index that is known by then."""
    earlier = op.prev if op.block is reshape.block else None
    while earlier and earlier is not reshape:
        if earlier is op.index.op or earlier.effects() is None:  # It might stop the program.
            return False
        earlier = earlier.prev
    return earlier is reshape


@canonical.on(Dim)
def dim_of_reshape(op: Dim, b: Rewriter) -> Replacement:
    """dim(reshape(x, shape), i)  ->  shape[i], read before anything can change it."""
    reshape, dim = op.source.producer(Reshape), op.dim
    if not reshape or (dim is None and not _may_move_up(op, reshape)):
        return None
    b.move_after(reshape)
    size = b.emit(Load(reshape.shape, [op.index if dim is None else b.constant(dim)]))
    return size if size.type is INDEX else b.emit(arith.IndexCast(size, returns=INDEX))
