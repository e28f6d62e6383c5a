"""Tests, made before a loop, which show that a condition holds in all of its iterations.

A test that fails shows nothing, so ranges may be too wide. They are computed in 128 bits, and a
test also demands that each fits its own type: the program's arithmetic then does not wrap.
"""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

from minimlir.dialects import arith, scf
from minimlir.ir import I64, INDEX, IntegerType, Op, Value
from minimlir.ir.types import IntegerLike, bit_width

from .numbers import Checker

_WIDE = IntegerType(128)
_DEEPEST = 40


class Interval(NamedTuple):
    low: Value
    high: Value
    given: tuple[Value, ...] = ()
    """The flags that must be true for it to hold."""


def _point(value: Value) -> Interval:
    return Interval(value, value)


class Prover:
    """Adds its ops before `loop`."""

    def __init__(self, loop: Op) -> None:
        self.b = Checker().move_before(loop)
        self._inside = set(loop.walk())
        self._intervals: dict[Value, Interval | None] = {}

    def _varies(self, value: Value) -> bool:
        return (value.op or value.block.parent) in self._inside

    def prove(self, flag: Value, depth: int = 0) -> Value | None:
        """A flag that implies `flag` throughout the loop, if one can be found."""
        b, op = self.b, flag.op
        if not self._varies(flag):
            return flag
        if isinstance(op, arith.OrI) and depth < _DEEPEST:
            # The first side is the condition itself. The other makes it moot, which is rare.
            main, moot = (self.prove(side, depth + 1) for side in op.operands)
            return b.any_of([main, moot]) if main and moot else main
        if not isinstance(op, arith.CmpI):
            return None
        lhs, rhs = self._interval(op.lhs, depth), self._interval(op.rhs, depth)
        if not lhs or not rhs:
            return None
        if op.predicate in ("slt", "sle"):
            holds = self._compare(op.predicate, lhs.high, rhs.low)
        elif op.predicate in ("sgt", "sge"):
            holds = self._compare(op.predicate, lhs.low, rhs.high)
        elif op.predicate == "ne":
            holds = b.any_of(
                self._compare("slt", x.high, y.low) for x, y in ((lhs, rhs), (rhs, lhs))
            )
        else:
            return None
        return b.all_of([holds, *lhs.given, *rhs.given])

    def _compare(self, predicate: str, lhs: Value, rhs: Value) -> Value:
        return self.b.fold(arith.CmpI(predicate, lhs, rhs))

    def _wide(self, number: int) -> Value:
        return self.b.constant(number, _WIDE)

    def _interval(self, value: Value, depth: int) -> Interval | None:
        """Of the value read as signed."""
        if value not in self._intervals:
            type = value.type
            is_small = isinstance(type, IntegerLike) and type.width <= 64 and depth < _DEEPEST
            self._intervals[value] = self._find(value, depth + 1) if is_small else None
        return self._intervals[value]

    def _find(self, value: Value, depth: int) -> Interval | None:
        b, op = self.b, value.op
        if (known := value.as_int) is not None:
            return _point(self._wide(known))
        if not self._varies(value):
            cast = arith.IndexCast if value.type is INDEX else arith.ExtSI
            return _point(b.emit(cast(value, returns=_WIDE)))
        if op is None:
            loop = value.block.parent
            is_counter = isinstance(loop, scf.For) and value is loop.induction
            return self._counter(loop, depth) if isinstance(loop, scf.For) and is_counter else None
        if most := _natural_limit(op):
            return Interval(self._wide(0), self._wide(most))
        if not isinstance(op, _FOLLOWED):
            return None
        parts = [*filter(None, (self._interval(each, depth) for each in op.operands))]
        found = self._apply(op, *parts) if len(parts) == len(op.operands) else None
        if not found:
            return None
        limit = 2 ** (bit_width(value.type) - 1)
        fits = (
            self._compare("sge", found.low, self._wide(-limit)),
            self._compare("slt", found.high, self._wide(limit)),
        )
        given = [*found.given, *fits, *(flag for part in parts for flag in part.given)]
        return found._replace(given=(b.all_of(given),))

    def _apply(self, op: Op, x: Interval, y: Interval | None = None) -> Interval | None:
        b = self.b
        if y is None:
            return x  # A cast keeps the signed value, if that fits.
        if isinstance(op, arith.SubI):
            return Interval(b.fold(arith.SubI(x.low, y.high)), b.fold(arith.SubI(x.high, y.low)))
        if isinstance(op, arith.MulI):
            factors = [dict.fromkeys(each[:2]) for each in (x, y)]
            ends = [b.fold(arith.MulI(p, q)) for p in factors[0] for q in factors[1]]
            low = reduce(lambda p, q: b.fold(arith.MinSI(p, q)), ends)
            return Interval(low, reduce(lambda p, q: b.fold(arith.MaxSI(p, q)), ends))
        if not isinstance(op, arith.Division):
            assert isinstance(op, arith.IntBinary)
            return Interval(b.fold(type(op)(x.low, y.low)), b.fold(type(op)(x.high, y.high)))
        zero, one = self._wide(0), self._wide(1)
        given = self._compare("sge", x.low, zero), self._compare("sgt", y.low, zero)
        if isinstance(op, arith.RemSI | arith.RemUI):
            return Interval(zero, b.fold(arith.SubI(y.high, one)), given)
        return Interval(self._divide(x.low, y.high), self._divide(x.high, y.low), given)

    def _divide(self, lhs: Value, rhs: Value) -> Value:
        """For naturals of 64 bits. Given others it gives nonsense, but does not trap."""
        b = self.b
        lhs, rhs = (b.fold(arith.TruncI(each, returns=I64)) for each in (lhs, rhs))
        quotient = b.fold(arith.DivUI(lhs, b.fold(arith.MaxUI(rhs, b.constant(1, I64)))))
        return b.fold(arith.ExtSI(quotient, returns=_WIDE))

    def _counter(self, loop: scf.For, depth: int) -> Interval | None:
        b = self.b
        lower, upper, step = (self._interval(each, depth) for each in loop.operands[:3])
        if loop.unsigned or not (lower and upper and step):
            return None
        last = b.fold(arith.SubI(upper.high, self._wide(1)))
        given = [*lower.given, *upper.given, *step.given]
        if loop.step.as_int != 1:
            if lower.low is lower.high and step.low is step.high:
                steps = self._divide(b.fold(arith.SubI(last, lower.low)), step.low)
                reached = b.fold(arith.AddI(b.fold(arith.MulI(steps, step.low)), lower.low))
                given.append(self._compare("sge", steps, self._wide(0)))
                last = b.fold(arith.MinSI(reached, last))
            limit = self._wide(2 ** (bit_width(loop.step.type) - 1))
            given.append(self._compare("slt", b.fold(arith.AddI(last, step.high)), limit))
        return Interval(lower.low, last, (b.all_of(given),))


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
