"""NumPy arrays as memref arguments: checked against the type, and never copied."""

from __future__ import annotations

import ctypes
import struct
from functools import lru_cache

import numpy as np
from numpy.lib.array_utils import byte_bounds

from minimlir.ir import Dynamic, Layout, MemRefType, Type
from minimlir.ir.layout import first_fault, row_major
from minimlir.ir.types import AnyMemRefType
from minimlir.jit.descriptor import WORD, Array, Descriptor, Memory, size_of, unpack_unranked

from .dtypes import dtypes_of

BORROWED = 0
"""The allocated pointer of an argument. Null, so that `dealloc` leaves NumPy's memory alone."""


class ArraySlot:
    offset: int

    def __init__(self, type: AnyMemRefType) -> None:
        self.type = type
        self.dtypes = dtypes_of(type.element)
        self.ranked = type if isinstance(type, MemRefType) else None
        self.size = 2 * WORD if self.ranked is None else size_of(self.ranked.rank)

    def pack(self, value: object, keep: list[object]) -> bytes:
        assert isinstance(value, np.ndarray)  # See `as_array`.
        address = value.ctypes.data
        self._check_elements(value, address)
        offset, numbers = _fit(self.ranked, value.shape, value.strides, value.itemsize)
        start = address - offset * value.itemsize
        if offset and value.size:
            _check_offset(value, offset)
        descriptor = struct.pack("PP", BORROWED, start) + numbers
        if self.ranked is not None:
            return descriptor
        keep.append(copy := ctypes.create_string_buffer(descriptor))
        return struct.pack("qP", value.ndim, ctypes.addressof(copy))

    def unpack(self, frame: bytes) -> Descriptor:
        data = frame[self.offset :]
        if self.ranked is None:
            return Descriptor.at(*unpack_unranked(data))
        return Descriptor.unpack(data, self.ranked.rank)

    def _check_elements(self, array: Array, address: int) -> None:
        dtype = array.dtype
        if dtype not in self.dtypes:
            expected = " or ".join(map(str, self.dtypes))
            if not dtype.isnative and dtype.newbyteorder("=") in self.dtypes:
                raise TypeError(f"expected {expected} in native byte order, got {dtype.str}")
            raise TypeError(f"expected dtype {expected}, got {dtype}")
        if address % dtype.alignment and array.size:
            raise ValueError(
                f"expected an alignment of {dtype.alignment} bytes, "
                f"got the misaligned address {address:#x}"
            )


@lru_cache(maxsize=256)
def _fit(
    type: MemRefType | None, sizes: tuple[int, ...], byte_strides: tuple[int, ...], itemsize: int
) -> tuple[int, bytes]:
    """The offset to pass, and the packed numbers of the layout, if the type allows this one."""
    if type is not None and len(sizes) != type.rank:
        raise ValueError(f"expected rank {type.rank}, got rank {len(sizes)} with shape {sizes}")
    layout = _element_layout(sizes, byte_strides, itemsize)
    if type is not None:
        claimed = layout.refined(type.known)
        if type.layout is None:
            claimed = row_major(claimed.sizes)
        if fault := first_fault(layout._replace(offset=claimed.offset).match_conditions(claimed)):
            raise ValueError(fault)
        layout = claimed
    assert isinstance(layout.offset, int)
    return layout.offset, struct.pack(f"{len(layout.numbers)}q", *layout.numbers)


def _element_layout(
    sizes: tuple[int, ...], byte_strides: tuple[int, ...], itemsize: int
) -> Layout[Dynamic]:
    """A stride that cannot matter, which NumPy leaves arbitrary, is that of a fresh buffer."""
    fresh: Layout[Dynamic] = row_major(sizes)
    strides = [*fresh.strides]
    for dim, (size, step) in enumerate(zip(sizes, byte_strides, strict=True)):
        if size != 1 and 0 not in sizes:
            strides[dim], excess = divmod(step, itemsize)
            if excess:
                raise ValueError(
                    f"dimension {dim} has a stride of {step} bytes, not a multiple of {itemsize}: "
                    "its elements are out of alignment"
                )
    return fresh._replace(strides=tuple(strides))


def _check_offset(array: Array, offset: int) -> None:
    """A type with a static offset lets the function reach back to the start of the buffer."""
    actual = (array.ctypes.data - _buffer_start(array)) / array.itemsize
    if actual != offset:
        raise ValueError(f"the offset from its base array is {actual:.15g}, not {offset}")


def _buffer_start(array: Array) -> int:
    base: object = array
    while base is not None:
        if isinstance(base, Memory):
            return base.start
        if isinstance(base, np.ndarray):
            array = base
        base = getattr(base, "base", None)
    return byte_bounds(array)[0]


def array_slot(type: Type) -> ArraySlot | None:
    if isinstance(type, MemRefType) and type.strided is None:
        return None
    return ArraySlot(type) if isinstance(type, AnyMemRefType) and dtypes_of(type.element) else None
