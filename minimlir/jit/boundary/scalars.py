"""Python and NumPy numbers as arguments and results."""

from __future__ import annotations

import math
import operator
import sys
from abc import ABC, abstractmethod
from fractions import Fraction
from numbers import Complex, Integral, Real
from typing import Any

import numpy as np

from minimlir.ir import BF16, F16, F32, F64, FloatType, IntegerType, Type
from minimlir.ir.types import ComplexType, IntegerLike
from minimlir.jit.descriptor import WORD

from .dtypes import LONG_DOUBLE, dtypes_of, wrong_kind


class ScalarSlot(ABC):
    offset: int

    def __init__(self, type: Type, width: int) -> None:
        self.type, self.width = type, width
        self.byte_count = -(-width // 8)
        self.size = -(-self.byte_count // WORD) * WORD

    def pack(self, value: object, keep: list[object]) -> bytes:
        if isinstance(value, np.ndarray) and np.ma.is_masked(value):
            raise ValueError("a masked element has no value; pass its .filled(value)")
        if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
            value = value.item()
        return self.encode(value).ljust(self.size, b"\0")

    def unpack(self, frame: bytes) -> complex:
        return self.decode(frame[self.offset :])

    @abstractmethod
    def encode(self, value: object) -> bytes: ...

    @abstractmethod
    def decode(self, data: bytes) -> complex: ...

    def to_bytes(self, bits: int) -> bytes:
        return (bits % (1 << self.width)).to_bytes(self.byte_count, sys.byteorder)

    def to_bits(self, data: bytes) -> int:
        return int.from_bytes(data[: self.byte_count], sys.byteorder) % (1 << self.width)


class IntegerSlot(ScalarSlot):
    """A signless type takes both signed and unsigned numbers, and gives signed ones."""

    def __init__(self, type: IntegerLike) -> None:
        super().__init__(type, type.width)
        sign = type.sign if isinstance(type, IntegerType) else "s"
        self.half = 1 << (type.width - 1)
        self.is_boolean = type.width == 1 and not sign
        self.lowest = 0 if sign == "u" or self.is_boolean else -self.half
        self.highest = (self.half if sign == "s" else 2 * self.half) - 1

    def encode(self, value: object) -> bytes:
        if not isinstance(value, int | Integral):
            raise wrong_kind("an integer", value)
        number = operator.index(value)
        if not self.lowest <= number <= self.highest:
            raise ValueError(f"{number} is outside the range {self.lowest} to {self.highest}")
        return self.to_bytes(number)

    def decode(self, data: bytes) -> int:
        bits = self.to_bits(data)
        if self.is_boolean:
            return bool(bits)
        return bits - 2 * self.half if self.lowest and bits >= self.half else bits


class _Float(ScalarSlot):
    def __init__(self, type: FloatType) -> None:
        super().__init__(type, type.width)
        self.format = type.format

    def encode(self, value: object) -> bytes:
        if not isinstance(value, float | Real):
            raise wrong_kind("a real number", value)
        bits = self.format.encode(value if isinstance(value, int | Fraction) else float(value))
        if not self.format.is_finite(bits) and value < math.inf and value != -math.inf:
            raise ValueError(f"{value!s} is too large for {self.type}")
        return self.to_bytes(bits)

    def decode(self, data: bytes) -> float:
        return self.format.decode(self.to_bits(data))


class _LongDouble(ScalarSlot):
    """A Python number would lose digits, so this is a `longdouble` or a `clongdouble`."""

    def __init__(self, type: Type) -> None:
        (self.dtype,) = dtypes_of(type)
        super().__init__(type, 8 * self.dtype.itemsize)

    def encode(self, value: object) -> bytes:
        kind = Complex if self.dtype.kind == "c" else Real
        if not isinstance(value, kind):
            raise wrong_kind(f"a {kind.__name__.lower()} number", value)
        return np.array(value, self.dtype).tobytes()

    def decode(self, data: bytes) -> Any:
        return np.frombuffer(data, self.dtype, 1)[0]


class _Complex(ScalarSlot):
    def __init__(self, type: ComplexType, part: _Float) -> None:
        super().__init__(type, 2 * part.width)
        self.part = part

    def encode(self, value: object) -> bytes:
        if not isinstance(value, Complex):
            raise wrong_kind("a complex number", value)
        return self.part.encode(value.real) + self.part.encode(value.imag)

    def decode(self, data: bytes) -> complex:
        return complex(self.part.decode(data), self.part.decode(data[self.part.byte_count :]))


def scalar_slot(type: Type) -> ScalarSlot | None:
    if isinstance(type, IntegerLike) and type.width:
        return IntegerSlot(type)
    if isinstance(type, FloatType) and type in (F16, BF16, F32, F64):
        return _Float(type)
    if (type.part if isinstance(type, ComplexType) else type) is LONG_DOUBLE:
        return _LongDouble(type)
    if isinstance(type, ComplexType) and isinstance(part := scalar_slot(type.part), _Float):
        return _Complex(type, part)
    return None
