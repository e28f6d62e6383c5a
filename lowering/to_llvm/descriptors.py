"""A lowered memref, held as its separate fields. It becomes a struct only where it escapes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from minimlir.dialects import llvm
from minimlir.ir import I64, Layout, MemRefType, UnrankedMemRefType, Value
from minimlir.ir.layout import from_numbers
from minimlir.lowering.builders.llvm_types import UNRANKED, descriptor_type, pointer_type

from .emitter import Emitter, Index, RuntimeI64

_NO_SIGNED_WRAP = frozenset({"nsw"})  # Never `nuw`: strides and offsets may be negative.
_WORD = 8
"""The size of each field of a descriptor."""
OFFSET_FIELD, SIZES_FIELD = 2, 3
_PREALLOCATED_RANK = 32


def positions(rank: int) -> list[tuple[int, ...]]:
    """Where each field is in the struct, in the order in which a call passes them."""
    return [(0,), (1,), (2,), *((array, dim) for array in (3, 4) for dim in range(rank))]


def field_names(rank: int) -> list[str]:
    """In the same order."""
    numbered = (f"{array}{dim}" for array in ("size", "stride") for dim in range(rank))
    return ["allocated", "aligned", "offset", *numbered]


class Descriptor(NamedTuple):
    type: MemRefType
    allocated: Value
    """What `free` takes."""
    aligned: Value
    """The base buffer, from which the offset counts."""
    layout: Layout[RuntimeI64]
    struct: Value | None = None
    """The same fields packed, if they came that way."""

    @classmethod
    def of_fields(cls, c: Emitter[Any], type: MemRefType, fields: Sequence[Value]) -> Descriptor:
        layout = from_numbers([RuntimeI64(field, c) for field in fields[2:]])
        return cls(type, fields[0], fields[1], layout.refined(type.known))

    @classmethod
    def unpack(cls, c: Emitter[Any], type: MemRefType, struct: Value) -> Descriptor:
        fields = [c.extract(struct, *position) for position in positions(type.rank)]
        return cls.of_fields(c, type, fields)._replace(struct=struct)

    def fields(self, c: Emitter[Any]) -> list[Value]:
        return [self.allocated, self.aligned, *map(c.i64, self.layout.numbers)]

    def name_fields(self, name: str) -> None:
        """Those that have no name yet become `%A.offset`, `%A.size0` and so on."""
        numbers = (None if isinstance(n, int) else n.value for n in self.layout.numbers)
        values = self.allocated, self.aligned, *numbers
        for value, field in zip(values, field_names(self.type.rank), strict=True):
            if value and not value.name:
                value.name = f"{name}.{field}"

    def pack(self, c: Emitter[Any]) -> Value:
        return self.struct or c.aggregate(
            descriptor_type(self.type), self.fields(c), positions(self.type.rank)
        )

    def viewed(self, type: MemRefType, layout: Layout[RuntimeI64]) -> Descriptor:
        return Descriptor(type, self.allocated, self.aligned, layout.refined(type.known))

    def start(self, c: Emitter[Any]) -> Value:
        """The address of the first element. If there is none, it may be outside the buffer."""
        return c.advance(self.aligned, c.type(self.type.element), self.layout.offset)

    def place(self, c: Emitter[Any], indices: Sequence[Index]) -> Value:
        """Where an element would be. It need not exist, as under a mask or in a prefetch."""
        return c.advance(self.aligned, c.type(self.type.element), self.layout.linearize(indices))

    def address(self, c: Emitter[Any], indices: Sequence[Index]) -> Value:
        """The address of an element that exists, so that no sum on the way to it can wrap."""
        position = self.layout.offset
        for index, stride in zip(indices, self.layout.strides, strict=True):
            position = c.plus(position, c.times(index, stride, _NO_SIGNED_WRAP), _NO_SIGNED_WRAP)
        return c.advance(self.aligned, c.type(self.type.element), position, "inbounds")


class Unranked(NamedTuple):
    """Its descriptor is in memory, and is not changed for as long as the value can be used."""

    type: UnrankedMemRefType
    rank: Index
    pointer: Value

    @classmethod
    def of_fields(
        cls, c: Emitter[Any], type: UnrankedMemRefType, fields: Sequence[Value]
    ) -> Unranked:
        return cls(type, RuntimeI64(fields[0], c), fields[1])

    @classmethod
    def unpack(cls, c: Emitter[Any], type: UnrankedMemRefType, struct: Value) -> Unranked:
        return cls.of_fields(c, type, [c.extract(struct, 0), c.extract(struct, 1)])

    @classmethod
    def from_ranked(cls, c: Emitter[Any], ranked: Descriptor) -> Unranked:
        type = UnrankedMemRefType(ranked.type.element, ranked.type.space)
        return cls(type, ranked.type.rank, c.spill(ranked.pack(c)))

    @classmethod
    def uninitialized(cls, c: Emitter[Any], type: UnrankedMemRefType, rank: Index) -> Unranked:
        """Room on the stack, the same each time round a loop unless the rank is enormous."""
        if isinstance(rank, int):
            return cls(type, rank, c.slot(I64, SIZES_FIELD + 2 * rank))
        fits = c.compare("ule", rank, _PREALLOCATED_RANK)
        spare = c.emit(llvm.Alloca(c.i64(c.choose(fits, 0, SIZES_FIELD + 2 * rank)), I64))
        return cls(
            type,
            rank,
            c.select(fits, cls.uninitialized(c, type, _PREALLOCATED_RANK).pointer, spare),
        )

    def fields(self, c: Emitter[Any]) -> list[Value]:
        return [c.i64(self.rank), self.pointer]

    def pack(self, c: Emitter[Any]) -> Value:
        return c.aggregate(UNRANKED, self.fields(c))

    @property
    def size(self) -> Index:
        """Of the descriptor, in bytes."""
        return self.rank * (2 * _WORD) + SIZES_FIELD * _WORD

    def field(self, c: Emitter[Any], position: Index) -> Value:
        """The address of one of the descriptor's fields."""
        return c.advance(self.pointer, I64, position)

    def base(self, c: Emitter[Any]) -> Descriptor:
        """The two pointers and the offset."""
        pointer = pointer_type(self.type)
        allocated, aligned = (c.load(self.field(c, position), pointer) for position in (0, 1))
        offset = RuntimeI64(c.load(self.field(c, OFFSET_FIELD), I64), c)
        type = MemRefType((), self.type.element, None, self.type.space)
        return Descriptor(type, allocated, aligned, Layout(offset, (), ()))

    def set_pointers(self, c: Emitter[Any], base: Descriptor) -> None:
        for position, pointer in enumerate((base.allocated, base.aligned)):
            c.add(llvm.Store(c.in_space(pointer, pointer_type(self.type)), self.field(c, position)))

    def copied_to(self, c: Emitter[Any], pointer: Value) -> Unranked:
        c.move_bytes(pointer, self.pointer, self.size)
        return self._replace(pointer=pointer)

    def copied(self, c: Emitter[Any]) -> Unranked:
        return self.copied_to(c, self.uninitialized(c, self.type, self.rank).pointer)
