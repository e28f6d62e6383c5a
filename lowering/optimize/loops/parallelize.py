"""Records which loops are independent, and hands the outermost of them to threads."""

from __future__ import annotations

from typing import TypeGuard

from minimlir.dialects.scf import For
from minimlir.ir import INDEX, Op
from minimlir.lowering.analysis.dependence import why_dependent
from minimlir.lowering.analysis.nests import (
    all_loops,
    effectful_ops,
    inner_loops,
    is_rectangular,
    nests,
    set_independent,
)
from minimlir.lowering.builders.loops import enter_parallel
from minimlir.lowering.optimize.tuning import Tuning, loop_pass
from minimlir.rewrite import Rewriter


def record_independence(root: Op) -> None:
    """Later passes keep this true, but leave code that the analysis could not follow."""
    for loop in all_loops(root):
        set_independent(loop, not why_dependent(loop))


@loop_pass
def parallelize(root: Op, tuning: Tuning) -> None:
    pending = nests(root)
    while pending:
        loop = pending.pop()
        if _is_free(loop):
            tuning.remark(loop, "runs on several threads when there is enough work")
            _as_parallel(_shareable(loop))
        else:
            pending += inner_loops(loop)
    forget_independence(root)


def forget_independence(root: Op) -> None:
    for loop in root.find(For):
        set_independent(loop, False)


def _is_free(op: Op) -> TypeGuard[For]:
    if not isinstance(op, For) or op.inits or op.unsigned or op.lower.type is not INDEX:
        return False
    return (op.step.as_int or 0) > 0 and not why_dependent(op)


def _shareable(top: For) -> list[For]:
    """`top`, and the loops inside that can share out the work too, in case it is short.

    The innermost loop of all stays whole, for the sake of its vectors.
    """
    loops = [top]
    while len(inside := effectful_ops(loops[-1])) == 1 and _is_free(inner := inside[0]):
        if not inner_loops(inner) or not is_rectangular(top, [inner]):
            break
        loops.append(inner)
    return loops


def _as_parallel(loops: list[For]) -> None:
    b = Rewriter().move_before(loops[0])
    indices = enter_parallel(b, [loop.operands for loop in loops])
    for loop, index in zip(loops, indices, strict=True):
        index.name = loop.induction.name
        b.inline(loop.body.entry, [index])
        loop.erase()
