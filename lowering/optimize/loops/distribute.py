"""Splits a loop around a nest inside it, where that lets the two be interchanged."""

from __future__ import annotations

from contextlib import suppress

from minimlir.dialects.scf import For
from minimlir.ir import Op
from minimlir.lowering.analysis.accesses import accesses, innermost_cost, other_effect
from minimlir.lowering.analysis.dependence import why_dependent
from minimlir.lowering.analysis.nests import (
    all_loops,
    band,
    bands,
    counts_by_one,
    effectful_ops,
    inner_loops,
    is_affine_in,
)
from minimlir.lowering.loops import transforms as loops
from minimlir.lowering.loops.transforms import Forbidden
from minimlir.lowering.optimize.tuning import Tuning, loop_pass

from .reuse import contraction_in, find_contraction


@loop_pass
def distribute(root: Op, tuning: Tuning) -> None:
    # These are tiled as they stand, with what comes before and after their sums.
    whole = {each[-1] for each in bands(root) if _is_tiled_whole(each, tuning)}
    for loop in reversed(all_loops(root)):
        if loop in whole or loop.inits or not counts_by_one(loop) or other_effect(loop):
            continue
        ops = effectful_ops(loop)
        nest = next((n for n, op in enumerate(ops) if _gains_from_joining(loop, op, tuning)), None)
        if nest is None or len(ops) == 1:
            continue
        with suppress(Forbidden):
            parts = loops.distribute(loop, *ops[nest : nest + 2])
            tuning.remark(parts[0], f"distributed a loop into {len(parts)}")


def _is_tiled_whole(loops: list[For], tuning: Tuning) -> bool:
    if len(loops) < 2 or len(inner_loops(loops[-1])) != 1 or len(effectful_ops(loops[-1])) == 1:
        return False
    contraction = contraction_in(loops, tuning)[1]
    return bool(contraction and not any(map(why_dependent, contraction[:2])))


def _gains_from_joining(loop: For, op: Op, tuning: Tuning) -> bool:
    inner = band(op) if isinstance(op, For) else []
    if not inner or not all(is_affine_in(x, [loop, *inner[:n]]) for n, x in enumerate(inner)):
        return False
    found = accesses(op)
    stores = [access for access in found if access.writes]
    # The loops that move every store are the ones that could make a tile of results.
    moving = [each for each in (loop, *inner) if all(innermost_cost(each, [s]) for s in stores)]
    contraction = find_contraction(loop, moving, tuning)
    if contraction and loop in contraction[:2]:
        return True
    costs = [innermost_cost(each, found) for each in (loop, *inner)]
    return loop in moving and not inner_loops(inner[-1]) and costs[0] < min(costs[1:])
