"""An access through a memref's view, or a tensor's slice, becomes an access to its source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from minimlir.dialects import affine, memref, vector
from minimlir.dialects.affine.scope import is_dim, is_symbol
from minimlir.dialects.memref.views import Lift
from minimlir.dialects.shaped import Strided
from minimlir.ir import CHANGED, Builder, Layout, Mixed, Op, Value, mixed
from minimlir.ir.interfaces import Access, Update
from minimlir.ir.layout import N, unit_layouts
from minimlir.ir.types import TensorType
from minimlir.lowering.builders.formulas import as_mixed, lift
from minimlir.rewrite import Patterns, Replacement, Rewriter, apply_greedily

from .access import Movable, Tracks, at

View = Any
"""A `memref.View`, or a `tensor.Slice`, whose dialect a program on memrefs never loads."""
aliases, subsets, _strided = Patterns(), Patterns(), Patterns()


def fold_memref_alias_ops(root: Op) -> None:
    apply_greedily(root, aliases)


def fold_subsets(root: Op) -> None:
    apply_greedily(root, subsets)


def fold_strided_views(root: Op) -> None:
    """Fold into `memref.load` and `memref.store` the views that cost no division."""
    apply_greedily(root, _strided, region_simplify="disabled")


def _coordinates(view: View, lift: Lift[N]) -> Iterator[Layout[N]]:
    """For each dimension of the source, the layout whose positions are the indices along it.

    It does not hold for a collapse, which relies on the true strides.
    """
    return (view.apply(unit, lift) for unit in unit_layouts(view.whole.type.rank))


def _tracks(view: View) -> Tracks:
    if isinstance(view, memref.CollapseShape):
        return {dim: group[0] for dim, group in enumerate(view.groups) if len(group) == 1}
    return {
        dim: source_dim
        for source_dim, layout in enumerate(_coordinates(view, mixed.extent))
        for dim, stride in enumerate(layout.strides)
        if stride == 1
    }


def _whole(view: View, tracks: Tracks) -> list[int]:
    """The dimensions that the view passes on from end to end."""
    shape = view.whole.type.shape
    if isinstance(view, memref.ExpandShape):
        return [group[0] for group in view.groups if len(group) == 1]
    if isinstance(view, Strided):
        sizes = view.static_sizes
        spanned = [d for d, size in enumerate(sizes) if isinstance(size, int) and size == shape[d]]
        return [dim for dim, source_dim in tracks.items() if source_dim in spanned]
    return list(tracks)


def _located(b: Builder, view: View, indices: Sequence[Mixed]) -> list[Mixed]:
    lifted = [lift(b, index) for index in indices]
    return [as_mixed(layout.linearize(lifted)) for layout in _coordinates(view, partial(lift, b))]


def _joined(b: Builder, view: memref.ExpandShape, access: Movable) -> Iterator[Mixed]:
    indices, sizes = access.indices(b), view.sizes
    for group in view.groups:
        digits, bounds = [indices[d] for d in group], [sizes[d] for d in group]
        yield b.fold(affine.LinearizeIndex.of(digits, bounds, access.starts_inside))


def _split(b: Builder, view: memref.CollapseShape, access: Movable) -> Iterator[Mixed]:
    if not view.groups:
        yield from [0] * view.source.type.rank
    sizes = b.add(memref.ExtractStridedMetadata(view.source)).layout.sizes
    for group, index in zip(view.groups, access.indices(b), strict=True):
        yield from b.add(affine.DelinearizeIndex.of(index, [sizes[d] for d in group])).digits


def _has_steady_steps(view: memref.View) -> bool:
    """An affine map cannot multiply two numbers that both follow a loop."""
    steps = view.dynamic_strides if isinstance(view, memref.SubView) else ()
    return all(is_symbol(step) or not is_dim(step) for step in steps)


def _is_expressible(view: memref.View, access: Movable) -> bool:
    """Whether the source's indices can be computed, and in a way that the access accepts."""
    if isinstance(view, memref.CollapseShape):
        # It divides by the sizes. Unknown ones might be 0, and are not affine symbols.
        source = view.source.type
        may_be_unknown = access.starts_inside and not access.is_affine
        return 0 not in source.shape and (source.is_static or may_be_unknown)
    if access.is_affine and not all(map(is_dim, view.operands[1:])):
        return False
    return _has_steady_steps(view)


@aliases.on(Access)
def access_of_view(op: Access, b: Rewriter) -> Replacement:
    """view(m)[i] = m[where the view finds i]"""
    access = Movable.of(op)
    view = access and access.buffer.producer(memref.View)
    if not access or not view or not _is_expressible(view, access):
        return None
    return _move(view, access, b)


def _move(view: View, access: Movable, b: Rewriter) -> Replacement:
    """Points an access to the view at what is viewed, if it can reach the same elements there."""
    tracks = _tracks(view)
    if not access.can_move(view.whole.type, tracks, _whole(view, tracks)):
        return None
    with b.located(view.loc):  # This arithmetic is what becomes of the view.
        if isinstance(view, memref.ExpandShape):
            indices = list(_joined(b, view, access))
        elif isinstance(view, memref.CollapseShape):
            indices = list(_split(b, view, access))
        else:
            indices = _located(b, view, access.indices(b))
        values = [b.index(index) for index in indices]
    before = access.op.operands
    access.move(b, view.whole, at(values), tracks)
    b.released(before)
    return CHANGED


@subsets.on(vector.TransferRead)
def read_of_slice(op: vector.TransferRead, b: Rewriter) -> Replacement:
    """read(t[a:], i) = read(t, a + i). A masked read stays on the slice, as its write must."""
    view, access = op.base.producer(Strided), None if op.mask else Movable.of(op, TensorType)
    return _move(view, access, b) if view and access and not isinstance(view, Update) else None


@subsets.on(Strided)
def insertion_of_write(op: View, b: Rewriter) -> Replacement:
    """A vector that overwrites all of what is inserted is written to the destination instead."""
    write: vector.TransferWrite | None = op.source.producer(vector.TransferWrite)
    if not isinstance(op, Update) or not write or write.reads_operand(1):
        return None
    new = write.clone()
    new.result.type = op.result.type
    if (access := Movable.of(new, TensorType)) and _move(op, access, b):
        return new
    new.erase()
    return None


@_strided.on(memref.Load, memref.Store)
def access_of_strided_view(op: memref.Load | memref.Store, b: Rewriter) -> Replacement:
    return None if op.memref.producer(memref.CollapseShape) else access_of_view(op, b)


@aliases.on(memref.SubView)
def subview_of_subview(op: memref.SubView, b: Rewriter) -> Replacement:
    """m[a:][b : b + n] = m[a + b : a + b + n], where both have steps of 1."""
    inner = op.source.producer(memref.SubView)
    if not inner or any(step != 1 for step in inner.strides + op.strides):
        return None
    tracks, sizes = _tracks(inner), inner.sizes
    for dim, size in enumerate(op.sizes):
        sizes[tracks[dim]] = size
    dropped = inner.dropped | {tracks[dim] for dim in op.dropped}
    offsets = _located(b, inner, op.offsets)
    # A slice that is known to be out of bounds is only undefined. As literals it would be invalid.
    bounds = inner.source.type.known.subview_conditions(
        [*map(mixed.extent, offsets)], [*map(mixed.extent, sizes)], [1] * len(sizes)
    )
    if any(each.is_false for each in bounds) or any(isinstance(n, int) and n < 0 for n in offsets):
        offsets = [b.index(offset) for offset in offsets]
    view: Value = b.emit(memref.SubView.of(inner.source, offsets, sizes, dropping=dropped))
    return b.fold(memref.Cast(view, returns=op.out.type))
