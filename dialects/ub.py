"""The ub dialect: undefined behaviour, made explicit."""

from __future__ import annotations

from minimlir.ir import POISON, Attribute, Op, Value, prop, result
from minimlir.ir.attributes import OpaqueAttr
from minimlir.ir.kinds import Kind
from minimlir.ir.traits import CONSTANT, PURE, TERMINATOR


class Poison(Op, name="ub.poison", traits=PURE | CONSTANT):
    """A value that may be anything, and that it is undefined to act on."""

    value: Attribute = prop(Kind("a dialect's attribute for poison", OpaqueAttr), default=POISON)
    out: Value = result()
    syntax = "attr-dict (`<` $value^ `>`)? `:` type($out)"


class Unreachable(Op, name="ub.unreachable", traits=TERMINATOR):
    """Control never gets here."""

    syntax = "attr-dict"
