"""What the ops that made a memref show of it, beyond its type."""

from __future__ import annotations

from minimlir.dialects import memref
from minimlir.ir import DYNAMIC, Layout, MemRefType, Mixed, Value, mixed
from minimlir.ir.constraints import STRIDED_MEMREF
from minimlir.ir.layout import Dynamic, first_fault, product
from minimlir.ir.traits import LOOP
from minimlir.ir.types import bit_width
from minimlir.lowering.analysis.flow import lineage, viewed
from minimlir.lowering.analysis.origins import stride_order

_SMALL_BYTES = 1 << 18
_LARGE = 1 << 20
"""Stands for an unknown size in a guess."""


def _views(value: Value[MemRefType]) -> list[Value[MemRefType]]:
    """The chain of strided views and casts that ends in `value`, from its start."""
    chain = [value]
    for source in lineage(value)[1:]:
        is_view = isinstance(chain[-1].op, memref.View | memref.Cast | memref.AssumeAlignment)
        if not is_view or not STRIDED_MEMREF.accepts(source.type):
            break
        chain.append(source)
    return chain[::-1]


def sharpest_type(value: Value[MemRefType]) -> MemRefType:
    first, *rest = _views(value)
    layout = first.type.known
    for each in rest:
        if view := each.producer(memref.View):
            layout = view.apply(layout, lambda item: mixed.extent(mixed.resolved(item)))
        layout = layout.refined(each.type.known)
    if first_fault(layout.size_conditions()):  # No type can state a negative size.
        return value.type
    # The identity says more than any strides can, when sizes are dynamic.
    return value.type.with_layout(layout) if value.type.layout else value.type


def likely_strides(value: Value[MemRefType]) -> list[int]:
    """Numbers that are probably in the order of the strides' magnitudes."""
    first, *rest = _views(value)
    order = stride_order(first)[::-1]
    strides = tuple(_LARGE ** (1 + order.index(dim)) for dim in range(first.type.rank))
    layout: Layout[Dynamic] = Layout(0, (_LARGE,) * len(order), strides).refined(first.type.known)

    def guess(item: Mixed) -> int:
        return item if isinstance(item, int) else 2

    for each in rest:
        if view := each.producer(memref.View):
            layout = view.apply(layout, guess)
        layout = layout.refined(each.type.known)
    return [abs(stride) for stride in layout.strides if isinstance(stride, int)]


def stays_in_cache(target: Value[MemRefType]) -> bool:
    """Whether it is small, or a panel that a loop allocates to read straight away."""
    whole = viewed(target)
    for type in target.type, whole.type:
        size = product(type.shape) if isinstance(type, MemRefType) and type.rank else DYNAMIC
        if isinstance(size, int) and size * bit_width(target.type) <= 8 * _SMALL_BYTES:
            return True
    return (
        isinstance(whole.op, memref.Allocation)
        and whole.type.shape[-1:] != (DYNAMIC,)
        and any(outer.traits & LOOP for outer in whole.op.ancestors())
    )
