"""Ops that build vectors from parts, and take them apart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from minimlir.ir import Builder, Extent, Invalid, Mixed, Op, Type, Value, limits, mixed
from minimlir.ir.constraints import VECTOR, element_of, same_as
from minimlir.ir.diagnostics import count
from minimlir.ir.fields import operand, operands, prop, result, results
from minimlir.ir.kinds import EXTENTS, INT64, ListOf
from minimlir.ir.traits import PURE
from minimlir.ir.types import INDEX, VectorType
from minimlir.syntax.directives import MixedList

from .shapes import (
    FIXED_VECTOR,
    RANKED_VECTOR,
    UNIT_AXIS,
    Axis,
    axes,
    require_same_elements,
    require_type,
    vector_or_scalar,
    vectors,
)

POISON_INDEX = -1
"""As a position or in a shuffle's mask, it selects poison."""
_INTEGERS = ListOf(INT64)
_INDEX_ROW = vectors("a vector of index of rank 1", lambda t: t.rank == 1 and t.element is INDEX)


class Step(Op, name="vector.step", traits=PURE):
    """The indices 0, 1, 2 and so on."""

    out: Value[VectorType] = result(_INDEX_ROW)
    syntax = "attr-dict `:` type($out)"


class VScale(Op, name="vector.vscale", traits=PURE):
    """The factor by which the machine multiplies each scalable dimension."""

    out: Value = result(INDEX, hint="vscale")
    syntax = "attr-dict"


class Broadcast(Op, name="vector.broadcast", traits=PURE):
    """Repeats a scalar or a vector along new leading dimensions, and along those of size 1."""

    source: Value = operand()
    out: Value[VectorType] = result(VECTOR)
    syntax = "$source attr-dict `:` type($source) `to` type($out)"

    def verify(self) -> None:
        if not is_broadcastable(self.source.type, self.out.type):
            require_same_elements(self.source.type, self.out.type)
            raise self.error(
                f"cannot stretch {self.source.type} to {self.out.type}: "
                "each dimension must be 1, or match one of the result's last"
            )


def is_broadcastable(source: Type, target: VectorType) -> bool:
    if not isinstance(source, VectorType):
        return source is target.element
    pairs = zip(reversed(axes(source)), reversed(axes(target)), strict=False)
    fits = all(old in (new, UNIT_AXIS) for old, new in pairs)
    return fits and source.rank <= target.rank and source.element is target.element


class FromElements(Op, name="vector.from_elements", traits=PURE):
    """The vector of these scalars, in row-major order."""

    elements: Sequence[Value] = operands(element_of("out"))
    out: Value[VectorType] = result(FIXED_VECTOR)
    syntax = "$elements attr-dict `:` type($out)"

    def verify(self) -> None:
        _require_elements(self.elements, self.out.type)


class ToElements(Op, name="vector.to_elements", traits=PURE):
    """The scalars of a vector, in row-major order."""

    source: Value[VectorType] = operand(VECTOR)
    elements: Sequence[Value] = results(element_of("source"))
    syntax = "$source attr-dict `:` type($source)"

    def infer(self) -> list[Type]:
        type = self.source.type
        limits.within(type.size, limits.RESULTS, f"the number of elements of {type}")
        return [type.element] * type.size

    def verify(self) -> None:
        _require_elements(self.elements, self.source.type)


def _require_elements(elements: Sequence[Value], type: VectorType) -> None:
    if len(elements) != type.size:
        raise Invalid(f"needs {count(type.size, 'element')} for {type}, but has {len(elements)}")


class Positioned(Op):
    """An op on the part of a vector that some leading coordinates select."""

    if TYPE_CHECKING:

        @property
        def dynamic_position(self) -> Sequence[Value]: ...
        @property
        def static_position(self) -> tuple[Extent, ...]: ...

    @property
    def position(self) -> list[Mixed]:
        return mixed.join(self.static_position, self.dynamic_position)

    def part_of(self, whole: VectorType) -> Type:
        return vector_or_scalar(axes(whole)[len(self.static_position) :], whole.element)

    def verify_position(self, whole: VectorType) -> None:
        static = self.static_position
        mixed.require_filled(static, self.dynamic_position, "position")
        if len(static) > whole.rank:
            raise self.error(f"has {count(len(static), 'position')}, too many for {whole}")
        for dim, (index, size) in enumerate(zip(static, whole.static_shape, strict=False)):
            if isinstance(index, int) and not POISON_INDEX <= index < size:
                raise self.error(f"position {index} is outside dimension {dim} of {whole}")


_POSITION = MixedList("static_position", "dynamic_position")


class Extract(Positioned, name="vector.extract", traits=PURE):
    """The scalar or the smaller vector at a position. Out of bounds, it is poison."""

    source: Value[VectorType] = operand(VECTOR)
    dynamic_position: Sequence[Value] = operands(INDEX)
    static_position: tuple[Extent, ...] = prop(EXTENTS)
    out: Value = result()
    syntax = "$source ``", _POSITION, "attr-dict `:` type($out) `from` type($source)"

    @classmethod
    def of(cls, source: Value, position: Sequence[Mixed]) -> Extract:
        static, dynamic = mixed.split(position)
        return cls(source, dynamic, static)

    def infer(self) -> Type:
        return self.part_of(self.source.type)

    def verify(self) -> None:
        self.verify_position(self.source.type)
        found, part = self.out.type, self.infer()
        if not (_is_one_lane(found, part) or _is_one_lane(part, found)):
            require_type("result", found, part)

    @property
    def is_exact(self) -> bool:
        """MLIR also lets the result be a scalar in place of a `vector<1xT>`, or the reverse."""
        return self.out.type is self.infer()

    def made_exact(self, b: Builder) -> Op:
        if isinstance(self.out.type, VectorType):
            return Broadcast(b.emit(Extract.of(self.source, self.position)), returns=self.out.type)
        return Extract.of(self.source, [*self.position, 0])


def _is_one_lane(type: Type, element: Type) -> bool:
    return isinstance(type, VectorType) and type.shape == (1,) and type.element is element


class Insert(Positioned, name="vector.insert", traits=PURE):
    """`dest` with a scalar or a smaller vector at a position. Out of bounds, it is poison."""

    value: Value = operand()
    dest: Value[VectorType] = operand(VECTOR)
    dynamic_position: Sequence[Value] = operands(INDEX)
    static_position: tuple[Extent, ...] = prop(EXTENTS)
    out: Value[VectorType] = result(same_as("dest"))
    syntax = "$value `,` $dest", _POSITION, "attr-dict `:` type($value) `into` type($dest)"

    @classmethod
    def of(cls, value: Value, dest: Value, position: Sequence[Mixed]) -> Insert:
        static, dynamic = mixed.split(position)
        return cls(value, dest, dynamic, static)

    def verify(self) -> None:
        self.verify_position(self.dest.type)
        require_type("inserted value", self.value.type, self.part_of(self.dest.type))


def _require_slice(
    whole: VectorType, offsets: Sequence[int], part: Sequence[Axis | None], strides: Sequence[int]
) -> None:
    """None stands for a dimension that the part lacks, and has just one position in."""
    if any(stride != 1 for stride in strides):
        raise Invalid(f"needs strides of 1, but has {list(strides)}")
    for dim, (axis, offset, taken) in enumerate(zip(axes(whole), offsets, part, strict=False)):
        needed = taken or UNIT_AXIS
        if offset < 0 or needed.size < 1 or offset + needed.size > axis.size:
            raise Invalid(f"cannot fit {needed} at offset {offset} in dimension {dim} of {whole}")
        if taken and (axis.scalable or taken.scalable) and axis != taken:
            raise Invalid(f"must take scalable dimension {dim} whole, but takes {taken} of {axis}")


class ExtractStridedSlice(Op, name="vector.extract_strided_slice", traits=PURE):
    """A box of a vector. The lists cover the leading dimensions, and the rest are taken whole."""

    source: Value[VectorType] = operand(RANKED_VECTOR)
    offsets: tuple[int, ...] = prop(_INTEGERS)
    sizes: tuple[int, ...] = prop(_INTEGERS)
    strides: tuple[int, ...] = prop(_INTEGERS)
    out: Value[VectorType] = result(RANKED_VECTOR)
    syntax = "$source attr-dict `:` type($source) `to` type($out)"

    @classmethod
    def of(cls, source: Value, offsets: Sequence[int], sizes: Sequence[int]) -> ExtractStridedSlice:
        return cls(source, tuple(offsets), tuple(sizes), (1,) * len(sizes))

    def infer(self) -> VectorType:
        whole = self.source.type
        return whole.with_shape(self.sizes + whole.shape[len(self.sizes) :])

    def verify(self) -> None:
        whole = self.source.type
        if not len(self.offsets) == len(self.sizes) == len(self.strides) <= whole.rank:
            raise self.error(
                f"needs as many offsets as sizes and strides, and at most {whole.rank}, but has "
                f"{len(self.offsets)}, {len(self.sizes)} and {len(self.strides)}"
            )
        part = [Axis(size, dim in whole.scalable) for dim, size in enumerate(self.sizes)]
        _require_slice(whole, self.offsets, part, self.strides)
        require_type("result", self.out.type, self.infer())


class InsertStridedSlice(Op, name="vector.insert_strided_slice", traits=PURE):
    """`dest` with a box replaced by `value`, which lies along the last dimensions."""

    value: Value[VectorType] = operand(RANKED_VECTOR)
    dest: Value[VectorType] = operand(RANKED_VECTOR)
    offsets: tuple[int, ...] = prop(_INTEGERS)
    strides: tuple[int, ...] = prop(_INTEGERS)
    out: Value[VectorType] = result(same_as("dest"))
    syntax = "$value `,` $dest attr-dict `:` type($value) `into` type($dest)"

    @classmethod
    def of(cls, value: Value, dest: Value, offsets: Sequence[int]) -> InsertStridedSlice:
        return cls(value, dest, tuple(offsets), (1,) * value.type.rank)

    def verify(self) -> None:
        part, whole = self.value.type, self.dest.type
        require_same_elements(part, whole)
        if part.rank > whole.rank:
            raise self.error(f"cannot insert {part} into {whole}, which has fewer dimensions")
        if (len(self.offsets), len(self.strides)) != (whole.rank, part.rank):
            raise self.error(
                f"needs {count(whole.rank, 'offset')} and {count(part.rank, 'stride')}, "
                f"but has {len(self.offsets)} and {len(self.strides)}"
            )
        padded = [*[None] * (whole.rank - part.rank), *axes(part)]
        _require_slice(whole, self.offsets, padded, self.strides)
