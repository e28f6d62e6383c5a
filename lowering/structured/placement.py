"""Places ops so that a reduction, its epilogue and the pad after them can become one nest."""

from __future__ import annotations

from minimlir.dialects import linalg, tensor
from minimlir.ir import Op, Value
from minimlir.ir.effects import has_no_effects
from minimlir.lowering.analysis.tensor_uses import tensors
from minimlir.rewrite import Patterns, Replacement, Rewriter, apply_greedily

from .generics import has_reduction, is_broadcast

_LARGE = 1 << 16
"""In a tensor of so many elements, the borders are worth nests of their own."""
_pads = Patterns()


def simplify_pads(root: Op) -> None:
    """Rewrites insertions into filled tensors, which is what pads have become."""
    apply_greedily(root, _pads)


def _border(op: tensor.InsertSlice) -> Value | None:
    """Gives the padding value, if the op is a pad of static sizes."""
    fill = op.dest.producer(linalg.Fill)
    is_static = all(isinstance(n, int) for n in (*op.offsets, *op.sizes, *op.dest.type.shape))
    return fill.ins[0] if fill and is_static and not op.dropped and {*op.strides} == {1} else None


@_pads.on(tensor.InsertSlice)
def pad_before_collapse(op: tensor.InsertSlice, b: Rewriter) -> Replacement:
    """pad(collapse(x)) -> collapse(pad(x)), so that x can be made in its place."""
    reshape = op.source.producer(tensor.CollapseShape)
    if not (reshape and reshape.groups and (border := _border(op))):
        return None
    type, offsets, shape = reshape.source.type, [], []
    for group, offset, size, whole in zip(
        reshape.groups, op.offsets, op.sizes, op.dest.type.shape, strict=True
    ):
        if not type.is_static or (len(group) > 1 and size != whole):
            return None
        offsets += [offset] * len(group)
        shape += [whole] if len(group) == 1 else [type.shape[dim] for dim in group]
    filled = linalg.build_fill(b, border, b.emit(tensor.Empty(returns=type.with_shape(shape))))
    padded = b.emit(
        tensor.InsertSlice.of(reshape.source, filled.result, offsets, type.static_shape)
    )
    return tensor.CollapseShape(padded, reshape.groups)


@_pads.on(tensor.InsertSlice)
def fill_only_borders(op: tensor.InsertSlice, b: Rewriter) -> Replacement:
    """The inside of a large pad is written just once."""
    type = op.dest.type
    if (
        not (border := _border(op))
        or op.source.type.size < _LARGE
        or type.size > 2 * op.source.type.size
    ):
        return None
    offsets, sizes = [n for n in op.offsets if isinstance(n, int)], [*op.source.type.static_shape]
    made = b.emit(
        tensor.InsertSlice.of(op.source, b.emit(tensor.Empty(returns=type)), offsets, sizes)
    )
    for dim, whole in reversed([*enumerate(type.static_shape)]):
        end = offsets[dim] + sizes[dim]
        for offset, size in (0, offsets[dim]), (end, whole - end):
            offsets[dim], sizes[dim] = offset, size
            if size:
                part = b.emit(tensor.ExtractSlice.of(made, offsets, sizes))
                part = linalg.build_fill(b, border, part).result
                made = b.emit(tensor.InsertSlice.of(part, made, offsets, sizes))
        offsets[dim], sizes[dim] = 0, whole
    return made


def sink_reductions(root: Op) -> None:
    """Moves each down to its user, past ops that start from constants. Only neighbours fuse."""
    for op in root.find(linalg.Structured):
        if not (has_reduction(op) and len(op.results) == 1 and has_no_effects(op)):
            continue
        start, user, between = op.outs[0].op, op.next, set[Op | None]()
        while user and all(x.op in between or x.constant for x in tensors(user.operands)):
            if user.next is None or (user.regions and not isinstance(user, linalg.Structured)):
                break
            between.add(user)
            user = user.next
        is_used = any(op.result in x.operands for each in between if each for x in each.walk())
        if user and op.result in user.operands and not is_used:
            if is_broadcast(start) and start is op.prev and start.result.has_one_use:
                user.block.insert(start, user)
            user.block.insert(op, user)
