"""`transform.loop` and `transform.bufferization`."""

from __future__ import annotations

from minimlir.ir.fields import prop
from minimlir.ir.kinds import BOOL, STRING, Enum
from minimlir.ir.types import I32

from .base import POSITIVE, TYPED, InPlace, Transform

_LAYOUTS = Enum("InferLayoutMap IdentityLayoutMap FullyDynamicLayoutMap", I32)


class Unroll(InPlace, name="transform.loop.unroll"):
    """Repeats a loop's body `factor` times in each iteration."""

    factor: int = prop(POSITIVE)
    consumes = True


class UnrollAndJam(InPlace, name="transform.loop.unroll_and_jam"):
    """Unrolls a loop, and joins the copies of its inner loops."""

    factor: int = prop(POSITIVE)
    consumes = True


class Peel(Transform, name="transform.loop.peel"):
    """Splits off a loop's partial last iteration, or its first. Gives the two loops."""

    peel_front: bool = prop(BOOL, default=False)
    fail_if_already_divisible: bool = prop(BOOL, default=False)
    gives = 2


class Coalesce(Transform, name="transform.loop.coalesce"):
    """Makes one loop of a perfect nest."""


class ForallToFor(Transform, name="transform.loop.forall_to_for"):
    """Rewrites `scf.forall` as a nest of `scf.for`, and gives each loop."""

    gives = None


class ForallToParallel(Transform, name="transform.loop.forall_to_parallel"):
    """Rewrites `scf.forall` as `scf.parallel`."""


class HoistSubsets(InPlace, name="transform.loop.hoist_loop_invariant_subsets"):
    """Carries the slice or vector that a loop updates, in place of the whole tensor."""


class Bufferize(Transform, name="transform.bufferization.one_shot_bufferize"):
    """Gives the tensors of a function or a module buffers."""

    function_boundary_type_conversion: str | None = prop(_LAYOUTS, default=None)
    allow_return_allocs_from_loops: bool = prop(BOOL, default=False)
    allow_unknown_ops: bool = prop(BOOL, default=False)
    bufferize_function_boundaries: bool = prop(BOOL, default=False)
    memcpy_op: str = prop(STRING, default="memref.copy")
    syntax = f"(`layout` `{{` $function_boundary_type_conversion^ `}}`)? $target {TYPED}"


class EliminateEmptyTensors(InPlace, name="transform.bufferization.eliminate_empty_tensors"):
    """Has a producer write straight into the slice that it is inserted into."""


class BufferLoopHoisting(InPlace, name="transform.bufferization.buffer_loop_hoisting"):
    """Moves allocations out of loops."""
