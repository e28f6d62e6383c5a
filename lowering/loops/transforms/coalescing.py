"""Makes one loop of two that walk whole rows of contiguous buffers."""

from __future__ import annotations

from minimlir.dialects import arith, memref
from minimlir.dialects.scf import For
from minimlir.ir import Value
from minimlir.lowering.analysis.accesses import accesses
from minimlir.lowering.analysis.nests import counts_by_one, effectful_ops, nest_of
from minimlir.rewrite import Rewriter

from .legality import Forbidden


def coalesce(outer: For, inner: For) -> None:
    """Merge the two loops, and the two dimensions that they index in each buffer.

    for i: for j in (0, 7): y[i, j] = x[i, j]   ->   for n: flat_y[n] = flat_x[n]
    """
    nest = nest_of(outer)
    if not (dims := _row_dims(nest, outer, inner)):
        raise Forbidden(outer, "coalesce", "the loops do not walk whole, contiguous rows")
    b = Rewriter().move_before(nest)
    flat = {x: b.emit(memref.CollapseShape(x, _groups(x, dim))) for x, dim in dims.items()}
    for buffer, view in flat.items():
        view.name = buffer.name
    for op in [*inner.induction.users]:
        assert isinstance(op, memref.Load | memref.Store)
        op.memref, op.indices = flat[op.memref], [i for i in op.indices if i is not inner.induction]
    length = b.move_before(outer).constant(inner.trip_count or 1)
    outer.lower, outer.upper = (b.fold(arith.MulI(x, length)) for x in (outer.lower, outer.upper))
    b.move_before(inner).inline(inner.body.entry, [outer.induction])
    inner.erase()


def _groups(buffer: Value, dim: int) -> tuple[tuple[int, ...], ...]:
    return tuple((d, d + 1) if d == dim else (d,) for d in range(buffer.type.rank) if d != dim + 1)


def _row_dims(nest: For, outer: For, inner: For) -> dict[Value, int] | None:
    """The dimension that `outer` indexes in each buffer, if `inner` covers all of the next."""
    length, pair = inner.trip_count, [outer.induction, inner.induction]
    is_perfect = effectful_ops(outer) == [inner] and not (outer.inits or inner.inits)
    if not length or inner.lower.as_int != 0 or not is_perfect:
        return None
    dims: dict[Value, int] = {}
    users = {**outer.induction.users, **inner.induction.users}
    for op in users:
        if not isinstance(op, memref.Load | memref.Store) or outer.induction not in op.indices:
            return None
        dim, type = op.indices.index(outer.induction), op.memref.type
        is_row = op.indices[dim : dim + 2] == pair and sum(map(op.operands.count, pair)) == 2
        if not is_row or dims.setdefault(op.memref, dim) != dim or type.shape[dim + 1] != length:
            return None
        rows = type.known.collapse_conditions(_groups(op.memref, dim)) if type.strided else None
        if rows is None or (type.layout and not all(each.truth for each in rows)):
            return None
    # The analyses cannot compare the indices of two views, so each buffer must have just one.
    is_whole = all(a.op in users for a in accesses(nest) if a.buffer in dims)
    is_plain = counts_by_one(outer) and counts_by_one(inner) and not any(map(nest.contains, dims))
    return dims if is_whole and is_plain else None
