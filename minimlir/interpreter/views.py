"""The view-like memref ops.

Passes may hoist a view and execute it speculatively. So an invalid view is
poison, and only its use is undefined.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from minimlir.dialects import memref
from minimlir.ir import DYNAMIC, Extent, MemRefType, Op, Type
from minimlir.ir.diagnostics import listed

from .machine import Machine, rules
from .memory import MemRef, dense_strides
from .stops import Undefined, require
from .values import Point, Poison, known


def view(*kinds: type[Op]) -> Callable[[Callable[[Any, MemRef, Machine], MemRef]], None]:
    """Registers a view's rule, which takes the op, its source and the machine."""

    def register(function: Callable[[Any, MemRef, Machine], MemRef]) -> None:
        @rules.on(*kinds)
        def rule(op: Op, m: Machine) -> Any:
            for operand in m.all(op.operands):
                if isinstance(operand, Poison):
                    return operand
            try:
                return as_type(function(op, m[op.operands[0]], m), op.result.type)
            except Undefined as fault:
                return Poison(f"a bad view: {fault.cause}", op)

    return register


def static_numbers(type: MemRefType) -> Sequence[Extent]:
    """The offset and strides, as far as the type states them."""
    return (type.strided.offset, *type.strided.strides) if type.strided else ()


def require_shape(sizes: Point, type: Any) -> None:
    fits = len(sizes) == type.rank and all(
        wanted in (DYNAMIC, size) for size, wanted in zip(sizes, type.shape, strict=True)
    )
    require(fits, "the shape [{}] is not that of {}", listed(sizes), type)


def as_type(source: MemRef, type: Type) -> MemRef:
    """Check a view against its type. The stride of a dimension of size 1 does not matter."""
    if not isinstance(type, MemRefType):
        return source
    require_shape(source.sizes, type)
    if source.remap or type.strided is None:
        return source
    found = source.offset, *source.strides
    stated = static_numbers(type) if type.layout else (0, *dense_strides(source.sizes))
    numbers = [n if isinstance(n, int) else own for own, n in zip(found, stated, strict=True)]
    for own, wanted, size in zip(found, numbers, (0, *source.sizes), strict=True):
        if own != wanted and size != 1 and 0 not in source.sizes:
            layout = f"offset {source.offset} and strides [{listed(source.strides)}]"
            raise Undefined(f"the {layout} are not those of {type}")
    return source.viewed(numbers[0], source.sizes, numbers[1:])


@view(memref.Cast, memref.MemorySpaceCast, memref.AssumeAlignment)
def cast(op: Op, source: MemRef, m: Machine) -> MemRef:
    m.require_aligned(op, source, (0,) * len(source.sizes))
    return source


@rules.on(memref.DistinctObjects)
def distinct_objects(op: memref.DistinctObjects, m: Machine) -> list[Any]:
    sources = [m.known(each) for each in op.sources]
    if len({each.buffer for each in sources}) < len(sources):
        m.unspecified("a promise that parts of one buffer are distinct")
    return sources


def slice_dims(op: Any, bounds: Point, shape: Sequence[Extent], m: Machine) -> list[int]:
    """Check a slice of something with these `bounds`. Gives the dimensions that `shape` keeps."""
    starts, sizes, steps = map(m.indices, (op.offsets, op.sizes, op.strides))
    for dim, (start, size, step) in enumerate(zip(starts, sizes, steps, strict=True)):
        require(size >= 0, "dimension {} has the size {}", dim, size)
        for index in (start, start + (size - 1) * step) if size else ():
            message = "index {} is out of bounds for dimension {} of size {}"
            require(0 <= index < bounds[dim], message, index, dim, bounds[dim])
    kept: list[int] = []
    for dim in reversed(range(len(sizes))):
        if len(kept) < len(shape) and op.static_sizes[dim] == shape[-1 - len(kept)]:
            kept.insert(0, dim)
    return kept


@view(memref.SubView)
def subview(op: memref.SubView, source: MemRef, m: Machine) -> MemRef:
    kept = slice_dims(op, source.sizes, op.out.type.shape, m)
    starts, sizes, steps = map(m.indices, (op.offsets, op.sizes, op.strides))
    offset = source.offset + sum(map(int.__mul__, starts, source.strides))
    return source.viewed(
        offset, [sizes[d] for d in kept], [steps[d] * source.strides[d] for d in kept]
    )


@view(memref.Transpose)
def transpose(op: memref.Transpose, source: MemRef, m: Machine) -> MemRef:
    sizes, strides = (
        [numbers[dim] for dim in op.order] for numbers in (source.sizes, source.strides)
    )
    return source.viewed(source.offset, sizes, strides)


def expanded_sizes(op: Any, narrow: Point, m: Machine) -> Point:
    sizes = m.indices(op.sizes)
    require(min(sizes, default=0) >= 0, "the sizes [{}] are negative", listed(sizes))
    for size, group in zip(narrow, op.groups, strict=True):
        parts = [sizes[dim] for dim in group]
        require(math.prod(parts) == size, "a size of {} is split into [{}]", size, listed(parts))
    return sizes


@view(memref.ExpandShape)
def expand_shape(op: memref.ExpandShape, source: MemRef, m: Machine) -> MemRef:
    sizes = expanded_sizes(op, source.sizes, m)
    strides = [
        stride * step
        for stride, group in zip(source.strides, op.groups, strict=True)
        for step in dense_strides([sizes[dim] for dim in group])
    ]
    return source.viewed(source.offset, sizes, strides or [1] * len(sizes))


@view(memref.CollapseShape)
def collapse_shape(op: memref.CollapseShape, source: MemRef, m: Machine) -> MemRef:
    sizes, strides = [], []
    for group in op.groups:
        moving = [dim for dim in group if source.sizes[dim] != 1]
        for outer, inner in pairwise(moving) if 0 not in source.sizes else ():
            is_even = source.strides[outer] == source.strides[inner] * source.sizes[inner]
            require(is_even, "dimensions {} and {} are not contiguous", outer, inner)
        sizes.append(math.prod(source.sizes[dim] for dim in group))
        strides.append(source.strides[moving[-1] if moving else group[0]])
    return source.viewed(source.offset, sizes, strides)


@view(memref.ReinterpretCast)
def reinterpret_cast(op: memref.ReinterpretCast, source: MemRef, m: Machine) -> MemRef:
    (offset,), sizes, strides = map(m.indices, (op.offsets, op.sizes, op.strides))
    return replace(source, remap=None).viewed(offset, sizes, strides)


@view(memref.Reshape)
def reshape(op: memref.Reshape, source: MemRef, m: Machine) -> MemRef:
    shape = m[op.shape]
    sizes = [known(shape.load(point)) for point in shape.points()]
    is_same = math.prod(sizes) == math.prod(source.sizes)
    require(is_same, "the shape [{}] is reshaped to [{}]", listed(source.sizes), listed(sizes))
    return source.viewed(source.offset, sizes, dense_strides(sizes))


@view(memref.ByteView)
def byte_view(op: memref.ByteView, source: MemRef, m: Machine) -> MemRef:
    shift, (size,) = m[op.byte_shift], source.sizes
    require(0 <= shift <= size, "the byte shift {} is outside a source of size {}", shift, size)
    sizes, base = m.indices(op.sizes), source.base + source.offset + shift
    typed = replace(source, element=op.out.type.element, base=base)
    return typed.viewed(0, sizes, dense_strides(sizes))
