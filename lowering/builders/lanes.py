"""Scalars or vectors with Python's operators, so that a formula reads as one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from minimlir.dialects import arith, math
from minimlir.ir import Builder, FloatType, IntegerType, Op, Type, Value
from minimlir.ir.floats import FloatFormat
from minimlir.ir.types import element_type, with_element


def _operator(kind: Callable[[Value, Value], Op]) -> Callable[[Lanes, Lanes | float], Lanes]:
    return lambda self, other: self.apply(kind, other)


def _comparison(predicate: str) -> Callable[[Lanes, Lanes | float], Lanes]:
    return _operator(lambda lhs, rhs: arith.CmpF(predicate, lhs, rhs))


@dataclass(frozen=True)
class Lanes:
    """Floats of type `real`, their bits, or a truth about each. Every operation emits an op.

    A Python number stands for a splat. No op has fastmath flags, so each rounds as it is written.
    """

    b: Builder
    value: Value
    real: FloatType
    has_fma: bool = False

    @property
    def format(self) -> FloatFormat:
        return self.real.format

    def lift(self, other: Lanes | float) -> Lanes:
        if isinstance(other, Lanes):
            return other
        return replace(self, value=self.b.constant(other, self.value.type))

    def apply(self, kind: Callable[..., Op], *others: Lanes | float) -> Lanes:
        op = kind(self.value, *(self.lift(other).value for other in others))
        return replace(self, value=self.b.emit(op))

    def __add__(self, other: Lanes | float) -> Lanes:
        return self.apply(arith.AddF if self.is_float() else arith.AddI, other)

    def __sub__(self, other: Lanes | float) -> Lanes:
        return self.apply(arith.SubF if self.is_float() else arith.SubI, other)

    def __rsub__(self, other: float) -> Lanes:
        return self.lift(other) - self

    def __rtruediv__(self, other: float) -> Lanes:
        return self.lift(other) / self

    def __neg__(self) -> Lanes:
        return self.apply(arith.NegF)

    def __abs__(self) -> Lanes:
        return self.apply(math.AbsF)

    __mul__ = _operator(arith.MulF)
    __truediv__ = _operator(arith.DivF)
    __and__ = _operator(arith.AndI)
    __or__ = _operator(arith.OrI)
    __xor__ = _operator(arith.XOrI)
    __lshift__ = _operator(arith.ShLI)
    __rshift__ = _operator(arith.ShRSI)
    __lt__ = _comparison("olt")
    __gt__ = _comparison("ogt")
    equals = _comparison("oeq")
    with_sign_of = _operator(math.CopySign)

    def is_odd(self) -> Lanes:
        return (self & 1).apply(lambda lhs, rhs: arith.CmpI("ne", lhs, rhs), 0)

    def bits(self) -> Lanes:
        return self._bitcast(IntegerType(self.real.width))

    def floats(self) -> Lanes:
        return self._bitcast(self.real)

    def converted(self, real: FloatType) -> Lanes:
        if real is self.real:
            return self
        kind = arith.ExtF if real.width > self.real.width else arith.TruncF
        op = kind(self.value, returns=with_element(self.value.type, real))
        return replace(self, value=self.b.emit(op), real=real)

    def at_most(self, limit: float) -> Lanes:
        """NaN stays NaN."""
        bound = self.lift(limit)
        return where(self > bound, bound, self)

    def polynomial(self, table: Mapping[Type, Sequence[float]]) -> Lanes:
        """By Horner's rule."""
        *lower, highest = table[self.real]
        total = self.lift(highest)
        for coefficient in reversed(lower):
            total = multiply_add(total, self, coefficient)
        return total

    def is_float(self) -> bool:
        return element_type(self.value.type) is self.real

    def _bitcast(self, element: Type) -> Lanes:
        type = with_element(self.value.type, element)
        return self.apply(lambda value: arith.Bitcast(value, returns=type))


def multiply_add(a: Lanes, b: Lanes | float, c: Lanes | float) -> Lanes:
    """`a * b + c`, rounded once if the target can."""
    return a.apply(math.Fma, b, c) if a.has_fma else a * b + c


def where(condition: Lanes, then: Lanes | float, otherwise: Lanes) -> Lanes:
    chosen = condition.apply(arith.Select, otherwise.lift(then), otherwise)
    return replace(otherwise, value=chosen.value)
