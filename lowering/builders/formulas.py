"""Numbers that are affine expressions over SSA values, for the layout algebra."""

from __future__ import annotations

import operator
from collections.abc import Callable

from minimlir.dialects import arith
from minimlir.dialects.affine.compose import composed_apply
from minimlir.ir import INDEX, AffineExpr, Builder, Mixed, Value
from minimlir.ir.affine import Constant, Symbol
from minimlir.ir.attributes import wrap


class Formula:
    """`expr` over `values` as its symbols. It adds no op until it is lowered."""

    def __init__(self, expr: AffineExpr, values: tuple[Value, ...], b: Builder) -> None:
        self.expr, self.values, self.b = expr, values, b

    def _with(self, other: Formula | int, how: Callable[..., AffineExpr]) -> Formula | int:
        if isinstance(other, int):
            expr, values = how(self.expr, wrap(other, INDEX)), self.values
        else:
            shifted: dict[AffineExpr, AffineExpr] = {
                Symbol(i): Symbol(len(self.values) + i) for i in range(len(other.values))
            }
            expr, values = how(self.expr, other.expr.replace(shifted)), self.values + other.values
        return expr.value if isinstance(expr, Constant) else Formula(expr, values, self.b)

    def __add__(self, other: Formula | int) -> Formula | int:
        return self._with(other, operator.add)

    def __mul__(self, other: Formula | int) -> Formula | int:
        return self._with(other, operator.mul)

    def __floordiv__(self, other: int) -> Formula | int:
        return self._with(other, operator.floordiv)

    __radd__ = __add__
    __rmul__ = __mul__

    def if_one(self, then: Formula | int, otherwise: Formula | int) -> Formula | int:
        b = self.b
        this, yes, no = (b.index(as_mixed(number)) for number in (self, then, otherwise))
        is_one = b.fold(arith.CmpI("eq", this, b.constant(1)))
        return lift(b, b.fold(arith.Select(is_one, yes, no)))


def lift(b: Builder, item: Mixed) -> Formula | int:
    return item if isinstance(item, int) else Formula(Symbol(0), (item,), b)


def as_mixed(number: Formula | int) -> Mixed:
    """One `affine.apply` for the whole formula, unless it is a constant or a known value."""
    if isinstance(number, int):
        return number
    if isinstance(number.expr, Symbol):
        return number.values[number.expr.position]
    return composed_apply(number.b, number.expr, number.values)
