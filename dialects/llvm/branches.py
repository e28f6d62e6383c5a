"""The terminators that stay inside a function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.dialects.cf.switch import Multiway, case_values_of
from minimlir.ir import I1, Attribute, Block, DenseAttr, IntegerType, Invalid, Op, Value
from minimlir.ir.attributes import OpaqueAttr
from minimlir.ir.fields import operand, operands, prop, successor, successors
from minimlir.ir.kinds import INT32_ARRAY, Kind
from minimlir.ir.traits import PURE, TERMINATOR
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .types import INTEGER, VALUE

NO_UNROLLING = OpaqueAttr("llvm.loop_annotation<unroll = <disable = true>>")


def _edge(block: str, values: str) -> str:
    return f"${block} (`(` ${values}^ `:` type(${values}) `)`)?"


class Br(Op, name="llvm.br", traits=PURE | TERMINATOR):
    """Jumps to a block."""

    dest: Block = successor(passes="arguments")
    arguments: Sequence[Value] = operands(VALUE, default=())
    loop_annotation: Attribute | None = prop(default=None)
    syntax = f"{_edge('dest', 'arguments')} attr-dict"


class _Weighted(Op, traits=PURE | TERMINATOR):
    branch_weights: tuple[int, ...] | None = prop(INT32_ARRAY, default=None, kw_only=True)

    def verify(self) -> None:
        super().verify()
        weights, edges = self.branch_weights, len(self.successors)
        if weights is not None and len(weights) != edges:
            raise self.error(f"has {len(weights)} weights for {edges} successors")


class CondBr(_Weighted, name="llvm.cond_br"):
    """Jumps to one of two blocks."""

    condition: Value = operand(I1)
    true_dest: Block = successor(passes="true_arguments")
    true_arguments: Sequence[Value] = operands(VALUE)
    false_dest: Block = successor(passes="false_arguments")
    false_arguments: Sequence[Value] = operands(VALUE)
    loop_annotation: Attribute | None = prop(default=None)
    syntax = (
        "$condition (`weights` `(` $branch_weights^ `)`)? "
        f"`,` {_edge('true_dest', 'true_arguments')} `,` {_edge('false_dest', 'false_arguments')} "
        "attr-dict"
    )


class _Cases(Piece):
    """`[1: ^bb1(%a : i32), 2: ^bb2]`"""

    grammar = '"[" _list{case}? "]"'
    rules = 'case: INTEGER ":" BLOCK ["(" typed_values ")"]'
    props = ("case_values", "case_sizes")

    def read(self, draft: Draft, *items: Any) -> None:
        (type,) = draft.types["flag"]
        if not isinstance(type, IntegerType):
            raise Invalid(f"a switch needs an integer, not {type}")
        edges = [passed or ((), ()) for _, _, passed in items]
        for number, _, _ in items:
            if not -(1 << type.width) <= 2 * number < 2 << type.width:
                raise Invalid(f"the case {number} is out of range for {type}")
        if any(len(uses) != len(types) for uses, types in edges):
            raise Invalid("a case needs one type for each value that it passes")
        draft.props["case_values"] = case_values_of([case[0] for case in items], type)
        draft.props["case_sizes"] = tuple(len(uses) for uses, _ in edges)
        draft.successors["case_dests"] = [case[1] for case in items]
        draft.uses["case_arguments"] = [use for uses, _ in edges for use in uses]
        draft.types["case_arguments"] = [each for _, types in edges for each in types]

    def write(self, op: Switch, printer: Printer) -> str:
        lines = []
        for edge, number in enumerate(op.numbers, 1):
            values = op.passed(edge)
            passed = f"({printer.values(values)} : {printer.types_of(values)})" if values else ""
            label = printer.label(op.successors[edge])
            lines.append(f"{printer.newline}  {number}: {label}{passed}")
        return f"[{','.join(lines)}{printer.newline}]"


class Switch(_Weighted, Multiway, name="llvm.switch"):
    """Jumps to the block of the case that equals `flag`, or else to the default."""

    flag: Value[IntegerType] = operand(INTEGER)
    default_dest: Block = successor()
    default_arguments: Sequence[Value] = operands(VALUE)
    case_dests: Sequence[Block] = successors()
    case_arguments: Sequence[Value] = operands(VALUE)
    case_sizes: tuple[int, ...] = prop(INT32_ARRAY, key="case_operand_segments")
    case_values: DenseAttr | None = prop(Kind("dense integers", DenseAttr), default=None)
    syntax = (
        f"$flag `:` type($flag) `,` {_edge('default_dest', 'default_arguments')}",
        _Cases(),
        "attr-dict",
    )


class Unreachable(Op, name="llvm.unreachable", traits=TERMINATOR):
    """Promises that control never gets here."""

    syntax = "attr-dict"
