"""The loop passes, singly and in their order."""

from __future__ import annotations

from collections.abc import Callable

from minimlir.ir import Op
from minimlir.lowering.cleanup.canonicalize import canonicalize
from minimlir.lowering.cleanup.cse import cse
from minimlir.lowering.cleanup.licm import hoist_invariants
from minimlir.lowering.optimize.tuning import Tuning

from .distribute import distribute
from .interchange import interchange
from .parallelize import parallelize, record_independence
from .prepare import prepare
from .promote import promote
from .tile import tile
from .vectorize import vectorize

Stage = Callable[[Op, Tuning], None]


def _tidy(root: Op, tuning: Tuning) -> None:
    canonicalize(root)
    _hoist(root, tuning)


def _hoist(root: Op, tuning: Tuning) -> None:
    hoist_invariants(root)
    cse(root)


def _as_pass(*stages: Stage) -> Callable[..., None]:
    def run(
        root: Op, *, vector_bits: int = 256, registers: int = 16, remarks: bool = False
    ) -> None:
        tuning = Tuning(root, vector_bits, registers)
        for stage in stages:
            stage(root, tuning)
        if remarks:
            tuning.report()

    return run


prepare_loops = _as_pass(prepare, _tidy)
distribute_loops = _as_pass(distribute)
interchange_loops = _as_pass(interchange, _hoist)
promote_accumulators = _as_pass(promote)
tile_loops = _as_pass(record_independence, tile)
vectorize_loops = _as_pass(vectorize, _tidy)
parallelize_loops = _as_pass(parallelize)
optimize_loops = _as_pass(
    _tidy,  # Constant bounds must show.
    prepare,
    _tidy,  # Inner loops' bounds leave the outer loops, which makes bands of them.
    distribute,  # It makes the bands that the next stage reorders.
    interchange,
    _hoist,
    record_independence,  # Once the order is settled, and while the analysis can follow the code.
    promote,  # With reductions innermost now. It puts guards between loops, so it follows both.
    tile,
    _hoist,
    vectorize,
    parallelize,  # Last, so that threads share out whole tiles and vectors.
    _tidy,
)
