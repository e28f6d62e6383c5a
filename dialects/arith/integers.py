"""Integer arithmetic. Integers have no sign of their own: each op says how it reads them."""

from __future__ import annotations

import operator

from minimlir.ir import Folded, Value, operand, result
from minimlir.ir.constraints import bools_like, same_as
from minimlir.ir.traits import COMMUTATIVE
from minimlir.ir.types import bit_width

from .constants import equals, filled, int_of
from .families import INTEGERS, Binary, ExactBinary, IntBinary, OnIntegers, OverflowingBinary


def other_operand(value: Value, kind: type[Binary], known: Value) -> Value | None:
    """`x`, if the value is `kind(x, known)` or `kind(known, x)`."""
    op = value.producer(kind)
    if op is None or known not in op.operands:
        return None
    return op.lhs if op.rhs is known else op.rhs


def inverted(value: Value) -> Value | None:
    """`x`, if the value is `~x`."""
    xor = value.producer(XOrI)
    return xor.lhs if xor and equals(xor.rhs, -1) else None


class AddI(OverflowingBinary, name="arith.addi", traits=COMMUTATIVE):
    """The sum."""

    compute = staticmethod(operator.add)

    def simplify(self) -> Folded:
        """x + 0 = x;  (x - y) + y = x"""
        for first, second in (self.lhs, self.rhs), (self.rhs, self.lhs):
            if (difference := first.producer(SubI)) and difference.rhs is second:
                return difference.lhs
        return self.lhs if equals(self.rhs, 0) else None


class SubI(OverflowingBinary, name="arith.subi"):
    """The difference."""

    compute = staticmethod(operator.sub)

    def simplify(self) -> Folded:
        """x - x = 0;  x - 0 = x;  x - (x - y) = y;  (x + y) - y = x"""
        if self.lhs is self.rhs:
            return filled(0, self.out.type)
        if equals(self.rhs, 0):
            return self.lhs
        if (inner := self.rhs.producer(SubI)) and inner.lhs is self.lhs:
            return inner.rhs
        return other_operand(self.lhs, AddI, self.rhs)


class MulI(OverflowingBinary, name="arith.muli", traits=COMMUTATIVE):
    """The low half of the product."""

    compute = staticmethod(operator.mul)

    def simplify(self) -> Folded:
        """x * 0 = 0;  x * 1 = x"""
        return self.rhs if equals(self.rhs, 0) else self.lhs if equals(self.rhs, 1) else None


class Division(IntBinary):
    """Undefined for a divisor of 0 and, if signed, for the lowest number divided by -1."""

    def divide(self, a: int, b: int, /) -> int:
        raise NotImplementedError

    def compute(self, a: int, b: int) -> int | None:
        if not b:
            return None
        exact = self.divide(a, b)
        return None if self.signed and exact == 2 ** (bit_width(self.out.type) - 1) else exact

    def simplify(self) -> Folded:
        """x / 1 = x;  (x * y) / y = x, if the product does not wrap"""
        if equals(self.rhs, 1):
            return self.lhs
        product = self.lhs.producer(MulI)
        if product and ("nsw" if self.signed else "nuw") in product.overflow:
            return other_operand(self.lhs, MulI, self.rhs)
        return None

    def is_speculatable(self) -> bool:
        return int_of(self.rhs) not in ((None, 0, -1) if self.signed else (None, 0))


def _truncated_quotient(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


class DivUI(Division, ExactBinary, name="arith.divui"):
    """The unsigned quotient, rounded down."""

    signed = False
    divide = staticmethod(operator.floordiv)


class DivSI(Division, ExactBinary, name="arith.divsi"):
    """The signed quotient, rounded towards zero."""

    signed = True
    divide = staticmethod(_truncated_quotient)


class CeilDivUI(Division, name="arith.ceildivui"):
    """The unsigned quotient, rounded up."""

    signed = False

    def divide(self, a: int, b: int) -> int:
        return -(-a // b)


class CeilDivSI(Division, name="arith.ceildivsi"):
    """The signed quotient, rounded up."""

    signed = True

    def divide(self, a: int, b: int) -> int:
        return -(-a // b)


class FloorDivSI(Division, name="arith.floordivsi"):
    """The signed quotient, rounded down."""

    signed = True
    divide = staticmethod(operator.floordiv)


class Remainder(Division):
    def divide(self, a: int, b: int) -> int:
        return a - b * _truncated_quotient(a, b)

    def simplify(self) -> Folded:
        """x % 1 = 0"""
        return filled(0, self.out.type) if equals(self.rhs, 1) else None


class RemUI(Remainder, name="arith.remui"):
    """The unsigned remainder."""

    signed = False


class RemSI(Remainder, name="arith.remsi"):
    """The signed remainder, which has the sign of the dividend."""

    signed = True


class Lattice(IntBinary, traits=COMMUTATIVE):
    """`x op x = x`. One constant leaves `x` as it is, and its complement wins over any `x`."""

    @staticmethod
    def neutral(width: int) -> int:
        raise NotImplementedError

    def simplify(self) -> Folded:
        neutral = self.neutral(bit_width(self.out.type))
        if self.lhs is self.rhs or equals(self.rhs, neutral):
            return self.lhs
        return self.rhs if equals(self.rhs, ~neutral) else None


class Mask(Lattice):
    def simplify(self) -> Folded:
        """x & ~x = 0;  x & (x & y) = x & y;  and likewise for |"""
        for first, second in (self.lhs, self.rhs), (self.rhs, self.lhs):
            if inverted(second) is first:
                return filled(~self.neutral(bit_width(first.type)), first.type)
            if other_operand(second, type(self), first):
                return second
        return super().simplify()


class AndI(Mask, name="arith.andi"):
    """Bitwise and."""

    neutral = staticmethod(lambda width: -1)
    compute = staticmethod(operator.and_)


class OrI(Mask, name="arith.ori"):
    """Bitwise or."""

    neutral = staticmethod(lambda width: 0)
    compute = staticmethod(operator.or_)


class MaxSI(Lattice, name="arith.maxsi"):
    """The signed maximum."""

    neutral = staticmethod(lambda width: -1 << width >> 1)

    def compute(self, a: int, b: int) -> int:
        return max(a, b)


class MinSI(Lattice, name="arith.minsi"):
    """The signed minimum."""

    neutral = staticmethod(lambda width: ~(-1 << width >> 1))

    def compute(self, a: int, b: int) -> int:
        return min(a, b)


class MaxUI(Lattice, name="arith.maxui"):
    """The unsigned maximum."""

    signed = False
    neutral = staticmethod(lambda width: 0)

    def compute(self, a: int, b: int) -> int:
        return max(a, b)


class MinUI(Lattice, name="arith.minui"):
    """The unsigned minimum."""

    signed = False
    neutral = staticmethod(lambda width: -1)

    def compute(self, a: int, b: int) -> int:
        return min(a, b)


class XOrI(IntBinary, name="arith.xori", traits=COMMUTATIVE):
    """Bitwise exclusive or."""

    compute = staticmethod(operator.xor)

    def simplify(self) -> Folded:
        """x ^ 0 = x;  x ^ x = 0;  (x ^ y) ^ y = x"""
        if equals(self.rhs, 0):
            return self.lhs
        if self.lhs is self.rhs:
            return filled(0, self.out.type)
        return other_operand(self.lhs, XOrI, self.rhs) or other_operand(self.rhs, XOrI, self.lhs)


class Shift(IntBinary):
    """A shift by the type's width or more gives poison."""

    def shift(self, a: int, count: int, /) -> int:
        return a >> count

    def compute(self, a: int, b: int) -> int | None:
        return self.shift(a, b) if 0 <= b < bit_width(self.out.type) else None

    def simplify(self) -> Folded:
        return self.lhs if equals(self.rhs, 0) else None


class ShLI(Shift, OverflowingBinary, name="arith.shli"):
    """Shifts left."""

    shift = staticmethod(operator.lshift)


class ShRUI(Shift, ExactBinary, name="arith.shrui"):
    """Shifts right, filling with zeros."""

    signed = False


class ShRSI(Shift, ExactBinary, name="arith.shrsi"):
    """Shifts right, filling with the sign."""


class AddUIExtended(OnIntegers, name="arith.addui_extended", traits=COMMUTATIVE):
    """The sum, and whether it carried."""

    lhs: Value = operand(INTEGERS)
    rhs: Value = operand(same_as("lhs"))
    sum: Value = result(same_as("lhs"), hint="sum")
    carry: Value = result(bools_like("lhs"), hint="overflow")
    syntax = "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($carry)"
    signed = False

    def compute(self, a: int, b: int) -> tuple[int, int]:
        return a + b, (a + b) >> bit_width(self.sum.type)

    def simplify(self) -> Folded:
        """x + 0 = x, with no carry"""
        false = equals(self.rhs, 0) and filled(0, self.carry.type)
        return [self.lhs, false] if false else None


class MulExtended(OnIntegers, traits=COMMUTATIVE):
    lhs: Value = operand(INTEGERS)
    rhs: Value = operand(same_as("lhs"))
    low: Value = result(same_as("lhs"), hint="low")
    high: Value = result(same_as("lhs"), hint="high")
    syntax = "$lhs `,` $rhs attr-dict `:` type($lhs)"

    def compute(self, a: int, b: int) -> tuple[int, int]:
        return a * b, (a * b) >> bit_width(self.low.type)

    def simplify(self) -> Folded:
        """x * 0 = (0, 0);  unsigned, x * 1 = (x, 0)"""
        zero = filled(0, self.high.type)
        if zero and equals(self.rhs, 0):
            return [zero, zero]
        return [self.lhs, zero] if zero and not self.signed and equals(self.rhs, 1) else None


class MulSIExtended(MulExtended, name="arith.mulsi_extended"):
    """Both halves of the signed product."""

    signed = True


class MulUIExtended(MulExtended, name="arith.mului_extended"):
    """Both halves of the unsigned product."""

    signed = False
