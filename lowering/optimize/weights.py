"""`--fold-weights`: reshapes and transposes constants at compile time.

It also lays out a contraction's weights in the panels that its register tiles read.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING, Any

from minimlir.dialects import linalg, tensor
from minimlir.ir import AffineExpr, Op, Type, Value, mixed
from minimlir.ir.affine import Dim
from minimlir.ir.dense import DenseAttr, ResourceAttr, aligned_buffer, buffer_of, element_size
from minimlir.ir.effects import has_no_effects
from minimlir.ir.types import I1, ScalarType, TensorType
from minimlir.lowering.analysis.linear import Linear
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

if TYPE_CHECKING:
    from numpy.typing import NDArray

Form = tuple[int, Mapping[int, int]]
"""An index: a constant, and a factor for each of some loops."""

_MOST_WASTE = 1 / 8
"""Of a product's time. Whole panels gain more than this: they are aligned, and read in order."""

_folds, _selections = Patterns(), Patterns()


def select_weights(root: Op) -> None:
    """Folds slices and reversals of constants, so that later passes know them for weights."""
    apply_greedily(root, _selections + canonical, top_down=True)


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


def array_of(value: Value, user: Op) -> NDArray[Any]:
    """Views the bits of a tensor's `weights_of` as unsigned integers, without a copy."""
    import numpy as np  # Only now, so that the tools start quickly.

    weights, size = weights_of(value), element_size(value.type.element)
    assert weights
    data = buffer_of(weights, [*user.ancestors()][-1])
    return np.frombuffer(data, f"<u{size}").reshape(value.type.static_shape)


def constant_of(b: Rewriter, element: Type, array: NDArray[Any]) -> Value:
    """Makes a constant of the array's shape and bits."""
    import numpy as np

    data = aligned_buffer(array.nbytes)  # So that the JIT need not copy it again.
    np.frombuffer(data, array.dtype).reshape(array.shape)[...] = array
    return b.constant(DenseAttr.from_bytes(TensorType(array.shape, element), data.toreadonly()))


@_folds.on(tensor.Regroup)
def regroup(op: tensor.Regroup, b: Rewriter) -> Replacement:
    if weights_of(op.source) and (type := op.out.type).is_static and op.source.has_one_use:
        return constant_of(b, type.element, array_of(op.source, op).reshape(type.static_shape))
    return None


@_folds.on(linalg.Structured)
def transpose(op: linalg.Structured, b: Rewriter) -> Replacement:
    maps = op.maps
    if not (
        is_transpose(op) and weights_of(op.ins[0]) and op.iterators and op.result.type.is_static
    ):
        return None
    order = [maps[0].results.index(loop) for loop in maps[1].results]
    return constant_of(b, op.result.type.element, array_of(op.ins[0], op).transpose(order))


@_selections.on(tensor.ExtractSlice)
def sliced(op: tensor.ExtractSlice, b: Rewriter) -> Replacement:
    offsets, sizes, strides = places = op.offsets, op.sizes, op.strides
    if not weights_of(op.source) or not all(isinstance(n, int) for x in places for n in x):
        return None
    forms: Any = zip(offsets, strides, strict=True)
    return _gathered(b, op, op.source, sizes, [(at, {n: x}) for n, (at, x) in enumerate(forms)])


@_selections.on(linalg.Generic)
def extracted(op: linalg.Generic, b: Rewriter) -> Replacement:
    """Folds an op that only extracts from a constant, at indices that are linear in its own."""
    if not (len(op.results) == 1 and op.maps[-1].is_identity and has_no_effects(op)):
        return None
    extract = op.body.entry.terminator.operands[0].producer(tensor.Extract)
    if not (extract and weights_of(extract.operands[0]) and op.result.type.is_static):
        return None
    forms: Any = [*map(Linear.of, extract.indices)]
    loops = {index.out: index.dim for index in op.children() if isinstance(index, linalg.Index)}
    if not all(form.terms.keys() <= loops.keys() for form in forms):
        return None
    forms = [(x.constant, {loops[index]: n for index, n in x.terms.items()}) for x in forms]
    return _gathered(b, op, extract.operands[0], op.result.type.shape, forms)


def _gathered(b: Rewriter, op: Op, source: Value, sizes: Any, forms: Sequence[Form]) -> Replacement:
    """Gives the op's result, unless it reads out of bounds or is larger than its source."""
    import numpy as np

    array, type = array_of(source, op), op.result.type
    if not (forms and 0 < prod(sizes) <= array.size):
        return None
    grid = np.indices(sizes, sparse=True)
    indices = [np.asarray(at + sum(grid[n] * x for n, x in terms.items())) for at, terms in forms]
    if not all(0 <= x.min() <= x.max() < n for x, n in zip(indices, array.shape, strict=True)):
        return None
    gathered = np.broadcast_to(array[tuple(indices)], sizes)
    return constant_of(b, type.element, gathered.reshape(type.static_shape))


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
            if depth * width * element_size(weights.type.element) > target.l2_bytes and rest:
                width = max(tile.width // 2, min(width, 2 * tile.lanes))  # So that it stays cached.
            if count > width and -count % width <= count * _MOST_WASTE:
                op = _padded(op, b, ours, columns, -count % width)
            return _lay_out(op, b, columns, width)


def _padded(
    op: linalg.Structured, b: Rewriter, position: int, columns: AffineExpr, extra: int
) -> linalg.Structured:
    """The op with more columns, of zero weights, whose results are then cut off."""
    import numpy as np

    weights, start, type = op.ins[position], op.outs[0].producer(linalg.Fill), op.result.type
    is_safe = all(each.is_speculatable() and has_no_effects(each) for each in op.body.entry.body)
    if not (extra and start and is_safe and start.ins[0].type is type.element):
        return op
    ours, theirs = (op.maps[n].results.index(columns) for n in (position, -1))
    array = array_of(weights, op)
    array = np.pad(array, [(0, extra * (dim == ours)) for dim in range(array.ndim)])
    sizes = tensor.sizes_of(b, op.outs[0])
    wide = [op.trip_counts[columns] + extra if n == theirs else x for n, x in enumerate(sizes)]
    empty = empty_like(b, type.with_shape(map(mixed.extent, wide)), wide)
    inputs = [*op.ins]  # By position, since the other input and the body may use the weights too.
    inputs[position] = constant_of(b, weights.type.element, array)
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
    for weights, indices in zip(op.ins, (each.results for each in op.maps), strict=False):
        source = weights.op.source if isinstance(weights.op, tensor.ExpandShape) else weights
        if columns in indices and weights_of(source):
            break
    else:
        return
    output = op.maps[-1].results
    loops = sorted(indices, key=lambda loop: (loop is columns, loop not in output, str(loop)))
    array = array_of(source, op).reshape(weights.type.static_shape)
    packed = constant_of(b, weights.type.element, array.transpose([*map(indices.index, loops)]))

    def read(new: GenericBuilder, value: Value, at: Indices) -> Value:
        return (
            new.read(packed, loops)
            if (value, tuple(at)) == (weights, indices)
            else new.read(value, at)
        )

    if new := rebuild(b, op, read):
        b.replace(op, new.results)
