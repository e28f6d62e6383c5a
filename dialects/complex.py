"""The complex dialect: arithmetic and functions on one complex number at a time."""

from __future__ import annotations

from minimlir.dialects.arith.families import FASTMATH, FASTMATH_SYNTAX, NO_FLAGS
from minimlir.ir import I1, FloatAttr, FloatType, Folded, Op, Type, Value, operand, prop, result
from minimlir.ir.attributes import ArrayAttr, IntegerAttr
from minimlir.ir.constraints import FLOAT, SIGNLESS, Constraint, Derived, same_as
from minimlir.ir.declaration import define
from minimlir.ir.kinds import Kind
from minimlir.ir.traits import CONSTANT, PURE
from minimlir.ir.types import ComplexType, bit_width

COMPLEX = Constraint(
    "a complex number of floats",
    lambda type: isinstance(type, ComplexType) and isinstance(type.part, FloatType),
    ComplexType,
)
_ANY_COMPLEX = Constraint("complex", lambda type: isinstance(type, ComplexType), ComplexType)


def _part_of(source: str) -> Derived:
    return Derived(source, lambda type: type.part)


class Constant(Op, name="complex.constant", traits=PURE | CONSTANT):
    """A number, as its real and imaginary parts."""

    value: ArrayAttr = prop(Kind("a list of two numbers", ArrayAttr))
    out: Value[ComplexType] = result(_ANY_COMPLEX, hint="cst")
    syntax = "$value attr-dict `:` type($out)"

    def verify(self) -> None:
        part, numbers = self.out.type.part, (FloatAttr, IntegerAttr)
        if [isinstance(x, numbers) and x.type for x in self.value.items] != [part, part]:
            raise self.error(f"needs two numbers of type {part}, but has {self.value}")


class Create(Op, name="complex.create", traits=PURE):
    """The number with these real and imaginary parts."""

    real: Value = operand(_part_of("out"))
    imaginary: Value = operand(_part_of("out"))
    out: Value[ComplexType] = result(COMPLEX)
    syntax = "$real `,` $imaginary attr-dict `:` type($out)"

    def infer(self) -> Type:
        return ComplexType(self.real.type)

    def fold(self) -> Folded:
        """create(re(z), im(z)) = z"""
        real, imaginary = self.real.producer(Re), self.imaginary.producer(Im)
        return real.source if real and imaginary and real.source is imaginary.source else None


class Bitcast(Op, name="complex.bitcast", traits=PURE):
    """A complex number's bits as one scalar, or the reverse. The real part is the low half."""

    source: Value = operand(COMPLEX | FLOAT | SIGNLESS)
    out: Value = result(COMPLEX | FLOAT | SIGNLESS)
    syntax = "$source attr-dict `:` type($source) `to` type($out)"

    def verify(self) -> None:
        types = source, target = self.source.type, self.out.type
        halves = [bit_width(type.part) for type in types if isinstance(type, ComplexType)]
        wholes = [bit_width(type) for type in types if not isinstance(type, ComplexType)]
        if source is not target and wholes != [2 * half for half in halves]:
            raise self.error(f"needs a complex and a scalar as wide, not {source} and {target}")

    def fold(self) -> Folded:
        return self.source if self.source.type is self.out.type else None


class Fast(Op, traits=PURE):
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS, kw_only=True)


class Unary(Fast):
    source: Value[ComplexType] = operand(COMPLEX)
    out: Value = result(same_as("source"))
    syntax = f"$source {FASTMATH_SYNTAX} attr-dict `:` type($source)"


class Involution(Unary):
    def fold(self) -> Folded:
        """f(f(z)) = z"""
        inner = self.source.producer(type(self))
        return inner.source if inner else None


class Measure(Unary):
    out: Value = result(_part_of("source"))


class Part(Measure):
    def fold(self) -> Folded:
        position = isinstance(self, Im)
        if constant := self.source.producer(Constant):
            return constant.value.items[position]
        create = self.source.producer(Create)
        return create.operands[position] if create else None


class Re(Part, name="complex.re"):
    """The real part."""


class Im(Part, name="complex.im"):
    """The imaginary part."""


class Binary(Fast):
    lhs: Value[ComplexType] = operand(COMPLEX)
    rhs: Value = operand(same_as("lhs"))
    out: Value = result(same_as("lhs"))
    syntax = f"$lhs `,` $rhs {FASTMATH_SYNTAX} attr-dict `:` type($lhs)"


class PowI(Binary, name="complex.powi"):
    """A number to an integer power."""

    rhs: Value = operand(SIGNLESS)
    syntax = f"{Binary.syntax} `,` type($rhs)"


class Comparison(Op, traits=PURE):
    lhs: Value[ComplexType] = operand(COMPLEX)
    rhs: Value = operand(same_as("lhs"))
    out: Value = result(I1)
    syntax = "$lhs `,` $rhs attr-dict `:` type($lhs)"


Add = define("complex.add", Binary, "The sum.")
Sub = define("complex.sub", Binary, "The difference.")
Mul = define("complex.mul", Binary, "The product, from four products of the parts.")
Div = define("complex.div", Binary, "The quotient, by Smith's method.")
Pow = define("complex.pow", Binary, "`exp(rhs * log(lhs))`.")
Atan2 = define("complex.atan2", Binary, "`-i * log((rhs + i * lhs) / sqrt(lhs^2 + rhs^2))`.")
Eq = define("complex.eq", Comparison, "Whether both parts are equal.")
Neq = define("complex.neq", Comparison, "Whether a part differs, or is a NaN.")
Abs = define("complex.abs", Measure, "The distance from 0.")
Angle = define("complex.angle", Measure, "The angle from the positive real axis.")
Conj = define("complex.conj", Involution, "The number with its imaginary part negated.")
Neg = define("complex.neg", Involution, "The number with both parts negated.")
Sign = define("complex.sign", Unary, "`z / abs(z)`, or `z` if that is 0.")
for _name in ("cos", "exp", "expm1", "log", "log1p", "rsqrt", "sin", "sqrt", "tan", "tanh"):
    define(f"complex.{_name}", Unary, f"As `math.{_name}`, with C's branch cuts.")
