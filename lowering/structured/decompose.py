"""Rewrites tensor ops as the few that fusion and bufferization know: linalg ops and slices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product

from minimlir.dialects import arith, linalg, tensor
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.dialects.scf.build import build_for, build_if
from minimlir.ir import CHANGED, DYNAMIC, I1, INDEX, Mixed, Op, Value
from minimlir.ir.builder import Builder
from minimlir.ir.effects import is_pure
from minimlir.ir.traits import ELEMENTWISE
from minimlir.ir.types import TensorType
from minimlir.lowering.builders.constants import changes_sign, reinterpret_sign, signless
from minimlir.lowering.builders.numbers import (
    Index,
    Number,
    all_of,
    as_mixed,
    lift,
    maximum,
    minimum,
    value_of,
)
from minimlir.rewrite import Patterns, Replacement, Rewriter

from .composites import composites, lower_packing
from .empties import zero_read_empties
from .generalize import generalizations
from .storage import storage

elementwise, pads, others = Patterns(), Patterns(), Patterns() + composites + storage


def convert_elementwise_to_linalg(root: Op) -> None:
    Rewriter().apply_once(root, elementwise)


def convert_tensor_to_linalg(root: Op) -> None:
    Rewriter().apply_once(root, pads)


def decompose(root: Op, where: Callable[[Op], bool] = bool) -> None:
    """Rewrites the ops that `where` accepts."""
    Rewriter().apply_once(root, elementwise + pads + others, where)
    zero_read_empties(root, where)


def empty_like(b: Builder, type: TensorType, sizes: Sequence[Mixed]) -> Value:
    """Builds an empty tensor of this type, which may state more or less than `sizes` do."""
    dynamic = [b.index(n) for n, typed in zip(sizes, type.shape, strict=True) if typed == DYNAMIC]
    return b.emit(tensor.Empty(dynamic, returns=type))


def _tabulate(b: Builder, empty: Value, element: Callable[[list[Value]], Value]) -> Op:
    def body(_: Value) -> list[Value]:
        return [element([b.emit(linalg.Index(dim)) for dim in range(empty.type.rank)])]

    return linalg.build_generic(b, [], [empty], body)


def _map(op: Op, b: Rewriter, body: Callable[..., Sequence[Value]]) -> Op | None:
    """Builds an elementwise generic, whose `body` takes the operands' and results' elements."""
    first = next((v for v in op.operands if isinstance(v.type, TensorType)), None)
    if not first or not all(isinstance(type, TensorType) for type in op.result_types):
        return None
    sizes = tensor.sizes_of(b, first)
    outs = [empty_like(b, value.type, sizes) for value in op.results]
    return linalg.build_generic(b, op.operands, outs, body)


@elementwise.on(Op)
def map_elementwise(op: Op, b: Rewriter) -> Op | None:
    if not op.traits & ELEMENTWISE or (isinstance(op, arith.Select) and op.condition.type is I1):
        return None

    def body(*elements: Value) -> list[Value]:
        scalar = b.add(op.clone(dict(zip(op.operands, elements, strict=False))))
        for result in scalar.results:
            result.type = result.type.element
        return scalar.results

    return _map(op, b, body)


@others.on(tensor.Bitcast)
def map_bitcast(op: Op, b: Rewriter) -> Op | None:
    def body(x: Value, old: Value) -> list[Value]:
        x = reinterpret_sign(b, x, signless(x.type))
        x = b.fold(arith.Bitcast(x, returns=signless(old.type)))
        return [reinterpret_sign(b, x, old.type)]

    return _map(op, b, body)


@others.on(UnrealizedCast)
def map_change_of_sign(op: UnrealizedCast, b: Rewriter) -> Op | None:
    return map_bitcast(op, b) if changes_sign(op) else None


@others.on(tensor.Splat)
def fill_splat(op: tensor.Splat, b: Rewriter) -> Op:
    return linalg.build_fill(b, op.value, empty_like(b, op.out.type, op.sizes))


@others.on(tensor.Generate)
def tabulate(op: tensor.Generate, b: Rewriter) -> Op:
    empty = empty_like(b, op.out.type, op.sizes)
    return _tabulate(b, empty, lambda indices: b.inline(op.body.entry, indices)[0])


@others.on(tensor.FromElements)
def insert_each(op: tensor.FromElements, b: Rewriter) -> Value:
    made = b.emit(tensor.Empty(returns=op.out.type))
    axes = [[*map(b.index, range(size))] for size in op.out.type.static_shape]
    for element, indices in zip(op.elements, product(*axes), strict=True):
        made = b.emit(tensor.Insert(element, made, indices))
    return made


def _is_nonnegative(number: Index) -> bool:
    return isinstance(number, int) and number >= 0


def _overlap(low: Index, size: Index, high: Index, padded: Index) -> tuple[Index, Index, Index]:
    """Gives where the kept elements start in the source and in the result, and their number."""
    if _is_nonnegative(low) and _is_nonnegative(high):
        return 0, low, size
    start = 0 if _is_nonnegative(low) else minimum(maximum(-low, 0), size)
    offset = maximum(minimum(low, padded), 0) if isinstance(low, Number) or low > 0 else 0
    return start, offset, maximum(minimum(size - start, padded - offset), 0)


@pads.on(tensor.Pad)
def fill_and_insert(op: tensor.Pad, b: Rewriter) -> Op:
    """Rewrites a pad as a fill, into which what is left of the source after cropping goes."""
    sizes, type, block = tensor.sizes_of(b, op.source), op.out.type, op.body.entry
    low, inner, high = ([lift(b, n) for n in each] for each in (op.low, sizes, op.high))
    outer = [
        typed if isinstance(typed, int) else x + y + z
        for typed, x, y, z in zip(type.shape, low, inner, high, strict=True)
    ]
    empty = empty_like(b, type, [*map(as_mixed, outer)])
    if not any(index.users for index in block.arguments) and all(map(is_pure, block.body)):
        (border,) = b.inline(block, block.arguments)
        filled = linalg.build_fill(b, border, empty)
        if all(map(_is_nonnegative, low + high)):
            return tensor.InsertSlice.of(op.source, filled.result, op.low, sizes)
        axes = [*map(_overlap, low, inner, high, outer)]
        starts, offsets, kept = ([*map(as_mixed, each)] for each in zip(*axes, strict=True))
        if 0 in kept:
            return filled
        part = b.fold(tensor.ExtractSlice.of(op.source, starts, kept))
        return tensor.InsertSlice.of(part, filled.result, offsets, kept)

    def element(indices: list[Value]) -> Value:
        """The body may be valid only in the border, so it runs only there."""
        at = [lift(b, index) - start for index, start in zip(indices, low, strict=True)]
        inside = all_of(*(all_of(i >= 0, i < n) for i, n in zip(at, inner, strict=True)))
        place = [value_of(b, i) for i in at]
        return build_if(
            b,
            value_of(b, inside, I1),
            lambda: [b.emit(tensor.Extract(op.source, place))],
            lambda: b.inline(block, indices),
        ).result

    return _tabulate(b, empty, element)


@others.on(linalg.Packing)
def transpose_tiles(op: linalg.Packing, b: Rewriter) -> Replacement:
    """The walk does not come back to new ops. As a generic, a copy of a tensor folds away."""
    for made in lower_packing(op, b):
        b.apply(made, generalizations if isinstance(made, linalg.Copy) else pads)
    return CHANGED


@others.on(tensor.Concat)
def insert_inputs(op: tensor.Concat, b: Rewriter) -> Value:
    shapes = [tensor.sizes_of(b, value) for value in op.inputs]
    starts: list[Index] = [0]
    for shape in shapes:
        starts.append(starts[-1] + lift(b, shape[op.dim]))
    sizes = [*shapes[0][: op.dim], as_mixed(starts[-1]), *shapes[0][op.dim + 1 :]]
    made = empty_like(b, op.out.type, sizes)
    for value, shape, start in zip(op.inputs, shapes, starts, strict=False):
        offsets = [as_mixed(start) if dim == op.dim else 0 for dim in range(len(shape))]
        made = b.emit(tensor.InsertSlice.of(value, made, offsets, shape))
    return made


def _place_in_whole(
    b: Builder, op: tensor.Gather | tensor.Scatter, rank: int, indices: Sequence[Value]
) -> list[Value]:
    """Where the element of the parts at `indices` lies in the whole tensor, of this rank."""
    batch = op.indices.type.rank - 1
    row, place = indices[:batch], [*indices[batch:]]
    is_reduced = len(place) < rank
    for column, dim in enumerate(op.dims):
        index = b.emit(tensor.Extract(op.indices, [*row, b.index(column)]))
        index = index if index.type is INDEX else b.emit(arith.IndexCast(index, returns=INDEX))
        place[dim : dim if is_reduced else dim + 1] = [index]
    return place


@others.on(tensor.Gather)
def extract_each(op: tensor.Gather, b: Rewriter) -> Op:
    rank, batch = op.source.type.rank, tensor.sizes_of(b, op.indices)[:-1]
    ones = [] if op.out.type.rank < len(batch) + rank else [1]
    whole = enumerate(tensor.sizes_of(b, op.source))
    sizes = batch + [n for dim, size in whole for n in (ones if dim in op.dims else [size])]
    return _tabulate(
        b,
        empty_like(b, op.out.type, sizes),
        lambda at: b.emit(tensor.Extract(op.source, _place_in_whole(b, op, rank, at))),
    )


@others.on(tensor.Scatter)
def insert_in_loops(op: tensor.Scatter, b: Rewriter) -> Value:
    sizes = tensor.sizes_of(b, op.source)

    def update(dest: Value, at: list[Value]) -> Value:
        if len(at) < len(sizes):
            zero, size, one = map(b.index, (0, sizes[len(at)], 1))
            return build_for(
                b, zero, size, one, [dest], lambda i, old: [update(old, [*at, i])]
            ).result
        element = b.emit(tensor.Extract(op.source, at))
        return b.emit(tensor.Insert(element, dest, _place_in_whole(b, op, dest.type.rank, at)))

    return update(op.dest, [])
