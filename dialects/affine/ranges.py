"""Simplifies maps with what the enclosing loops say about their operands."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from minimlir.ir import AffineExpr, AffineMap, Extent, Value
from minimlir.ir.affine import Binary, Constant, Operator, apply, fits_index, is_binary
from minimlir.ir.interval import Interval
from minimlir.ir.layout import DYNAMIC

from .mapped import Applied
from .outline import outline_of
from .scope import is_induction_variable


class Fact(NamedTuple):
    """An expression, its least and greatest values, and a number that always divides it."""

    expr: AffineExpr
    range: Interval[Extent] = Interval(DYNAMIC, DYNAMIC)
    divisor: int = 1

    @classmethod
    def exactly(cls, number: int) -> Fact:
        return cls(Constant(number), Interval(number, number), abs(number))

    def is_within(self, stop: int) -> bool:
        low, high = self.range.low, self.range.high
        return isinstance(low, int) and isinstance(high, int) and 0 <= low <= high < stop


def _only_value(range: Interval[Extent]) -> int | None:
    return range.low if isinstance(range.low, int) and range.low == range.high else None


def _is_below(lhs: Fact, rhs: Fact) -> bool:
    """Whether `lhs <= rhs` always holds."""
    high, low = lhs.range.high, rhs.range.low
    return isinstance(high, int) and isinstance(low, int) and high <= low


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
            divisor = math.gcd(lhs.divisor, rhs.divisor)
            fact = Fact(lhs.expr + rhs.expr, lhs.range + rhs.range, divisor)
        elif operator == "*" and by is not None:
            fact = Fact(lhs.expr * by, lhs.range * by, lhs.divisor * abs(by))
        elif by is not None and by > 0:
            fact = self._division(operator, lhs, by)
        else:
            fact = Fact(apply(operator, lhs.expr, rhs.expr))
        numbers = fact.range.low, fact.range.high, fact.divisor
        if not all(fits_index(number) for number in numbers if isinstance(number, int)):
            fact = Fact(fact.expr)
        if isinstance(fact.expr, Binary):
            self.known[fact.expr] = fact
        return fact

    def _division(self, operator: Operator, lhs: Fact, by: int) -> Fact:
        def quotient(end: Extent) -> Extent:
            if not isinstance(end, int):
                return end
            return -(-end // by) if operator == "ceildiv" else end // by

        quotients = lhs.range.map(quotient)
        only = _only_value(quotients)
        expr = apply(operator, self._significant(operator, lhs.expr, by), Constant(by))
        if operator != "mod":
            return Fact(expr, quotients) if only is None else Fact.exactly(only)
        if lhs.is_within(by):
            return lhs
        if lhs.divisor % by == 0:
            return Fact.exactly(0)
        return Fact(expr, Interval(0, by - 1) if only is None else lhs.range + quotients * -by)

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


def _operand_fact(variable: AffineExpr, value: Value) -> Fact:
    loop: Any = value.block.parent
    if not is_induction_variable(value) or loop.name != "affine.for" or loop.trip_count == 0:
        return Fact(variable)
    first = DYNAMIC if loop.start is None else loop.start
    last = DYNAMIC if loop.stop is None else loop.stop - 1
    if loop.trip_count:
        last = loop.start + (loop.trip_count - 1) * loop.step
    divisor = math.gcd(loop.step, *(bound.divisor for bound in loop.lower_map.results))
    return Fact(variable, Interval(first, last), divisor)


def _operand_facts(applied: Applied) -> tuple[Fact, ...]:
    return tuple(map(_operand_fact, applied.map.inputs, applied.operands))


def narrowed(applied: Applied) -> Applied:
    """Without the divisions that the operands' ranges and steps decide."""
    if not outline_of(applied.map).divisors:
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
        if any(_is_below(*pair) for pair in pairs):
            kept.remove(fact)
    return bound.with_results(
        fact.expr if (only := _only_value(fact.range)) is None else only for fact in kept
    )
