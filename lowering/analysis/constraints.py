"""Whether some integers can satisfy a set of linear constraints.

Equalities are solved exactly. Inequalities go by Fourier-Motzkin elimination, rounding at each
step. That finds nearly every contradiction and never invents one, so "yes" means "perhaps".
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from math import gcd
from typing import Any

from .linear import Linear, Quotient

_MOST_ROWS = 150
"""Elimination can square the number of inequalities. Past this many, it answers "perhaps"."""


class System:
    """Linear forms that are all zero, and others that are all at least zero. It never changes."""

    def __init__(self) -> None:
        self._solved: tuple[tuple[Any, Linear], ...] = ()
        """Unknowns that the equalities give, each in terms of those that remain after it."""
        self._rows: tuple[Linear, ...] = ()
        self._is_refuted = False

    def given(self, at_least_zero: Iterable[Linear] = (), zero: Iterable[Linear] = ()) -> System:
        new, zero = System(), [*zero]
        new._solved, new._is_refuted = self._solved, self._is_refuted
        rows = [*at_least_zero]
        for quotient in {part for row in (*rows, *zero) for part in row.parts()}:
            if isinstance(quotient, Quotient):
                rest = quotient.dividend - Linear({quotient: quotient.divisor})
                rows += rest, -rest + (quotient.divisor - 1)
        new._rows = (*self._rows, *rows)
        for row in zero:
            new._solve(new.simplified(row))
        return new

    def __and__(self, inequalities: System) -> System:
        new = self.given()
        new._rows += inequalities._rows
        return new

    def simplified(self, row: Linear) -> Linear:
        """Without the unknowns that the equalities give."""
        for unknown, solution in self._solved:
            if times := row.terms.get(unknown):
                row = row + solution * times + Linear({unknown: -times})
        return row

    def _solve(self, row: Linear) -> None:
        """As in Euclid's algorithm, each change of unknown makes the multiples smaller."""
        while row.terms and not row.constant % gcd(*row.terms.values()):
            unknown = min(row.terms, key=lambda part: abs(row.terms[part]))
            times = row.terms[unknown]
            others = {part: -(n // times) for part, n in row.terms.items() if part != unknown}
            solution = Linear({p: n for p, n in others.items() if n}, -(row.constant // times))
            if any(n % times for n in row.terms.values()):
                solution += Linear({object(): 1})
            self._solved += ((unknown, solution),)
            row = row + solution * times + Linear({unknown: -times})
        self._is_refuted |= bool(row.terms or row.constant)

    @property
    def is_plainly_empty(self) -> bool:
        """A quick test, by the equalities alone."""
        return self._is_refuted

    def may_hold(self) -> bool:
        if self._is_refuted:
            return False
        rows = _tightest(map(self.simplified, self._rows))
        while rows and len(rows) <= _MOST_ROWS:
            if any(not row.terms for row in rows):
                return False
            signs = Counter((part, n > 0) for row in rows for part, n in row.terms.items())
            # A row with an unknown that is bounded on one side only can always be satisfied.
            needed = [row for row in rows if all(signs[p, n < 0] for p, n in row.terms.items())]
            if len(needed) == len(rows):
                cheapest, _ = min(signs, key=lambda key: signs[key] * signs[key[0], not key[1]])
                needed = eliminate(rows, cheapest)
            rows = needed
        return True

    def implies(self, row: Linear) -> bool:
        """Whether it can be shown that `row >= 0`."""
        return not self.given([-row - 1]).may_hold()


def _tightest(rows: Iterable[Linear]) -> list[Linear]:
    """The strongest row of each slope, in lowest terms. A row with no terms is a false one."""
    found: dict[Hashable, Linear] = {}
    for row in rows:
        if (divisor := gcd(*row.terms.values())) > 1:
            row = row // divisor
        if row.terms or row.constant < 0:
            slope = frozenset(row.terms.items())
            if slope not in found or row.constant < found[slope].constant:
                found[slope] = row
    return [*found.values()]


def eliminate(rows: Sequence[Linear], unknown: Hashable) -> list[Linear]:
    """What the inequalities imply of the other unknowns."""
    lowers, uppers = ([row for row in rows if row[unknown] * sign > 0] for sign in (1, -1))
    joined = (low * -up[unknown] + up * low[unknown] for low in lowers for up in uppers)
    return _tightest([*(row for row in rows if not row[unknown]), *joined])
