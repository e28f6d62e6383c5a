"""A copy as a stack of planes, each with rows and columns. The target runs along the columns."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from minimlir.dialects import llvm, memref
from minimlir.ir import Layout, MemRefType, Value, VectorType
from minimlir.ir.types import bit_width
from minimlir.lowering.builders.numbers import (
    Index,
    Test,
    all_of,
    is_equal,
    lift,
    maximum,
    put_together,
    select,
)
from minimlir.lowering.convert.expand_copy import CopyGeometry
from minimlir.lowering.optimize.target import LINE_BYTES, Target

from .code import Code
from .layouts import likely_strides, sharpest_type, stays_in_cache

_FENCED_BYTES = 1 << 15
"""A plane must be this large for the fence after its streaming stores not to matter."""


class CopyAxis(NamedTuple):
    size: Index
    source: Index
    target: Index
    """The two strides."""


class Place(NamedTuple):
    """An element of a base buffer."""

    base: Value[MemRefType]
    offset: Index

    def plus(self, distance: Index) -> Place:
        return Place(self.base, self.offset + distance)

    def row(self, code: Code, length: Index, step: Index = 1) -> Value:
        return put_together(code, self.base, Layout(self.offset, (length,), (step,)))

    def square(self, code: Code, side: int, pitch: Index) -> Value:
        return put_together(code, self.base, Layout(self.offset, (side, side), (pitch, 1)))


class Cursor(NamedTuple):
    """Where an element comes from and goes to."""

    source: Place
    target: Place

    def along(self, axis: CopyAxis, index: Index) -> Cursor:
        return Cursor(self.source.plus(index * axis.source), self.target.plus(index * axis.target))


class Partition:
    """Cuts `size` every `step`, but leaves at least `least` for the last piece."""

    def __init__(self, plan: Plan, size: Index, step: Index, least: int = 1) -> None:
        self.size, self.step = size, step
        self.count = maximum(size - least, 0) // step + 1 if plan.is_large else 1

    def start(self, piece: Index, shift: Index = 0) -> Index:
        """`shift` moves the cuts. It must be less than `least`."""
        start = piece * self.step
        return start if shift == 0 else select(is_equal(piece, 0), 0, start + shift)

    def end(self, piece: Index, shift: Index = 0) -> Index:
        following = piece + 1
        is_last = is_equal(following, self.count)
        return select(is_last, self.size, following * self.step + shift)


class Plan:
    def __init__(self, op: memref.Copy, machine: Target) -> None:
        self.machine = machine
        self.code = code = Code(op)
        self.element = op.source.type.element
        self.element_bytes = bit_width(self.element) // 8
        self.lanes = min(machine.vector_bits // 8, LINE_BYTES) // self.element_bytes
        self.line = LINE_BYTES // self.element_bytes
        self.is_large = not stays_in_cache(op.target)
        """Whether it may be large enough for threads and streaming stores."""

        source, target = (code.fold(memref.Cast(v, returns=sharpest_type(v))) for v in op.operands)
        geometry = CopyGeometry(source, target, code)
        self.first = Cursor(*map(Place, geometry.bases, geometry.offsets))
        axes = {
            axis.dims[-1]: CopyAxis(size, *strides)
            for axis, size, strides in zip(
                geometry.axes, geometry.sizes, geometry.strides, strict=True
            )
        }
        reads, writes = map(likely_strides, op.operands)
        dims = sorted(axes, key=lambda dim: -writes[dim])
        # A source that repeats one element along the columns needs no transposing.
        faster = [dim for dim in dims if 0 < reads[dim] < reads[dims[-1]]]
        self.is_crosswise = bool(faster)
        """Whether the source runs along the rows."""
        if faster:
            dims.insert(-1, dims.pop(dims.index(min(faster, key=reads.__getitem__))))
        padding = [CopyAxis(1, 1, 1)] * (2 - len(dims))
        *self.planes, self.rows, self.columns = *padding, *(axes[dim] for dim in dims)
        self._merge()
        self.columns = self._forwards(self.columns, self.columns.target)
        if self.is_crosswise:
            self.rows = self._forwards(self.rows, self.rows.source)

    def _merge(self) -> None:
        """Lengthen the rows and columns by the axes that turn out to continue them."""
        if not self.is_large:
            return
        if not self.is_crosswise:
            self.rows, self.columns = self._absorb(self.rows, self.columns)
        for at in reversed(range(len(self.planes))):
            self.planes[at], self.columns = self._absorb(self.planes[at], self.columns)
            self.planes[at], self.rows = self._absorb(self.planes[at], self.rows)

    def _absorb(self, outer: CopyAxis, inner: CopyAxis) -> tuple[CopyAxis, CopyAxis]:
        if outer.size == 1:
            return outer, inner
        follows = all_of(
            is_equal(outer.source, inner.source * inner.size),
            is_equal(outer.target, inner.target * inner.size),
        )
        return (
            outer._replace(size=select(follows, 1, outer.size)),
            inner._replace(size=inner.size * select(follows, outer.size, 1)),
        )

    def _forwards(self, axis: CopyAxis, stride: Index) -> CopyAxis:
        """The axis, taken from its other end if `stride` is negative."""
        is_forwards = stride >= 0
        if is_forwards is True:
            return axis
        self.first = self.first.along(axis, select(is_forwards, 0, axis.size - 1))
        sign = select(is_forwards, 1, -1)
        return CopyAxis(axis.size, axis.source * sign, axis.target * sign)

    def vector(self, lanes: int) -> VectorType:
        return VectorType((lanes,), self.element)

    def address(self, place: Place) -> Index:
        start = self.code.emit(memref.ExtractAlignedPointerAsIndex(place.base))
        return lift(self.code, start) + place.offset * self.element_bytes

    def to_next_line(self, place: Place) -> Index:
        """How many elements there are from `place` to the start of a cache line."""
        return -self.address(place) % LINE_BYTES // self.element_bytes

    def streams(self, least_bytes: int, *conditions: Test) -> Test:
        """Whether to write around the cache. Lines must start at elements for that."""
        if not self.is_large or False in conditions:
            return False
        total = plane = self.rows.size * self.columns.size * self.element_bytes
        for axis in self.planes:
            total *= axis.size
        return all_of(
            *conditions,
            total >= least_bytes,
            plane >= _FENCED_BYTES,
            is_equal(self.address(self.first.target) % self.element_bytes, 0),
        )

    @contextmanager
    def tasks(
        self, outer: Partition, inner: Partition, streams: Test = False
    ) -> Iterator[tuple[Cursor, Index, Index]]:
        """Loop over the planes and their pieces. Gives the plane's corner and the two pieces."""
        code, corner = self.code, self.first
        counts = [*(axis.size for axis in self.planes), outer.count, inner.count]
        with ExitStack() as loops:
            if self.is_large:
                indices = loops.enter_context(code.parallel(counts))
            else:
                indices = [loops.enter_context(code.loop(0, count)) for count in counts]
            for axis, index in zip(self.planes, indices, strict=False):
                corner = corner.along(axis, index)
            yield corner, indices[-2], indices[-1]
            # Streaming stores are weakly ordered, and only the thread that made them can wait.
            code.choose((streams, self._fence))

    def _fence(self) -> None:
        self.code.add(llvm.Fence("seq_cst"))
