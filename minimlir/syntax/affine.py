"""Builds affine expressions from what the rule `sum` matches."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minimlir.ir import AffineExpr, Invalid
from minimlir.ir.affine import Constant, apply, fits_index

from .grammar import Node


def build_expression(node: Any, variable: Callable[[Any], AffineExpr]) -> AffineExpr:
    """`variable` gives the dimension or symbol for whatever `_variable` matched."""
    if isinstance(node, int):
        if not fits_index(node):
            raise Invalid(f"the constant {node} does not fit in an index")
        return Constant(node)
    if not isinstance(node, Node) or node.rule not in ("sum", "product", "negation"):
        return variable(node)
    total = build_expression(node[0], variable)
    if node.rule == "negation":
        return -total
    for operator, item in zip(node[1::2], node[2::2], strict=True):
        rhs = build_expression(item, variable)
        if node.rule == "product" and not rhs.symbolic and not (operator == "*" and total.symbolic):
            raise Invalid(f"not affine: '{operator}' needs a constant or a symbol, not {rhs}")
        total = total - rhs if operator == "-" else apply(operator, total, rhs)
    return total
