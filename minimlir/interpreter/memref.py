"""The memref dialect."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from minimlir.dialects import affine, arith, memref, tensor
from minimlir.ir import DYNAMIC, AffineMap, MemRefType, Op
from minimlir.ir.dense import ElementsAttr
from minimlir.ir.types import StridedLayout

from .affine import evaluate
from .elementwise import combiner
from .machine import Machine, rules
from .memory import MemRef, allocate, dense_strides
from .stops import Unsupported, require
from .values import Point, Poison, constant, size_of
from .views import static_numbers


def stated_layout(type: MemRefType, sizes: Point, symbols: Sequence[int], m: Machine) -> list[int]:
    """The offset and strides of a strided type. `symbols` are its layout's unknowns."""
    layout = type.layout
    if layout is None:
        return [0, *dense_strides(sizes)]
    if isinstance(layout, StridedLayout):
        rest = iter(symbols)
        return [n if isinstance(n, int) else next(rest) for n in (layout.offset, *layout.strides)]

    def position(moved: int) -> int:
        point = [int(dim == moved) for dim in range(type.rank)]
        results: list[int] = evaluate(layout, [*point, *symbols], m)
        return (
            results[0]
            if len(results) == 1
            else sum(map(int.__mul__, results, dense_strides(sizes)))
        )

    return [position(-1), *(position(dim) - position(-1) for dim in range(type.rank))]


def new_memref(
    type: MemRefType,
    sizes: Point,
    symbols: Sequence[int],
    kind: Literal["heap", "stack", "global", "constant"],
    origin: Op | None,
    m: Machine,
) -> MemRef:
    if type.strided is not None:
        offset, *strides = stated_layout(type, sizes, symbols, m)
        return allocate(type.element, sizes, kind, origin, offset, strides)
    layout = type.layout
    assert isinstance(layout, AffineMap)

    def remap(point: Point) -> Point:
        return tuple(evaluate(layout, [*point, *symbols], m))

    # The buffer is the box that holds the image of every element.
    images = [*m.tabulate(sizes, remap).flat] or [(-1,) * len(layout.results)]
    box = allocate(
        type.element, [max(each) + 1 for each in zip(*images, strict=True)], kind, origin
    )
    return replace(box, sizes=sizes, remap=remap)


@rules.on(memref.Alloc, memref.Alloca)
def allocation(op: memref.Allocation, m: Machine) -> MemRef:
    kind: Literal["heap", "stack"] = "heap" if isinstance(op, memref.Alloc) else "stack"
    new = new_memref(op.out.type, m.indices(op.sizes), m.indices(op.symbols), kind, op, m)
    if math.prod(new.sizes) > 2**40:
        m.unspecified("whether a huge allocation succeeds")
    if kind == "stack":
        m.stack.append(new.buffer)
    return new


def free(old: MemRef) -> None:
    old.buffer.require_alive()
    require(old.buffer.kind == "heap", "it frees {} memory", old.buffer.kind)
    old.buffer.ending = "it was freed"


@rules.on(memref.Dealloc)
def dealloc(op: memref.Dealloc, m: Machine) -> None:
    free(m.known(op.memref))


@rules.on(memref.Realloc)
def realloc(op: memref.Realloc, m: Machine) -> MemRef:
    old, length = m.known(op.source), m.known(op.size) if op.size else op.out.type.size
    new = allocate(old.element, [length], "heap", op)
    m.tabulate([min(length, *old.sizes)], lambda point: new.store(point, old.load(point)))
    free(old)
    return new


@rules.on(memref.AllocaScope)
def alloca_scope(op: memref.AllocaScope, m: Machine) -> list[Any]:
    with m.stack_frame():
        return m.run(op.body)


@rules.on(memref.GetGlobal)
def get_global(op: memref.GetGlobal, m: Machine) -> MemRef:
    return global_memref(op.symbol, m)


def global_memref(name: str, m: Machine) -> MemRef:
    if name not in m.globals:
        op = m.symbols[name]
        assert isinstance(op, memref.Global)
        shape, layout, symbols = op.type.static_shape, op.type.layout, []
        if isinstance(layout, AffineMap) and layout.symbols:
            raise Unsupported("a global whose layout has symbols")
        if isinstance(layout, StridedLayout):  # What it leaves open is as in a row-major buffer.
            pairs = zip((layout.offset, *layout.strides), (0, *dense_strides(shape)), strict=True)
            symbols = [usual for stated, usual in pairs if not isinstance(stated, int)]
        new = new_memref(op.type, shape, symbols, "global", op, m)
        if isinstance(op.initial_value, ElementsAttr):
            elements = constant(op.initial_value, m.resources)
            if op.type.layout is None:
                new.buffer.initial = elements.flat.__getitem__
            else:
                m.tabulate(new.sizes, lambda point: new.store(point, elements[point]))
        elif op.initial_value is None and op.sym_visibility != "private":
            m.external_global(name, new)
        new.buffer.kind = "constant" if op.is_constant else "global"
        m.globals[name] = new
    return m.globals[name]


@rules.on(memref.Load)
def load(op: memref.Load, m: Machine) -> Any:
    source, point = m.known(op.memref), m.indices(op.indices)
    m.require_aligned(op, source, point)
    return source.load(point)


@rules.on(memref.Store)
def store(op: memref.Store, m: Machine) -> None:
    target, point = m.known(op.memref), m.indices(op.indices)
    m.require_aligned(op, target, point)
    target.store(point, m[op.value])


@rules.on(memref.Prefetch, affine.Prefetch)
def prefetch(op: Op, m: Machine) -> None:
    """It is only a hint."""


@rules.on(memref.AtomicRMW, memref.GenericAtomicRMW)
def update(op: memref.AtomicRMW | memref.GenericAtomicRMW, m: Machine) -> Any:
    target, point = m.known(op.memref), m.indices(op.indices)
    old = target.load(point)
    if isinstance(op, memref.GenericAtomicRMW):
        (new,) = m.run(op.body, old)
    elif op.kind == "assign":
        new = m[op.value]
    else:
        new = combiner(arith.RMW_OPS[op.kind], op.out, m)(old, m[op.value])
    target.store(point, new)
    return old


@rules.on(memref.Copy)
def copy(op: memref.Copy, m: Machine) -> None:
    """As in NumPy, all is read before anything is written."""
    source, target = m.known(op.source), m.known(op.target)
    require(
        source.sizes == target.sizes, "it copies the shape {} to {}", source.sizes, target.sizes
    )
    elements = m.tabulate(source.sizes, source.load)
    for point in target.points():
        target.store(point, elements[point])
    if m.is_reference and len({*map(target.position, target.points())}) < elements.size:
        m.unspecified("which of a copy's writes to one element comes last")


@rules.on(memref.Dim, tensor.Dim)
def dim(op: memref.Dim | tensor.Dim, m: Machine) -> Any:
    sizes, index = m.known(op.source).shape, m.known(op.index)
    require(0 <= index < len(sizes), "it asks for dimension {} of {}", index, len(sizes))
    return sizes[index]


@rules.on(memref.Rank, tensor.Rank)
def rank(op: memref.Rank | tensor.Rank, m: Machine) -> int:
    return len(m.known(op.source).shape)


@rules.on(memref.ExtractStridedMetadata)
def metadata(op: memref.ExtractStridedMetadata, m: Machine) -> list[Any]:
    source = m.known(op.source)
    numbers = [source.offset, *source.strides]
    if m.is_reference and op.source.op:
        # A pass may change the stride of a unit dimension, and the layout of an empty view.
        stated, anything = static_numbers(op.source.type), Poison("an unspecified stride", op)
        for n, size in enumerate([0, *source.sizes]):
            if stated[n] is DYNAMIC and (size == 1 or 0 in source.sizes):
                numbers[n] = anything
    return [source.viewed(0, (), ()), numbers[0], *source.sizes, *numbers[1:]]


@rules.on(memref.ExtractAlignedPointerAsIndex)
def address(op: memref.ExtractAlignedPointerAsIndex, m: Machine) -> int:
    m.unspecified("an address")
    return address_of(m.known(op.source), m)


def address_of(source: MemRef, m: Machine) -> int:
    """A memref's aligned pointer. Buffers get addresses on demand, far apart and aligned."""
    start = m.addresses.setdefault(source.buffer, (len(m.addresses) + 1) << 44)
    return start + source.base * size_of(source.buffer.scalar) if source.base else start
