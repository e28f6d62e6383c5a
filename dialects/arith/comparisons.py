"""Comparisons, and choosing between two values."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING

from minimlir.ir import CHANGED, I1, POISON, Folded, Type, Value, operand, prop, result
from minimlir.ir.constraints import Constraint, bools_like, elementwise, same_as
from minimlir.ir.kinds import Enum
from minimlir.ir.types import AnyMemRefType, with_element
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece

from .casts import Extension
from .constants import equals, filled, scalar_of
from .families import FASTMATH_SYNTAX, FLOATS, INTEGERS, Elementwise, Fast, Float, OnIntegers
from .floats import exact, is_nan

if TYPE_CHECKING:
    from minimlir.syntax.printer import Printer

INT_PREDICATE = Enum("eq ne slt sle sgt sge ult ule ugt uge")
FLOAT_PREDICATE = Enum("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true")
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_NEGATED = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}


def holds(predicate: str, a: object, b: object) -> bool:
    """Apply the relation that a predicate ends in, such as the `lt` of `slt`."""
    return bool(getattr(operator, predicate[-2:])(a, b))


def negated(predicate: str) -> str:
    """The integer predicate that is true where this one is false."""
    return predicate[:-2] + _NEGATED[predicate[-2:]]


class CmpI(OnIntegers, name="arith.cmpi"):
    """Compares integers, as signed (`slt`) or unsigned (`ult`)."""

    predicate: str = prop(INT_PREDICATE)
    lhs: Value = operand(INTEGERS)
    rhs: Value = operand(same_as("lhs"))
    out: Value = result(bools_like("lhs"))
    syntax = "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)"

    def compute(self, a: int, b: int) -> bool:
        if self.predicate.startswith("u") and (a < 0) != (b < 0):
            a, b = b, a  # As unsigned, the negative one is the greater.
        return holds(self.predicate, a, b)

    def simplify(self) -> Folded:
        """x < x is 0 < 0;  flag == 1 and ext(flag) != 0 are flag;  a constant goes last"""
        lhs, rhs, predicate = self.lhs, self.rhs, self.predicate
        if lhs is rhs:
            return filled(holds(predicate, 0, 0), self.out.type)
        extension = lhs.producer(Extension)
        flag = extension.source if extension else lhs
        if flag.type is self.out.type:
            if predicate == "ne" and equals(rhs, 0):
                return flag
            if predicate == "eq" and flag is lhs and equals(rhs, 1):
                return flag
        if lhs.constant and not rhs.constant:
            self.predicate = predicate[:-2] + _MIRRORED[predicate[-2:]]
            self.set_operands([rhs, lhs])
            return CHANGED
        return None


class CmpF(Fast, name="arith.cmpf"):
    """Compares floats. With a NaN, ordered predicates (`olt`) fail, and unordered (`ult`) hold."""

    predicate: str = prop(FLOAT_PREDICATE)
    lhs: Value = operand(FLOATS)
    rhs: Value = operand(same_as("lhs"))
    out: Value = result(bools_like("lhs"))
    syntax = f"$predicate `,` $lhs `,` $rhs {FASTMATH_SYNTAX} attr-dict `:` type($lhs)"

    @property
    def holds_for_nan(self) -> bool:
        return self.predicate == "true" or self.predicate.startswith("u")

    def compute(self, a: Float, b: Float) -> bool:
        if is_nan(a) or is_nan(b):
            return self.holds_for_nan
        if self.predicate in ("true", "false", "ord", "uno"):
            return self.predicate in ("true", "ord")
        return holds(self.predicate, exact(a), exact(b))

    def simplify(self) -> Folded:
        if any(is_nan(scalar_of(operand)) for operand in self.operands):
            return filled(self.holds_for_nan, self.out.type)
        return None


class _SelectTypes(Piece):
    """`vector<4xi1>, vector<4xf32>`: the condition's type, unless it is i1, and the result's."""

    grammar = 'TYPE ("," TYPE)?'

    def read(self, draft: Draft, *items: Type) -> None:
        draft.types.update(condition=items[:-1] or [I1], if_true=items[-1:])

    def write(self, op: Select, printer: Printer) -> str:
        return printer.types_of([op.out] if op.condition.type is I1 else [op.condition, op.out])


class Select(Elementwise, name="arith.select"):
    """One of two values of any type. A vector of conditions chooses element by element."""

    condition: Value = operand(elementwise(Constraint("an i1", lambda type: type is I1)))
    if_true: Value = operand()
    if_false: Value = operand(same_as("if_true"))
    out: Value = result(same_as("if_true"))
    syntax = ("$condition `,` $if_true `,` $if_false attr-dict `:`", _SelectTypes())

    def verify(self) -> None:
        type = self.out.type
        mask = I1 if isinstance(type, AnyMemRefType) else with_element(type, I1)
        if self.condition.type not in (I1, mask):
            wanted = "i1" if mask is I1 else f"i1 or {mask}"
            raise self.error(f"needs a condition of type {wanted}, but has {self.condition.type}")

    def decode(self, raws: Sequence[int], type: Type) -> Sequence[int]:
        return raws

    def compute(self, flag: int, a: int, b: int) -> int:
        return a if flag else b

    def simplify(self) -> Folded:
        """select(c, true, false) = c;  select(x == y, x, y) = y;  poison is never the choice"""
        condition, if_true, if_false = self.operands
        if if_true is if_false or equals(condition, 1) or if_false.constant is POISON:
            return if_false if equals(condition, 0) else if_true
        if equals(condition, 0) or if_true.constant is POISON:
            return if_false
        if condition.type is self.out.type and equals(if_true, 1) and equals(if_false, 0):
            return condition
        test = condition.producer(CmpI)
        if test and {test.lhs, test.rhs} == {if_true, if_false}:
            return {"eq": if_false, "ne": if_true}.get(test.predicate)
        return None
