"""Simplifies an affine expression by flattening it to a sum of terms and building it again."""

from __future__ import annotations

import math
from collections import Counter
from functools import lru_cache

from .affine import (
    AffineExpr,
    Binary,
    Constant,
    Dim,
    Operator,
    Symbol,
    apply,
    fits_index,
    is_binary,
)

ONE = Constant(1)
Terms = dict[AffineExpr, int]
"""Each term's coefficient, none of them zero. The constant is the coefficient of `ONE`."""


class _Unflattenable(Exception):
    pass


class Flattener:
    """Turns expressions into `Terms`. A quotient or a product of variables is one opaque term."""

    def __init__(self) -> None:
        self.opaque: dict[AffineExpr, int] = {}  # Each such term, numbered as it first appears.

    def flatten(self, expr: AffineExpr) -> Terms | None:
        """None if it divides by a constant that is not positive, or a coefficient overflows."""
        try:
            return self._terms(expr)
        except _Unflattenable:
            return None

    def _terms(self, expr: AffineExpr) -> Terms:
        """A left side that nothing else reads is added to in place, so a long sum is linear."""
        nodes = list(expr.nodes())
        readers = Counter(side for n in nodes if isinstance(n, Binary) for side in (n.lhs, n.rhs))
        done: dict[AffineExpr, Terms] = {}
        for node in nodes:
            if isinstance(node, Binary):
                lhs = done.pop(node.lhs) if readers[node.lhs] == 1 else done[node.lhs].copy()
                done[node] = self._combine(node.operator, lhs, done[node.rhs])
            else:
                done[node] = self._leaf(node)
        return done[expr]

    def rebuild(self, terms: Terms) -> AffineExpr:
        """Dimensions, symbols, opaque terms, then the constant."""
        return _total(terms, sorted(terms, key=self._rank))

    def _rank(self, term: AffineExpr) -> tuple[int, int]:
        if isinstance(term, Dim | Symbol):
            return int(term.symbolic), term.position
        return (3, 0) if term is ONE else (2, self.opaque[term])

    def _leaf(self, node: AffineExpr) -> Terms:
        if isinstance(node, Constant):
            return {ONE: node.value} if node.value else {}
        if isinstance(node, Binary):
            self.opaque.setdefault(node, len(self.opaque))
        return {node: 1}

    def _combine(self, operator: Operator, lhs: Terms, rhs: Terms) -> Terms:
        if operator == "+":
            return _add_to(lhs, rhs)
        if rhs.keys() - {ONE}:
            if operator != "*" and (quotient := self._divided_by_symbol(lhs, rhs)) is not None:
                return {} if operator == "mod" else quotient
            return self._leaf(apply(operator, self.rebuild(lhs), self.rebuild(rhs)))
        by = rhs.get(ONE, 0)
        if operator == "*":
            return _add_to({}, lhs, by)
        if by <= 0:
            raise _Unflattenable
        common = math.gcd(by, *lhs.values())
        quotient = {term: coefficient // common for term, coefficient in lhs.items()}
        if common != by:
            division: Operator = "floordiv" if operator == "mod" else operator
            quotient = self._leaf(apply(division, self.rebuild(quotient), Constant(by // common)))
        return _add_to(lhs, quotient, -by) if operator == "mod" else quotient

    def _divided_by_symbol(self, dividend: Terms, divisor: Terms) -> Terms | None:
        """The exact quotient, if the divisor is one symbol and a factor of every term."""
        (symbol, coefficient), *others = divisor.items()
        if others or coefficient != 1 or not isinstance(symbol, Symbol):
            return None
        quotient: Terms = {}
        for term, coefficient in dividend.items():
            factors = _factors(term)
            if symbol not in factors:
                return None
            factors.remove(symbol)
            rest = self._terms(math.prod(factors, start=ONE))
            quotient = _add_to(quotient, rest, coefficient)
        return quotient


def _factors(term: AffineExpr) -> list[AffineExpr]:
    factors = []
    while product := is_binary(term, "*"):
        factors.append(product.rhs)
        term = product.lhs
    return [term, *reversed(factors)]


def _add_to(total: Terms, terms: Terms, times: int = 1) -> Terms:
    for term, coefficient in terms.items():
        total[term] = value = total.get(term, 0) + coefficient * times
        if not fits_index(value):
            raise _Unflattenable
        if not value:
            del total[term]
    return total


def _total(terms: Terms, order: list[AffineExpr]) -> AffineExpr:
    start: AffineExpr = Constant(0)
    return sum((term * terms[term] for term in order), start)


def _by_leading_variable(terms: Terms, flattener: Flattener) -> list[AffineExpr]:
    """MLIR's order for a sum with products: terms gather around the variable they start with."""

    def key(term: AffineExpr) -> tuple[float, ...]:
        if isinstance(term, Dim | Symbol):
            return (term.position, 3) if term.symbolic else (term.position, 0)
        if not isinstance(term, Binary):
            return (math.inf, math.inf)
        lhs, rhs, age = term.lhs, term.rhs, flattener.opaque[term]
        if not isinstance(lhs, Dim | Symbol) or isinstance(rhs, Binary):
            return (math.inf, age)
        if lhs.symbolic:
            return (lhs.position, 4, age)
        if isinstance(rhs, Dim | Symbol):
            return (lhs.position, 2, rhs.position)
        return (lhs.position, 1, -age)

    return sorted(terms, key=key)


@lru_cache(maxsize=4096)
def simplify(expr: AffineExpr) -> AffineExpr:
    flattener = Flattener()
    terms = flattener.flatten(expr)
    if terms is None:
        return expr
    rebuilt = flattener.rebuild(terms)
    if expr.pure or rebuilt.pure or rebuilt is expr:
        return rebuilt
    return _total(terms, _by_leading_variable(terms, flattener))
