"""Views: each states once, in `apply`, what it does to a layout.

Type inference, verification, expansion, lowering and run-time checks all follow from that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from minimlir.dialects.shaped import (
    OFFSETS,
    SIZES,
    STRIDES,
    Collapsing,
    Expanding,
    Grouped,
    Strided,
    dropped_dims,
)
from minimlir.ir import CHANGED, AffineMap, Folded, Invalid, Layout, Mixed, Value, mixed
from minimlir.ir.constraints import STRIDED_MEMREF
from minimlir.ir.diagnostics import count
from minimlir.ir.fields import operand, prop, result
from minimlir.ir.kinds import AFFINE_MAP
from minimlir.ir.layout import Condition, N, equal, first_fault, product
from minimlir.ir.types import MemRefType

from .casts import Alias, has_identity_layout, require_same
from .syntax import Permutation

Lift = Callable[[Mixed], N | int]
"""Turns one of an op's operands or constants into the kind of number in use."""


class View(Alias):
    source: Value[MemRefType] = operand(STRIDED_MEMREF)
    out: Value[MemRefType] = result(STRIDED_MEMREF)

    whole = property(lambda self: self.source)

    def apply(self, layout: Layout[N], lift: Lift[N]) -> Layout[N]:
        """The result's layout, given the source's."""
        raise NotImplementedError

    def conditions(self, layout: Layout[N], lift: Lift[N]) -> Iterable[Condition[N]]:
        """What must hold of the source's layout for the view to make sense."""
        return ()

    if TYPE_CHECKING:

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
        if not STRIDED_MEMREF.accepts(source.type):
            raise Invalid(f"a subview needs a strided memref, not {source.type}")
        if {len(offsets), len(sizes), len(strides)} != {source.type.rank}:
            raise Invalid(
                f"a subview needs an offset, size and stride for each dimension of {source.type}"
            )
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
        exact = dropped_dims(before, after, sizes)
        return exact or dropped_dims(sizes, kept.sizes, sizes) or set()

    def _lifted(self, lift: Lift[N]) -> list[list[N | int]]:
        return [[*map(lift, items)] for items in (self.offsets, self.sizes, self.strides)]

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


class Regroup(View, Grouped):
    source: Value[MemRefType] = operand(STRIDED_MEMREF)

    def accepts(self, declared: MemRefType, inferred: MemRefType) -> bool:
        return declared is inferred

    def typed(self, layout: Layout[Any]) -> MemRefType:
        source = self.source.type
        if has_identity_layout(source):
            return source.with_identity(layout.sizes)
        return source.with_layout(layout)


class ExpandShape(Regroup, Expanding, name="memref.expand_shape"):
    """Splits dimensions into several, like a NumPy reshape that needs no copy."""

    out: Value[MemRefType] = result(STRIDED_MEMREF, hint="expand_shape")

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


class CollapseShape(Regroup, Collapsing, name="memref.collapse_shape"):
    """Merges neighbouring dimensions, which must be contiguous with one another."""

    out: Value[MemRefType] = result(STRIDED_MEMREF, hint="collapse_shape")

    def apply(self, layout: Layout[N], lift: Lift[N]) -> Layout[N]:
        return layout.collapse(self.groups, is_row_major=not self.source.type.layout)

    def conditions(self, layout: Layout[N], lift: Lift[N]) -> Iterable[Condition[N]]:
        return layout.collapse_conditions(self.groups) if self.source.type.layout else ()

    def infer(self) -> MemRefType:
        return self.typed(self.source.type.known.collapse(self.groups)._replace(sizes=self.shape))
