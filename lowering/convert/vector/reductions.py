"""The ops that combine elements. All but `scan` are one loop nest, unrolled into rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from minimlir.dialects import arith, vector
from minimlir.dialects.vector.shapes import shape_of
from minimlir.ir import FloatType, Invalid, Type, Value
from minimlir.ir.types import bit_width, element_type
from minimlir.lowering.analysis.reductions import Reduction
from minimlir.rewrite import Patterns, Replacement

from .rows import Lane, Position, Rows, positions, require_unrollable, row_type

rules = Patterns()


def _combine(b: Rows, kind: str, lhs: Value, rhs: Value) -> Value:
    return b.emit(vector.combiner(kind, lhs.type)(lhs, rhs))


def _neutral_outside(b: Rows, kind: str, mask: Value, row: Value) -> Value:
    neutral = Reduction(vector.combiner(kind, row.type), row, ()).identity(row.type)
    return b.select(mask, row, b.constant(neutral))


class Indexed(NamedTuple):
    """A value in a loop nest, and the loop that runs along each of its dimensions."""

    value: Value
    loops: Sequence[int]


class _Nest:
    """Unrolled loops. One of them runs across the lanes, and the others give the steps."""

    def __init__(self, b: Rows, sizes: dict[int, int], across: int, kept: Sequence[int]) -> None:
        require_unrollable(math.prod(sizes.values()))
        self.b, self.across, self.length = b, across, sizes[across]
        # With the reductions outermost, consecutive steps update different registers.
        others = sorted(sizes.keys() - {across}, key=lambda loop: (loop in kept, loop))
        points = positions(sizes[loop] for loop in others)
        self.steps = [dict(zip(others, point, strict=True)) for point in points]

    def rows(self, operand: Indexed) -> list[Value]:
        """What each step reads of an operand."""
        lanes, across = self.b.lanes(operand.value), self.across
        wanted = (
            lanes[tuple([lane if loop == across else step[loop] for loop in operand.loops])]
            for step in self.steps
            for lane in range(self.length)
        )
        return self.b.pick(wanted, self.length)


def accumulate(
    b: Rows,
    kind: str,
    factors: Sequence[Indexed],
    type: Type,
    loops: Sequence[int],
    acc: Value | None,
    mask: Value | None,
) -> Value:
    """`out[loops] = acc[loops]`, combined in order with each product of `factors` in the mask."""
    sizes = {i: n for value, at in factors for i, n in zip(at, shape_of(value), strict=True)}
    last = factors[0].loops[-1]
    are_rows_summed = last not in loops and all(at[-1] == last for _, at in factors if at)
    # A few long sums are best done across the lanes. Otherwise each lane has its own.
    is_across = not loops or (are_rows_summed and math.prod(sizes[i] for i in loops) < sizes[last])
    nest = _Nest(b, sizes, last if is_across else loops[-1], loops)
    keys = loops if is_across else loops[:-1]
    totals: dict[Position, Value | None] = dict.fromkeys(positions(sizes[loop] for loop in keys))
    if acc:
        starts = b.elements(acc) if is_across else b.rows(acc)
        totals = dict(zip(totals, starts, strict=True))
    masks = mask and nest.rows(Indexed(mask, sorted(sizes)))
    columns = [nest.rows(factor) for factor in factors]
    update = _across_lanes if is_across else _lane_by_lane
    for index, (step, *rows) in enumerate(zip(nest.steps, *columns, strict=True)):
        key = tuple(step[loop] for loop in keys)
        totals[key] = update(b, kind, rows, totals[key], masks[index] if masks else None)
    return (b.filled if is_across else b.assemble)(type, [*filter(None, totals.values())])


def _product(b: Rows, rows: Sequence[Value]) -> Value:
    return _combine(b, "mul", *rows) if len(rows) == 2 else rows[0]


def _across_lanes(
    b: Rows, kind: str, rows: Sequence[Value], total: Value | None, mask: Value | None
) -> Value:
    row = _product(b, rows)
    if mask:
        row = _neutral_outside(b, kind, mask, row)
    return b.emit(vector.Reduction(kind, row, total))


def _lane_by_lane(
    b: Rows, kind: str, rows: Sequence[Value], total: Value | None, mask: Value | None
) -> Value:
    if total is None:
        return _product(b, rows)
    if len(rows) == 2 and vector.combiner(kind, total.type) is arith.AddF and not b.flags:
        new = b.emit(vector.FMA(rows[0], rows[1], total))
    else:
        new = _combine(b, kind, total, _product(b, rows))
    return b.select(mask, new, total) if mask else new


def _promoted(b: Rows, value: Value, element: Type) -> Value:
    source = value.type.element
    if source is element:
        return value
    is_float = isinstance(source, FloatType)
    if is_float != isinstance(element, FloatType) or bit_width(source) >= bit_width(element):
        raise Invalid(f"cannot be lowered: {element} is not a wider form of {source}")
    extension = arith.ExtF if is_float else arith.ExtSI
    return b.emit(extension(value, returns=value.type.with_element(element)))


@rules.on(vector.Contract)
def contract(op: vector.Contract, b: Rows) -> Replacement:
    type = op.out.type
    lhs, rhs, out = op.loops
    factors = [
        Indexed(_promoted(b, value, element_type(type)), loops)
        for value, loops in ((op.lhs, lhs), (op.rhs, rhs))
    ]
    return accumulate(b, op.kind, factors, type, out, op.acc, b.masks.get(op))


@rules.on(vector.OuterProduct)
def outer_product(op: vector.OuterProduct, b: Rows) -> Replacement:
    loops = range(op.out.type.rank)
    factors = [Indexed(op.lhs, loops[:1]), Indexed(op.rhs, loops[1:])]
    return accumulate(b, op.kind, factors, op.out.type, loops, op.acc, b.masks.get(op))


@rules.on(vector.MultiReduction)
def multi_reduction(op: vector.MultiReduction, b: Rows) -> Replacement:
    loops = range(op.source.type.rank)
    kept = [loop for loop in loops if loop not in op.reduction_dims]
    product = op.source.producer(arith.MulF) if op.kind == "add" else None
    factors = [Indexed(value, loops) for value in (product.operands if product else [op.source])]
    if product:
        b.built.append(product)  # So that it goes if this was its only use.
    return accumulate(b, op.kind, factors, op.out.type, kept, op.acc, b.masks.get(op))


@rules.on(vector.Reduction)
def masked_reduction(op: vector.Reduction, b: Rows) -> Replacement:
    if op not in b.masks:
        return None
    row = _neutral_outside(b, op.kind, b.masks[op], op.source)
    return vector.Reduction(op.kind, row, op.acc, fastmath=op.fastmath)


@rules.on(vector.Scan)
def scan(op: vector.Scan, b: Rows) -> Replacement:
    """An inclusive scan starts from the first slice, and an exclusive one from `initial`."""
    type, dim, lanes = op.source.type, op.reduction_dim, b.lanes(op.source)
    rest = positions(op.initial.type.static_shape)
    order = [(*at[:dim], i, *at[dim:]) for i in range(type.static_shape[dim]) for at in rest]
    length = row_type(op.initial.type).size
    rows, count = b.pick(map(lanes.__getitem__, order), length), len(rest) // length
    if not op.inclusive:
        rows = [*b.rows(op.initial), *rows[:-count]]
    for i in range(count, len(rows)):
        rows[i] = _combine(b, op.kind, rows[i - count], rows[i])
    lanes.update(zip(order, (Lane(row, i) for row in rows for i in range(length)), strict=True))
    return [b.arrange(type, lanes.values()), b.assemble(op.initial.type, rows[-count:])]
