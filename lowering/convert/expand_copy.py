"""Rewrites a strided `memref.copy` as loops over as few dimensions as its types allow."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from minimlir.dialects import memref, scf
from minimlir.ir import DYNAMIC, Builder, Extent, Layout, MemRefType, Op, Value
from minimlir.ir.affine import fits_index
from minimlir.ir.layout import product
from minimlir.lowering.builders.loops import enter_loop
from minimlir.lowering.builders.numbers import (
    Index,
    all_of,
    as_mixed,
    is_equal,
    lift,
    put_together,
    take_apart,
    value_of,
)
from minimlir.lowering.builders.overlap import copy_safely

_SHORT_ROW = 16
"""Fewer elements than this do not repay a call to `memmove`."""


class DimGroup(NamedTuple):
    """Dimensions that both sides step through evenly, outermost first, so one loop serves them."""

    dims: list[int]
    strides: list[Extent]
    """In the source and in the target."""


def _copy_axes(source: MemRefType, target: MemRefType) -> list[DimGroup]:
    """In the order of the target's memory, where that is known. Sizes of 1 need no loop."""
    sizes = source.known.refined(target.known).sizes
    dims = [dim for dim, size in enumerate(sizes) if size != 1]
    known = {dim: abs(s) for dim in dims if isinstance(s := target.known.strides[dim], int)}
    if len(known) == len(dims):
        dims.sort(key=lambda dim: -known[dim])

    def follows(type: MemRefType, outer: int, inner: int) -> bool:
        if not type.layout:
            return outer < inner and all(size == 1 for size in sizes[outer + 1 : inner])
        strides = type.known.strides
        return strides[outer] is not DYNAMIC and strides[outer] == strides[inner] * sizes[inner]

    groups: list[list[int]] = []
    for dim in dims:
        if groups and all(follows(type, groups[-1][-1], dim) for type in (source, target)):
            groups[-1].append(dim)
        else:
            groups.append([dim])

    def stride(type: MemRefType, dim: int) -> Extent:
        is_last = not type.layout and all(size == 1 for size in sizes[dim + 1 :])
        return 1 if is_last else type.known.strides[dim]

    return [
        DimGroup(group, [stride(source, group[-1]), stride(target, group[-1])]) for group in groups
    ]


def is_one_run(op: memref.Copy) -> bool:
    """Whether the types show that a ranked copy moves one stretch of memory."""
    sizes = op.source.type.known.refined(op.target.type.known).sizes
    if not fits_index(math.prod(size for size in sizes if isinstance(size, int) and size)):
        raise op.error("copies more elements than 64 bits can count")
    return _is_one_run(op.source.type, op.target.type)


def _is_one_run(source: MemRefType, target: MemRefType) -> bool:
    axes = _copy_axes(source, target)
    return len(axes) < 2 and all(axis.strides == [1, 1] for axis in axes)


def expand_copies(root: Op) -> None:
    """Only copies of one run, and those between two unranked memrefs, are left."""
    for op in root.find(memref.Copy):
        ranked = [value.type for value in op.operands if isinstance(value.type, MemRefType)]
        if not ranked or not all(type.strided for type in ranked):
            continue
        b = Builder().move_before(op)
        op.set_operands([_with_shape(value, ranked[0].shape, b) for value in op.operands])
        if not is_one_run(op):
            copy_safely(op, partial(_copy_apart, b=b), b)
            op.erase()


def _copy_apart(source: Value, target: Value, b: Builder) -> None:
    if _is_one_run(source.type, target.type):
        b.add(memref.Copy(source, target))
    else:
        _Loops(source, target, b).build()


def _with_shape(value: Value, shape: tuple[Extent, ...], b: Builder) -> Value:
    if isinstance(value.type, MemRefType):
        return value
    scalar = MemRefType((), value.type.element, None, value.type.space)
    type = scalar.with_layout(Layout(DYNAMIC, shape, (DYNAMIC,) * len(shape)))
    return b.emit(memref.Cast(value, returns=type))


class CopyGeometry:
    """A ranked copy's size along each of its `axes`. Bases, offsets and each axis's strides come
    in pairs: the source's, then the target's."""

    def __init__(self, source: Value[MemRefType], target: Value[MemRefType], b: Builder) -> None:
        self.b = b
        self.axes = _copy_axes(source.type, target.type)
        sides = take_apart(b, source), take_apart(b, target)
        self.bases, layouts = [base for base, _ in sides], [layout for _, layout in sides]
        sizes = layouts[0].refined(target.type.known).sizes
        self.sizes = [product(sizes[dim] for dim in axis.dims) for axis in self.axes]
        self.offsets = [layout.offset for layout in layouts]
        self.strides = [
            [
                known if isinstance(known, int) else layout.strides[axis.dims[-1]]
                for known, layout in zip(axis.strides, layouts, strict=True)
            ]
            for axis in self.axes
        ]


class _Loops(CopyGeometry):
    def build(self) -> None:
        """Rows go whole if they are dense. One test before the loops settles what types do not."""
        length, steps = self.sizes[-1], self.strides[-1]
        by_rows = partial(self._nest, self._copy_row)
        by_elements = partial(self._nest, self._copy_elements)
        if any(isinstance(step, int) and step != 1 for step in steps):
            by_elements()
            return
        are_dense = [is_equal(step, 1) for step in steps]
        # A row of known length needs no call, however short.
        test = all_of(*are_dense, isinstance(length, int) or length >= _SHORT_ROW)
        if test is True:
            by_rows()
        else:
            scf.build_if(self.b, value_of(self.b, test), by_rows, by_elements)

    def _nest(self, copy: Callable[[Sequence[Index]], None]) -> None:
        b, offsets = self.b, self.offsets
        with b.at(b.block, b.before):
            for size, strides in zip(self.sizes[:-1], self.strides, strict=False):
                index = lift(b, enter_loop(b, 0, as_mixed(size)).induction)
                offsets = [index * by + start for start, by in zip(offsets, strides, strict=True)]
            copy(offsets)

    def _rows(self, offsets: Sequence[Index], steps: Sequence[Index]) -> list[Value]:
        return [
            put_together(self.b, base, Layout(offset, (self.sizes[-1],), (step,)))
            for base, offset, step in zip(self.bases, offsets, steps, strict=True)
        ]

    def _copy_row(self, offsets: Sequence[Index]) -> None:
        self.b.add(memref.Copy(*self._rows(offsets, (1, 1))))

    def _copy_elements(self, offsets: Sequence[Index]) -> None:
        b, (source, target) = self.b, self._rows(offsets, self.strides[-1])
        index = [enter_loop(b, 0, as_mixed(self.sizes[-1])).induction]
        b.add(memref.Store(b.emit(memref.Load(source, index)), target, index))
