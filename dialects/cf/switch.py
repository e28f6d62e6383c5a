"""`cf.switch`, and what `llvm.switch` shares with it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from minimlir.ir import Block, DenseAttr, IntegerType, Invalid, Op, Value, VectorType
from minimlir.ir.attributes import wrap
from minimlir.ir.constraints import instance_of
from minimlir.ir.diagnostics import count, listed
from minimlir.ir.fields import operand, operands, prop, successor, successors
from minimlir.ir.kinds import INT32_ARRAY, Kind
from minimlir.ir.traits import PURE, TERMINATOR
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .ops import Edge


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
        draft.props["case_sizes"] = tuple(len(sent[0]) if sent else 0 for _, (_, sent) in cases)
        draft.props["case_values"] = case_values_of([number for number, _ in cases], type)

    def write(self, op: Switch, printer: Printer) -> str:
        mask = (1 << op.flag.type.width) - 1
        labels = ["default", *(number & mask for number in op.numbers)]
        lines = []
        for label, (target, values) in zip(labels, op.edges, strict=True):
            passed = f"({printer.values(values)} : {printer.types_of(values)})" if values else ""
            lines.append(f"{printer.newline}  {label}: {printer.label(target)}{passed}")
        return ",".join(lines) + (printer.newline if op.targets else "")


def case_values_of(numbers: Sequence[int], type: IntegerType) -> DenseAttr | None:
    if not numbers:
        return None
    return DenseAttr.of(VectorType((len(numbers),), type), (wrap(n, type) for n in numbers))


class Multiway(Op):
    """Its operands are a flag, the default's values, and the values of the cases, which the
    property `case_sizes` shares out. The property `case_values` has the number of each case."""

    _summed = None  # The sizes that `_starts` was made from, so that an edge takes constant time.

    @classmethod
    def of(cls: Any, flag: Value, default: Edge, cases: Mapping[int, Edge]) -> Op:
        op: Op = cls(
            flag,
            default.target,
            default.values,
            [edge.target for edge in cases.values()],
            [value for edge in cases.values() for value in edge.values],
            tuple(len(edge.values) for edge in cases.values()),
            case_values_of(list(cases), flag.type),
        )
        return op

    @property
    def numbers(self) -> Sequence[int]:
        values: DenseAttr | None = self.props["case_values"]
        return values.expanded() if values else ()

    @property
    def edges(self) -> list[Edge]:
        """The default first, then one for each case."""
        return [Edge.of(self, number) for number in range(len(self.successors))]

    def passed(self, edge: int) -> list[Value]:
        if self._summed is not (sizes := self.props["case_sizes"]):
            self._summed, self._starts = sizes, [0, *accumulate(sizes)]
        first, starts = 1 + self.segments[1], self._starts
        if not edge:
            return self.operands[1:first]
        return self.operands[first + starts[edge - 1] : first + starts[edge]]

    def set_passed(self, edge: int, values: Sequence[Value]) -> None:
        self.update_passed({edge: values})

    def update_passed(self, changes: Mapping[int, Sequence[Value]]) -> None:
        groups = [changes.get(number, each.values) for number, each in enumerate(self.edges)]
        default, *sizes = map(len, groups)
        self.set_operands([self.operands[0], *(value for group in groups for value in group)])
        self.segments, self.props["case_sizes"] = (1, default, sum(sizes)), tuple(sizes)

    def verify(self) -> None:
        sizes, values = self.props["case_sizes"], self.props["case_values"]
        type, cases, total = self.operands[0].type, len(self.successors) - 1, self.segments[2]
        if len(sizes) != cases or sum(sizes) != total or min(sizes, default=0) < 0:
            raise self.error(
                f"needs 'case_operand_segments' to share {count(total, 'value')} "
                f"among {count(cases, 'case')}, but has [{listed(sizes)}]"
            )
        if (found := values.type.size if values else 0) != cases:
            raise self.error(f"has {count(found, 'case value')} for {count(cases, 'case')}")
        if values and values.type.element is not type:
            raise self.error(f"compares {type} with cases of {values.type.element}")


class Switch(Multiway, name="cf.switch", traits=PURE | TERMINATOR):
    """Goes to the block of the first case that equals the flag, or else to the default."""

    flag: Value[IntegerType] = operand(instance_of(IntegerType, "an integer"))
    default: Block = successor(passes="default_operands")
    default_operands: Sequence[Value] = operands()
    targets: Sequence[Block] = successors()
    case_operands: Sequence[Value] = operands()
    case_sizes: tuple[int, ...] = prop(INT32_ARRAY, key="case_operand_segments")
    case_values: DenseAttr | None = prop(Kind("dense integers", DenseAttr), default=None)
    syntax = ("$flag `:` type($flag) `,` `[`", _Cases(), "`]` attr-dict")

    @property
    def cases(self) -> dict[int, Edge]:
        """The edge for each number. A repeated number's later edges are never taken."""
        cases: dict[int, Edge] = {}
        for number, edge in zip(self.numbers, self.edges[1:], strict=True):
            cases.setdefault(number, edge)
        return cases
