"""`--convert-complex-to-standard`: complex arithmetic as arith and math ops on the parts."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any

from minimlir.dialects import arith, complex, math
from minimlir.dialects.linalg.scalars import convert
from minimlir.ir import F64, FloatType, IntegerType, Op, Value
from minimlir.ir.types import ComplexType, bit_width
from minimlir.lowering.build.lanes import Lanes, where
from minimlir.rewrite import Patterns, Rewriter
from minimlir.rewrite.passes import require_choice
from minimlir.rewrite.regions import erase_unused_ops

Pair = tuple[Lanes, Lanes]
"""The real and the imaginary part."""
_rules = Patterns()


def expand_complex(root: Op, *, complex_range: str = "improved") -> None:
    """Division avoids overflow even where the option allows it not to."""
    require_choice("complex-range", complex_range, "improved basic none")
    spared = set(root.walk())
    Rewriter().apply_once(root, _rules)
    erase_unused_ops(root, keep=spared)


def _choose(condition: Lanes, then: Pair, otherwise: Pair) -> Pair:
    return where(condition, then[0], otherwise[0]), where(condition, then[1], otherwise[1])


def _is_zero(x: Lanes, y: Lanes) -> Lanes:
    return x.equals(0) & y.equals(0)


def _scaled(a: Lanes, b: Lanes) -> Lanes:
    """`a * b`, where a zero stays a zero even times an infinity."""
    zero = a.lift(0).with_sign_of(a) * a.lift(0).with_sign_of(b)
    return where(a.equals(0) | b.equals(0), zero, a * b)


def _multiply(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Pair:
    return a * c - b * d, b * c + a * d


def _divide(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Pair:
    """Smith's method: scale by the divisor's larger part, so that no square can overflow."""
    is_steep = abs(c) < abs(d)
    large, small = _choose(is_steep, (d, c), (c, d))
    ratio = small / large
    x, y = _choose(is_steep, (a * ratio + b, b * ratio - a), (a + b * ratio, b - a * ratio))
    size = large + small * ratio
    return _choose(_is_zero(c, d), (a / abs(c), b / abs(c)), (x / size, y / size))


def _proportions(x: Lanes, y: Lanes) -> Pair:
    """The size of the larger part, and the other's ratio to it. An infinity outweighs a NaN."""
    x, y = abs(x), abs(y)
    large = where(x.equals(inf) | y.equals(inf), inf, x.apply(arith.MaximumF, y))
    ratio = x.apply(arith.MinimumF, y) / large
    return large, where(ratio.equals(ratio), ratio, x.lift(0))


def _abs(x: Lanes, y: Lanes) -> Lanes:
    large, ratio = _proportions(x, y)
    return large * (ratio * ratio + 1).apply(math.Sqrt)


def _sqrt(x: Lanes, y: Lanes) -> Pair:
    """One part is sqrt((|x| + |z|) / 2), and the two multiply to y / 2."""
    large, ratio = _proportions(x, y)
    mean = (where(abs(x) < abs(y), ratio, x.lift(1)) + (ratio * ratio + 1).apply(math.Sqrt)) / 2
    root = large.apply(math.Sqrt) * mean.apply(math.Sqrt)
    other = where(root.equals(0) | abs(y).equals(inf), abs(y), abs(y) / (root * 2))
    real, imaginary = _choose(x < 0, (other, root), (root, other))
    return real, imaginary.with_sign_of(y)


def _exp(x: Lanes, y: Lanes) -> Pair:
    """Where exp(x) alone would overflow, it comes in two halves."""
    is_huge = x > 700
    first = where(is_huge, x / 2, x).apply(math.Exp)
    second = where(is_huge, first, x.lift(1))
    real, imaginary = (_scaled(_scaled(first, y.apply(f)), second) for f in (math.Cos, math.Sin))
    return real, imaginary


def _expm1(x: Lanes, y: Lanes) -> Pair:
    (real, imaginary), half = _exp(x, y), (y / 2).apply(math.Sin)
    near_zero = x.apply(math.ExpM1) * y.apply(math.Cos) - half * half * 2
    return where(abs(x) < 1, near_zero, real - 1), imaginary


def _log(x: Lanes, y: Lanes) -> Pair:
    large, ratio = _proportions(x, y)
    return large.apply(math.Log) + (ratio * ratio).apply(math.Log1p) / 2, y.apply(math.Atan2, x)


def _log1p(x: Lanes, y: Lanes) -> Pair:
    real, imaginary = _log(x + 1, y)
    near_zero = (x * (x + 2) + y * y).apply(math.Log1p) / 2
    return where(abs(x) + abs(y) < 0.5, near_zero, real), imaginary


def _wave(value: Lanes, slope: Lanes, y: Lanes) -> Pair:
    """The sine or cosine of x + iy, from that function's value and slope at x."""
    return _scaled(value, y.apply(math.Cosh)), _scaled(slope, y.apply(math.Sinh))


def _tanh(x: Lanes, y: Lanes) -> Pair:
    """Kahan's formula, which does not cancel near the poles."""
    tangent, sinh = y.apply(math.Tan), x.apply(math.Sinh)
    secant_squared = tangent * tangent + 1
    divisor = secant_squared * sinh * sinh + 1
    near = secant_squared * x.apply(math.Cosh) * sinh / divisor, tangent / divisor
    decay = (abs(x) * -2).apply(math.Exp)
    far = x.lift(1).with_sign_of(x), _scaled(tangent / secant_squared * 4, decay)
    return _choose(abs(x) > 40, far, near)


def _turned_back(x: Lanes, y: Lanes) -> Pair:
    """Times -i."""
    return y, -x


def _pow(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Pair:
    zero, one = a.lift(0), a.lift(1)
    power = _choose(_is_zero(a, b) & (c > 0), (zero, zero), _exp(*_multiply(*_log(a, b), c, d)))
    return _choose(_is_zero(c, d), (one, zero), power)


def _atan2(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Pair:
    first, second = _multiply(a, b, a, b), _multiply(c, d, c, d)
    length = _sqrt(first[0] + second[0], first[1] + second[1])
    return _turned_back(*_log(*_divide(c - b, d + a, *length)))


def _sign(x: Lanes, y: Lanes) -> Pair:
    size = _abs(x, y)
    return _choose(size.equals(0), (x, y), (x / size, y / size))


_ARITHMETIC: dict[str, Callable[..., Pair | Lanes]] = {
    "add": lambda a, b, c, d: (a + c, b + d),
    "sub": lambda a, b, c, d: (a - c, b - d),
    "mul": _multiply,
    "neg": lambda x, y: (-x, -y),
    "conj": lambda x, y: (x, -y),
    "eq": lambda a, b, c, d: a.equals(c) & b.equals(d),
    "neq": lambda a, b, c, d: (a.equals(c) & b.equals(d)) ^ 1,
}
# These take many steps, so they are computed in f64 at least, and rounded once at the end.
_FUNCTIONS: dict[str, Callable[..., Pair | Lanes]] = {
    "abs": _abs,
    "angle": lambda x, y: y.apply(math.Atan2, x),
    "atan2": _atan2,
    "cos": lambda x, y: _wave(x.apply(math.Cos), -x.apply(math.Sin), y),
    "div": _divide,
    "exp": _exp,
    "expm1": _expm1,
    "log": _log,
    "log1p": _log1p,
    "pow": _pow,
    "powi": _pow,
    "rsqrt": lambda x, y: _divide(x.lift(1), x.lift(0), *_sqrt(x, y)),
    "sign": _sign,
    "sin": lambda x, y: _wave(x.apply(math.Sin), x.apply(math.Cos), y),
    "sqrt": _sqrt,
    "tan": lambda x, y: _turned_back(*_tanh(-y, x)),
    "tanh": _tanh,
}


def _parts(number: Value, b: Rewriter) -> list[Value]:
    if isinstance(number.type, ComplexType):
        return [b.fold(complex.Re(number)), b.fold(complex.Im(number))]
    return [number, b.constant(0, number.type)]


@_rules.on(complex.Unary, complex.Binary, complex.Comparison)
def by_formula(op: Op, b: Rewriter) -> Op | Value | None:
    if isinstance(op, complex.Part):
        return None
    name, part = op.name.removeprefix("complex."), op.operands[0].type.part
    real: FloatType = F64 if name in _FUNCTIONS and part.width < F64.width else part
    parts = [convert(b, x, real) for operand in op.operands for x in _parts(operand, b)]
    outcome = (_ARITHMETIC | _FUNCTIONS)[name](*(Lanes(b, x, real) for x in parts))
    if isinstance(outcome, Lanes):
        return convert(b, outcome.value, op.result.type)
    return complex.Create(*(convert(b, x.value, part) for x in outcome))


@_rules.on(complex.Bitcast)
def by_halves(op: complex.Bitcast, b: Rewriter) -> Op | Value:
    source, target = op.source, op.out.type
    if source.type is target:
        return source
    number: Any = target if isinstance(target, ComplexType) else source.type
    half, whole = (IntegerType(n * bit_width(number.part)) for n in (1, 2))
    shift = b.constant(half.width, whole)
    if number is target:
        bits = b.fold(arith.Bitcast(source, returns=whole))
        halves = (convert(b, x, half) for x in (bits, b.emit(arith.ShRUI(bits, shift))))
        return complex.Create(*(b.emit(arith.Bitcast(x, returns=number.part)) for x in halves))
    halves = (b.emit(arith.Bitcast(x, returns=half)) for x in _parts(source, b))
    low, high = (convert(b, x, whole, unsigned=True) for x in halves)
    bits = b.emit(arith.OrI(low, b.emit(arith.ShLI(high, shift))))
    return b.fold(arith.Bitcast(bits, returns=target))
