"""Linear forms as numbers of the layout algebra, which end as one affine op each."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import arith
from minimlir.dialects.affine.compose import composed_apply
from minimlir.dialects.affine.mapped import Inputs
from minimlir.ir import INDEX, AffineExpr, Builder, Mixed
from minimlir.ir.affine import Symbol, apply, expression
from minimlir.ir.attributes import wrap
from minimlir.lowering.analysis.linear import Linear, Product


class AffineNumber:
    """A `Linear` that is not constant. Its arithmetic adds no op, and wraps as an index does."""

    def __init__(self, form: Linear, b: Builder) -> None:
        self.form, self.b = form, b

    def _of(self, form: Linear) -> AffineNumber | int:
        terms = {part: times for part, n in form.terms.items() if (times := wrap(n, INDEX))}
        constant = wrap(form.constant, INDEX)
        return AffineNumber(Linear(terms, constant), self.b) if terms else constant

    def __add__(self, other: AffineNumber | int) -> AffineNumber | int:
        return self._of(self.form + (other if isinstance(other, int) else other.form))

    def __mul__(self, other: AffineNumber | int) -> AffineNumber | int:
        if isinstance(other, int):
            return self._of(self.form * other)
        return self._of(Linear({Product("*", self.form, other.form): 1}))

    def __floordiv__(self, other: int) -> AffineNumber | int:
        return self._of(self.form // other)

    __radd__ = __add__
    __rmul__ = __mul__

    def if_one(self, then: AffineNumber | int, otherwise: AffineNumber | int) -> AffineNumber | int:
        b = self.b
        this, yes, no = (b.index(as_mixed(number)) for number in (self, then, otherwise))
        is_one = b.fold(arith.CmpI("eq", this, b.constant(1)))
        return lift(b, b.fold(arith.Select(is_one, yes, no)))


def lift(b: Builder, item: Mixed) -> AffineNumber | int:
    return item if isinstance(item, int) else AffineNumber(Linear({item: 1}), b)


def as_expression(number: AffineNumber | int, inputs: Inputs) -> AffineExpr:
    """Gives the number over symbols, whose values it adds to `inputs`."""

    def combine(operator: Any, lhs: Any, rhs: Any) -> AffineExpr:
        return apply(operator, expression(lhs), expression(rhs))

    if isinstance(number, int):
        return expression(number)
    return expression(number.form.evaluate(lambda value: inputs.add(value, True), combine))


def as_mixed(number: AffineNumber | int) -> Mixed:
    """Emits one `affine.apply` for the whole number, unless it is a constant or a known value."""
    if isinstance(number, int):
        return number
    expr = as_expression(number, inputs := Inputs())
    if isinstance(expr, Symbol):
        return inputs.symbols[expr.position]
    return composed_apply(number.b, expr, inputs.symbols)
