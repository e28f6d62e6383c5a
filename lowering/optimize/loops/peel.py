"""Splits a loop around the one iteration that keeps the others from being independent.

In `for j: p[i, j] = min(p[i, j], p[i, k] + p[k, j])`, only `j == k` writes what the rest read.
"""

from __future__ import annotations

from contextlib import suppress

from minimlir.dialects.scf import For
from minimlir.ir import Op
from minimlir.lowering.analysis.dependence import Dependence, carried_by, why_dependent
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import all_loops, counts_by_one, inner_loops, name_of
from minimlir.lowering.loops.transforms import Forbidden, split
from minimlir.lowering.loops.transforms.legality import on_a_copy
from minimlir.lowering.loops.transforms.vectorize.widen import why_not_widened
from minimlir.lowering.optimize.tuning import Tuning, loop_pass


@loop_pass
def peel(root: Op, tuning: Tuning) -> None:
    for loop in all_loops(root):
        if inner_loops(loop) or not counts_by_one(loop) or loop.inits:
            continue
        dependence = carried_by(loop)
        index = dependence and _meeting_point(dependence, loop)
        if not index or why_not_widened(loop):
            continue
        with suppress(Forbidden), on_a_copy(loop) as copy:
            before, rest = split(copy, index)
            _, after = split(rest, index + 1)
            if reason := why_dependent(before) or why_dependent(after):
                raise Forbidden(loop, "peel", reason)
            tuning.remark(loop, f"split the loop over {name_of(loop)} around one iteration")


def _meeting_point(dependence: Dependence, loop: For) -> Linear | None:
    """The index at which an access that moves with the loop meets one that stays still."""
    a, b = dependence
    if a.buffer is not b.buffer or not (a.subscripts and b.subscripts):
        return None
    index = loop.induction
    for x, y in zip(a.subscripts, b.subscripts, strict=True):
        gap = (x - y) * (x - y)[index]
        if gap[index] == 1 and not (x[index] and y[index]):
            point = Linear.of(index) - gap
            return None if any(map(loop.contains, point.values)) else point
    return None
