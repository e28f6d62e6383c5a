"""Makes one loop of a perfect nest."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from minimlir.dialects import affine, arith, memref
from minimlir.dialects.affine.scope import is_symbol
from minimlir.dialects.scf import For
from minimlir.ir import INDEX, Mixed, Type, Value, mixed
from minimlir.ir.interfaces import Loop
from minimlir.ir.types import bit_width
from minimlir.lowering.analysis.accesses import accesses
from minimlir.lowering.analysis.domains import Bounds
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import counts_by_one, effectful_ops, nest_of
from minimlir.lowering.builders.indices import as_map, range_of, set_bounds
from minimlir.lowering.builders.loops import count_trips
from minimlir.lowering.builders.numbers import as_mixed, lift, maximum, value_of
from minimlir.rewrite import Rewriter

from .legality import Forbidden, require_bounds


def linearize_nest(top: Loop) -> None:
    """Linearize `top` and as many loops inside it as are perfectly nested and rectangular."""
    loops = [top]
    while len(found := effectful_ops(outer := loops[-1])) == 1 and type(found[0]) is type(top):
        inner = found[0]
        bounds = inner.operands[: len(inner.operands) - len(inner.inits)]
        is_chained = [*inner.inits] == outer.carried and inner.results == outer.yielded
        is_chained &= all(x.has_one_use for x in (*outer.carried, *inner.results))
        if not is_chained or any(top.contains(x) and x.as_int is None for x in bounds):
            break
        loops.append(inner)
    if loops[1:]:
        linearize(loops)


def linearize(loops: Sequence[Loop]) -> None:
    """Have the first loop count the iterations of them all, by an index from zero.

    for i in (0, m): for j in (0, n): S(i, j)   ->   for k in (0, m * n): S(k // n, k % n)
    """
    top, b, ranges = loops[0], Rewriter().move_before(loops[0]), list[Sequence[Mixed]]()
    for loop in loops:
        is_plain = isinstance(loop, For) and not loop.unsigned and bit_width(loop.step.type) <= 64
        if not is_plain and not all(map(is_symbol, require_bounds(loop, "coalesce").values)):
            raise Forbidden(loop, "coalesce", "its trip count would not be affine")
    if prod(loop.trip_count or 1 for loop in loops) >= 1 << 63:
        raise Forbidden(top, "coalesce", "its trip count would overflow")
    for loop in loops:
        if isinstance(loop, For):
            ranges.append([_cast(b, b.index(mixed.resolved(x)), INDEX) for x in loop.operands[:3]])
        else:
            own = require_bounds(loop, "coalesce")
            ranges.append([*map(as_mixed, range_of(b, own)), own.step])
    trips = [count_trips(b, each) for each in ranges]
    basis = [None, *(as_mixed(maximum(n, 1)) for n in trips[1:])]
    set_bounds(top, Bounds([Linear.of(0)], [Linear.of(value_of(b, prod(trips)))]))
    b.move_to(top.body.entry, top.body.entry.first)
    split = b.add(affine.DelinearizeIndex.of(top.induction, basis))
    for loop, digit, (lower, _, step) in zip(loops, split.digits, ranges, strict=True):
        form = Linear.of(as_mixed(lift(b, digit) * lift(b, step))) + Linear.of(lower)
        index = _cast(b, b.emit(affine.Apply(*as_map([form]))), loop.induction.type)
        loop.induction.replace_uses(index, lambda user: user is not split)
    top.induction.type = INDEX
    for loop in loops[1:]:
        b.replace(loop, b.move_before(loop).inline(loop.body.entry, [top.induction, *loop.inits]))


def _cast(b: Rewriter, value: Value, type: Type) -> Value:
    return value if value.type is type else b.fold(arith.IndexCast(value, returns=type))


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
