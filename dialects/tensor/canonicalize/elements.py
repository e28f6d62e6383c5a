"""Elements that are known without the tensor that holds them."""

from __future__ import annotations

from minimlir.dialects import tensor
from minimlir.ir import FloatAttr, IntegerAttr, IntegerType, Op, Value, mixed
from minimlir.ir.attributes import scalar_attr
from minimlir.ir.dense import DenseAttr
from minimlir.ir.types import ScalarType, TensorType
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

_MOST_ELEMENTS = 1024
"""A larger constant, such as a model's weights, is never looked into or copied."""


def _small_constant(value: Value) -> DenseAttr | None:
    if not isinstance(found := value.constant, DenseAttr):
        return None
    return found if found.type.size <= _MOST_ELEMENTS or found.is_splat else None


def _has_elements(op: Op) -> bool:
    type = op.result.type
    return isinstance(type, TensorType) and type.is_static and type.size > 0


@canonical.on(tensor.Regroup, tensor.Reshape, tensor.ExtractSlice)
def view_of_constant(op: Op, b: Rewriter) -> Replacement:
    """A reshaped constant is a constant, and so is a slice of a splat."""
    constant, type = _small_constant(op.operands[0]), op.result.type
    if constant is None or not _has_elements(op):
        return None
    is_reshape = not isinstance(op, tensor.ExtractSlice) and type.size == constant.type.size
    if constant.is_splat or is_reshape:
        return b.constant(DenseAttr.of(type, constant.values))
    return None


@canonical.on(tensor.FromElements, tensor.Splat)
def constant_elements(op: Op, b: Rewriter) -> Replacement:
    """from_elements %c1, %c2  ->  dense<[1, 2]>"""
    found = [c for v in op.operands if isinstance(c := v.constant, IntegerAttr | FloatAttr)]
    if len(found) < len(op.operands) or not _has_elements(op):
        return None
    return b.constant(DenseAttr.of_scalars(op.result.type, found))


def _position(op: tensor.Extract) -> int | None:
    """In row-major order, if it is known and inside the tensor."""
    position = 0
    for value, size in zip(op.indices, op.tensor.type.shape, strict=True):
        index = value.as_int
        if index is None or not isinstance(size, int) or not 0 <= index < size:
            return None
        position = position * size + index
    return position


@canonical.on(tensor.Extract)
def extract_known(op: tensor.Extract, b: Rewriter) -> Replacement:
    """insert(x, t, i)[i]  ->  x, and the same for a splat, a list of elements or a constant."""
    maker, constant, position = op.tensor.op, _small_constant(op.tensor), _position(op)
    if isinstance(maker, tensor.Splat):
        return maker.value
    if isinstance(maker, tensor.Insert):
        here, there = ([*map(mixed.resolved, each.indices)] for each in (op, maker))
        return maker.value if here == there else None
    if isinstance(maker, tensor.FromElements) and position is not None:
        return maker.elements[position]
    if constant is None or not isinstance(op.out.type, ScalarType):
        return None
    if isinstance(op.out.type, IntegerType) and op.out.type.sign:
        return None  # `arith.constant` gives these only in a tensor.
    position = 0 if constant.is_splat else position
    if position is None:
        return None
    return b.constant(scalar_attr(constant.values[position], op.out.type))
