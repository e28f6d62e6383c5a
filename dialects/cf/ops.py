"""The ops of the cf dialect."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from minimlir.ir import (
    I1,
    Block,
    DenseAttr,
    IntegerType,
    Invalid,
    Op,
    Value,
    VectorType,
    operand,
    operands,
    prop,
    successor,
    successors,
)
from minimlir.ir.attributes import wrap
from minimlir.ir.constraints import instance_of
from minimlir.ir.diagnostics import count, listed
from minimlir.ir.kinds import INT32_ARRAY, STRING, Kind
from minimlir.ir.traits import PURE, TERMINATOR
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer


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


class _Cases(Piece):
    """`default: ^bb1(%x : i32), 7: ^bb2`"""

    grammar = '"default" ":" edge ("," case)*'
    rules = """
        case: INTEGER ":" edge
        edge: BLOCK ["(" passed ")"]
        passed: values ":" types
    """
    props = ("case_values", "case_sizes")
    spaced = False

    def read(self, draft: Draft, *items: Any) -> None:
        default, *cases = items
        (type,) = draft.types["flag"]
        if not isinstance(type, IntegerType):
            raise Invalid(f"a switch needs an integer to choose by, not {type}")
        for side, edges in ("default", [default]), ("case", [edge for _, edge in cases]):
            passed: list[Any] = [values or ([], []) for _, values in edges]
            if any(len(uses) != len(types) for uses, types in passed):
                raise Invalid("each value passed to a block needs one type")
            draft.successors["targets" if side == "case" else side] = [edge[0] for edge in edges]
            draft.uses[f"{side}_operands"] = [use for uses, _ in passed for use in uses]
            draft.types[f"{side}_operands"] = [each for _, types in passed for each in types]
        draft.props["case_sizes"] = tuple(len(uses) for uses, _ in passed)
        draft.props["case_values"] = _case_values([number for number, _ in cases], type)

    def write(self, op: Switch, printer: Printer) -> str:
        mask = (1 << op.flag.type.width) - 1
        labels = ["default", *(number & mask for number in op.numbers)]
        lines = []
        for label, (target, values) in zip(labels, op.edges, strict=True):
            passed = f"({printer.values(values)} : {printer.types_of(values)})" if values else ""
            lines.append(f"{printer.newline}  {label}: {printer.label(target)}{passed}")
        return ",".join(lines) + (printer.newline if op.targets else "")


def _case_values(numbers: Sequence[int], type: IntegerType) -> DenseAttr | None:
    if not numbers:
        return None
    return DenseAttr.of(VectorType((len(numbers),), type), (wrap(n, type) for n in numbers))


class Switch(Op, name="cf.switch", traits=PURE | TERMINATOR):
    """Goes to the block of the first case that equals the flag, or else to the default."""

    flag: Value[IntegerType] = operand(instance_of(IntegerType, "an integer"))
    default: Block = successor(passes="default_operands")
    default_operands: Sequence[Value] = operands()
    targets: Sequence[Block] = successors()
    case_operands: Sequence[Value] = operands()
    case_sizes: tuple[int, ...] = prop(INT32_ARRAY, key="case_operand_segments")
    case_values: DenseAttr | None = prop(Kind("dense integers", DenseAttr), default=None)
    syntax = ("$flag `:` type($flag) `,` `[`", _Cases(), "`]` attr-dict")

    @classmethod
    def of(cls, flag: Value, default: Edge, cases: Mapping[int, Edge]) -> Switch:
        return cls(
            flag,
            default.target,
            default.values,
            [edge.target for edge in cases.values()],
            [value for edge in cases.values() for value in edge.values],
            tuple(len(edge.values) for edge in cases.values()),
            _case_values(list(cases), flag.type),
        )

    @property
    def numbers(self) -> Sequence[int]:
        return self.case_values.expanded() if self.case_values else ()

    @property
    def edges(self) -> list[Edge]:
        """The default first, then one for each case."""
        values = iter(self.operands[1:])
        sizes = (len(self.default_operands), *self.case_sizes)
        pairs = zip(self.successors, sizes, strict=True)
        return [Edge(target, list(islice(values, size))) for target, size in pairs]

    @property
    def cases(self) -> dict[int, Edge]:
        """The edge for each number. A repeated number's later edges are never taken."""
        cases: dict[int, Edge] = {}
        for number, edge in zip(self.numbers, self.edges[1:], strict=True):
            cases.setdefault(number, edge)
        return cases

    def _span(self, edge: int) -> slice:
        sizes = (self.segments[1], *self.case_sizes[:edge])
        end = 1 + sum(sizes)
        return slice(end - sizes[-1], end)

    def passed(self, edge: int) -> list[Value]:
        return self.operands[self._span(edge)] if len(self.operands) > 1 else []

    def set_passed(self, edge: int, values: Sequence[Value]) -> None:
        operands, sizes = self.operands.copy(), [self.segments[1], *self.case_sizes]
        operands[self._span(edge)], sizes[edge] = values, len(values)
        self.set_operands(operands)
        self.segments, self.case_sizes = (1, sizes[0], sum(sizes[1:])), tuple(sizes[1:])

    def verify(self) -> None:
        sizes, values, cases = self.case_sizes, self.case_values, len(self.targets)
        if len(sizes) != cases or sum(sizes) != len(self.case_operands) or min((0, *sizes)) < 0:
            raise self.error(
                f"needs 'case_operand_segments' to share {count(len(self.case_operands), 'value')} "
                f"among {count(cases, 'case')}, but has [{listed(sizes)}]"
            )
        if (found := values.type.size if values else 0) != cases:
            raise self.error(f"has {count(found, 'case value')} for {count(cases, 'case')}")
        if values and values.type.element is not self.flag.type:
            raise self.error(f"compares {self.flag.type} with cases of {values.type.element}")
