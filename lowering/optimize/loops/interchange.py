"""Orders the loops of each band so that the innermost takes the shortest strides."""

from __future__ import annotations

from minimlir.dialects.scf import For
from minimlir.ir import Op
from minimlir.lowering.analysis.accesses import accesses, innermost_cost, other_effect
from minimlir.lowering.analysis.dependence import Dependences
from minimlir.lowering.analysis.nests import bands, is_known_independent, name_of
from minimlir.lowering.loops.transforms import Forbidden, permute
from minimlir.lowering.optimize.tuning import Tuning, loop_pass

from .reuse import find_contraction


def _free_loops(loops: list[For]) -> list[For]:
    """The loops of a band that no dependence crosses, wherever in the band they stand."""
    if all(map(is_known_independent, loops)):
        return loops
    dependences = Dependences(loops[0])
    return [] if other_effect(loops[0]) else [x for x in loops if not dependences.across(x)]


def _best_order(loops: list[For], tuning: Tuning) -> list[For]:
    free = _free_loops(loops)
    if contraction := find_contraction(loops[0], free, tuning):
        tile = [contraction.columns, contraction.rows]
        outer = [loop for loop in free if loop not in tile]
        return outer + tile + [loop for loop in loops if loop not in free]
    found = accesses(loops[-1])
    return sorted(loops, key=lambda loop: -innermost_cost(loop, found))


@loop_pass
def interchange(root: Op, tuning: Tuning) -> None:
    for loops in bands(root):
        if len(loops) < 2 or (order := _best_order(loops, tuning)) == loops:
            continue
        names = ", ".join(name_of(loop) for loop in order)
        try:
            permute(loops, order)
        except Forbidden:
            tuning.remark(loops[0], f"a dependence forbids the better loop order {names}")
        else:
            tuning.remark(loops[0], f"interchanged loops to the order {names}")
