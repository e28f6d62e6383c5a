"""The transform ops that tile, fuse and interchange structured ops."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import arith, linalg, vector
from minimlir.dialects.transform import structured
from minimlir.dialects.transform.base import scalable_in
from minimlir.ir import Builder, Op
from minimlir.lowering.structured import tile, tile_fusion
from minimlir.rewrite.canonical import canonical

from ..interpreter import Interpreter, for_each_target, meaning, pattern_sets

pattern_sets({"linalg.tiling_canonicalization": canonical})


@for_each_target(structured.TileUsingFor)
def tile_for(op: structured.TileUsingFor, target: Op, run: Interpreter) -> Any:
    sizes, b = run.sizes(op, op.static_sizes, op.dynamic_sizes), Builder().move_before(target)
    for n in scalable_in(op) & {*range(len(sizes))}:
        sizes[n] = b.fold(arith.MulI(b.index(sizes[n]), b.emit(vector.VScale())))
    made = tile.tile_using_for(target, sizes, op.interchange)
    return made + [None] * (1 + sum(n != 0 for n in op.static_sizes) - len(made))  # A param of 0.


@for_each_target(structured.TileUsingForall)
def tile_forall(op: structured.TileUsingForall, target: Op, run: Interpreter) -> Any:
    threads = run.sizes(op, op.static_num_threads, op.num_threads)
    sizes = threads or run.sizes(op, op.static_tile_sizes, op.tile_sizes)
    if packed := op.packed_num_threads or op.packed_tile_sizes:
        sizes = [run.as_size(op, item) for item in run[packed]]
    new, *loops = tile.tile_using_forall(target, sizes, (), bool(threads or op.packed_num_threads))
    for loop in loops:
        loop.props["mapping"] = op.mapping
    return [new, loops]


@for_each_target(structured.TileReduction, linalg.Structured)
def tile_partially(op: structured.TileReduction, target: Any, run: Interpreter) -> Any:
    return tile.tile_reduction(target, op.tile_sizes, op.reduction_dims)


@for_each_target(structured.Fuse)
def fuse(op: structured.Fuse, target: Op, run: Interpreter) -> Any:
    sizes = run.sizes(op, op.static_tile_sizes, op.tile_sizes)
    order: Any = run.sizes(op, op.static_tile_interchange, op.tile_interchange)
    return tile_fusion.tile_and_fuse(target, sizes, order, op.use_forall, op.apply_cleanup)


@meaning(structured.FuseIntoContaining)
def fuse_into_containing(op: structured.FuseIntoContaining, run: Interpreter) -> Any:
    return [tile_fusion.fuse_into(run[op.target], loop := run.one(op, op.containing_op)), [loop]]


@for_each_target(structured.Interchange, linalg.Generic)
def interchange(op: structured.Interchange, target: linalg.Generic, run: Interpreter) -> Any:
    tile.interchange_generic(target, op.iterator_interchange)
    return [target]
