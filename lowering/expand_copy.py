"""Rewrites a strided `memref.copy` as loops over as few dimensions as its types allow."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from minimlir.dialects import arith, memref, scf
from minimlir.ir import DYNAMIC, Block, Builder, Extent, Layout, MemRefType, Mixed, Op, Value
from minimlir.ir.affine import fits_index

_SHORT_ROW = 16
"""Fewer elements than this do not repay a call to `memmove`."""


class Axis(NamedTuple):
    """Dimensions that both sides step through evenly, outermost first, so one loop serves them."""

    dims: list[int]
    strides: list[Extent]
    """In the source and in the target."""


def copy_axes(source: MemRefType, target: MemRefType) -> list[Axis]:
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

    return [Axis(group, [stride(source, group[-1]), stride(target, group[-1])]) for group in groups]


def is_one_run(op: memref.Copy) -> bool:
    """Whether the types show that a ranked copy moves one stretch of memory."""
    sizes = op.source.type.known.refined(op.target.type.known).sizes
    if not fits_index(math.prod(size for size in sizes if isinstance(size, int) and size)):
        raise op.error("copies more elements than 64 bits can count")
    axes = copy_axes(op.source.type, op.target.type)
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
            _Loops(op.source, op.target, b).build()
            op.erase()


def _with_shape(value: Value, shape: tuple[Extent, ...], b: Builder) -> Value:
    if isinstance(value.type, MemRefType):
        return value
    scalar = MemRefType((), value.type.element, None, value.type.space)
    type = scalar.with_layout(Layout(DYNAMIC, shape, (DYNAMIC,) * len(shape)))
    return b.emit(memref.Cast(value, returns=type))


class Walk:
    """The numbers that take a ranked copy along its `axes`. Pairs are of source and target."""

    def __init__(self, source: Value[MemRefType], target: Value[MemRefType], b: Builder) -> None:
        self.b = b
        self.axes = copy_axes(source.type, target.type)
        self.sides = [b.add(memref.ExtractStridedMetadata(value)) for value in (source, target)]
        layouts = [side.layout for side in self.sides]
        sizes = layouts[0].refined(target.type.known).sizes
        self.sizes = [reduce(self._times, (sizes[dim] for dim in axis.dims)) for axis in self.axes]
        self.offsets: list[Mixed] = [layout.offset for layout in layouts]
        self.strides: list[list[Mixed]] = [
            [
                known if isinstance(known, int) else layout.strides[axis.dims[-1]]
                for known, layout in zip(axis.strides, layouts, strict=True)
            ]
            for axis in self.axes
        ]

    def _times(self, a: Mixed, b: Mixed) -> Mixed:
        if isinstance(a, int) and isinstance(b, int):
            return a * b
        return self.b.fold(arith.MulI(self.b.index(a), self.b.index(b)))


class _Loops(Walk):
    def build(self) -> None:
        """Rows go whole if they are dense. One test before the loops settles what types do not."""
        b, length, steps = self.b, self.sizes[-1], self.strides[-1]
        if any(isinstance(step, int) and step != 1 for step in steps):
            self._nest(self._copy_elements)
            return
        tests = [arith.CmpI("eq", s, b.constant(1)) for s in steps if isinstance(s, Value)]
        if isinstance(length, Value):  # A row of known length needs no call, however short.
            tests.append(arith.CmpI("sge", length, b.constant(_SHORT_ROW)))
        if not tests:
            self._nest(self._copy_row)
            return
        by_rows = reduce(lambda x, y: b.emit(arith.AndI(x, y)), [*map(b.emit, tests)])
        scf.build_if(
            b, by_rows, lambda: self._nest(self._copy_row), lambda: self._nest(self._copy_elements)
        )

    def _loop(self, size: Mixed) -> Value:
        """Add a loop and move the builder into it. Gives its index."""
        b = self.b
        loop = scf.build_for(b, b.index(0), b.index(size), b.index(1), (), lambda _: None)
        body: Block = loop.body.entry
        b.move_before(body.terminator)
        return body.arguments[0]

    def _nest(self, copy: Callable[[Sequence[Mixed]], None]) -> None:
        b, offsets = self.b, self.offsets
        with b.at(b.block, b.before):
            for size, strides in zip(self.sizes[:-1], self.strides, strict=False):
                index = self._loop(size)
                offsets = [
                    b.fold(arith.AddI(b.index(self._times(index, stride)), b.index(offset)))
                    for offset, stride in zip(offsets, strides, strict=True)
                ]
            copy(offsets)

    def _rows(self, offsets: Sequence[Mixed], steps: Sequence[Mixed]) -> list[Value]:
        length = self.sizes[-1]
        return [
            memref.ReinterpretCast.emit(self.b, side.base, Layout(offset, (length,), (step,)))
            for side, offset, step in zip(self.sides, offsets, steps, strict=True)
        ]

    def _copy_row(self, offsets: Sequence[Mixed]) -> None:
        self.b.add(memref.Copy(*self._rows(offsets, (1, 1))))

    def _copy_elements(self, offsets: Sequence[Mixed]) -> None:
        source, target = self._rows(offsets, self.strides[-1])
        index = [self._loop(self.sizes[-1])]
        self.b.add(memref.Store(self.b.emit(memref.Load(source, index)), target, index))
