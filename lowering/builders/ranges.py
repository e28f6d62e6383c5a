"""Interval arithmetic on the indices of a nest: in constants, or in code that runs before it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

from minimlir.dialects import arith
from minimlir.dialects.arith.casts import limits_of
from minimlir.dialects.scf import For
from minimlir.ir import Builder, Op, Value
from minimlir.lowering.analysis.nests import loop_of

from .numbers import Index, Number, all_of, lift, maximum, minimum, value_of
from .versions import is_testable

Range = tuple[Index, Index]
"""The least and the greatest value."""
_DEEPEST = 48
_LARGEST = 1 << 31
"""A test keeps each number within this of zero, so that its own products cannot wrap."""


class Ranges:
    """Follows values back through arithmetic and loop bounds, to those with `given` ranges."""

    def __init__(self, given: Mapping[Value, Range]) -> None:
        self.given, self._found = given, dict[Value, Range | None]()

    def of(self, value: Value, depth: int = 0) -> Range | None:
        """None if nothing is known."""
        if value not in self._found and depth < _DEEPEST:
            self._found[value] = self._compute(value, depth + 1)
        return self._found.get(value)

    def _compute(self, value: Value, depth: int) -> Range | None:
        op, loop, given = value.op, loop_of(value), self.given.get(value)
        if (known := value.as_int) is not None:
            return known, known
        if isinstance(loop, For):
            lower, upper = self.of(loop.lower, depth), self.of(loop.upper, depth)
            if not lower or not upper or (loop.unsigned and not self._are_natural(loop)):
                return given
            low, high = lower[0], upper[1] - 1
            return (maximum(low, given[0]), minimum(high, given[1])) if given else (low, high)
        if given or not isinstance(op, arith.Binary):
            return given
        x, y = self.of(op.lhs, depth), self.of(op.rhs, depth)
        return combine_ranges(op, x, y) if x and y else None

    def _are_natural(self, loop: For) -> bool:
        """Whether the bounds and the step are not negative, so that signedness does not matter."""
        return False


class TestedRanges(Ranges):
    """Ranges in terms of the nest's invariants, which hold if `test` does.

    `casts` has the index that each cast of a narrow value equals, if the narrow type holds it.
    """

    def __init__(self, nest: For, casts: Mapping[Value, Value]) -> None:
        super().__init__({})
        self.nest, self.casts, self.b = nest, casts, Builder().move_before(nest)
        self._floors, self._ceilings = dict[Number, int](), dict[Number, int]()

    def test(self) -> Value:
        floors = (number >= least for number, least in self._floors.items())
        ceilings = (number <= most for number, most in self._ceilings.items())
        return value_of(self.b, all_of(*floors, *ceilings))

    def _compute(self, value: Value, depth: int) -> Range | None:
        if is_testable(value, self.nest):
            return self._require((lift(self.b, value),) * 2)
        if value in self.casts and isinstance(op := value.op, arith.IndexConversion):
            found = self.of(self.casts[value], depth)
            return self._require(found, *limits_of(op.source.type, op.signed))
        return self._require(super()._compute(value, depth))

    def _are_natural(self, loop: For) -> bool:
        return all(self._require(self.of(each), least=0) for each in loop.operands[:3])

    def _require(
        self, found: Range | None, least: int = -_LARGEST, most: int = _LARGEST
    ) -> Range | None:
        """Add to the test that the range is within these limits. None if it plainly is not."""
        if not found:
            return None
        low, high = found
        if (isinstance(low, int) and low < least) or (isinstance(high, int) and high > most):
            return None
        if isinstance(low, Number):
            self._floors[low] = max(least, self._floors.get(low, least))
        if isinstance(high, Number):
            self._ceilings[high] = min(most, self._ceilings.get(high, most))
        return found


def combine_ranges(op: Op, x: Range, y: Range) -> Range | None:
    """Gives the range of an op's result from those of its operands, if it does not wrap."""
    match op:
        case arith.AddI():
            return x[0] + y[0], x[1] + y[1]
        case arith.SubI():
            return x[0] - y[1], x[1] - y[0]
        case arith.MulI():
            corners = [p * q for p in dict.fromkeys(x) for q in dict.fromkeys(y)]
            return reduce(minimum, corners), reduce(maximum, corners)
        case arith.MinSI() | arith.MaxSI():
            extreme = minimum if isinstance(op, arith.MinSI) else maximum
            return extreme(x[0], y[0]), extreme(x[1], y[1])
        case arith.DivSI() | arith.FloorDivSI() | arith.CeilDivSI() if (op.rhs.as_int or 0) > 0:
            return minimum(x[0], 0), maximum(x[1], 0)
    return None
