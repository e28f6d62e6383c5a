"""Changes the order of an op's iterations: by loops over its tiles, or by an interchange."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from minimlir.dialects import affine, linalg, scf, tensor
from minimlir.ir import INDEX, UNIT, Block, Builder, Mixed, Op, Value, mixed
from minimlir.ir.affine import Dim
from minimlir.ir.effects import effects_of
from minimlir.ir.traits import READ
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.reductions import FINITE, Reduction, reduction_of
from minimlir.lowering.analysis.sums import REORDERED
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.rewrite import Rewriter

from .overlap import require_apart
from .tiles import Span, Tile, build_tile, clamp, compute, domain, extreme, is_multiple, result_maps

Steps = dict[int, Mixed]  # The size for each loop that is tiled, in the order of nesting.


def tile_using_for(op: Op, sizes: Sequence[Mixed], order: Sequence[int] = ()) -> list[Op]:
    """Tiles with an `scf.for` for each size but 0. Gives the op for a tile, and then the loops."""
    if not (steps := _steps(op, "tile", sizes, order)):
        return [op]
    b = Rewriter().move_before(op)
    made = _nest(b, op, steps, *domain(b, op))
    b.replace(op, made[1].results)
    return made


def tile_using_forall(
    op: Op, sizes: Sequence[Mixed], order: Sequence[int] = (), counts_threads: bool = False
) -> list[Op]:
    """Tiles with one `scf.forall`. With `counts_threads`, the sizes are the numbers of tiles."""
    if shared := [n for n in reduced_loops(op) if n < len(sizes) and sizes[n] != 0]:
        raise Forbidden(op, "tile", f"threads would race on the reduction along d{shared[0]}")
    if not (steps := _steps(op, "tile", sizes, order)):
        return [op]
    tile, dests = domain(b := Rewriter().move_before(op), op)
    ratios = {n: compute(b, lambda x, y: x.ceildiv(y), tile[n].size, steps[n]) for n in steps}
    trips, steps = (steps, ratios) if counts_threads else (ratios, steps)
    loop = b.add(scf.Forall((), (), (), (), (), (), dests[: len(op.results)]))
    loop.set_ranges([(0, count, 1) for count in trips.values()])
    b.move_to(loop.body.append(Block([*[INDEX] * len(steps), *loop.result_types])))
    for (n, step), index in zip(steps.items(), loop.inductions, strict=True):
        total, offset = tile[n].size, compute(b, lambda x, y: x * y, index, step)
        if counts_threads and compute(b, lambda x, y: x.ceildiv(y), total, step or 1) != trips[n]:
            size = clamp(b, step, Linear.of(total) - Linear.of(offset))  # Some threads get nothing.
            tile[n] = Span(clamp(b, offset, Linear.of(total) - 1), size)
        else:
            tile[n] = _span(b, offset, step, total)
    new, outs, values = build_tile(b, op, tile, loop.shared or dests)
    b.move_to(b.add(scf.InParallel()).body.entry)
    _insert(b, tensor.ParallelInsertSlice, values, outs)
    b.replace(op, loop.results)
    return [new, loop]


def tile_reduction(op: Any, sizes: Sequence[int], dims: Sequence[int] = ()) -> list[Op]:
    """Tiles with a partial result for each place in a tile of the reduction loops `dims`, or all.
    Gives the fills of those, the op for a tile, the ops that merge them, and the outer loop."""
    b, steps, maps = Rewriter().move_before(op), _steps(op, "tile", sizes, ()), result_maps(op)
    reduced = [n for n, kind in enumerate(op.iterators) if kind != linalg.PARALLEL]
    dims = [n for n in dict.fromkeys(dims or reduced) if n in steps]
    if not (dims and op.results) or any(Dim(n) in map.results for n in dims for map in maps):
        raise Forbidden(op, "tile", "it needs tensors, and a size for a loop that reduces them all")
    reductions, fills, merges = _reassociate(op, "tile", dims), list[Op](), list[Op]()
    for out, reduction in zip(op.outs, reductions, strict=True):
        shape, type = [*tensor.sizes_of(b, out), *(steps[n] for n in dims)], out.type.element
        empty = b.emit(tensor.Empty.of(shape, type))
        fills.append(linalg.build_fill(b, b.constant(reduction.identity(type)), empty))
    maps = (
        *op.maps[: op.input_count],
        *(x.with_results([*x.results, *map(Dim, dims)]) for x in maps),
    )
    kinds = tuple(linalg.PARALLEL if n in dims else kind for n, kind in enumerate(op.iterators))
    outs, (tile, _) = [fill.result for fill in fills], domain(b, op)
    partial = b.add(linalg.Generic(op.ins, outs, maps, kinds, returns=[x.type for x in outs]))
    partial.body.append(op.body.entry)
    new, loop, *_ = _nest(b, partial, steps, tile, outs, dims)
    for part, out, reduction in zip(loop.results, op.outs, reductions, strict=True):
        merged = tuple(range(out.type.rank, part.type.rank))
        merge = b.move_before(op).add(linalg.Reduce([part, out], merged, returns=[out.type]))
        b.move_to(block := merge.body.append(Block([out.type.element] * 2)))
        b.add(linalg.Yield([b.emit(reduction.combiner(*reversed(block.arguments)))]))
        _reassociate(merge, "tile", merged)
        merges.append(merge)
    partial.erase()
    b.replace(op, [merge.result for merge in merges])
    return [*fills, new, *merges, loop]


def interchange_generic(op: linalg.Generic, order: Sequence[int]) -> None:
    """Reorders the loops of a `linalg.generic`, so that loop `order[n]` becomes loop `n`."""
    order = [*_steps(op, "interchange", [1] * len(op.iterators), order)]
    moved = [Dim(order.index(loop)) for loop in range(len(order))]
    op.indexing_maps = tuple(map.with_results(map(*moved)) for map in op.maps)
    op.iterator_types = tuple(op.iterators[loop] for loop in order)
    for index in (x for x in op.find(linalg.Index) if x.enclosing(linalg.Structured) is op):
        index.dim = order.index(index.dim)


def reduced_loops(op: Any) -> list[int]:
    """Gives the loops whose tiles write the same elements of some destination."""
    if isinstance(op, linalg.Softmax):
        return [op.dimension]
    maps = result_maps(op)
    return [n for n in range(maps[0].dims) if any(Dim(n) not in map.results for map in maps)]


def _steps(op: Any, action: str, sizes: Sequence[Mixed], order: Sequence[int]) -> Steps:
    """Raises `Forbidden` unless the tiles may run in this order."""
    given = {n: size for n, size in enumerate(map(mixed.resolved, sizes)) if size != 0}
    maps = result_maps(op, given if action == "tile" else ())
    if any(n >= maps[0].dims or (isinstance(x, int) and x < 0) for n, x in given.items()):
        raise Forbidden(op, action, "it takes at most one size for each loop, and none below 0")
    if {*(loops := [*order, *range(len(order), maps[0].dims)])} != {*range(len(loops))}:
        raise Forbidden(op, action, f"{[*order]} is no permutation of its loops")
    steps, reduced = {n: given[n] for n in loops if n in given}, reduced_loops(op)
    outer = [n for n in steps if n in reduced]
    if any(effects_of(inner) & ~READ for inner in op.children()):
        raise Forbidden(op, action, "its body has side effects")
    require_apart(op, action)
    if outer != reduced[: len(outer)] or any(steps[n] != 1 for n in outer[:-1]):
        _reassociate(op, action, reduced)
    return steps


def _reassociate(op: linalg.Structured, action: str, loops: Collection[int]) -> list[Reduction]:
    """Marks the combiners along these loops as reordered, if they are plain, and gives them."""
    block, needed = op.body.entry, {*map(Dim, loops)}
    outs = enumerate(block.terminator.operands, op.input_count)
    found = [reduction_of(block.arguments[n], x) for n, x in outs if needed - {*op.maps[n].results}]
    if not all(found):
        raise Forbidden(op, action, "it would reorder a reduction that has no plain combiner")
    for each in (reductions := [*filter(None, found)]):  # A partial result may break a promise.
        flags = {"fastmath": each.flags - FINITE | {"reassoc"}, "overflow": frozenset[str]()}
        each.ops[-1].props.update({k: x for k, x in flags.items() if k in each.ops[-1].props})
    if not isinstance(op, linalg.Generic | linalg.Reduce):  # A named op prints no body.
        op.attrs = {**op.attrs, REORDERED: UNIT}
    return reductions


def _nest(
    b: Builder, op: Op, steps: Steps, tile: Tile, dests: Any, partial: Collection[int] = ()
) -> list[Op]:
    loops, bounds = list[Op](), {n: [*map(b.index, (0, tile[n].size, steps[n]))] for n in steps}
    for n, (lower, upper, step) in bounds.items():
        loops.append(loop := b.add(scf.For(lower, upper, step, dests[: len(op.results)])))
        if loop is not loops[0]:
            b.add(scf.Yield(loop.results))
        b.move_to(loop.body.append(Block([INDEX, *loop.result_types])))
        tile[n], dests = _span(b, loop.induction, steps[n], tile[n].size), loop.carried or dests
    new, outs, values = build_tile(b, op, tile, dests, partial)
    b.add(scf.Yield([x.result for x in _insert(b, tensor.InsertSlice, values, outs)]))
    return [new, *loops]


def _span(b: Builder, offset: Mixed, step: Mixed, total: Mixed) -> Span:
    if isinstance(step, int) and isinstance(total, int) and total <= step:
        return Span(0, total, True)
    if step != 1 and not is_multiple(total, step):
        step = extreme(b, affine.Min, Linear.of(total) - Linear.of(offset), step)
    return Span(offset, step)


def _insert(b: Builder, kind: Any, values: Sequence[Value], outs: Sequence[Value]) -> list[Op]:
    """Puts each value back where its slice of a destination was taken."""
    takes: Any = zip(values, (out.op for out in outs), strict=False)
    return [
        b.add(kind(x, t.source, *t.fields_for(t.offsets, t.sizes, t.strides))) for x, t in takes
    ]
