"""Moving the lanes of constants gives constants."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

from minimlir.dialects import ub, vector
from minimlir.dialects.vector.rearranging import rows
from minimlir.dialects.vector.shapes import shape_of
from minimlir.ir import POISON, DenseAttr, FloatAttr, IntegerAttr, Op, Type, Value
from minimlir.ir.attributes import raw_value, scalar_attr
from minimlir.ir.types import IntegerType, ScalarType, VectorType
from minimlir.rewrite.canonical import canonical
from minimlir.rewrite.patterns import Replacement
from minimlir.rewrite.rewriter import Rewriter

_MOST_LANES = 256
"""A few characters can spell a splat of billions, so only small vectors are written out."""
_REARRANGING = (
    vector.Broadcast,
    vector.Extract,
    vector.ExtractStridedSlice,
    vector.ShapeCast,
    vector.Transpose,
)


def _stored(value: Value) -> Sequence[int] | None:
    """The raw lanes of a constant. A scalar or a splat has one."""
    constant = value.constant
    if isinstance(constant, IntegerAttr | FloatAttr) and constant.type is value.type:
        return [raw_value(constant)]
    if isinstance(constant, DenseAttr) and constant.type is value.type:
        return constant.values if isinstance(constant.type.element, ScalarType) else None
    return None


def _constant(lanes: Sequence[int], type: Type, b: Rewriter) -> Value | None:
    if isinstance(type, VectorType):
        return b.constant(DenseAttr.of(type, lanes))
    if isinstance(type, IntegerType) and type.sign:
        return None  # `arith.constant` gives these only in a vector.
    return b.constant(scalar_attr(lanes[0], type))


def _is_small(value: Value) -> bool:
    type = value.type
    return not isinstance(type, VectorType) or (not type.scalable and type.size <= _MOST_LANES)


def _origin(op: Op, at: tuple[int, ...]) -> tuple[Value, Sequence[Any]]:
    """The operand, and the place in it, that the result's lane `at` comes from."""
    match op:
        case vector.Broadcast():
            shape = shape_of(op.source)
            last = at[len(at) - len(shape) :]
            return op.source, [index % size for index, size in zip(last, shape, strict=True)]
        case vector.Extract():
            return op.source, op.static_position + at
        case vector.ExtractStridedSlice():
            offsets = op.offsets + (0,) * len(at)
            return op.source, [index + offset for index, offset in zip(at, offsets, strict=False)]
        case vector.Transpose():
            return op.source, [index for _, index in sorted(zip(op.permutation, at, strict=True))]
        case vector.Insert():
            depth = len(op.static_position)
            return (op.value, at[depth:]) if at[:depth] == op.static_position else (op.dest, at)
        case vector.Shuffle():
            row, split = op.mask[at[0]], rows(op.lhs.type)
            return (op.lhs, (row, *at[1:])) if row < split else (op.rhs, (row - split, *at[1:]))
    assert isinstance(op, vector.FromElements)
    return op.operands[flat_index(at, shape_of(op.out))], ()


def flat_index(at: Sequence[int], shape: Sequence[int]) -> int:
    flat = 0
    for index, size in zip(at, shape, strict=False):
        flat = flat * size + index
    return flat


def _selects_poison(op: Op) -> bool:
    return vector.POISON_INDEX in op.props.get("static_position", op.props.get("mask", ()))


@canonical.on(*_REARRANGING, vector.Insert)
def move_poison(op: Op, b: Rewriter) -> Replacement:
    """Moving only poison, or using the position -1, gives poison."""
    if _selects_poison(op) or all(value.constant is POISON for value in op.operands):
        return ub.Poison(returns=op.result.type)
    return None


@canonical.on(*_REARRANGING)
def move_splat(op: Op, b: Rewriter) -> Replacement:
    """Any part or arrangement of a splat is a splat, and a shape cast keeps the order of lanes."""
    lanes = _stored(op.operands[0])
    if lanes and (len(lanes) == 1 or isinstance(op, vector.ShapeCast)):
        return _constant(lanes, op.result.type, b)
    return None


@canonical.on(
    vector.Broadcast,
    vector.Extract,
    vector.ExtractStridedSlice,
    vector.FromElements,
    vector.Insert,
    vector.Shuffle,
    vector.Transpose,
)
def move_constants(op: Op, b: Rewriter) -> Replacement:
    """Each lane of the result is the lane of a constant operand that it comes from."""
    is_dynamic = isinstance(op, vector.Extract | vector.Insert) and op.dynamic_position
    if is_dynamic or _selects_poison(op) or not _is_small(op.result):
        return None
    stored = {value: lanes for value in op.operands if (lanes := _stored(value))}
    if not all(value in stored for value in op.operands):
        return None

    def lane(at: tuple[int, ...]) -> int:
        value, place = _origin(op, at)
        lanes = stored[value]
        return lanes[flat_index(place, shape_of(value)) if len(lanes) > 1 else 0]

    return _constant([*map(lane, product(*map(range, shape_of(op.result))))], op.result.type, b)
