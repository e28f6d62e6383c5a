"""The run-time representation of values.

An integer is a Python int, always read as signed, so `true` is -1. A float is a Python float that
its type can hold. A vector or a tensor is a NumPy array of such objects, and is never changed.
Any of them, or any one element, may be `Poison` instead.
"""

from __future__ import annotations

import math
import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from minimlir.ir import F32, F64, I1, Attribute, FloatAttr, FloatType, IntegerAttr, Op, Type
from minimlir.ir.dense import Blob, DenseAttr, ResourceAttr, SparseAttr
from minimlir.ir.types import ComplexType, IntegerLike, ScalarType

from .stops import TooLong, Undefined, Unsupported

Array = np.ndarray[Any, Any]
Point = tuple[int, ...]
_SINGLE = struct.Struct("f")


@dataclass(frozen=True)
class Poison:
    """A value that may be passed around and computed with, but not acted on."""

    cause: str
    origin: Op | None = None


@dataclass(frozen=True)
class Complex:
    real: Any
    imag: Any


class NaN(float):
    """A NaN whose bits are known. Arithmetic gives a plain one, which may have any."""

    bits: int


def known(value: Any) -> Any:
    """The value, for a use at which poison is undefined behaviour."""
    if isinstance(value, Poison):
        origin = (value.origin, "the poison comes from here") if value.origin else None
        raise Undefined(f"it uses poison, from {value.cause}", origin)
    return value


def first_poison(values: Iterable[Any]) -> Poison | None:
    return next((value for value in values if isinstance(value, Poison)), None)


def choose(flag: Any, if_true: Any, if_false: Any) -> Any:
    """Selects one of two values. Poison in the other does not propagate."""
    return flag if isinstance(flag, Poison) else if_true if flag else if_false


def signed(number: int, width: int) -> int:
    half = 1 << width >> 1
    return (number + half) % (1 << width) - half


def unsigned(number: int, width: int) -> int:
    return number % (1 << width)


def fit(number: Any, type: Type) -> Any:
    """An exact result, wrapped or rounded to `type`."""
    if number.__class__ is float and type is F32 and abs(number) < 3e38:  # The usual case, quickly.
        return _SINGLE.unpack(_SINGLE.pack(number))[0]
    if isinstance(number, (Poison, NaN)):
        return number
    if isinstance(type, IntegerLike):
        return signed(number, type.width)
    if isinstance(type, ComplexType):
        return Complex(fit(number.real, type.part), fit(number.imag, type.part))
    assert isinstance(type, FloatType)
    if type is F64 and isinstance(number, float):
        return float(number)
    if isinstance(number, int) and abs(number) < 2**53:  # A Python float holds it exactly.
        return fit(float(number), type)
    return _format(type).decode(type.format.encode(number))


def _format(type: FloatType) -> Any:
    if type.width > 64:
        raise Unsupported(str(type))
    return type.format


def to_bits(value: Any, type: Type) -> int:
    if isinstance(type, ComplexType):
        return to_bits(value.real, type.part) | to_bits(value.imag, type.part) << 8 * size_of(
            type.part
        )
    if isinstance(type, FloatType):
        return value.bits if isinstance(value, NaN) else int(_format(type).encode(value))
    assert isinstance(type, IntegerLike)
    return unsigned(value, type.width)


def from_bits(bits: int, type: Type) -> Any:
    if isinstance(type, ComplexType):
        return Complex(
            from_bits(bits, type.part), from_bits(bits >> 8 * size_of(type.part), type.part)
        )
    if not isinstance(type, ScalarType):
        raise Unsupported(str(type))
    if not isinstance(type, FloatType):
        return signed(bits, type.width)
    bits = unsigned(bits, type.width)
    number = _format(type).decode(bits)
    if math.isnan(number):
        number = NaN(number)
        number.bits = bits
    return number


def size_of(type: Type) -> int:
    """The bytes that a number takes in memory."""
    if isinstance(type, ComplexType):
        return 2 * size_of(type.part)
    if not isinstance(type, ScalarType):
        raise Unsupported(f"the bytes of {type}")
    return 1 << max(type.width - 1, 7).bit_length() - 3


def points(shape: Sequence[int]) -> Iterator[Point]:
    """Gives a shape's indices in row-major order, at no cost if it is empty."""
    return iter(()) if 0 in shape else product(*map(range, shape))


def _within_numpy(shape: Sequence[int]) -> Sequence[int]:
    """NumPy refuses vast sides even if another is 0, or if no element is stored."""
    if math.prod(filter(None, shape)) > sys.maxsize // np.dtype(object).itemsize:
        raise TooLong(f"needs an array of the sizes {[*shape]}, which are too large")
    return shape


def tabulate(shape: Sequence[int], element: Callable[[Point], Any]) -> Array:
    array = np.empty(_within_numpy(shape), object)
    for point in points(shape):
        array[point] = element(point)
    return array


def array_of(elements: Iterable[Any], shape: Sequence[int]) -> Array:
    return np.fromiter(elements, object).reshape(shape)


def constant(attribute: Attribute, resources: Mapping[str, Blob]) -> Any:
    """Gives an attribute's run-time value. `resources` are the module's."""
    if isinstance(attribute, IntegerAttr):
        return signed(attribute.value, attribute.type.width)
    if isinstance(attribute, FloatAttr):
        return from_bits(attribute.bits, attribute.type)
    assert isinstance(attribute, DenseAttr | SparseAttr | ResourceAttr)
    shape, element = _within_numpy(attribute.type.static_shape), attribute.type.element
    if isinstance(attribute, SparseAttr):
        array = np.full(shape, from_bits(0, element), object)
        values = constant(attribute.values, resources).ravel()
        places = constant(attribute.indices, resources).reshape(len(values), len(shape))
        for point, value in zip(places, values, strict=True):
            array[*point] = value
        return array
    if isinstance(attribute, ResourceAttr):
        if attribute.key not in resources:
            raise Unsupported(f"the resource '{attribute.key}', which the file lacks")
        data, size = resources[attribute.key].data, size_of(element)
        if len(data) != size * attribute.type.size:
            raise Unsupported(
                f"the resource '{attribute.key}', which does not fit {attribute.type}"
            )
        raws = (int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size))
        return array_of((from_bits(raw, element) for raw in raws), shape)
    if isinstance(element, ComplexType):
        pairs = attribute.values
        items = [Complex(*(from_bits(raw, element.part) for raw in pair)) for pair in pairs]
    else:
        items = [from_bits(raw, element) for raw in attribute.values]
    if attribute.is_splat:
        return np.broadcast_to(array_of(items, ()), shape)
    return array_of(items, shape)


def spell(value: Any, type: Type) -> str:
    """A scalar as messages show it: with the fewest digits that tell it from its neighbours."""
    if isinstance(value, Poison):
        return "poison"
    if isinstance(type, ComplexType):
        return f"({spell(value.real, type.part)}, {spell(value.imag, type.part)})"
    if isinstance(type, FloatType):
        short = (float(f"{value:.{digits}g}") for digits in range(1, 18))
        return repr(next((each for each in short if fit(each, type) == value), float(value)))
    return str(bool(value)).lower() if type is I1 else str(value)
