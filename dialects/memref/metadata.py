"""Ops that take a memref's description apart, and those that put a new one together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.dialects.shaped import OFFSETS, SIZES, STRIDES, DynamicallySized, Measuring, Strided
from minimlir.ir import (
    CHANGED,
    DYNAMIC,
    I8,
    INDEX,
    Builder,
    Folded,
    Layout,
    MemRefType,
    Mixed,
    Op,
    Type,
    Value,
    mixed,
    operand,
    operands,
    result,
    results,
)
from minimlir.ir.attributes import IntegerAttr
from minimlir.ir.constraints import ANY_MEMREF, INTEGER, MEMREF, STRIDED_MEMREF, Constraint
from minimlir.ir.layout import from_numbers
from minimlir.ir.traits import NO_EFFECTS, PURE, READ, REBASES, SHAPE_ONLY
from minimlir.ir.verifier import require_types

from .allocation import Allocation
from .casts import Alias, Cast, fold_casts, has_identity_layout, require_same
from .syntax import ResultTypes
from .views import SubView

_BYTES = Constraint(
    "a one-dimensional memref of i8 with the identity layout",
    lambda t: (
        isinstance(t, MemRefType) and (t.rank, t.element) == (1, I8) and has_identity_layout(t)
    ),
)
_SHAPE = Constraint(
    "a one-dimensional memref of integers",
    lambda t: isinstance(t, MemRefType) and t.rank == 1 and INTEGER.accepts(t.element),
)


class ExtractStridedMetadata(Alias, name="memref.extract_strided_metadata", traits=REBASES):
    """A strided memref as its base buffer, offset, sizes and strides."""

    source: Value[MemRefType] = operand(STRIDED_MEMREF)
    base: Value[MemRefType] = result(MEMREF, hint="base_buffer")
    offset: Value = result(INDEX, hint="offset")
    sizes: Sequence[Value] = results(INDEX, hint="sizes")
    strides: Sequence[Value] = results(INDEX, hint="strides")
    syntax = ("$source `:` type($source) `->`", ResultTypes(), "attr-dict")

    @property
    def layout(self) -> Layout[Any]:
        """Of `Mixed`: the constants that the source's type states, and results for the rest."""
        values: list[Any] = self.results[1:]
        return from_numbers(values).refined(self.source.type.known)

    def infer(self) -> list[Type]:
        source = self.source.type
        return [source.with_identity(()), *[INDEX] * (1 + 2 * source.rank)]

    def verify(self) -> None:
        require_types(self, "results", self.result_types, self.infer())


class ReinterpretCast(Strided, Alias, name="memref.reinterpret_cast", traits=REBASES):
    """The source's base buffer under a new layout. The source's own layout plays no part."""

    out: Value[MemRefType] = result(STRIDED_MEMREF, hint="reinterpret_cast")
    syntax = (
        "$source `to` `offset` `` `:`",
        OFFSETS,
        "`,` `sizes` `` `:`",
        SIZES,
        "`,` `strides` `` `:`",
        STRIDES,
        "attr-dict `:` type($source) `to` type($out)",
    )

    @classmethod
    def of(
        cls, source: Value, layout: Layout[Any], type: MemRefType | None = None
    ) -> ReinterpretCast:
        """`layout` is of `Mixed`. With no `type`, the result's states all that is constant."""
        if type is None:
            scalar = MemRefType((), source.type.element, None, source.type.space)
            type = scalar.with_layout(layout.map(mixed.extent))
        offset, sizes, strides = layout.refined(type.known)
        fields = cls.fields_for([offset], sizes, strides)
        return cls(source, *fields, returns=type)

    @classmethod
    def emit(
        cls, b: Builder, source: Value, layout: Layout[Any], type: MemRefType | None = None
    ) -> Value:
        """As `of`, but with an operand for each constant that the op's lists cannot hold."""

        def held(item: Mixed, lowest: int = 0) -> Any:
            is_unfit = isinstance(item, int) and item not in range(lowest, 2**63)
            return b.index(item) if is_unfit else item

        offset, sizes, strides = layout = layout.refined(type.known) if type else layout
        fit = Layout(held(offset), (*map(held, sizes),), tuple(held(s, 1 - 2**63) for s in strides))
        view = b.emit(cls.of(source, fit, type if fit == layout else None))
        return b.emit(Cast(view, returns=type)) if type and type is not view.type else view

    @property
    def layout(self) -> Layout[Any]:
        """Of `Mixed`."""
        numbers: list[Any] = [*self.offsets, *self.sizes, *self.strides]
        return from_numbers(numbers)

    def verify(self) -> None:
        require_same(self, "element", "space")
        type = self.out.type
        self.verify_lists(1, type.rank)
        given = self.layout.map(mixed.extent)
        if given.refined(type.known) != given:
            raise self.error(
                f"result type must be {type.with_layout(given)} or say less, not {type}"
            )

    def fold(self) -> Folded:
        inner = self.source.op
        starts_alike = isinstance(inner, SubView) and all(offset == 0 for offset in inner.offsets)
        if isinstance(inner, Alias) and (starts_alike or isinstance(inner, ReinterpretCast | Cast)):
            self.source = inner.source  # They all keep the base buffer.
            return CHANGED
        type = self.out.type
        is_same = type is self.source.type and DYNAMIC not in type.known.numbers
        return self.source if is_same else None


class ByteView(Alias, DynamicallySized, name="memref.view", traits=REBASES):
    """Bytes seen as a row-major array of other elements. Its base buffer starts at the shift."""

    source: Value[MemRefType] = operand(_BYTES)
    byte_shift: Value = operand(INDEX)
    dynamic_sizes: Sequence[Value] = operands(INDEX)
    out: Value[MemRefType] = result(MEMREF, hint="view")
    syntax = (
        "$source `[` $byte_shift `]` `` `[` $dynamic_sizes `]`",
        "attr-dict `:` type($source) `to` type($out)",
    )

    def verify(self) -> None:
        require_same(self, "space")
        if not has_identity_layout(self.out.type):
            raise self.error(f"result must have the identity layout, but is {self.out.type}")
        mixed.require_filled(self.out.type.shape, self.dynamic_sizes, "size")

    def fold(self) -> Folded:
        is_same = self.source.type is self.out.type and self.out.type.is_static
        return self.source if is_same and self.byte_shift.as_int == 0 else None


class Reshape(Alias, name="memref.reshape"):
    """Row-major data under a shape that is read from another memref."""

    shape: Value[MemRefType] = operand(_SHAPE, effect=READ)
    out: Value = result(ANY_MEMREF, hint="reshape")
    syntax = "$source `(` $shape `)` attr-dict `:` functional-type"

    def is_speculatable(self) -> bool:
        return False  # Unlike the other aliases, it reads memory.

    def verify(self) -> None:
        require_same(self, "element")
        for type in self.source.type, self.out.type:
            if isinstance(type, MemRefType) and not has_identity_layout(type):
                raise self.error(f"needs the identity layout on both sides, but has {type}")
        (length,) = self.shape.type.shape
        if isinstance(self.out.type, MemRefType) and length != self.out.type.rank:
            raise self.error(
                f"has a shape of length {length} for a result of rank {self.out.type.rank}"
            )


class Dim(Measuring, name="memref.dim", traits=NO_EFFECTS | SHAPE_ONLY):
    """The size of one dimension."""

    source: Value = operand(ANY_MEMREF)
    index: Value = operand(INDEX)
    out: Value = result(INDEX, hint="dim")
    syntax = "attr-dict $source `,` $index `:` type($source)"

    def fold(self) -> Folded:
        if (dim := self.dim) is None:
            return None
        size, maker = self.source.type.shape[dim], self.source.op
        if size is DYNAMIC and isinstance(maker, SubView):
            dropped = maker.dropped
            size = [each for d, each in enumerate(maker.sizes) if d not in dropped][dim]
        elif size is DYNAMIC and isinstance(maker, Allocation | ByteView | ReinterpretCast):
            size = maker.sizes[dim]
        if size is DYNAMIC:
            return fold_casts(self)
        return size if isinstance(size, Value) else IntegerAttr.of(size)


class Rank(Op, name="memref.rank", traits=PURE | SHAPE_ONLY):
    """The number of dimensions."""

    source: Value = operand(ANY_MEMREF)
    out: Value = result(INDEX)
    syntax = "$source attr-dict `:` type($source)"

    def fold(self) -> Folded:
        type = self.source.type
        return IntegerAttr.of(type.rank) if isinstance(type, MemRefType) else None


class ExtractAlignedPointerAsIndex(Op, name="memref.extract_aligned_pointer_as_index", traits=PURE):
    """The address of the base buffer, from which the offset counts."""

    source: Value = operand(ANY_MEMREF)
    out: Value = result(INDEX, hint="intptr")
    syntax = "$source `:` type($source) `->` type($out) attr-dict"
