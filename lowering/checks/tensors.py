"""What ops on whole tensors, and linalg's on memrefs too, require of the sizes of their operands.

It is stated before bufferization can drop the op or merge its buffer.
"""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import bufferization, linalg, scf, tensor
from minimlir.ir import Layout, Op, Value
from minimlir.ir.layout import equal, product
from minimlir.ir.traits import ELEMENTWISE
from minimlir.ir.types import AnyTensorType, ShapedType, TensorType
from minimlir.lowering.builders.numbers import Index, ceil_divide
from minimlir.rewrite import Patterns

from . import shapes
from .checker import Checker

rules = Patterns()


def check_tensors(module: Op) -> None:
    """Insert checked mode's checks on tensor ops, with the index of each element."""
    b = Checker()
    for op in module.walk():
        if any(isinstance(value.type, AnyTensorType) for value in op.operands):
            b.move_before(op.parent if isinstance(op.parent, scf.InParallel) else op).loc = op.loc
            b.apply_all(rules, op)
        if isinstance(op, tensor.Extract | tensor.Insert):
            whole: Value = op.tensor if isinstance(op, tensor.Extract) else op.dest
            b.require_all(b.shape(whole).access_conditions([*map(b.lift, op.indices)]))


rules.on(linalg.Structured)(shapes.operands_agree)
rules.on(linalg.Structured)(shapes.corners_are_in_bounds)


@rules.on(Op)
def shapes_are_equal(op: Op, b: Checker) -> None:
    is_copy = isinstance(op, linalg.Softmax | bufferization.MaterializeInDestination)
    if not (is_copy or op.traits & ELEMENTWISE):
        return
    arrays = [(n, x) for n, x in enumerate(op.operands) if isinstance(x.type, linalg.Array)]
    for number, value in arrays[1:]:
        first, model = arrays[0]
        for dim in range(value.type.rank):
            here, there = (f"dimension {dim} of operand #{n}" for n in (number, first))
            message = f"{here} has size {{0}}, but {there} has size {{1}}"
            b.require_all([equal(b.size(value, dim), b.size(model, dim), message)])


def _require_result(op: Op, sizes: Sequence[Index], b: Checker) -> None:
    """The op gives these sizes, of which its result's type may state some."""
    shape, type = Layout(0, tuple(sizes), ()), op.result.type
    b.require_all(shape.shape_conditions(shapes.stated(shape, type)), prefix=_prefix("make", type))


def _prefix(verb: str, type: ShapedType) -> str:
    return f"cannot {verb} {shapes.literal(type)}: "


@rules.on(tensor.Slice)
def slice_fits(op: tensor.Slice, b: Checker) -> None:
    whole: Value = op.whole
    offsets, sizes, strides = ([*map(b.lift, items)] for items in op.region)
    shape = b.shape(whole)
    b.require_all(shape._replace(sizes=tuple(sizes)).size_conditions())
    conditions = shape.subview_conditions(offsets, sizes, strides)
    b.require_all(
        (c._replace(message=c.message.replace("subview", "slice")) for c in conditions),
        unless=tuple((size, 0) for size in sizes),
    )
    if isinstance(op, tensor.Insertion):
        part: Value = op.part
        kept = [size for dim, size in enumerate(sizes) if dim not in op.dropped]
        b.require_all(b.shape(part).shape_conditions(kept), prefix="the source does not fit: ")


@rules.on(tensor.Cast)
def cast_matches_its_type(op: tensor.Cast, b: Checker) -> None:
    if isinstance(type := op.out.type, TensorType) and not op.only_forgets:
        prefix = _prefix("cast to", type)
        rank = equal(b.rank(op.source), type.rank, "the rank is {0}, not {1}")
        b.require_all([rank], prefix=prefix)
        shape = Layout(0, tuple(b.size(op.source, dim) for dim in range(type.rank)), ())
        b.require_all(shape.shape_conditions(shapes.stated(shape, type)), prefix=prefix)


@rules.on(tensor.ExpandShape)
def expansion_keeps_the_count(op: tensor.ExpandShape, b: Checker) -> None:
    sizes = [*map(b.lift, op.sizes)]
    b.require_all(Layout(0, tuple(sizes), ()).size_conditions())
    _require_result(op, sizes, b)
    for dim, group in enumerate(op.groups):
        message = f"dimension {dim} has size {{0}}, but is split into {{1}} elements"
        b.require_all([equal(b.size(op.source, dim), product(sizes[d] for d in group), message)])


@rules.on(tensor.Reshape)
def reshape_keeps_the_count(op: tensor.Reshape, b: Checker) -> None:
    shapes.require_same_count(op, lambda dim: tensor.Extract(op.shape, [dim]), b)


@rules.on(tensor.Pad)
def padded_size_is_non_negative(op: tensor.Pad, b: Checker) -> None:
    parts = zip(op.low, b.shape(op.source).sizes, op.high, strict=True)
    sizes = [b.lift(low) + size + b.lift(high) for low, size, high in parts]
    b.require_all(Layout(0, tuple(sizes), ()).size_conditions(), prefix="cannot pad: ")
    _require_result(op, sizes, b)


@rules.on(tensor.Concat)
def concatenated_shapes_agree(op: tensor.Concat, b: Checker) -> None:
    sizes = [*b.shape(op.inputs[0]).sizes]
    for number, value in enumerate(op.inputs[1:], 1):
        for dim, size in enumerate(b.shape(value).sizes):
            message = f"dimension {dim} of input #{number} has size {{0}}, but #0 has size {{1}}"
            if dim == op.dim:
                sizes[dim] += size
            else:
                b.require_all([equal(size, sizes[dim], message)])
    _require_result(op, sizes, b)


@rules.on(linalg.Pack, linalg.Unpack)
def tiles_cover_the_tensor(op: linalg.Pack | linalg.Unpack, b: Checker) -> None:
    plain, packed = (op.source, op.dest) if isinstance(op, linalg.Pack) else (op.dest, op.source)
    tiles, sizes = dict(zip(op.tiled, map(b.lift, op.tiles), strict=True)), b.shape(plain).sizes
    for dim, tile in tiles.items():
        b.require(tile > 0, "tile size {0} is not positive", [tile])
        if isinstance(op, linalg.Pack) and not op.padding:
            message = "the size {1} is no multiple of its tile, and there is no padding_value"
            b.require_all([equal(ceil_divide(sizes[dim], tile) * tile, sizes[dim], message)])
    outer = [ceil_divide(sizes[dim], tiles.get(dim, 1)) for dim in op.order]
    wanted = [*outer, *tiles.values()]
    b.require_all(b.shape(packed).shape_conditions(wanted), prefix="in the packed tensor, ")
