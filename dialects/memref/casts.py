"""Ops that give the same memory another type, without moving any element."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.ir import CHANGED, Folded, Op, Type, Value, operand, operands, prop, result, results
from minimlir.ir.constraints import ANY_MEMREF, MEMREF, same_as
from minimlir.ir.kinds import Int
from minimlir.ir.layout import Layout, first_fault
from minimlir.ir.traits import ALIAS, PURE
from minimlir.ir.types import I32, MemRefType, ShapedType, StridedLayout
from minimlir.ir.verifier import require_types, types_of


class Alias(Op, traits=PURE | ALIAS):
    """An op whose result refers to the same allocation as its `source`."""

    source: Value = operand(ANY_MEMREF)


def require_same(op: Op, *parts: str) -> None:
    """The result's "element" type or memory "space" must be the source's."""
    for part in parts:
        old, new = (getattr(value.type, part) for value in (op.operands[0], op.results[0]))
        if old is not new:
            what = "element type" if part == "element" else "memory space"
            raise op.error(f"cannot change the {what} from {old or 0} to {new or 0}")


def has_identity_layout(type: Type) -> bool:
    """MLIR counts `strided<[1]>` as the identity too, since their affine maps are the same."""
    return isinstance(type, MemRefType) and type.layout in (None, StridedLayout((1,)))


def shape_mismatch(old: Type, new: Type) -> str | None:
    """Why no buffer or tensor can have the shapes of both types; None if one can."""
    if not isinstance(old, ShapedType) or not isinstance(new, ShapedType):
        return None
    if old.rank != new.rank:
        return f"the rank is {old.rank}, not {new.rank}"
    return first_fault(Layout(0, old.shape, ()).shape_conditions(new.shape))


def cast_mismatch(old: Type, new: Type) -> str | None:
    """Why no buffer can have both layouts; None if one can."""
    if fault := shape_mismatch(old, new):
        return fault
    if not isinstance(old, MemRefType) or not isinstance(new, MemRefType):
        return None
    if old.layout is new.layout:
        return None
    if old.strided is None or new.strided is None:
        return "the layouts differ, and one is not strided"
    return first_fault(old.strided.match_conditions(new.strided))


class Cast(Alias, name="memref.cast"):
    """Adds or drops what the type says of the rank, sizes, strides and offset."""

    out: Value = result(ANY_MEMREF, hint="cast")
    syntax = "$source attr-dict `:` type($source) `to` type($out)"

    def verify(self) -> None:
        require_same(self, "element", "space")
        if fault := cast_mismatch(self.source.type, self.out.type):
            raise self.error(f"cannot cast {self.source.type} to {self.out.type}: {fault}")

    def fold(self) -> Folded:
        if self.source.type is self.out.type:
            return self.source
        inner = self.source.producer(Cast)
        if inner and not cast_mismatch(inner.source.type, self.out.type):
            return fold_casts(self)
        return None

    @property
    def only_forgets(self) -> bool:
        """Whether the source's type states all that the result's does."""
        old, new = self.source.type, self.out.type
        if not (isinstance(old, MemRefType) and isinstance(new, MemRefType)):
            return False
        return bool(old.strided and new.strided and old.known.refined(new.known) == old.known)


def fold_casts(op: Op, but: Value | None = None) -> Folded:
    """Have `op` use each ranked memref itself, rather than a cast of it."""

    def uncast(value: Value) -> Value:
        cast = value.producer(Cast)
        is_ranked = cast and isinstance(cast.source.type, MemRefType)
        return cast.source if cast and is_ranked and value is not but else value

    stripped = list(map(uncast, op.operands))
    if stripped == op.operands:
        return None
    op.set_operands(stripped)
    return CHANGED


class MemorySpaceCast(Alias, name="memref.memory_space_cast"):
    """The same buffer, addressed through another memory space."""

    out: Value = result(ANY_MEMREF, hint="memspacecast")
    syntax = "$source attr-dict `:` type($source) `to` type($out)"

    def verify(self) -> None:
        require_same(self, "element")
        old, new = (
            (t.shape, t.layout) if isinstance(t, MemRefType) else None
            for t in (self.source.type, self.out.type)
        )
        if old != new:
            raise self.error(
                f"can change only the memory space of {self.source.type}, but gives {self.out.type}"
            )

    def fold(self) -> Folded:
        if self.source.type is self.out.type:
            return self.source
        if inner := self.source.producer(MemorySpaceCast):
            self.source = inner.source
            return CHANGED
        return None


class AssumeAlignment(Alias, name="memref.assume_alignment"):
    """The same buffer, with a promise that its first element's address is a multiple."""

    source: Value[MemRefType] = operand(MEMREF)
    alignment: int = prop(Int(I32, "a power of two", lambda n: n > 0 and n.bit_count() == 1))
    out: Value[MemRefType] = result(same_as("source"), hint="assume_align")
    syntax = "$source `,` $alignment attr-dict `:` type($source)"

    def is_speculatable(self) -> bool:
        return False  # The promise holds only where the program makes it.

    def fold(self) -> Folded:
        inner = self.source.producer(AssumeAlignment)
        return self.source if inner and inner.alignment == self.alignment else None


class DistinctObjects(Op, name="memref.distinct_objects", traits=PURE | ALIAS):
    """The same buffers, with a promise that no two of them overlap."""

    sources: Sequence[Value[MemRefType]] = operands(MEMREF)
    outputs: Sequence[Value[MemRefType]] = results(MEMREF)
    syntax = "$sources attr-dict `:` type($sources)"

    def infer(self) -> list[Type]:
        return types_of(self.sources)

    def verify(self) -> None:
        if not self.sources:
            raise self.error("needs at least one operand")
        require_types(self, "results", self.result_types, self.infer())
