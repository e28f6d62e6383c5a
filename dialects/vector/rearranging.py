"""Ops that put the same lanes in another order, shape or type."""

from __future__ import annotations

from minimlir.ir import MemRefType, Op, Type, Value, VectorType, operand, prop, result
from minimlir.ir.constraints import MEMREF, VECTOR, same_as
from minimlir.ir.kinds import INT64_ARRAY
from minimlir.ir.traits import ALIAS, PURE, REBASES
from minimlir.ir.types import ScalarType, bit_width

from .elements import POISON_INDEX
from .shapes import (
    FIXED_VECTOR,
    RANKED_VECTOR,
    UNIT_AXIS,
    Axis,
    axes,
    lane_type,
    require_same_elements,
    require_type,
    vector_of,
)

_CAST = "$source attr-dict `:` type($source) `to` type($out)"


class Shuffle(Op, name="vector.shuffle", traits=PURE):
    """The rows that `mask` picks from those of `lhs` followed by those of `rhs`."""

    lhs: Value[VectorType] = operand(FIXED_VECTOR)
    rhs: Value[VectorType] = operand(FIXED_VECTOR)
    mask: tuple[int, ...] = prop(INT64_ARRAY)
    out: Value[VectorType] = result(RANKED_VECTOR)
    syntax = "$lhs `,` $rhs $mask attr-dict `:` type($lhs) `,` type($rhs)"

    def infer(self) -> VectorType:
        return self.lhs.type.with_shape((len(self.mask) or 1, *self.lhs.type.shape[1:]))

    def verify(self) -> None:
        lhs, rhs = self.lhs.type, self.rhs.type
        require_same_elements(lhs, rhs)
        if lhs.rank != rhs.rank or lhs.shape[1:] != rhs.shape[1:]:
            raise self.error(f"needs {lhs} and {rhs} to differ only in their first dimension")
        if not self.mask:
            raise self.error("needs at least one index in its mask")
        total = rows(lhs) + rows(rhs)
        for index in self.mask:
            if not POISON_INDEX <= index < total:
                raise self.error(f"mask index {index} is outside the {total} rows of the operands")
        require_type("result", self.out.type, self.infer())


def rows(type: VectorType) -> int:
    """The size of the first dimension. A vector of rank 0 counts as one row."""
    return type.static_shape[0] if type.rank else 1


class Interleave(Op, name="vector.interleave", traits=PURE):
    """Lanes of `lhs` and of `rhs` in turn, along the last dimension."""

    lhs: Value[VectorType] = operand(VECTOR)
    rhs: Value[VectorType] = operand(same_as("lhs"))
    out: Value[VectorType] = result(RANKED_VECTOR)
    syntax = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($out)"

    def infer(self) -> VectorType:
        *leading, last = axes(self.lhs.type) or [UNIT_AXIS]
        return vector_of([*leading, Axis(last.size * 2, last.scalable)], self.lhs.type.element)

    def verify(self) -> None:
        require_type("result", self.out.type, self.infer())


class Deinterleave(Op, name="vector.deinterleave", traits=PURE):
    """The even lanes and the odd lanes of the last dimension."""

    source: Value[VectorType] = operand(RANKED_VECTOR)
    even: Value[VectorType] = result(RANKED_VECTOR, hint="res1")
    odd: Value[VectorType] = result(same_as("even"), hint="res2")
    syntax = "$source attr-dict `:` type($source) `->` type($even)"

    def infer(self) -> list[VectorType]:
        *leading, last = self.source.type.static_shape
        return [self.source.type.with_shape((*leading, last // 2))] * 2

    def verify(self) -> None:
        if self.source.type.static_shape[-1] % 2:
            raise self.error(f"needs an even last dimension, but has {self.source.type}")
        require_type("each result", self.even.type, self.infer()[0])


class Transpose(Op, name="vector.transpose", traits=PURE):
    """Dimension `i` of the result is dimension `permutation[i]` of the source."""

    source: Value[VectorType] = operand(VECTOR)
    permutation: tuple[int, ...] = prop(INT64_ARRAY)
    out: Value[VectorType] = result(VECTOR)
    syntax = "$source `,` $permutation attr-dict `:` type($source) `to` type($out)"

    def infer(self) -> VectorType:
        old = axes(self.source.type)
        return vector_of((old[dim] for dim in self.permutation), self.source.type.element)

    def verify(self) -> None:
        if sorted(self.permutation) != [*range(self.source.type.rank)]:
            raise self.error(
                f"needs a permutation of the dimensions of {self.source.type}, "
                f"but has {list(self.permutation)}"
            )
        require_type("result", self.out.type, self.infer())


class ShapeCast(Op, name="vector.shape_cast", traits=PURE):
    """The same lanes, in the same row-major order, in another shape."""

    source: Value[VectorType] = operand(VECTOR)
    out: Value[VectorType] = result(VECTOR)
    syntax = _CAST

    def verify(self) -> None:
        old, new = self.source.type, self.out.type
        require_same_elements(old, new)
        if old.size != new.size:
            raise self.error(f"cannot make the {old.size} lanes of {old} the {new.size} of {new}")
        if len(old.scalable) != len(new.scalable):
            raise self.error(f"needs as many scalable dimensions in {new} as in {old}")


class BitCast(Op, name="vector.bitcast", traits=PURE):
    """The same bits along the last dimension, as lanes of another type."""

    source: Value[VectorType] = operand(VECTOR)
    out: Value[VectorType] = result(VECTOR)
    syntax = _CAST

    def verify(self) -> None:
        old, new = self.source.type, self.out.type
        if (old.rank, old.shape[:-1], old.scalable) != (new.rank, new.shape[:-1], new.scalable):
            raise self.error(f"may change only the size of the last dimension: {old} to {new}")
        if not (isinstance(old.element, ScalarType) and isinstance(new.element, ScalarType)):
            raise self.error(f"needs vectors of integers or floats, but has {old} and {new}")
        if row_bits(old) != row_bits(new):
            raise self.error(
                f"cannot make the {row_bits(old)} bits in a row of {old} "
                f"the {row_bits(new)} in a row of {new}"
            )


def row_bits(type: Type) -> int:
    """The width of a scalar, or of a vector's last dimension."""
    return bit_width(type) * (axes(type) or [UNIT_AXIS])[-1].size


class TypeCast(Op, name="vector.type_cast", traits=PURE | ALIAS | REBASES):
    """The same buffer, with its last dimensions taken into vector elements, or out of them."""

    source: Value[MemRefType] = operand(MEMREF)
    out: Value[MemRefType] = result(MEMREF)
    syntax = _CAST

    def infer(self) -> MemRefType:
        old = self.source.type
        return MemRefType((), VectorType(_full_shape(old), lane_type(old.element)), None, old.space)

    def verify(self) -> None:
        old, new = self.source.type, self.out.type
        for type in old, new:
            if not (type.is_static and type.is_row_major):
                raise self.error(f"needs static, row-major memrefs, but has {type}")
        if old.space is not new.space:
            raise self.error(f"cannot change the memory space: {old} to {new}")
        require_same_elements(old.element, new.element)
        if _full_shape(old) != _full_shape(new):
            raise self.error(f"needs {old} and {new} to have the same dimensions in all")


def _full_shape(type: MemRefType) -> tuple[int, ...]:
    return (*type.static_shape, *(axis.size for axis in axes(type.element)))
