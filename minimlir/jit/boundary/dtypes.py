"""Which NumPy dtypes hold the elements of a memref."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from minimlir.ir import BF16, F16, F32, F64, I1, INDEX, FloatType, IntegerType, Type
from minimlir.ir.types import ComplexType

_NAMES: dict[Type, tuple[str, ...]] = {
    I1: ("bool",),
    INDEX: ("int64", "uint64"),
    F16: ("float16",),
    F32: ("float32",),
    F64: ("float64",),
    ComplexType(F32): ("complex64",),
    ComplexType(F64): ("complex128",),
}
# C's `long double` is x86's extended format, or IEEE's quadruple, or just a `double`.
LONG_DOUBLE = {63: FloatType("f80"), 112: FloatType("f128")}.get(np.finfo(np.longdouble).nmant)
if LONG_DOUBLE:
    _NAMES |= {LONG_DOUBLE: ("longdouble",), ComplexType(LONG_DOUBLE): ("clongdouble",)}
for _width in 8, 16, 32, 64:
    _NAMES[IntegerType(_width)] = (f"int{_width}", f"uint{_width}")
    _NAMES[IntegerType(_width, "s")] = (f"int{_width}",)
    _NAMES[IntegerType(_width, "u")] = (f"uint{_width}",)


def dtypes_of(element: Type) -> tuple[np.dtype[Any], ...]:
    """All that an argument may have, if any. A fresh result has the first."""
    if element is BF16 and find_spec("ml_dtypes"):
        return (np.dtype(import_module("ml_dtypes").bfloat16),)
    return tuple(map(np.dtype, _NAMES.get(element, ())))


def wrong_kind(expected: str, value: object) -> TypeError:
    return TypeError(f"expected {expected}, got {type(value).__name__}")
