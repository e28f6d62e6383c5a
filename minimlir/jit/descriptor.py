"""A memref as compiled code holds it: two pointers and a layout, in words of 64 bits."""

from __future__ import annotations

import struct
from ctypes import c_ssize_t, string_at
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minimlir.ir import Layout

WORD = 8
BORROWED = 0
"""The allocated pointer of an argument. Null, so that `dealloc` leaves NumPy's memory alone."""
GLOBAL = 0xDEADBEEF
"""That of a `memref.get_global`, in upstream's convention."""
Array = NDArray[Any]


class Descriptor(NamedTuple):
    allocated: int
    """What `dealloc` frees."""
    aligned: int
    """Where `offset` counts from."""
    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def unpack(cls, data: bytes, rank: int) -> Descriptor:
        allocated, aligned, offset, *rest = struct.unpack_from(f"PP{1 + 2 * rank}q", data)
        return cls(allocated, aligned, offset, tuple(rest[:rank]), tuple(rest[rank:]))

    @classmethod
    def at(cls, rank: int, address: int) -> Descriptor:
        return cls.unpack(string_at(address, size_of(rank)), rank)

    @classmethod
    def at_unranked(cls, address: int) -> Descriptor:
        return cls.at(*unpack_unranked(string_at(address, 2 * WORD)))

    @property
    def layout(self) -> Layout[Any]:
        return Layout(self.offset, self.sizes, self.strides)

    def first_element(self, dtype: np.dtype[Any]) -> int:
        return self.aligned + self.offset * dtype.itemsize

    def array(self, dtype: np.dtype[Any], owner: object = None, writable: bool = True) -> Array:
        """Its elements, not copied. The array keeps `owner` alive."""
        if 0 in self.sizes:  # Its pointers may be null, which NumPy does not take.
            array = np.empty(self.sizes, dtype)
            array.flags.writeable = writable
            return array
        return np.asarray(Memory(self, dtype, owner, writable)).view(dtype)


class Memory:
    """The `base` of an array that a descriptor describes."""

    def __init__(self, of: Descriptor, dtype: np.dtype[Any], owner: object, writable: bool) -> None:
        self.start = of.aligned
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (of.first_element(dtype), not writable),
            "typestr": f"|V{dtype.itemsize}",  # Raw bytes, because bf16 has no type string.
            "shape": of.sizes,
            # A dimension of size 1 may have any stride, even one too long to count in bytes.
            "strides": tuple(c_ssize_t(stride * dtype.itemsize).value for stride in of.strides),
        }


def size_of(rank: int) -> int:
    return (3 + 2 * rank) * WORD


def unpack_unranked(data: bytes) -> tuple[int, int]:
    """The rank of an unranked memref, and the address of its ranked descriptor."""
    rank, address = struct.unpack_from("qP", data)
    return rank, address
