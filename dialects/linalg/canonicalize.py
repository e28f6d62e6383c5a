"""Erases linalg ops that do nothing."""

from __future__ import annotations

from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

from .structured import Structured


@canonical.on(Structured)
def erase_empty_nest(op: Structured, b: Rewriter) -> Replacement:
    """An op with an empty loop leaves its outputs as they were."""
    if all(op.trip_counts.values()):
        return None
    return op.outs if op.results else []


@canonical.on(Structured)
def erase_self_copy(op: Structured, b: Rewriter) -> Replacement:
    """x[i] = x[i]"""
    block = op.body.entry
    if op.results or len(op.ins) != 1 or op.ins != op.outs or block.body:
        return None
    is_copy = block.terminator.operands == block.arguments[:1] and op.maps[0] is op.maps[1]
    return [] if is_copy else None
