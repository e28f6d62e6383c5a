"""Rewrites the linalg ops that are not one nest of loops as several that are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from minimlir.dialects import arith, linalg, math, memref, tensor
from minimlir.dialects.linalg import build_named
from minimlir.dialects.sharpen import cast_to
from minimlir.ir import DYNAMIC, INDEX, AffineMap, FloatType, MemRefType, Mixed, Op, Value, mixed
from minimlir.ir.layout import product
from minimlir.ir.types import TensorType
from minimlir.lowering.builders.formulas import as_mixed, lift
from minimlir.rewrite import Patterns, Rewriter

composites = Patterns()


def expand_softmax(root: Op) -> None:
    """Rewrites each softmax on memrefs as its four loop nests."""
    Rewriter().apply_once(root, composites, lambda op: not op.results)


@composites.on(linalg.Softmax)
def softmax(op: linalg.Softmax, b: Rewriter) -> Op | list[Value]:
    x, type, rank = op.source, op.source.type.element, op.source.type.rank
    if not isinstance(type, FloatType):
        raise op.error(f"can run only on floats, not on {type}")
    kept = [dim for dim in range(rank) if dim != op.dimension]
    whole, rows = AffineMap.identity(rank), AffineMap.selecting(rank, kept)
    iterators = [linalg.PARALLEL if dim in kept else linalg.REDUCTION for dim in range(rank)]
    shape, measure = tuple(x.type.shape[d] for d in kept), tensor.Dim if op.results else memref.Dim
    sizes = [b.fold(measure(x, b.index(d))) for d in kept if x.type.shape[d] is DYNAMIC]
    make, kind = (tensor.Empty, TensorType) if op.results else (memref.Alloc, MemRefType)

    def step(ins: list[Value], out: Value, body: Callable[..., Op], *nest: Any) -> Value:
        return (linalg.build_generic(b, ins, [out], body, *nest).results or [out])[0]

    def reduced(source: Value, start: float, combine: Callable[[Value, Value], Op]) -> Value:
        empty = b.emit(make(sizes, returns=kind(shape, type)))
        (out,) = linalg.build_fill(b, b.constant(start, type), empty).results or [empty]
        return step([source], out, lambda a, c: combine(c, a), [whole, rows], iterators)

    most, maps = reduced(x, float("-inf"), arith.MaxNumF), [whole, rows, whole]
    powers = step([x, most], op.dest, lambda a, c, _: math.Exp(b.emit(arith.SubF(a, c))), maps)
    total = reduced(powers, 0, arith.AddF)
    out = step([powers, total], powers, lambda a, c, _: arith.DivF(a, c), maps)
    for buffer in [] if op.results else [most, total]:
        b.add(memref.Dealloc(buffer))
    return out.op if op.results and out.op else []


def _split(op: linalg.Packing) -> tuple[tuple[tuple[int, ...], ...], list[int]]:
    """How the plain dimensions split, and which packed dimension each part is."""
    rank, numbers = len(op.order), count()
    inner = {dim: [rank + n] for n, dim in enumerate(op.tiled)}
    parts = [[op.order.index(dim), *inner.get(dim, ())] for dim in range(rank)]
    groups = tuple(tuple(next(numbers) for _ in each) for each in parts)
    return groups, [dim for each in parts for dim in each]


def _is_one_tile(op: linalg.Packing, packed: Value) -> bool:
    """Whether packing only pads, and adds dimensions of size 1 in front."""
    rank = len(op.order)
    return op.tiled == tuple(range(rank)) and packed.type.shape[:rank] == (1,) * rank


def lower_packing(op: linalg.Packing, b: Rewriter, uses_slice: bool = True) -> list[Op]:
    """Replaces a pack or an unpack, and gives the new ops. With `uses_slice`, a packed tensor of
    just one tile is sliced, and not transposed."""
    made = _pack(op, b, uses_slice) if isinstance(op, linalg.Pack) else _unpack(op, b, uses_slice)
    b.commit(op, made[-1])
    return made


def _pack(op: linalg.Pack, b: Rewriter, uses_slice: bool) -> list[Op]:
    """Pad to whole tiles, split the dimensions, and transpose."""
    (groups, order), packed, source = _split(op), tensor.sizes_of(b, op.dest), op.source
    sizes, made = [packed[dim] for dim in order], list[Op]()
    shape = tensor.ExpandShape.regrouped(sizes, groups)
    if op.padding and (shape != source.type.shape or DYNAMIC in shape):
        padded = [as_mixed(product(lift(b, sizes[d]) for d in group)) for group in groups]
        made.append(build_pad(b, source, padded, op.padding))
        source = made[0].result
    source = cast_to(source, source.type.with_shape(shape), b)
    if uses_slice and _is_one_tile(op, op.dest):
        return [*made, b.add(tensor.InsertSlice.of(source, op.dest, [0] * len(packed), packed))]
    split = b.add(tensor.ExpandShape.of(source, groups, sizes))
    back = tuple(map(order.index, sorted(order)))
    return [*made, split, build_named(b, linalg.Transpose, [split.out], op.dest, permutation=back)]


def _unpack(op: linalg.Packing, b: Rewriter, uses_slice: bool) -> list[Op]:
    """Transpose, merge the dimensions, and cut off the padding."""
    (groups, order), sizes = _split(op), tensor.sizes_of(b, op.dest)
    if uses_slice and _is_one_tile(op, op.source):
        lists = [0] * len(order), [1] * len(sizes) + sizes
        return [b.add(tensor.ExtractSlice.of(op.source, *lists, dropping=range(len(sizes))))]
    packed = tensor.sizes_of(b, op.source)
    empty = b.add(tensor.Empty.of([packed[dim] for dim in order], op.source.type.element))
    moved = build_named(b, linalg.Transpose, [op.source], empty.out, permutation=tuple(order))
    padded = b.add(tensor.CollapseShape(moved.result, groups))
    part = b.add(tensor.ExtractSlice.of(padded.out, [0] * len(sizes), sizes))
    return [empty, moved, padded, part, build_named(b, linalg.Copy, [part.out], op.dest)]


def build_pad(b: Rewriter, source: Value, sizes: Sequence[Mixed], border: Value) -> tensor.Pad:
    """Builds a pad at the high end of each dimension, up to these sizes."""
    pairs = zip(sizes, tensor.sizes_of(b, source), strict=True)
    static, high = mixed.split([as_mixed(lift(b, new) + lift(b, old) * -1) for new, old in pairs])
    type = source.type.with_shape(map(mixed.extent, sizes))
    op = b.add(tensor.Pad(source, (), high, (0,) * type.rank, static, returns=type))
    b.build_block(op.body, [INDEX] * type.rank, lambda *_: tensor.Yield(border), tensor.Yield)
    return op
