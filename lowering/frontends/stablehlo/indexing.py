"""Gather and scatter, whose indices are clamped and dropped, and the sorts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from minimlir.dialects.stablehlo import fields_of
from minimlir.ir import I32, I64, IntegerType, Value
from minimlir.lowering.builders.numbers import Index
from minimlir.rewrite import Patterns

from .. import primitives
from ..arrays import Arrays, require
from ..scalars import Scalar
from .elementwise import kinds, run

rules = Patterns()


def _signed(index: Scalar) -> Scalar:
    """As an i64, which the largest unsigned ones only come near."""
    if index.type is IntegerType(64, "u"):
        index = index.apply("minimum", 2**63 - 1)
    return index.to(I64)


def clamped(b: Arrays, index: Scalar, most: int) -> Index:
    require(most >= 0, "takes a slice that is larger than its operand")
    return b.as_index(_signed(index).apply("maximum", 0).apply("minimum", most)) if most else 0


class _Windows:
    """The dimension numbers of a gather or a scatter: how slices of `array` lie in `slices`."""

    def __init__(
        self, numbers: list[list[int]], array: Value, indices: Value, slices: Value
    ) -> None:
        self.window, collapsed, self.batching, self.paired, self.indexed, vector = numbers
        self.indices, self.vector, self.rank = indices, sum(vector), array.type.rank
        self.batch = [n for n in range(slices.type.rank) if n not in self.window]
        self.kept = [n for n in range(self.rank) if n not in collapsed + self.batching]
        shape = [*indices.type.shape, 1]
        self.batch_sizes = [n for dim, n in enumerate(shape[:-1]) if dim != self.vector]
        paired = [array.type.shape[n] for n in self.batching] == [shape[n] for n in self.paired]
        fits = [slices.type.shape[n] for n in self.batch] == self.batch_sizes
        fits &= len(self.kept) == len(self.window) and shape[self.vector] == len(self.indexed)
        require(fits and paired, "has dimension numbers that do not fit its shapes")

    def corner(self, b: Arrays, at: list[Index], read: Any) -> list[Index]:
        """Where the slice of this batch index starts. `read(index, dim)` makes an offset."""
        corner: list[Index] = [0] * self.rank
        has_vector = self.vector < self.indices.type.rank
        for column, dim in enumerate(self.indexed):
            place = [*at[: self.vector], *[column] * has_vector, *at[self.vector :]]
            corner[dim] = read(b.get(self.indices, place), dim)
        for dim, paired in zip(self.batching, self.paired, strict=True):
            corner[dim] = at[paired - (paired > self.vector)]
        return corner


_GATHER = """offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims
    start_index_map index_vector_dim"""
_SCATTER = """update_window_dims inserted_window_dims input_batching_dims
    scatter_indices_batching_dims scatter_dims_to_operand_dims index_vector_dim"""


@rules.on(*kinds("gather"))
def gather(op: Any, b: Arrays) -> Value:
    (array, indices), type, sizes = op.inputs, op.result.type, op.slice_sizes
    windows = _Windows(fields_of(op.dimension_numbers, *_GATHER.split()), array, indices, op.result)
    room = [whole - size for whole, size in zip(array.type.shape, sizes, strict=True)]
    fits = [sizes[n] for n in windows.kept] == [type.shape[n] for n in windows.window]
    require(fits and min(room, default=0) >= 0, "has slice sizes that do not fit its shapes")
    if 0 in sizes:
        return b.full(type.shape, b.number(0, type.element))

    def element() -> Scalar:
        at = b.position(type.rank)
        place = windows.corner(
            b, [at[n] for n in windows.batch], lambda i, dim: clamped(b, i, room[dim])
        )
        for dim, n in zip(windows.kept, windows.window, strict=True):
            place[dim] += at[n]
        return b.get(array, place)

    return b.tabulate(type.shape, array.type.element, element)


@rules.on(*kinds("scatter"))
def scatter(op: Any, b: Arrays) -> list[Value]:
    count = len(op.results)
    arrays, indices, updates = op.inputs[:count], op.inputs[count], op.inputs[count + 1 :]
    numbers = fields_of(op.scatter_dimension_numbers, *_SCATTER.split())
    windows, shape = _Windows(numbers, arrays[0], indices, updates[0]), updates[0].type.shape
    widths = dict(zip(windows.kept, (shape[n] for n in windows.window), strict=True))
    b.require_sizes(*map(b.sizes, updates))

    def update(at: list[Index], offsets: list[Index]) -> list[Scalar]:
        indices = [*at, *(offsets[dim] for dim in windows.kept)]
        place = dict(zip(windows.batch + windows.window, indices, strict=True))
        return [b.get(each, [place[n] for n in range(len(shape))]) for each in updates]

    def combine(*elements: Scalar) -> list[Scalar]:
        made = run(b, op.bodies[0].entry, *elements)
        return [new.to(old.type) for new, old in zip(made, elements[:count], strict=True)]

    return primitives.scatter(
        b,
        arrays,
        windows.batch_sizes,
        [widths.get(dim, 1) for dim in range(windows.rank)],
        lambda at: windows.corner(b, at, lambda index, _: b.as_index(_signed(index))),
        update,
        combine,
    )


def precedes(b: Arrays, block: Any, xs: Sequence[Scalar], ys: Sequence[Scalar]) -> Scalar:
    return run(b, block, *(each for pair in zip(xs, ys, strict=True) for each in pair))[0]


@rules.on(*kinds("sort"))
def sort(op: Any, b: Arrays) -> list[Value]:
    dim = range(op.inputs[0].type.rank)[op.dimension]
    order = partial(precedes, b, op.bodies[0].entry)
    return primitives.sort_as_needed(b, op.results, op.inputs, dim, order)


@rules.on(*kinds("chlo.top_k"))
def top_k(op: Any, b: Arrays) -> list[Value]:
    shape = op.inputs[0].type.shape
    require(0 <= op.k <= shape[-1], f"cannot take {op.k} of {shape[-1]} elements")

    def is_greater(xs: Sequence[Scalar], ys: Sequence[Scalar]) -> Scalar:
        return xs[0].in_total_order() > ys[0].in_total_order()

    arrays = [op.inputs[0], b.iota(shape, len(shape) - 1, I32)]
    return primitives.sort(b, arrays, len(shape) - 1, is_greater, op.k)
