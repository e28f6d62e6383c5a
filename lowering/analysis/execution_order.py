"""What the nesting of regions tells of when two ops run."""

from __future__ import annotations

from minimlir.dialects import vector
from minimlir.ir import Op, Value
from minimlir.ir.interfaces import Carrier
from minimlir.ir.traits import LOOP


def repeat_on_same_value(a: Op, b: Op, value: Value) -> bool:
    """Whether some loop runs both again, on the same `value`."""
    loop = next((op for op in a.ancestors() if op.traits & LOOP and op.contains(b)), None)
    return loop is not None and not loop.contains(value)


def varies_in_inner_loop(number: Value, value: Value) -> bool:
    """Whether a loop computes `number` anew while `value` stays the same."""
    owner = number.block.parent
    assert owner
    loop = next((op for op in (owner, *owner.ancestors()) if op.traits & LOOP), None)
    return number.as_int is None and loop is not None and not loop.contains(value)


def are_mutually_exclusive(a: Op, b: Op) -> bool:
    """Whether they are in different branches of one conditional."""
    regions = {op.parent: op.block.region for op in (a, *a.ancestors()) if op.parent}
    inner = next(op for op in (b, *b.ancestors()) if op.parent in regions)
    joint = inner.parent
    if not isinstance(joint, Carrier) or joint.traits & LOOP:
        return False
    return regions[joint] is not inner.block.region


def is_sequential_from(op: Op, origin: Value) -> bool:
    """Whether all that runs between `origin` and `op` runs in an order that the nesting shows."""
    outer = origin.block.parent
    holders = {
        origin.block,
        *(each.block for each in ([outer, *outer.ancestors()] if outer else [])),
    }
    while op.parent and op.block not in holders:
        if op.block.prev or not isinstance(op.parent, Carrier | vector.Mask):
            return False
        op = op.parent
    return True
