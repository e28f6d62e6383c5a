"""Shrinks a buffer of which each iteration uses a part of its own, down to a value in a register.

t = alloc(n, m); for i: ...t[i, j]...   ->   for i: t = alloc(m); ...t[j]...
"""

from __future__ import annotations

from minimlir.dialects import affine, memref, scf
from minimlir.ir import Block, Builder, Op, mixed
from minimlir.ir.interfaces import Access, Loop
from minimlir.ir.types import ScalarType, bit_width
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.cleanup.mem2reg import promote_slot

from .legality import Forbidden

_STACK_BYTES = 1 << 14
_PLAIN = memref.Load, memref.Store, affine.Load, affine.Store


def _accesses(allocation: memref.Allocation) -> list[Access]:
    """Empty unless it is only loaded from, stored to and freed."""
    buffer = allocation.out
    users = [op for op in buffer.users if not isinstance(op, memref.Dealloc)]
    found = [op for op in users if isinstance(op, _PLAIN) and op.buffer is buffer]
    is_plain = isinstance(buffer.type.element, ScalarType) and not buffer.type.layout
    return [*found] if is_plain and len(found) == len(users) else []


def _holder(block: Block, op: Op) -> Op | None:
    """The op of this block that is `op`, or holds it."""
    return next((each for each in (op, *op.ancestors()) if each.block is block), None)


def shrink(allocation: memref.Allocation) -> memref.Allocation | None:
    """Move it into the one loop that uses it, if a dimension of it follows that loop's index."""
    found, type = _accesses(allocation), allocation.out.type
    loop, *others = {_holder(allocation.block, op) for op in found} or [None]
    if others or not isinstance(loop, Loop):
        return None
    axes = [{*axis} for axis in zip(*(Linear.results_of(*op.place) for op in found), strict=True)]
    private = [
        dim
        for dim, axis in enumerate(axes)
        if len(axis) == 1 and _names_iteration(axis.pop(), loop)
    ]
    if not private:
        return None
    kept = [dim for dim, size in enumerate(type.shape) if dim not in private and size != 1]
    shape, sizes = mixed.split([allocation.sizes[dim] for dim in kept])
    small, body = type.with_shape(shape), loop.body.entry
    fits = small.is_static and small.size * bit_width(small) <= _STACK_BYTES * 8
    b = Builder(loc=allocation.loc).move_to(body, body.first)
    # Affine loops keep to the heap: nothing ends a stack buffer of theirs until they are lowered.
    kind = memref.Alloca if fits and isinstance(loop, scf.For) else memref.Alloc
    new = b.add(kind(sizes, (), allocation.alignment, returns=small))
    new.out.name = allocation.out.name
    if kind is memref.Alloc:
        b.move_before(body.terminator).add(memref.Dealloc(new.out))
    for op in found:
        if isinstance(op, memref.Load | memref.Store):
            op.memref, op.indices = new.out, [op.indices[dim] for dim in kept]
        elif isinstance(op, affine.Load | affine.Store):
            op.memref, op.map = new.out, op.map.with_results(op.map.results[dim] for dim in kept)
    _erase(allocation)
    return new


def _names_iteration(subscript: Linear, loop: Loop) -> bool:
    rest = subscript - Linear({loop.induction: subscript[loop.induction]})
    return bool(subscript[loop.induction]) and not any(map(loop.contains, rest.values))


def _erase(allocation: Op) -> None:
    for op in [*allocation.result.users, allocation]:
        op.erase()


def keep_in_register(allocation: memref.Allocation) -> bool:
    """Make values of a buffer of one element. Tells whether it did."""
    found, buffer = _accesses(allocation), allocation.out
    if not found or not buffer.type.is_static or buffer.type.size != 1:
        return False
    slot = Builder().move_before(allocation).add(memref.Alloca(returns=buffer.type))
    buffer.replace_uses(slot.out, found.__contains__)
    if not (is_promoted := promote_slot(slot)):
        slot.out.replace_uses(buffer)
    _erase(allocation if is_promoted else slot)
    return is_promoted


def shrink_fully(allocation: memref.Allocation) -> None:
    """Shrink it as far as it goes, and keep it in a register if one element is left."""
    last = allocation
    while smaller := shrink(last):
        last = smaller
    if not keep_in_register(last) and last is allocation:
        raise Forbidden(allocation, "shrink", "no loop's iterations each use a part of their own")
