"""`--convert-tm-tensor-to-linalg`"""

from __future__ import annotations

import math
from collections.abc import Sequence

from minimlir.dialects import scf, tm_tensor
from minimlir.ir import F32, I1, I64, Op, Value, verify
from minimlir.lowering.builders.numbers import Index, select, value_of
from minimlir.rewrite import Patterns

from . import primitives
from .arrays import Arrays, dims, replaced, require
from .scalars import Scalar

_rules = Patterns()


def convert_tm_tensor(root: Op) -> None:
    Arrays().lower(root, _rules)
    verify(root)


def _run(b: Arrays, op: Op, *elements: Scalar) -> list[Scalar]:
    block = op.regions[0].entry
    types = [each.type for each in elements]
    require(block.argument_types == types, "has a body whose arguments are not its elements")
    mapping = dict(zip(block.arguments, (each.typed for each in elements), strict=True))
    for inner in block.body:
        b.add(inner.clone(mapping))
    return [Scalar(b, mapping.get(value, value)) for value in block.terminator.operands]


def _nans_greatest(x: Scalar, y: Scalar) -> tuple[Scalar, Scalar]:
    """Numbers that compare as these do in PyTorch."""
    if not x.is_float:
        return x, y
    first, second = x.differs(x), y.differs(y)
    either = first | second
    return either.select(first.to(x.type), x), either.select(second.to(y.type), y)


@_rules.on(tm_tensor.Scan)
def scan(op: tm_tensor.Scan, b: Arrays) -> list[Value]:
    (array,), (_, start), dim = op.inputs, op.inits, op.dimension
    sizes, zeros = b.sizes(array), [0] * array.type.rank
    if not op.inclusive:
        at = replaced(dims(len(sizes)), dim)
        first = b.tabulate(replaced(sizes, dim, 1), start.type.element, lambda x: x, (start, at))
        array = b.slice(b.concat([first, array], dim), zeros, sizes)
    (totals,) = primitives.scan(b, [array], dim, lambda *pair: _run(b, op, *pair))
    b.require_sizes(replaced(sizes, dim), b.sizes(start))

    def last() -> Scalar:
        at = b.position(start.type.rank)
        return b.get(totals, [*at[:dim], sizes[dim] - 1, *at[dim:]])

    def lasts() -> Value:
        return b.tabulate(b.sizes(start), totals.type.element, last)

    return [totals, scf.build_if(b, value_of(b, sizes[dim] > 0), lasts, lambda: start).result]


@_rules.on(tm_tensor.Sort)
def sort(op: tm_tensor.Sort, b: Arrays) -> list[Value]:
    def precedes(xs: Sequence[Scalar], ys: Sequence[Scalar]) -> Scalar:
        """The body may be strict or not, so both orders are asked."""
        x_first, y_first = (
            _run(b, op, *(each for pair in map(_nans_greatest, *sides) for each in pair))[0]
            for sides in ((xs, ys), (ys, xs))
        )
        return x_first & ~y_first

    return primitives.sort_as_needed(b, op.results, op.inits, op.dimension, precedes)


@_rules.on(tm_tensor.Topk)
def topk(op: tm_tensor.Topk, b: Arrays) -> list[Value]:
    values, dim = op.inputs[0], op.dimension
    places = op.inputs[1:] or [b.iota(b.sizes(values), dim, op.inits[1].type.element)]
    arrays = [b.concat(pair, dim) for pair in zip([values, *places], op.inits, strict=True)]

    def precedes(xs: Sequence[Scalar], ys: Sequence[Scalar]) -> Scalar:
        return _run(b, op, *_nans_greatest(xs[0], ys[0]))[0]

    return primitives.sort(b, arrays, dim, precedes, b.sizes(op.inits[0])[dim])


@_rules.on(tm_tensor.Scatter)
def scatter(op: tm_tensor.Scatter, b: Arrays) -> list[Value]:
    (updates, indices), sizes = op.inputs, b.sizes(op.inits[0])
    count, *window = b.sizes(updates)
    b.require_sizes([count, len(op.dimension_map)], b.sizes(indices))
    missing = len(sizes) - len(window)

    def locate(at: list[Index]) -> list[Index]:
        corner: list[Index] = [0] * len(sizes)
        for column, dim in enumerate(op.dimension_map):
            index = b.as_index(b.get(indices, [*at, column]).to(I64))
            corner[dim] = select(index < 0, index + sizes[dim], index)
        return corner

    return primitives.scatter(
        b,
        op.inits,
        [count],
        [1] * missing + window,
        locate,
        lambda at, offsets: [b.get(updates, [*at, *offsets[missing:]])],
        lambda old, new: _run(b, op, new, old),
        lambda is_inside: b.expect(is_inside, "an index is out of bounds"),
    )


@_rules.on(tm_tensor.Attention)
def attention(op: tm_tensor.Attention, b: Arrays) -> Value:
    query, key, value, *masks = op.inputs
    *batch, rows, depth = b.sizes(query)
    *outer, i, j, k = dims(len(batch) + 3)
    element = query.type.element
    wide = element if element.width >= 32 else F32
    sizes, row, each = [*batch, rows, b.sizes(key)[-2]], [*outer, i], [*outer, i, j]
    scale = b.scalar(depth).to(I64).to(wide).apply("rsqrt") if op.scale is None else op.scale

    def masked(score: Scalar, mask: Scalar | None = None) -> Scalar:
        if mask and mask.type is I1:
            return (~mask).select(-math.inf, score * scale)
        return score * scale + mask.to(wide) if mask else score * scale

    def over_rows(array: Value, start: float, name: str) -> Value:
        out = b.full(sizes[:-1], b.number(start, wide)), row
        return b.generic([(array, each)], [out], lambda x, old: old.apply(name, x))[0]

    def weight(score: Scalar, most: Scalar) -> Scalar:
        return (score - most.equals(-math.inf).select(0, most)).apply("exp")

    products = b.contract((query, [*outer, i, k]), (key, [*outer, j, k]), sizes, wide)
    scores = b.map(wide, masked, products, *masks)
    most = over_rows(scores, -math.inf, "maximum")
    weights = b.tabulate(sizes, wide, weight, (scores, each), (most, row))
    shape, totals = [*sizes[:-1], b.sizes(value)[-1]], over_rows(weights, 0, "add")
    mixed = b.contract((weights, [*outer, i, k]), (value, [*outer, k, j]), shape, wide)
    return b.tabulate(  # A row that is masked whole gives zeros.
        shape,
        element,
        lambda x, total: total.equals(0).select(0, x / total).to(element),
        (mixed, each),
        (totals, row),
    )
