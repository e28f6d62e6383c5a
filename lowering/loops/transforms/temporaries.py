"""Shrinks a buffer of which each iteration uses a part of its own, down to a value in a register.

t = alloc(n, m); for i: ...t[i, j]...   ->   for i: t = alloc(m); ...t[j]...
"""

from __future__ import annotations

from minimlir.dialects import affine, memref, scf
from minimlir.dialects.scf import For
from minimlir.ir import Block, Builder, Op, Value, mixed
from minimlir.ir.interfaces import Access, Loop
from minimlir.ir.types import ScalarType, estimated_bits
from minimlir.lowering.analysis.accesses import accesses, other_effect
from minimlir.lowering.analysis.domains import Bounds
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.builders.indices import index_value, set_bounds
from minimlir.lowering.cleanup.mem2reg import promote_slot

from .fusion import ops_between
from .legality import Forbidden, require_bounds, require_order_kept
from .reorder import tile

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
    fits = small.is_static and small.size * estimated_bits(small) <= _STACK_BYTES * 8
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


def rows_used(buffer: Value, loop: For) -> range:
    """Those that an iteration uses, counted from its index. Empty unless they are so counted."""
    found = (x for x in accesses(loop) if x.buffer is buffer and x.subscripts)
    offsets = [x.subscripts[0] - Linear.of(loop.induction) for x in found]
    known = [] if any(x.terms for x in offsets) else [x.constant for x in offsets]
    return range(min(known, default=0), max(known, default=-1) + 1)


def compute_at(allocation: memref.Allocation, producer: For, consumer: For, rows: int) -> None:
    """Have each tile of the consumer compute the rows of a temporary that it reads, halo and all.

    for i: t[i] = S;  for i: T(t[i + 1])   ->   for u: (for i: t[i - u] = S);  (for i: T(...))
    """
    buffer, between = allocation.out, ops_between(producer, consumer)
    own, read = require_bounds(producer, "fuse"), rows_used(buffer, consumer)
    found = [x.op for x in accesses(producer) if x.writes]
    found += (x.op for x in accesses(consumer) if x.buffer is buffer and not x.writes)
    if {*found} != {*_accesses(allocation)} or other_effect(producer) or producer.results:
        raise Forbidden(producer, "fuse", "it must only fill what the other loop only reads")
    is_by_rows = read and rows_used(buffer, producer) == range(1) and own.step == 1
    if not is_by_rows or between is None or allocation.block is not producer.block:
        raise Forbidden(producer, "fuse", "it does not fill rows for a later loop of its block")
    inputs, ops = producer.find(memref.Load), [producer, *between, consumer]
    require_order_kept(ops, "fuse", lambda access, _: [Linear.of(1 if access.op in inputs else 0)])
    (tiles,), _ = tile([consumer], [rows])
    first, count = Linear.of(tiles.induction) + read.start, (tiles.step.as_int or 0) + len(read) - 1
    b, (shape, sizes) = Builder().move_before(consumer), mixed.split([count, *allocation.sizes[1:]])
    new = b.emit(memref.Alloc(sizes, alignment=64, returns=buffer.type.with_shape(shape)))
    set_bounds(b.add(producer), Bounds([first, *own.lowers], [first + count, *own.uppers]))
    b.move_after(consumer).add(memref.Dealloc(new))
    for op in found:
        row = index_value(b.move_before(op), Linear.of(op.indices[0]) - first, tiles)
        op.memref, op.indices = new, [row, *op.indices[1:]]
    _erase(allocation)
