"""`--convert-complex-to-standard`: complex arithmetic as arith and math ops on the parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from math import inf
from typing import Any

from minimlir.dialects import arith, complex, math
from minimlir.dialects.linalg.scalars import convert
from minimlir.ir import F64, FloatType, IntegerType, Op, Value
from minimlir.ir.types import ComplexType, bit_width
from minimlir.lowering.builders.lanes import Lanes, where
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


def _scale(parts: Sequence[Lanes], limit: int, shift: int) -> Lanes:
    """2^-shift if a part is above 2^limit, 2^shift if all are below 2^-limit, and else 1.

    To multiply by it is exact. The exponents are for f64, and grow with a wider type's range.
    """
    size = reduce(lambda x, y: where(x > y, x, y), map(abs, parts))
    powers = [size.lift(2.0**exponent) for exponent in (limit, -shift, -limit, shift)]
    for _ in range(size.format.bias.bit_length() - F64.format.bias.bit_length()):
        powers = [each * each for each in powers]
    huge, down, tiny, up = powers
    return where(size > huge, down, where(size < tiny, up, size.lift(1)))


def _squarable(*parts: Lanes) -> tuple[Lanes, list[Lanes]]:
    """A power of 4, and the parts times it, of which the largest has a normal square."""
    scale = _scale(parts, 500, 600)
    return scale, [each * scale for each in parts]


def _divide_scaled(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Pair:
    """Near the ends of the range, the sums in Smith's method would overflow or lose digits."""
    above, below = where(_is_zero(c, d), 1, _scale((a, b), 960, 60)), _scale((c, d), 960, 60)
    x, y = _divide(a * above, b * above, c * below, d * below)
    return x * (below / above), y * (below / above)


def _proportions(x: Lanes, y: Lanes) -> Pair:
    """The size of the larger part, and the other's ratio to it. An infinity outweighs a NaN."""
    x, y = abs(x), abs(y)
    large = where(x.equals(inf) | y.equals(inf), inf, x.apply(arith.MaximumF, y))
    ratio = x.apply(arith.MinimumF, y) / large
    return large, where(ratio.equals(ratio), ratio, x.lift(0))


def _length(x: Lanes, y: Lanes) -> Lanes:
    """Of parts that can be squared. An infinity outweighs a NaN."""
    return where(abs(x).equals(inf) | abs(y).equals(inf), inf, (x * x + y * y).apply(math.Sqrt))


def _abs(x: Lanes, y: Lanes) -> Lanes:
    scale, parts = _squarable(x, y)
    return _length(*parts) / scale


def _sqrt(x: Lanes, y: Lanes) -> Pair:
    """One part is sqrt((|x| + |z|) / 2), and the two multiply to y / 2."""
    scale, (u, v) = _squarable(x, y)
    root = ((abs(u) + _length(u, v)) / 2).apply(math.Sqrt) / scale.apply(math.Sqrt)
    root = where(abs(y).equals(inf), inf, root)
    other = where(root.equals(0) | abs(y).equals(inf), abs(y), abs(y) / (root * 2))
    real, imaginary = _choose(x < 0, (other, root), (root, other))
    return real, imaginary.with_sign_of(y)


def _split_growth(x: Lanes) -> Pair:
    """exp(x) and 1 or, where that nears overflow, exp(x / 4) twice: for `_grown`."""
    is_huge = x > 700
    first = where(is_huge, x / 4, x).apply(math.Exp)
    return first, where(is_huge, first, x.lift(1))


def _grown(a: Lanes, b: Lanes, factor: Lanes) -> Lanes:
    """`a * b * factor^3`, which overflows only if the whole product does."""
    product = _scaled(a, b)
    return where(product.equals(0), product, product * factor * factor * factor)


def _infinite_if(condition: Lanes, x: Lanes) -> Lanes:
    """A result of infinite size keeps an infinite part, even if its direction is NaN."""
    return where(condition & (x.equals(x) ^ 1), inf, x)


def _exp(x: Lanes, y: Lanes) -> Pair:
    size, factor = _split_growth(x)
    real, imaginary = (_grown(size, y.apply(f), factor) for f in (math.Cos, math.Sin))
    return _infinite_if(x.equals(inf), real), imaginary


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
    size, factor = _split_growth(abs(y))
    far = size / 2, (size / 2).with_sign_of(y)
    cosh, sinh = _choose(abs(y) > 700, far, (y.apply(math.Cosh), y.apply(math.Sinh)))
    return _grown(value, cosh, factor), _grown(slope, sinh, factor)


def _cos(x: Lanes, y: Lanes) -> Pair:
    real, imaginary = _wave(x.apply(math.Cos), -x.apply(math.Sin), y)
    return _infinite_if(abs(y).equals(inf), real), imaginary


def _sin(x: Lanes, y: Lanes) -> Pair:
    real, imaginary = _wave(x.apply(math.Sin), x.apply(math.Cos), y)
    return real, _infinite_if(abs(y).equals(inf), imaginary)


def _tanh(x: Lanes, y: Lanes) -> Pair:
    """Kahan's formula, which does not cancel near the poles."""
    tangent, sinh = y.apply(math.Tan), x.apply(math.Sinh)
    secant_squared = tangent * tangent + 1
    divisor = secant_squared * sinh * sinh + 1
    near = secant_squared * x.apply(math.Cosh) * sinh / divisor, tangent / divisor
    decay = (abs(x) * -2).apply(math.Exp)
    far = x.lift(1).with_sign_of(x), _scaled(tangent / secant_squared * 4, decay)
    real, imaginary = _choose(abs(x) > 40, far, near)
    return where(x.equals(0), x, real), where(y.equals(0), y, imaginary)


def _turned_back(x: Lanes, y: Lanes) -> Pair:
    """Times -i."""
    return y, -x


def _multiplied_out(a: Lanes, b: Lanes, n: Lanes) -> Pair:
    """(a + ib)^n for a whole n below 128, by squaring and multiplying from the highest bit."""
    power = a.lift(1), a.lift(0)
    for bit in 64, 32, 16, 8, 4, 2, 1:
        power, is_clear = _multiply(*power, *power), n < bit
        power = _choose(is_clear, power, _multiply(*power, a, b))
        n = where(is_clear, n, n - bit)
    return power


def _pow(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Pair:
    """A small whole exponent gives products, which are exact where a logarithm is not."""
    zero, one = a.lift(0), a.lift(1)
    x, y = _multiplied_out(a, b, abs(c))
    size = abs(x) + abs(y)
    is_in_range = ((c > 0) & size.equals(size)) | ((size > 0) & (size < inf))
    is_small = d.equals(0) & c.apply(math.Trunc).equals(c) & (abs(c) < 128)
    product = _choose(c < 0, _divide(one, zero, x, y), (x, y))
    power = _choose(is_small & is_in_range, product, _exp(*_multiply(*_log(a, b), c, d)))
    power = _choose(_is_zero(a, b) & (c > 0), (zero, zero), power)
    return _choose(_is_zero(c, d), (one, zero), _choose(_is_zero(c - 1, d), (a, b), power))


def _atan2(*parts: Lanes) -> Pair:
    _, (a, b, c, d) = _squarable(*parts)
    first, second = _multiply(a, b, a, b), _multiply(c, d, c, d)
    length = _sqrt(first[0] + second[0], first[1] + second[1])
    return _turned_back(*_log(*_divide(c - b, d + a, *length)))


def _sign(x: Lanes, y: Lanes) -> Pair:
    _, (x, y) = _squarable(x, y)
    size = _length(x, y)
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
    "cos": _cos,
    "div": _divide,
    "exp": _exp,
    "expm1": _expm1,
    "log": _log,
    "log1p": _log1p,
    "pow": _pow,
    "powi": _pow,
    "rsqrt": lambda x, y: _divide(x.lift(1), x.lift(0), *_sqrt(x, y)),
    "sign": _sign,
    "sin": _sin,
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
    # A narrower type's numbers are far from the ends of f64's range.
    formula = _divide_scaled if name == "div" and real is part else (_ARITHMETIC | _FUNCTIONS)[name]
    outcome = formula(*(Lanes(b, x, real) for x in parts))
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
