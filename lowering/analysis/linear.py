"""An index as a sum of multiples of values, which is how the analyses compare indices."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from minimlir.dialects import arith
from minimlir.ir import Value
from minimlir.ir.layout import N

_MOST_STEPS = 200  # Shared operands can make a short chain stand for an enormous sum.


class Linear(NamedTuple):
    terms: dict[Value, int]
    constant: int

    @classmethod
    def of(cls, value: Value) -> Linear:
        """Looks through sums, differences and products with constants."""
        terms: dict[Value, int] = {}
        constant, pending = 0, [(value, 1)]
        for step, (part, times) in enumerate(pending):
            op = part.op if step < _MOST_STEPS else None
            if (known := part.as_int) is not None:
                constant += known * times
            elif isinstance(op, arith.AddI | arith.SubI):
                sign = 1 if isinstance(op, arith.AddI) else -1
                pending += (op.lhs, times), (op.rhs, sign * times)
            elif isinstance(op, arith.MulI) and (factor := op.rhs.as_int) is not None:
                pending.append((op.lhs, times * factor))
            else:
                terms[part] = terms.get(part, 0) + times
        return cls({part: times for part, times in terms.items() if times}, constant)

    def evaluate(self, number: Callable[[Value], N | int]) -> N | int:
        """In whichever kind of number the function gives for each value."""
        total: N | int = self.constant
        for part, times in self.terms.items():
            total = number(part) * times + total
        return total
