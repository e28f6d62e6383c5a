"""Constant operands, and what casts have forgotten, go into types."""

from __future__ import annotations

from minimlir.dialects import sharpen, tensor
from minimlir.dialects.sharpen import as_size, cast_to, if_valid, retyped, uncast
from minimlir.dialects.tensor.shapes import Sized
from minimlir.ir import CHANGED, DYNAMIC, Op, mixed
from minimlir.ir.interfaces import Loop, Update
from minimlir.ir.types import TensorType
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

from .sizes import keeps_shape, start_of

canonical.on(Sized)(sharpen.constant_sizes_into_type)
canonical.on(tensor.ExtractSlice)(sharpen.constant_slice)
canonical.on(tensor.ExtractSlice)(sharpen.slice_of_cast)


@canonical.on(tensor.Extract, tensor.Insert, tensor.Concat)
def absorb_casts(op: Op, b: Rewriter) -> Replacement:
    """op(cast(x))  ->  cast(op(x)), where the cast only forgets."""
    operands = [*map(uncast, op.operands)]
    if operands == op.operands or not op.results:
        return None
    sharper = dict(zip(op.operands, operands, strict=True))
    new = op.with_operands(operands) if isinstance(op, Update) else op.clone(sharper)
    return if_valid(new, op, b)


@canonical.on(tensor.InsertSlice)
def sharpen_insertion(op: tensor.InsertSlice, b: Rewriter) -> Replacement:
    """The sizes and the source's type each learn what the other states."""
    source, dest = uncast(op.source), uncast(op.dest)
    offsets, sizes, strides = lists = sharpen.slice_lists(op)
    kept = [dim for dim in range(len(sizes)) if dim not in op.dropped]
    for dim, size in zip(kept, source.type.shape, strict=True):
        sizes[dim] = size if isinstance(size, int) else sizes[dim]
    if dest is op.dest and lists == [op.offsets, op.sizes, op.strides]:
        return None
    part = source.type.with_shape(mixed.extent(sizes[dim]) for dim in kept)
    cast = tensor.Cast(source, returns=part)
    new = tensor.InsertSlice.of(cast.out, dest, offsets, sizes, strides)
    if replacement := if_valid(new, op, b):
        b.move_before(new).add(cast)
    else:
        cast.erase()
    return replacement


@canonical.on(tensor.Pad)
def sharpen_pad(op: tensor.Pad, b: Rewriter) -> Replacement:
    """pad x low[%c1] high[%c2]  ->  cast(pad x low[1] high[2]). With no border, it is x."""
    source, low, high = uncast(op.source), [*map(as_size, op.low)], [*map(as_size, op.high)]
    if (source, low, high) == (op.source, op.low, op.high):
        return retyped(source, op, b) if {*low, *high} <= {0} and not op.nofold else None
    new = op.clone()
    new.source = source
    new.static_low, new.dynamic_low = mixed.split(low)
    new.static_high, new.dynamic_high = mixed.split(high)
    pairs = zip(new.infer().shape, op.out.type.shape, strict=True)
    new.out.type = op.out.type.with_shape(old if size is DYNAMIC else size for size, old in pairs)
    return if_valid(new, op, b)


@canonical.on(tensor.ExpandShape)
def constant_output_shape(op: tensor.ExpandShape, b: Rewriter) -> Replacement:
    """expand x output_shape [%c4, 2]  ->  cast(expand cast(x) output_shape [4, 2])"""
    if (sizes := [*map(as_size, op.sizes)]) == op.sizes:
        return None
    narrow = op.source.type.with_shape(op.regrouped(sizes, op.groups))
    if sharpen.cast_mismatch(op.source.type, narrow):
        return None
    source = cast_to(op.source, narrow, b)
    return retyped(b.emit(tensor.ExpandShape.of(source, op.groups, sizes)), op, b)


@canonical.on(Loop)
def carry_uncast(op: Loop, b: Rewriter) -> Replacement:
    """A loop that only updates cast(x) carries the type of x."""
    for lane, result in enumerate(op.results):
        start, end = start_of(op, lane), op.regions[0].entry.terminator
        sharp = uncast(start)
        if sharp is start or not isinstance(start.type, TensorType) or not keeps_shape(op, lane):
            continue
        for value in op.carried[lane], result:
            value.type = sharp.type
            b.move_after(op) if value is result else b.move_before(end.block.first or end)
            cast = b.add(tensor.Cast(sharp, returns=start.type))
            b.replace_uses(value, cast.out)
            cast.source = value
        for sender, value in (op, sharp), (end, op.yielded[lane]):
            operands = [*sender.operands]
            operands[lane - len(op.results)] = cast_to(value, sharp.type, b.move_before(sender))
            sender.set_operands(operands)
        return CHANGED
    return None
