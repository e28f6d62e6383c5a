"""`--math-expand-ops`: math ops as formulas over simpler ones, with C's special cases."""

from __future__ import annotations

from collections.abc import Callable
from math import log as ln

from minimlir.dialects import arith, math
from minimlir.ir import F64, DenseAttr, FloatType, Invalid, Op, Value
from minimlir.ir.types import bit_width, element_type
from minimlir.lowering.builders.lanes import Lanes, where
from minimlir.rewrite import Patterns, Rewriter
from minimlir.rewrite.passes import require_choice

from .approximate import formulas
from .arith_expand import expand


def expand_math(root: Op, *, ops: str = "") -> None:
    """Expands the ops that `ops` lists without their `math.`, or else all that have a formula."""
    patterns, known = Patterns(), [*_EXACT, *_ROUNDED, "ctlz"]
    for name in ops.replace(",", " ").split() or known:
        require_choice("ops", name, " ".join(sorted(known)))
        patterns.on(Op.named(f"math.{name}"))(_leading_zeros if name == "ctlz" else _by_formula)
    expand(root, patterns)


def _by_formula(op: Op, b: Rewriter) -> Value:
    """Computes in f64 what rounds at several steps, or has constants that a tiny type lacks."""
    name, real = op.name.removeprefix("math."), element_type(op.result.type)
    assert isinstance(real, FloatType)
    if name in _ROUNDED and real.width > F64.width:
        raise Invalid(f"cannot be expanded for {real}, since its formula is for f64 at most")
    wide = F64 if name in _ROUNDED or real.width < 16 else real
    lanes = (Lanes(b, each, real) for each in op.operands)
    x, *others = (each.converted(wide) if each.is_float() else each for each in lanes)
    n = _constant_exponent(op)
    answer = (_EXACT | _ROUNDED)[name](x, *others) if n is None else _multiplied_out(x, n)
    return answer.converted(real).value


def _constant_exponent(op: Op) -> int | None:
    """The exponent of a power that is to be multiplied out."""
    constant = op.operands[1].constant if isinstance(op, math.PowF | math.FPowI) else None
    number = getattr(constant.splat if isinstance(constant, DenseAttr) else constant, "value", None)
    return int(number) if number is not None and number in range(-16, 17) else None


def _multiplied_out(x: Lanes, n: int) -> Lanes:
    """Squares and multiplies, from the highest bit."""
    power = x if n else x.lift(1)
    for bit in f"{abs(n):b}"[1:]:
        power = power * power * x if bit == "1" else power * power
    return 1 / power if n < 0 else power


def _powf(x: Lanes, y: Lanes) -> Lanes:
    return formulas.signed_power(x, y, formulas.exp2(y * abs(x).apply(math.Log2)))


def _fpowi(x: Lanes, n: Lanes) -> Lanes:
    """The sign comes from the integer, since a large one loses its parity as a float."""
    size = _powf(abs(x), x.apply(lambda like: arith.SIToFP(n.value, returns=like.type)))
    return where(n.is_odd(), size.with_sign_of(x), size)


def _hyperbolic(size: Lanes, twice: Lanes) -> Lanes:
    """Half of `twice`, or where that nears overflow, exp(size) / 2 by way of its square root."""
    root = (size / 2).apply(math.Exp)
    return where(size > 700, root / 2 * root, twice / 2)


def _inverse_hyperbolic(size: Lanes, excess: Lanes) -> Lanes:
    """log(1 + excess), or where 1 is lost beside the square of `size`, log(2 size)."""
    return where(size > 2.0**28, size.apply(math.Log) + ln(2), excess.apply(math.Log1p))


def _odd(function: Callable[[Lanes], Lanes]) -> Callable[[Lanes], Lanes]:
    return lambda x: function(abs(x)).with_sign_of(x)


def _sqrt(x: Lanes) -> Lanes:
    return x.apply(math.Sqrt)


def _round_to_even(x: Lanes) -> Lanes:
    """From 2^fraction_bits on, floats are whole, so a sum with it is rounded as wanted."""
    whole = 2.0**x.format.fraction_bits
    return where(x < whole, x + whole - whole, x)


_EXACT: dict[str, Callable[..., Lanes]] = {
    "ceil": lambda x: -(-x).apply(math.Floor),
    "clampf": lambda x, low, high: x.apply(arith.MinimumF, high).apply(arith.MaximumF, low),
    "round": _odd(lambda x: where(x - (n := x.apply(math.Floor)) < 0.5, n, n + 1)),
    "roundeven": _odd(_round_to_even),
    "rsqrt": lambda x: 1 / _sqrt(x),
}
_ROUNDED: dict[str, Callable[..., Lanes]] = {
    "acosh": lambda x: _inverse_hyperbolic(x, x - 1 + _sqrt(x - 1) * _sqrt(x + 1)),
    "asinh": _odd(lambda x: _inverse_hyperbolic(x, x + x * x / (_sqrt(x * x + 1) + 1))),
    "atanh": _odd(lambda x: (x * 2 / (1 - x)).apply(math.Log1p) / 2),
    "cosh": lambda x: _hyperbolic(abs(x), (e := abs(x).apply(math.Exp)) + 1 / e),
    "exp2": formulas.exp2,
    "fma": lambda a, b, c: a * b + c,
    "fpowi": _fpowi,
    "powf": _powf,
    "sinh": _odd(lambda x: _hyperbolic(x, (e := x.apply(math.ExpM1)) + e / (e + 1))),
    "tan": lambda x: x.apply(math.Sin) / x.apply(math.Cos),
    "tanh": _odd(lambda x: (e := (x.at_most(20) * 2).apply(math.ExpM1)) / (e + 2)),
}


def _leading_zeros(op: Op, b: Rewriter) -> Value:
    """Finds the highest set bit by binary search. What is left of the bits is 1, or else 0."""
    bits, type = op.operands[0], op.result.type
    count, zero = b.constant(width := bit_width(type), type), b.constant(0, type)
    for power in reversed(range((width - 1).bit_length())):
        high = b.emit(arith.ShRUI(bits, step := b.constant(1 << power, type)))
        is_clear = b.emit(arith.CmpI("eq", high, zero))
        count = b.emit(arith.Select(is_clear, count, b.emit(arith.SubI(count, step))))
        bits = b.emit(arith.Select(is_clear, bits, high))
    return b.emit(arith.SubI(count, bits))
