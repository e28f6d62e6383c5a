"""What dispatch.ll assumes of the insides of CPython's and NumPy's objects."""

from __future__ import annotations

import ctypes
import warnings
from functools import cache
from importlib import import_module

import numpy as np

from .boundary.arrays import capsule_pointer

HEAD = object.__basicsize__
"""The size of what every object starts with. Its last field is the object's type."""
OWNS_DATA, ALIGNED, WRITEABLE = 0x4, 0x100, 0x400  # NumPy's flags.
_POINTER = ctypes.sizeof(ctypes.c_void_p)


class NumPyArray(ctypes.Structure):
    """`PyArrayObject`, after its head."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("ndim", ctypes.c_int32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("base", ctypes.c_void_p),
        ("dtype", ctypes.c_void_p),
        ("flags", ctypes.c_int32),
    )


@cache
def are_as_assumed() -> bool:
    owner = np.zeros((2, 3))
    read_only = np.broadcast_to(owner, (4, 2, 3))
    misaligned = np.zeros(17, np.uint8)[1:].view(np.float64)
    scalars = [
        np.dtype(name).type(101) for name in ("int8", "uint16", "int64", "float32", "float64")
    ]
    if all(map(_reads_scalar, scalars)) and all(map(_reads_array, (owner, read_only, misaligned))):
        return True
    message = "minimlir does not know this Python's or NumPy's objects, so its calls are slower"
    warnings.warn(message, RuntimeWarning, stacklevel=1)
    return False


def numpy_functions() -> dict[str, int]:
    """The addresses of two functions of NumPy's C API, whose places in its table are fixed."""
    capsule = import_module("numpy._core._multiarray_umath")._ARRAY_API
    table = ctypes.cast(capsule_pointer(capsule, None), ctypes.POINTER(ctypes.c_size_t))
    return {"PyArray_NewFromDescr": table[94], "PyArray_SetBaseObject": table[282]}


def _has_head(value: object) -> bool:
    return ctypes.c_void_p.from_address(id(value) + HEAD - _POINTER).value == id(type(value))


def _reads_scalar(scalar: np.generic) -> bool:
    found = ctypes.string_at(id(scalar) + HEAD, scalar.itemsize)
    return _has_head(scalar) and found == scalar.tobytes()


def _reads_array(array: np.ndarray) -> bool:
    """Pointers are followed last, once the fields around them have proved right."""
    found, flags = NumPyArray.from_address(id(array) + HEAD), array.flags
    expected = OWNS_DATA * flags.owndata | ALIGNED * flags.aligned | WRITEABLE * flags.writeable
    return (
        _has_head(array)
        and (found.data, found.ndim) == (array.ctypes.data, array.ndim)
        and found.dtype == id(array.dtype)
        and found.flags & (OWNS_DATA | ALIGNED | WRITEABLE) == expected
        and tuple(found.shape[: array.ndim]) == array.shape
        and tuple(found.strides[: array.ndim]) == array.strides
    )
