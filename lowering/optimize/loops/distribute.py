"""Splits a loop around a nest inside it, where that lets the two be interchanged."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects.scf import For
from minimlir.ir import Builder, Op, Value
from minimlir.lowering.analysis.accesses import accesses, innermost_cost, other_effect
from minimlir.lowering.analysis.dependence import may_run_ahead
from minimlir.lowering.analysis.nests import (
    all_loops,
    band,
    counts_by_one,
    inner_loops,
    is_rectangular,
    steps,
)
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
        parts = [part for part in (ops[:nest], [ops[nest]], ops[nest + 1 :]) if part]
        if _can_separate(loop, parts):
            tuning.remark(loop, f"distributed a loop into {len(parts)}")
            for part in parts:
                _copy_with_only(loop, [op for op in ops if op not in part])
            loop.erase()


def _gains_from_joining(loop: For, op: Op) -> bool:
    inner = band(op) if isinstance(op, For) else []
    if not inner or not is_rectangular(loop, inner):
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


def _can_separate(loop: For, parts: Sequence[Sequence[Op]]) -> bool:
    home = {inner: n for n, part in enumerate(parts) for op in part for inner in op.walk()}
    for op in loop.walk()[1:]:  # Arithmetic belongs with the loaded values that it uses.
        sources = {home[value.op] for value in op.operands if value.op in home}
        if sources and sources != {home.setdefault(op, min(sources))}:
            return False
    found = [[access for op in part for access in accesses(op)] for part in parts]
    return all(
        may_run_ahead(loop, earlier, later)
        for n, earlier in enumerate(found)
        for later in found[n + 1 :]
    )


def _copy_with_only(loop: For, dropped: Sequence[Op]) -> None:
    copy = Builder().move_before(loop).add(loop.clone())
    gone: set[Value] = set()
    for original, op in [*zip(loop.body.entry, copy.body.entry, strict=True)]:
        if original in dropped or not gone.isdisjoint(op.operands):
            gone.update(op.results)
            op.erase()
