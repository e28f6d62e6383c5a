"""Arithmetic, comparisons and selection."""

from __future__ import annotations

from minimlir.ir import I1, Folded, Op, Value, VectorType, define, operand, prop, result
from minimlir.ir.constraints import bools_like, same_as
from minimlir.ir.interned import Show
from minimlir.ir.kinds import PRESENCE, Enum
from minimlir.ir.traits import COMMUTATIVE, NO_EFFECTS, PURE
from minimlir.ir.types import with_element

from .properties import NO_FLAGS, OVERFLOW, WithFastMath
from .types import FLOATS, INTEGERS, POINTERS, VALUE


class Binary(Op, traits=NO_EFFECTS):
    lhs: Value = operand(INTEGERS)
    rhs: Value = operand(same_as("lhs"))
    out: Value = result(same_as("lhs"))
    syntax = "$lhs `,` $rhs attr-dict `:` type($lhs)"


class Wrapping(Binary):
    overflow: frozenset[str] = prop(OVERFLOW, key="overflowFlags", default=NO_FLAGS)
    syntax = "$lhs `,` $rhs (`overflow` $overflow^)? attr-dict `:` type($lhs)"


class Truncating(Binary):
    exact: bool = prop(PRESENCE, key="isExact", default=False)
    syntax = f"(`exact` $exact^)? {Binary.syntax}"


class FloatBinary(Binary, WithFastMath, traits=PURE):
    lhs: Value = operand(FLOATS)


class Or(Binary, name="llvm.or", traits=PURE):
    """Bitwise or. `disjoint` promises that no bit is set in both operands."""

    disjoint: bool = prop(PRESENCE, key="isDisjoint", default=False)
    syntax = f"(`disjoint` $disjoint^)? {Binary.syntax}"


# Division can trap, so it is not speculatable.
Add: type[Wrapping] = define("llvm.add", Wrapping, "Integer sum.", PURE | COMMUTATIVE)
Sub: type[Wrapping] = define("llvm.sub", Wrapping, "Integer difference.", PURE)
Mul: type[Wrapping] = define("llvm.mul", Wrapping, "Integer product.", PURE | COMMUTATIVE)
Shl: type[Wrapping] = define("llvm.shl", Wrapping, "Shift left.", PURE)
UDiv: type[Truncating] = define("llvm.udiv", Truncating, "Unsigned quotient.")
SDiv: type[Truncating] = define("llvm.sdiv", Truncating, "Signed quotient, rounded towards zero.")
LShr: type[Truncating] = define("llvm.lshr", Truncating, "Shift right, filling with zeros.", PURE)
AShr: type[Truncating] = define("llvm.ashr", Truncating, "Shift right, keeping the sign.", PURE)
URem: type[Binary] = define("llvm.urem", Binary, "Unsigned remainder.")
SRem: type[Binary] = define("llvm.srem", Binary, "Remainder, with the sign of the dividend.")
And: type[Binary] = define("llvm.and", Binary, "Bitwise and.", PURE)
XOr: type[Binary] = define("llvm.xor", Binary, "Bitwise exclusive or.", PURE)
FAdd: type[FloatBinary] = define("llvm.fadd", FloatBinary, "Float sum.")
FSub: type[FloatBinary] = define("llvm.fsub", FloatBinary, "Float difference.")
FMul: type[FloatBinary] = define("llvm.fmul", FloatBinary, "Float product.")
FDiv: type[FloatBinary] = define("llvm.fdiv", FloatBinary, "Float quotient.")
FRem: type[FloatBinary] = define("llvm.frem", FloatBinary, "Float remainder, as C's fmod.")


class FNeg(WithFastMath, name="llvm.fneg", traits=PURE):
    """Flips a float's sign."""

    source: Value = operand(FLOATS)
    out: Value = result(same_as("source"))
    syntax = "$source attr-dict `:` type($source)"


class Freeze(Op, name="llvm.freeze", traits=PURE):
    """Its operand, or some fixed value where that is poison or undefined."""

    source: Value = operand(VALUE)
    out: Value = result(same_as("source"))
    syntax = FNeg.syntax


class _Predicate(Enum):
    grammar = "STRING"

    def write(self, value: str, show: Show) -> str:
        return f'"{value}"'


class ICmp(Op, name="llvm.icmp", traits=PURE):
    """Compares integers or pointers."""

    predicate: str = prop(_Predicate("eq ne slt sle sgt sge ult ule ugt uge"))
    lhs: Value = operand(INTEGERS | POINTERS)
    rhs: Value = operand(same_as("lhs"))
    out: Value = result(bools_like("lhs"))
    syntax = f"$predicate {Binary.syntax}"


class FCmp(WithFastMath, name="llvm.fcmp", traits=PURE):
    """Compares floats. With a NaN, an `o` predicate is false and a `u` predicate true."""

    predicate: str = prop(
        _Predicate("_false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno _true")
    )
    lhs: Value = operand(FLOATS)
    rhs: Value = operand(same_as("lhs"))
    out: Value = result(bools_like("lhs"))
    syntax = ICmp.syntax


class Select(WithFastMath, name="llvm.select", traits=PURE):
    """One of two values, chosen as a whole or lane by lane."""

    condition: Value = operand(INTEGERS)
    true_value: Value = operand(VALUE)
    false_value: Value = operand(same_as("true_value"))
    out: Value = result(same_as("true_value"))
    syntax = (
        "$condition `,` $true_value `,` $false_value attr-dict "
        "`:` type($condition) `,` type($true_value)"
    )

    def verify(self) -> None:
        found, chosen = self.condition.type, self.out.type
        if found is not I1 and found is not with_element(chosen, I1):
            lanes = f" or {with_element(chosen, I1)}" * isinstance(chosen, VectorType)
            raise self.error(f"needs a condition of type i1{lanes}, not {found}")

    def fold(self) -> Folded:
        if (known := self.condition.as_int) is not None:
            return self.true_value if known else self.false_value
        return self.true_value if self.true_value is self.false_value else None
