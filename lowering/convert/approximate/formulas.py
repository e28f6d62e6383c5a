"""The functions, each as a reduction to a short interval and a polynomial on it.

Every lane computes every case, and a select picks one. NaN fails each comparison, and so flows
through the arithmetic. After any change, run benchmarks/math_accuracy.py.
"""

from __future__ import annotations

from math import inf, nan, pi, sqrt
from math import log as ln

from minimlir.dialects import math
from minimlir.ir import F32, F64
from minimlir.lowering.builders.lanes import Lanes, multiply_add, where

from .coefficients import COS, ERF, ERFC, EXP, HALF_PI, LN2, LOG, SIN, TANH

LARGEST_ANGLE = {F32: 2.0**17, F64: 2.0**30}
"""Beyond this, three floats are too few digits of pi for `sin` and `cos`."""
_ERF_IS_ONE = {F32: 4.0, F64: 6.0}
_TANH_IS_ONE, _EXPM1_IS_MINUS_ONE = 20.0, -40.0


def exp(x: Lanes) -> Lanes:
    """exp(x) = exp(r) 2^n. Two factors make up 2^n, so that the result may be subnormal or inf."""
    bias, fraction_bits = x.format.bias, x.format.fraction_bits
    # To underflow is slow. Lanes that must give 0 get the n whose factors are both 0.
    vanishes = x < -(bias + fraction_bits + 1) * ln(2)
    x = where(vanishes, -2 * bias * ln(2), x.at_most((bias + 2) * ln(2)))
    near_one, exponents = _split_exp(x, 2 * bias)
    half = exponents >> 1
    return near_one * _power_of_two(half) * _power_of_two(exponents - half)


def exp2(x: Lanes) -> Lanes:
    """2^x = exp((x - n) log(2)) 2^n, which is exact for a whole x. Its `exp` stays an op."""
    bias = x.format.bias
    x = where(x < -2 * bias, -2 * bias, x.at_most(bias + 2))
    n, exponents = _round(x, 1, 2 * bias)
    near_one, half = ((x - n) * ln(2)).apply(math.Exp), exponents >> 1
    return near_one * _power_of_two(half) * _power_of_two(exponents - half)


def expm1(x: Lanes) -> Lanes:
    """2^n exp(r) - 1, with the terms that cancel added first. It is halved, lest 2^n overflow."""
    bias, (ln2, ln2_rest) = x.format.bias, LN2[x.real]
    clamped = where(x < _EXPM1_IS_MINUS_ONE, _EXPM1_IS_MINUS_ONE, x.at_most((bias + 1.25) * ln(2)))
    n, exponent = _round(clamped, 1 / ln(2), bias - 1)
    most, rest = multiply_add(n, -ln2, clamped), n * -ln2_rest
    r, power = most + rest, _power_of_two(exponent)
    small = multiply_add(r * r, r.polynomial(EXP), rest)
    half = multiply_add(power, small, multiply_add(power, most, power - 0.5))
    return where(abs(x) < 2.0 ** -(x.format.fraction_bits + 2), x, half + half)


def log1p(x: Lanes) -> Lanes:
    """log(u + e) = log(u) + e / u, where u is 1 + x rounded, and e is what the rounding lost."""
    u = x + 1
    return log(u, (x - (u - 1)) / u).with_sign_of(x)


def powf(x: Lanes, y: Lanes) -> Lanes:
    """|x|^y = exp(y log|x|), which loses up to 8 bits. So it takes `f32` and works in `f64`."""
    return signed_power(x, y, exp(y.converted(F64) * log(abs(x).converted(F64))).converted(F32))


def signed_power(x: Lanes, y: Lanes, size: Lanes) -> Lanes:
    """Gives x^y with C's special cases, from the `size` that exp(y log|x|) gives."""
    size = where(abs(x).equals(1) | y.equals(0), 1, size)
    is_whole, is_even = (each.apply(math.Trunc).equals(each) for each in (y, y * 0.5))
    of_fraction = where((x < 0) & (x > -inf), nan, size)
    return where(is_whole, where(is_even, size, size.with_sign_of(x)), of_fraction)


def log(x: Lanes, correction: Lanes | None = None) -> Lanes:
    """log(2^n (1 + f)) = n log(2) + 2 s + s^3 P(s^2), where s = f / (2 + f) and 2 s = f - s f."""
    format, (ln2, ln2_rest) = x.format, LN2[x.real]
    shift = format.fraction_bits
    is_tiny = x < 2.0 ** (1 - format.bias)
    bits = (x * where(is_tiny, 2.0**shift, x.lift(1))).bits()
    exponent = (bits - format.encode(sqrt(0.5))) >> shift
    f = (bits - (exponent << shift)).floats() - 1
    # The inverse of `_round`: few CPUs can convert vectors of i64.
    rounder = _rounder(x)
    n = (exponent + format.encode(rounder)).floats()
    n -= where(is_tiny, rounder + shift, x.lift(rounder))
    s = f / (f + 2)
    square = s * s
    excess = multiply_add(square, square.polynomial(LOG), -f)
    rest = multiply_add(n, ln2_rest, correction) if correction else n * ln2_rest
    ordinary = multiply_add(n, ln2, f + multiply_add(s, excess, rest))
    special = where(x.equals(0), -inf, where(x < 0, nan, x + inf))
    return where((x > 0) & (x < inf), ordinary, special)


def tanh(x: Lanes) -> Lanes:
    """tanh(x) = 1 - 2 / (exp(2 x) + 1), except near 0, where that cancels."""
    size = abs(x).at_most(_TANH_IS_ONE)
    square = size * size
    near = multiply_add(size, square * square.polynomial(TANH), size)
    far = 1 - 2 / multiply_add(*_moderate_exp(size + size), 1)
    return where(size < 0.625, near, far).with_sign_of(x)


def quick_tanh(x: Lanes) -> Lanes:
    """tanh(x) = e / (e + 2), where e = exp(2 x) - 1. One formula serves all, for one more ulp.

    Latency limits its speed, so the 2 is folded into the constants: 2 x = n log(2) + 2 h.
    """
    size = abs(x).at_most(_TANH_IS_ONE)
    n, exponent = _round(size, 2 / ln(2), x.format.bias + 1)
    h, twice_power = multiply_add(n, -ln(2) / 2, size), _power_of_two(exponent)
    square, scaled = h * h, [each * 2 ** (k + 1) for k, each in enumerate(EXP[x.real])]
    half_expm1 = multiply_add(square, _second_order_horner(h, square, scaled), h)
    e = multiply_add(twice_power, half_expm1, multiply_add(twice_power, 0.5, -1))
    return (e / (e + 2)).with_sign_of(x)


def erf(x: Lanes) -> Lanes:
    """Past 1, erf(x) = 1 - erfc(x), and the logarithm of erfc is nearly a parabola."""
    size = abs(x).at_most(_ERF_IS_ONE[x.real])
    near = multiply_add(size, (size * size).polynomial(ERF), size)
    near_one, power = _moderate_exp((size - 1).polynomial(ERFC))
    return where(size < 1, near, multiply_add(-near_one, power, 1)).with_sign_of(x)


def sin(x: Lanes) -> Lanes:
    """sin(-x) = -sin(x), which keeps the sign of a zero."""
    return _flip_sign(_turned_sine(abs(x), 0), x.bits())


def cos(x: Lanes) -> Lanes:
    """cos(x) = sin(x + pi / 2)"""
    return _turned_sine(x, 1)


def _turned_sine(x: Lanes, quarter_turns: int) -> Lanes:
    """With x = n pi / 2 + r, this is the sine or the cosine of r, or minus that. It needs FMA."""
    first, second, third = HALF_PI[x.real]
    n, quadrant = _round(x, 2 / pi, quarter_turns)
    r = multiply_add(n, -second, multiply_add(n, -first, x))
    square = r * r
    # The last part of r joins the sine's small terms, which spares r a second rounding.
    sine = r + multiply_add(r * square, square.polynomial(SIN), n * -third)
    cosine = multiply_add(square, square.polynomial(COS), 1)
    return _flip_sign(where(quadrant.is_odd(), cosine, sine), quadrant << (x.real.width - 2))


def _split_exp(x: Lanes, offset: int) -> tuple[Lanes, Lanes]:
    """With x = n log(2) + r: exp(r), and integers whose low bits are `n + offset`."""
    ln2, ln2_rest = LN2[x.real]
    n, exponent = _round(x, 1 / ln(2), offset)
    r = multiply_add(n, -ln2_rest, multiply_add(n, -ln2, x))
    return multiply_add(r, multiply_add(r, r.polynomial(EXP), 1), 1), exponent


def _moderate_exp(x: Lanes) -> tuple[Lanes, Lanes]:
    """Two factors of exp(x), which must be a normal number."""
    near_one, exponent = _split_exp(x, x.format.bias)
    return near_one, _power_of_two(exponent)


def _second_order_horner(x: Lanes, square: Lanes, coefficients: list[float]) -> Lanes:
    """Evaluates a polynomial in two independent chains, of its even and of its odd terms."""
    even, odd = (square.polynomial({x.real: coefficients[start::2]}) for start in (0, 1))
    return multiply_add(odd, x, even)


def _rounder(x: Lanes) -> float:
    """A number so large that the floats on either side of it are the integers."""
    return 1.5 * 2.0**x.format.fraction_bits


def _round(x: Lanes, factor: float, offset: int) -> tuple[Lanes, Lanes]:
    """The whole number n nearest to `x * factor`, and integers whose low bits are `n + offset`."""
    rounder = x.lift(_rounder(x) + offset)
    total = multiply_add(x, factor, rounder)
    return total - rounder, total.bits()


def _power_of_two(biased_exponent: Lanes) -> Lanes:
    return (biased_exponent << biased_exponent.format.fraction_bits).floats()


def _flip_sign(x: Lanes, bits: Lanes) -> Lanes:
    """Negate the lanes where the highest of `bits` is set."""
    return (x.bits() ^ (bits & x.format.sign_bit)).floats()
