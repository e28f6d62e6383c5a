"""The ops whose bodies combine elements: over dimensions, or over windows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from minimlir.ir import I1, I64, INDEX, AffineExpr, Value
from minimlir.lowering.builders.numbers import Index, all_of
from minimlir.rewrite import Patterns

from .. import primitives
from ..arrays import Arrays, dims, require
from ..scalars import Scalar
from .elementwise import kinds, run

rules = Patterns()


class Windows:
    """The windows that slide over some `sizes`, after those are dilated and padded."""

    def __init__(self, op: Any, sizes: Any, widths: Any, spreads: Any, dilations: Any) -> None:
        ones, padding = [1] * len(sizes), [*op.padding.expanded()] if op.padding else []
        self.edges = [*zip(padding[::2], padding[1::2], strict=True)] or [(0, 0)] * len(sizes)
        self.strides, self.spreads, self.dilations = (
            [*(each or ones)] for each in (op.window_strides, spreads, dilations)
        )
        require(min([1, *self.strides, *self.dilations]) > 0, "needs positive steps")
        axes = zip(
            sizes, widths, self.edges, self.strides, self.spreads, self.dilations, strict=True
        )
        self.counts = [
            max(
                (max((n - 1) * spread + 1, 0) + sum(edges) - (width - 1) * dilation - 1) // step
                + 1,
                0,
            )
            for n, width, edges, step, spread, dilation in axes
        ]

    def subscripts(self, windows: Sequence[Any], offsets: Sequence[Any]) -> list[Any]:
        axes = zip(windows, self.strides, offsets, self.dilations, strict=True)
        return [window * stride + offset * dilation for window, stride, offset, dilation in axes]


def _reduce(
    b: Arrays, op: Any, arrays: Sequence[Value], at: Any, sizes: Any, kept: Any, *sized: Any
) -> list[Value]:
    """Combines the elements `at` into results that the loops `kept` index."""
    count = len(op.results)
    inits = [
        b.get(x).to(y.type.element) for x, y in zip(op.inputs[count:], op.results, strict=True)
    ]
    if any(0 in each.type.shape for each in arrays) or 0 in sizes:
        return [b.full(sizes, init) for init in inits]

    def combine(*elements: Scalar) -> list[Scalar]:
        made = run(b, op.bodies[0].entry, *elements[-count:], *elements[:count])
        return [Scalar(b, each.value) for each in made]

    # The totals are signless, since a cast would hide that the loops reduce.
    outs = [(b.full(sizes, Scalar(b, init.value)), kept) for init in inits]
    totals = b.generic([*((each, at) for each in arrays), *sized], outs, combine)
    return [b.convert(total, init.type) for total, init in zip(totals, inits, strict=True)]


@rules.on(*kinds("reduce"))
def reduce(op: Any, b: Arrays) -> list[Value]:
    arrays, shape = op.inputs[: len(op.results)], op.inputs[0].type.shape
    require({*op.dimensions} <= {*range(len(shape))}, "names a dimension that its operand lacks")
    loops, kept = dims(len(shape)), [n for n in range(len(shape)) if n not in op.dimensions]
    return _reduce(b, op, arrays, loops, [shape[n] for n in kept], [loops[n] for n in kept])


@rules.on(*kinds("reduce_window"))
def reduce_window(op: Any, b: Arrays) -> list[Value]:
    count, shape, widths = len(op.results), op.inputs[0].type.shape, op.window_dimensions
    arrays, inits = op.inputs[:count], [*map(b.get, op.inputs[count:])]
    windows = Windows(op, shape, widths, op.base_dilations, op.window_dilations)
    wide = [n for n, width in enumerate(widths) if width != 1]
    is_dense = {*windows.strides, *windows.spreads, *windows.dilations} == {1}
    if (
        is_dense
        and len(wide) == 1
        and windows.counts == [*shape]
        and widths[wide[0]] >= shape[wide[0]]
    ):
        low, high = windows.edges[wide[0]]
        if 0 in (low, high) and sum(map(any, windows.edges)) == 1:  # Each is a prefix, or a suffix.
            combine = partial(run, b, op.bodies[0].entry)
            inits = [x.to(y.type.element) for x, y in zip(inits, op.results, strict=True)]
            return primitives.scan(b, arrays, wide[0], combine, inits, backwards=not low)
    outer, inner = dims(len(shape)), dims(len(wide), len(shape))
    offsets: list[AffineExpr | int] = [
        inner[wide.index(n)] if n in wide else 0 for n in range(len(shape))
    ]
    padded = [
        b.pad(*pair, windows.edges, windows.spreads) for pair in zip(arrays, inits, strict=True)
    ]
    window = b.empty([widths[n] for n in wide], I1), inner  # Only its shape matters.
    return _reduce(b, op, padded, windows.subscripts(outer, offsets), windows.counts, outer, window)


@rules.on(*kinds("map"))
def map_body(op: Any, b: Arrays) -> Value:
    return b.map(op.result.type.element, partial(run, b, op.bodies[0].entry), *op.inputs)


@rules.on(*kinds("select_and_scatter"))
def select_and_scatter(op: Any, b: Arrays) -> list[Value]:
    """Finds the number of the chosen element in each window, and then scatters to those."""
    (array, source, init), widths = op.inputs, op.window_dimensions
    shape, rank = array.type.shape, array.type.rank
    windows = Windows(op, shape, widths, None, None)
    require(windows.counts == [*source.type.shape], "needs a source element for each window")
    outer, inner, zero = dims(rank), dims(rank, rank), b.number(0, array.type.element)

    def place(window: list[Index], offsets: list[Index]) -> list[Index]:
        padded = windows.subscripts(window, offsets)
        return [i - low for i, (low, _) in zip(padded, windows.edges, strict=True)]

    def choose(x: Scalar, _: Scalar, best: Scalar, chosen: Scalar) -> list[Scalar]:
        at, number = b.position(2 * rank), b.scalar(0)
        axes = zip(place(at[:rank], at[rank:]), shape, windows.edges, strict=True)
        is_inside = all_of(*(all_of(i >= 0, i < n) for i, n, edges in axes if max(edges) > 0))
        for offset, width in zip(at[rank:], widths, strict=True):
            number = number * width + b.scalar(offset)
        takes = b.scalar(is_inside) & ((chosen < 0) | ~run(b, op.bodies[0].entry, best, x)[0])
        return [takes.select(x, best), takes.select(number.to(I64), chosen)]

    def locate(at: list[Index]) -> list[Index]:
        number, offsets = b.get(numbers, at), list[Index]()
        rest = number.to(INDEX)
        for width in reversed(widths):
            offsets.insert(0, b.as_index(rest.apply("arith.remui", width)))
            rest = rest.apply("arith.divui", width)
        return [b.as_index((number < 0).select(-1, b.scalar(i))) for i in place(at, offsets)]

    start = b.full(shape, b.get(init).to(op.result.type.element))
    if 0 in (*shape, *windows.counts):
        return [start]
    ins = [
        (b.pad(array, zero, windows.edges), windows.subscripts(outer, inner)),
        (b.empty(widths, I1), inner),
    ]
    outs = [(b.full(windows.counts, each), outer) for each in (zero, b.number(-1, I64))]
    _, numbers = b.generic(ins, outs, choose)
    combine = partial(run, b, op.bodies[1].entry)
    return primitives.scatter(
        b, [start], windows.counts, [1] * rank, locate, lambda at, _: [b.get(source, at)], combine
    )
