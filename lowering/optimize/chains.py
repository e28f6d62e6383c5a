"""`--fuse-tiles`: plans to run two products, and all between them, a block of rows at a time.

What passes between them, such as the scores of attention, then never leaves the cache. Only
parallel loops are tiled, so each result is computed as before.
"""

from __future__ import annotations

from math import prod
from typing import Any

from minimlir.dialects import linalg, tensor
from minimlir.ir import AffineExpr, Op, Value
from minimlir.ir.affine import Constant, Dim
from minimlir.ir.dense import element_size
from minimlir.ir.effects import has_no_effects
from minimlir.ir.types import ScalarType
from minimlir.lowering.analysis.tensor_uses import tensors
from minimlir.lowering.structured.generics import has_reduction, is_broadcast, reads_once
from minimlir.lowering.structured.panels import pack_operand
from minimlir.lowering.structured.tile_fusion import source_dim, tile_chain

from .cost import RegisterTile
from .target import Target, takes_target

Cut = dict[AffineExpr, int]
"""The dimension of a tensor that each tiled loop of the last product divides."""

_ROWS = 48
"""A block's height: so many rows share each load of the other operands."""
_UNKNOWN_SIZE = 512
"""A guess that errs on the large side, since blocks cost a small tensor little."""


@takes_target
def fuse_tiles(root: Op, target: Target) -> None:
    for op in root.find(linalg.Structured):
        if op.chain and _is_product(op) and not _fuse(op, 0, target):
            _fuse(op, 1, target)


def _is_plain(op: Any) -> bool:
    """Whether it computes one tensor, and indexes each operand by different loops."""
    if not (isinstance(op, linalg.Structured) and len(op.results) == 1 and has_no_effects(op)):
        return False
    indices = ([x for x in map.results if not isinstance(x, Constant)] for map in op.maps)
    return all(len({*each} & {*op.maps[0].inputs}) == len(each) for each in indices)


def _is_product(op: Any) -> bool:
    """Whether it reduces two tensors of scalars, and uses each element of both many times."""
    if not (_is_plain(op) and has_reduction(op) and len(tensors(op.ins)) == op.input_count == 2):
        return False
    is_scalar = all(isinstance(x.type.element, ScalarType) for x in op.operands)
    return is_scalar and not (reads_once(op, 0) or reads_once(op, 1))


def _bytes(op: linalg.Structured, position: int, without: Any = ()) -> int:
    """The size of an input, or of the part that one iteration of the loops `without` reads."""
    type = op.ins[position].type
    sizes = (
        n for x, n in zip(op.maps[position].results, type.shape, strict=True) if x not in without
    )
    count = prod(n if isinstance(n, int) else _UNKNOWN_SIZE for n in sizes)
    return count * element_size(type.element)


def _tiled_loops(op: linalg.Structured, position: int) -> list[Dim]:
    """The parallel loops of an input. The last counts the rows."""
    kept = (x for x in op.maps[position].results if x in op.maps[-1].results)
    return [x for x in kept if isinstance(x, Dim) and op.trip_counts.get(x) != 1]


def _fuse(last: linalg.Structured, position: int, target: Target) -> bool:
    """Fuses the chain that ends at this input, if that pays. Tells whether it did."""
    size, loops = _bytes(last, position), _tiled_loops(last, position)
    if size <= target.l2_bytes or not loops or last.trip_counts.get(loops[-1], _ROWS) < _ROWS // 2:
        return False
    cuts: Any = _chain(last, position)
    firsts = [x for x in cuts if _is_product(x.op)]
    tiled = {x.op: [x.op.maps[-1].results[dim] for dim in cuts[x].values()] for x in firsts}
    tiled[last] = [*loops]
    shared = [(op, n) for op in tiled for n in (0, 1) if tiled[op][-1] not in op.maps[n].results]
    reread = sum(_bytes(op, n, tiled[op]) for op, n in shared)
    if not firsts or [op for op, _ in shared] != [*tiled]:
        return False
    if sum(_bytes(*each) for each in shared) > size or reread > target.l3_bytes // 4:
        return False  # It is better that the chain's tensors stream past these.
    *_, last = (_pack(op, n, target) for op, n in shared)
    *batch, rows = (x.position for x in _tiled_loops(last, position))
    cuts = {value: cut.values() for value, cut in _chain(last, position).items()}
    tile_chain(last, dict.fromkeys(batch, 1) | {rows: _ROWS}, cuts)
    return True


def _pack(op: linalg.Structured, position: int, target: Target) -> linalg.Structured:
    """Packs, once, an input that every block reads. Weights have been packed already."""
    own = [x for x in _tiled_loops(op, position) if x not in op.maps[1 - position].results]
    start, is_safe = op.outs[0].op, all(each.is_speculatable() for each in op.body.entry.body)
    is_filled = is_broadcast(start) and not tensors(start.ins)
    if op.ins[position].constant or not (own and is_safe and is_filled):
        return op
    width = RegisterTile.of(target, max(x.type.element.width for x in op.operands)).width
    is_wide = op.trip_counts.get(own[-1], width) >= width
    return pack_operand(op, position, own[-1], width) if is_wide else op


def _chain(last: linalg.Structured, position: int) -> dict[Value, Cut]:
    """The values, latest first, of which all users need one and the same tile for each block."""
    indices, cuts = last.maps[position].results, dict[Value, Cut]()
    first: Cut = {x: indices.index(x) for x in _tiled_loops(last, position)}
    asked: dict[tuple[Op, int], Cut] = {(last, position): first}
    pending, op = {last.ins[position]}, last.prev
    while op and pending:
        for value in pending.intersection(op.results):
            pending.remove(value)
            users = (x for x in value.users if not isinstance(x, tensor.Dim))
            uses = ((x, n) for x in users for n, each in enumerate(x.operands) if each is value)
            cut, *others = map(asked.get, uses)
            if cut and all(x == cut for x in others) and (needs := _needs(op, cut)) is not None:
                cuts[value] = cut
                asked |= {(op, n): each for n, each in needs.items()}
                pending.update(op.operands[n] for n in needs)
        op = op.prev
    return cuts


def _needs(op: Any, cut: Cut) -> dict[int, Cut] | None:
    """The operands that each block needs its own tile of, if the op can compute a tile."""
    if isinstance(op, tensor.Regroup | tensor.ExtractSlice):
        dims = {loop: found for loop, n in cut.items() if (found := source_dim(op, n)) is not None}
        return {0: dims} if len(dims) == len(cut) else None
    if not _is_plain(op):
        return {} if isinstance(op, tensor.Empty) else None
    own = {loop: op.maps[-1].results[dim] for loop, dim in cut.items()}
    if not all(isinstance(x, Dim) for x in own.values()):
        return None
    followed = [*enumerate(op.maps)][-1 if _is_product(op) else 0 :]  # A product starts a chain.
    return {
        n: {loop: map.results.index(x) for loop, x in own.items()}
        for n, map in followed
        if {*own.values()} <= {*map.results}
    }
