"""What every linalg op is: a nest of loops, an indexing map for each operand, and a scalar body."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar

from minimlir.dialects import memref
from minimlir.ir import AffineExpr, AffineMap, Block, Extent, Folded, Op, Region, Type, Value
from minimlir.ir.affine import Dim
from minimlir.ir.attributes import IntegerAttr
from minimlir.ir.constraints import TENSOR, Constraint
from minimlir.ir.diagnostics import count
from minimlir.ir.fields import operands, prop, region, result, results
from minimlir.ir.interfaces import Update
from minimlir.ir.kinds import AFFINE_MAP, INT64, ListOf
from minimlir.ir.traits import NESTED_EFFECTS, PURE, READ, TERMINATOR, WRITE
from minimlir.ir.types import INDEX, MemRefType, TensorType, UnrankedMemRefType, UnrankedTensorType
from minimlir.ir.verifier import require_types, types_of

PARALLEL, REDUCTION = "parallel", "reduction"
MAPS = ListOf(AFFINE_MAP)
Array = MemRefType | TensorType
RANKED = Constraint(
    "a scalar, or a ranked memref or tensor",
    lambda type: not isinstance(type, UnrankedMemRefType | UnrankedTensorType),
)


def shape_of(type: Type) -> tuple[Extent, ...]:
    """Whatever is not a memref or a tensor, even a vector, is one element."""
    return type.shape if isinstance(type, Array) else ()


def scalar_of(type: Type) -> Type:
    return type.element if isinstance(type, Array) else type


class Structured(Update, traits=NESTED_EFFECTS):
    """At each point of its loops, the body takes one element of each operand and yields one for
    each of the `outs`. Subclasses say what the maps are."""

    outputs: Sequence[Value] = results(TENSOR)
    body: Region = region(terminator="linalg.yield")
    out_hint: ClassVar[str] = "out"

    @property
    def input_count(self) -> int:
        raise NotImplementedError

    @property
    def maps(self) -> Sequence[AffineMap]:
        """For each operand, the way from the loops' indices to its own."""
        raise NotImplementedError

    @property
    def iterators(self) -> Sequence[str]:
        """A loop is a reduction unless it indexes the output."""
        output = self.maps[-1]
        indexing = set(output.results)
        return [PARALLEL if loop in indexing else REDUCTION for loop in output.inputs]

    @property
    def ins(self) -> list[Value]:
        return self.operands[: self.input_count]

    @property
    def outs(self) -> list[Value]:
        return self.operands[self.input_count :]

    def axes(self) -> Iterator[tuple[int, int, AffineExpr, Extent]]:
        """Each dimension of each operand: their two numbers, its index and its size."""
        for number, (value, map) in enumerate(zip(self.operands, self.maps, strict=True)):
            for dim, size in enumerate(shape_of(value.type)):
                yield number, dim, map.results[dim], size

    @property
    def trip_counts(self) -> dict[AffineExpr, int]:
        """Of the loops for which some operand's type states it."""
        axes = reversed([*self.axes()])
        return {i: size for _, _, i, size in axes if isinstance(i, Dim) and isinstance(size, int)}

    def effects(self) -> list[tuple[int, Value]]:
        accesses = [(READ, v) for v in self.ins] + [(READ | WRITE, v) for v in self.outs]
        return [(effect, v) for effect, v in accesses if isinstance(v.type, MemRefType)]

    def computes_with(self, position: int) -> bool:
        return bool(self.body.entry.arguments[position].users)

    def reads_operand(self, position: int) -> bool:
        keeps_some = position >= self.input_count and not self.maps[position].is_permutation
        return keeps_some or self.computes_with(position)

    def is_elementwise(self, read: int, written: int) -> bool:
        return self.maps[read] is self.maps[written] and self.maps[read].is_permutation

    def is_speculatable(self) -> bool:
        """Unknown sizes might disagree."""
        return bool(self.results) and all(isinstance(size, int) for *_, size in self.axes())

    def argument_hints(self, block: Block) -> list[str]:
        return ["in"] * len(self.ins) + [self.out_hint] * len(self.outs)

    def fold(self) -> Folded:
        before = self.operands
        folded = memref.fold_casts(self)
        if folded and any(self._shape_faults()):
            self.set_operands(before)  # The op may never run, so the program must stay valid.
            return None
        return folded

    def verify_definition(self) -> None:
        """Check all that `maps` and `iterators` rely on."""

    def verify(self) -> None:
        for value in self.outs:
            if not isinstance(value.type, Array):
                raise self.error(f"needs memrefs or tensors as its outs, but has {value.type}")
        if len({type(v.type) for v in self.operands if isinstance(v.type, Array)}) > 1:
            raise self.error("cannot mix memrefs and tensors")
        tensors = [v.type for v in self.outs if isinstance(v.type, TensorType)]
        require_types(self, "results", self.result_types, tensors)
        self.verify_definition()
        self._verify_maps()
        if fault := next(self._shape_faults(), None):
            raise self.error(fault)
        scalars = [scalar_of(value.type) for value in self.operands]
        require_types(self, "body's arguments", self.body.entry.argument_types, scalars)

    def _verify_maps(self) -> None:
        maps = self.maps
        if len(maps) != len(self.operands):
            found = count(len(maps), "indexing map")
            raise self.error(f"has {count(len(self.operands), 'operand')} but {found}")
        loops = len(self.iterators)
        for number, (value, map) in enumerate(zip(self.operands, maps, strict=True)):
            rank = len(shape_of(value.type))
            if (map.dims, map.symbols) != (loops, 0):
                raise self.error(
                    f"has {count(loops, 'loop')}, so indexing map #{number} needs as many "
                    f"dimensions and no symbols, but is {map.body}"
                )
            if len(map.results) != rank:
                raise self.error(
                    f"needs rank {len(map.results)} for operand #{number}, which is indexed by "
                    f"{map.body}, but {value.type} has rank {rank}"
                )
        indices = {index for map in maps for index in map.results}
        for loop in range(loops):
            if Dim(loop) not in indices:
                raise self.error(f"has no size for the loop d{loop}: no index is just d{loop}")

    def _shape_faults(self) -> Iterator[str]:
        trips = self.trip_counts
        corners = [dict.fromkeys(trips, 0), {loop: size - 1 for loop, size in trips.items()}]
        for number, dim, index, size in self.axes():
            if not isinstance(size, int):
                continue
            axis = f"dimension {dim} of operand #{number}"
            if isinstance(index, Dim):
                if size != trips[index]:
                    yield f"needs size {trips[index]} for {axis} (the loop {index}), but has {size}"
            elif all(trips.values()):
                try:
                    reached = [index.evaluate(corner) for corner in corners]
                except ZeroDivisionError:
                    yield f"indexes {axis} by {index}, which has an invalid divisor"
                    continue
                for at in reached:
                    if at is not None and not 0 <= at < size:
                        yield f"indexes {axis} by {index}, which reaches {at} in a size of {size}"


class Segmented(Structured):
    """An op that records how many of its operands are inputs."""

    inputs: Sequence[Value] = operands(RANKED)
    inits: Sequence[Value] = operands(RANKED)

    @property
    def input_count(self) -> int:
        return self.segments[0]


def _owner(op: Op) -> Structured:
    if not isinstance(op.parent, Structured):
        raise op.error("must be directly inside the body of a linalg op")
    return op.parent


class Yield(Op, name="linalg.yield", traits=PURE | TERMINATOR):
    """Ends a body with the new element of each output."""

    values: Sequence[Value] = operands(default=())
    syntax = "($values^)? attr-dict (`:` type($values)^)?"

    def verify(self) -> None:
        wanted = [scalar_of(value.type) for value in _owner(self).outs]
        require_types(self, "operands", types_of(self.values), wanted)


class Index(Op, name="linalg.index", traits=PURE):
    """The index of one of the loops of the op around it."""

    dim: int = prop(INT64)
    out: Value = result(INDEX)
    syntax = "$dim attr-dict `:` type($out)"

    def verify(self) -> None:
        loops = len(_owner(self).iterators)
        if not 0 <= self.dim < loops:
            raise self.error(f"asks for loop {self.dim} of an op with {count(loops, 'loop')}")

    def effects(self) -> list[tuple[int, Value]]:
        # As a read, the index of an inner op is never taken for the same index of an outer one.
        return [(READ, self.out)] if _owner(self).enclosing(Structured) else []

    def fold(self) -> Folded:
        return IntegerAttr.of(0) if _owner(self).trip_counts.get(Dim(self.dim)) == 1 else None
