"""Constant vectors and tensors."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .arguments import refusal
from .attributes import (
    FloatAttr,
    IntegerAttr,
    number_as,
    raw_value,
    scalar_attr,
    spell_scalar,
    wrap,
)
from .diagnostics import Invalid, count, listed
from .interned import Attribute, Show, Type
from .strings import bare_or_quoted, quote
from .types import I1, ComplexType, FloatType, ScalarType, ShapedType

_MOST_DECIMAL_ELEMENTS = 100
_SIGNED_CODES = {8: "b", 16: "h", 32: "i", 64: "q"}


def packed_code(type: ShapedType) -> str | None:
    """How `struct` names an element, if constants of this type are kept as bytes."""
    element = type.element
    if not isinstance(element, ScalarType) or type.size <= _MOST_DECIMAL_ELEMENTS:
        return None
    code = _SIGNED_CODES.get(element.width)
    is_signed = not isinstance(element, FloatType) and wrap(-1, element) < 0
    return code if is_signed else code and code.upper()


def is_boolean(element: Type) -> bool:
    """Whether it has one bit, with any signedness. MLIR 22 packs eight such into a byte."""
    return isinstance(element, ScalarType) and element.width == 1


def element_size(element: Type) -> int:
    """In whole bytes."""
    if isinstance(element, ComplexType):
        return 2 * element_size(element.part)
    if not isinstance(element, ScalarType):
        raise Invalid(f"elements of type {element} cannot be held as bytes")
    return max(1, (element.width + 7) // 8)


@dataclass(frozen=True, repr=False)
class Packed(Sequence[Any]):
    """Acts as a tuple of numbers, but decodes only those that are asked for."""

    data: bytes | memoryview
    code: str

    def __len__(self) -> int:
        return len(self.data) // struct.calcsize(f"<{self.code}")

    def __iter__(self) -> Iterator[int]:
        return iter(struct.unpack(f"<{len(self)}{self.code}", self.data))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(map(self.__getitem__, range(len(self))[index]))
        offset = range(len(self))[index] * struct.calcsize(f"<{self.code}")
        return struct.unpack_from(f"<{self.code}", self.data, offset)[0]

    def __hash__(self) -> int:
        """Of a sample, whose odd stride meets every byte of an element in turn."""
        return hash(bytes(self.data[:: len(self.data) >> 12 | 1]))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Packed):
            return (self.code, self.data) == (other.code, other.data)
        return isinstance(other, tuple) and len(other) == len(self) and other == tuple(self)


class DenseAttr(Attribute):
    type: ShapedType
    values: Sequence[Any]
    """Integers' values, floats' bits, pairs of those, or strings. A splat holds just one."""

    def created(self) -> None:
        type, values = self.type, self.values
        if not type.is_static:
            raise Invalid(f"a constant with elements needs a type of static shape, not {type}")
        if len(values) not in (1, type.size):
            raise Invalid(f"{type} needs {count(type.size, 'element')}, not {len(values)}")
        if values and isinstance(type.element, ScalarType) and not isinstance(values[0], int):
            raise refusal("DenseAttr's 'values'", "bits", values, "use DenseAttr.of_numbers")

    @classmethod
    def of_numbers(cls, type: ShapedType, numbers: Iterable[float]) -> DenseAttr:
        """From every element in row-major order, or from one for a splat."""
        if not isinstance(type, ShapedType):
            raise refusal("the type of a dense constant", "a tensor or vector type", type)
        if not isinstance(numbers, Iterable):
            raise refusal("the numbers of a dense constant", "a flat list", numbers)
        scalars = [number_as(number, type.element) for number in numbers]
        if not type.is_static or len(scalars) != type.size:  # For the constructor to judge.
            return cls(type, tuple(map(raw_value, scalars)))
        return cls.of_scalars(type, scalars)

    def numbers(self) -> list[float]:
        """Every element in row-major order. True is 1."""
        return [abs(s.value) if s.type is I1 else s.value for s in self.scalars()]

    @classmethod
    def of(cls, type: ShapedType, values: Iterable[Any]) -> DenseAttr:
        code = packed_code(type) if type.is_static else None
        if isinstance(values, Packed) and values.code == code:
            return cls(type, values)
        values = tuple(values)
        if values and values.count(values[0]) == len(values):
            return cls(type, values[:1])
        if code:
            return cls(type, Packed(cls(type, values).to_bytes(), code))
        return cls(type, values)

    @classmethod
    def from_bytes(cls, type: ShapedType, data: bytes | memoryview) -> DenseAttr:
        """From what `bytes_of` gives, or from one element for a splat."""
        element, size = type.element, element_size(type.element)
        if memoryview(data)[:-size] == memoryview(data)[size:]:  # Each is like the one before.
            data = data[:size]
        elif code := packed_code(type):
            return cls(type, Packed(data, code))
        scalar = element.part if isinstance(element, ComplexType) else element
        assert isinstance(scalar, ScalarType)
        step, mask = element_size(scalar), (1 << scalar.width) - 1
        data = bytes(map(bool, data)) if is_boolean(element) else data
        raw = (int.from_bytes(data[i : i + step], "little") for i in range(0, len(data), step))
        values = [n & mask if isinstance(scalar, FloatType) else wrap(n, scalar) for n in raw]
        pairs = zip(values[::2], values[1::2], strict=False)
        return cls.of(type, values if scalar is element else pairs)

    @classmethod
    def of_scalars(cls, type: ShapedType, scalars: Iterable[IntegerAttr | FloatAttr]) -> DenseAttr:
        return cls.of(type, map(raw_value, scalars))

    @property
    def is_splat(self) -> bool:
        return len(self.values) == 1

    @property
    def splat(self) -> IntegerAttr | FloatAttr | None:
        if self.is_splat and isinstance(self.type.element, ScalarType):
            return scalar_attr(self.values[0], self.type.element)
        return None

    def expanded(self) -> Sequence[Any]:
        """One value for each element. Mind the size: a splat may stand for billions."""
        return (self.values[0],) * self.type.size if self.is_splat else self.values

    def scalars(self) -> list[IntegerAttr | FloatAttr]:
        return [scalar_attr(value, self.type.element) for value in self.expanded()]

    def to_bytes(self) -> bytes | memoryview:
        """MLIR's little-endian storage of `values`, in which booleans take one bit each."""
        element, values = self.type.element, self.values
        if isinstance(values, Packed):
            return values.data
        if is_boolean(element):
            bits = "".join("1" if value else "0" for value in reversed(values))
            return int(bits, 2).to_bytes((len(values) + 7) // 8, "little")
        if isinstance(element, ComplexType):
            element, values = element.part, tuple(part for pair in values for part in pair)
        assert isinstance(element, ScalarType)
        mask, size = (1 << element.width) - 1, (element.width + 7) // 8
        return b"".join([(value & mask).to_bytes(size, "little") for value in values])

    def literal(self, allow_hex: bool = True) -> str:
        """The text between `dense<` and `>`."""
        values = self.values
        if allow_hex and len(values) > _MOST_DECIMAL_ELEMENTS and not isinstance(values[0], str):
            return f'"0x{self.to_bytes().hex().upper()}"'
        texts = [_spell_element(value, self.type.element) for value in values]
        if len(texts) > 1:
            for size in reversed(self.type.static_shape):
                texts = [f"[{listed(texts[i : i + size])}]" for i in range(0, len(texts), size)]
        return "".join(texts)

    def spell(self, show: Show) -> str:
        return f"dense<{self.literal()}> : {show(self.type)}"


def _spell_element(value: Any, type: Type) -> str:
    if isinstance(type, ComplexType):
        return "({},{})".format(*(_spell_element(part, type.part) for part in value))
    if not isinstance(type, ScalarType):
        return quote(value)
    return spell_scalar(value, I1 if type.width == 1 else type)


class SparseAttr(Attribute):
    type: ShapedType
    indices: DenseAttr
    values: DenseAttr

    def spell(self, show: Show) -> str:
        indices = self.indices
        if indices.type.static_shape[0] > 1:  # A splat would be read as one index.
            indices = DenseAttr(indices.type, tuple(indices.expanded()))
        parts = (indices.literal(allow_hex=False), self.values.literal())
        return f"sparse<{listed(parts) if self.indices.type.size else ''}> : {show(self.type)}"


class ResourceAttr(Attribute):
    """Elements that stand in a named blob at the end of the file."""

    type: ShapedType
    key: str

    def spell(self, show: Show) -> str:
        return f"dense_resource<{bare_or_quoted(self.key)}> : {show(self.type)}"


ElementsAttr = DenseAttr | SparseAttr | ResourceAttr


class Blob(NamedTuple):
    """What a `ResourceAttr` names. Its module has it in `resources`."""

    alignment: int
    data: bytes | memoryview

    def aligned(self) -> Blob:
        """A view of the bytes at a multiple of the alignment, copied only if they must be."""
        import numpy as np

        if np.asarray(data := memoryview(self.data)).ctypes.data % self.alignment:
            (data := aligned_buffer(len(data), self.alignment))[:] = self.data
        return Blob(self.alignment, data.toreadonly())

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        from pickle import PickleBuffer

        return Blob, (self.alignment, (PickleBuffer if protocol >= 5 else bytes)(self.data))


def aligned_buffer(size: int, alignment: int = 64) -> memoryview:
    """Memory for weights. NumPy asks for huge pages, so filling it takes few page faults."""
    import numpy as np

    room = np.empty(size + alignment, np.uint8)
    return room[-room.ctypes.data % alignment :][:size].data


def bytes_of(attribute: DenseAttr | ResourceAttr, module: object) -> bytes:
    """Every element, row-major and little-endian, in `element_size` bytes.

    `DenseAttr.from_bytes` is the way back.
    """
    return bytes(buffer_of(attribute, module))


def buffer_of(attribute: DenseAttr | ResourceAttr, module: object) -> bytes | memoryview:
    """Like `bytes_of`, but weights are never copied."""
    type = attribute.type
    if isinstance(attribute, DenseAttr):
        if is_boolean(type.element):
            return bytes(map(bool, attribute.expanded()))
        data = attribute.to_bytes()
        return bytes(data) * type.size if attribute.is_splat else data
    name, blob = bare_or_quoted(attribute.key), getattr(module, "resources", {}).get(attribute.key)
    if not isinstance(blob, Blob):
        raise Invalid(f"uses the resource {name}, which the file does not hold")
    if len(blob.data) != (needed := type.size * element_size(type.element)):
        held = count(len(blob.data), "byte")
        raise Invalid(f"uses the resource {name}, which has {held}, but {type} needs {needed}")
    return blob.data
