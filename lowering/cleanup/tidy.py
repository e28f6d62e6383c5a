"""Cleans up after a pass that has changed only some functions."""

from __future__ import annotations

from collections.abc import Iterable

from minimlir.ir import Op
from minimlir.ir.traits import ISOLATED

from .canonicalize import canonicalize
from .cse import cse
from .licm import hoist_invariants


def function_of(op: Op) -> Op:
    """The nearest op around this one that uses no value from outside."""
    return next(outer for outer in op.ancestors() if outer.traits & ISOLATED or not outer.parent)


def tidy(functions: Iterable[Op]) -> None:
    """Canonicalize each, hoist its invariants and merge its equal ops."""
    for function in dict.fromkeys(functions):
        canonicalize(function)
        hoist(function)


def hoist(scope: Op) -> None:
    """Move invariants out of loops, and merge the ops that are then equal."""
    hoist_invariants(scope)
    cse(scope)
