"""The transform ops on loops and buffers."""

from __future__ import annotations

from minimlir.dialects.transform import loops, structured
from minimlir.ir import Op
from minimlir.lowering.loops.canonical.versioning import with_arguments_apart
from minimlir.lowering.loops.transforms.subsets import hoist_subsets, hoist_transfers

from ..interpreter import Interpreter, for_each_target


@for_each_target(loops.HoistSubsets)
def hoist_invariant_subsets(op: Op, target: Op, run: Interpreter) -> None:
    hoist_subsets(target)


@for_each_target(structured.HoistTransfers)
def hoist_vector_transfers(op: Op, target: Op, run: Interpreter) -> list[Op]:
    with_arguments_apart(target, hoist_transfers)  # No transfer leaves a loop that may not run.
    return [target]
