"""`--plan-memory`: a function's temporaries share one allocation, by their lifetimes.

The C library then hands the same pages to every call, and buffers that follow one another reuse
the same cache lines. Each call has an arena of its own, so threads need no lock.
"""

from __future__ import annotations

from bisect import insort
from itertools import takewhile

from minimlir.dialects import func, memref, scf
from minimlir.ir import I8, Builder, MemRefType, Op
from minimlir.ir.types import ScalarType
from minimlir.lowering.analysis.calls import callees_first, uses_among_functions

_ALIGNMENT = 64
_MOST_BYTES = 30 << 20
"""glibc gives a larger block back to the system when it is freed."""


def plan_memory(root: Op) -> None:
    # Each level of a recursion would hold its arena, where it may have held nothing.
    functions, recursive = callees_first(uses_among_functions(root))
    for function in functions:
        if function not in recursive and function.regions[0].has_one_block:
            _plan(function)


def _bytes(op: memref.Alloc) -> int | None:
    """Gives the aligned size, if it is static and the buffer is freed before the op runs again."""
    type, element = op.out.type, op.out.type.element
    frees = [user for user in op.out.users if isinstance(user, memref.Dealloc)]
    around = takewhile(lambda each: not isinstance(each, func.Func), op.ancestors())
    if (
        [free.block for free in frees] == [op.block]
        and all(isinstance(each, scf.For | scf.If | scf.While) for each in around)
        and type.is_static
        and not (type.layout or type.space)
        and isinstance(element, ScalarType)
        and element.width in (1, 8, 16, 32, 64)
        and (op.alignment or 1) <= _ALIGNMENT
    ):
        return -(-type.size * max(1, element.width // 8) // _ALIGNMENT) * _ALIGNMENT or None
    return None


def _plan(function: Op) -> None:
    """Assigns offsets in the arena by first fit."""
    places: dict[Op, tuple[int, int]] = {}
    frees: list[Op] = []
    live: list[tuple[int, int]] = []
    for op in function.walk():
        if isinstance(op, memref.Alloc) and (size := _bytes(op)):
            starts, limits = [0, *(end for _, end in live)], [*(at for at, _ in live), _MOST_BYTES]
            gaps = zip(starts, limits, strict=True)
            if (at := next((at for at, limit in gaps if at + size <= limit), None)) is not None:
                places[op] = at, at + size
                insort(live, places[op])
        elif isinstance(op, memref.Dealloc) and op.memref.op in places:
            live.remove(places[op.memref.op])
            frees.append(op)
    if len(places) < 2 and all(op.parent is function for op in places):
        return
    first, last = (
        next(each for each in (op, *op.ancestors()) if each.parent is function)
        for op in (next(iter(places)), frees[-1])
    )
    b, size = Builder().move_before(first), max(end for _, end in places.values())
    arena = b.emit(memref.Alloc(alignment=_ALIGNMENT, returns=MemRefType((size,), I8)))
    b.move_after(last).add(memref.Dealloc(arena))
    for op in frees:
        op.erase()
    for op, (at, _) in places.items():
        view = b.move_before(op).emit(
            memref.ByteView(arena, b.constant(at), (), returns=op.result.type)
        )
        view.name = op.result.name
        op.result.replace_uses(view)
        op.erase()
