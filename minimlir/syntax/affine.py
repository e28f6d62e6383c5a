"""Builds affine expressions from what the rule `sum` matches."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minimlir.ir import AffineExpr, Invalid, limits
from minimlir.ir.affine import Constant, apply, fits_index
from minimlir.ir.tasks import Task, run_task

from .grammar import Node


def build_expression(node: Any, variable: Callable[[Any], AffineExpr]) -> AffineExpr:
    """`variable` gives the dimension or symbol for whatever `_variable` matched."""
    built: list[AffineExpr] = []

    def build(node: Any) -> Task:
        """Leaves its expression on top of `built`."""
        if isinstance(node, int):
            if not fits_index(node):
                raise Invalid(f"the constant {node} does not fit in an index")
            built.append(Constant(node))
        elif not isinstance(node, Node) or node.rule not in ("sum", "product", "negation"):
            built.append(variable(node))
        elif node.rule == "negation" and isinstance(node[0], int):
            yield build(-node[0])  # The lowest index has no positive counterpart.
        else:
            yield build(node[0])
            if node.rule == "negation":
                built.append(-built.pop())
            for operator, item in zip(node[1::2], node[2::2], strict=True):
                yield build(item)
                built[-2:] = [_combined(operator, *built[-2:])]
            limits.within(built[-1].depth, limits.EXPRESSION_DEPTH, "the depth of an expression")

    run_task(build(node))
    return built.pop()


def _combined(operator: Any, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    if operator == "-":
        return lhs - rhs
    if operator != "+" and not rhs.symbolic and not (operator == "*" and lhs.symbolic):
        raise Invalid(f"not affine: '{operator}' needs a constant or a symbol, not {rhs}")
    return apply(operator, lhs, rhs)
