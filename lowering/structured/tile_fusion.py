"""Computes a producer inside a loop, and there only the slice that the loop uses."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from math import prod
from operator import add
from typing import Any

from minimlir.dialects import func, scf, tensor
from minimlir.dialects.sharpen import as_size, cast_to
from minimlir.ir import Mixed, Op, Value
from minimlir.ir.affine import Dim
from minimlir.ir.effects import has_no_effects, is_dead
from minimlir.ir.interfaces import Update
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.rewrite import Rewriter

from .generics import is_broadcast
from .tile import reduced_loops, tile_using_for, tile_using_forall
from .tiles import Span, build_tile, compute, domain, result_maps, slice_of, whole_tile


def tile_and_fuse(
    op: Op,
    sizes: Sequence[Mixed],
    order: Sequence[int] = (),
    forall: bool = False,
    merges_slices: bool = False,
) -> list[Any]:
    """Tiles an op, and fuses into its loops each producer that allows it, and theirs in turn."""
    covers_once = not any(size != 0 for n, size in enumerate(sizes) if n in reduced_loops(op))
    covers_once &= all(len(set(x.positions or ())) == len(x.results) for x in result_maps(op))
    operands, tile = op.operands, tile_using_forall if forall else tile_using_for
    made: list[Any] = tile(op, sizes, order)
    for n in range(len(made[1].inits)) if made[1:] and covers_once else ():
        while _fuse_init(made[1], n, (made[-1].shared if forall else made[-1].carried)[n], True):
            pass
    use = made[0].prev if made[1:] else None
    while use:  # Backwards, since the slices of a fused op come before it.
        following = use.next
        if isinstance(use, tensor.ExtractSlice) and use.result.users:
            is_gone = (merges_slices and _merge_slices(use)) or _fuse_slice(use, use.source)
            use = following if is_gone else use
        use = use.prev
    _erase_dead(operands)
    return made


def tile_chain(op: Any, sizes: Mapping[int, int], cuts: Mapping[Value, Collection[int]]) -> None:
    """Tiles the loops `sizes` with an `scf.forall` that computes each tile of `cuts` too, once.

    Those values come after their users, each with the dimensions that its tiles divide. All the
    users of one must need the same tile.
    """
    order = [*sizes, *(n for n in range(len(op.iterators)) if n not in sizes)]
    operands = op.operands
    _, loop = tile_using_forall(op, [sizes.get(n, 0) for n in sorted(order)], order)
    assert isinstance(loop, scf.Forall)
    if is_broadcast(loop.inits[0].op):
        _fuse_init(loop, 0, loop.shared[0], True)
    for value, dims in cuts.items():
        if not (uses := [x for x in loop.find(tensor.ExtractSlice) if x.source is value]):
            continue
        first, *others = uses
        for use in others:
            b = Rewriter().move_before(use)
            b.replace(use, [cast_to(first.result, use.result.type, b)])
        if isinstance(value.op, tensor.Regroup | tensor.ExtractSlice):
            _fuse_view(first, value.op, dims)
        else:
            _fuse_slice(first, value)
    _erase_dead([*operands, *cuts])
    # An allocation that fails names its line. With a line each, equal chains could not share code.
    for empty in loop.find(tensor.Empty):
        empty.loc = (loop.enclosing(func.Func) or loop).loc


def source_dim(op: Any, dim: int) -> int | None:
    """Gives the dimension of a reshape's or a slice's source that is this one of its result."""
    if isinstance(op, tensor.ExtractSlice):
        return dim if (op.offsets[dim], op.strides[dim]) == (0, 1) and not op.dropped else None
    is_split = isinstance(op, tensor.ExpandShape)
    shape = (op.out if is_split else op.source).type.shape
    for narrow, group in enumerate(op.groups):
        wide = [n for n in group if shape[n] != 1]
        if len(wide) == 1 and dim == (wide[0] if is_split else narrow):
            return narrow if is_split else wide[0]
    return None


def _fuse_view(use: tensor.ExtractSlice, op: Any, dims: Collection[int]) -> None:
    """Replaces a slice along `dims` of a reshape, or of a slice, by that view of a slice."""
    b = Rewriter().move_before(use)
    cut = {source_dim(op, dim): Span(use.offsets[dim], use.sizes[dim]) for dim in dims}
    part = slice_of(b, op.source, [cut.get(n, x) for n, x in enumerate(whole_tile(b, op.source))])
    if isinstance(op, tensor.CollapseShape):
        new = b.emit(tensor.CollapseShape(part, op.groups))
    else:
        sizes = [use.sizes[n] if n in dims else size for n, size in enumerate(op.sizes)]
        if isinstance(op, tensor.ExpandShape):
            new = b.emit(tensor.ExpandShape.of(part, op.groups, sizes))
        else:
            new = b.emit(tensor.ExtractSlice.of(part, op.offsets, sizes, op.strides))
    b.replace(use, [cast_to(new, use.result.type, b)])


def fuse_into(producers: Sequence[Op], loop: Any) -> list[Op]:
    """Fuses each producer into an op that uses it, and gives the new ops. For a use that is no
    slice which the producer can compute, all of the producer is copied."""
    fused, unused = list[Op](), {*producers}
    for op in (x for x in producers if not has_no_effects(x) or loop.contains(x)):
        raise Forbidden(op, "fuse", "it has side effects, or is in the loop already")
    for _ in producers:  # Fusing one makes uses of others.
        for op, value in [(x, value) for x in producers for value in x.results]:
            for user in [x for x in value.users if loop.contains(x) and x.name != "tensor.dim"]:
                if isinstance(loop, scf.Forall) and user is loop and value in loop.inits:
                    new = _fuse_init(loop, n := [*loop.inits].index(value), loop.shared[n], False)
                else:
                    new = (
                        _fuse_slice(user, value) if isinstance(user, tensor.ExtractSlice) else None
                    )
                if not new and user is not loop:
                    new = Rewriter().move_before(user).add(op.clone())
                    value.replace_uses(new.results[value.index], {user}.__contains__)
                fused, unused = ([*fused, new], unused - {op}) if new else (fused, unused)
    for op in (x for x in producers if x in unused):
        raise Forbidden(op, "fuse", "the loop has no use that it can be fused into")
    _erase_dead([value for op in producers for value in op.results])
    return fused


def _erase_dead(values: Sequence[Value]) -> None:
    for value in (pending := [*values]):
        if (op := value.op) and op.chain and is_dead(op):
            pending += op.operands
            op.erase()


def _merge_slices(use: tensor.ExtractSlice) -> bool:
    """t[a:][b : b + n] = t[a + b : a + b + n]"""
    outer, b = use.source.producer(tensor.ExtractSlice), Rewriter().move_before(use)
    if not outer or outer.dropped or {*outer.region[2]} - {1}:  # Those of a tile are plain.
        return False
    offsets = [compute(b, add, *pair) for pair in zip(use.offsets, outer.offsets, strict=True)]
    b.commit(use, tensor.ExtractSlice.of(outer.source, offsets, use.sizes))
    return True


def _fuse_init(loop: Any, n: int, carried: Value, covers_once: bool) -> Op | None:
    """Fuses the producer of a tensor that the loop updates slice by slice. Unless the slices are
    known to cover it, the producer also stays before the loop."""
    source, takes = loop.inits[n], [x for x in carried.users if isinstance(x, tensor.ExtractSlice)]
    puts = [x for x in carried.users if isinstance(x, tensor.Insertion) and x.dest is carried]
    others = {x.name for x in carried.users.keys() - {*takes[:1], *puts[:1]}} - {"tensor.dim"}
    if not (isinstance(source.op, Update) and takes and puts) or others:
        return None
    if not covers_once and loop.is_normalized and takes[0].region == puts[0].region:
        counts: Any = [*loop.static_upper, *puts[0].static_sizes]  # Threads do not overlap.
        covers_once = source.type.is_static and prod(counts) == source.type.size
    if (new := _fuse_slice(takes[0], source, carried if covers_once else None)) and covers_once:
        loop.inits = [*loop.inits[:n], source.op.destination_of(source), *loop.inits[n + 1 :]]
    return new


def _fuse_slice(use: Any, source: Value, dest: Value | None = None) -> Op | None:
    """Replaces a slice by an op that computes that tile of `source`, in `dest` if that is given."""
    op, b, (offsets, sizes, strides) = source.op, Rewriter().move_before(use), use.region
    lists = zip(offsets, map(as_size, sizes), source.type.shape, strict=True)
    cut = {d: Span(x, size) for d, (x, size, all) in enumerate(lists) if (x, size) != (0, all)}
    if not op or {*strides} - {1} or not has_no_effects(op) or op.block is use.block:
        return None
    if isinstance(op, tensor.Empty) and not use.dropped:
        b.replace(use, [(empty := b.add(tensor.Empty.of(use.sizes, source.type.element))).result])
        return empty
    with suppress(Forbidden):
        indices = result_maps(op)[source.index].results
        loops = {dim: x.position for dim, x in enumerate(indices) if isinstance(x, Dim)}
        is_plain = len({*loops.values()}) == sum(1 for x in indices if x.variables())
        parts = {loops[dim]: span for dim, span in cut.items() if is_plain and dim in loops}
        if len(parts) < len(cut) or parts.keys() & reduced_loops(op) or not result_maps(op, parts):
            return None
        tile, dests = domain(b, op)
        dests[source.index] = dest or dests[source.index]
        new, _, values = build_tile(b, op, [parts.get(n, x) for n, x in enumerate(tile)], dests)
        value, origin = values[source.index], [0] * len(sizes)
        if use.dropped:
            value = b.emit(tensor.ExtractSlice.of(value, origin, use.sizes, dropping=use.dropped))
        b.replace(use, [cast_to(value, use.result.type, b)])
        return new
    return None
