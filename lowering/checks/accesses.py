"""Which elements each op touches. Each rule gives `Box`es, and may add ops to find them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product as points
from typing import NamedTuple

from minimlir.dialects import arith, memref, vector
from minimlir.ir import I64, INDEX, DenseAttr, IntegerAttr, MemRefType, Value, VectorType
from minimlir.ir.layout import Condition, product, row_major
from minimlir.ir.types import bit_width
from minimlir.lowering.builders.numbers import Index, Number, minimum
from minimlir.rewrite import Patterns

from .checker import Checker, Exemptions
from .scalars import flattened

scalar_boxes, vector_boxes = Patterns(), Patterns()
_FAR = 2**62


class Box(NamedTuple):
    """The elements of `buffer` from the indices `first` to `last`, unless there are none."""

    buffer: Value[MemRefType]
    first: Sequence[Index]
    last: Sequence[Index]
    unless: Exemptions = ()

    def require_in_bounds(self, b: Checker) -> None:
        """Check that the box lies within its buffer's sizes."""
        shape = b.shape(self.buffer)
        for corner in [self.first] if self.first is self.last else [self.first, self.last]:
            b.require_all(shape.access_conditions(corner), self.buffer, unless=self.unless)


def whole(buffer: Value[MemRefType], b: Checker) -> Box:
    """The box of all of a buffer's elements."""
    sizes = b.shape(buffer).sizes
    return Box(buffer, [0] * len(sizes), [n - 1 for n in sizes], tuple((n, 0) for n in sizes))


@scalar_boxes.on(memref.Load, memref.Store, memref.AtomicRMW, memref.GenericAtomicRMW)
def one_element(op: memref.Access, b: Checker) -> Box:
    """The box of a scalar load or store."""
    indices = [*map(b.lift, op.indices)]
    return Box(op.memref, indices, indices)


def _reduce(kind: str, lanes: Value, mask: Value, otherwise: int, b: Checker) -> Index:
    """Of the 64-bit `lanes` where `mask` is true."""
    chosen = b.emit(arith.Select(mask, lanes, b.constant(otherwise, lanes.type)))
    return b.lift(b.emit(vector.Reduction(kind, flattened(chosen, b), returns=I64)))


def _true_range(lanes: Value, mask: Value, b: Checker) -> tuple[Index, Index]:
    return _reduce("minsi", lanes, mask, _FAR, b), _reduce("maxsi", lanes, mask, -_FAR, b)


def _true_coordinates(mask: Value[VectorType], b: Checker) -> Iterator[tuple[Index, Index]]:
    """For each dimension of the mask, the least and the greatest coordinate of a true lane."""
    type = mask.type.with_element(I64)
    for axis in range(type.rank):
        numbers = [
            IntegerAttr.of(point[axis], I64) for point in points(*map(range, type.static_shape))
        ]
        yield _true_range(b.constant(DenseAttr.of_scalars(type, numbers), type), mask, b)


def _mask_of(op: vector.Access, b: Checker) -> Value | None:
    """Its own mask, and that of a `vector.mask` around it."""
    own: Value | None = getattr(op, "mask", None)
    outer = op.parent.mask if isinstance(op.parent, vector.Mask) else None
    return b.emit(arith.AndI(own, outer)) if own and outer else own or outer


def _lanes_box(op: vector.Access, lengths: dict[int, int], b: Checker) -> Box:
    """`lengths` has the number of lanes along each dimension of the memref that they run along."""
    first = [*map(b.lift, op.indices)]
    last = [*first]
    unless: Exemptions = ()
    spans: list[tuple[Index, Index]] = [(0, lengths[dim] - 1) for dim in sorted(lengths)]
    if mask := _mask_of(op, b):
        ones = b.constant(1, mask.type.with_element(I64))
        spans = [*_true_coordinates(mask, b)][max(0, mask.type.rank - len(lengths)) :]
        unless = ((_reduce("maxsi", ones, mask, 0, b), 0),)
    for dim, (low, high) in zip(sorted(lengths), spans, strict=False):
        first[dim], last[dim] = first[dim] + low, first[dim] + high
    return Box(op.base, first, last, unless)


@vector_boxes.on(vector.Load, vector.Store, vector.MaskedLoad, vector.MaskedStore)
def rows(op: vector.Access, b: Checker) -> Box:
    base = op.base.type
    shape = () if isinstance(base.element, VectorType) else op.vector_type.static_shape
    return _lanes_box(op, dict(zip(range(base.rank)[::-1], shape[::-1], strict=False)), b)


@vector_boxes.on(vector.Transfer)
def transferred(op: vector.Transfer, b: Checker) -> Box:
    """The box of a transfer. A dimension that is not marked in-bounds stops at its end."""
    axes = [*zip(op.dimensions, op.vector_type.static_shape, op.in_bounds, strict=False)]
    box = _lanes_box(op, {dim: length for dim, length, _ in axes if dim is not None}, b)
    last, unless = [*box.last], box.unless
    for dim, _, in_bounds in axes:
        if dim is not None and not in_bounds:
            size = b.size(op.base, dim)
            last[dim] = minimum(last[dim], size - 1)
            unless += ((minimum(box.first[dim], size) - size, 0),)
    return box._replace(last=last, unless=unless)


@vector_boxes.on(vector.ExpandLoad, vector.CompressStore)
def packed(op: vector.ExpandLoad | vector.CompressStore, b: Checker) -> Box:
    count = _reduce("add", b.constant(1, op.mask.type.with_element(I64)), op.mask, 0, b)
    first = [*map(b.lift, op.indices)]
    return Box(op.base, first, [*first[:-1], *(i + count - 1 for i in first[-1:])], ((count, 0),))


@vector_boxes.on(vector.Gather, vector.Scatter)
def scattered(op: vector.Gather | vector.Scatter, b: Checker) -> Box:
    """The box of a gather or scatter, whose offsets may run on into other rows."""
    offsets, mask = op.offsets, _mask_of(op, b) or op.mask
    if offsets.type.element is not I64:
        is_index = offsets.type.element is INDEX
        is_narrow = bit_width(offsets.type) < 64
        cast = arith.IndexCast if is_index else arith.ExtSI if is_narrow else arith.TruncI
        offsets = b.emit(cast(offsets, returns=offsets.type.with_element(I64)))
    low, high = _true_range(offsets, mask, b)
    start, unless = [*map(b.lift, op.indices)], ((low, _FAR),)
    if len(start) == 1:
        return Box(op.base, [start[0] + low], [start[0] + high], unless)
    sizes = b.shape(op.base).sizes
    position, count = row_major(sizes).linearize(start), product(sizes)
    message = "element {0} is out of bounds for a memref of {1} elements"
    ends: list[Condition[Number]] = [
        Condition(0, "<=", position + low, message, (position + low, count)),
        Condition(position + high, "<", count, message, (position + high, count)),
    ]
    b.require_all(ends, op.base, unless=unless)
    return whole(op.base, b)._replace(unless=unless)
