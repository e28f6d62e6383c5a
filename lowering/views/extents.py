"""How much room the elements of a layout take."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from minimlir.dialects import affine
from minimlir.dialects.affine.compose import composed
from minimlir.dialects.affine.mapped import Inputs
from minimlir.ir import AffineExpr, AffineMap, Builder, Extent, Mixed
from minimlir.ir.affine import Constant, Dim, Operator, Symbol, apply
from minimlir.ir.interval import Interval
from minimlir.lowering.builders.formulas import AffineNumber, as_expression

_Range = Interval[AffineExpr] | None
"""None if it is not known."""


def greatest(b: Builder, numbers: Iterable[AffineNumber | int]) -> Mixed:
    inputs = Inputs()
    return greatest_result(b, inputs.applied([as_expression(each, inputs) for each in numbers]))


def greatest_result(b: Builder, applied: affine.Applied) -> Mixed:
    applied = composed(applied)
    constants = applied.map.constants
    return max(constants) if constants else b.emit(affine.Max(*applied))


def enclosing_shape(layout: AffineMap, shape: Sequence[Extent]) -> list[AffineExpr] | None:
    """The sizes of a box from the origin that holds every place where `layout` puts an element.

    Symbol `d` stands for an unknown size `d` of `shape`. None if a place may be negative, or
    depends on a symbol of the layout.
    """

    def leaf(node: AffineExpr) -> _Range:
        if isinstance(node, Dim):
            size = shape[node.position]
            end = Constant(size) if isinstance(size, int) else Symbol(node.position)
            return Interval(Constant(0), end - 1)
        return Interval(node, node) if isinstance(node, Constant) else None

    sizes = []
    for result in layout.results:
        interval = result.reduce(leaf, _combine)
        if not interval or not isinstance(interval.low, Constant) or interval.low.value < 0:
            return None
        size = interval.high + 1
        if not isinstance(size, Constant) and not size.variables():
            return None  # It overflows.
        sizes.append(Constant(max(size.value, 0)) if isinstance(size, Constant) else size)
    return sizes


def _combine(operator: Operator, lhs: _Range, rhs: _Range) -> _Range:
    if not lhs or not rhs:
        return None
    if operator == "+":
        return lhs + rhs
    by = rhs.low
    if by is not rhs.high or not isinstance(by, Constant) or (operator != "*" and by.value <= 0):
        return None
    if operator == "mod":
        return Interval(Constant(0), by - 1)
    return lhs * by.value if operator == "*" else lhs.map(lambda end: apply(operator, end, by))
