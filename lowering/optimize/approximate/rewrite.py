"""Replaces math ops on vectors with their formulas."""

from __future__ import annotations

from collections.abc import Callable

from minimlir.dialects import arith, llvm, math, vector
from minimlir.dialects.scf.build import build_if
from minimlir.ir import F32, F64, I1, FloatType, Op, Value, VectorType, limits
from minimlir.ir.dense import DenseAttr
from minimlir.lowering.build.lanes import Lanes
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
_WITH_AFN: dict[type[Op], Callable[..., Lanes]] = _FORMULAS | {
    math.Tanh: formulas.quick_tanh,
    math.ExpM1: formulas.expm1,
    math.Log1p: formulas.log1p,
    math.PowF: formulas.powf,
}


def approximate_math(root: Op, *, fma: bool = True) -> None:
    """`fma` says that the target multiplies and adds in one instruction."""
    b = Rewriter()
    for op in root.walk():
        known = _WITH_AFN if "afn" in (op.props.get("fastmath") or ()) else _FORMULAS
        if type(op) not in known or not isinstance(shaped := op.result.type, VectorType):
            continue
        real, is_periodic = shaped.element, isinstance(op, math.Sin | math.Cos)
        if not isinstance(real, FloatType) or real not in (F32, F64):
            continue
        if isinstance(op, math.PowF) and (real is F64 or _is_plain_power(op)):
            continue
        is_flattenable = not shaped.scalable and shaped.size <= limits.LANES  # For `_fall_back`.
        if is_periodic and not (fma and is_flattenable):
            continue
        x, *others = (Lanes(b.move_before(op), each, real, fma) for each in op.operands)
        answer = known[type(op)](x, *others).value
        if is_periodic:
            is_large = abs(x) > formulas.LARGEST_ANGLE[real]
            answer = _fall_back(op, is_large.value, answer, b)
        b.replace(op, [answer])


def _is_plain_power(op: math.PowF) -> bool:
    """LLVM makes a root or a few products of it, which is quicker still."""
    exponent = op.rhs.constant
    splat = exponent.splat if isinstance(exponent, DenseAttr) else None
    return splat is not None and splat.value in (-2, -1, 0.5, 1, 2, 3, 4)


def _fall_back(op: Op, lanes: Value, answer: Value, b: Rewriter) -> Value:
    """`answer`, but `op`'s own result in `lanes`. It runs only if there are any."""

    def mended() -> list[Value]:
        return [b.emit(arith.Select(lanes, b.emit(op.clone()), answer))]

    row = b.emit(vector.ShapeCast(lanes, returns=VectorType((lanes.type.size,), I1)))
    row = b.emit(llvm.Freeze(row))  # A lane may be poison, but nothing may branch on that.
    return build_if(b, b.emit(vector.Reduction("or", row)), mended, lambda: [answer]).result
