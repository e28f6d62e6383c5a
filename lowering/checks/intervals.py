"""Tests, made before a loop, which show that a condition holds in all of its iterations.

A test that fails shows nothing, so ranges may be too wide. They are computed in 128 bits, and a
test also demands that each fits its own type: the program's arithmetic then does not wrap.
"""

from __future__ import annotations

from typing import NamedTuple

from minimlir.dialects import arith, scf
from minimlir.dialects.arith.casts import limits_of
from minimlir.ir import I64, INDEX, Builder, IntegerType, Op, Value
from minimlir.ir.types import IntegerLike, bit_width
from minimlir.lowering.analysis.nests import bounds, loop_of
from minimlir.lowering.builders.numbers import (
    Index,
    Number,
    Test,
    all_of,
    any_of,
    as_test,
    lift,
    minimum,
    value_of,
)
from minimlir.lowering.builders.ranges import Range, combine_ranges

_WIDE = IntegerType(128)
_DEEPEST = 40


class _RangeFact(NamedTuple):
    """That a value stays in a range throughout the loop."""

    range: Range
    given: Test = True
    """What must be true for it to hold."""


class Prover:
    """Range analysis that emits its bounds as ops before `loop`."""

    def __init__(self, loop: Op) -> None:
        self.b = Builder().move_before(loop)
        self._inside = set(loop.walk())
        self._proofs: dict[Value, Test] = {}
        self._claims: dict[Value, _RangeFact | None] = {}

    def _varies(self, value: Value) -> bool:
        return (value.op or value.block.parent) in self._inside

    def prove(self, flag: Value, depth: int = 0) -> Test:
        """A test that implies `flag` throughout the loop. It is False if none can be found."""
        if flag not in self._proofs:
            self._proofs[flag] = depth < _DEEPEST and self._prove(flag, depth + 1)
        return self._proofs[flag]

    def _prove(self, flag: Value, depth: int) -> Test:
        op = flag.op
        if not self._varies(flag):
            return as_test(self.b, flag)
        if isinstance(op, arith.OrI):
            # As in `in_bounds or is_empty`: the right side is rare, so it never suffices alone.
            main = self.prove(op.lhs, depth)
            return main is not False and any_of(main, self.prove(op.rhs, depth))
        if not isinstance(op, arith.CmpI):
            return False
        lhs, rhs = self._claim(op.lhs, depth), self._claim(op.rhs, depth)
        if not lhs or not rhs:
            return False
        if op.predicate in ("sgt", "sge"):
            lhs, rhs = rhs, lhs
        (x_low, x_high), (y_low, y_high) = lhs.range, rhs.range
        if op.predicate in ("slt", "sgt"):
            holds = x_high < y_low
        elif op.predicate in ("sle", "sge"):
            holds = x_high <= y_low
        else:
            holds = op.predicate == "ne" and any_of(x_high < y_low, y_high < x_low)
        return all_of(holds, lhs.given, rhs.given)

    def _claim(self, value: Value, depth: int) -> _RangeFact | None:
        """About the value read as signed."""
        if value not in self._claims:
            type = value.type
            is_small = isinstance(type, IntegerLike) and 0 < type.width <= 64 and depth < _DEEPEST
            self._claims[value] = self._find(value, depth + 1) if is_small else None
        return self._claims[value]

    def _find(self, value: Value, depth: int) -> _RangeFact | None:
        b, op = self.b, value.op
        if (known := value.as_int) is not None:
            return _RangeFact((known, known))
        if not self._varies(value):
            cast = arith.IndexCast if value.type is INDEX else arith.ExtSI
            point = Number(b.emit(cast(value, returns=_WIDE)), b)
            return _RangeFact((point, point))
        if op is None:
            loop = loop_of(value)
            return self._counter(loop, depth) if isinstance(loop, scf.For) else None
        if most := _natural_limit(op):
            return _RangeFact((0, most))
        if not isinstance(op, _FOLLOWED):
            return None
        parts = [*filter(None, (self._claim(each, depth) for each in op.operands))]
        if len(parts) < len(op.operands):
            return None
        range, given = self._apply(op, *(part.range for part in parts))
        least, most = limits_of(value.type, signed=True)
        fits = range[0] >= least, range[1] <= most
        given = all_of(given, *fits, *(part.given for part in parts))
        return None if given is False else _RangeFact(range, given)

    def _apply(self, op: Op, x: Range, y: Range | None = None) -> _RangeFact:
        if y is None:
            return _RangeFact(x)  # A cast keeps the signed value, if that fits.
        if not isinstance(op, arith.Division) and (found := combine_ranges(op, x, y)):
            return _RangeFact(found)
        given = all_of(x[0] >= 0, y[0] > 0)
        if isinstance(op, arith.RemSI | arith.RemUI):
            return _RangeFact((0, y[1] - 1), given)
        return _RangeFact((self._divide(x[0], y[1]), self._divide(x[1], y[0])), given)

    def _divide(self, x: Index, y: Index) -> Index:
        """For naturals of 64 bits. Given others it gives nonsense, but does not trap."""
        b = self.b
        lhs, rhs = (b.fold(arith.TruncI(value_of(b, n, _WIDE), returns=I64)) for n in (x, y))
        quotient = b.fold(arith.DivUI(lhs, b.fold(arith.MaxUI(rhs, b.constant(1, I64)))))
        return lift(b, b.fold(arith.ExtSI(quotient, returns=_WIDE)))

    def _counter(self, loop: scf.For, depth: int) -> _RangeFact | None:
        claims = [*filter(None, (self._claim(each, depth) for each in bounds(loop)))]
        if loop.unsigned or len(claims) < 3:
            return None
        (first, latest_first), (_, end), (step, longest_step) = (claim.range for claim in claims)
        last = end - 1
        given = [claim.given for claim in claims]
        if loop.step.as_int != 1:
            if first == latest_first and step == longest_step:
                steps = self._divide(last - first, step)
                given.append(steps >= 0)
                last = minimum(steps * step + first, last)
            given.append(last + longest_step <= limits_of(loop.step.type, signed=True)[1])
        return _RangeFact((first, last), all_of(*given))


_FOLLOWED = (
    *(arith.AddI, arith.SubI, arith.MulI, arith.MinSI, arith.MaxSI),
    *(arith.DivSI, arith.DivUI, arith.FloorDivSI, arith.RemSI, arith.RemUI),
    *(arith.IndexCast, arith.ExtSI, arith.TruncI),
)


def _natural_limit(op: Op) -> int | None:
    """The most that the op can give, if it gives a small natural whatever its operand."""
    if isinstance(op, arith.IndexCastUI | arith.ExtUI):
        width = bit_width(op.operands[0].type)
        return 2**width - 1 if width <= 8 and width < bit_width(op.result.type) else None
    if isinstance(op, arith.AndI | arith.RemUI) and (known := op.rhs.as_int or 0) > 0:
        return known - isinstance(op, arith.RemUI)
    return None
