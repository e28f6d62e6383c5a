"""`--fold-weights`: reshapes and transposes constants at compile time.

It also lays out a contraction's weights in the panels that its register tiles read.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from minimlir.dialects import linalg, tensor
from minimlir.ir import AffineExpr, Op, Value, mixed
from minimlir.ir.affine import Dim
from minimlir.ir.dense import DenseAttr, ResourceAttr, buffer_of, bytes_of, element_size
from minimlir.ir.effects import has_no_effects
from minimlir.ir.types import I1, ScalarType, TensorType
from minimlir.lowering.structured.decompose import empty_like
from minimlir.lowering.structured.generics import (
    GenericBuilder,
    Indices,
    is_transpose,
    rebuild,
    split_loops,
    windows,
)
from minimlir.rewrite import Patterns, Replacement, Rewriter, apply_greedily
from minimlir.rewrite.canonical import canonical

from .cost import UNKNOWN_TRIPS, RegisterTile, Shape
from .target import Target, takes_target

_MOST_WASTE = 1 / 8
"""Of a product's time. Whole panels gain more than this: they are aligned, and read in order."""

_folds = Patterns()


@takes_target
def fold_weights(root: Op, target: Target) -> None:
    apply_greedily(root, _folds + canonical, top_down=True)
    b = Rewriter()
    for op in root.find(linalg.Structured):
        is_plain = all(map(_holds_scalars, op.operands))
        if is_plain and op.results and op.input_count == 2 == len(op.operands) - 1:
            _pack(op, b.move_before(op), target)
    apply_greedily(root, _folds + canonical, top_down=True)


def _holds_scalars(value: Value) -> bool:
    return isinstance(value.type, TensorType) and isinstance(value.type.element, ScalarType)


def weights_of(value: Value) -> DenseAttr | ResourceAttr | None:
    constant, type = value.constant, value.type
    if not isinstance(constant, DenseAttr | ResourceAttr) or not _holds_scalars(value):
        return None
    is_plain = type.element is not I1 and type.size > 0
    return constant if is_plain and element_size(type.element) in (1, 2, 4, 8) else None


def _bytes(value: Value, user: Op) -> bytes:
    weights = weights_of(value)
    assert weights
    return bytes_of(weights, [*user.ancestors()][-1])


def _constant(b: Rewriter, type: TensorType, data: bytes) -> Value:
    return b.constant(DenseAttr.from_bytes(type, data))


def _permuted(value: Value, shape: Sequence[int], order: Sequence[int], user: Op) -> bytes:
    import numpy as np  # Only now, so that the tools start quickly.

    weights = weights_of(value)
    assert weights
    data = buffer_of(weights, [*user.ancestors()][-1])
    array = np.frombuffer(data, f"u{element_size(value.type.element)}").reshape(shape)
    return np.ascontiguousarray(array.transpose(order)).tobytes()


@_folds.on(tensor.Regroup)
def regroup(op: tensor.Regroup, b: Rewriter) -> Replacement:
    if weights_of(op.source) and op.out.type.is_static and op.source.has_one_use:
        return _constant(b, op.out.type, _bytes(op.source, op))
    return None


@_folds.on(linalg.Structured)
def transpose(op: linalg.Structured, b: Rewriter) -> Replacement:
    maps = op.maps
    if not (
        is_transpose(op) and weights_of(op.ins[0]) and op.iterators and op.result.type.is_static
    ):
        return None
    order = [maps[0].results.index(loop) for loop in maps[1].results]
    data = _permuted(op.ins[0], op.ins[0].type.static_shape, order, op)
    return _constant(b, op.result.type, data)


def _steps_by_one(index: AffineExpr, loop: AffineExpr) -> bool:
    origin: dict[AffineExpr, int] = {node: 0 for node in index.nodes() if isinstance(node, Dim)}
    return index.evaluate(origin | {loop: 1}) == (index.evaluate(origin) or 0) + 1


def _pack(op: linalg.Structured, b: Rewriter, target: Target) -> None:
    """If the lanes of a tile are best run along its weights, give those that order in memory."""
    trips, output = op.trip_counts, op.maps[-1].results
    sums = [loop for loop in op.maps[0].inputs if loop not in output]
    for ours, theirs in (1, 0), (0, 1):
        weights, indices = op.ins[ours], op.maps[ours].results
        if not (sums and weights_of(weights) and all(isinstance(index, Dim) for index in indices)):
            continue
        others = {node for index in op.maps[theirs].results for node in index.nodes()}
        moving = [loop for loop in output if trips.get(loop) != 1]
        own = [loop for loop in moving if loop in indices and loop not in others]
        rest = [loop for loop in moving if loop not in indices]
        if len({*indices}) < len(indices):
            continue
        if not own:
            if windows(op) and output and output[-1] in indices[:-1]:  # A depthwise convolution.
                return _lay_out(op, b, output[-1], trips[output[-1]])
            continue
        tile = RegisterTile.of(target, max(v.type.element.width for v in op.operands))
        depth, columns, rows = prod(trips.get(k, UNKNOWN_TRIPS) for k in sums), own[-1], rest[-1:]
        height = trips.get(rows[0]) if rows else 1
        along = Shape(trips[columns], height, depth, columns is moving[-1], True)
        last = op.maps[theirs].results[-1:]
        is_dense = bool(rows and last) and _steps_by_one(last[0], rows[0])
        across = Shape(height, trips[columns], depth, rows == moving[-1:], is_dense)
        if tile.cost(along) <= tile.cost(across):
            count = trips[columns]
            widths = (n for n in (tile.width, tile.width // 2) if -count % n <= count * _MOST_WASTE)
            width = next(widths, tile.width)
            if count > width and -count % width <= count * _MOST_WASTE:
                op = _padded(op, b, ours, columns, -count % width)
            return _lay_out(op, b, columns, width)


def _padded(
    op: linalg.Structured, b: Rewriter, position: int, columns: AffineExpr, extra: int
) -> linalg.Structured:
    """The op with more columns, of zero weights, whose results are then cut off."""
    weights, start, type = op.ins[position], op.outs[0].producer(linalg.Fill), op.result.type
    is_safe = all(each.is_speculatable() and has_no_effects(each) for each in op.body.entry.body)
    if not (extra and start and is_safe and start.ins[0].type is type.element):
        return op
    ours, theirs = (op.maps[n].results.index(columns) for n in (position, -1))
    data, shape = _bytes(weights, op), [*weights.type.static_shape]
    run = len(data) // prod(shape[:ours])
    zeros = bytes(run // shape[ours] * extra)
    shape[ours] += extra
    data = b"".join(data[at : at + run] + zeros for at in range(0, len(data), run))
    sizes = tensor.sizes_of(b, op.outs[0])
    wide = [op.trip_counts[columns] + extra if n == theirs else x for n, x in enumerate(sizes)]
    empty = empty_like(b, type.with_shape(map(mixed.extent, wide)), wide)
    inputs = [*op.ins]  # By position, since the other input and the body may use the weights too.
    inputs[position] = _constant(b, weights.type.with_shape(shape), data)
    filled = linalg.build_fill(b, start.ins[0], empty).result
    new = b.add(op.clone())
    new.set_operands([*inputs, filled])
    new.result.type = empty.type
    b.replace(op, [b.emit(tensor.ExtractSlice.of(new.result, [0] * len(sizes), sizes))])
    b.move_before(new)
    return new


def _lay_out(op: linalg.Structured, b: Rewriter, columns: AffineExpr, width: int) -> None:
    assert isinstance(columns, Dim)
    panels, spare = divmod(op.trip_counts[columns], width)
    if panels > 1 and not spare and (results := split_loops(b, op, {columns: [panels, width]})):
        b.replace(op, results)
        split = results[0].op and results[0].op.operands[0].op
        assert isinstance(split, linalg.Structured)
        op, columns = split, Dim(columns.position + 1)
        b.move_before(op)
    for weights, map in zip(op.ins, op.maps, strict=False):
        source = weights.op.source if isinstance(weights.op, tensor.ExpandShape) else weights
        if columns in map.results and weights_of(source):
            break
    else:
        return
    output = op.maps[-1].results
    loops = sorted(map.results, key=lambda loop: (loop is columns, loop not in output, str(loop)))
    order = [map.results.index(loop) for loop in loops]
    type = weights.type.with_shape(weights.type.shape[dim] for dim in order)
    packed = _constant(b, type, _permuted(source, weights.type.static_shape, order, op))

    def read(new: GenericBuilder, value: Value, indices: Indices) -> Value:
        return (
            new.read(packed, loops) if tuple(indices) == map.results else new.read(value, indices)
        )

    if new := rebuild(b, op, read):
        b.replace(op, new.results)
