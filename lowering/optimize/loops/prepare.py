"""Brings loops to one form: `scf.for` by steps of 1, with the tiny ones unrolled."""

from __future__ import annotations

from minimlir.dialects import arith, memref, scf
from minimlir.dialects.scf import For
from minimlir.ir import INDEX, Op
from minimlir.lowering.analysis.nests import (
    all_loops,
    bands,
    bounds,
    counts_by_one,
    inner_loops,
    name_of,
)
from minimlir.lowering.builders.loops import as_independent_loops, count_trips
from minimlir.lowering.builders.numbers import value_of
from minimlir.lowering.loops.canonical.if_conversion import if_convert
from minimlir.lowering.loops.transforms import unroll
from minimlir.lowering.optimize.tuning import Tuning, loop_pass
from minimlir.rewrite import Rewriter

from .reuse import contraction_in
from .untile import undo_tiling

_MOST_TRIPS, _MOST_UNROLLED_OPS = 5, 160


@loop_pass
def prepare(root: Op, tuning: Tuning) -> None:
    for op in root.walk():
        if isinstance(op, scf.Parallel | scf.Forall) and not op.results:
            as_independent_loops(op)
    undo_tiling(root, tuning)
    # LLVM unrolls the short sums of a register tile, once the tile has its shape.
    sums = {loop for each in bands(root) for loop in _long_sums(each, tuning)}
    for loop in reversed(all_loops(root)):
        loop.induction.name = name_of(loop)  # It keeps the name wherever it moves.
        _normalise(loop)
        if not inner_loops(loop):
            if_convert(loop)
        trips, size = loop.trip_count if counts_by_one(loop) else None, len(loop.walk())
        is_tiny = trips is not None and trips <= _MOST_TRIPS and trips * size <= _MOST_UNROLLED_OPS
        if is_tiny and loop not in sums and not inner_loops(loop) and not loop.find(memref.Alloca):
            tuning.remark(loop, f"unrolled a loop of {trips} iterations")
            unroll(loop)


def _long_sums(loops: list[For], tuning: Tuning) -> list[For]:
    if not any((loop.trip_count or 1 << 62) <= _MOST_TRIPS for loop in loops[0].find(For)):
        return []
    moving, contraction = contraction_in(loops, tuning)
    sums = [loop for loop in loops[0].find(For) if contraction and loop not in moving]
    return sums if len(sums) > 1 else []


def _normalise(loop: For) -> None:
    step = loop.step.as_int
    if step is None or step <= 1 or loop.unsigned or loop.lower.type is not INDEX:
        return
    b = Rewriter().move_before(loop)
    lower, stride = loop.lower, loop.step
    loop.upper = value_of(b, count_trips(b, bounds(loop)))
    loop.lower, loop.step = b.constant(0), b.constant(1)
    b.move_to(loop.body.entry, loop.body.entry.first)
    scaled = b.add(arith.MulI(loop.induction, stride))
    loop.induction.replace_uses(b.emit(arith.AddI(scaled.out, lower)), lambda op: op is not scaled)
