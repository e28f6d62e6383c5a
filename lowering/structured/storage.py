"""Rewrites the ops that reach a tensor's memory as ops on memrefs.

This comes before optimisation, which is free to give a tensor any other memory.
"""

from __future__ import annotations

from minimlir.dialects import bufferization, memref
from minimlir.ir import Value
from minimlir.lowering.analysis.flow import viewed
from minimlir.lowering.analysis.slices import Window, windows_between
from minimlir.rewrite import Patterns, Replacement, Rewriter

storage = Patterns()


@storage.on(bufferization.MaterializeInDestination)
def write_through(op: bufferization.MaterializeInDestination, b: Rewriter) -> Replacement:
    """Materializes the result in the memref that its destination was made of.

    That costs nothing if the tensor is still there.
    """
    if not (found := op.backing):
        return None
    made, slices = found
    buffer: Value = made.buffer
    for user in op.result.users:
        is_like = isinstance(user, type(op)) and user.block is op.block
        if is_like and windows_between(buffer, user.operands[1]) == (*map(Window.of, slices),):
            return None
    b.move_after(op)
    for each in slices:
        buffer = b.emit(
            memref.SubView.of(buffer, each.offsets, each.sizes, each.strides, each.dropped)
        )
    b.add(bufferization.MaterializeInDestination(op.result, buffer, writable=True, returns=()))
    return None


@storage.on(bufferization.DeallocTensor)
def free_own_memref(op: bufferization.DeallocTensor, b: Rewriter) -> Replacement:
    """Leaves a tensor to deallocation, unless it was made of the program's own allocation."""
    made, slices = bufferization.backing_of(op.tensor) or (None, ())
    is_own = made and not slices and viewed(made.buffer).producer(memref.Alloc)
    return memref.Dealloc(made.buffer) if made and is_own else []
