"""Builds ops on whole tensors from functions of scalars."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise, starmap
from operator import mul
from typing import Any

from minimlir.dialects import cf, linalg, scf, tensor
from minimlir.dialects.memref.casts import shape_mismatch
from minimlir.ir import (
    DYNAMIC,
    F32,
    I64,
    INDEX,
    AffineExpr,
    AffineMap,
    FloatType,
    Invalid,
    Mixed,
    Op,
    Type,
    Value,
)
from minimlir.ir.affine import Dim, expression
from minimlir.ir.types import TensorType
from minimlir.lowering.builders.constants import signless
from minimlir.lowering.builders.numbers import (
    Index,
    Number,
    Test,
    all_of,
    as_mixed,
    is_equal,
    lift,
    value_of,
)
from minimlir.rewrite import Patterns, Rewriter

from .scalars import Scalar

Access = tuple[Value, Sequence[AffineExpr | int]]
"""A tensor, and its subscripts in terms of loops."""
Formula = Callable[..., Scalar | Sequence[Scalar]]


def dims(count: int, first: int = 0) -> list[AffineExpr]:
    return [Dim(n) for n in range(first, first + count)]


def replaced(items: Sequence[Any], position: int, *new: Any) -> list[Any]:
    return [*items[:position], *new, *items[position + 1 :]]


def require(holds: object, message: str) -> None:
    if not holds:
        raise Invalid(message)


def _all(made: Scalar | Sequence[Scalar]) -> Sequence[Scalar]:
    return [made] if isinstance(made, Scalar) else made


class Arrays(Rewriter):
    def sizes(self, array: Value) -> list[Index]:
        return [lift(self, size) for size in tensor.sizes_of(self, array)]

    def expect(self, holds: Test, message: str) -> None:
        """An error now if the test is known to fail, or else when the program runs."""
        require(holds is not False, f"fails: {message}")
        if holds is not True:
            self.add(cf.Assert(value_of(self, holds), message))

    def require_sizes(self, first: Sequence[Index], *others: Sequence[Index]) -> None:
        pairs = (pair for other in others for pair in zip(first, other, strict=True))
        self.expect(all_of(*starmap(is_equal, pairs)), "the sizes of the operands disagree")

    def empty(self, sizes: Iterable[Index], element: Type) -> Value:
        return self.emit(tensor.Empty.of([*map(as_mixed, sizes)], element))

    def full(self, sizes: Sequence[Index], element: Scalar) -> Value:
        if not sizes:
            return self.emit(
                tensor.FromElements([element.typed], returns=TensorType((), element.type))
            )
        return linalg.build_fill(self, element.typed, self.empty(sizes, element.type)).result

    def number(self, number: complex, type: Type) -> Scalar:
        return Scalar.constant(self, number, type)

    def scalar(self, index: Index) -> Scalar:
        return Scalar(self, value_of(self, index))

    def as_index(self, scalar: Scalar) -> Index:
        return lift(self, scalar.to(INDEX).value)

    def get(self, array: Value, at: Iterable[Index] = ()) -> Scalar:
        return Scalar(self, self.fold(tensor.Extract(array, [value_of(self, i) for i in at])))

    def put(self, array: Value, at: Iterable[Index], element: Scalar) -> Value:
        return self.emit(tensor.Insert(element.typed, array, [value_of(self, i) for i in at]))

    def position(self, count: int) -> list[Index]:
        """Of the first loops of the generic whose body is being built."""
        return [Number(self.emit(linalg.Index(n)), self) for n in range(count)]

    def generic(self, ins: Sequence[Access], outs: Sequence[Access], body: Formula) -> list[Value]:
        """`body` takes an element of each. The loops that index no output are reductions."""
        used = (n for _, at in (*ins, *outs) for index in at for n in expression(index).nodes())
        loops = dims(1 + max((n.position for n in used if isinstance(n, Dim)), default=-1))
        maps = [AffineMap.of(len(loops), 0, at) for _, at in (*ins, *outs)]
        kinds = [linalg.PARALLEL if n in maps[-1].results else linalg.REDUCTION for n in loops]

        def on_values(*values: Value) -> list[Value]:
            return [each.typed for each in _all(body(*(Scalar(self, x) for x in values)))]

        operands = ([value for value, _ in side] for side in (ins, outs))
        return linalg.build_generic(
            self, next(operands), next(operands), on_values, maps, kinds
        ).results

    def tabulate(self, sizes: Sequence[Index], element: Type, body: Formula, *ins: Access) -> Value:
        """`body` takes an element of each of `ins`, and may ask for the `position`."""
        out = self.empty(sizes, element), dims(len(sizes))
        return self.generic(ins, [out], lambda *elements: body(*elements[:-1]))[0]

    def map(self, element: Type, body: Formula, *arrays: Value) -> Value:
        """Elementwise, where a tensor of rank 0 is repeated."""
        whole = [each for each in arrays if each.type.rank]
        shared = {each: self.get(each) for each in arrays if not each.type.rank}

        def formula(*elements: Scalar) -> Scalar:
            given = iter(elements)
            return _all(body(*(shared.get(each) or next(given) for each in arrays)))[0]

        if not whole:
            return self.full((), formula())
        ins = ((each, dims(each.type.rank)) for each in whole)
        return self.tabulate(self.sizes(whole[0]), element, formula, *ins)

    def iota(self, sizes: Sequence[Index], dim: int, element: Type) -> Value:
        def body() -> Scalar:
            return self.scalar(self.position(len(sizes))[dim]).to(I64).to(element)

        return self.tabulate(sizes, element, body)

    def contract(self, lhs: Access, rhs: Access, sizes: Sequence[Index], element: Type) -> Value:
        """Sums products over the loops after those of the result. Narrow floats add up as f32."""
        wide = F32 if isinstance(element, FloatType) and element.width < 32 else signless(element)
        out = self.full(sizes, self.number(0, wide)), dims(len(sizes))
        (total,) = self.generic([lhs, rhs], [out], lambda x, y, old: old + x.to(wide) * y.to(wide))
        return self.convert(total, element)

    def convert(self, array: Value, element: Type) -> Value:
        is_done = array.type.element is element
        return array if is_done else self.map(element, lambda x: x.to(element), array)

    def transpose(self, array: Value, order: Sequence[int]) -> Value:
        require(sorted(order) == [*range(array.type.rank)], f"has {[*order]} as a permutation")
        sizes, at = self.sizes(array), [Dim([*order].index(n)) for n in range(len(order))]
        return self.tabulate(
            [sizes[n] for n in order], array.type.element, lambda x: x, (array, at)
        )

    def reverse(self, array: Value, axes: Iterable[int]) -> Value:
        sizes, at = self.sizes(array), dims(array.type.rank)
        for axis in axes:
            at[axis] = array.type.shape[axis] - 1 - at[axis]
        return self.tabulate(sizes, array.type.element, lambda x: x, (array, at)) if axes else array

    def reshape(self, array: Value, shape: Sequence[int]) -> Value:
        """Collapses to the finest grouping that both static shapes have, and expands from that."""
        old, size = array.type.shape, math.prod(shape)
        require(math.prod(old) == size, f"cannot give the shape {[*shape]} to {array.type}")
        if not size:
            return self.empty(shape, array.type.element)
        totals = [[*accumulate(each, mul)] for each in (old, shape)]
        cuts = sorted(({*totals[0]} & {*totals[1]}) - {1, size})

        def groups(side: list[int]) -> tuple[tuple[int, ...], ...]:
            edges = [0, *(side.index(cut) + 1 for cut in cuts), len(side)]
            return tuple(tuple(range(*pair)) for pair in pairwise(edges)) if old and shape else ()

        if len(groups(totals[0])) < len(old):
            array = self.fold(tensor.CollapseShape(array, groups(totals[0])))
        if array.type.rank < len(shape):
            array = self.fold(tensor.ExpandShape.of(array, groups(totals[1]), shape))
        return array

    def slice(
        self, array: Value, starts: Any, sizes: Any, steps: Sequence[Mixed] | None = None
    ) -> Value:
        starts, sizes = [*map(as_mixed, starts)], [*map(as_mixed, sizes)]
        return self.fold(tensor.ExtractSlice.of(array, starts, sizes, steps))

    def concat(self, arrays: Sequence[Value], dim: int) -> Value:
        sizes = replaced(self.sizes(arrays[0]), dim, sum(self.sizes(each)[dim] for each in arrays))
        shape = (n if isinstance(n, int) else DYNAMIC for n in sizes)
        return self.fold(tensor.Concat(dim, arrays, returns=arrays[0].type.with_shape(shape)))

    def pad(
        self,
        array: Value,
        border: Scalar,
        edges: Sequence[tuple[int, int]],
        steps: Sequence[int] = (),
    ) -> Value:
        """Spreads the elements out by `steps`, and pads or crops by a low and a high width."""
        starts, kept, offsets, sizes = [], [], [], []
        steps = steps or [1] * len(edges)
        for n, (low, high), step in zip(array.type.shape, edges, steps, strict=True):
            sizes.append(size := low + max((n - 1) * step + 1, 0) + high)
            require(size >= 0 and step > 0, "pads to a negative size")
            starts.append(first := max(-(low // step), 0))
            offsets.append(offset := low + first * step)
            kept.append(max(min(n - first, -((offset - size) // step)), 0))
        if 0 in kept:
            return self.full(sizes, border)
        part = self.slice(array, starts, kept)
        if kept == sizes:
            return part
        return self.emit(
            tensor.InsertSlice.of(part, self.full(sizes, border), offsets, kept, steps)
        )

    def loop(self, span: Sequence[Index], carried: Sequence[Value], body: Any) -> list[Value]:
        """Over a range's arguments. `body(index, *carried)` gives the next carried values."""
        bounds = (value_of(self, n) for n in (*span, 1)[:3]) if span[1:] else None
        lower, upper, step = bounds or (value_of(self, n) for n in (0, span[0], 1))
        return scf.build_for(
            self, lower, upper, step, carried, lambda i, *old: body(Number(i, self), *old)
        ).results

    def nest(self, sizes: Sequence[Index], carried: Sequence[Value], body: Any) -> list[Value]:
        """`body(indices, *carried)` gives the next carried values."""
        if not sizes:
            return [*body([], *carried)]
        return self.loop(
            sizes[:1],
            carried,
            lambda i, *old: self.nest(sizes[1:], old, lambda at, *now: body([i, *at], *now)),
        )

    def lower(self, root: Op, rules: Patterns) -> None:
        """The exporters' ops are checked here: by their rules, and by the ops that those build."""
        for op in root.walk():
            try:
                if op.chain:
                    self.apply(op, rules)
            except Invalid as fault:
                raise op.error(str(fault)) from None
            except (LookupError, ValueError, ZeroDivisionError) as fault:
                raise op.error("has attributes, operands and results that do not fit") from fault

    def replace(self, op: Op, values: Sequence[Value]) -> None:
        """Checks the types that a lowering gave, which is how the op's own are checked."""
        cast = [*values]
        for n, (value, type) in enumerate(zip(values, op.result_types, strict=False)):
            if value.type is not type and isinstance(type, TensorType):
                fits = value.type.element is type.element and not shape_mismatch(value.type, type)
                require(fits, f"gives {value.type}, not {type}")
                cast[n] = self.emit(tensor.Cast(value, returns=type))
        super().replace(op, cast)
