"""Numbers that are polynomials in a program's own names, for the layout algebra."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from minimlir.ir.affine import fits_index

LONGEST_FORMULA = 160  # Characters. Products of sums would grow without bound.
_MOST_TERMS = 64


class Atom(NamedTuple):
    """A name, or a formula that is no polynomial."""

    text: str
    python: str
    names: tuple[tuple[str, int], ...]
    """The unknowns in it, each with a serial number: two loops may both have an `%i`."""
    is_natural: bool = False
    """Whether it is never negative, as a size is."""


Term = tuple[tuple[Atom, ...], int]


@dataclass(frozen=True)
class Polynomial:
    """Never a constant: that is an int. Equal polynomials have equal terms."""

    terms: tuple[Term, ...]

    @classmethod
    def of(cls, atom: Atom) -> Polynomial:
        return cls((((atom,), 1),))

    def __add__(self, other: Quantity) -> Quantity:
        return _sum([*self.terms, *_terms(other)])

    def __mul__(self, other: Quantity) -> Quantity:
        short, long = sorted((self, other), key=lambda number: len(_terms(number)))
        if len(_terms(short)) > 1 and len(_terms(short)) * len(_terms(long)) > _MOST_TERMS:
            short = compound("({})", short)  # Multiplied out, n sums have 2^n terms.
        return _sum(((*sorted(a + b),), m * n) for a, m in _terms(short) for b, n in _terms(long))

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Quantity) -> Quantity:
        return self + other * -1

    def __rsub__(self, other: int) -> Quantity:
        return self * -1 + other

    def if_one(self, then: Quantity, otherwise: Quantity) -> Quantity:
        if then == otherwise:
            return then
        return compound("({} if {} == 1 else {})", then, self, otherwise)

    def __str__(self) -> str:
        return _spell(self, as_python=False)


Quantity = Polynomial | int


def _terms(number: Quantity) -> tuple[Term, ...]:
    return (((), number),) if isinstance(number, int) else number.terms


def _sum(terms: Iterable[Term]) -> Quantity:
    factors: Counter[tuple[Atom, ...]] = Counter()
    for atoms, factor in terms:
        factors[atoms] += factor
    kept = sorted((term for term in factors.items() if term[1]), key=lambda t: (-len(t[0]), t))
    return Polynomial(tuple(kept)) if kept and kept[0][0] else factors[()]


def _spell(number: Quantity, as_python: bool) -> str:
    text = ""
    for atoms, factor in sorted(_terms(number), key=lambda term: term[1] < 0):
        words = [atom.python if as_python else atom.text for atom in atoms]
        if abs(factor) != 1 or not words:
            words.insert(0, str(abs(factor)))
        signs = (" + ", " - ") if text else ("", "-")
        text += signs[factor < 0] + "*".join(words)
    return text


def python(number: Quantity) -> str:
    return _spell(number, as_python=True)


def names_in(numbers: Iterable[Quantity]) -> list[tuple[str, int]]:
    atoms = (atom for number in numbers for atoms, _ in _terms(number) for atom in atoms)
    return sorted({name for atom in atoms for name in atom.names})


def compound(template: str, *parts: Quantity) -> Polynomial:
    """A formula that the algebra carries along, without looking into it."""
    spellings = template.format(*parts), template.format(*map(python, parts))
    return Polynomial.of(Atom(*spellings, tuple(names_in(parts))))


def is_readable(number: Polynomial) -> bool:
    """Whether it is short, and each of its factors is an index."""
    factors = (factor for _, factor in number.terms)
    return all(map(fits_index, factors)) and len(str(number)) <= LONGEST_FORMULA


def is_natural(number: Quantity) -> bool:
    """Whether it is sure to be 0 or more."""
    return all(n >= 0 and all(atom.is_natural for atom in atoms) for atoms, n in _terms(number))


def positive_part(number: Quantity) -> Quantity:
    if is_natural(number):
        return number
    return 0 if is_natural(number * -1) else compound("max({}, 0)", number)
