"""Numbers that are affine expressions over SSA values, for the layout algebra."""

from __future__ import annotations

import operator
from collections.abc import Callable

from minimlir.dialects import arith
from minimlir.dialects.affine.compose import composed_apply
from minimlir.ir import AffineExpr, Builder, Mixed, Value
from minimlir.ir.affine import Constant, Symbol, expression


class Formulas:
    """Gives each value a symbol. No op is added until a formula is turned back into a value."""

    def __init__(self, b: Builder) -> None:
        self.b = b
        self.symbols: dict[Value, Symbol] = {}

    def lift(self, item: Mixed) -> Formula | int:
        if isinstance(item, int):
            return item
        return Formula(self.symbols.setdefault(item, Symbol(len(self.symbols))), self)

    def lower(self, number: Formula | int) -> Mixed:
        """One `affine.apply` for the whole formula, unless it is a constant or a known value."""
        if isinstance(number, int):
            return number
        values = list(self.symbols)
        if isinstance(number.expr, Symbol):
            return values[number.expr.position]
        used = number.expr.variables()
        expr = number.expr.replace({symbol: Symbol(i) for i, symbol in enumerate(used)})
        return composed_apply(self.b, expr, [values[symbol.position] for symbol in used])


class Formula:
    def __init__(self, expr: AffineExpr, scope: Formulas) -> None:
        self.expr, self.scope = expr, scope

    def _combined(
        self, other: Formula | int, how: Callable[[AffineExpr, AffineExpr], AffineExpr]
    ) -> Formula | int:
        expr = how(self.expr, expression(other) if isinstance(other, int) else other.expr)
        return expr.value if isinstance(expr, Constant) else Formula(expr, self.scope)

    def __add__(self, other: Formula | int) -> Formula | int:
        return self._combined(other, operator.add)

    def __mul__(self, other: Formula | int) -> Formula | int:
        return self._combined(other, operator.mul)

    def __floordiv__(self, other: Formula | int) -> Formula | int:
        return self._combined(other, operator.floordiv)

    def __mod__(self, other: Formula | int) -> Formula | int:
        return self._combined(other, operator.mod)

    __radd__ = __add__
    __rmul__ = __mul__

    def if_one(self, then: Formula | int, otherwise: Formula | int) -> Formula | int:
        b, lower = self.scope.b, self.scope.lower
        this, yes, no = (b.index(lower(number)) for number in (self, then, otherwise))
        is_one = b.fold(arith.CmpI("eq", this, b.constant(1)))
        return self.scope.lift(b.fold(arith.Select(is_one, yes, no)))
