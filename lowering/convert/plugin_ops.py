"""Turns the ops of plug-ins into built-in ones, which is all that the later passes know."""

from __future__ import annotations

from minimlir.ir import Op, verify
from minimlir.ir.registry import PLUGIN_DIALECTS, is_built_in
from minimlir.rewrite import Patterns, Rewriter

_MOST_ROUNDS = 16
lowering = Patterns()


def lower_plugin_ops(root: Op, *, partial: bool = False) -> None:
    """An op that no pattern takes is an error, unless the lowering may be `partial`."""
    if not PLUGIN_DIALECTS or not (left := _plugin_ops(root)):
        return
    for _ in range(_MOST_ROUNDS):  # A pattern may give other ops of plug-ins.
        changed = Rewriter().apply_once(root, lowering, where=set(left).__contains__)
        left = _plugin_ops(root)
        if not changed or not left:
            break
    else:
        raise left[0].error(f"is still there after {_MOST_ROUNDS} rounds of lowering")
    if left and not partial:
        raise left[0].error("cannot be lowered: no lowering pattern of its plug-in applies")
    verify(root)  # What follows trusts its input.


def _plugin_ops(root: Op) -> list[Op]:
    return [op for op in root.walk()[1:] if not is_built_in(type(op))]
