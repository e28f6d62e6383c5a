"""Simplifies maps with what the enclosing loops say about their operands."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from minimlir.ir import AffineExpr, AffineMap, Value
from minimlir.ir.affine import Binary, Constant, Operator, apply, fits_index, is_binary

from .mapped import Applied
from .outline import outline
from .scope import is_induction_variable


class Fact(NamedTuple):
    """An expression, its least and greatest values, and a number that always divides it."""

    expr: AffineExpr
    low: int | None = None
    high: int | None = None
    divisor: int = 1

    @classmethod
    def exactly(cls, number: int) -> Fact:
        return cls(Constant(number), number, number, abs(number))

    def is_within(self, stop: int) -> bool:
        return self.low is not None and self.high is not None and 0 <= self.low <= self.high < stop


class _Facts:
    def __init__(self, operands: Iterable[Fact]) -> None:
        self.known = {fact.expr: fact for fact in operands}

    def of(self, expr: AffineExpr) -> Fact:
        """The fact's own expression is equal to `expr`, and may be simpler."""
        return expr.reduce(self._leaf, self._combine)

    def _leaf(self, leaf: AffineExpr) -> Fact:
        return Fact.exactly(leaf.value) if isinstance(leaf, Constant) else self.known[leaf]

    def _combine(self, operator: Operator, lhs: Fact, rhs: Fact) -> Fact:
        by = rhs.expr.value if isinstance(rhs.expr, Constant) else None
        if operator == "+":
            low, high = _sum(lhs.low, rhs.low), _sum(lhs.high, rhs.high)
            fact = Fact(lhs.expr + rhs.expr, low, high, math.gcd(lhs.divisor, rhs.divisor))
        elif operator == "*" and by is not None:
            low, high = (None if end is None else end * by for end in (lhs.low, lhs.high))
            ends = (low, high) if by > 0 else (high, low)
            fact = Fact(lhs.expr * by, *ends, lhs.divisor * abs(by))
        elif by is not None and by > 0:
            fact = self._division(operator, lhs, by)
        else:
            fact = Fact(apply(operator, lhs.expr, rhs.expr))
        if not all(fits_index(number or 0) for number in fact[1:]):
            fact = Fact(fact.expr)
        if isinstance(fact.expr, Binary):
            self.known[fact.expr] = fact
        return fact

    def _division(self, operator: Operator, lhs: Fact, by: int) -> Fact:
        def quotient(end: int | None) -> int | None:
            return None if end is None else -(-end // by) if operator == "ceildiv" else end // by

        low, high = quotient(lhs.low), quotient(lhs.high)
        expr = apply(operator, self._significant(operator, lhs.expr, by), Constant(by))
        if operator != "mod":
            return Fact.exactly(low) if low is not None and low == high else Fact(expr, low, high)
        if lhs.is_within(by):
            return lhs
        if lhs.divisor % by == 0:
            return Fact.exactly(0)
        if low == high and lhs.low is not None and lhs.high is not None:
            return Fact(expr, lhs.low % by, lhs.high % by)
        return Fact(expr, 0, by - 1)

    def _significant(self, operator: Operator, dividend: AffineExpr, by: int) -> AffineExpr:
        """In `k * q + r` with `0 <= r < k`, a quotient may need only `k * q`, `mod` only `r`."""
        terms = is_binary(dividend, "+")
        sides = (
            [self.known.get(side, Fact(side)) for side in (terms.lhs, terms.rhs)] if terms else []
        )
        for coarse, fine in zip(sides, reversed(sides), strict=True):
            if fine.is_within(coarse.divisor):
                if operator == "floordiv" and by % coarse.divisor == 0:
                    return coarse.expr
                if operator == "mod" and coarse.divisor % by == 0:
                    return fine.expr
        return dividend


def _sum(lhs: int | None, rhs: int | None) -> int | None:
    return None if lhs is None or rhs is None else lhs + rhs


def _operand_fact(variable: AffineExpr, value: Value) -> Fact:
    loop: Any = value.block.parent
    if not is_induction_variable(value) or loop.name != "affine.for" or loop.trip_count == 0:
        return Fact(variable)
    last = _sum(loop.stop, -1)
    if loop.trip_count:
        last = loop.start + (loop.trip_count - 1) * loop.step
    divisor = math.gcd(loop.step, *(bound.divisor for bound in loop.lower_map.results))
    return Fact(variable, loop.start, last, divisor)


def _operand_facts(applied: Applied) -> tuple[Fact, ...]:
    return tuple(map(_operand_fact, applied.map.inputs, applied.operands))


def narrowed(applied: Applied) -> Applied:
    """Without the divisions that the operands' ranges and steps decide."""
    if not outline(applied.map).divisors:
        return applied
    return Applied(_narrowed_map(applied.map, _operand_facts(applied)), applied.operands)


@lru_cache(maxsize=1024)
def _narrowed_map(map: AffineMap, operands: tuple[Fact, ...]) -> AffineMap:
    facts = _Facts(operands)
    return map.with_results(facts.of(result).expr for result in map.results)


def without_dominated(bound: Applied, is_max: bool) -> Applied:
    """Without the results that can never be the greatest, or the least."""
    facts = _Facts(_operand_facts(bound))
    kept = [facts.of(result)._replace(expr=result) for result in dict.fromkeys(bound.map.results)]
    for fact in kept[::-1]:
        pairs = ((fact, other) if is_max else (other, fact) for other in kept if other is not fact)
        if any(a.high is not None and b.low is not None and a.high <= b.low for a, b in pairs):
            kept.remove(fact)
    return bound.with_results(
        fact.low if fact.low is not None and fact.low == fact.high else fact.expr for fact in kept
    )
