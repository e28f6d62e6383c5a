"""Folds a pad into the convolution or pool that reads it, to skip the terms that add nothing.

A window is cut to the part that ever meets the source. Where zeros are stuffed between the source's
elements, as for a transposed convolution, each phase of the result gets a dense convolution with
its share of the kernel: the polyphase decomposition.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

from minimlir.dialects import arith, linalg, tensor
from minimlir.ir import AffineExpr, FloatAttr, Op, Value
from minimlir.ir.types import TensorType
from minimlir.rewrite import Rewriter

from .generics import is_sum_of_products, windows

_MOST_PHASES = 16
_IDEMPOTENT = arith.MaximumF | arith.MinimumF | arith.MaxSI | arith.MinSI


class _Phase(NamedTuple):
    """Along one window: which results and which taps, and where they read the bare source."""

    loops: Mapping[AffineExpr, range]
    read: range


def fold_pads(root: Op, *, fastmath: bool = False) -> None:
    """Only `fastmath` drops products with zero, since an infinite factor would have given NaN."""
    for op in root.find(linalg.Structured):
        pad = op.ins[0].producer(tensor.InsertSlice) if _is_windowed(op) else None
        fill = pad.dest.producer(linalg.Fill) if pad and not pad.dropped else None
        if pad and fill and _is_neutral(fill.ins[0], op, fastmath) and (axes := _phases(op, pad)):
            b = Rewriter().move_before(op)
            b.replace(op, [_apply(b, op, pad.source, fill.ins[0], axes)])


def _is_windowed(op: linalg.Structured) -> bool:
    is_tensors = all(isinstance(each.type, TensorType) for each in op.operands)
    return is_tensors and op.input_count == 2 == len(op.operands) - 1 and bool(windows(op))


def _is_neutral(border: Value, op: linalg.Structured, fastmath: bool) -> bool:
    is_zero = isinstance(border.constant, FloatAttr) and border.constant.bits == 0
    if is_sum_of_products(op):
        return is_zero and fastmath
    block, start = op.body.entry, op.outs[0].producer(linalg.Fill)
    match block.body:
        case [combine] if start and start.ins[0].constant is border.constant is not None:
            is_pool = {*combine.operands} == {block.arguments[0], block.arguments[-1]}
            is_pool &= block.terminator.operands == combine.results
            is_sum = is_zero and isinstance(combine, arith.AddF)  # From +0, it is never -0.
            return is_pool and (is_sum or isinstance(combine, _IDEMPOTENT))
    return False


def _phases(op: linalg.Structured, pad: tensor.InsertSlice) -> dict[int, list[_Phase]] | None:
    """For each dimension of the input that has a window. None if nothing would be skipped."""
    places: Any = [*zip(pad.offsets, pad.strides, pad.source.type.shape, strict=True)]
    is_static = all(isinstance(n, int) for place in places for n in place)
    if not (is_static and all(each.type.is_static for each in op.operands)):
        return None
    found = {dim: _split(op, index, *places[dim]) for dim, index in windows(op).items()}
    whole = ((0, 1, size) for size in pad.dest.type.shape)
    pads_others = any(x != places[dim] for dim, x in enumerate(whole) if dim not in found)
    loops = (each for phases in found.values() for x in phases for each in x.loops.items())
    skips = any(len(kept) < op.trip_counts[loop] for loop, kept in loops)
    is_few = 0 < prod(map(len, found.values())) <= _MOST_PHASES
    return found if skips and is_few and not pads_others else None


def _split(op: linalg.Structured, index: Any, offset: int, gap: int, size: int) -> list[_Phase]:
    """The phases of a window over a source that lies at `offset`, every `gap` elements."""
    out, tap = sorted({*index.variables()}, key=lambda x: x not in op.maps[-1].results)
    stride, dilation = (index.evaluate({out: n, tap: 1 - n}) for n in (1, 0))
    others = [x for each in op.maps for x in each.results if {out, tap} & {*x.variables()}]
    is_plain = index is out * stride + tap * dilation and others == [index, tap, out]
    if not (is_plain and min(stride, dilation, gap) > 0 and 1 in (gap, stride * dilation)):
        return []
    phases, trips = [], op.trip_counts
    for phase in range(min(gap, trips[out])):
        outs, first = range(phase, trips[out], gap), (offset - phase) % gap
        start, span = (phase + first - offset) // gap, stride * (len(outs) - 1)
        low = max(0, -((start + span) // dilation))
        high = max(0, (size - 1 - start) // dilation + 1)
        if taps := range(first, trips[tap], gap)[low:high]:
            start += dilation * low
            read = range(start, start + span + dilation * (len(taps) - 1) + 1)
            phases.append(_Phase({out: outs, tap: taps}, read))
    return phases


def _apply(
    b: Rewriter, op: Any, source: Value, border: Value, axes: Mapping[int, Sequence[_Phase]]
) -> Value:
    result: Value = op.outs[0]
    sizes = source.type.static_shape
    for phases in product(*axes.values()):
        loops = {loop: each for phase in phases for loop, each in phase.loops.items()}
        taps, outs = (
            [loops.get(x, range(n)) for x, n in zip(map.results, value.type.shape, strict=True)]
            for map, value in zip(op.maps[1:], op.operands[1:], strict=True)
        )
        reads = dict(zip(axes, (phase.read for phase in phases), strict=True))
        read = [reads.get(dim, range(n)) for dim, n in enumerate(sizes)]
        kept = [range(max(x.start, 0), min(x.stop, n)) for x, n in zip(read, sizes, strict=True)]
        inside = [
            range(x.start - y.start, x.stop - y.start) for x, y in zip(kept, read, strict=True)
        ]
        empty = b.emit(tensor.Empty.of([len(x) for x in read], source.type.element))
        image = _insert(
            b, _part(b, source, kept), linalg.build_fill(b, border, empty).result, inside
        )
        made = op.with_operands([image, _part(b, op.ins[1], taps), _part(b, op.outs[0], outs)])
        result = _insert(b, b.emit(made), result, outs)
    return result


def _place(ranges: Sequence[range]) -> tuple[list[int], list[int], list[int]]:
    return [x.start for x in ranges], [*map(len, ranges)], [x.step for x in ranges]


def _part(b: Rewriter, whole: Value, ranges: Sequence[range]) -> Value:
    return b.fold(tensor.ExtractSlice.of(whole, *_place(ranges)))


def _insert(b: Rewriter, part: Value, whole: Value, ranges: Sequence[range]) -> Value:
    return b.fold(tensor.InsertSlice.of(part, whole, *_place(ranges)))
