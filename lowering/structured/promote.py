"""Copies the subviews that a linalg op works on to buffers of their own, and back."""

from __future__ import annotations

from collections.abc import Collection

from minimlir.dialects import linalg, memref
from minimlir.ir import Attribute, MemRefType, mixed
from minimlir.lowering.analysis.domains import size_bound
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.rewrite import Rewriter

from .overlap import require_apart


def promote_operands(
    op: linalg.Structured,
    positions: Collection[int] = (),
    full: Collection[int] = (),
    uses_bounds: bool = True,
    allocate: type[memref.Allocation] = memref.Alloc,
    alignment: int | None = None,
    space: Attribute | None = None,
) -> None:
    """Promotes the subviews at these positions, or else all. With `uses_bounds`, a buffer's sizes
    are their constant bounds, if any. At the positions in `full`, the op takes the whole buffer."""
    operands, plans = [*op.operands], {}
    for n, value in enumerate(operands):
        if (view := value.producer(memref.SubView)) and (n in positions or not positions):
            sizes = mixed.join(value.type.shape, view.dynamic_sizes)
            room = [(uses_bounds and size_bound(value, d, op)) or x for d, x in enumerate(sizes)]
            if n in full and [*map(mixed.resolved, room)] != [*map(mixed.resolved, sizes)]:
                raise Forbidden(op, "promote", f"a full tile may be larger than operand #{n}")
            plans[n] = value, sizes, *mixed.split(room)
    if not plans:
        raise Forbidden(op, "promote", "none of those operands is a 'memref.subview'")
    require_apart(op, "promote")
    before, after = Rewriter().move_before(op), Rewriter().move_after(op)
    for n, (value, sizes, shape, dynamic) in plans.items():
        type = MemRefType(shape, value.type.element, space=space)
        buffer = before.emit(allocate(dynamic, alignment=alignment, returns=type))
        operands[n] = before.fold(memref.SubView.of(buffer, [0] * type.rank, sizes))
        if op.reads_operand(n):
            linalg.build_named(before, linalg.Copy, [value], operands[n])
        if n >= op.input_count:
            linalg.build_named(after, linalg.Copy, [operands[n]], value)
        if allocate is memref.Alloc:
            after.add(memref.Dealloc(buffer))
    op.set_operands(operands)
