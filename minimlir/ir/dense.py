"""Constant vectors and tensors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from .attributes import FloatAttr, IntegerAttr, raw_value, scalar_attr, spell_scalar
from .diagnostics import listed
from .interned import Attribute, Show, Type
from .strings import bare_or_quoted, quote
from .types import I1, ComplexType, ScalarType, ShapedType

_MOST_DECIMAL_ELEMENTS = 100


class DenseAttr(Attribute):
    type: ShapedType
    values: tuple[Any, ...]
    """Integers' values, floats' bits, pairs of those, or strings. A splat holds just one."""

    @classmethod
    def of(cls, type: ShapedType, values: Iterable[Any]) -> DenseAttr:
        values = tuple(values)
        is_splat = values and values.count(values[0]) == len(values)
        return cls(type, values[:1] if is_splat else values)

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
        return self.values * self.type.size if self.is_splat else self.values

    def scalars(self) -> list[IntegerAttr | FloatAttr]:
        return [scalar_attr(value, self.type.element) for value in self.expanded()]

    def to_bytes(self) -> bytes:
        """MLIR's little-endian storage of `values`, in which booleans take one bit each."""
        element, values = self.type.element, self.values
        if element is I1:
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
