"""Allocations, their scopes, and copies."""

from __future__ import annotations

from minimlir.dialects.memref.access import Copy, Store
from minimlir.dialects.memref.allocation import Alloca, AllocaScope, Allocation, Dealloc, Realloc
from minimlir.dialects.memref.casts import Cast
from minimlir.dialects.memref.metadata import ByteView
from minimlir.dialects.sharpen import constant_sizes_into_type
from minimlir.ir import CHANGED, MemRefType, Op, Value
from minimlir.ir.traits import (
    ALLOCATION_SCOPE,
    ISOLATED,
    LOOP,
    NESTED_EFFECTS,
    TERMINATOR,
    UNREGISTERED,
)
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical


def with_source(op: Op, source: Value, b: Rewriter) -> Replacement:
    """Change the op's first operand."""
    old, *others = op.operands
    op.set_operands([source, *others])
    b.released([old])
    return CHANGED


canonical.on(Allocation, ByteView)(constant_sizes_into_type)


@canonical.on(Allocation, Realloc)
def erase_unread_buffer(op: Allocation | Realloc, b: Rewriter) -> Replacement:
    """A buffer that is only stored to and freed need not exist."""
    users = list(op.out.users)
    stores = [user for user in users if isinstance(user, Store) and user.value is not op.out]
    frees = [user for user in users if isinstance(user, Dealloc)]
    if len(stores) + len(frees) < len(users):
        return None
    if isinstance(op, Realloc) and frees:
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
    return with_source(op, cast.source, b)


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


def _is_lasting_scope(op: Op) -> bool:
    """Whether it gives its stack back however it is lowered. A loop made of branches does not."""
    return op.traits & (ALLOCATION_SCOPE | LOOP) == ALLOCATION_SCOPE


@canonical.on(AllocaScope)
def inline_scope(op: AllocaScope, b: Rewriter) -> Replacement:
    """A scope is needless if nothing in it may take stack, or if the one around it ends next."""
    may_allocate = any(
        isinstance(inner, Alloca) or (inner.effects() is None and not inner.traits & NESTED_EFFECTS)
        for inner in _on_own_stack(op)
    )
    is_last = op.parent and _is_lasting_scope(op.parent) and _ends_region(op)
    return b.inline(op.body.entry) if is_last or not may_allocate else None


@canonical.on(AllocaScope)
def hoist_allocas(op: AllocaScope, b: Rewriter) -> Replacement:
    """Allocas move out to the next scope, when that ends as soon as theirs does."""
    outermost: Op = op
    is_conditional = False
    while (parent := outermost.parent) and _ends_region(outermost):
        if parent.traits & ALLOCATION_SCOPE:
            break
        if parent.traits & ISOLATED:
            return None
        is_conditional |= bool(parent.traits & NESTED_EFFECTS)
        outermost = parent
    else:
        return None
    allocas = [
        inner
        for inner in _on_own_stack(op)
        if isinstance(inner, Alloca) and not any(map(outermost.contains, inner.operands))
        # A branch may be there to keep a size that is too large off the stack.
        if not (inner.dynamic_sizes and (is_conditional or inner.parent is not op))
    ]
    if outermost is op or not allocas or not _is_lasting_scope(parent):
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
    for side, value in zip(("source", "target"), op.operands, strict=True):
        cast = value.producer(Cast)
        is_ranked = cast and all(isinstance(v.type, MemRefType) for v in (cast.source, value))
        if cast and is_ranked and cast.source.type.shape == value.type.shape:
            setattr(op, side, cast.source)
            return CHANGED
    return None
