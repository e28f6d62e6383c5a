"""The legality check of each rewrite that reorders the accesses of an op on memrefs."""

from __future__ import annotations

from itertools import permutations

from minimlir.ir import MemRefType, Op
from minimlir.ir.interfaces import Update
from minimlir.lowering.analysis.flow import viewed
from minimlir.lowering.analysis.slices import Buffer, Place, windows_between
from minimlir.lowering.loops.transforms.legality import Forbidden


def require_apart(op: Op, action: str) -> None:
    """Refuses a destination that shares a buffer with another operand, but element by element."""
    views = {n: x for n, x in enumerate(op.operands) if isinstance(x.type, MemRefType)}
    buffers = {viewed(x): Buffer(x) for x in views.values()}
    places = {
        n: Place(buffers[viewed(x)], windows_between(viewed(x), x) or (x,) * (x is not viewed(x)))
        for n, x in views.items()
    }
    for read, written in permutations(views, 2):
        if isinstance(op, Update) and written >= getattr(op, "input_count", 1):
            is_same = places[read] == places[written] and op.is_elementwise(read, written)
            if places[read].overlaps(places[written]) and not is_same:
                reason = f"operand #{read} overlaps operand #{written}, which it writes"
                raise Forbidden(op, action, reason)
