"""An op's iteration domain, and the op for one tile of it, as in MLIR's `TilingInterface`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from operator import add, mul, sub
from typing import Any, NamedTuple

from minimlir.dialects import affine, linalg, memref, scf, tensor
from minimlir.dialects.affine.compose import composed_apply
from minimlir.dialects.sharpen import as_size, cast_to
from minimlir.ir import AffineMap, Builder, MemRefType, Mixed, Op, Value, mixed
from minimlir.ir.affine import Dim, Symbol
from minimlir.ir.interfaces import Update
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.builders.formulas import AffineNumber, as_expression
from minimlir.lowering.loops.transforms.legality import Forbidden


class Span(NamedTuple):
    offset: Mixed
    size: Mixed
    is_whole: bool = False


Tile = list[Span]


def compute(b: Builder, formula: Callable[..., Any], *items: Mixed) -> Mixed:
    return composed_apply(b, formula(*map(Symbol, range(len(items)))), items)


def extreme(b: Builder, kind: Any, *choices: Mixed | Linear) -> Mixed:
    inputs = affine.mapped.Inputs()
    results = [as_expression(AffineNumber(Linear.of(x), b), inputs) for x in choices]
    return mixed.resolved(b.fold(kind(*inputs.applied(results))))


def clamp(b: Builder, item: Mixed | Linear, most: Mixed | Linear) -> Mixed:
    return extreme(b, affine.Max, extreme(b, affine.Min, item, most), 0)


def is_multiple(item: Mixed, factor: Mixed) -> bool:
    if isinstance(item, Value) and not item.op and isinstance(loop := item.block.parent, scf.For):
        return item is loop.induction and all(is_multiple(x, factor) for x in loop.operands[:3:2])
    return isinstance(factor, int) and factor > 0 and (x := Linear.of(item)) // factor * factor == x


def whole_tile(b: Builder, value: Value) -> Tile:
    while isinstance(value.op, Update):  # So that asking for a size keeps no fused producer alive.
        value = value.op.destination_of(value)
    kind = memref.Dim if isinstance(value.type, MemRefType) else tensor.Dim
    shape = enumerate(value.type.shape)
    sizes = [n if isinstance(n, int) else b.fold(kind(value, b.index(d))) for d, n in shape]
    return [Span(0, as_size(size), True) for size in sizes]


def slice_of(b: Builder, value: Value, tile: Tile) -> Value:
    offsets, sizes = [span.offset for span in tile], [span.size for span in tile]
    kind: Any = memref.SubView if isinstance(value.type, MemRefType) else tensor.ExtractSlice
    return b.emit(kind.of(value, offsets, sizes)) if isinstance(value.type, linalg.Array) else value


def result_maps(op: Op, divided: Collection[int] = ()) -> Sequence[AffineMap]:
    """Gives how the loops index each destination, or its first dimensions. Raises `Forbidden`
    unless the op can compute a part of each of the loops `divided`."""
    if isinstance(op, linalg.Packing | linalg.Softmax | tensor.Pad):
        return [AffineMap.identity(min(x.type.rank for x in (op.source, *op.results)))]
    if not isinstance(op, linalg.Structured) or not op.outs:
        raise Forbidden(op, "tile", f"this '{op.name}' has no loops over an output")
    for *_, index, _ in op.axes():
        parts = [getattr(x, "operator", getattr(x, "value", 0)) for x in index.nodes()]
        is_window = all(x >= 0 if isinstance(x, int) else x in "+*" for x in parts)
        if not is_window and any(loop.position in divided for loop in index.variables()):
            raise Forbidden(op, "tile", f"the index {index} is no sum of multiples of loops")
    return op.maps[op.input_count :]


def domain(b: Builder, op: Any) -> tuple[Tile, list[Value]]:
    """Gives the whole range of each loop, and the destinations."""
    if isinstance(op, tensor.Pad):
        parts = zip(op.out.type.shape, op.low, tensor.sizes_of(b, op.source), op.high, strict=True)
        sizes = [n if isinstance(n, int) else compute(b, lambda *x: sum(x), *x) for n, *x in parts]
        empty = cast_to(b.emit(tensor.Empty.of(sizes, op.out.type.element)), op.out.type, b)
        return [Span(0, size, True) for size in sizes], [empty]
    if not isinstance(op, linalg.Structured):
        return whole_tile(b, op.dest)[: result_maps(op)[0].dims], [op.dest]
    spans = {index: whole_tile(b, op.operands[n])[dim] for n, dim, index, _ in op.axes()}
    spans |= {loop: Span(0, trips, True) for loop, trips in op.trip_counts.items()}
    return [spans[loop] for loop in op.maps[0].inputs], op.outs


def build_tile(
    b: Builder, op: Any, tile: Tile, dests: Sequence[Value], partial: Collection[int] = ()
) -> tuple[Op, list[Value], list[Value]]:
    """Builds the op for one tile. Gives it, the slices of `dests` that it writes, and their new
    values. Along the loops `partial`, the destinations are just one tile long."""
    if isinstance(op, linalg.Softmax):  # Each element depends on its whole row.
        tile = [whole_tile(b, op.dest)[n] if n == op.dimension else x for n, x in enumerate(tile)]
    written = [Span(0, span.size) if n in partial else span for n, span in enumerate(tile)]
    outs = [_reached(b, *pair, written) for pair in zip(dests, result_maps(op), strict=True)]
    new, values = next(f for kind, f in _BUILDERS if isinstance(op, kind))(b, op, tile, outs)
    return new, outs, [cast_to(x, out.type, b) for x, out in zip(values, outs, strict=False)]


def _reached(b: Builder, value: Value, map: AffineMap, tile: Tile) -> Value:
    """Slices an operand. The constant of an index stays in the map, so its slice starts early."""
    spans = whole_tile(b, value) if map.results else []
    for dim, index in enumerate(map.results):
        if isinstance(index, Dim):
            spans[dim] = tile[index.position]
        elif not all(tile[loop.position].is_whole for loop in index.variables()):
            start, last = map(*[0] * len(tile))[dim], map(*(x - 1 for x in map.inputs))[dim]
            offset = composed_apply(b, index - start, [span.offset for span in tile], len(tile))
            size = composed_apply(b, last + 1, [span.size for span in tile], len(tile))
            if isinstance(total := spans[dim].size, Value) and isinstance(size, Value):
                offset = extreme(b, affine.Min, offset, total)  # Another loop may be empty.
                size = clamp(b, size, Linear.of(total) - Linear.of(offset))
            spans[dim] = Span(offset, extreme(b, affine.Max, size, 0))
    return slice_of(b, value, spans)


def _shift(b: Builder, index: Value, offset: Mixed) -> None:
    if users := {*index.users}:
        index.replace_uses(b.index(compute(b, add, index, offset)), users.__contains__)


def _on(b: Builder, op: Update, *operands: Value) -> tuple[Op, Sequence[Value]]:
    new = b.add(op.with_operands([*operands, *op.operands[len(operands) :]]))
    return new, new.results


def _structured(b: Builder, op: linalg.Structured, tile: Tile, outs: list[Value]) -> Any:
    ins = [_reached(b, *pair, tile) for pair in zip(op.ins, op.maps, strict=False)]
    new, results = _on(b, op, *ins, *outs)
    for index in (x for x in new.find(linalg.Index) if x.enclosing(linalg.Structured) is new):
        _shift(Builder().move_after(index), index.out, tile[index.dim].offset)
    return new, results


def _pack(b: Builder, op: linalg.Pack, tile: Tile, outs: list[Value]) -> Any:
    spans, inner = whole_tile(b, op.source), dict(zip(op.tiled, op.tiles, strict=True))
    for dim, span in zip(op.order, tile, strict=True):
        total, factor = spans[dim].size, inner.get(dim, 1)
        offset, size = (compute(b, mul, n, factor) for n in span[:2])
        if op.padding and not is_multiple(total, factor):
            size = clamp(b, size, Linear.of(total) - Linear.of(offset))
        spans[dim] = spans[dim] if span.is_whole else Span(offset, size)
    return _on(b, op, slice_of(b, op.source, spans), *outs)


def _unpack(b: Builder, op: linalg.Unpack, tile: Tile, outs: list[Value]) -> Any:
    """A tile that may start inside a packed one unpacks all that it touches, and takes its part."""
    outer, part, padded = [*tile], [Span(0, x.size) for x in tile], [x.size for x in tile]
    for dim, factor in zip(op.tiled, map(mixed.resolved, op.tiles), strict=True):
        offset, size, _ = tile[dim]
        skip = 0 if is_multiple(offset, factor) else compute(b, lambda x, t: x % t, offset, factor)
        count = compute(b, lambda x, n, t: (x + n).ceildiv(t), skip, size, factor)
        count = 1 if is_multiple(factor, size) and is_multiple(offset, size) else count
        outer[dim] = Span(compute(b, lambda x, t: x // t, offset, factor), count)
        part[dim], padded[dim] = Span(skip, size), compute(b, mul, count, factor)
    spans = [*(outer[dim] for dim in op.order), *whole_tile(b, op.source)[len(tile) :]]
    source = slice_of(b, op.source, spans)
    if all(span.offset == 0 for span in part):
        return _on(b, op, source, *outs)
    new, _ = _on(b, op, source, b.emit(tensor.Empty.of(padded, source.type.element)))
    return new, [slice_of(b, new.result, part)]


def _pad(b: Builder, op: tensor.Pad, tile: Tile, outs: list[Value]) -> Any:
    """Pads the part of the source that lies in the tile, which may be empty."""
    spans, low, high, new = whole_tile(b, op.source), op.low, op.high, op.clone()
    for dim, (offset, size, _) in (each for each in enumerate(tile) if not each[1].is_whole):
        first = Linear.of(offset) - Linear.of(low[dim])
        start, end = (clamp(b, first + Linear.of(n), spans[dim].size) for n in (0, size))
        low[dim], taken = clamp(b, -first, size), compute(b, sub, end, start)
        high[dim] = compute(b, lambda n, x, y: n - x - y, size, low[dim], taken)
        spans[dim] = Span(start, taken)
    new.source = slice_of(b, op.source, spans)
    new.static_low, new.dynamic_low = mixed.split(low)
    new.static_high, new.dynamic_high = mixed.split(high)
    new.out.type = new.infer() if new.infer().is_static else outs[0].type
    for index, span in zip(b.add(new).body.entry.arguments, tile, strict=True):
        _shift(Builder(loc=op.loc).move_to(index.block, index.block.first), index, span.offset)
    return new, new.results


_BUILDERS: Sequence[tuple[type[Op], Callable[..., Any]]] = (
    (linalg.Structured, _structured),
    (linalg.Softmax, lambda b, op, tile, outs: _on(b, op, slice_of(b, op.source, tile), *outs)),
    (linalg.Pack, _pack),
    (linalg.Unpack, _unpack),
    (tensor.Pad, _pad),
)
