"""Accesses of vectors with several dimensions become one access for each row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.dialects import arith, memref, vector
from minimlir.ir import Invalid, Op, Value, VectorType
from minimlir.rewrite import Patterns, Replacement

from .rows import Position, Rows, positions, row_type

rules = Patterns()
_BY_POSITION = vector.Load, vector.Store, vector.MaskedLoad, vector.MaskedStore


def moved(b: Rows, indices: Sequence[Value], dims: Sequence[int], by: Position) -> list[Value]:
    """The indices, with those of some dimensions increased."""
    indices = [*indices]
    for dim, amount in zip(dims, by, strict=False):
        if amount:
            indices[dim] = b.fold(arith.AddI(indices[dim], b.constant(amount)))
    return indices


@rules.on(*_BY_POSITION, vector.Gather, vector.Scatter)
def split_access(op: Any, b: Rows) -> Replacement:
    """A gather or a scatter has offsets, so all its rows start from the same indices."""
    if op in b.masks:
        op.mask = b.both(op.mask, b.masks[op])
    type = op.vector_type
    if type.rank < 2 or type is op.base.type.element:
        return None
    rank = len(op.indices)
    dims = range(rank - type.rank, rank) if isinstance(op, _BY_POSITION) else range(0)
    if dims and type.rank > rank:
        raise Invalid(f"cannot be lowered: {type} has more dimensions than {op.base.type}")
    rows = {each: b.rows(each) for each in op.operands if isinstance(each.type, VectorType)}
    results = []
    for index, at in enumerate(positions(type.static_shape[:-1])):
        indices = moved(b, op.indices, dims, at)
        row: Any = op.clone({whole: parts[index] for whole, parts in rows.items()})
        b.add(row).indices = indices
        if dims and index:
            row.alignment = None  # It speaks of the first element only.
        for result in row.results:
            result.type = row_type(type)
        results += row.results
    return [b.assemble(type, results)] if op.results else []


@rules.on(vector.ExpandLoad, vector.CompressStore)
def flatten_access(op: Any, b: Rows) -> Replacement:
    """Only the order of the lanes matters, so they can all be in one row."""
    if (type := op.vector_type).rank < 2:
        return None
    rows = {
        each: b.arrange(each.type.with_shape([type.size]), b.lanes(each).values())
        for each in op.operands
        if isinstance(each.type, VectorType)
    }
    flat = b.add(op.clone(rows))
    for result in flat.results:
        result.type = type.with_shape([type.size])
    return [b.arrange(type, b.lanes(result).values()) for result in flat.results]


@rules.on(vector.TypeCast)
def bypass_type_cast(op: vector.TypeCast, b: Rows) -> Replacement:
    """Its loads and stores go to the source, since memory pads a row such as `vector<3xf32>`."""
    source, type = op.source, op.out.type.element
    if isinstance(source.type.element, VectorType) or not isinstance(type, VectorType):
        return None
    for user in [*op.out.users]:
        if isinstance(user, memref.Load | memref.Store) and user.memref is op.out:
            indices = [*user.indices, *[b.move_before(user).constant(0)] * type.rank]
            access: Op
            if isinstance(user, memref.Load):
                access = b.add(vector.Load(source, indices, returns=type))
            else:
                access = b.add(vector.Store(user.value, source, indices))
            b.replace(user, access.results)
            b.commit(access, split_access(access, b.move_before(access)))
    return None if op.out.users else []
