"""Round trips between buffers and tensors, and the sizes of allocations."""

from __future__ import annotations

from minimlir.dialects import memref
from minimlir.dialects.sharpen import constant_sizes_into_type, if_valid
from minimlir.ir import MemRefType
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

from . import AllocTensor, ToBuffer, ToTensor

canonical.on(AllocTensor)(lambda op, b: None if op.copy else constant_sizes_into_type(op, b))


@canonical.on(ToBuffer)
def buffer_of_tensor(op: ToBuffer, b: Rewriter) -> Replacement:
    """to_buffer(to_tensor(x))  ->  cast(x), where that cast cannot fail."""
    made = op.tensor.producer(ToTensor)
    if not made or not isinstance(made.buffer.type, MemRefType):
        return None
    cast = memref.Cast(made.buffer, returns=op.out.type)
    if cast.only_forgets:
        return if_valid(cast, op, b)
    cast.erase()
    return None
