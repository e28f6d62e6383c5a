"""`--memref-expand`: a reshape of known rank becomes a reinterpret_cast."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import arith, memref
from minimlir.ir import INDEX, Layout, MemRefType, Mixed, Op
from minimlir.rewrite import Rewriter


def memref_expand(root: Op) -> None:
    """Rewrite each reshape of known rank as a reinterpret_cast."""
    for op in root.find(memref.Reshape):
        # A reinterpret_cast cannot change the memory space, as a reshape may.
        if isinstance(op.out.type, MemRefType) and op.out.type.space is op.source.type.space:
            b = Rewriter().move_before(op)
            b.commit(
                op, memref.ReinterpretCast.emit(b, op.source, _read_layout(op, b), op.out.type)
            )


def _read_layout(op: memref.Reshape, b: Rewriter) -> Layout[Any]:
    """Row-major, built from the innermost dimension out, as the sizes are loaded."""
    sizes: list[Any] = []
    strides: list[Any] = []
    stride: Mixed = 1
    for dim, size in reversed(list(enumerate(op.out.type.shape))):
        if isinstance(size, int):
            value = b.constant(size)
        else:
            size = b.emit(memref.Load(op.shape, [b.constant(dim)]))
            if size.type is not INDEX:
                size = b.emit(arith.IndexCast(size, returns=INDEX))
            value = size
        sizes.insert(0, size)
        strides.insert(0, stride)
        if isinstance(stride, int) and isinstance(size, int):
            stride *= size
        elif dim:
            stride = b.emit(arith.MulI(b.index(stride), value))
    return Layout(0, tuple(sizes), tuple(strides))
