"""Records which loops are independent, and hands the outermost of them to threads."""

from __future__ import annotations

from minimlir.dialects import scf
from minimlir.dialects.scf import For
from minimlir.ir import INDEX, Builder, Op

from .dependence import obstacle
from .nests import all_loops, inner_loops, mark, nests
from .tuning import Tuning


def mark_independent(root: Op, tuning: Tuning) -> None:
    """Later passes keep this true, but leave code that the analysis could not follow."""
    for loop in all_loops(root):
        mark(loop, not obstacle(loop))


def parallelize(root: Op, tuning: Tuning) -> None:
    pending = nests(root)
    while pending:
        loop = pending.pop()
        is_plain = loop.lower.type is INDEX and not loop.unsigned and (loop.step.as_int or 0) > 0
        if is_plain and not loop.inits and not obstacle(loop):
            tuning.remark(loop, "runs on several threads when there is enough work")
            _as_parallel(loop)
        else:
            pending += inner_loops(loop)
    for loop in root.find(For):
        mark(loop, False)


def _as_parallel(loop: For) -> None:
    b = Builder().move_before(loop)
    parallel = b.add(scf.Parallel([loop.lower], [loop.upper], [loop.step]))
    parallel.body.take(loop.body)
    parallel.body.entry.terminator.erase()
    b.move_to(parallel.body.entry).add(scf.Reduce())
    loop.erase()
