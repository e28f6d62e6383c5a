"""Parallel loops as other kinds of loop."""

from __future__ import annotations

from minimlir.dialects import scf
from minimlir.ir import Op
from minimlir.lowering.builders.loops import as_nest, enter_parallel
from minimlir.rewrite import Rewriter


def forall_to_for(root: Op) -> None:
    b = Rewriter()
    for op in root.find(scf.Forall):
        b.replace(op, as_nest(op, b.move_before(op)))


def forall_to_parallel(root: Op) -> None:
    for op in root.find(scf.Forall):
        as_parallel(op)


def as_parallel(op: scf.Forall) -> Op | None:
    b, loop = Rewriter().move_before(op), None
    if op.inits or not op.ranges:  # The first is refused, and the second is no loop.
        as_nest(op, b)
    else:
        b.inline(op.body.entry, enter_parallel(b, op.ranges))
        if (loop := op.prev) and op.mapping:
            loop.attrs = {"mapping": op.mapping}
    op.erase()
    return loop
