"""What the memref and tensor dialects share: indices, slices and regrouped dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from minimlir.ir import (
    DYNAMIC,
    INDEX,
    Extent,
    Folded,
    Invalid,
    Mixed,
    Op,
    Value,
    mixed,
    operand,
    operands,
    prop,
    result,
)
from minimlir.ir.diagnostics import count
from minimlir.ir.kinds import EXTENTS, INT64, ListOf
from minimlir.ir.layout import Groups, product
from minimlir.ir.types import ShapedType, TensorType
from minimlir.syntax.directives import MixedList


class DynamicallySized(Op):
    """An op whose operands `dynamic_sizes` fill in the `?` sizes of its result's type."""

    @property
    def sizes(self: Any) -> list[Mixed]:
        return mixed.join(self.out.type.shape, self.dynamic_sizes)


class Strided(Op):
    """An op with offsets, sizes and strides, each a constant or an operand."""

    dynamic_offsets: Sequence[Value] = operands(INDEX)
    dynamic_sizes: Sequence[Value] = operands(INDEX)
    dynamic_strides: Sequence[Value] = operands(INDEX)
    static_offsets: tuple[Extent, ...] = prop(EXTENTS)
    static_sizes: tuple[Extent, ...] = prop(EXTENTS)
    static_strides: tuple[Extent, ...] = prop(EXTENTS)

    @staticmethod
    def fields_for(*lists: Sequence[Mixed]) -> list[Any]:
        """The six fields above, from the three lists."""
        static, dynamic = zip(*map(mixed.split, lists), strict=True)
        return [*dynamic, *static]

    @property
    def offsets(self) -> list[Mixed]:
        return mixed.join(self.static_offsets, self.dynamic_offsets)

    @property
    def sizes(self) -> list[Mixed]:
        return mixed.join(self.static_sizes, self.dynamic_sizes)

    @property
    def strides(self) -> list[Mixed]:
        return mixed.join(self.static_strides, self.dynamic_strides)

    def verify_lists(self, offsets: int, rank: int) -> None:
        for noun, static, dynamic, length in (
            ("offset", self.static_offsets, self.dynamic_offsets, offsets),
            ("size", self.static_sizes, self.dynamic_sizes, rank),
            ("stride", self.static_strides, self.dynamic_strides, rank),
        ):
            if len(static) != length:
                raise Invalid(f"needs {count(length, noun)}, but has {len(static)}")
            mixed.require_filled(static, dynamic, noun)
            lowest = min((item for item in static if isinstance(item, int)), default=0)
            if lowest < 0 and noun != "stride":
                raise Invalid(f"cannot have the negative {noun} {lowest}")


OFFSETS, SIZES, STRIDES = (
    MixedList(f"static_{n}", f"dynamic_{n}") for n in ("offsets", "sizes", "strides")
)


def dropped_dims(
    full: Sequence[Any], reduced: Sequence[Any], sizes: Sequence[Extent]
) -> set[int] | None:
    """Which dimensions of size 1 leave `reduced` when taken out of `full`: leading ones first."""
    wanted, dropped = list(reduced), set()
    for dim in reversed(range(len(full))):
        if wanted and wanted[-1] == full[dim]:
            wanted.pop()
        elif sizes[dim] == 1:
            dropped.add(dim)
        else:
            return None
    return None if wanted else dropped


class Grouped(Op):
    """Each of `groups` lists the dimensions on the wide side that make one on the narrow side."""

    source: Value = operand()
    groups: tuple[tuple[int, ...], ...] = prop(ListOf(ListOf(INT64)), key="reassociation")
    out: Value = result()

    def fold(self) -> Folded:
        """expand(collapse(x)) = x and collapse(expand(x)) = x, where they give x's sizes back."""
        if self.source.type is self.out.type:
            return self.source
        inner = self.source.producer(Grouped)
        if not inner or inner.source.type is not self.out.type:
            return None
        shape = self.out.type.shape
        if inner.groups != self.groups:
            parts = [shape]
        elif isinstance(self, Expanding):
            parts = [tuple(shape[d] for d in group) for group in self.groups]
        else:
            parts = []
        return inner.source if all(map(_follows_from_product, parts)) else None

    @staticmethod
    def regrouped(wide: Sequence[Mixed | Extent], groups: Groups) -> tuple[Extent, ...]:
        """The shape on the narrow side."""
        known = [DYNAMIC if isinstance(size, Value) else size for size in wide]
        return tuple(_group_size([known[d] for d in group]) for group in groups)

    def verify_groups(self, narrow: Sequence[Extent], wide: Sequence[Extent]) -> None:
        groups = self.groups
        if len(groups) != len(narrow):
            raise Invalid(
                f"needs {count(len(narrow), 'group')} of dimensions, but has {len(groups)}"
            )
        if not groups and any(size != 1 for size in wide):
            raise Invalid("can pair rank 0 only with a shape whose sizes are all 1")
        listed = [dim for group in groups for dim in group]
        if groups and (listed != [*range(len(wide))] or not all(groups)):
            raise Invalid(f"groups must list {count(len(wide), 'dimension')} once each, in order")
        for dim, (size, group) in enumerate(zip(narrow, groups, strict=True)):
            sizes = [wide[d] for d in group]
            if size != (whole := _group_size(sizes)):
                parts = "x".join(map(str, sizes))
                raise Invalid(
                    f"group {dim} has sizes {parts}, so it makes a size of {whole}, not {size}"
                )


def _follows_from_product(sizes: Sequence[Extent]) -> bool:
    """Whether the count of elements settles every unknown size."""
    return sizes.count(DYNAMIC) < (1 if 0 in sizes else 2)


def _group_size(sizes: Sequence[Extent]) -> Extent:
    return DYNAMIC if DYNAMIC in sizes else product(sizes)


class Expanding(Grouped):
    dynamic_sizes: Sequence[Value] = operands(INDEX)
    static_sizes: tuple[Extent, ...] = prop(EXTENTS, key="static_output_shape")
    syntax = (
        "$source $groups `output_shape`",
        SIZES,
        "attr-dict `:` type($source) `into` type($out)",
    )

    @classmethod
    def of(cls, source: Value, groups: Groups, sizes: Sequence[Mixed]) -> Self:
        static, dynamic = mixed.split(sizes)
        return cls(source, tuple(map(tuple, groups)), dynamic, static)

    @property
    def sizes(self) -> list[Mixed]:
        return mixed.join(self.static_sizes, self.dynamic_sizes)

    def verify_parameters(self) -> None:
        shape = self.out.type.shape
        self.verify_groups(self.source.type.shape, shape)
        if len(self.static_sizes) != len(shape):
            raise Invalid(
                f"output_shape needs {count(len(shape), 'size')}, but has {len(self.static_sizes)}"
            )
        mixed.require_filled(self.static_sizes, self.dynamic_sizes, "size")
        for dim, (given, typed) in enumerate(zip(self.static_sizes, shape, strict=True)):
            may_know_more = given is DYNAMIC and isinstance(self.out.type, TensorType)
            if typed not in (given, DYNAMIC) and not may_know_more:
                raise Invalid(
                    f"output_shape gives dimension {dim} the size {given}, but the type has {typed}"
                )


class Collapsing(Grouped):
    syntax = "$source $groups attr-dict `:` type($source) `into` type($out)"

    @property
    def shape(self) -> tuple[Extent, ...]:
        return self.regrouped(self.source.type.shape, self.groups)

    def verify_parameters(self) -> None:
        self.verify_groups(self.out.type.shape, self.source.type.shape)


class Measuring(Op):
    """An op that gives the size of its `source` in the dimension `index`."""

    if TYPE_CHECKING:
        source: Value
        index: Value

    def verify(self) -> None:
        if isinstance(type := self.source.type, ShapedType) and not type.rank:
            dialect = self.name.partition(".")[0]
            raise self.error(f"needs a {dialect} with dimensions, but has {type}")

    @property
    def dim(self) -> int | None:
        """The dimension, if it is constant and the source is known to have it."""
        dim, type = self.index.as_int, self.source.type
        return dim if isinstance(type, ShapedType) and dim in range(type.rank) else None

    def is_speculatable(self) -> bool:
        return self.dim is not None
