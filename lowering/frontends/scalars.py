"""Scalars of any element type with Python's operators, which mean what they do in XLA."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from minimlir.dialects import arith
from minimlir.dialects.linalg.scalars import convert
from minimlir.ir import F32, F64, I1, Builder, FloatType, IntegerType, Invalid, Op, Type, Value
from minimlir.ir.registry import find_op
from minimlir.ir.types import ComplexType, bit_width
from minimlir.lowering.builders.constants import reinterpret_sign, signless

_OPS = {  # For floats, complex numbers, signed integers, unsigned integers and booleans.
    "add": "arith.addf complex.add arith.addi arith.addi arith.ori",
    "subtract": "arith.subf complex.sub arith.subi arith.subi -",
    "multiply": "arith.mulf complex.mul arith.muli arith.muli arith.andi",
    "divide": "arith.divf complex.div arith.divsi arith.divui -",
    "remainder": "arith.remf - arith.remsi arith.remui -",
    "maximum": "arith.maximumf - arith.maxsi arith.maxui arith.ori",
    "minimum": "arith.minimumf - arith.minsi arith.minui arith.andi",
    "power": "math.powf complex.pow math.ipowi - -",
    "negate": "arith.negf complex.neg - - -",
    "abs": "math.absf complex.abs math.absi - -",
}
_PREDICATES = {"EQ": "oeq eq eq", "NE": "une ne ne"}  # For floats, signed and unsigned integers.
_PREDICATES |= {p.upper(): f"o{p} s{p} u{p}" for p in ("lt", "le", "gt", "ge")}


def _binary(name: str, swap: bool = False) -> Callable[[Scalar, Scalar | complex], Scalar]:
    return lambda x, y: x.like(y).apply(name, x) if swap else x.apply(name, y)


def _comparison(direction: str) -> Callable[[Scalar, Scalar | complex], Scalar]:
    return lambda x, y: x.compare(direction, y)


class Scalar:
    """`value` is signless, and `type` may say more. A Python number stands for a constant."""

    def __init__(self, b: Builder, value: Value, type: Type | None = None) -> None:
        self.b, self.type = b, type or value.type
        self.value = reinterpret_sign(b, value, signless(value.type))

    @classmethod
    def constant(cls, b: Builder, number: complex, type: Any) -> Scalar:
        if not isinstance(type, ComplexType):
            return cls(b, b.constant(number.real, signless(type)), type)
        return cls.constant(b, number.real, type.part).plus_i(number.imag)

    @property
    def typed(self) -> Value:
        return reinterpret_sign(self.b, self.value, self.type)

    @property
    def is_float(self) -> bool:
        return isinstance(self.type, FloatType)

    @property
    def is_complex(self) -> bool:
        return isinstance(self.type, ComplexType)

    @property
    def is_unsigned(self) -> bool:
        return self.type is I1 or str(self.type).startswith("u")

    @property
    def width(self) -> int:
        return bit_width(self.type)

    def like(self, other: Scalar | complex) -> Scalar:
        return other if isinstance(other, Scalar) else Scalar.constant(self.b, other, self.type)

    def apply(self, name: str, *others: Scalar | complex) -> Scalar:
        """An op by its whole name, one of `_OPS`, or a function of math and complex."""
        given = [self, *map(self.like, others)]
        kinds = self.is_float, self.is_complex, not self.is_unsigned, self.type is not I1, True
        family = "complex" if self.is_complex else "math"
        chosen = _OPS[name].split()[kinds.index(True)] if name in _OPS else name
        kind: Any = find_op(chosen if "." in chosen else f"{family}.{chosen}")
        if not kind or any(each.type is not self.type for each in given):
            raise Invalid(f"cannot compute '{name}' on {' and '.join(str(x.type) for x in given)}")
        made = self.b.fold(kind(*(each.value for each in given)))
        return Scalar(self.b, made, self.type if made.type is self.value.type else made.type)

    __add__ = __radd__ = _binary("add")
    __mul__ = __rmul__ = _binary("multiply")
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", swap=True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", swap=True)
    __and__, __or__, __xor__ = map(_binary, ("arith.andi", "arith.ori", "arith.xori"))
    __lshift__, __rshift__ = _binary("arith.shli"), _binary("arith.shrui")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("LT", "LE", "GT", "GE"))
    equals, differs = _comparison("EQ"), _comparison("NE")

    def __neg__(self) -> Scalar:
        return self.apply("negate") if self.is_float or self.is_complex else 0 - self

    def __abs__(self) -> Scalar:
        return self if self.is_unsigned else self.apply("abs")

    def __invert__(self) -> Scalar:
        return self ^ -1

    def compare(self, direction: str, other: Scalar | complex) -> Scalar:
        other = self.like(other)
        if self.is_complex:  # In lexicographic order.
            real, imaginary = (
                self.re.compare(direction, other.re),
                self.im.compare(direction, other.im),
            )
            return self.re.equals(other.re).select(imaginary, real)
        predicate = _PREDICATES[direction].split()[0 if self.is_float else 1 + self.is_unsigned]
        kind = arith.CmpF if self.is_float else arith.CmpI
        return Scalar(self.b, self.b.fold(kind(predicate, self.value, other.value)))

    def select(self, then: Scalar | complex, otherwise: Scalar) -> Scalar:
        chosen = arith.Select(self.value, otherwise.like(then).value, otherwise.value)
        return Scalar(self.b, self.b.fold(chosen), otherwise.type)

    @property
    def re(self) -> Scalar:
        return self.apply("re") if self.is_complex else self

    @property
    def im(self) -> Scalar:
        return self.apply("im") if self.is_complex else self.like(0)

    def plus_i(self, imaginary: Scalar | float) -> Scalar:
        parts = self.value, self.like(imaginary).value
        return Scalar(
            self.b, self.b.emit(Op.named("complex.create")(*parts, returns=ComplexType(self.type)))
        )

    def conjugate(self) -> Scalar:
        return self.apply("conj") if self.is_complex else self

    def bitcast(self, type: Type | None = None) -> Scalar:
        """By default, to the signed integer of its width."""
        type = type or IntegerType(self.width)
        return Scalar(self.b, self.b.fold(arith.Bitcast(self.value, returns=signless(type))), type)

    def in_total_order(self) -> Scalar:
        """An integer that orders floats from -NaN through -0 and 0 to NaN."""
        if not self.is_float:
            return self
        bits = self.bitcast()
        return bits ^ (bits.apply("arith.shrsi", self.width - 1) >> 1)

    def to(self, type: Any) -> Scalar:
        """A float saturates at the ends of an integer's range, and NaN becomes 0."""
        if type is self.type:
            return self
        if isinstance(type, ComplexType):
            return self.re.to(type.part).plus_i(self.im.to(type.part))
        if type is I1 or self.is_complex:
            return self.differs(0) if type is I1 else self.re.to(type)
        goes_by_f32 = not isinstance(type, FloatType) or bit_width(type) == self.width
        if self.is_float and self.width < 32 and goes_by_f32:
            return self.to(F32).to(type)
        is_unsigned = str(type).startswith("u") if self.is_float else self.is_unsigned
        made = Scalar(self.b, convert(self.b, self.value, signless(type), is_unsigned), type)
        if not self.is_float or made.is_float:
            return made
        limit = 1 << made.width - (not is_unsigned)
        least = 0 if is_unsigned else -limit
        bounded = (self >= limit).select(limit - 1, (self <= least).select(least, made))
        return self.differs(self).select(0, bounded)

    def widened(self, type: FloatType = F64) -> Scalar:
        """In a type at least that wide, in which a formula's roundings do not show."""
        return self.to(type) if self.is_float and self.width < type.width else self

    def polynomial(self, *coefficients: float) -> Scalar:
        """From the highest power down."""
        total = self.like(coefficients[0])
        for coefficient in coefficients[1:]:
            total = total * self + coefficient
        return total

    def is_infinite(self) -> Scalar:
        return abs(self).equals(math.inf)
