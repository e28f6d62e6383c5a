"""Tells LLVM which decisions about vector code are made, so that it does not make them again."""

from __future__ import annotations

from minimlir.dialects import llvm, memref, scf, vector
from minimlir.ir import Op, VectorType

_FEW_OPS, _FEW_TRIPS = 12, 5


def add_loop_hints(root: Op, *, fastmath: bool = False) -> None:
    for op in root.walk():
        if isinstance(op, scf.For) and _is_busy(op):
            op.attrs = {**op.attrs, "loop_annotation": llvm.NO_UNROLLING}
        # Sums have their order now. LLVM would only merge constants, as in `x - 1 + c`, which gains
        # next to nothing and loses the digits that the author kept apart.
        if fastmath and op.props.get("fastmath") and _gives_vectors(op):
            op.props["fastmath"] -= {"reassoc"}


def _gives_vectors(op: Op) -> bool:
    return any(isinstance(type, VectorType) for type in op.result_types)


def _is_busy(loop: scf.For) -> bool:
    """Whether unrolling it would save no time, and only double the time to compile it.

    LLVM would unroll a light loop whole if it knew the count, and otherwise only a few times.
    """
    ops = loop.walk()
    size = sum(_gives_vectors(op) or isinstance(op, vector.Store | memref.Copy) for op in ops)
    if loop.trip_count is None:
        return size > _FEW_OPS
    return size > 0 and (loop.trip_count > _FEW_TRIPS or loop.find(scf.For) != [loop])
