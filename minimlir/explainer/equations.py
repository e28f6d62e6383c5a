"""Solves `sum(stride * index) == target` in bounded integers, which is what overlap comes to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from math import gcd
from typing import NamedTuple


class Undecided(Exception):
    """The search ran out of steps. In general the problem is NP-complete."""


class Term(NamedTuple):
    """`stride * index`, for an index from `low` to `high` inclusive."""

    stride: int
    low: int
    high: int

    @property
    def upright(self) -> Term:
        """The same products, with a stride that is not negative."""
        return self if self.stride >= 0 else Term(-self.stride, -self.high, -self.low)


class Equation:
    """A depth-first search, from the longest stride down. Ordinary views need no backtracking."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = terms
        self.order = sorted(range(len(terms)), key=lambda k: -abs(terms[k].stride))
        self.upright = [terms[k].upright for k in self.order]
        # For the terms from each depth on: their least sum, their greatest, and a common divisor.
        self.rests = [(0, 0, 0)]
        for stride, low, high in reversed(self.upright):
            least, greatest, divisor = self.rests[-1]
            self.rests.append(
                (least + stride * low, greatest + stride * high, gcd(divisor, stride))
            )
        self.rests.reverse()

    def solutions(self, target: int, steps: int) -> Iterator[list[int]]:
        """The indices of each solution, in the order of the terms."""
        chosen = [0] * len(self.terms)
        if not chosen:
            yield from [chosen] if target == 0 else []
            return
        stack = [(target, iter(self._candidates(0, target)))]
        while stack:
            depth, (left, candidates) = len(stack) - 1, stack[-1]
            if (index := next(candidates, None)) is None:
                stack.pop()
                continue
            if (steps := steps - 1) < 0:
                raise Undecided
            k = self.order[depth]
            chosen[k] = index if self.terms[k].stride >= 0 else -index
            if len(stack) == len(chosen):
                yield chosen.copy()
            else:
                left -= self.upright[depth].stride * index
                stack.append((left, iter(self._candidates(depth + 1, left))))

    def _candidates(self, depth: int, target: int) -> range:
        """The indices that leave the later terms a target in their reach, and on their grid."""
        (stride, low, high), (least, greatest, divisor) = self.upright[depth], self.rests[depth + 1]
        if not stride:
            return range(0) if target else range(low, high + 1)
        low = max(low, -((greatest - target) // stride))
        high = min(high, (target - least) // stride)
        common = gcd(stride, divisor)
        if target % common:
            return range(0)
        period = divisor // common or 1
        phase = target // common * pow(stride // common, -1, period)
        return range(low + (phase - low) % period, high + 1, period)


def is_solvable(terms: Iterable[Term], target: int) -> bool | None:
    """None if it is too hard to tell."""
    merged: dict[int, Term] = {}
    for stride, low, high in (term.upright for term in terms):
        alike = merged.get(stride, Term(stride, 0, 0))
        merged[stride] = Term(stride, alike.low + low, alike.high + high)
    try:
        return any(True for _ in Equation([*merged.values()]).solutions(target, steps=5000))
    except Undecided:
        return None
