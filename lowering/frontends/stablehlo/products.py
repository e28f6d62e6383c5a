"""Contractions, convolutions and triangular systems."""

from __future__ import annotations

import math
import re
from itertools import compress
from typing import Any

from minimlir.dialects.stablehlo import fields_of
from minimlir.ir import Value
from minimlir.lowering.builders.numbers import Index
from minimlir.rewrite import Patterns

from ..arrays import Arrays, dims, replaced, require
from ..scalars import Scalar
from .elementwise import kinds
from .reductions import Windows

rules = Patterns()


@rules.on(*kinds("dot_general"))
def dot_general(op: Any, b: Arrays) -> Value:
    names = (
        f"{x}_{role}_dimensions" for x in ("lhs", "rhs") for role in ("batching", "contracting")
    )
    numbers, type = fields_of(op.dot_dimension_numbers, *names), op.result.type
    free, accesses = len(numbers[0]), []
    for array, batch, summed in zip(op.inputs, numbers[::2], numbers[1::2], strict=True):
        others = [n for n in range(array.type.rank) if n not in batch + summed]
        loops = dims(len(batch)) + dims(len(others), free) + dims(len(numbers[1]), type.rank)
        at = dict(zip(batch + others + summed, loops, strict=True))
        accesses.append((array, [at[n] for n in range(array.type.rank)]))
        free += len(others)
    require(free == type.rank, f"gives a result of rank {free}, not {type.rank}")
    return b.contract(accesses[0], accesses[1], type.shape, type.element)


@rules.on(*kinds("convolution"))
def convolution(op: Any, b: Arrays) -> Value:
    """With groups, the output's features and those of both operands are split in two."""
    (image, kernel), type = op.inputs, op.result.type
    layouts = re.findall(r"\[(.*?)\]", str(op.dimension_numbers))
    image_axes, kernel_axes, out_axes = (re.findall(r"\w+", each) for each in layouts)
    spatial = [*map(str, range(type.rank - 2))]
    given = dict(zip(image_axes, image.type.shape, strict=True))
    widths = dict(zip(kernel_axes, kernel.type.shape, strict=True))
    sizes = ([side[axis] for axis in spatial] for side in (given, widths))
    windows = Windows(op, next(sizes), next(sizes), op.lhs_dilation, op.rhs_dilation)
    groups, zero = op.feature_group_count * op.batch_group_count, b.number(0, image.type.element)
    counts = dict(zip(spatial, windows.counts, strict=True))
    counts |= {"b": given["b"] // op.batch_group_count, "f": widths["o"]}
    if 0 in (*counts.values(), *image.type.shape, *kernel.type.shape):
        return b.full([counts[axis] for axis in out_axes], b.number(0, type.element))
    order = [spatial.index(axis) if axis in spatial else -1 for axis in image_axes]
    edges, spreads = [*windows.edges, (0, 0)], [*windows.spreads, 1]
    image = b.pad(image, zero, [edges[n] for n in order], [spreads[n] for n in order])
    flips = op.window_reversal.values if op.window_reversal else ()
    kernel = b.reverse(kernel, [kernel_axes.index(axis) for axis in compress(spatial, flips)])

    def grouped(shape: Any, axes: list[str], split: str) -> tuple[list[int], list[str]]:
        if groups == 1:
            return shape, axes
        at = axes.index(split)
        return replaced(shape, at, groups, shape[at] // groups), replaced(axes, at, "g", split)

    shape, out_loops = grouped([counts[axis] for axis in out_axes], out_axes, "f")
    summed = [f"k{axis}" if axis in spatial else axis for axis in kernel_axes if axis != "o"]
    loop = dict(zip(out_loops + summed, dims(len(shape) + len(summed)), strict=True))
    offsets = [loop[f"k{axis}"] for axis in spatial]
    slid = windows.subscripts([loop[axis] for axis in spatial], offsets)
    image_at = loop | {"f": loop["i"]} | dict(zip(spatial, slid, strict=True))
    kernel_at = loop | {"o": loop["f"]} | dict(zip(spatial, offsets, strict=True))
    accesses = []
    for array, axes, at, split in (
        (image, image_axes, image_at, "b" if op.batch_group_count > 1 else "f"),
        (kernel, kernel_axes, kernel_at, "o"),
    ):
        split_shape, split_axes = grouped(array.type.shape, axes, split)
        accesses.append((b.reshape(array, split_shape), [at[axis] for axis in split_axes]))
    made = b.contract(accesses[0], accesses[1], shape, type.element)
    return b.reshape(made, [counts[axis] for axis in out_axes])


def _swapped(b: Arrays, matrices: Value) -> Value:
    *batch, rows, columns = range(matrices.type.rank)
    return b.transpose(matrices, [*batch, columns, rows])


def _adjoint(b: Arrays, matrices: Value) -> Value:
    return b.map(matrices.type.element, Scalar.conjugate, _swapped(b, matrices))


@rules.on(*kinds("triangular_solve"))
def triangular_solve(op: Any, b: Arrays) -> Value:
    """By substitution, row by row. A system on the right is transposed first."""
    matrix, right = op.inputs
    if op.transpose_a != "NO_TRANSPOSE":
        matrix = (_adjoint if op.transpose_a == "ADJOINT" else _swapped)(b, matrix)
    if not op.left_side:
        matrix, right = _swapped(b, matrix), _swapped(b, right)
    is_lower = op.lower ^ (op.transpose_a != "NO_TRANSPOSE") ^ (not op.left_side)
    *batch, n, columns = right.type.shape
    require(matrix.type.shape == (*batch, n, n), "needs square matrices that fit its right sides")

    def solve_row(at: list[Index], x: Value) -> list[Value]:
        def update_row(x: Value, change: Any) -> list[Value]:
            return b.loop([columns], [x], lambda j, x: [b.put(x, [*outer, i, j], change(x, j))])

        def eliminate(count: Index, x: Value) -> list[Value]:
            k = count if is_lower else n - 1 - count
            factor = b.get(matrix, [*outer, i, k])
            return update_row(
                x, lambda x, j: b.get(x, [*outer, i, j]) - factor * b.get(x, [*outer, k, j])
            )

        outer, i = at[:-1], at[-1] if is_lower else n - 1 - at[-1]
        (x,), pivot = b.loop(at[-1:], [x], eliminate), b.get(matrix, [*outer, i, i])
        return (
            [x]
            if op.unit_diagonal
            else update_row(x, lambda x, j: b.get(x, [*outer, i, j]) / pivot)
        )

    (solved,) = b.nest([*batch, n], [right], solve_row)
    return solved if op.left_side else _swapped(b, solved)


@rules.on(*kinds("cholesky"))
def cholesky(op: Any, b: Arrays) -> Value:
    """Row by row. The other triangle is zero."""
    matrix = op.inputs[0] if op.lower else _adjoint(b, op.inputs[0])
    *batch, n, columns = matrix.type.shape
    require(n == columns, "needs square matrices")

    def factor_row(at: list[Index], factor: Value) -> list[Value]:
        def entry(j: Index, factor: Value) -> list[Value]:
            def subtract(k: Index, rest: Value) -> list[Value]:
                term = b.get(factor, [*at, k]) * b.get(factor, [*at[:-1], j, k]).conjugate()
                return [(Scalar(b, rest) - term).value]

            rest = Scalar(b, b.loop([j], [b.get(matrix, [*at, j]).value], subtract)[0])
            root = (rest.re > 0).select(rest.re.apply("sqrt"), rest.re.like(math.nan)).to(rest.type)
            made = b.scalar(j < at[-1]).select(rest / b.get(factor, [*at[:-1], j, j]), root)
            return [b.put(factor, [*at, j], made)]

        return b.loop([at[-1] + 1], [factor], entry)

    zeros = b.full(matrix.type.shape, b.number(0, matrix.type.element))
    (lower,) = b.nest([*batch, n], [zeros], factor_row)
    return lower if op.lower else _adjoint(b, lower)
