"""The ops that make, move or repeat elements."""

from __future__ import annotations

from functools import reduce
from operator import or_
from typing import Any

from minimlir.dialects import tensor
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import I32, DenseAttr, IntegerType, Value
from minimlir.ir.affine import Dim
from minimlir.ir.dense import ResourceAttr, bytes_of
from minimlir.ir.types import ComplexType, bit_width
from minimlir.lowering.builders.constants import signless
from minimlir.rewrite import Patterns

from ..arrays import Access, Arrays, dims, require
from ..scalars import Scalar
from .elementwise import kinds, splat_of
from .indexing import clamped

rules = Patterns()


@rules.on(*kinds("constant"))
def constant(op: Any, b: Arrays) -> Value:
    value, type = op.value, op.value.type
    if isinstance(value, DenseAttr) and value.is_splat:
        return b.full(type.shape, splat_of(b, value))
    if (plain := signless(type)) is type:
        return b.constant(value)
    if isinstance(value, ResourceAttr):
        value = ResourceAttr(plain, value.key)
    else:
        value = DenseAttr.from_bytes(plain, bytes_of(value, None))
    return b.emit(UnrealizedCast([b.constant(value)], returns=type))


@rules.on(*kinds("iota"))
def iota(op: Any, b: Arrays) -> Value:
    return b.iota(op.result.type.shape, op.iota_dimension, op.result.type.element)


@rules.on(*kinds("get_dimension_size"))
def get_dimension_size(op: Any, b: Arrays) -> Value:
    return b.full((), b.number(op.inputs[0].type.shape[op.dimension], I32))


@rules.on(*kinds("broadcast_in_dim"))
def broadcast_in_dim(op: Any, b: Arrays) -> Value:
    (array,), shape = op.inputs, op.result.type.shape
    if not array.type.rank:
        return b.full(shape, b.get(array))
    axes = [*zip(array.type.shape, op.broadcast_dimensions, strict=True)]
    kept = [(size, dim) for size, dim in axes if size != 1]
    squeezed = b.reshape(array, [size for size, _ in kept])
    if [dim for _, dim in kept] == [dim for dim, size in enumerate(shape) if size != 1]:
        return b.reshape(array, shape)
    at = [Dim(dim) for _, dim in kept]
    return b.tabulate(shape, array.type.element, lambda x: x, (squeezed, at))


@rules.on(*kinds("reshape"))
def reshape(op: Any, b: Arrays) -> Value:
    return b.reshape(op.inputs[0], op.result.type.shape)


@rules.on(*kinds("transpose"))
def transpose(op: Any, b: Arrays) -> Value:
    return b.transpose(op.inputs[0], op.permutation)


@rules.on(*kinds("reverse"))
def reverse(op: Any, b: Arrays) -> Value:
    return b.reverse(op.inputs[0], op.dimensions)


@rules.on(*kinds("concatenate"))
def concatenate(op: Any, b: Arrays) -> Value:
    return b.concat(op.inputs, op.dimension)


@rules.on(*kinds("pad"))
def pad(op: Any, b: Arrays) -> Value:
    edges = [*zip(op.edge_padding_low, op.edge_padding_high, strict=True)]
    return b.pad(op.inputs[0], b.get(op.inputs[1]), edges, [n + 1 for n in op.interior_padding])


@rules.on(*kinds("slice"))
def slice_(op: Any, b: Arrays) -> Value:
    spans = zip(op.start_indices, op.limit_indices, op.strides, strict=True)
    if 0 in (sizes := [len(range(*span)) for span in spans]):
        return b.empty(sizes, op.inputs[0].type.element)
    return b.slice(op.inputs[0], op.start_indices, sizes, op.strides)


def _starts(b: Arrays, array: Value, offsets: list[Value], sizes: Any) -> list[Any]:
    axes = zip(offsets, array.type.shape, sizes, strict=True)
    return [clamped(b, b.get(offset), whole - size) for offset, whole, size in axes]


@rules.on(*kinds("dynamic_slice"))
def dynamic_slice(op: Any, b: Arrays) -> Value:
    array, *offsets = op.inputs
    return b.slice(array, _starts(b, array, offsets, op.slice_sizes), op.slice_sizes)


@rules.on(*kinds("dynamic_update_slice"))
def dynamic_update_slice(op: Any, b: Arrays) -> Value:
    array, update, *offsets = op.inputs
    starts = [getattr(n, "value", n) for n in _starts(b, array, offsets, update.type.shape)]
    return b.fold(tensor.InsertSlice.of(update, array, starts, update.type.shape))


@rules.on(*kinds("bitcast_convert"))
def bitcast_convert(op: Any, b: Arrays) -> Value:
    """The parts of a wider element are in little-endian order."""
    (array,), type = op.inputs, op.result.type
    elements = array.type.element, type.element
    if elements[0] is elements[1]:
        return b.convert(array, type.element)
    require(not any(isinstance(x, ComplexType) for x in elements), "cannot take complex numbers")
    old, new = map(bit_width, elements)
    if old == new:
        return b.map(type.element, lambda x: x.bitcast(type.element), array)
    wide, narrow, at = (
        IntegerType(max(old, new), "u"),
        IntegerType(min(old, new), "u"),
        dims(type.rank),
    )

    def split(x: Scalar) -> Scalar:
        shift = b.scalar(b.position(type.rank)[-1] * new).to(wide)
        return (x.bitcast(wide) >> shift).to(narrow).bitcast(type.element)

    def join(*parts: Scalar) -> Scalar:
        shifted = (x.bitcast(narrow).to(wide) << n * old for n, x in enumerate(parts))
        return reduce(or_, shifted).bitcast(type.element)

    if old > new:
        return b.tabulate([*array.type.shape, old // new], type.element, split, (array, at[:-1]))
    parts: list[Access] = [(array, [*at, n]) for n in range(new // old)]
    return b.tabulate(array.type.shape[:-1], type.element, join, *parts)
