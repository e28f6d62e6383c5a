"""Splits a loop around a nest inside it, where that lets the two be interchanged."""

from __future__ import annotations

from contextlib import suppress

from minimlir.dialects.scf import For
from minimlir.ir import Op
from minimlir.lowering import loops
from minimlir.lowering.analysis.accesses import accesses, innermost_cost, other_effect
from minimlir.lowering.analysis.nests import (
    all_loops,
    band,
    counts_by_one,
    inner_loops,
    is_affine_in,
    steps,
)
from minimlir.lowering.loops import Forbidden
from minimlir.lowering.optimize.tuning import Tuning, loop_pass

from .reuse import find_contraction


@loop_pass
def distribute(root: Op, tuning: Tuning) -> None:
    for loop in reversed(all_loops(root)):
        if loop.inits or not counts_by_one(loop) or other_effect(loop):
            continue
        ops = steps(loop)
        nest = next((n for n, op in enumerate(ops) if _gains_from_joining(loop, op)), None)
        if nest is None or len(ops) == 1:
            continue
        with suppress(Forbidden):
            parts = loops.distribute(loop, *ops[nest : nest + 2])
            tuning.remark(parts[0], f"distributed a loop into {len(parts)}")


def _gains_from_joining(loop: For, op: Op) -> bool:
    inner = band(op) if isinstance(op, For) else []
    if not inner or not all(is_affine_in(x, [loop, *inner[:n]]) for n, x in enumerate(inner)):
        return False
    found = accesses(op)
    stores = [access for access in found if access.writes]
    # The loops that move every store are the ones that could make a tile of results.
    moving = [each for each in (loop, *inner) if all(innermost_cost(each, [s]) for s in stores)]
    contraction = find_contraction(loop, moving)
    if contraction and loop in contraction[:2]:
        return True
    costs = [innermost_cost(each, found) for each in (loop, *inner)]
    return loop in moving and not inner_loops(inner[-1]) and costs[0] < min(costs[1:])
