"""Rewrites the linalg ops that are not one nest of loops as several that are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count

from minimlir.dialects import arith, linalg, math, memref, tensor
from minimlir.dialects.sharpen import cast_to
from minimlir.ir import DYNAMIC, AffineMap, FloatType, MemRefType, Mixed, Op, Value
from minimlir.ir.layout import product
from minimlir.ir.types import TensorType
from minimlir.lowering.builders.numbers import as_mixed, lift
from minimlir.rewrite import Patterns, Replacement, Rewriter

composites = Patterns()


def expand_softmax(root: Op) -> None:
    """Rewrites each softmax on memrefs as its four loop nests."""
    Rewriter().apply_once(root, composites, lambda op: not op.results)


@composites.on(linalg.Softmax)
def softmax(op: linalg.Softmax, b: Rewriter) -> Replacement:
    x, type, rank = op.source, op.source.type.element, op.source.type.rank
    if not isinstance(type, FloatType):
        raise op.error(f"can run only on floats, not on {type}")
    kept = [dim for dim in range(rank) if dim != op.dimension]
    whole, rows = AffineMap.identity(rank), AffineMap.selecting(rank, kept)
    iterators = [linalg.PARALLEL if dim in kept else linalg.REDUCTION for dim in range(rank)]
    shape, measure = tuple(x.type.shape[d] for d in kept), tensor.Dim if op.results else memref.Dim
    sizes = [b.fold(measure(x, b.index(d))) for d in kept if x.type.shape[d] is DYNAMIC]

    def written(step: linalg.Structured) -> Value:
        return (step.results or step.outs)[0]

    def reduced(source: Value, start: float, combine: Callable[[Value, Value], Op]) -> Value:
        if op.results:
            empty = b.emit(tensor.Empty(sizes, returns=TensorType(shape, type)))
        else:
            empty = b.emit(memref.Alloc(sizes, returns=MemRefType(shape, type)))
        out = written(linalg.build_fill(b, b.constant(start, type), empty))
        return written(
            linalg.build_generic(
                b, [source], [out], lambda a, c: [b.emit(combine(c, a))], [whole, rows], iterators
            )
        )

    def mapped(source: Value, row: Value, out: Value, last: Callable[[Value, Value], Op]) -> Value:
        return written(
            linalg.build_generic(
                b, [source, row], [out], lambda a, c, _: [b.emit(last(a, c))], [whole, rows, whole]
            )
        )

    most = reduced(x, float("-inf"), arith.MaxNumF)
    powers = mapped(x, most, op.dest, lambda a, c: math.Exp(b.emit(arith.SubF(a, c))))
    total = reduced(powers, 0, arith.AddF)
    out = mapped(powers, total, powers, arith.DivF)
    if op.results:
        return out
    b.add(memref.Dealloc(most))
    b.add(memref.Dealloc(total))
    return []


def _split(op: linalg.Packing) -> tuple[tuple[tuple[int, ...], ...], list[int]]:
    """How the plain dimensions split, and which packed dimension each part is."""
    rank, numbers = len(op.order), count()
    inner = {dim: [rank + n] for n, dim in enumerate(op.tiled)}
    parts = [[op.order.index(dim), *inner.get(dim, ())] for dim in range(rank)]
    groups = tuple(tuple(next(numbers) for _ in each) for each in parts)
    return groups, [dim for each in parts for dim in each]


def _copy(b: Rewriter, source: Value, dest: Value, maps: Sequence[AffineMap] = ()) -> Op:
    return linalg.build_generic(b, [source], [dest], lambda element, _: [element], maps)


@composites.on(linalg.Pack)
def pack(op: linalg.Pack, b: Rewriter) -> Op:
    """Pad to whole tiles, split the dimensions, and transpose."""
    (groups, order), packed, source = _split(op), tensor.sizes_of(b, op.dest), op.source
    sizes = [packed[dim] for dim in order]
    shape = tensor.ExpandShape.regrouped(sizes, groups)
    if op.padding and (shape != source.type.shape or DYNAMIC in shape):
        padded: list[Mixed] = [as_mixed(product(lift(b, sizes[d]) for d in g)) for g in groups]
        empty = b.emit(tensor.Empty.of(padded, op.padding.type))
        border, own = linalg.build_fill(b, op.padding, empty).result, tensor.sizes_of(b, source)
        source = b.emit(tensor.InsertSlice.of(source, border, [0] * len(own), own))
    source = cast_to(source, source.type.with_shape(shape), b)
    maps = AffineMap.selecting(len(order), order), AffineMap.identity(len(order))
    return _copy(b, b.fold(tensor.ExpandShape.of(source, groups, sizes)), op.dest, maps)


@composites.on(linalg.Unpack)
def unpack(op: linalg.Unpack, b: Rewriter) -> Op:
    """Transpose, merge the dimensions, and cut off the padding."""
    (groups, order), packed = _split(op), tensor.sizes_of(b, op.source)
    empty = b.emit(tensor.Empty.of([packed[dim] for dim in order], op.source.type.element))
    maps = AffineMap.identity(len(order)), AffineMap.selecting(len(order), order)
    padded = b.fold(tensor.CollapseShape(_copy(b, op.source, empty, maps).result, groups))
    part = tensor.ExtractSlice.of(padded, [0] * len(groups), tensor.sizes_of(b, op.dest))
    return _copy(b, b.fold(part), op.dest)
