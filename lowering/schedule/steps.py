"""The steps that a schedule may have: for each, its transformation and its remark."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from minimlir.dialects import memref
from minimlir.dialects.scf import For
from minimlir.ir import Op
from minimlir.ir.diagnostics import listed
from minimlir.lowering.cleanup.tidy import hoist, tidy
from minimlir.lowering.loops.canonical.if_conversion import if_convert
from minimlir.lowering.loops.transforms import (
    blocking,
    coalescing,
    fusion,
    packing,
    promotion,
    ranges,
    reorder,
    temporaries,
    unrolling,
    untiling,
    wavefront,
)
from minimlir.lowering.loops.transforms.vectorize import Vectorization
from minimlir.lowering.loops.upstream.affine_scalrep import replace_by_scalars


@dataclass(eq=False)
class Handle:
    """Stands for an op: one that an earlier step gives, or else one that is known by its place."""

    name: str
    kind: str = ""
    position: int = 0
    """Among the ops of this kind in the schedule's scope, when the handle is first used."""

    def __str__(self) -> str:
        return self.name


class Step(NamedTuple):
    """A planner may give the ops themselves as operands. A recorded step has only handles."""

    name: str
    operands: Sequence[Op | Handle] = ()
    options: Mapping[str, Any] = {}
    results: Sequence[Handle] = ()

    def __str__(self) -> str:
        options = (f"{key}={value}" for key, value in self.options.items())
        call = f"{self.name}({listed([*self.operands, *options])})"
        return f"{listed(self.results)} = {call}" if self.results else call


class Transformation(NamedTuple):
    function: Callable[..., Any]
    """Takes the operands and the options. It gives the new loops, if there are any."""
    remark: str = ""
    """A format of the operands' names, of `all` of them, and of the options."""
    first: type[Op] = For
    others: type[Op] = For
    """What its operands are."""


def _permute(*order: For) -> None:
    reorder.permute(sorted(order, key=lambda loop: len([*loop.ancestors()])), order)


CLEANUPS: dict[str, Callable[[Op], None]] = {
    "hoist": hoist,
    "canonicalize": lambda scope: tidy([scope]),
}
"""These steps have no operands, and work on the whole scope."""
TRANSFORMATIONS = {
    "fuse": Transformation(fusion.fuse, "fused loops over {0}"),
    "shrink": Transformation(temporaries.shrink_fully, "shrank {0}", memref.Allocation),
    "compute_at": Transformation(temporaries.compute_at, "made {0} by tiles", memref.Allocation),
    "coalesce": Transformation(coalescing.coalesce, "coalesced {0} and {1}"),
    "untile": Transformation(untiling.untile, "undid the tiling of {1}"),
    "normalize": Transformation(ranges.normalize),
    "if_convert": Transformation(if_convert),
    "unroll": Transformation(unrolling.unroll, "unrolled the loop over {0}"),
    "distribute": Transformation(fusion.distribute, "distributed the loop over {0}", others=Op),
    "permute": Transformation(_permute, "interchanged loops to the order {all}"),
    "isolate": Transformation(ranges.isolate, "split the loop over {0} around one iteration"),
    "tile_time": Transformation(wavefront.tile_time, "skewed, for {steps} values of {0} in flight"),
    "wavefront": Transformation(wavefront.wavefront, "skewed, for {rows} values of {0} in flight"),
    "hoist_assertions": Transformation(promotion.hoist_assertions, "moved assertions out of {0}"),
    "promote": Transformation(promotion.promote, "kept elements in registers across {0}"),
    "tile": Transformation(
        lambda *loops, sizes: reorder.tile(loops, sizes)[0], "tiled {all} by {sizes}"
    ),
    "block": Transformation(blocking.block_reduction, "cut the sum into blocks of {depth}"),
    "pack": Transformation(
        lambda op, before, *loops: packing.pack(op, loops, before), "packed {0}", Op
    ),
    "block_solve": Transformation(blocking.block_solve, "summed ahead for {size} values of {0}"),
    "jam": Transformation(unrolling.jam, "unrolled and jammed {factor} iterations over {0}"),
    "forward": Transformation(replace_by_scalars),
    # These map loops to the hardware. They give requests, and `map_loops` meets a run of them.
    "vectorize": Transformation(
        lambda _, lanes, tail=0, stream=0, slide=0: Vectorization(lanes, tail, stream, slide),
        "vectorised the loop over {0} by {lanes}",
    ),
    "interleave": Transformation(
        lambda _, copies: copies, "interleaved {copies} iterations over {0}"
    ),
    "prefetch": Transformation(lambda _, columns: columns, "prefetched {0}", memref.Load),
    "parallelize": Transformation(
        lambda *loops: loops, "runs {all} on several threads when there is enough work"
    ),
}
