"""Ops that ask for a tensor's shape, or give the same elements another type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.dialects.memref.casts import require_same, shape_mismatch
from minimlir.dialects.shaped import Collapsing, DynamicallySized, Expanding, Grouped, Measuring
from minimlir.ir import (
    CHANGED,
    DYNAMIC,
    INDEX,
    Builder,
    Extent,
    FloatType,
    Folded,
    IntegerAttr,
    IntegerType,
    Mixed,
    Op,
    Type,
    Value,
    mixed,
    operand,
    operands,
    result,
)
from minimlir.ir.constraints import ANY_TENSOR, INTEGER, TENSOR, Constraint
from minimlir.ir.interfaces import Bufferizable, TensorView, Update
from minimlir.ir.traits import NO_EFFECTS, PURE, SHAPE_ONLY
from minimlir.ir.types import TensorType


def require_shape(op: Op, shape: Sequence[Extent]) -> None:
    """The result's type may say more or less than `shape`, but may not contradict it."""
    wanted = op.result.type.with_shape(shape)
    if shape_mismatch(wanted, op.result.type):
        raise op.error(f"result type must be {wanted}, not {op.result.type}")


class Sized(DynamicallySized, traits=PURE):
    """Makes a tensor of the sizes that it is given."""

    dynamic_sizes: Sequence[Value] = operands(INDEX, default=())
    out: Value[TensorType] = result(TENSOR)

    def is_speculatable(self) -> bool:
        """A negative size cannot be allocated."""
        unmeasured = (size for size in self.dynamic_sizes if not size.producer(Measuring))
        return all(size.as_int is not None and size.as_int >= 0 for size in unmeasured)

    def verify(self) -> None:
        mixed.require_filled(self.out.type.shape, self.dynamic_sizes, "size")


class Cast(TensorView, name="tensor.cast", traits=PURE):
    """Adds or drops what the type says of the rank and the sizes."""

    source: Value = operand(ANY_TENSOR)
    out: Value = result(ANY_TENSOR, hint="cast")
    syntax = "$source attr-dict `:` type($source) `to` type($out)"

    def verify(self) -> None:
        require_same(self, "element")
        if fault := shape_mismatch(self.source.type, self.out.type):
            raise self.error(f"cannot cast {self.source.type} to {self.out.type}: {fault}")

    def is_speculatable(self) -> bool:
        """What it adds may be false, and ops on the result would trust it."""
        return self.only_forgets or not isinstance(self.out.type, TensorType)

    def fold(self) -> Folded:
        if self.source.type is self.out.type:
            return self.source
        inner = self.source.producer(Cast)
        if inner and not shape_mismatch(inner.source.type, self.out.type):
            self.source = inner.source
            return CHANGED
        return None

    @property
    def only_forgets(self) -> bool:
        """Whether the source's type states all that the result's does."""
        old, new = self.source.type, self.out.type
        if not (isinstance(old, TensorType) and isinstance(new, TensorType)):
            return False
        pairs = zip(old.shape, new.shape, strict=True)
        return old.encoding is new.encoding and all(b in (a, DYNAMIC) for a, b in pairs)


class Bitcast(Op, name="tensor.bitcast", traits=PURE):
    """The same bits, as elements of another type of the same width."""

    source: Value = operand(ANY_TENSOR)
    out: Value = result(ANY_TENSOR)
    syntax = Cast.syntax

    def verify(self) -> None:
        old, new = self.source.type, self.out.type
        is_number = all(isinstance(t.element, IntegerType | FloatType) for t in (old, new))
        fits = is_number and old.element.width == new.element.width
        fault = shape_mismatch(old, new) if fits else "it needs integers or floats of one width"
        if fault:
            raise self.error(f"cannot cast {old} to {new}: {fault}")


class Regroup(Grouped, TensorView, traits=PURE):
    source: Value[TensorType] = operand(TENSOR)

    def verify(self: Any) -> None:
        require_same(self, "element")
        self.verify_parameters()


class ExpandShape(Regroup, Expanding, name="tensor.expand_shape"):
    """Splits dimensions into several. The elements keep their row-major order."""

    out: Value[TensorType] = result(TENSOR, hint="expanded")

    def is_speculatable(self) -> bool:
        return self.source.type.is_static and self.out.type.is_static

    def infer(self) -> Type:
        return self.source.type.with_shape(self.static_sizes)


class CollapseShape(Regroup, Collapsing, name="tensor.collapse_shape"):
    """Merges neighbouring dimensions. The elements keep their row-major order."""

    out: Value[TensorType] = result(TENSOR, hint="collapsed")

    def infer(self) -> Type:
        return self.source.type.with_shape(self.shape)


_SHAPE = Constraint(
    "a one-dimensional tensor of integers",
    lambda t: isinstance(t, TensorType) and t.rank == 1 and INTEGER.accepts(t.element),
)


class Reshape(TensorView, name="tensor.reshape", traits=NO_EFFECTS):
    """The elements in row-major order, under a shape that is read from another tensor."""

    source: Value = operand(ANY_TENSOR)
    shape: Value[TensorType] = operand(_SHAPE)
    out: Value = result(ANY_TENSOR, hint="reshape")
    syntax = "$source `(` $shape `)` attr-dict `:` functional-type"

    def verify(self) -> None:
        require_same(self, "element")
        old, new, (length,) = self.source.type, self.out.type, self.shape.type.shape
        if isinstance(new, TensorType) and length != new.rank:
            raise self.error(f"has a shape of length {length} for a result of rank {new.rank}")
        is_static = all(isinstance(t, TensorType) and t.is_static for t in (old, new))
        if is_static and old.size != new.size:
            raise self.error(f"cannot make {new.size} elements from {old.size}")


class Dim(Measuring, Bufferizable, name="tensor.dim", traits=NO_EFFECTS | SHAPE_ONLY):
    """The size of one dimension."""

    source: Value = operand(ANY_TENSOR)
    index: Value = operand(INDEX)
    out: Value = result(INDEX, hint="dim")
    syntax = "attr-dict $source `,` $index `:` type($source)"

    def fold(self) -> Folded:
        if (dim := self.dim) is None:
            return None
        size, maker = self.source.type.shape[dim], self.source.op
        if size is DYNAMIC and isinstance(maker, Sized | ExpandShape):
            size = maker.sizes[dim]
        if size is not DYNAMIC:
            return size if isinstance(size, Value) else IntegerAttr.of(size)
        if isinstance(maker, Update):
            self.source = maker.destination_of(self.source)
        elif isinstance(maker, Cast) and isinstance(maker.source.type, TensorType):
            self.source = maker.source
        else:
            return None
        return CHANGED


class Rank(Bufferizable, name="tensor.rank", traits=PURE | SHAPE_ONLY):
    """The number of dimensions."""

    source: Value = operand(ANY_TENSOR)
    out: Value = result(INDEX, hint="rank")
    syntax = "$source attr-dict `:` type($source)"

    def fold(self) -> Folded:
        type = self.source.type
        return IntegerAttr.of(type.rank) if isinstance(type, TensorType) else None


def sizes_of(b: Builder, tensor: Value[TensorType]) -> list[Mixed]:
    return [
        size if isinstance(size, int) else b.fold(Dim(tensor, b.index(dim)))
        for dim, size in enumerate(tensor.type.shape)
    ]
