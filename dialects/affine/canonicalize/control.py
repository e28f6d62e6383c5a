"""Rules for `affine.if`."""

from __future__ import annotations

from minimlir.dialects.affine import If
from minimlir.ir import CHANGED
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical


@canonical.on(If)
def empty_else(op: If, b: Rewriter) -> Replacement:
    """if c {a} else {} = if c {a}"""
    if op.results or op.otherwise.is_empty or op.otherwise.entry.body:
        return None
    op.otherwise.entry.erase()
    return CHANGED


@canonical.on(If)
def constant_condition(op: If, b: Rewriter) -> Replacement:
    """if true {a} else {b} = a, and if false {a} else {b} = b"""
    if (numbers := op.map.constants) is None:
        return None
    constraints = zip(numbers, op.condition.equalities, strict=True)
    holds = all(number == 0 if equal else number >= 0 for number, equal in constraints)
    taken = op.then if holds else op.otherwise
    return [] if taken.is_empty else b.inline(taken.entry)
