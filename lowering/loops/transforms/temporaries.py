"""Shrinks a buffer of which each iteration uses a part of its own, down to a value in a register.

t = alloc(n, m); for i: ...t[i, j]...   ->   for i: t = alloc(m); ...t[j]...
"""

from __future__ import annotations

from collections.abc import Iterable

from minimlir.dialects import affine, memref, scf, ub
from minimlir.ir import Block, Builder, Op, Value, mixed
from minimlir.ir.interfaces import Access, Loop
from minimlir.ir.types import ScalarType, bit_width
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.builders.constants import zero
from minimlir.lowering.builders.loops import carry
from minimlir.rewrite.regions import erase_built_in_vain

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
    """Make a buffer of one element a value, which the loops that write to it carry."""
    found, type = _accesses(allocation), allocation.out.type
    if not found or not type.is_static or type.size != 1:
        return False
    inside: dict[Op, set[Op]] = {}  # The loops around the accesses, with those that each holds.
    for op in found:
        for outer in op.ancestors():
            if outer is allocation.parent:
                break
            if not outer.regions[0].has_one_block or (op.writes and not isinstance(outer, Loop)):
                return False
            inside.setdefault(outer, set()).add(op)
    if not all(_holder(allocation.block, op) for op in found):
        return False

    def follow(ops: Iterable[Op], held: Value) -> Value:
        for op in ops:
            if op in found and isinstance(op, Access):
                held = op.operands[0] if op.writes else held
                for result in op.results:
                    result.replace_uses(held)
            elif isinstance(op, Loop) and any(not each.results for each in inside.get(op, ())):
                (argument,), (held,) = carry(op, [held])
                last = follow(op.children(), argument)
                op.body.entry.terminator.set_operands([*op.yielded, last])
            elif op in inside:
                follow(op.children(), held)
        return held

    b = Builder().move_before(allocation)
    # An uninitialised element holds some fixed value, and `or` would spread poison.
    unwritten = zero(b, type.element) or b.emit(ub.Poison(returns=type.element))
    follow([*allocation.block], unwritten)
    _erase(allocation)
    erase_built_in_vain([unwritten.op] if unwritten.op else [])
    return True


def shrink_fully(allocation: memref.Allocation) -> None:
    """Shrink it as far as it goes, and keep it in a register if one element is left."""
    last = allocation
    while smaller := shrink(last):
        last = smaller
    if not keep_in_register(last) and last is allocation:
        raise Forbidden(allocation, "shrink", "no loop's iterations each use a part of their own")
