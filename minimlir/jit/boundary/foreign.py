"""Other libraries' arrays as NumPy arrays that share their memory."""

from __future__ import annotations

import ctypes
from contextlib import suppress
from typing import Any

import numpy as np

from minimlir.ir import BF16
from minimlir.jit.descriptor import Array

from .dtypes import dtypes_of, wrong_kind

_UNSIGNED, _BFLOAT = 1, 4  # Two of DLPack's type codes.
_TYPE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}  # Of `DLTensor.dtype`, in bytes.
_LAZY_IN_TORCH = {"is_neg": ("negation", "resolve_neg"), "is_conj": ("conjugation", "resolve_conj")}
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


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
            address = _capsule_pointer(capsule, name) + _TYPE_OFFSETS[name]
            code_and_width = (ctypes.c_uint8 * 2).from_address(address)
            if tuple(code_and_width) == (_BFLOAT, BF16.width):
                code_and_width[0], self.is_bf16 = _UNSIGNED, True
        return capsule
