"""Whether some integers can satisfy a set of linear constraints.

Equalities are solved exactly. Inequalities go by Fourier-Motzkin elimination, rounding at each
step. That finds nearly every contradiction and never invents one, so "yes" means "perhaps".
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from math import gcd
from typing import Any

from .linear import Linear, Quotient

_MOST_ROWS = 150
"""Elimination can square the number of inequalities. Past this many, it answers "perhaps"."""


class System:
    """Linear forms that are all zero, and others that are all at least zero. It never changes."""

    def __init__(self) -> None:
        self._solved: tuple[tuple[Any, Linear], ...] = ()
        """Unknowns that the equalities give. Adding a multiple of its form removes each."""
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
        new = System()
        new._solved, new._is_refuted = self._solved, self._is_refuted
        new._rows = self._rows + inequalities._rows
        return new

    def renamed(self, rename: Callable[[Linear], Linear]) -> System:
        """Its inequalities, of other unknowns."""
        new = System()
        new._rows = tuple(map(rename, self._rows))
        return new

    def simplified(self, row: Linear) -> Linear:
        """Without the unknowns that the equalities give."""
        for unknown, zero in self._solved:
            if unknown in row.terms:
                row = row.plus(zero, row.terms[unknown])
        return row

    def _solve(self, row: Linear) -> None:
        """As in Euclid's algorithm, each change of unknown makes the multiples smaller."""
        while row.terms and not row.constant % gcd(*row.terms.values()):
            unknown = min(row.terms, key=lambda part: abs(row.terms[part]))
            times = row.terms[unknown]
            terms = {part: -whole for part, n in row.terms.items() if (whole := n // times)}
            if any(n % times for n in row.terms.values()):
                terms[object()] = 1
            zero = Linear(terms, -(row.constant // times))
            self._solved += ((unknown, zero),)
            row = row.plus(zero, times)
        self._is_refuted |= bool(row.terms or row.constant)

    @property
    def is_plainly_empty(self) -> bool:
        """A quick test, by the equalities alone."""
        return self._is_refuted

    def may_hold(self) -> bool:
        if self._is_refuted:
            return False
        rows = _tightest(map(self.simplified, self._rows))
        # Two opposite rows are an equality, as a loop's step gives, and those are solved exactly.
        present = set(rows)
        if zeros := [row for row in rows if -row in present]:
            return self.given(zero=zeros).may_hold()
        while rows and len(rows) <= _MOST_ROWS:
            lowers, uppers = dict[Any, int](), dict[Any, int]()  # How many bounds each has.
            for row in rows:
                if not row.terms:
                    return False
                for part, times in row.terms.items():
                    side = lowers if times > 0 else uppers
                    side[part] = side.get(part, 0) + 1
            # A row with an unknown that is bounded on one side only can always be satisfied.
            if free := lowers.keys() ^ uppers.keys():
                rows = [row for row in rows if free.isdisjoint(row.terms)]
            else:
                rows = eliminate(rows, min(lowers, key=lambda part: lowers[part] * uppers[part]))
        return True

    @property
    def unknowns(self) -> dict[Any, None]:
        """Those of the inequalities, in order."""
        return {part: None for row in self._rows for part in row.terms}

    def projected(self, is_hidden: Callable[[Any], bool]) -> list[Linear]:
        """What the inequalities imply of the unknowns that are not hidden, or some of it."""
        rows = _tightest(self._rows)
        for unknown in filter(is_hidden, self.unknowns):
            rows = eliminate(rows, unknown)[:_MOST_ROWS]
        return rows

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
    bounds = [(row, row.terms[unknown]) for row in rows if unknown in row.terms]
    joined = [(low * -m).plus(up, n) for low, n in bounds if n > 0 for up, m in bounds if m < 0]
    return _tightest([row for row in rows if not row.terms.get(unknown)] + joined)
