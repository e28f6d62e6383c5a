"""Converts between the interpreter's values and those that compiled functions take and give."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from minimlir.interpreter.memory import Buffer, MemRef
from minimlir.interpreter.values import Array, Complex, Point, fit, from_bits, size_of, to_bits
from minimlir.ir import I1, IntegerType, Type
from minimlir.jit.boundary.dtypes import dtypes_of


@dataclass
class Contents:
    """The initial cells of an argument's buffer. Each is drawn when it is first read."""

    draw: Callable[[int], Any]
    cells: dict[int, Any]
    data: bytes | None = None
    """All of the cells, if they were made at once."""

    def __call__(self, cell: int) -> Any:
        if cell not in self.cells:
            self.cells[cell] = self.draw(cell)
        return self.cells[cell]

    @classmethod
    def of(cls, data: bytes, scalar: Type) -> Contents:
        size = size_of(scalar)
        return cls(lambda cell: decode(data[cell * size : (cell + 1) * size], scalar), {}, data)


def contents_of(buffer: Buffer) -> Contents:
    assert isinstance(buffer.initial, Contents)
    return buffer.initial


def buffers_of(values: Iterable[Any]) -> list[Buffer]:
    """The distinct buffers of the memrefs among `values`."""
    return [*dict.fromkeys(each.buffer for each in values if isinstance(each, MemRef))]


def encode(value: Any, type: Type) -> bytes:
    return to_bits(value, type).to_bytes(size_of(type), "little")


def decode(data: bytes, type: Type) -> Any:
    return from_bits(int.from_bytes(data, "little"), type)


class View(NamedTuple):
    """A memref as NumPy describes it, in bytes, apart from its memory."""

    buffer: int
    dtype: np.dtype[Any]
    start: int
    sizes: Point
    strides: list[int]

    def on(self, memories: list[Array]) -> Array:
        return np.ndarray(self.sizes, self.dtype, memories[self.buffer], self.start, self.strides)


def to_python(value: Any, type: Type, buffers: list[Buffer]) -> Any:
    """A number or a `View` of one of `buffers`. Raises if Python has no such value."""
    if isinstance(value, MemRef):
        if value.remap or not dtypes_of(value.element):
            raise TypeError(f"NumPy has no {type}")
        dtype = dtypes_of(value.element)[0]
        start = 0 if 0 in value.sizes else (value.base + value.offset) * dtype.itemsize
        strides = [stride * dtype.itemsize for stride in value.strides]
        return View(buffers.index(value.buffer), dtype, start, value.sizes, strides)
    if isinstance(value, Complex):
        return complex(value.real, value.imag)
    if type is I1 or (isinstance(type, IntegerType) and type.sign == "u"):
        return to_bits(value, type)
    if isinstance(value, float) and to_bits(float(value), type) != to_bits(value, type):
        raise ValueError("a Python float does not carry this NaN's bits")
    return float(value) if isinstance(value, float) else value


def from_python(value: Any, type: Type) -> Any:
    """A Python number as the interpreter's scalar."""
    return Complex(value.real, value.imag) if isinstance(value, complex) else fit(value, type)
