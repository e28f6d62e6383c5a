"""Assertions, and branches of one or two ways."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from minimlir.ir import I1, Block, Op, Value, operand, operands, prop, successor
from minimlir.ir.diagnostics import listed
from minimlir.ir.kinds import INT32_ARRAY, STRING
from minimlir.ir.traits import PURE, TERMINATOR


class Edge(NamedTuple):
    """A block to branch to, and the values for its arguments."""

    target: Block
    values: Sequence[Value] = ()

    @classmethod
    def of(cls, branch: Op, number: int) -> Edge:
        return cls(branch.successors[number], branch.passed(number) or [])


class Assert(Op, name="cf.assert"):
    """Stops the program with a message, unless the condition holds."""

    condition: Value = operand(I1)
    message: str = prop(STRING, key="msg")
    syntax = "$condition `,` $message attr-dict"


class Br(Op, name="cf.br", traits=PURE | TERMINATOR):
    """Goes to another block."""

    target: Block = successor(passes="values")
    values: Sequence[Value] = operands(default=())
    syntax = "$target (`(` $values^ `:` type($values) `)`)? attr-dict"


class CondBr(Op, name="cf.cond_br", traits=PURE | TERMINATOR):
    """Goes to one of two blocks."""

    condition: Value = operand(I1)
    if_true: Block = successor(passes="true_values")
    if_false: Block = successor(passes="false_values")
    true_values: Sequence[Value] = operands(default=())
    false_values: Sequence[Value] = operands(default=())
    weights: tuple[int, ...] | None = prop(INT32_ARRAY, key="branch_weights", default=None)
    syntax = """
        $condition (`weights` `(` $weights^ `)`)? `,`
        $if_true (`(` $true_values^ `:` type($true_values) `)`)? `,`
        $if_false (`(` $false_values^ `:` type($false_values) `)`)? attr-dict
    """

    def verify(self) -> None:
        if self.weights and (len(self.weights) != 2 or not any(self.weights)):
            raise self.error(f"needs 2 weights, not both zero, but has [{listed(self.weights)}]")
