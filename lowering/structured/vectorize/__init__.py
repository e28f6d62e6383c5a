"""Rewrites an op on arrays as reads of vectors, ops on them, and writes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import Any

from minimlir.dialects import linalg, tensor, vector
from minimlir.dialects.linalg.structured import scalar_of
from minimlir.dialects.vector.shapes import Axis, vector_of
from minimlir.ir import Builder, Op, Value, mixed
from minimlir.ir.effects import is_dead
from minimlir.ir.types import FloatType, IntegerLike
from minimlir.lowering.builders.numbers import as_mixed, lift
from minimlir.rewrite import Rewriter

from ..decompose import empty_like
from .bodies import structured_nest
from .tiles import Nest, Tile, require, transposed

VECTORIZABLE = linalg.Structured, linalg.Packing, tensor.Pad, tensor.InsertSlice


def vectorize(op: Op, sizes: Sequence[int | Axis] = (), exact: bool = False) -> list[Op]:
    """Replaces the op by ops on vectors of its own shape, or of `sizes` under masks.

    `exact` promises that each dynamic size is the vector's. It gives the ops that it has built.
    """
    require(isinstance(op, VECTORIZABLE), op, f"'{op.name}' has no vector form")
    for value in (*op.operands, *(result for inner in op.walk() for result in inner.results)):
        type = scalar_of(value.type)
        require(isinstance(type, IntegerLike | FloatType), op, f"no vector holds a {type}")
    b, before, after = Rewriter().move_before(op), op.prev, op.next
    axes = [n if isinstance(n, Axis) else Axis(n) for n in sizes]
    try:
        nest = _packing(op, b, axes) if isinstance(op, linalg.Packing) else _nest(op, b)
        extents = [*map(mixed.resolved, nest.extents)]
        axes, masked = axes or [Axis(n) for n in extents if isinstance(n, int)], []
        require(len(axes) == len(extents), op, f"it needs a vector size for {len(extents)} loops")
        for loop, (n, axis) in enumerate(zip(extents, axes, strict=True)):
            least = n if isinstance(n, int) else 1
            require(0 < least <= axis.size, op, f"its loop #{loop} does not fit {axis} lanes")
            if Axis(n) != axis if isinstance(n, int) else not exact:
                masked.append(loop)
        b.replace(op, nest.build(op, Tile(b, axes, [0] * len(axes), {}), masked))
    finally:  # Even a refusal may have built the ops that give sizes.
        built: list[Op] = []
        while after and (after := after.prev) and after is not before:
            built += reversed(after.walk() if after is not op else [])
        for each in (each for each in built if each.chain and is_dead(each)):
            each.erase()
    return [each for each in reversed(built) if each.chain]


def _nest(op: Any, b: Builder) -> Nest:
    if isinstance(op, linalg.Structured):
        return structured_nest(op, b)
    if isinstance(op, tensor.Pad):
        return _pad(op, b)
    require({*map(mixed.resolved, op.strides)} <= {1}, op, "it has a stride other than 1")
    kept = [dim for dim in range(op.dest.type.rank) if dim not in op.dropped]
    loops = {dim: loop for loop, dim in enumerate(kept)}

    def insert(tile: Tile, dest: Value) -> list[Value]:
        at = [lift(b, offset) for offset in op.offsets]
        at = [x + tile.starts[loops[dim]] if dim in loops else x for dim, x in enumerate(at)]
        return [tile.transfer(dest, tile.transfer(op.source), place=(at, loops))]

    return Nest([op.sizes[dim] for dim in kept], [op.dest], insert)


def _pad(op: tensor.Pad, b: Builder) -> Nest:
    (border,) = op.body.entry.terminator.operands
    require(border.constant or not op.contains(border), op, "its border is not one value")
    require({*map(mixed.resolved, op.low)} <= {0}, op, "it pads at the low end")
    fill = b.constant(border.constant) if border.constant else border
    parts = zip(op.out.type.shape, tensor.sizes_of(b, op.source), op.high, strict=True)
    sizes = [n if isinstance(n, int) else as_mixed(lift(b, x) + lift(b, y)) for n, x, y in parts]
    empty = empty_like(b, op.out.type, sizes)
    return Nest(sizes, [empty], lambda t, to: [t.transfer(to, t.transfer(op.source, None, fill))])


def _packing(op: linalg.Packing, b: Builder, sizes: list[Axis]) -> Nest:
    """Its loops are the dimensions of the packed tensor. `sizes` takes those of the inner tiles."""
    packed, rank = op.dest if isinstance(op, linalg.Pack) else op.source, len(op.order)
    inner = [n for n in map(mixed.resolved, op.tiles) if isinstance(n, int)]
    require(len(inner) == len(op.tiled), op, "the size of its tiles is not constant")
    sizes[rank:] = map(Axis, inner if sizes else ())
    outer, within = [*map(op.order.index, range(rank))], dict(zip(op.tiled, count(rank)))
    order = [n for dim in range(rank) for n in (outer[dim], within.get(dim)) if n is not None]

    def body(tile: Tile, dest: Value) -> list[Value]:
        axes, at = [tile.axes[n] for n in outer], [tile.starts[n] for n in outer]
        for dim, size in zip(op.tiled, inner, strict=True):
            axes[dim], at[dim] = axes[dim]._replace(size=axes[dim].size * size), at[dim] * size
        plain, element = Tile(b, axes, at, {}), packed.type.element
        fill = getattr(op, "padding", None) or b.constant(0, element)
        if isinstance(op, linalg.Pack):
            split = vector_of((tile.axes[dim] for dim in order), element)
            value = b.emit(vector.ShapeCast(plain.transfer(op.source, None, fill), returns=split))
            return [tile.transfer(dest, transposed(b, value, order, sorted(order)))]
        value = transposed(b, tile.transfer(packed), sorted(order), order)
        value = b.emit(vector.ShapeCast(value, returns=vector_of(axes, element)))
        return [plain.transfer(dest, value, fill)]

    return Nest([*tensor.sizes_of(b, packed)[:rank], *inner], [op.dest], body)
