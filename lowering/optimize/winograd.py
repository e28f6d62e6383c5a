"""Rewrites 3x3 convolutions by Winograd's F(4x4, 3x3), which takes 36 products for 144.

Tiles of the image and the weights are evaluated at six points in each direction, multiplied there,
and interpolated. That turns an infinity into NaN, so a result that is not finite is made directly.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np

from minimlir.dialects import arith, linalg, tensor
from minimlir.dialects.scf.build import build_if
from minimlir.ir import AffineMap, Op, Value
from minimlir.ir.types import F32
from minimlir.lowering.structured.generics import Indices, is_sum_of_products, windows
from minimlir.rewrite import Rewriter

from .weights import array_of, constant_of, weights_of

_POINTS = np.array([0, 0.625, -0.625, 1.5, -1.5])
"""And infinity. These are exact in binary, and lose fewer digits than 0, 1 and 2 do."""
_LAGRANGE = np.array([np.poly(_POINTS[p != _POINTS])[::-1] for p in _POINTS])
_POWERS = np.vander(_POINTS, increasing=True)
_IMAGE = np.vstack([np.pad(_LAGRANGE, [(0, 0), (0, 1)]), np.poly(_POINTS)[::-1]])
_KERNEL = np.vstack([_POWERS[:, :3] / (_POWERS * _LAGRANGE).sum(1, keepdims=True), [0, 0, 1]])
_RESULT = np.vstack([_POWERS[:, :4], [0, 0, 0, 1]])
_FEWEST_CHANNELS, _SHORTEST_SIDE = 64, 12
"""Below these, the transforms or the fourfold weights cost more than is saved."""


def use_winograd(root: Op) -> None:
    for op in root.find(linalg.Structured):
        if order := _kernel_order(op):
            b = Rewriter().move_before(op)
            b.commit(op, _convolve(b, op, order))


def _kernel_order(op: linalg.Structured) -> list[int] | None:
    """The weights' dimensions for rows, columns, channels and features, if the op qualifies."""
    if not (is_sum_of_products(op) and weights_of(op.ins[1]) and len(op.iterators) == 7):
        return None
    types = (each.type for each in op.operands)
    if not all(each.is_static and each.rank == 4 and each.element is F32 for each in types):
        return None
    (image, kernel, (n, y, x, f)), trips = (each.results for each in op.maps), op.trip_counts
    for r, s, c, last in permutations(kernel):
        is_match = image in ((n, y + r, x + s, c), (n, c, y + r, x + s)) and last is f
        if is_match and trips[r] == trips[s] == 3:
            is_deep = min(trips[c], trips[f]) >= _FEWEST_CHANNELS
            pays = is_deep and min(trips[y], trips[x]) >= _SHORTEST_SIDE
            sizes = (x for at, x in enumerate(op.ins[0].type.shape) if at in windows(op))
            pays &= [*sizes] == [trips[y] + 2, trips[x] + 2]  # All of the image is read.
            return [*map(kernel.index, (r, s, c, f))] if pays else None
    return None


def _convolve(b: Rewriter, op: linalg.Structured, order: Sequence[int]) -> Op:
    (image, weights), shape, corner = op.ins, op.result.type.static_shape, [0] * 4
    (batch, height, width, features), channels = shape, weights.type.static_shape[order[2]]
    tiles = _, rows, columns = batch, -(-height // 4), -(-width // 4)
    with np.errstate(all="ignore"):
        kernel = array_of(weights, op).view("<f4").transpose(order)
        kernel = np.tensordot(np.kron(_KERNEL, _KERNEL).reshape(6, 6, 3, 3), kernel)
        evaluated, forth, back = (
            constant_of(b, F32, each.astype("<f4")) for each in (kernel, _IMAGE, _RESULT)
        )
    n, y, x, i, j, c, k = AffineMap.identity(7).results
    v, read = image, (batch, height + 2, width + 2, channels)
    if 3 in windows(op):  # Its channels come first.
        v = _einsum(b, read, (n, y, x, c), (v, (n, c, y, x)))
    if height % 4 or width % 4:
        padded = _zeros(b, (batch, 4 * rows + 2, 4 * columns + 2, channels))
        v = b.emit(tensor.InsertSlice.of(v, padded, corner, read))
    # Evaluate down the columns and along the rows, multiply, and interpolate both ways.
    strips, at = (batch, rows, 6, *v.type.static_shape[2:]), (n, y, x, i, j, c)
    v = _einsum(b, strips, (n, y, i, x, c), (v, (n, y * 4 + k, x, c)), (forth, (i, k)))
    v = _einsum(b, (*tiles, 6, 6, channels), at, (v, (n, y, i, x * 4 + k, c)), (forth, (j, k)))
    v = _einsum(b, (*tiles, 6, 6, features), at, (v, (*at[:5], k)), (evaluated, (i, j, k, c)))
    v = _einsum(b, (*tiles, 4, 6, features), at, (v, (n, y, x, k, j, c)), (back, (k, i)))
    blocks = batch, rows, 4, columns, 4, features
    v = _einsum(b, blocks, (n, y, i, x, j, c), (v, (n, y, x, i, k, c)), (back, (k, j)))
    whole = b.emit(tensor.CollapseShape(v, ((0,), (1, 2), (3, 4), (5,))))

    def direct() -> list[Value]:
        made = b.emit(op.with_operands([image, weights, _zeros(b, shape)]))
        return [b.emit(tensor.InsertSlice.of(made, whole, corner, shape))]

    def add(ours: Value, start: Value, _: Value) -> list[Value]:
        return [b.emit(arith.AddF(start, ours))]

    total = b.emit(tensor.Extract(_einsum(b, (), (), (whole, (n, y, x, c))), []))
    is_not_finite = b.emit(arith.CmpF("uno", b.emit(arith.SubF(total, total)), total))
    checked = build_if(b, is_not_finite, direct, lambda: [whole]).result
    result = b.emit(tensor.ExtractSlice.of(checked, corner, shape))
    return linalg.build_generic(b, [result, op.outs[0]], [_zeros(b, shape)], add)


def _zeros(b: Rewriter, shape: Sequence[int]) -> Value:
    empty = b.emit(tensor.Empty.of(shape, F32))
    return linalg.build_fill(b, b.constant(0.0, F32), empty).result


def _einsum(b: Rewriter, shape: Sequence[int], out: Indices, *ins: tuple[Value, Indices]) -> Value:
    """Sums the product of one or two inputs over the loops that `out` lacks, which come last."""

    def body(*elements: Value) -> list[Value]:
        *factors, old = elements
        return [b.emit(arith.AddF(old, b.emit(arith.MulF(*factors)) if ins[1:] else factors[0]))]

    indices = [*(each for _, each in ins), out]
    used: Any = dict.fromkeys(x for each in indices[::-1] for i in each for x in i.variables())
    loops = dict(zip(used, AffineMap.identity(len(used)).results, strict=True))
    maps = [AffineMap.of(len(used), 0, [i.replace(loops) for i in each]) for each in indices]
    kinds = [linalg.PARALLEL if loop in out else linalg.REDUCTION for loop in used]
    values = [value for value, _ in ins]
    return linalg.build_generic(b, values, [_zeros(b, shape)], body, maps, kinds).result
