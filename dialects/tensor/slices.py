"""Ops that take or replace `whole[offset : offset + size * stride : stride]` in each dimension."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from minimlir.dialects.memref.views import Lift
from minimlir.dialects.shaped import OFFSETS, SIZES, STRIDES, Strided, dropped_dims
from minimlir.ir import Folded, Layout, Mixed, Op, Value, mixed, operand, result
from minimlir.ir.constraints import TENSOR, same_as
from minimlir.ir.interfaces import Bufferizable, TensorView, Update
from minimlir.ir.layout import N, first_fault
from minimlir.ir.traits import NO_EFFECTS
from minimlir.ir.types import TensorType


class Slice(Strided, traits=NO_EFFECTS):
    """The type of the `part` may leave out dimensions of size 1."""

    @property
    def whole(self) -> Value[TensorType]:
        return self.dest if isinstance(self, Insertion) else self.operands[0]

    @property
    def part(self) -> Value[TensorType]:
        return self.source if isinstance(self, Insertion) else self.result

    @property
    def dropped(self) -> set[int]:
        return dropped_dims(self.static_sizes, self.part.type.shape, self.static_sizes) or set()

    def apply(self, layout: Layout[N], lift: Lift[N]) -> Layout[N]:
        """The part's layout, given one for the whole."""
        lists = ([*map(lift, items)] for items in (self.offsets, self.sizes, self.strides))
        return layout.subview(*lists).drop(self.dropped)

    @property
    def region(self) -> list[list[Mixed]]:
        """Equal for two ops that are known to select the same elements."""
        return [[*map(mixed.resolved, items)] for items in (self.offsets, self.sizes, self.strides)]

    @property
    def is_whole(self) -> bool:
        type, (offsets, _, strides) = self.whole.type, self.region
        is_plain = {*offsets} <= {0} and {*strides} <= {1}
        return is_plain and type.is_static and type is self.part.type

    def verify(self) -> None:
        whole, part, sizes = self.whole.type, self.part.type, self.static_sizes
        self.verify_lists(whole.rank, whole.rank)
        if part.element is not whole.element or dropped_dims(sizes, part.shape, sizes) is None:
            raise self.error(f"the slice's type must be {whole.with_shape(sizes)}, not {part}")
        lists = self.static_offsets, sizes, self.static_strides
        if fault := first_fault(Layout(0, whole.shape, ()).subview_conditions(*lists)):
            raise self.error(fault.replace("subview", "slice"))


class _Taking(Op):
    source: Value[TensorType] = operand(TENSOR)


class ExtractSlice(Slice, _Taking, TensorView, name="tensor.extract_slice"):
    """A slice of the source."""

    out: Value[TensorType] = result(TENSOR, hint="extracted_slice")
    syntax = ("$source ``", OFFSETS, SIZES, STRIDES, "attr-dict `:` type($source) `to` type($out)")

    @classmethod
    def of(
        cls,
        source: Value[TensorType],
        offsets: Sequence[Mixed],
        sizes: Sequence[Mixed],
        strides: Sequence[Mixed] | None = None,
        dropping: Iterable[int] = (),
    ) -> ExtractSlice:
        shape = (mixed.extent(size) for d, size in enumerate(sizes) if d not in dropping)
        fields = cls.fields_for(offsets, sizes, strides or [1] * len(sizes))
        return cls(source, *fields, returns=source.type.with_shape(shape))

    def fold(self) -> Folded:
        insert = self.source.producer(InsertSlice)
        if insert and insert.region == self.region and insert.part.type is self.out.type:
            return insert.part
        return self.source if self.is_whole else None


class _Putting(_Taking):
    dest: Value[TensorType] = operand(TENSOR)


class Insertion(Slice, _Putting, Bufferizable):
    only_moves = True
    syntax = (
        "$source `into` $dest ``",
        *(OFFSETS, SIZES, STRIDES),
        "attr-dict `:` type($source) `into` type($dest)",
    )


class InsertSlice(Insertion, Update, name="tensor.insert_slice"):
    """The destination, with a slice replaced by the source."""

    out: Value[TensorType] = result(same_as("dest"), hint="inserted_slice")
    destinations = (1,)

    @classmethod
    def of(
        cls,
        source: Value[TensorType],
        dest: Value[TensorType],
        offsets: Sequence[Mixed],
        sizes: Sequence[Mixed],
        strides: Sequence[Mixed] | None = None,
    ) -> InsertSlice:
        return cls(source, dest, *cls.fields_for(offsets, sizes, strides or [1] * len(sizes)))

    def reads_operand(self, position: int) -> bool:
        return position != 1 or not self.is_whole

    def fold(self) -> Folded:
        taken = self.source.producer(ExtractSlice)
        if taken and taken.source is self.dest and taken.region == self.region:
            return self.dest
        return self.source if self.is_whole else None


class ParallelInsertSlice(Insertion, name="tensor.parallel_insert_slice"):
    """One iteration's part of a tensor that an `scf.forall` shares."""

    parents = ("scf.forall.in_parallel",)

    def effects(self) -> None:
        return None  # It has no result, yet is not dead.

    def verify(self) -> None:
        super().verify()
        if self.dest.op or not self.parent or self.dest.block is not self.parent.block:
            raise self.error("may insert only into a shared output of the loop around it")
