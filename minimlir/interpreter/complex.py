"""The complex dialect. Arithmetic rounds each step on the parts, and functions are NumPy's."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from math import inf, isfinite
from typing import Any

import numpy as np

from minimlir.dialects import arith
from minimlir.dialects import complex as ops
from minimlir.ir import Op, Value

from .elementwise import combiner, compute
from .machine import Machine, rules
from .tolerance import ULPS, corners, inexact_float
from .values import Complex, Poison, constant, first_poison, fit, from_bits, to_bits


def _power(z: Any, w: Any) -> Any:
    if w in (0, 1):
        return z if w else 1
    if z == 0 and w.real > 0:
        return 0
    is_small = w == np.trunc(w.real) and abs(w) < 128
    if is_small and not np.isnan(product := np.clongdouble(z) ** int(w.real)):
        return product
    return np.exp(w * np.log(z))


def _scaled(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that a common factor does not change: it gets numbers near 1."""

    def near_one(*numbers: Any) -> Any:
        _, exponent = np.frexp(max(abs(part) for z in numbers for part in (z.real, z.imag)))
        parts = (np.ldexp([z.real, z.imag], -exponent) for z in numbers)
        return function(*(np.complex128(*each) for each in parts))

    return near_one


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(np, name)
        for name in ["angle", "cos", "exp", "log", "sin", "sqrt", "tan", "tanh"]
    },
    "abs": lambda z: np.hypot(z.real, z.imag),
    "atan2": _scaled(lambda y, x: -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y))),
    "div": lambda z, w: np.clongdouble(z) / np.clongdouble(w),
    "expm1": lambda z: np.expm1(z) if abs(z.real) < 1 else np.exp(z) - 1,
    "log1p": lambda z: 2 * np.arctanh(z / (2 + z)) if 0 < abs(z) < 0.5 else np.log1p(z),
    "pow": _power,
    "powi": _power,
    "rsqrt": lambda z: 1 / np.sqrt(z),
    "sign": _scaled(lambda z: z if z == 0 else complex(z.real / abs(z), z.imag / abs(z))),
}


def _parts(op: Op, m: Machine) -> list[Any]:
    """Gives the parts of every operand. Each part of poison is poison."""
    pairs = ((z, z) if isinstance(z, Poison) else (z.real, z.imag) for z in m.all(op.operands))
    return [part for pair in pairs for part in pair]


def _part_like(op: Op) -> Value:
    return Value(op.operands[0].type.part, op, 0)


@rules.on(ops.Constant)
def number(op: ops.Constant, m: Machine) -> Complex:
    return Complex(*(constant(part, m.resources) for part in op.value.items))


@rules.on(ops.Create)
def create(op: Op, m: Machine) -> Complex:
    return Complex(*m.all(op.operands))


@rules.on(ops.Part)
def part(op: Op, m: Machine) -> Any:
    return _parts(op, m)[isinstance(op, ops.Im)]


@rules.on(ops.Bitcast)
def bitcast(op: ops.Bitcast, m: Machine) -> Any:
    poison = first_poison(_parts(op, m))
    return poison or from_bits(to_bits(m[op.source], op.source.type), op.out.type)


@rules.on(ops.Involution)
def negate(op: Op, m: Machine) -> Complex:
    negation = arith.NegF(_part_like(op))
    x, y = _parts(op, m)
    real = x if isinstance(op, ops.Conj) else compute(negation, m, [x])[0]
    return Complex(real, compute(negation, m, [y])[0])


@rules.on(ops.Comparison)
def compare(op: Op, m: Machine) -> Any:
    a, b, c, d = _parts(op, m)
    like = _part_like(op)
    test = arith.CmpF("oeq", like, like)
    flags = [compute(test, m, pair)[0] for pair in ((a, c), (b, d))]
    return first_poison(flags) or -int(all(flags) == isinstance(op, ops.Eq))


@rules.on(ops.Add, ops.Sub, ops.Mul)
def arithmetic(op: Op, m: Machine) -> Complex:
    a, b, c, d = _parts(op, m)
    kinds = arith.AddF, arith.SubF, arith.MulF
    plus, minus, times = (combiner(kind, _part_like(op), m, **op.props) for kind in kinds)
    if isinstance(op, ops.Mul):
        return Complex(minus(times(a, c), times(b, d)), plus(times(b, c), times(a, d)))
    combine = plus if isinstance(op, ops.Add) else minus
    return Complex(combine(a, c), combine(b, d))


@rules.on(ops.Unary, ops.Binary)
def function(op: Op, m: Machine) -> Any:
    if poison := first_poison(parts := _parts(op, m)):
        return poison
    type, name = op.operands[0].type.part, op.name.removeprefix("complex.")

    def at(*parts: float) -> complex:
        with np.errstate(all="ignore"):
            return complex(_FUNCTIONS[name](*map(np.complex128, parts[::2], parts[1::2])))

    z = at(*parts)
    results = [fit(z.real, type), fit(z.imag, type)]
    if m.is_reference:
        # Each part may be off by a little of the whole. A logarithm on the way magnifies that.
        size = max(abs(z.real) + abs(z.imag), 2.0 ** (1 - type.format.bias))
        if name in ("atan2", "pow", "powi"):
            size = (size + 1) * (1 + sum(map(abs, parts[2:])))
        slack = 2 * ULPS * 2.0**-type.format.fraction_bits * size
        errors = [at(*corner) - z for corner in product(*(corners(x, type) for x in parts))]
        slack += sum(abs(error.real) + abs(error.imag) for error in errors)
        results = [inexact_float(x, slack if all(map(isfinite, parts)) else inf) for x in results]
    return results[0] if isinstance(op, ops.Measure) else Complex(*results)
