"""Buffers, and the memrefs that view them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from minimlir.ir import I1, I8, Op, Type, VectorType
from minimlir.ir.diagnostics import listed

from .stops import Undefined, Unsupported, require
from .values import Point, Poison, array_of, from_bits, points, signed, size_of, to_bits

_MOST_LANES_IN_AN_ELEMENT = 1 << 14
"""A load of a memref's element counts as one step."""


@dataclass(eq=False)
class Buffer:
    """An allocation: a row of cells, each of which holds one scalar."""

    scalar: Type
    length: int
    kind: Literal["heap", "stack", "global", "constant"]
    origin: Op | None = None
    cells: dict[int, Any] = field(default_factory=dict)
    """Those that have been written. A buffer of any size costs nothing until it is used."""
    initial: Callable[[int], Any] | None = None
    ending: str = ""
    """Why it may no longer be used."""
    on_write: Callable[[Buffer, int, Any], None] | None = None

    def require_alive(self) -> None:
        if self.ending:
            origin = (self.origin, "it was allocated here") if self.origin else None
            raise Undefined(f"it uses a buffer after {self.ending}", origin)

    def _require_cell(self, at: int) -> None:
        if self.ending or not 0 <= at < self.length:
            self.require_alive()
            raise Undefined(f"it reaches element {at} of a buffer of {self.length}")

    def read(self, at: int) -> Any:
        self._require_cell(at)
        return self.peek(at)

    def peek(self, at: int) -> Any:
        if at in self.cells:
            return self.cells[at]
        return self.initial(at) if self.initial else Poison("uninitialised memory", self.origin)

    def write(self, at: int, value: Any) -> None:
        self._require_cell(at)
        if self.kind == "constant":
            raise Undefined("it writes to a constant global or another read-only buffer")
        if self.on_write:
            self.on_write(self, at, value)
        self.cells[at] = value


def scalars_in(element: Type) -> tuple[Type, int]:
    """The type and the number of the scalars in one element of a memref."""
    if isinstance(element, VectorType):
        if element.scalable or element.size > _MOST_LANES_IN_AN_ELEMENT:
            raise Unsupported(str(element))
        return element.element, element.size
    return element, 1


def require_inside(point: Sequence[int], sizes: Sequence[int]) -> None:
    for dim, size in enumerate(sizes):
        if not 0 <= (index := point[dim]) < size:
            raise Undefined(f"index {index} is out of bounds for dimension {dim} of size {size}")


def dense_strides(sizes: Sequence[int]) -> Point:
    return tuple(math.prod(sizes[dim + 1 :]) for dim in range(len(sizes)))


@dataclass(frozen=True)
class MemRef:
    """Element `i` is number `offset + sum(i * strides)`, counting from the buffer's cell `base`."""

    buffer: Buffer
    element: Type
    offset: int
    sizes: Point
    strides: Point
    base: int = 0
    remap: Callable[[Point], Point] | None = None
    """A layout that is not strided. It applies to the indices before the strides do."""

    @property
    def shape(self) -> Point:
        """Its sizes, by the name that a tensor's have."""
        return self.sizes

    def viewed(self, offset: int, sizes: Sequence[int], strides: Sequence[int]) -> MemRef:
        require(min(sizes, default=0) >= 0, "the sizes [{}] are negative", listed(sizes))
        return replace(self, offset=offset, sizes=tuple(sizes), strides=tuple(strides))

    def points(self) -> Iterator[Point]:
        return points(self.sizes)

    def holds(self, point: Sequence[int]) -> bool:
        return all(0 <= index < size for index, size in zip(point, self.sizes, strict=True))

    def position(self, point: Sequence[int]) -> int:
        require_inside(point, self.sizes)
        point = self.remap(tuple(point)) if self.remap else point
        position: int = sum(map(operator.mul, point, self.strides), self.offset)
        return position

    def load(self, point: Sequence[int]) -> Any:
        return self.load_at(self.position(point))

    def store(self, point: Sequence[int], value: Any) -> None:
        self.store_at(self.position(point), value)

    def load_at(self, position: int) -> Any:
        if not isinstance(self.element, VectorType):
            return self._read(position, self.element)
        scalar, count = scalars_in(self.element)
        lanes = (self._read(position * count + lane, scalar) for lane in range(count))
        return array_of(lanes, self.element.static_shape)

    def store_at(self, position: int, value: Any) -> None:
        if not isinstance(self.element, VectorType):
            self._write(position, self.element, value)
            return
        scalar, count = scalars_in(self.element)
        for lane, item in enumerate(value.flat):
            self._write(position * count + lane, scalar, item)

    def _bytes(self, number: int, scalar: Type) -> range:
        """The cells of a scalar that `memref.view` has laid over bytes."""
        assert self.buffer.scalar is I8
        size = size_of(scalar)
        return range(self.base + number * size, self.base + (number + 1) * size)

    def _read(self, number: int, scalar: Type) -> Any:
        if scalar is self.buffer.scalar:
            return self.buffer.read(self.base + number)
        parts = [self.buffer.read(at) for at in self._bytes(number, scalar)]
        if poison := [part for part in parts if isinstance(part, Poison)]:
            return poison[0]
        bits = int.from_bytes(bytes(part % 256 for part in parts), "little")
        return from_bits(bits != 0 if scalar is I1 else bits, scalar)

    def _write(self, number: int, scalar: Type, value: Any) -> None:
        if scalar is self.buffer.scalar:
            self.buffer.write(self.base + number, value)
            return
        for byte, at in enumerate(self._bytes(number, scalar)):
            is_poison = isinstance(value, Poison)
            self.buffer.write(
                at, value if is_poison else signed(to_bits(value, scalar) >> 8 * byte, 8)
            )


def allocate(
    element: Type,
    sizes: Sequence[int],
    kind: Literal["heap", "stack", "global", "constant"],
    origin: Op | None = None,
    offset: int = 0,
    strides: Sequence[int] | None = None,
) -> MemRef:
    """A new buffer that is just long enough for the layout."""
    strides = dense_strides(sizes) if strides is None else strides
    steps = [(size - 1) * stride for size, stride in zip(sizes, strides, strict=True)]
    first = min(0, offset + sum(step for step in steps if step < 0))
    last = offset + sum(step for step in steps if step > 0)
    scalar, count = scalars_in(element)
    buffer = Buffer(scalar, 0 if 0 in sizes else (last + 1 - first) * count, kind, origin)
    return MemRef(buffer, element, 0, (), (), -first * count).viewed(offset, sizes, strides)
