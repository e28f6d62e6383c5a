"""The tensor dialect, and the ops between tensors and buffers. A tensor is never changed."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minimlir.dialects import bufferization, tensor
from minimlir.ir import DYNAMIC, MemRefType, Op
from minimlir.ir.types import AnyTensorType, ComplexType, ScalarType, ShapedType, StridedLayout

from .elementwise import meaning
from .machine import Machine, rules
from .memory import MemRef, allocate, dense_strides, require_inside
from .memref import new_memref
from .stops import TooLong, require
from .values import Array, Point, Poison, array_of, from_bits, known, points, to_bits
from .views import expanded_sizes, require_shape, slice_dims, static_numbers

_MOST_ELEMENTS = 1 << 28
_NOISE = [int.from_bytes(bytes([byte] * 16)) for byte in (0x45, 0xC6)]
"""The bits of uninitialised elements, in turn. No fill gives them, so a lost one shows."""


def makes(*kinds: type[Op]) -> Callable[[Callable[[Any, Machine], Array]], None]:
    """Registers a rule that checks its result's shape, and gives poison for a poison tensor."""

    def register(function: Callable[[Any, Machine], Array]) -> None:
        @rules.on(*kinds)
        def rule(op: Op, m: Machine) -> Any:
            sources = (m[each] for each in op.operands if isinstance(each.type, AnyTensorType))
            if poison := next((each for each in sources if isinstance(each, Poison)), None):
                return poison
            return _as_result(op, function(op, m))

    return register


def _as_result(op: Op, array: Array) -> Array:
    if isinstance(op.result.type, ShapedType):
        require_shape(array.shape, op.result.type)
    return array


def _within_budget(sizes: Sequence[int], m: Machine) -> Sequence[int]:
    require(min(sizes, default=0) >= 0, "the sizes {} are negative", [*sizes])
    if math.prod(filter(None, sizes)) > _MOST_ELEMENTS:
        raise TooLong(f"makes a tensor of more than {_MOST_ELEMENTS:,} elements")
    m.spend(math.prod(sizes))
    return sizes


def _filled(value: Any, sizes: Sequence[int], m: Machine) -> Array:
    return np.broadcast_to(array_of([value], ()), _within_budget(sizes, m))


@makes(tensor.Empty, bufferization.AllocTensor)
def empty(op: Any, m: Machine) -> Any:
    """Any elements would be right, so a reference run leaves them unspecified."""
    if getattr(op, "copy", None):
        return m.known(op.copy)
    sizes, type = m.indices(op.sizes), op.out.type.element
    if m.is_reference or not isinstance(type, ScalarType | ComplexType):
        return _filled(Poison("an uninitialised tensor", op), sizes, m)
    noise = array_of((from_bits(bits, type) for bits in _NOISE), [len(_NOISE)])
    return np.broadcast_to(np.resize(noise, _within_budget(sizes, m)[-1:]), sizes)


@makes(tensor.Splat)
def splat(op: tensor.Splat, m: Machine) -> Array:
    return _filled(m[op.value], m.indices(op.sizes), m)


@makes(tensor.FromElements)
def from_elements(op: tensor.FromElements, m: Machine) -> Array:
    return array_of(m.all(op.elements), op.out.type.static_shape)


@makes(tensor.Generate)
def generate(op: tensor.Generate, m: Machine) -> Array:
    return m.tabulate(_within_budget(m.indices(op.sizes), m), lambda at: m.run(op.body, *at)[0])


@makes(tensor.Pad)
def pad(op: tensor.Pad, m: Machine) -> Array:
    source, low, high = m.known(op.source), m.indices(op.low), m.indices(op.high)

    def element(at: Point) -> Any:
        inner = tuple(map(int.__sub__, at, low))
        is_inside = all(0 <= i < size for i, size in zip(inner, source.shape, strict=True))
        return source[inner] if is_inside else m.run(op.body, *at)[0]

    sizes = [*map(sum, zip(low, source.shape, high, strict=True))]
    return m.tabulate(_within_budget(sizes, m), element)


@makes(tensor.Concat)
def concat(op: tensor.Concat, m: Machine) -> Array:
    parts = [*map(m.known, op.inputs)]
    sides = {part.shape[: op.dim] + part.shape[op.dim + 1 :] for part in parts}
    require(len(sides) == 1, "it joins the shapes {}", [part.shape for part in parts])
    m.spend(sum(part.size for part in parts))
    return np.concatenate(parts, op.dim)


@makes(tensor.Cast)
def cast(op: tensor.Cast, m: Machine) -> Any:
    return m.known(op.source)


@meaning(tensor.Bitcast)
def bitcast(op: tensor.Bitcast, value: Any) -> Any:
    return from_bits(to_bits(value, op.source.type.element), op.out.type.element)


@makes(tensor.ExpandShape, tensor.CollapseShape, tensor.Reshape)
def reshape(op: Any, m: Machine) -> Any:
    source = m.known(op.source)
    if isinstance(op, tensor.ExpandShape):
        sizes = [*expanded_sizes(op, source.shape, m)]
    elif isinstance(op, tensor.CollapseShape):
        sizes = [math.prod(source.shape[dim] for dim in group) for group in op.groups]
    else:
        sizes = [*map(known, m.known(op.shape))]
    require(math.prod(sizes) == source.size, "{} elements get the shape {}", source.size, sizes)
    return source.reshape(_within_budget(sizes, m))


# Elements and slices.


def _inside(array: Array, point: Point) -> Point:
    require_inside(point, array.shape)
    return point


@rules.on(tensor.Extract)
def extract(op: tensor.Extract, m: Machine) -> Any:
    array = m.known(op.tensor)
    return array[_inside(array, m.indices(op.indices))]


@rules.on(tensor.Insert)
def insert(op: tensor.Insert, m: Machine) -> Any:
    array = m.known(op.dest).copy()
    array[_inside(array, m.indices(op.indices))] = m[op.value]
    return array


def _window(op: tensor.Slice, whole: Array, m: Machine) -> tuple[list[int], list[Point]]:
    """The part's shape, and where each of its elements lies in the whole."""
    kept = slice_dims(op, whole.shape, op.part.type.shape, m)
    starts, sizes, steps = map(m.indices, (op.offsets, op.sizes, op.strides))
    places = [
        tuple(start + i * step for start, i, step in zip(starts, at, steps, strict=True))
        for at in points(_within_budget(sizes, m))
    ]
    return [sizes[dim] for dim in kept], places


@rules.on(tensor.ExtractSlice)
def extract_slice(op: tensor.ExtractSlice, m: Machine) -> Array:
    shape, places = _window(op, whole := m.known(op.source), m)
    return array_of(map(whole.__getitem__, places), shape)


def _put(part: Array, whole: Array, shape: Sequence[int], places: list[Point], m: Machine) -> None:
    require(part.shape == tuple(shape), "it puts the shape {} in {}", [*part.shape], [*shape])
    if len({*places}) < len(places):
        m.unspecified("which of two writes to one element comes last")
    for place, element in zip(places, part.flat, strict=True):
        whole[place] = element


def insert_into(whole: Array, op: tensor.Insertion, m: Machine) -> Array:
    _put(m.known(op.source), whole, *_window(op, whole, m), m)
    return whole


rules.on(tensor.InsertSlice)(lambda op, m: insert_into(m.known(op.dest).copy(), op, m))
rules.on(tensor.ParallelInsertSlice)(lambda op, m: insert_into(m.shared[op.dest], op, m))


def _parts(op: Any, whole: Array, rank: int, m: Machine) -> tuple[list[int], list[Point]]:
    """As `_window`, for the parts of a gather or a scatter, which together have this rank."""
    indices = m.known(op.indices)
    batch = indices.shape[:-1]
    sizes = [1 if dim in op.dims else size for dim, size in enumerate(whole.shape)]
    places = []
    for at in points(_within_budget([*batch, *sizes], m)):
        row = dict(zip(op.dims, map(known, indices[at[: len(batch)]]), strict=True))
        place = tuple(row.get(dim, index) for dim, index in enumerate(at[len(batch) :]))
        places.append(_inside(whole, place))
    if rank < len(batch) + whole.ndim:
        sizes = [size for dim, size in enumerate(sizes) if dim not in op.dims]
    return [*batch, *sizes], places


@rules.on(tensor.Gather)
def gather(op: tensor.Gather, m: Machine) -> Array:
    shape, places = _parts(op, whole := m.known(op.source), op.out.type.rank, m)
    return array_of(map(whole.__getitem__, places), shape)


@rules.on(tensor.Scatter)
def scatter(op: tensor.Scatter, m: Machine) -> Any:
    whole, part = m.known(op.dest).copy(), m.known(op.source)
    _put(part, whole, *_parts(op, whole, part.ndim, m), m)
    return whole


# To and from buffers.


def _store(array: Array, target: MemRef, m: Machine) -> MemRef:
    require(array.shape == target.sizes, "it copies the shape {} to {}", array.shape, target.sizes)
    m.tabulate(array.shape, lambda at: target.store(at, array[at]))
    return target


def buffer_of(array: Array, type: Any, m: Machine, origin: Op | None = None) -> MemRef:
    """A new buffer with these elements, in the layout that the type states, if any."""
    if not (isinstance(type, MemRefType) and type.layout):
        return _store(array, allocate(type.element, array.shape, "heap", origin), m)
    symbols = [1] * 64
    if isinstance(type.layout, StridedLayout):  # The unknown strides step over the known ones.
        stated = static_numbers(type)
        pairs = zip(array.shape, stated[1:], strict=True)
        reach = 1 + sum((n - 1) * abs(step) for n, step in pairs if n and isinstance(step, int))
        free = 0, *(reach * stride for stride in dense_strides(array.shape))
        symbols = [number for number, typed in zip(free, stated, strict=True) if typed is DYNAMIC]
    return _store(array, new_memref(type, array.shape, symbols, "heap", origin, m), m)


@rules.on(bufferization.ToBuffer)
def to_buffer(op: bufferization.ToBuffer, m: Machine) -> Any:
    if isinstance(array := m[op.tensor], Poison):
        return array
    new = buffer_of(_as_result(op, array), op.out.type, m, op)
    new.buffer.kind = "constant" if op.read_only else "heap"
    return new


@rules.on(bufferization.ToTensor)
def to_tensor(op: bufferization.ToTensor, m: Machine) -> Array:
    source = m.known(op.buffer)
    array = _as_result(op, m.tabulate(source.sizes, source.load))
    if op.writable and m.is_reference and source.buffer.kind != "constant":
        _store(_filled(Poison("a buffer that a tensor may reuse", op), array.shape, m), source, m)
    return array


@rules.on(bufferization.MaterializeInDestination)
def materialize(op: bufferization.MaterializeInDestination, m: Machine) -> Any:
    source, dest = m.known(op.source), m.known(op.dest)
    if isinstance(dest, MemRef):
        return _store(source, dest, m)
    require(source.shape == dest.shape, "it copies the shape {} to {}", source.shape, dest.shape)
    if found := op.backing:
        buffer = m.known(found[0].buffer)
        places = array_of(buffer.points(), buffer.sizes)
        for each in found[1]:
            shape, taken = _window(each, places, m)
            places = array_of(map(places.__getitem__, taken), shape)
        for place, element in zip(places.flat, source.flat, strict=True):
            buffer.store(place, element)
    return source


@rules.on(bufferization.WithBuffers)
def with_buffers(op: bufferization.WithBuffers, m: Machine) -> list[Any]:
    """Each tensor gets a copy of its own, whatever the op declares, so a false claim shows."""
    given = m.all(op.operands)
    for n, argument in enumerate(op.body.entry.arguments):
        if isinstance(op.operands[n].type, AnyTensorType):
            given[n] = buffer_of(known(given[n]), argument.type, m, op)
            given[n].buffer.kind = "stack" if n in op.written else "constant"
    others = m.run(op.body, *given)
    return [m.tabulate(given[n].sizes, given[n].load) for n in op.written] + others


@rules.on(bufferization.DeallocTensor)
def dealloc_tensor(op: Op, m: Machine) -> None:
    """A value has no memory to give back."""
