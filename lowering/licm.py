"""`--loop-invariant-code-motion`."""

from __future__ import annotations

from minimlir.ir import Op, Value
from minimlir.ir.effects import is_pure
from minimlir.ir.traits import LOOP, TERMINATOR


def hoist_invariants(root: Op) -> None:
    """Inner loops go first, so that what leaves one can go on to leave the next."""
    for loop in root.walk_inside_out():
        if loop.traits & LOOP and loop is not root:
            _hoist(loop)


def _hoist(loop: Op) -> None:
    def varies(value: Value) -> bool:
        return value.block.parent is loop

    # Ops that were kept back by one that has since moved get another turn.
    pending = [*loop.children()]
    for op in pending:
        if op.parent is not loop or op.traits & TERMINATOR or any(map(varies, op.operands)):
            continue
        if is_pure(op) and not any(varies(v) for inner in op.walk() for v in inner.operands):
            loop.block.insert(op, loop)
            pending += (user for result in op.results for user in result.users)
