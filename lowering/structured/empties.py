"""Chooses the destinations of ops, which is what decides the buffers that they get."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import is_not

from minimlir.dialects import bufferization, linalg, tensor
from minimlir.ir import Op, Value
from minimlir.ir.dense import DenseAttr
from minimlir.ir.effects import is_dead, is_pure
from minimlir.ir.interfaces import Bufferizable, Carrier, TensorView, Update
from minimlir.ir.types import TensorType
from minimlir.lowering.analysis.flow import closure
from minimlir.lowering.analysis.tensor_uses import tensors
from minimlir.lowering.builders.constants import scalar_constant, zero
from minimlir.rewrite import Rewriter

from .generics import is_broadcast

_FARTHEST = 200
"""How many ops may lie between an insertion and the op that starts its source."""


def unshare_destinations(root: Op) -> None:
    """Gives each op its own empty, filled or broadcast tensor to start from, made just before it.

    Exporters and `--cse` share one among many ops, which would cost a copy each, and keep one
    buffer alive throughout.
    """
    b = Rewriter()
    for op in root.walk():
        if not isinstance(op, Update | Carrier) or not op.results:
            continue
        operands = [*op.operands]
        for position in op.destinations if isinstance(op, Update) else range(len(operands)):
            operands[position] = _rematerialize(b.move_before(op), operands[position])
        old = [value.op for value in op.operands if value.op and value not in operands]
        op.set_operands(operands)
        for each in old:
            if each.chain and is_dead(each):
                each.erase()


def _rematerialize(b: Rewriter, value: Value) -> Value:
    op, constant = value.op, value.constant
    if not op or not isinstance(value.type, TensorType):
        return value
    if isinstance(constant, DenseAttr) and constant.splat:
        empty = b.emit(tensor.Empty(returns=value.type))
        return linalg.build_fill(b, scalar_constant(b, constant.splat), empty).result
    if is_broadcast(op) and (start := op.outs[0].producer(tensor.Empty)):
        return b.emit(op.clone({start.out: b.emit(start.clone())}))
    return b.emit(op.clone()) if isinstance(op, tensor.Empty) else value


def zero_read_empties(root: Op, where: Callable[[Op], bool]) -> None:
    """Fills an uninitialised tensor whose elements are read, so that all its readers agree.

    Later steps give each user of such a tensor its own, and overwrite one that is still in use.
    """
    for op in filter(where, root.walk()):
        is_empty = isinstance(op, tensor.Empty | bufferization.AllocTensor)
        if not is_empty or tensors(op.operands):
            continue
        names = closure(op.results, _views)
        is_read = any(_computes_with(user, name) for name in names for user in name.users)
        b = Rewriter().move_after(op)
        b.loc = op.loc
        if is_read and (start := zero(b, op.result.type.element)):
            fill = linalg.build_fill(b, start, op.result)
            op.result.replace_uses(fill.result, partial(is_not, fill))


def _views(value: Value) -> list[Value]:
    views = (op for op in value.users if isinstance(op, TensorView))
    return [op.result for op in views if op.operands[0] is value]


def _computes_with(op: Op, value: Value) -> bool:
    positions = (position for position, each in enumerate(op.operands) if each is value)
    return isinstance(op, Bufferizable) and any(map(op.computes_with, positions))


def empty_tensor_to_alloc_tensor(root: Op) -> None:
    for op in root.find(tensor.Empty):
        made = bufferization.AllocTensor(op.dynamic_sizes, returns=op.out.type)
        Rewriter().move_before(op).commit(op, made)


def eliminate_empty_tensors(root: Op) -> None:
    """Empty-tensor elimination: a producer writes straight into the slice that it is put in.

    An empty tensor's elements are arbitrary, so any tensor of its shape can stand for it.
    """
    for op in reversed(root.walk()):
        if not isinstance(op, tensor.Insertion | bufferization.MaterializeInDestination):
            continue
        value, first = op.source, None
        while isinstance(value.op, Update) and (first or op) in value.users:
            first, position = value.op, value.op.destinations[value.index]
            value = first.operands[position]
            if not isinstance(value.op, tensor.Empty) or not isinstance(op.dest.type, TensorType):
                continue
            if _make_available(op.operands[1:], first, op):
                b = Rewriter().move_before(first)
                place: Value = op.dest
                if isinstance(op, tensor.Insertion):
                    place = b.emit(
                        tensor.ExtractSlice.of(place, op.offsets, op.sizes, op.strides, op.dropped)
                    )
                place = b.fold(tensor.Cast(place, returns=value.type))
                first.set_operand(position, place)
                if not value.users:
                    value.op.erase()


def _make_available(values: list[Value], user: Op, end: Op) -> bool:
    """Hoists the values' definitions above `user`, if they are pure ops before `end`."""
    end = end.parent if isinstance(end, tensor.ParallelInsertSlice) and end.parent else end
    needed, late, op = {*values}, list[Op](), end.prev
    for _ in range(_FARTHEST if end.block is user.block else 0):
        if op is None or op is user:
            break
        if not needed.isdisjoint(op.results):
            # It stays in its block, so it would have run anyway.
            makes_a_start = isinstance(op, linalg.Fill | tensor.Empty | tensor.Cast)
            if not (makes_a_start or (is_pure(op) and not op.regions)):
                return False
            needed.update(op.operands)
            late.append(op)
        op = op.prev
    if op is not user or not needed.isdisjoint(user.results):
        return False
    for op in reversed(late):
        user.block.insert(op, user)
    return True
