"""Masks that are known, and the accesses under them."""

from __future__ import annotations

from minimlir.dialects import vector
from minimlir.dialects.vector.masks import uniform_value
from minimlir.dialects.vector.memory import (
    Predicated,
    PredicatedLoad,
    PredicatedStore,
    has_contiguous_rows,
)
from minimlir.dialects.vector.shapes import UNIT_AXIS, axes
from minimlir.rewrite.canonical import canonical
from minimlir.rewrite.patterns import Replacement
from minimlir.rewrite.rewriter import Rewriter


@canonical.on(vector.CreateMask)
def create_constant_mask(op: vector.CreateMask, b: Rewriter) -> Replacement:
    """With constant sizes, or any size that is 0 or less, the mask is constant."""
    type = op.out.type
    sizes = [size for value in op.sizes if (size := value.as_int) is not None]
    if any(size <= 0 for size in sizes):
        return b.constant(0, type)
    if len(sizes) < len(op.sizes) or type.scalable:
        return None
    return vector.ConstantMask(tuple(map(min, sizes, type.static_shape or (1,))), returns=type)


@canonical.on(vector.ConstantMask)
def splat_uniform_mask(op: vector.ConstantMask, b: Rewriter) -> Replacement:
    """A mask that sets every lane, or none, is a splat."""
    is_full = list(op.sizes) == [axis.size for axis in axes(op.out.type) or [UNIT_AXIS]]
    return b.constant(is_full, op.out.type) if is_full or not any(op.sizes) else None


@canonical.on(vector.Mask)
def unmask(op: vector.Mask, b: Rewriter) -> Replacement:
    """A mask that is all true, or that has nothing to act on, does nothing."""
    if uniform_value(op.mask) or not (op.masked or op.pass_thru):
        return b.inline(op.body.entry)
    return None


@canonical.on(Predicated, vector.Transfer)
def access_no_lane(op: Predicated | vector.Transfer, b: Rewriter) -> Replacement:
    """Under a false mask, a load gives its fallback and a store does nothing."""
    if not op.mask or uniform_value(op.mask) is not False or isinstance(op.parent, vector.Mask):
        return None
    if isinstance(op, vector.TransferRead):
        is_lane = op.padding.type is op.out.type.element
        return vector.Broadcast(op.padding, returns=op.out.type) if is_lane else None
    if isinstance(op, PredicatedLoad | vector.Gather):
        return op.pass_thru
    return [op.base] * len(op.results)


@canonical.on(PredicatedLoad, PredicatedStore)
def access_every_lane(op: PredicatedLoad | PredicatedStore, b: Rewriter) -> Replacement:
    """Under a true mask, an access to a contiguous row is a plain one."""
    base = op.base.type
    is_row = op.vector_type.rank == 1 and base.rank and has_contiguous_rows(base)
    if not (is_row and uniform_value(op.mask)):
        return None
    if isinstance(op, PredicatedLoad):
        return vector.Load(op.base, op.indices, alignment=op.alignment, returns=op.out.type)
    return vector.Store(op.value, op.base, op.indices, alignment=op.alignment)
