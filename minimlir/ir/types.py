"""The builtin types."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, Self

from . import limits
from .affine import AffineExpr, Constant, fits_index
from .affine_map import AffineMap
from .arguments import refusal
from .diagnostics import Invalid, count, listed
from .floats import FORMATS, FloatFormat
from .interned import Attribute, Show, Type
from .layout import DYNAMIC, Dynamic, Extent, Layout, row_major
from .strides import symbolic_strides


class IntegerType(Type):
    width: int
    sign: Literal["", "s", "u"] = ""

    def created(self) -> None:
        if self.width < 0:
            raise refusal("IntegerType's 'width'", "at least 0", self.width)
        limits.within(self.width, limits.INTEGER_WIDTH, "the width of an integer type")

    def spell(self, show: Show) -> str:
        return f"{self.sign}i{self.width}"


class IndexType(Type):
    @property
    def width(self) -> int:
        return 64

    def spell(self, show: Show) -> str:
        return "index"


class FloatType(Type):
    name: str

    def created(self) -> None:
        if self.name not in FORMATS:
            raise refusal("FloatType's 'name'", f"one of {listed(FORMATS)}", self.name)

    @property
    def format(self) -> FloatFormat:
        return FORMATS[self.name]

    @property
    def width(self) -> int:
        return self.format.width

    def spell(self, show: Show) -> str:
        return self.name


class NoneType(Type):
    def spell(self, show: Show) -> str:
        return "none"


class ComplexType(Type):
    part: Type

    def created(self) -> None:
        if not isinstance(self.part, IntegerType | FloatType):
            raise Invalid(f"a complex number cannot have parts of type {self.part}")

    def spell(self, show: Show) -> str:
        return f"complex<{show(self.part)}>"


class TupleType(Type):
    members: tuple[Type, ...]

    def created(self) -> None:
        self.__dict__["alias"] = "tuple" if len(self.members) > 16 else ""

    def spell(self, show: Show) -> str:
        return f"tuple<{listed(map(show, self.members))}>"


class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def spell(self, show: Show) -> str:
        return spell_signature(self.inputs, self.results, show)


def spell_signature(inputs: Iterable[Type], results: Sequence[Type], show: Show) -> str:
    return f"({listed(map(show, inputs))}) -> {spell_results(results, show)}"


def spell_results(results: Sequence[Type], show: Show) -> str:
    if len(results) == 1 and not isinstance(results[0], FunctionType):
        return show(results[0])
    return f"({listed(map(show, results))})"


HOLE = "\0"
"""Where the text of an opaque type or attribute has one of its `mentions`."""


def fill_holes(text: str, mentions: Iterable[Attribute], show: Show) -> str:
    first, *rest = text.split(HOLE)
    return first + "".join(show(each) + after for each, after in zip(mentions, rest, strict=True))


class OpaqueType(Type):
    """A type of a dialect that minimlir does not know: its text after the `!`."""

    text: str
    mentions: tuple[Attribute, ...] = ()
    """What the text names by an alias, a number or a key that means nothing outside its file."""

    def spell(self, show: Show) -> str:
        return f"!{fill_holes(self.text, self.mentions, show)}"


def _require_element(element: Type, container: str, *allowed: Any) -> None:
    is_builtin = type(element).__module__ == __name__ and not isinstance(element, OpaqueType)
    if is_builtin and not isinstance(element, (ScalarType, *allowed)):
        raise Invalid(f"a {container} cannot have elements of type {element}")


class ShapedType(Type):
    shape: tuple[Extent, ...]
    element: Type

    def created(self) -> None:
        for size in self.shape:
            if isinstance(size, int) and not 0 <= size < 2**63:
                raise Invalid(f"a shape cannot have the size {size}; an unknown size is DYNAMIC")

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return DYNAMIC not in self.shape

    @property
    def static_shape(self) -> tuple[int, ...]:
        """The shape of a type that is known to have no `?`."""
        assert self.is_static
        return tuple(size for size in self.shape if isinstance(size, int))

    @property
    def size(self) -> int:
        return math.prod(self.static_shape)

    def with_shape(self, shape: Iterable[Extent]) -> Self:
        return self._with(shape=tuple(shape))

    def with_element(self, element: Type) -> Self:
        return self._with(element=element)

    def _body(self, show: Show) -> str:
        return "".join(f"{size}x" for size in self.shape) + show(self.element)


class VectorType(ShapedType):
    scalable: frozenset[int] = frozenset()

    def created(self) -> None:
        _require_element(self.element, "vector")
        if not self.scalable <= {*range(self.rank)}:
            raise refusal("VectorType's 'scalable'", "some of its dimensions", self.scalable)
        if not all(isinstance(size, int) and size > 0 for size in self.shape):
            raise Invalid("a vector's sizes must be positive")
        super().created()

    def spell(self, show: Show) -> str:
        sizes = (f"[{n}]x" if d in self.scalable else f"{n}x" for d, n in enumerate(self.shape))
        return f"vector<{''.join(sizes)}{show(self.element)}>"


class TensorType(ShapedType):
    encoding: Attribute | None = None

    def created(self) -> None:
        super().created()
        _require_element(self.element, "tensor", VectorType, ComplexType)

    def spell(self, show: Show) -> str:
        return f"tensor<{self._body(show)}{', ' + show(self.encoding) if self.encoding else ''}>"


class UnrankedTensorType(Type):
    element: Type

    def created(self) -> None:
        _require_element(self.element, "tensor", VectorType, ComplexType)

    def spell(self, show: Show) -> str:
        return f"tensor<*x{show(self.element)}>"


class StridedLayout(Attribute):
    strides: tuple[Extent, ...]
    offset: Extent = 0

    def spell(self, show: Show) -> str:
        offset = "" if self.offset == 0 else f", offset: {self.offset}"
        return f"strided<[{listed(self.strides)}]{offset}>"


class MemRefType(ShapedType):
    layout: StridedLayout | AffineMap | None = None
    """None is the identity: row-major from offset 0."""
    space: Attribute | None = None

    @classmethod
    def _checked(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        shape, element, layout, space = super()._checked(values)
        if isinstance(layout, AffineMap) and layout.is_identity and layout.dims == len(shape):
            layout = None
        return shape, element, layout, space

    def created(self) -> None:
        super().created()
        _require_element(self.element, "memref", VectorType, ComplexType, AnyMemRefType)
        if isinstance(self.space, Type | AffineMap | StridedLayout):
            raise Invalid(f"{self.space} is not a memory space")
        if layout := self.layout:
            dims = layout.dims if isinstance(layout, AffineMap) else len(layout.strides)
            if dims != (rank := self.rank):
                raise Invalid(f"the layout has {count(dims, 'dimension')}, but the rank is {rank}")

    @cached_property
    def strided(self) -> Layout[Dynamic] | None:
        """What the type says of its offset, sizes and strides; None if it is not strided."""
        if isinstance(self.layout, StridedLayout):
            return Layout(self.layout.offset, self.shape, self.layout.strides)
        if self.layout is None:
            # MLIR states no stride outside an empty dimension.
            strides = row_major([size or DYNAMIC for size in self.shape]).strides
            return Layout(0, self.shape, strides).map(_representable)
        if found := symbolic_strides(self.layout):
            return Layout(_extent(found[0]), self.shape, tuple(map(_extent, found[1])))
        return None

    @property
    def known(self) -> Layout[Dynamic]:
        """`strided`, for a type that is known to be."""
        assert self.strided is not None
        return self.strided

    @property
    def is_row_major(self) -> bool:
        """Whether the type shows that the layout is the identity, however that is spelled."""
        if self.layout is None:
            return True
        plain = MemRefType(self.shape, self.element).known
        return self.strided == plain and DYNAMIC not in plain.strides

    @property
    def has_distinct_elements(self) -> bool:
        """Whether the type shows that different indices give different elements."""
        if self.layout is None or self.strided is None:
            return self.layout is None
        return self.strided.has_distinct_elements

    def with_layout(self, layout: Layout[Dynamic]) -> MemRefType:
        """A type with these elements and this memory space, and an explicit `strided<>`."""
        offset, sizes, strides = layout.map(_representable)
        return MemRefType(sizes, self.element, StridedLayout(strides, offset), self.space)

    def with_identity(self, shape: Iterable[Extent]) -> MemRefType:
        return MemRefType(tuple(shape), self.element, None, self.space)

    def spell(self, show: Show) -> str:
        layout = f", {show(self.layout)}" if self.layout else ""
        return f"memref<{self._body(show)}{layout}{_spell_space(self.space, show)}>"


class UnrankedMemRefType(Type):
    element: Type
    space: Attribute | None = None

    def created(self) -> None:
        _require_element(self.element, "memref", VectorType, ComplexType, AnyMemRefType)

    def spell(self, show: Show) -> str:
        return f"memref<*x{show(self.element)}{_spell_space(self.space, show)}>"


def _spell_space(space: Attribute | None, show: Show) -> str:
    return f", {show(space).removesuffix(' : i64')}" if space else ""


def _extent(expr: AffineExpr) -> Extent:
    return expr.value if isinstance(expr, Constant) else DYNAMIC


def _representable(number: Extent) -> Extent:
    return number if isinstance(number, int) and fits_index(abs(number)) else DYNAMIC


AnyMemRefType = MemRefType | UnrankedMemRefType
AnyTensorType = TensorType | UnrankedTensorType
IntegerLike = IntegerType | IndexType
ScalarType = IntegerType | IndexType | FloatType

I1, I8, I16, I32, I64 = map(IntegerType, (1, 8, 16, 32, 64))
F16, BF16, F32, F64 = map(FloatType, ("f16", "bf16", "f32", "f64"))
INDEX = IndexType()
_HAS_ELEMENTS = (ShapedType, UnrankedTensorType, UnrankedMemRefType)


def element_type(type: Type) -> Type:
    """The elements of a vector, tensor or memref; any other type is its own element."""
    return type.element if isinstance(type, _HAS_ELEMENTS) else type


def with_element(type: Type, element: Type) -> Type:
    """The type of the same shape as `type`, which may be a scalar, with other elements."""
    if isinstance(type, ShapedType):
        return type.with_element(element)
    return UnrankedTensorType(element) if isinstance(type, UnrankedTensorType) else element


def estimated_bits(type: MemRefType) -> int:
    """About how much of a cache an element of any type takes. An opaque one counts as a word."""
    element, count = type.element, 1
    if isinstance(element, VectorType):
        count, element = element.size, element.element
    if isinstance(element, ComplexType):
        element, count = element.part, 2 * count
    return count * (element.width if isinstance(element, ScalarType) else 64)


def bit_width(type: Type) -> int:
    """The width of a scalar, or of each element."""
    element = element_type(type)
    assert isinstance(element, ScalarType)
    return element.width
