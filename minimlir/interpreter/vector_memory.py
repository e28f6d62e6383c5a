"""The ops of the vector dialect that read and write memrefs and tensors, lane by lane."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from minimlir.dialects import vector
from minimlir.ir import VectorType
from minimlir.ir.types import element_type

from .machine import Machine, rules
from .memory import MemRef, allocate, dense_strides, scalars_in
from .stops import Unsupported, require
from .values import Array, Point, known, points
from .vector import outer_flag, shape_of

Read = vector.Load | vector.MaskedLoad | vector.ExpandLoad | vector.Gather
Write = vector.Store | vector.MaskedStore | vector.CompressStore | vector.Scatter


def _memory(op: vector.Access, m: Machine) -> MemRef:
    """A tensor is a value, so the op works on a copy of it."""
    base = m.known(op.base)
    if isinstance(base, MemRef):
        m.require_aligned(op, base, m.indices(op.indices))
        return base
    copy = allocate(op.base.type.element, base.shape, "heap")
    if isinstance(copy.element, VectorType):
        raise Unsupported(str(op.base.type))
    copy.buffer.initial = base.flat.__getitem__
    return copy


def _updated(op: vector.Access, memory: MemRef, m: Machine) -> list[Array]:
    return [m.tabulate(memory.sizes, memory.load) for _ in op.results]


def _is_on(op: Any, at: Point, m: Machine) -> bool:
    own = getattr(op, "mask", None)
    return bool(known(outer_flag(op, at, m)) and (own is None or known(m[own][at])))


def _pass_thru(op: vector.Access, m: Machine) -> Array | None:
    """The mask of the enclosing `vector.mask`."""
    outer = op.parent
    return m[outer.pass_thru] if isinstance(outer, vector.Mask) and outer.pass_thru else None


def _positions(op: Read | Write, memory: MemRef, m: Machine) -> Iterator[tuple[Point, int]]:
    """Each active lane, with its position in the buffer."""
    corner, taken = m.indices(op.indices), count()
    m.spend(op.vector_type.size)
    for lane in points(shape_of(getattr(op, "value", None) or op.result)):
        if not _is_on(op, lane, m):
            continue
        if isinstance(op, vector.Gather | vector.Scatter):
            steps: Point = (known(m[op.offsets][lane]),)
        elif isinstance(op, vector.ExpandLoad | vector.CompressStore):
            steps = (next(taken),)
        else:
            steps = lane
        point = [*corner]
        for dim, step in enumerate(reversed(steps), 1):
            if step:
                require(dim <= len(point), "the vector has more dimensions than the memref")
                point[-dim] += step
        yield lane, _position(memory, point, m)


def _position(memory: MemRef, point: list[int], m: Machine) -> int:
    """MLIR leaves lanes outside the memref to the target. Here they run on through the buffer."""
    if memory.holds(point) or memory.remap:
        return memory.position(point)
    m.unspecified("lanes that lie outside their memref")
    return memory.offset + sum(map(int.__mul__, point, memory.strides))


@rules.on(vector.Load, vector.MaskedLoad, vector.ExpandLoad, vector.Gather)
def load(op: Read, m: Machine) -> Any:
    memory = _memory(op, m)
    if isinstance(memory.element, VectorType):
        return memory.load(m.indices(op.indices))
    lanes = np.empty(shape_of(op.out), object)
    if not isinstance(op, vector.Load):
        lanes[...] = m[op.pass_thru]
    if (others := _pass_thru(op, m)) is not None:
        for lane in points(lanes.shape):
            lanes[lane] = lanes[lane] if outer_flag(op, lane, m) else others[lane]
    for lane, position in _positions(op, memory, m):
        lanes[lane] = memory.load_at(position)
    return lanes


@rules.on(vector.Store, vector.MaskedStore, vector.CompressStore, vector.Scatter)
def store(op: Write, m: Machine) -> list[Array]:
    memory, lanes = _memory(op, m), m[op.value]
    if isinstance(memory.element, VectorType):
        memory.store(m.indices(op.indices), lanes)
        return []
    for lane, position in _positions(op, memory, m):
        memory.store_at(position, lanes[lane])
    return _updated(op, memory, m)


def _transferred(
    op: vector.Transfer, memory: MemRef, m: Machine
) -> Iterator[tuple[Point, bool, list[int] | None]]:
    """For each part of the vector that is one element of memory: where it is in the vector,
    whether it is active, and its indices, unless it is past the end."""
    if element_type(memory.element) is not op.vector_type.element:
        raise Unsupported("a transfer that changes the element type")
    corner, dims = m.indices(op.indices), op.dimensions
    in_memory_order = sorted((dim, axis) for axis, dim in enumerate(dims) if dim is not None)
    may_overrun = [dim for dim, axis in in_memory_order if not op.in_bounds[axis]]
    m.spend(op.vector_type.size)
    for lane in points(op.vector_type.static_shape[: len(dims)]):
        point = [*corner]
        for dim, axis in in_memory_order:
            point[dim] += lane[axis]
        is_on = _is_on(op, tuple(lane[axis] for _, axis in in_memory_order) or (0,), m)
        is_past = any(point[dim] >= memory.sizes[dim] for dim in may_overrun)
        yield lane, is_on, None if is_past else point


@rules.on(vector.TransferRead)
def transfer_read(op: vector.TransferRead, m: Machine) -> Array:
    memory, lanes, others = _memory(op, m), np.empty(shape_of(op.out), object), _pass_thru(op, m)
    for lane, is_on, point in _transferred(op, memory, m):
        if not is_on and others is not None:
            part = others[lane]
        else:
            part = memory.load(point) if is_on and point is not None else m[op.padding]
        lanes[lane] = part[()] if isinstance(part, np.ndarray) else part  # Rank 0 is one lane.
    return lanes


@rules.on(vector.TransferWrite)
def transfer_write(op: vector.TransferWrite, m: Machine) -> list[Array]:
    memory, lanes = _memory(op, m), m[op.value]
    for lane, is_on, point in _transferred(op, memory, m):
        if is_on and point is not None:
            is_vector = isinstance(memory.element, VectorType)
            memory.store(point, lanes[*lane, ...] if is_vector else lanes[lane])
    return _updated(op, memory, m)


@rules.on(vector.TypeCast)
def type_cast(op: vector.TypeCast, m: Machine) -> MemRef:
    old: MemRef = m.known(op.source)
    sizes, skipped = op.out.type.static_shape, old.offset * scalars_in(old.element)[1]
    new = replace(old, element=op.out.type.element, base=old.base + skipped)
    return new.viewed(0, sizes, dense_strides(sizes))
