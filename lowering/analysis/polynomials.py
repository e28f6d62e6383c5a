"""A subscript as a polynomial: a `Linear` whose terms are monomials, each a tuple of factors."""

from __future__ import annotations

from functools import reduce
from itertools import product
from typing import Any

from minimlir.dialects import arith
from minimlir.ir import INDEX, Value

from .linear import Linear, Product

Monomial = tuple[Any, ...]
_DEEPEST, _MOST_TERMS, _LARGEST = 6, 24, 1 << 32


class Polynomials:
    """Keeps the factors of its monomials in one order, which is the same in every run."""

    def __init__(self) -> None:
        self._ranks: dict[Any, int] = {}

    def _rank(self, factor: Any) -> int:
        return self._ranks.setdefault(factor, len(self._ranks))

    def of(self, item: Value | Linear, depth: int = 0) -> Linear:
        """Multiplies out the products in a linear form, unless that gives too much."""
        form = Linear.of(item)
        total = Linear({}, form.constant)
        for part, times in form.terms.items():
            expanded = Linear({(part,): 1})
            if depth < _DEEPEST and (factors := _factors(part)):
                found = self.multiply(*(self.of(each, depth + 1) for each in factors))
                numbers = found.constant, *found.terms.values()
                if len(numbers) <= _MOST_TERMS and max(map(abs, numbers)) <= _LARGEST:
                    expanded = found
            total = total.plus(expanded, times)
        return total

    def multiply(self, a: Linear, b: Linear) -> Linear:
        pairs = product(monomials(a).items(), monomials(b).items())
        terms = (term(tuple(sorted(x + y, key=self._rank)), m * n) for (x, m), (y, n) in pairs)
        return sum(terms, Linear({}))

    def divide(self, dividend: Linear, divisor: Linear) -> tuple[Linear, Linear]:
        """A quotient and a remainder, which has no multiple of the divisor's leading term.

        Of a constant by a constant, the quotient is the nearest.
        """

        def order(monomial: Monomial) -> tuple[int, list[int]]:
            return len(monomial), [*map(self._rank, monomial)]

        lead = max(monomials(divisor), key=order)
        by, quotient = monomials(divisor)[lead], Linear({})
        for _ in range(_MOST_TERMS):
            for monomial, times in monomials(dividend).items():
                rest = without(monomial, lead)
                whole = (times + by // 2) // by
                if rest is not None and whole and not (monomial and times % by):
                    quotient += term(rest, whole)
                    dividend -= self.multiply(term(rest, whole), divisor)
                    break
            else:
                break
        return quotient, dividend


def _factors(part: Any) -> list[Any]:
    if isinstance(part, Product):
        return [part.lhs, part.rhs] if part.operator == "*" else []
    op = part.op if isinstance(part, Value) and part.type is INDEX else None
    return [*op.operands] if isinstance(op, arith.MulI) else []


def monomials(polynomial: Linear) -> dict[Monomial, int]:
    """Its terms, with the constant as that of no factors."""
    return polynomial.terms | ({(): polynomial.constant} if polynomial.constant else {})


def term(monomial: Monomial, times: int) -> Linear:
    return Linear({monomial: times}) if monomial else Linear({}, times)


def without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    """The monomial divided by another. None if that leaves a fraction."""
    rest = [*monomial]
    for factor in factors:
        if factor not in rest:
            return None
        rest.remove(factor)
    return tuple(rest)


def as_linear(polynomial: Linear) -> Linear:
    """The ordinary form, in which a product is one term."""
    total = Linear({}, polynomial.constant)
    for monomial, times in polynomial.terms.items():
        factors = (Linear({factor: 1}) for factor in monomial)
        total += reduce(lambda x, y: Linear({Product("*", x, y): 1}), factors) * times
    return total
