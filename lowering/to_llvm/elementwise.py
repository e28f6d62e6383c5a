"""Lets a rule for scalars and 1-D vectors serve vectors of any rank."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import Any, TypeVar

from minimlir.dialects import llvm
from minimlir.dialects.llvm.types import FLOAT_NAMES
from minimlir.ir import FloatType, MemRefType, Op, Type, Value, VectorType, limits
from minimlir.ir.types import element_type, with_element
from minimlir.rewrite import Patterns

from .context import Lowered, Lowering

RowRule = TypeVar("RowRule", bound=Callable[..., Op | Value | list[Value]])
"""`rule(op, c, *operands)`: one row of each result, from one lowered row of each operand."""


def elementwise(rules: Patterns, *kinds: type[Op]) -> Callable[[RowRule], RowRule]:
    def register(rule: RowRule) -> RowRule:
        @rules.on(*kinds)
        def by_rows(op: Op, c: Lowering) -> Lowered:
            if all(_is_computable(value.type) for value in op.operands + op.results):
                return unroll(op, c, rule)
            return None

        return rule

    return register


def _is_computable(type: Type) -> bool:
    element = element_type(type)
    if isinstance(element, FloatType) and element.name not in FLOAT_NAMES:
        return False
    return not isinstance(type, MemRefType)


def unroll(op: Op, c: Lowering, rule: Callable[..., Any]) -> Lowered:
    """Apply `rule` to each innermost row, which is the whole value unless it is an n-D vector."""
    operands, type = c.values(op.operands), op.results[0].type
    if not isinstance(type, VectorType) or type.rank < 2:
        whole: Lowered = rule(op, c, *operands)
        return whole
    limits.within(prod(type.static_shape[:-1]), limits.VECTOR_ROWS, "the number of rows to unroll")
    positions = [*product(*map(range, type.static_shape[:-1]))]
    rows = []
    for position in positions:
        row = rule(op, c, *(c.extract(operand, *position) for operand in operands))
        rows.append(c.add(row).results if isinstance(row, Op) else _listed(row))
    return [
        c.aggregate(c.type(result.type), column, positions)
        for result, column in zip(op.results, zip(*rows, strict=True), strict=True)
    ]


def _listed(row: Value | list[Value]) -> list[Value]:
    return [row] if isinstance(row, Value) else row


def row_type(op: Op, operand: Value, c: Lowering) -> Type:
    """The type of the row of the op's result that goes with a row of an operand."""
    return with_element(operand.type, c.type(element_type(op.result.type)))


def each_lane(op: Op, c: Lowering, scalar: Callable[..., Value], *operands: Value) -> Value:
    """Apply what takes only scalars. The result has the first operand's type."""
    type = operands[0].type
    if not isinstance(type, VectorType):
        return scalar(*operands)
    limits.within(op.result.type.size, limits.VECTOR_ROWS, "the number of lanes to unroll")
    whole = c.emit(llvm.Poison(returns=type))
    for lane in map(c.constant, range(type.size)):
        lanes: Sequence[Value] = [c.emit(llvm.ExtractElement(each, lane)) for each in operands]
        whole = c.emit(llvm.InsertElement(whole, scalar(*lanes), lane))
    return whole
