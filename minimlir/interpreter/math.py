"""The math dialect."""

from __future__ import annotations

import math as python
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from minimlir.dialects import math
from minimlir.ir import F32, F64, FloatType, FunctionType, Op
from minimlir.ir.types import bit_width, element_type

from .arith import by_numpy, extremum, is_negative, unsigned_operands, with_sign
from .elementwise import meaning
from .stops import require
from .tolerance import APPROXIMATE
from .values import fit


def _fused(a: float, b: float, c: float) -> Fraction | float:
    if not (python.isfinite(a) and python.isfinite(b)) or not (a and b):
        return a * b + c
    return Fraction(a) * Fraction(b) + Fraction(c) if python.isfinite(c) else float(c)


_APPROXIMATE: dict[type[Op], Callable[..., Any]] = {
    math.Acos: np.arccos,
    math.Acosh: np.arccosh,
    math.Asin: np.arcsin,
    math.Asinh: np.arcsinh,
    math.Atan: np.arctan,
    math.Atan2: np.arctan2,
    math.Atanh: np.arctanh,
    math.Cbrt: np.cbrt,
    math.Cos: np.cos,
    math.Cosh: np.cosh,
    math.Erf: python.erf,
    math.Erfc: python.erfc,
    math.Exp: np.exp,
    math.Exp2: np.exp2,
    math.ExpM1: np.expm1,
    math.FPowI: lambda a, n: np.power(abs(a), float(n)) * (-1 if n % 2 and is_negative(a) else 1),
    math.Log: np.log,
    math.Log10: np.log10,
    math.Log1p: np.log1p,
    math.Log2: np.log2,
    math.PowF: np.power,
    math.Rsqrt: lambda a: 1 / np.sqrt(a),
    math.Sin: np.sin,
    math.Sinh: np.sinh,
    math.Tan: np.tan,
    math.Tanh: np.tanh,
}
_EXACT: dict[type[Op], Callable[..., Any]] = {
    math.Sqrt: np.sqrt,
    math.Ceil: np.ceil,
    math.Floor: np.floor,
    math.Trunc: np.trunc,
    math.RoundEven: np.rint,
    math.Round: lambda a: np.trunc(a) + np.copysign(abs(a - np.trunc(a)) >= 0.5, a),
    math.ClampF: lambda a, low, high: extremum(max, False)(extremum(min, False)(a, high), low),
}
_FUNCTIONS = {kind: by_numpy(function) for kind, function in (_APPROXIMATE | _EXACT).items()}
APPROXIMATE.update([*_APPROXIMATE, math.SinCos])
_LIBM = {
    (kind.name.removeprefix("math."), 2 if kind is math.Atan2 else 1): function
    for kind, function in _FUNCTIONS.items()
    if kind not in (math.FPowI, math.PowF, math.Rsqrt, math.ClampF)
} | {
    ("pow", 2): _FUNCTIONS[math.PowF],
    ("fmod", 2): by_numpy(np.fmod),
    ("hypot", 2): by_numpy(np.hypot),
    ("fabs", 1): by_numpy(np.fabs),
    ("fma", 3): _fused,
}
"""C's functions of doubles, by name and number of arguments."""


def libm_function(name: str, type: FunctionType) -> Callable[..., Any] | None:
    if len(type.results) != 1 or {*type.inputs, *type.results} not in ({F32}, {F64}):
        return None
    stem = name.removesuffix("f") if type.results == (F32,) else name
    found = _LIBM.get((stem, len(type.inputs)))
    return (lambda *numbers: fit(found(*numbers), *type.results)) if found else None


@meaning(*_FUNCTIONS)
def function(op: Op, *numbers: float) -> float:
    return _FUNCTIONS[type(op)](*numbers)


@meaning(math.SinCos)
def sine_and_cosine(op: Op, a: float) -> tuple[float, float]:
    return _FUNCTIONS[math.Sin](a), _FUNCTIONS[math.Cos](a)


@meaning(math.Fma)
def fused(op: Op, a: float, b: float, c: float) -> Fraction | float:
    return _fused(a, b, c)


@meaning(math.AbsF, math.CopySign)
def copy_sign(op: Op, a: float, sign: float = 1.0) -> float:
    return with_sign(op, a, is_negative(sign))


@meaning(math.IsFinite, math.IsInf, math.IsNaN)
def classify(op: Op, a: float) -> Any:
    return getattr(python, op.name.removeprefix("math."))(a)


@meaning(math.IsNormal)
def is_normal(op: math.IsNormal, a: float) -> bool:
    type = element_type(op.source.type)
    assert isinstance(type, FloatType)
    return bool(2.0 ** (1 - type.format.bias) <= abs(a) < python.inf)


@meaning(math.AbsI)
def absolute(op: Op, a: int) -> int:
    return abs(a)


@meaning(math.CtLz, math.CtTz, math.CtPop)
def count_bits(op: Op, a: int) -> int:
    digits = f"{unsigned_operands(op, a)[0]:0{bit_width(op.result.type)}b}"
    if isinstance(op, math.CtPop):
        return digits.count("1")
    return len(digits) - len(
        digits.lstrip("0") if isinstance(op, math.CtLz) else digits.rstrip("0")
    )


@meaning(math.IPowI)
def integer_power(op: Op, a: int, b: int) -> int:
    require(a or b >= 0, "it raises 0 to the power {}", b)
    return pow(a, abs(b), 2 ** bit_width(op.result.type)) if b >= 0 or abs(a) == 1 else 0
