"""Arrays of NumPy and other libraries as memrefs and tensors, checked against the type."""

from __future__ import annotations

import ctypes
import struct
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from minimlir.ir import BF16, Dynamic, Layout, MemRefType, Type
from minimlir.ir.layout import first_fault, row_major
from minimlir.ir.types import AnyMemRefType
from minimlir.jit.c_abi import passed_as
from minimlir.jit.descriptor import (
    BORROWED,
    WORD,
    Array,
    Descriptor,
    Memory,
    size_of,
    unpack_unranked,
)

from .dtypes import dtypes_of, wrong_kind

_UNSIGNED, _BFLOAT = 1, 4  # Two of DLPack's type codes.
_TYPE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}  # Of `DLTensor.dtype`, in bytes.
_LAZY_IN_TORCH = {"is_neg": ("negation", "resolve_neg"), "is_conj": ("conjugation", "resolve_conj")}
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class ArraySlot:
    offset: int

    def __init__(self, type: AnyMemRefType, stated: Type) -> None:
        self.type, self.is_tensor = stated, stated is not type
        self.dtypes = dtypes_of(type.element)
        self.ranked = type if isinstance(type, MemRefType) else None
        self.size = 2 * WORD if self.ranked is None else size_of(self.ranked.rank)

    def admit(self, value: object) -> Array:
        """A memref is never copied. A tensor is, unless it is row-major and aligned."""
        array = as_array(value)
        return np.require(array, requirements=["C", "A"]) if self.is_tensor else array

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


def array_slot(stated: Type) -> ArraySlot | None:
    type = passed_as(stated)
    if not isinstance(type, AnyMemRefType) or (isinstance(type, MemRefType) and not type.strided):
        return None
    return ArraySlot(type, stated) if dtypes_of(type.element) else None


def as_array(value: Any) -> Array:
    """The buffer protocol comes first, because it always says whether memory is read-only."""
    if type(value) is np.ndarray:
        return value
    _require_plain_memory(value)
    if isinstance(value, np.ndarray):
        return value
    with suppress(TypeError, BufferError):
        return np.asarray(memoryview(value))
    if not hasattr(value, "__dlpack__"):
        raise wrong_kind("an array (NumPy, DLPack or the buffer protocol)", value)
    tensor = _Tensor(value)
    try:
        array = np.from_dlpack(tensor, copy=False)
    except (BufferError, RuntimeError) as error:
        raise TypeError(
            f"cannot share the memory of this {type(value).__name__}: {error}"
        ) from None
    return array.view(dtypes_of(BF16)[0]) if tensor.is_bf16 else array


def _require_plain_memory(value: Any) -> None:
    """Compiled code sees only memory, and these arrays mean something else than theirs holds."""
    if isinstance(value, np.ndarray) and isinstance(value, np.ma.MaskedArray):
        raise TypeError(
            "the mask of a masked array would be ignored; pass its .filled(value) or its .data"
        )
    for question, (operation, remedy) in _LAZY_IN_TORCH.items():
        if hasattr(value, remedy) and getattr(value, question)():
            raise TypeError(f"this tensor's {operation} is lazy; pass its .{remedy}()")


class _Tensor:
    """NumPy refuses DLPack's bf16, so it is shown 16-bit integers instead."""

    def __init__(self, exporter: Any) -> None:
        self.exporter, self.is_bf16 = exporter, False

    def __dlpack__(self, /, **options: Any) -> Any:
        try:
            capsule = self.exporter.__dlpack__(**options)
        except TypeError:  # Before DLPack 1.0 there was no `copy`, and an exporter never copied.
            capsule = self.exporter.__dlpack__()
        if (name := _capsule_name(capsule)) in _TYPE_OFFSETS and dtypes_of(BF16):
            address = capsule_pointer(capsule, name) + _TYPE_OFFSETS[name]
            code_and_width = (ctypes.c_uint8 * 2).from_address(address)
            if tuple(code_and_width) == (_BFLOAT, BF16.width):
                code_and_width[0], self.is_bf16 = _UNSIGNED, True
        return capsule
