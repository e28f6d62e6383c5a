"""Allocations, their scopes, and copies."""

from __future__ import annotations

from minimlir.ir import CHANGED, MemRefType, Mixed, Op, Value, mixed
from minimlir.ir.traits import ALLOCATION_SCOPE, NESTED_EFFECTS, TERMINATOR, UNREGISTERED
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

from ..access import Copy, Store
from ..allocation import Alloca, AllocaScope, Allocation, Dealloc, Realloc
from ..casts import Cast
from ..metadata import ByteView


def as_size(item: Mixed) -> Mixed:
    """A constant in place of a value, unless it is negative and so cannot stand in a type."""
    known = mixed.resolved(item)
    return known if isinstance(known, int) and known >= 0 else item


def retyped(value: Value, like: Op, b: Rewriter) -> Value:
    """`value` with the type of the result that it is to replace."""
    return (
        value if value.type is like.result.type else b.emit(Cast(value, returns=like.result.type))
    )


@canonical.on(Allocation, ByteView)
def constant_sizes_into_type(op: Allocation | ByteView, b: Rewriter) -> Replacement:
    """alloc(%c4) : memref<?xT>  ->  cast(alloc() : memref<4xT>)"""
    shape, dynamic = mixed.split([as_size(size) for size in op.sizes])
    if len(dynamic) == len(op.dynamic_sizes):
        return None
    sharper = op.clone()
    sharper.dynamic_sizes, sharper.out.type = dynamic, op.out.type.with_shape(shape)
    return retyped(b.emit(sharper), op, b)


@canonical.on(Allocation, Realloc)
def erase_unread_buffer(op: Allocation | Realloc, b: Rewriter) -> Replacement:
    """A buffer that is only stored to and freed need not exist."""
    users = list(op.out.users)
    if not all(
        isinstance(u, Dealloc) or (isinstance(u, Store) and u.value is not op.out) for u in users
    ):
        return None
    if isinstance(op, Realloc) and any(isinstance(user, Dealloc) for user in users):
        b.add(Dealloc(op.source))
    for user in users:
        b.erase(user)
    return []


@canonical.on(ByteView)
def view_of_cast(op: ByteView, b: Rewriter) -> Replacement:
    """view(cast(x))  ->  view(x)"""
    cast = op.source.producer(Cast)
    if not cast or not isinstance(cast.source.type, MemRefType) or cast.source.type.layout:
        return None
    op.source = cast.source
    b.released([cast.out])
    return CHANGED


def _on_own_stack(scope: Op) -> list[Op]:
    """The ops inside `scope` but not inside another allocation scope."""
    found, pending = [], list(scope.children())[::-1]
    while pending:
        op = pending.pop()
        if not op.traits & ALLOCATION_SCOPE:
            found.append(op)
            pending += list(op.children())[::-1]
    return found


def _ends_region(op: Op) -> bool:
    last = op.block.terminator
    is_followed_by_end = op.next is last and last.traits & (TERMINATOR | UNREGISTERED)
    return bool(is_followed_by_end and op.block.region.has_one_block)


@canonical.on(AllocaScope)
def inline_scope(op: AllocaScope, b: Rewriter) -> Replacement:
    """A scope is needless if nothing in it may take stack, or if the one around it ends next."""
    may_allocate = any(
        isinstance(inner, Alloca) or (inner.effects() is None and not inner.traits & NESTED_EFFECTS)
        for inner in _on_own_stack(op)
    )
    if may_allocate and not (
        op.parent and op.parent.traits & ALLOCATION_SCOPE and _ends_region(op)
    ):
        return None
    return b.inline(op.body.entry)


@canonical.on(AllocaScope)
def hoist_allocas(op: AllocaScope, b: Rewriter) -> Replacement:
    """Allocas move out to the next scope, when that ends as soon as theirs does."""
    outermost: Op = op
    while outermost.parent and _ends_region(outermost):
        if outermost.parent.traits & ALLOCATION_SCOPE:
            break
        outermost = outermost.parent
    else:
        return None
    allocas = [
        inner
        for inner in _on_own_stack(op)
        if isinstance(inner, Alloca) and not any(map(outermost.contains, inner.operands))
    ]
    if outermost is op or not allocas:
        return None
    b.move_before(outermost)
    for alloca in allocas:
        b.add(alloca)
    return CHANGED


@canonical.on(Copy)
def erase_idle_copy(op: Copy, b: Rewriter) -> Replacement:
    """Copying a memref to itself, or copying no elements, does nothing."""
    is_empty = any(isinstance(v.type, MemRefType) and 0 in v.type.shape for v in op.operands)
    return [] if is_empty or op.source is op.target else None


@canonical.on(Copy)
def copy_of_cast(op: Copy, b: Rewriter) -> Replacement:
    """copy(cast(x), y)  ->  copy(x, y), where the cast keeps the shape."""
    for position, value in enumerate(op.operands):
        cast = value.producer(Cast)
        if cast and getattr(cast.source.type, "shape", 0) == getattr(value.type, "shape", 1):
            op.set_operands(
                [cast.source if i == position else v for i, v in enumerate(op.operands)]
            )
            return CHANGED
    return None
