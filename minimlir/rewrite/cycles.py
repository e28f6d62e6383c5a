"""Finds values that depend on themselves, as they may in an unordered region.

The greedy driver leaves those alone, so no fold or pattern need fear going round in circles.
"""

from __future__ import annotations

from minimlir.ir import Op
from minimlir.ir.traits import GRAPH, UNREGISTERED


def has_unordered_values(op: Op) -> bool:
    """Whether a value directly inside the op may be used before it is defined."""
    return bool(op.traits & (GRAPH | UNREGISTERED)) and any(o.results for o in op.children())


def tangled_ops(root: Op) -> set[Op]:
    """The ops on a cycle or after one. An op comes after its operands and the ops inside it."""
    ops = root.walk()
    followers: dict[Op, list[Op]] = {op: [] for op in ops}
    waits = dict.fromkeys(ops, 0)
    for op in ops:
        for earlier in *(value.op for value in op.operands), *op.children():
            if earlier in followers:
                followers[earlier].append(op)
                waits[op] += 1
    free = [op for op in ops if not waits[op]]
    for op in free:
        for follower in followers[op]:
            waits[follower] -= 1
            if not waits[follower]:
                free.append(follower)
    return {op for op in ops if waits[op]}
