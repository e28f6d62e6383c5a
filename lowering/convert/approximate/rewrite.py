"""Replaces math ops on vectors with their formulas.

With `afn` scalars get them too, so that a vector loop and its remainder give the same bits.
"""

from __future__ import annotations

from collections.abc import Callable

from minimlir.dialects import arith, llvm, math, vector
from minimlir.dialects.math import is_small_power
from minimlir.dialects.scf.build import build_if
from minimlir.ir import BF16, F16, F32, F64, I1, FloatType, Op, Value, VectorType, limits
from minimlir.ir.types import with_element
from minimlir.lowering.builders.lanes import Lanes
from minimlir.rewrite import Rewriter

from . import formulas

_FORMULAS: dict[type[Op], Callable[..., Lanes]] = {
    math.Exp: formulas.exp,
    math.Log: formulas.log,
    math.Tanh: formulas.tanh,
    math.Erf: formulas.erf,
    math.Sin: formulas.sin,
    math.Cos: formulas.cos,
}
# Without `afn`, the last three give the same bits at every level.
WITH_AFN: dict[type[Op], Callable[..., Lanes]] = _FORMULAS | {
    math.Tanh: formulas.quick_tanh,
    math.ExpM1: formulas.expm1,
    math.Log1p: formulas.log1p,
    math.PowF: formulas.powf,
}


def approximate_math(root: Op, *, fma: bool = True) -> None:
    """`fma` says that the target multiplies and adds in one instruction."""
    b = Rewriter()
    for op in root.walk():
        known = WITH_AFN if "afn" in (op.props.get("fastmath") or ()) else _FORMULAS
        if type(op) not in known:
            continue
        shaped = op.result.type if isinstance(op.result.type, VectorType) else None
        if not shaped and known is _FORMULAS:
            continue
        real = shaped.element if shaped else op.result.type
        is_periodic = isinstance(op, math.Sin | math.Cos)
        if not isinstance(real, FloatType) or real not in (F16, BF16, F32, F64):
            continue
        if isinstance(op, math.PowF) and (real is F64 or is_small_power(op)):
            continue
        # For `_fall_back`.
        is_flattenable = not shaped or (not shaped.scalable and shaped.size <= limits.LANES)
        if is_periodic and not (fma and is_flattenable):
            continue
        if real.width < F32.width:
            op, real = _in_f32(op, b.move_before(op)), F32
        x, *others = (Lanes(b.move_before(op), each, real, fma) for each in op.operands)
        answer = known[type(op)](x, *others).value
        if is_periodic:
            is_large = abs(x) > formulas.LARGEST_ANGLE[real]
            answer = _fall_back(op, is_large.value, answer, b)
        b.replace(op, [answer])


def _in_f32(op: Op, b: Rewriter) -> Op:
    type = with_element(op.result.type, F32)
    wide = b.add(op.clone({x: b.emit(arith.ExtF(x, returns=type)) for x in op.operands}))
    wide.result.type = type
    b.replace(op, [b.emit(arith.TruncF(wide.result, returns=op.result.type))])
    return wide


def _fall_back(op: Op, lanes: Value, answer: Value, b: Rewriter) -> Value:
    """`answer`, but `op`'s own result in `lanes`. It runs only if there are any."""

    def mended() -> list[Value]:
        return [b.emit(arith.Select(lanes, b.emit(op.clone()), answer))]

    if lanes.type is I1:
        return build_if(b, b.emit(llvm.Freeze(lanes)), mended, lambda: [answer]).result
    row = b.emit(vector.ShapeCast(lanes, returns=VectorType((lanes.type.size,), I1)))
    row = b.emit(llvm.Freeze(row))  # A lane may be poison, but nothing may branch on that.
    return build_if(b, b.emit(vector.Reduction("or", row)), mended, lambda: [answer]).result
