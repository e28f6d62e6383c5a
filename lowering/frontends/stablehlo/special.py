"""chlo's functions that the math and complex dialects lack."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from operator import add, mul

from minimlir.ir import F32, F64

from ..scalars import Scalar

_BERNOULLI = 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510
"""The numbers B(2), B(4) and so on."""
_SHIFT = 10
"""From this argument on, the series with those coefficients are exact to 16 digits."""
# From M. Giles, "Approximating the erfinv function", for the centre and for the tails.
_CENTRE = """2.81022636e-08 3.43273939e-07 -3.5233877e-06 -4.39150654e-06 0.00021858087
    -0.00125372503 -0.00417768164 0.246640727 1.50140941"""
_TAILS = """-0.000200214257 0.000100950558 0.00134934322 -0.00367342844 0.00573950773
    -0.0076224613 0.00943887047 1.00167406 2.83297682"""
_NODES = 32


def _log(x: Scalar) -> Scalar:
    return x.apply("log")


def _series(z: Scalar, divisor: Callable[[int], int]) -> Scalar:
    """The sum of B(n) / divisor(n) / z^n for even n."""
    terms = [number / divisor(n) for n, number in zip(range(2, 99, 2), _BERNOULLI, strict=False)]
    return (1 / (z * z)).polynomial(*reversed(terms), 0)


def _angle(x: Scalar) -> Scalar:
    """Pi times the distance to the nearest integer, which is exact for a large `x` too."""
    return (x - x.apply("roundeven")) * math.pi


def _lgamma(x: Scalar) -> Scalar:
    """Stirling's series, after reflection and a shift."""
    y = (x < 0).select(1 - x, x)
    z = (y < _SHIFT).select(y + _SHIFT, y)
    made = (z - 0.5) * _log(z) - z + math.log(2 * math.pi) / 2 + z * _series(z, lambda n: n * n - n)
    made = (y < _SHIFT).select(made - _log(reduce(mul, (y + n for n in range(_SHIFT)))), made)
    made = (x < 0).select(_log(math.pi / abs(_angle(x).apply("sin"))) - made, made)
    return x.is_infinite().select(math.inf, (x.equals(1) | x.equals(2)).select(0, made))


def _digamma(x: Scalar) -> Scalar:
    y = (x < 0).select(1 - x, x)
    z = y + _SHIFT
    made = _log(z) - 0.5 / z - _series(z, int) - reduce(add, (1 / (y + n) for n in range(_SHIFT)))
    made = (x < 0).select(made - math.pi / _angle(x).apply("tan"), made)
    return ((x <= 0) & _angle(x).equals(0)).select(math.nan, made)


def _zeta(s: Scalar, q: Scalar) -> Scalar:
    """Hurwitz's, by the Euler-Maclaurin formula."""
    z = q + 2 * _SHIFT
    total, factor = z / (s - 1) + 0.5, s / z
    for n, number in zip(range(2, 99, 2), _BERNOULLI, strict=False):
        total, factor = (
            total + factor * (number / math.factorial(n)),
            factor * (s + n - 1) * (s + n) / (z * z),
        )
    total = reduce(
        add, ((q + n).apply("power", -s) for n in range(2 * _SHIFT)), total * z.apply("power", -s)
    )
    is_pole = (q <= 0) & _angle(q).equals(0)
    total = is_pole.select(_angle(s / 2).equals(0).select(math.inf, s.like(math.nan)), total)
    return s.equals(1).select(math.inf, (s < 1).select(math.nan, total))


def _polygamma(n: Scalar, x: Scalar) -> Scalar:
    size = _lgamma(n + 1).apply("exp") * _zeta(n + 1, x)
    made = n.equals(0).select(_digamma(x), _angle(n / 2).equals(0).select(-size, size))
    return ((n < 0) | _angle(n).differs(0)).select(math.nan, made)


def _bessel_i1e(x: Scalar) -> Scalar:
    """Poisson's integral by the trapezoidal rule, and Hankel's expansion for a large `x`."""
    y, angles = abs(x), (math.pi * n / _NODES for n in range(1, _NODES))
    near = reduce(add, ((y * (math.cos(t) - 1)).apply("exp") * math.sin(t) ** 2 for t in angles))
    terms = [math.prod(((2 * j + 1) ** 2 - 4) / (8 * j + 8) for j in range(k)) for k in range(16)]
    far = (1 / y).polynomial(*reversed(terms)) / (y * (2 * math.pi)).apply("sqrt")
    return (y < _NODES).select(near * y / _NODES, far).apply("copysign", x)


def _erf_inv(x: Scalar) -> Scalar:
    size = abs(x.widened(F32))
    w = -_log((1 - size) * (1 + size))
    root = w.apply("sqrt")
    centre, tails = (map(float, each.split()) for each in (_CENTRE, _TAILS))
    y = size * (w < 5).select((w - 2.5).polynomial(*centre), (root - 3).polynomial(*tails))
    if x.type is F64:  # Newton's method, which in the tails is on the logarithm of erfc.
        y = (w < 16).select(y, root)
        for _ in range(4):
            rest = y.apply("erfc")
            miss = (size < 0.5).select(size - y.apply("erf"), _log(rest / (1 - size)) * rest)
            y += miss * (y * y).apply("exp") * (math.sqrt(math.pi) / 2)
    return size.equals(1).select(math.inf, y).to(x.type).apply("copysign", x)


def _times_i(z: Scalar, sign: int = 1) -> Scalar:
    return (-z.im).plus_i(z.re) if sign > 0 else z.im.plus_i(-z.re)


def _roots(z: Scalar) -> tuple[Scalar, Scalar]:
    """Of 1 - z and 1 + z. As in Kahan's formulas, the sign of a zero picks the branch."""
    return (1 - z.re).plus_i(-z.im).apply("sqrt"), (1 + z.re).plus_i(z.im).apply("sqrt")


def _asin(z: Scalar) -> Scalar:
    p, q = _roots(z)
    return z.re.apply("atan2", (p * q).re).plus_i((p.conjugate() * q).im.apply("asinh"))


def _acos(z: Scalar) -> Scalar:
    p, q = _roots(z)
    return (2 * p.re.apply("atan2", q.re)).plus_i((q.conjugate() * p).im.apply("asinh"))


def _acosh(z: Scalar) -> Scalar:
    angle = _acos(z)
    return abs(angle.im).plus_i(angle.re.apply("copysign", z.im))


def _atanh(z: Scalar) -> Scalar:
    difference = z.apply("log1p") - (-z).apply("log1p")
    return (difference.re / 2).plus_i(difference.im / 2)


_COMPLEX: dict[str, Callable[[Scalar], Scalar]] = {
    "asin": _asin,
    "acos": _acos,
    "acosh": _acosh,
    "atanh": _atanh,
    "asinh": lambda z: _times_i(_asin(_times_i(z)), -1),
    "atan": lambda z: _times_i(_atanh(_times_i(z)), -1),
    "sinh": lambda z: _times_i(_times_i(z).apply("sin"), -1),
    "cosh": lambda z: _times_i(z).apply("cos"),
}


def _real_or_complex(name: str, x: Scalar) -> Scalar:
    return _COMPLEX[name](x) if x.is_complex else x.apply(name)


def _in_f64(function: Callable[..., Scalar]) -> Callable[..., Scalar]:
    return lambda *xs: function(*(x.widened() for x in xs)).to(xs[0].type)


FUNCTIONS: dict[str, Callable[..., Scalar]] = {
    **{name: partial(_real_or_complex, name) for name in _COMPLEX},
    **{f.__name__[1:]: _in_f64(f) for f in (_lgamma, _digamma, _zeta, _polygamma, _bessel_i1e)},
    "erf_inv": _erf_inv,
}
