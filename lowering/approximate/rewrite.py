"""Replaces math ops on vectors with their formulas."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

from minimlir.dialects import arith, math, scf, vector
from minimlir.ir import F32, F64, I1, Block, FloatType, Op, Value, VectorType
from minimlir.rewrite import Rewriter

from . import formulas
from .lanes import Lanes

_FORMULAS: dict[type[Op], Callable[[Lanes], Lanes]] = {
    math.Exp: formulas.exp,
    math.Log: formulas.log,
    math.Tanh: formulas.tanh,
    math.Erf: formulas.erf,
    math.Sin: formulas.sin,
    math.Cos: formulas.cos,
}


def approximate_math(root: Op, *, fma: bool = True) -> None:
    """`fma` says that the target multiplies and adds in one instruction."""
    b = Rewriter()
    for op in [op for op in root.walk() if type(op) in _FORMULAS]:
        (source,), is_periodic = op.operands, isinstance(op, math.Sin | math.Cos)
        real = source.type.element if isinstance(source.type, VectorType) else None
        if not isinstance(real, FloatType) or real not in (F32, F64) or (is_periodic and not fma):
            continue
        if is_periodic and isinstance(source.type, VectorType) and source.type.scalable:
            continue  # `_fall_back` counts the lanes.
        x = Lanes(b.move_before(op), source, real, fma)
        answer = _FORMULAS[type(op)](x).value
        if is_periodic:
            is_large = abs(x) > formulas.LARGEST_ANGLE[real]
            answer = _fall_back(op, is_large.value, answer, b)
        b.replace(op, [answer])


def _fall_back(op: Op, lanes: Value, answer: Value, b: Rewriter) -> Value:
    """`answer`, but `op`'s own result in `lanes`. It runs only if there are any."""
    assert isinstance(lanes.type, VectorType)
    row = b.emit(vector.ShapeCast(lanes, returns=VectorType((prod(lanes.type.shape),), I1)))
    choice = b.add(scf.If(b.emit(vector.Reduction("or", row)), returns=[answer.type]))
    with b.at(choice.then.append(Block())):
        b.add(scf.Yield([b.emit(arith.Select(lanes, b.emit(op.clone()), answer))]))
    with b.at(choice.otherwise.append(Block())):
        b.add(scf.Yield([answer]))
    return choice.result
