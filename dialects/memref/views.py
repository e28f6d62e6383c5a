"""Views: each states once, in `apply`, what it does to a layout.

Type inference, verification, expansion, lowering and run-time checks all follow from that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from minimlir.ir import (
    CHANGED,
    DYNAMIC,
    AffineMap,
    Extent,
    Folded,
    Invalid,
    Layout,
    Mixed,
    Value,
    mixed,
)
from minimlir.ir.constraints import STRIDED_MEMREF
from minimlir.ir.diagnostics import count
from minimlir.ir.fields import operand, operands, prop, result
from minimlir.ir.kinds import AFFINE_MAP, EXTENTS, INT64, ListOf
from minimlir.ir.layout import Condition, Groups, N, equal, first_fault, product
from minimlir.ir.types import INDEX, MemRefType
from minimlir.syntax.directives import MixedList

from .casts import Alias, has_identity_layout, require_same
from .syntax import Permutation

Lift = Callable[[Mixed], N | int]
"""Turns one of an op's operands or constants into the kind of number in use."""


class View(Alias):
    source: Value[MemRefType] = operand(STRIDED_MEMREF)
    out: Value[MemRefType] = result(STRIDED_MEMREF)

    def apply(self, layout: Layout[N], lift: Lift[N]) -> Layout[N]:
        """The result's layout, given the source's."""
        raise NotImplementedError

    def conditions(self, layout: Layout[N], lift: Lift[N]) -> Iterable[Condition[N]]:
        """What must hold of the source's layout for the view to make sense."""
        return ()

    def verify_parameters(self) -> None:
        """Check what `apply` takes for granted."""

    def infer(self) -> MemRefType:
        source = self.source.type
        return source.with_layout(self.apply(source.known, mixed.extent))

    def accepts(self, declared: MemRefType, inferred: MemRefType) -> bool:
        return declared.strided == inferred.strided

    def static_fault(self) -> str | None:
        return first_fault(self.conditions(self.source.type.known, mixed.extent))

    def verify(self) -> None:
        require_same(self, "element", "space")
        self.verify_parameters()
        inferred = self.infer()
        if fault := self.static_fault():
            raise self.error(fault)
        if not self.accepts(self.out.type, inferred):
            raise self.error(f"result type must be {inferred}, not {self.out.type}")


class Strided(Alias):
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


def _dropped_dims(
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


class SubView(Strided, View, name="memref.subview"):
    """A slice, `source[offset : offset + size * stride : stride]` in each dimension.

    The result type may leave out dimensions of size 1.
    """

    out: Value[MemRefType] = result(STRIDED_MEMREF, hint="subview")
    syntax = ("$source ``", OFFSETS, SIZES, STRIDES, "attr-dict `:` type($source) `to` type($out)")

    @classmethod
    def of(
        cls,
        source: Value[MemRefType],
        offsets: Sequence[Mixed],
        sizes: Sequence[Mixed],
        strides: Sequence[Mixed] | None = None,
        dropping: Iterable[int] = (),
    ) -> SubView:
        strides = [1] * len(sizes) if strides is None else strides
        static = (tuple(map(mixed.extent, items)) for items in (offsets, sizes, strides))
        type = source.type.with_layout(source.type.known.subview(*static).drop({*dropping}))
        fields = cls.fields_for(offsets, sizes, strides)
        return cls(source, *fields, returns=type)

    @property
    def dropped(self) -> set[int]:
        """The source's dimensions that the result leaves out."""
        sizes = self.static_sizes
        if not self.results or self.out.type.rank >= len(sizes):
            return set()
        full = self.source.type.known.subview(self.static_offsets, sizes, self.static_strides)
        kept = self.out.type.known
        # Strides tell apart the dimensions of size 1. If none fit, sizes guide the error message.
        before, after = ([*zip(each.sizes, each.strides, strict=True)] for each in (full, kept))
        exact = _dropped_dims(before, after, sizes)
        return exact or _dropped_dims(sizes, kept.sizes, sizes) or set()

    def _lifted(self, lift: Lift[N]) -> list[list[N | int]]:
        return [
            [lift(item) for item in items] for items in (self.offsets, self.sizes, self.strides)
        ]

    def apply(self, layout: Layout[N], lift: Lift[N]) -> Layout[N]:
        return layout.subview(*self._lifted(lift)).drop(self.dropped)

    def conditions(self, layout: Layout[N], lift: Lift[N]) -> Iterable[Condition[N]]:
        return layout.subview_conditions(*self._lifted(lift))

    def verify_parameters(self) -> None:
        self.verify_lists(self.source.type.rank, self.source.type.rank)

    def fold(self) -> Folded:
        type = self.out.type
        if type is not self.source.type or any(offset != 0 for offset in self.offsets):
            return None
        if any(stride != 1 for stride in self.strides):
            return None
        inner = self.source.producer(SubView)
        is_whole = type.is_static or (inner and inner.sizes == self.sizes)
        return self.source if is_whole else None


class Transpose(View, name="memref.transpose"):
    """The same elements with their dimensions permuted. No data moves."""

    permutation: AffineMap = prop(AFFINE_MAP)
    out: Value[MemRefType] = result(STRIDED_MEMREF, hint="transpose")
    syntax = ("$source", Permutation(), "attr-dict `:` type($source) `to` type($out)")

    @property
    def order(self) -> tuple[int, ...]:
        return self.permutation.positions or ()

    def apply(self, layout: Layout[N], lift: Lift[N]) -> Layout[N]:
        return layout.permute(self.order)

    def verify_parameters(self) -> None:
        rank = self.source.type.rank
        if not self.permutation.is_permutation or self.permutation.dims != rank:
            raise Invalid(
                f"needs a permutation of {count(rank, 'dimension')}, not {self.permutation.body}"
            )

    def fold(self) -> Folded:
        if self.permutation.is_identity and self.source.type is self.out.type:
            return self.source
        inner = self.source.producer(Transpose)
        if inner is None:
            return None
        self.permutation = AffineMap.selecting(
            len(self.order), (inner.order[d] for d in self.order)
        )
        self.source = inner.source
        return CHANGED


class Regroup(View):
    """Each of `groups` lists the dimensions on the wide side that make one on the narrow side."""

    groups: tuple[tuple[int, ...], ...] = prop(ListOf(ListOf(INT64)), key="reassociation")

    def accepts(self, declared: MemRefType, inferred: MemRefType) -> bool:
        return declared is inferred

    def typed(self, layout: Layout[Any]) -> MemRefType:
        source = self.source.type
        if has_identity_layout(source):
            return source.with_identity(layout.sizes)
        return source.with_layout(layout)

    def fold(self) -> Folded:
        """expand(collapse(x)) = x and collapse(expand(x)) = x, where they give x's sizes back."""
        if self.source.type is self.out.type:
            return self.source
        inner = self.source.producer(Regroup)
        if not inner or inner.source.type is not self.out.type:
            return None
        shape = self.out.type.shape
        if inner.groups != self.groups:
            parts = [shape]
        elif isinstance(self, ExpandShape):
            parts = [tuple(shape[d] for d in group) for group in self.groups]
        else:
            parts = []
        return inner.source if all(map(_follows_from_product, parts)) else None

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


class ExpandShape(Regroup, name="memref.expand_shape"):
    """Splits dimensions into several, like a NumPy reshape that needs no copy."""

    dynamic_sizes: Sequence[Value] = operands(INDEX)
    static_sizes: tuple[Extent, ...] = prop(EXTENTS, key="static_output_shape")
    out: Value[MemRefType] = result(STRIDED_MEMREF, hint="expand_shape")
    syntax = (
        "$source $groups `output_shape`",
        SIZES,
        "attr-dict `:` type($source) `into` type($out)",
    )

    @classmethod
    def of(cls, source: Value[MemRefType], groups: Groups, sizes: Sequence[Mixed]) -> ExpandShape:
        static, dynamic = mixed.split(sizes)
        return cls(source, tuple(map(tuple, groups)), dynamic, static)

    @property
    def sizes(self) -> list[Mixed]:
        return mixed.join(self.static_sizes, self.dynamic_sizes)

    def apply(self, layout: Layout[N], lift: Lift[N]) -> Layout[N]:
        return layout.expand(self.groups, [lift(size) for size in self.sizes])

    def conditions(self, layout: Layout[N], lift: Lift[N]) -> Iterable[Condition[N]]:
        expanded = self.apply(layout, lift)
        yield from expanded.size_conditions()
        for dim, group in enumerate(self.groups):
            message = f"dimension {dim} has size {{0}}, but is split into {{1}} elements"
            yield equal(layout.sizes[dim], product(expanded.sizes[d] for d in group), message)

    def infer(self) -> MemRefType:
        # The result type may say less about a size than `output_shape` does.
        shape = self.out.type.shape if self.results else self.static_sizes
        return self.typed(self.source.type.known.expand(self.groups, shape))

    def verify_parameters(self) -> None:
        shape = self.out.type.shape
        self.verify_groups(self.source.type.shape, shape)
        if len(self.static_sizes) != len(shape):
            raise Invalid(
                f"output_shape needs {count(len(shape), 'size')}, but has {len(self.static_sizes)}"
            )
        mixed.require_filled(self.static_sizes, self.dynamic_sizes, "size")
        for dim, (given, typed) in enumerate(zip(self.static_sizes, shape, strict=True)):
            if typed not in (given, DYNAMIC):
                raise Invalid(
                    f"output_shape gives dimension {dim} the size {given}, but the type has {typed}"
                )


class CollapseShape(Regroup, name="memref.collapse_shape"):
    """Merges neighbouring dimensions, which must be contiguous with one another."""

    out: Value[MemRefType] = result(STRIDED_MEMREF, hint="collapse_shape")
    syntax = "$source $groups attr-dict `:` type($source) `into` type($out)"

    def apply(self, layout: Layout[N], lift: Lift[N]) -> Layout[N]:
        return layout.collapse(self.groups, is_row_major=not self.source.type.layout)

    def conditions(self, layout: Layout[N], lift: Lift[N]) -> Iterable[Condition[N]]:
        return layout.collapse_conditions(self.groups) if self.source.type.layout else ()

    def infer(self) -> MemRefType:
        source = self.source.type
        sizes = tuple(_group_size([source.shape[d] for d in group]) for group in self.groups)
        return self.typed(source.known.collapse(self.groups)._replace(sizes=sizes))

    def verify_parameters(self) -> None:
        self.verify_groups(self.out.type.shape, self.source.type.shape)
