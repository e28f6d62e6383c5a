"""The transform ops on loops and buffers."""

from __future__ import annotations

import re
from collections.abc import Sequence

from minimlir.dialects import scf
from minimlir.dialects.transform import loops, structured
from minimlir.ir import Op
from minimlir.ir.interfaces import Loop
from minimlir.lowering.analysis.domains import bounds_of
from minimlir.lowering.bufferize.one_shot import one_shot_bufferize
from minimlir.lowering.bufferize.placement import hoist_loop_buffers, to_stack
from minimlir.lowering.builders.loops import as_for_loops
from minimlir.lowering.convert.forall import as_parallel
from minimlir.lowering.loops.canonical.versioning import with_arguments_apart
from minimlir.lowering.loops.transforms import coalescing, ranges, subsets, unrolling
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.lowering.structured.empties import eliminate_empty_tensors

from ..interpreter import Declined, Interpreter, for_each_target, pattern_sets

pattern_sets({"memref.alloc_to_alloca": lambda op: to_stack(op.size_limit, if_freed=True)})
for_each_target(loops.HoistSubsets)(lambda op, target, run: subsets.hoist_subsets(target))
for_each_target(loops.EliminateEmptyTensors)(lambda op, target, _: eliminate_empty_tensors(target))
for_each_target(loops.BufferLoopHoisting)(lambda op, target, run: hoist_loop_buffers(target))


@for_each_target(structured.HoistTransfers)
def hoist_transfers(op: Op, target: Op, run: Interpreter) -> list[Op]:
    with_arguments_apart(target, subsets.hoist_transfers)  # It always verifies a non-zero trip.
    return [target]


@for_each_target(loops.Unroll, Loop)
@for_each_target(loops.UnrollAndJam, Loop)
def unroll(op: loops.Unroll | loops.UnrollAndJam, loop: Loop, run: Interpreter) -> None:
    if not bounds_of(loop):
        coalescing.linearize([loop])
    transform = unrolling.unroll if isinstance(op, loops.Unroll) else unrolling.jam
    for each in transform(loop, min(op.factor, loop.trip_count or op.factor)):
        if (bounds := bounds_of(each)) and bounds.trips == 1:
            unrolling.unroll(each)


@for_each_target(loops.Peel, scf.For)
def peel(op: loops.Peel, loop: scf.For, run: Interpreter) -> tuple[Op, Op]:
    if op.peel_front:
        return ranges.peel_first(loop)[::-1]
    if op.fail_if_already_divisible and ranges.has_whole_steps(loop):
        raise Declined(op, "finds that the step already divides the range")
    return ranges.peel(loop)


@for_each_target(loops.Coalesce, Loop)
def coalesce(op: Op, loop: Loop, run: Interpreter) -> list[Op]:
    coalescing.linearize_nest(loop)
    return [loop]


@for_each_target(loops.ForallToFor, scf.Forall)
@for_each_target(loops.ForallToParallel, scf.Forall)
def convert_forall(op: Op, forall: scf.Forall, run: Interpreter) -> Sequence[Op | None]:
    if forall.inits:
        raise Forbidden(forall, "convert", "it has shared tensors, so bufferize it first")
    return as_for_loops(forall) if isinstance(op, loops.ForallToFor) else [as_parallel(forall)]


@for_each_target(loops.Bufferize)
def bufferize(op: loops.Bufferize, target: Op, run: Interpreter) -> list[Op]:
    if op.attrs or op.memcpy_op != "memref.copy":
        raise op.error(f"does not support {next(iter(op.attrs), f'copies by {op.memcpy_op}')}")
    layout = op.function_boundary_type_conversion or "InferLayoutMap"
    one_shot_bufferize(
        target,
        bufferize_function_boundaries=op.bufferize_function_boundaries,
        function_boundary_type_conversion=re.sub(r"\B(?=[A-Z])", "-", layout).lower(),
        allow_unknown_ops=op.allow_unknown_ops,
    )
    return [target]
