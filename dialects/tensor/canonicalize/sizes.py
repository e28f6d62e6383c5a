"""The sizes of a tensor follow from the op that makes it."""

from __future__ import annotations

from functools import reduce

from minimlir.dialects import arith, tensor
from minimlir.dialects.bufferization import AllocTensor
from minimlir.ir import DYNAMIC, Mixed, Op, Value
from minimlir.ir.interfaces import Loop, Update
from minimlir.ir.types import TensorType
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical


def _size(b: Rewriter, op: Op | None, dim: int) -> Mixed | None:
    """Of the op's result, in terms of its operands."""

    def of(value: Value, dim: int) -> Value:
        return b.fold(tensor.Dim(value, b.index(dim)))

    def combined(kind: type[arith.AddI | arith.MulI], *items: Mixed) -> Value:
        return reduce(lambda x, y: b.fold(kind(x, y)), map(b.index, items))

    match op:
        case tensor.ExtractSlice():
            return [size for d, size in enumerate(op.sizes) if d not in op.dropped][dim]
        case tensor.Pad():
            return combined(arith.AddI, of(op.source, dim), op.low[dim], op.high[dim])
        case tensor.Concat():
            parts = op.inputs if dim == op.dim else op.inputs[:1]
            return combined(arith.AddI, *(of(part, dim) for part in parts))
        case tensor.CollapseShape():
            return combined(arith.MulI, *(of(op.source, d) for d in op.groups[dim]))
        case tensor.ExpandShape() | AllocTensor(copy=None):
            return op.sizes[dim]
        case AllocTensor(copy=Value() as source) | tensor.Cast(source=source):
            return of(source, dim) if isinstance(source.type, TensorType) else None
    return None


def start_of(loop: Loop, lane: int) -> Value:
    return loop.operands[lane - len(loop.results)]


def keeps_shape(loop: Loop, lane: int) -> bool:
    """Whether the loop yields just a changed version of the tensor that it carries there."""
    pending = [(loop, lane)]
    for loop, lane in pending:
        value = loop.yielded[lane]
        while value is not loop.carried[lane]:
            if isinstance(op := value.op, Loop):
                pending.append((op, value.index))
                value = start_of(op, value.index)
            elif isinstance(op, Update | tensor.Cast):
                value = op.destination_of(value) if isinstance(op, Update) else op.source
            else:
                return False
    return True


@canonical.on(tensor.Dim)
def dim_of_result(op: tensor.Dim, b: Rewriter) -> Replacement:
    """dim(pad(x, low, high))  ->  dim(x) + low + high, and so on."""
    size = None if op.dim is None else _size(b, op.source.op, op.dim)
    return None if size is None else b.index(size)


@canonical.on(tensor.Dim)
def dim_of_carried(op: tensor.Dim, b: Rewriter) -> Replacement:
    """A tensor that a loop only updates has the sizes that it started with."""
    value = op.source
    loop, lane = (value.op, value.index) if value.op else (value.block.parent, value.index - 1)
    if isinstance(loop, Loop) and keeps_shape(loop, lane):
        return tensor.Dim(start_of(loop, lane), op.index)
    return None


@canonical.on(tensor.Regroup, tensor.ExtractSlice, tensor.Cast)
def view_of_uniform(op: Op, b: Rewriter) -> Replacement:
    """reshape(empty)  ->  empty, and likewise for a splat, and for a slice or a cast."""
    source, type = op.operands[0], op.result.type
    if not isinstance(source.op, tensor.Empty | tensor.Splat) or not isinstance(type, TensorType):
        return None
    if isinstance(op, tensor.Cast) and op.only_forgets:
        return None
    # A slice of what others use, or of what is made outside a loop, saves an allocation.
    is_shared = not source.has_one_use or source.block is not op.block
    if isinstance(op, tensor.ExtractSlice) and is_shared:
        return None
    sizes = [_size(b, op, dim) for dim, size in enumerate(type.shape) if size is DYNAMIC]
    new = source.op.clone()
    new.dynamic_sizes, new.out.type = [b.index(n) for n in sizes if n is not None], type
    return new
