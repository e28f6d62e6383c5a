"""A transfer accesses rows in the order of the memref's dimensions. Shuffles do the permuting."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from minimlir.dialects import arith, memref, vector
from minimlir.dialects.scf.build import build_if
from minimlir.ir import I1, AffineMap, Invalid, Value, VectorType
from minimlir.rewrite import Patterns, Replacement

from .memory import moved
from .rows import Position, Rows, positions, require_unrollable, row_type

rules = Patterns()


def axes_in_memory_order(op: vector.Transfer) -> list[int]:
    """The vector's dimensions that move through the memref, in the order of the memref's."""
    pairs = sorted((dim, axis) for axis, dim in enumerate(op.dimensions) if dim is not None)
    return [axis for _, axis in pairs]


class _Window:
    """The part of the memref that a transfer covers. It has no broadcast dimension."""

    def __init__(self, op: vector.Transfer, b: Rows) -> None:
        self.b, self.base, self.indices = b, op.base, op.indices
        type, element = op.vector_type, op.base.type.element
        self.dims = sorted(dim for dim in op.dimensions if dim is not None)
        moving = axes_in_memory_order(op)
        self.axes = [*moving, *range(len(op.dimensions), type.rank)]
        """The vector's dimension that runs along each of `dims`, and then those of an element."""
        self.type = type.with_shape(type.shape[axis] for axis in self.axes)
        self.has_rows = bool(moving) and not isinstance(element, VectorType)
        """If not, it is accessed one element of the memref at a time."""
        self.outer = self.type.static_shape[: len(moving) - self.has_rows]
        if element not in (type.element, type.with_shape(self.type.shape[len(moving) :])):
            raise Invalid(
                f"cannot be lowered: {type} is not made of the elements of {op.base.type}"
            )
        self.room = [
            None if op.in_bounds[axis] else self._room(dim, type.static_shape[axis])
            for dim, axis in zip(self.dims, moving, strict=True)
        ]
        """How many elements exist from the start on, where that may be too few."""
        self.mask = b.both(op.mask, b.masks.get(op))

    def _room(self, dim: int, needed: int) -> Value | None:
        b = self.b
        size = b.fold(memref.Dim(self.base, b.constant(dim)))
        room = b.fold(arith.SubI(size, self.indices[dim]))
        return None if (room.as_int or 0) >= needed else room

    def _exists(self, at: Position) -> Value | None:
        """Whether a position in the outer dimensions is inside the memref. None is true."""
        b, exists = self.b, None
        for index, room in zip(at, self.room, strict=False):
            if room:
                exists = b.both(exists, b.fold(arith.CmpI("slt", b.constant(index), room)))
        return exists

    def elements(self) -> Iterator[tuple[Position, list[Value], Value | None]]:
        """Each element's position in the window, its indices, and whether to access it."""
        b = self.b
        for at in positions(self.outer):
            wanted = self.mask and (b.extract(self.mask, at) if at else b.scalar(self.mask))
            yield at, moved(b, self.indices, self.dims, at), b.both(self._exists(at), wanted)

    def rows(self) -> Iterator[tuple[Value, list[Value], Value | None]]:
        """A view with the rows along its last dimension, and each row's indices and mask."""
        b, view, rank = self.b, self.base, len(self.indices)
        order = sorted(range(rank), key=lambda dim: dim == self.dims[-1])
        if order[-1] != rank - 1:
            view = b.emit(memref.Transpose(view, AffineMap.selecting(rank, order)))
        type = row_type(self.type).with_element(I1)
        within = self.room[-1] and b.emit(vector.CreateMask([self.room[-1]], returns=type))
        if not within and view.type.known.strides[-1] != 1:
            within = b.constant(True, type)  # `vector.load` takes only a stride of one.
        given = self.mask and b.rows(self.mask)
        for index, at in enumerate(positions(self.outer)):
            indices, exists = moved(b, self.indices, self.dims, at), self._exists(at)
            mask = b.both(within, exists and b.splat(exists, type.size))
            mask = b.both(mask, given[index] if given else None)
            yield view, [indices[dim] for dim in order], mask


@rules.on(vector.TransferRead)
def read(op: vector.TransferRead, b: Rows) -> Replacement:
    window = _Window(op, b)
    require_unrollable(op.out.type.size)
    parts = _load_rows(op, window, b) if window.has_rows else _load_elements(op, window, b)
    whole = b.arrange(window.type, [lane for part in parts for lane in b.lanes(part).values()])
    return b.mapped(op.out.type, whole, lambda at: (at[axis] for axis in window.axes))


def _load_rows(op: vector.TransferRead, window: _Window, b: Rows) -> Iterator[Value]:
    type = row_type(window.type)
    padding = b.splat(op.padding, type.size)
    for view, indices, mask in window.rows():
        load = mask and vector.MaskedLoad(view, indices, mask, padding)
        yield b.emit(load or vector.Load(view, indices, returns=type))


def _load_elements(op: vector.TransferRead, window: _Window, b: Rows) -> Iterator[Value]:
    for _, indices, wanted in window.elements():
        load = partial(memref.Load, op.base, indices)
        yield build_if(b, wanted, load, lambda: [op.padding]).result if wanted else b.emit(load())


@rules.on(vector.TransferWrite)
def write(op: vector.TransferWrite, b: Rows) -> Replacement:
    window = _Window(op, b)
    whole, element = b.transposed(op.value, window.axes), op.base.type.element
    if window.has_rows:
        for row, (view, indices, mask) in zip(b.rows(whole), window.rows(), strict=True):
            masked = mask and vector.MaskedStore(view, indices, mask, row)
            b.add(masked or vector.Store(row, view, indices))
    else:
        for at, indices, wanted in window.elements():
            part = whole if whole.type is element else b.extract(whole, at)
            if part.type is not element:  # No extract gives a vector of rank 0.
                part = b.emit(vector.Broadcast(part, returns=element))
            store = partial(memref.Store, part, op.base, indices)
            if wanted:
                build_if(b, wanted, store)
            else:
                b.add(store())
    return []
