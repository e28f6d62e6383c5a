"""Comparisons and selects."""

from __future__ import annotations

import math

from minimlir.dialects import arith
from minimlir.dialects.arith import CmpI, Select
from minimlir.dialects.arith.comparisons import holds, negated
from minimlir.dialects.arith.constants import equals
from minimlir.dialects.arith.floats import exact, magnitude
from minimlir.dialects.arith.integers import inverted
from minimlir.ir import I1, FloatAttr, IntegerType
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical


@canonical.on(arith.XOrI)
def negate_comparison(op: arith.XOrI, b: Rewriter) -> Replacement:
    """not (x < y) is x >= y"""
    test = op.lhs.producer(CmpI)
    if test and equals(op.rhs, 1):
        return CmpI(negated(test.predicate), test.lhs, test.rhs)
    return None


@canonical.on(arith.CmpF)
def compare_before_conversion(op: arith.CmpF, b: Rewriter) -> Replacement:
    """sitofp(x) < 4.5 is x <= 4, if rounding x cannot change the answer"""
    cast, constant = op.lhs.producer(arith.IntToFloat), op.rhs.constant
    if not cast or not isinstance(constant, FloatAttr) or cast.format.specials != "ieee":
        return None
    if op.predicate in ("true", "false", "ord", "uno"):
        return b.constant(op.predicate in ("true", "ord"), I1)
    bound, (lowest, highest) = exact(constant), cast.bounds
    is_small = magnitude(constant) < 2 << cast.format.fraction_bits
    is_beyond = (
        cast.format.is_finite(cast.format.encode(highest + 1)) and magnitude(constant) > highest + 1
    )
    if not (cast.is_exact or is_small or is_beyond):
        return None
    relation = op.predicate[1:]
    if not lowest <= bound <= highest or (relation in ("eq", "ne") and bound % 1):
        return b.constant(holds(relation, lowest, bound), I1)
    whole = math.trunc(bound)
    if whole != bound:
        relation = relation[0] + ("e" if holds(relation, whole, bound) else "t")
    sign = "" if relation in ("eq", "ne") else "s" if cast.signed else "u"
    return CmpI(sign + relation, cast.source, b.constant(whole, cast.source.type))


@canonical.on(Select)
def select_again(op: Select, b: Rewriter) -> Replacement:
    """select(c, select(c, x, y), z) = select(c, x, z), and likewise on the other side"""
    condition, if_true, if_false = op.operands
    if (inner := if_false.producer(Select)) and inner.condition is condition:
        return Select(condition, if_true, inner.if_false)
    if (inner := if_true.producer(Select)) and inner.condition is condition:
        return Select(condition, inner.if_true, if_false)
    return None


@canonical.on(Select)
def select_on_negation(op: Select, b: Rewriter) -> Replacement:
    """select(not c, x, y) = select(c, y, x)"""
    condition = inverted(op.condition)
    return condition and Select(condition, op.if_false, op.if_true)


@canonical.on(Select)
def select_zero_or_one(op: Select, b: Rewriter) -> Replacement:
    """select(c, 1, 0) = extui(c);  select(c, 0, 1) = extui(not c)"""
    flag, type = op.condition, op.out.type
    if type is not flag.type and not isinstance(type, IntegerType):
        return None
    if equals(op.if_true, 0) and equals(op.if_false, 1):
        flag = b.emit(arith.XOrI(flag, b.constant(1, flag.type)))
    elif not (equals(op.if_true, 1) and equals(op.if_false, 0)):
        return None
    return flag if type is flag.type else arith.ExtUI(flag, returns=type)
