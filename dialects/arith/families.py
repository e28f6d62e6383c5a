"""What arith and math ops have in common: their operands, flags, syntax and constant folding."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, ClassVar, NamedTuple

from minimlir.ir import Attribute, DenseAttr, FloatType, Folded, Op, Type, Value
from minimlir.ir.attributes import POISON, FloatAttr, IntegerAttr, raw_value, scalar_attr, wrap
from minimlir.ir.constraints import FLOAT, INTEGER, elementwise, same_as
from minimlir.ir.fields import operand, prop, result
from minimlir.ir.floats import FloatFormat
from minimlir.ir.kinds import PRESENCE, Flags
from minimlir.ir.traits import ELEMENTWISE, PURE
from minimlir.ir.types import IntegerLike, ScalarType, ShapedType, bit_width, element_type

_FAST = "reassoc nnan ninf nsz arcp contract afn"
FASTMATH = Flags(_FAST, "arith.fastmath", groups={"fast": _FAST})
OVERFLOW = Flags("nsw nuw", "arith.overflow", separator=", ")
NO_FLAGS = frozenset[str]()
_MOST_FOLDED = 1 << 16  # Elements. Compiled code gets through a model's weights far sooner.
INTEGERS, FLOATS = elementwise(INTEGER), elementwise(FLOAT)
FASTMATH_SYNTAX = "(`fastmath` `` $fastmath^)?"
OVERFLOW_SYNTAX = "(`overflow` `` $overflow^)?"


class Float(NamedTuple):
    """A float as `compute` takes it, which is far cheaper to make than a `FloatAttr`."""

    format: FloatFormat
    bits: int

    @property
    def value(self) -> float:
        return self.format.decode(self.bits)


class Elementwise(Op, traits=PURE | ELEMENTWISE):
    """An op on numbers. A subclass gives its meaning in `compute`, and identities in `simplify`."""

    def compute(self, *scalars: Any) -> int | tuple[int, ...] | None:
        """Each result for one element of each operand: an integer's value, or a float's bits.

        Integers are wrapped afterwards. None leaves the op to run, as where it is undefined.
        """
        return None

    def simplify(self) -> Folded:
        """A fold that does not need every operand to be constant."""
        return None

    def fold(self) -> Folded:
        return self.simplify() or self._fold_constants()

    def decode(self, raws: Sequence[int], type: Type) -> Iterable[Any]:
        """A constant operand's elements, as `compute` takes them."""
        return map(Float, repeat(type.format), raws) if isinstance(type, FloatType) else raws

    def _fold_constants(self) -> list[Attribute] | None:
        constants = [operand.constant for operand in self.operands]
        if POISON in constants:
            return [POISON] * len(self.results)
        if None in constants or not all(columns := [*map(_raws, constants)]):
            return None
        length = max(map(len, columns))  # 1 if all are splats, however large.
        if length > _MOST_FOLDED:
            return None
        elements = (
            self.decode([*raws] * (length // len(raws)), element_type(operand.type))
            for raws, operand in zip(columns, self.operands, strict=True)
        )
        rows: list[Any] = [*map(self.compute, *elements)]
        if None in rows:
            return None
        if len(self.results) == 1:
            return [_constant(self.result.type, rows)]
        return [*map(_constant, self.result_types, zip(*rows, strict=True))]


def _raws(constant: Attribute | None) -> Sequence[int]:
    if isinstance(constant, IntegerAttr | FloatAttr):
        return (raw_value(constant),)
    if isinstance(constant, DenseAttr) and isinstance(constant.type.element, ScalarType):
        return constant.values
    return ()


def _constant(type: Type, raws: Sequence[int]) -> Attribute:
    if not isinstance(type, ShapedType):
        return scalar_attr(raws[0], type)
    if not isinstance(element := type.element, IntegerLike):
        return DenseAttr.of(type, raws)
    return DenseAttr.of(type, (wrap(raw, element) for raw in raws))


class OnIntegers(Elementwise):
    """An op whose operands are all integers."""

    signed: ClassVar[bool] = True
    """How it reads its operands."""

    def decode(self, raws: Sequence[int], type: Type) -> Iterable[int]:
        mask = (1 << bit_width(type)) - 1
        return raws if self.signed else (raw & mask for raw in raws)


class Fast(Elementwise):
    """A float op whose flags say which of IEEE 754's rules it may break."""

    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS, kw_only=True)


class Overflowing(Elementwise):
    """An integer op that may promise no signed (`nsw`) or unsigned (`nuw`) wrap."""

    overflow: frozenset[str] = prop(OVERFLOW, key="overflowFlags", default=NO_FLAGS, kw_only=True)


class Binary(Elementwise):
    """Two operands and a result, all of one type."""

    lhs: Value = operand()
    rhs: Value = operand(same_as("lhs"))
    out: Value = result(same_as("lhs"))


class IntBinary(Binary, OnIntegers):
    lhs: Value = operand(INTEGERS)
    syntax = "$lhs `,` $rhs attr-dict `:` type($lhs)"


class OverflowingBinary(IntBinary, Overflowing):
    syntax = f"$lhs `,` $rhs {OVERFLOW_SYNTAX} attr-dict `:` type($lhs)"


class ExactBinary(IntBinary):
    """A division or shift that may promise to discard nothing."""

    exact: bool = prop(PRESENCE, key="isExact", default=False, kw_only=True)
    syntax = "$lhs `,` $rhs (`exact` $exact^)? attr-dict `:` type($lhs)"


class FloatBinary(Binary, Fast):
    lhs: Value = operand(FLOATS)
    syntax = f"$lhs `,` $rhs {FASTMATH_SYNTAX} attr-dict `:` type($lhs)"


class FloatUnary(Fast):
    source: Value = operand(FLOATS)
    out: Value = result(same_as("source"))
    syntax = f"$source {FASTMATH_SYNTAX} attr-dict `:` type($source)"
