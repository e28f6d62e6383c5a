"""Ops that load and store vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from minimlir.dialects import memref
from minimlir.ir import CHANGED, I1, INDEX, Folded, MemRefType, Type, Value, VectorType, interfaces
from minimlir.ir.constraints import MEMREF, VECTOR, instance_of, same_as
from minimlir.ir.fields import operand, operands, prop, result, results
from minimlir.ir.kinds import ALIGNMENT, OPTIONAL_BOOL
from minimlir.ir.traits import READ, WRITE
from minimlir.ir.types import TensorType
from minimlir.ir.verifier import require_types

from .masks import Maskable
from .shapes import MASK, OFFSETS, RANKED_VECTOR, require_type

MEMREF_OR_TENSOR = instance_of(MemRefType | TensorType, "a ranked memref or tensor")


class Access(interfaces.Access, interfaces.Bufferizable):
    """An op on the memory from `base[indices]` on. Subclasses place those among their fields."""

    if TYPE_CHECKING:

        @property
        def base(self) -> Value[MemRefType]: ...
        @property
        def indices(self) -> Sequence[Value]: ...

    is_one_element = False

    @property
    def vector_type(self) -> VectorType:
        """Of what it loads or stores."""
        type: VectorType = (getattr(self, "value", None) or self.result).type
        return type

    def effects(self) -> Sequence[tuple[int, Value]] | None:
        return super().effects() if isinstance(self.base.type, MemRefType) else ()

    def verify(self) -> None:
        interfaces.require_indices(self.base, self.indices)

    def fold(self) -> Folded:
        """Uses a memref rather than its cast, unless only the cast shows contiguous rows."""
        cast = self.base.producer(memref.Cast)
        if not (cast and isinstance(cast.source.type, MemRefType)):
            return None
        if has_contiguous_rows(self.base.type) and not has_contiguous_rows(cast.source.type):
            return None
        self.set_operands(cast.source if value is self.base else value for value in self.operands)
        return CHANGED

    def verify_elements(self) -> None:
        if self.base.type.element is not self.vector_type.element:
            raise self.error(f"needs the same elements in {self.vector_type} and {self.base.type}")

    def verify_lanes(self, **per_lane: Value[VectorType]) -> None:
        for name, value in per_lane.items():
            if value.type.shape != self.vector_type.shape:
                raise self.error(f"{name} {value.type} must have the shape of {self.vector_type}")

    def updated_tensor(self) -> list[Type]:
        """The result types of a store: writing to a tensor gives a new one."""
        return [] if isinstance(self.base.type, MemRefType) else [self.base.type]


class Contiguous(Access):
    """An access to whole rows: a vector's dimensions lie along the memref's last."""

    nontemporal: bool = prop(OPTIONAL_BOOL, default=False, kw_only=True)
    alignment: int | None = prop(ALIGNMENT, default=None, kw_only=True)

    def verify(self) -> None:
        super().verify()
        base, vector = self.base.type, self.vector_type
        if (vector.size > 1 or vector.scalable) and not has_contiguous_rows(base):
            raise self.error(f"needs a last stride of 1, but has {base}")
        if isinstance(base.element, VectorType):
            require_type("vector", vector, base.element)
            return
        self.verify_elements()
        if vector.rank > base.rank:
            raise self.error(f"needs as many dimensions in {base} as in {vector}, or more")


def has_contiguous_rows(type: MemRefType) -> bool:
    return type.strided is not None and tuple(type.strided.strides[-1:]) in ((), (1,))


class Load(Contiguous, name="vector.load"):
    """Reads a vector."""

    base: Value[MemRefType] = operand(MEMREF, effect=READ)
    indices: Sequence[Value] = operands(INDEX)
    out: Value[VectorType] = result(VECTOR)
    syntax = "$base `[` $indices `]` attr-dict `:` type($base) `,` type($out)"


class Store(Contiguous, name="vector.store"):
    """Writes a vector."""

    value: Value[VectorType] = operand(VECTOR)
    base: Value[MemRefType] = operand(MEMREF, effect=WRITE)
    indices: Sequence[Value] = operands(INDEX)
    syntax = "$value `,` $base `[` $indices `]` attr-dict `:` type($base) `,` type($value)"


class Predicated(Access):
    """An access that touches no memory for the lanes where `mask` is false."""

    alignment: int | None = prop(ALIGNMENT, default=None, kw_only=True)

    if TYPE_CHECKING:

        @property
        def mask(self) -> Value[VectorType]: ...

    def verify(self) -> None:
        super().verify()
        self.verify_elements()
        self.verify_lanes(mask=self.mask)


class PredicatedLoad(Predicated):
    base: Value[MemRefType] = operand(MEMREF, effect=READ)
    indices: Sequence[Value] = operands(INDEX)
    mask: Value[VectorType] = operand(MASK)
    pass_thru: Value[VectorType] = operand(RANKED_VECTOR)
    out: Value[VectorType] = result(same_as("pass_thru"))
    syntax = (
        "$base `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:`",
        "type($base) `,` type($mask) `,` type($pass_thru) `into` type($out)",
    )


class PredicatedStore(Predicated):
    base: Value[MemRefType] = operand(MEMREF, effect=WRITE)
    indices: Sequence[Value] = operands(INDEX)
    mask: Value[VectorType] = operand(MASK)
    value: Value[VectorType] = operand(RANKED_VECTOR)
    syntax = (
        "$base `[` $indices `]` `,` $mask `,` $value attr-dict `:`",
        "type($base) `,` type($mask) `,` type($value)",
    )


class MaskedLoad(PredicatedLoad, name="vector.maskedload"):
    """Reads the true lanes, each from its own place. The others are `pass_thru`."""


class MaskedStore(PredicatedStore, name="vector.maskedstore"):
    """Writes the true lanes, each to its own place."""


class ExpandLoad(PredicatedLoad, name="vector.expandload"):
    """Reads consecutive elements into the true lanes. The others are `pass_thru`."""


class CompressStore(PredicatedStore, name="vector.compressstore"):
    """Writes the true lanes to consecutive elements."""


class Gather(Maskable, Predicated, name="vector.gather"):
    """Reads each true lane from its offset past `base[indices]`. The others are `pass_thru`."""

    base: Value[MemRefType] = operand(MEMREF_OR_TENSOR, effect=READ)
    indices: Sequence[Value] = operands(INDEX)
    offsets: Value[VectorType] = operand(OFFSETS)
    mask: Value[VectorType] = operand(MASK)
    pass_thru: Value[VectorType] = operand(RANKED_VECTOR)
    out: Value[VectorType] = result(same_as("pass_thru"))
    syntax = (
        "$base `[` $indices `]` `[` $offsets `]` `,` $mask `,` $pass_thru attr-dict `:`",
        "type($base) `,` type($offsets) `,` type($mask) `,` type($pass_thru) `into` type($out)",
    )
    takes_pass_thru = True

    def mask_type(self) -> VectorType:
        return self.offsets.type.with_element(I1)

    def verify(self) -> None:
        super().verify()
        self.verify_lanes(offsets=self.offsets)


class Scatter(Predicated, interfaces.Update, name="vector.scatter"):
    """Writes each true lane at its offset past `base[indices]`."""

    base: Value[MemRefType] = operand(MEMREF_OR_TENSOR, effect=WRITE)
    indices: Sequence[Value] = operands(INDEX)
    offsets: Value[VectorType] = operand(OFFSETS)
    mask: Value[VectorType] = operand(MASK)
    value: Value[VectorType] = operand(RANKED_VECTOR)
    updated: Sequence[Value] = results()
    syntax = (
        "$base `[` $indices `]` `[` $offsets `]` `,` $mask `,` $value attr-dict `:` type($base)",
        "`,` type($offsets) `,` type($mask) `,` type($value) (`->` type($updated)^)?",
    )

    destinations = (0,)
    only_moves = True

    def infer(self) -> list[Type]:
        return self.updated_tensor()

    def verify(self) -> None:
        super().verify()
        self.verify_lanes(offsets=self.offsets)
        require_types(self, "results", self.result_types, self.infer())
