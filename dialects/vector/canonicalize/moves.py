"""Moves of lanes that undo or continue one another."""

from __future__ import annotations

from minimlir.dialects import vector
from minimlir.dialects.vector.rearranging import rows
from minimlir.ir import CHANGED, Op, Value, VectorType, mixed
from minimlir.rewrite.canonical import canonical
from minimlir.rewrite.patterns import Replacement
from minimlir.rewrite.rewriter import Rewriter

from .constants import flat_index

_MOST_INSERTS = 256
"""How far back an extract looks, which keeps a long chain from taking quadratic time."""


@canonical.on(vector.Extract)
def extract_exactly(op: vector.Extract, b: Rewriter) -> Replacement:
    """The result gets the type that the position implies, on which the rules below rely."""
    return None if op.is_exact else op.made_exact(b)


@canonical.on(
    vector.BitCast, vector.Broadcast, vector.Extract, vector.ExtractStridedSlice, vector.ShapeCast
)
def keep_same_type(op: Op, b: Rewriter) -> Replacement:
    """One of these that keeps the type keeps the value."""
    source = op.operands[0]
    return source if source.type is op.result.type else None


@canonical.on(vector.BitCast, vector.Broadcast, vector.ShapeCast)
def skip_middle_type(op: Op, b: Rewriter) -> Replacement:
    """f(f(x)) = f(x), straight to the last type."""
    inner = op.operands[0].producer(type(op))
    if inner is None:
        return None
    op.set_operands(inner.operands)
    b.released(inner.results)
    return CHANGED


def _repeated_scalar(value: Value) -> Value | None:
    broadcast = value.producer(vector.Broadcast)
    if broadcast and not isinstance(broadcast.source.type, VectorType):
        return broadcast.source
    return None


@canonical.on(vector.Extract, vector.ExtractStridedSlice, vector.ShapeCast, vector.Transpose)
def move_repeated_scalar(op: Op, b: Rewriter) -> Replacement:
    """Any part or arrangement of broadcast(scalar) is that scalar, broadcast."""
    scalar, type = _repeated_scalar(op.operands[0]), op.result.type
    if scalar is None:
        return None
    return scalar if scalar.type is type else vector.Broadcast(scalar, returns=type)


@canonical.on(vector.Transpose)
def compose_transposes(op: vector.Transpose, b: Rewriter) -> Replacement:
    """Two transposes are one, and the identity is none."""
    if list(op.permutation) == sorted(op.permutation):
        return op.source
    if inner := op.source.producer(vector.Transpose):
        permutation = tuple(inner.permutation[dim] for dim in op.permutation)
        return vector.Transpose(inner.source, permutation)
    return None


@canonical.on(vector.Shuffle)
def shuffle_nothing(op: vector.Shuffle, b: Rewriter) -> Replacement:
    """A shuffle that picks one operand's rows in order is that operand."""
    for source, first in (op.lhs, 0), (op.rhs, rows(op.lhs.type)):
        is_in_order = op.mask == tuple(range(first, first + len(op.mask)))
        if source.type is op.out.type and is_in_order:
            return source
    return None


@canonical.on(vector.Extract, vector.Insert)
def fix_position(op: vector.Extract | vector.Insert, b: Rewriter) -> Replacement:
    """A constant position that is in bounds becomes part of the op."""
    whole = op.source if isinstance(op, vector.Extract) else op.dest
    position = [
        known if isinstance(known := mixed.resolved(item), int) and 0 <= known < size else item
        for item, size in zip(op.position, whole.type.static_shape, strict=False)
    ]
    if position == op.position:
        return None
    op.static_position, op.dynamic_position = mixed.split(position)
    return CHANGED


@canonical.on(vector.Extract)
def extract_twice(op: vector.Extract, b: Rewriter) -> Replacement:
    """x[i][j] = x[i, j]"""
    inner = op.source.producer(vector.Extract)
    if inner and inner.position and inner.is_exact:
        return vector.Extract.of(inner.source, inner.position + op.position)
    return None


@canonical.on(vector.Extract)
def extract_inserted(op: vector.Extract, b: Rewriter) -> Replacement:
    """insert(v, x, i)[i] = v, and inserts elsewhere do not matter."""
    source, position = op.source, op.position
    for _ in range(_MOST_INSERTS):
        if not (insert := source.producer(vector.Insert)):
            return None if source is op.source else vector.Extract.of(source, position)
        place = insert.position
        if position[: len(place)] == place:
            rest = position[len(place) :]
            return vector.Extract.of(insert.value, rest) if rest else insert.value
        pairs = zip(position, place, strict=False)
        if not any(isinstance(i, int) and isinstance(j, int) and i != j for i, j in pairs):
            return None
        source = insert.dest
    return None


@canonical.on(vector.Extract)
def extract_known_lane(op: vector.Extract, b: Rewriter) -> Replacement:
    """step[i] = i, and from_elements(x, y, ...)[1] = y"""
    if op.source.producer(vector.Step) and op.position:
        return b.index(op.position[0])
    built = op.source.producer(vector.FromElements)
    at = [index for index in op.position if isinstance(index, int) and index >= 0]
    if built and len(at) == built.out.type.rank:
        return built.operands[flat_index(at, built.out.type.static_shape)]
    return None


@canonical.on(vector.Insert, vector.InsertStridedSlice)
def insert_whole(op: vector.Insert | vector.InsertStridedSlice, b: Rewriter) -> Replacement:
    """Inserting a vector of the destination's type leaves nothing of the destination."""
    return op.value if op.value.type is op.dest.type else None


@canonical.on(vector.Insert)
def insert_extracted(op: vector.Insert, b: Rewriter) -> Replacement:
    """insert(x[i], x, i) = x"""
    extract = op.value.producer(vector.Extract)
    is_same = extract and extract.source is op.dest and extract.position == op.position
    return op.dest if is_same else None


@canonical.on(vector.FromElements)
def rebuild_vector(op: vector.FromElements, b: Rewriter) -> Replacement:
    """from_elements(x, x, ...) = broadcast(x), and from_elements(to_elements(v)) = v, reshaped"""
    first = op.elements[0]
    parts = first.producer(vector.ToElements)
    if parts and parts.results == op.operands and not parts.source.type.scalable:
        return vector.ShapeCast(parts.source, returns=op.out.type)
    if all(element is first for element in op.elements):
        return vector.Broadcast(first, returns=op.out.type)
    return None


@canonical.on(vector.ToElements)
def split_built_vector(op: vector.ToElements, b: Rewriter) -> Replacement:
    """to_elements gives back the scalars of a from_elements or a broadcast."""
    if scalar := _repeated_scalar(op.source):
        return [scalar] * len(op.results)
    built = op.source.producer(vector.FromElements)
    return built.operands if built else None
