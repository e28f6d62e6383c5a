"""Derives the constants of `--approximate-math`. It needs mpmath.

python benchmarks/fit_polynomials.py | ruff format - > lowering/convert/approximate/coefficients.py
"""

from itertools import count, groupby

import mpmath as mp
import numpy as np

mp.mp.dps = 60
GRID = 400
HEADER = '''\
"""What benchmarks/fit_polynomials.py derives. Polynomials start with their constant term."""

from minimlir.ir import F32, F64, Type

Table = dict[Type, tuple[float, ...]]
'''


def problems(dtype):
    """For each polynomial: its meaning, its interval, and its target and weight at a point.

    The weight turns an error of the polynomial into a relative error of the whole function.
    """
    saturation = {np.float32: 4, np.float64: 6}[dtype]
    reach = mp.log(2) / 2 + 0.0001

    def exp(r):
        return (mp.expm1(r) - r) / r**2, r**2 / mp.exp(r)

    def log(z):
        return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z, z / 2

    def odd(function):
        def point(z):
            ratio = function(mp.sqrt(z)) / mp.sqrt(z)
            return (ratio - 1) / z, z / ratio

        return point

    def cos(z):
        return (mp.cos(mp.sqrt(z)) - 1) / z, z / mp.cos(mp.sqrt(z))

    def erf(z):
        ratio = mp.erf(mp.sqrt(z)) / mp.sqrt(z)
        return ratio - 1, 1 / ratio

    def erfc(t):
        # The floor keeps the fit close enough at the far end for erf to round to 1 there.
        return mp.log(mp.erfc(1 + t)), mp.erfc(1 + t) + float(np.finfo(dtype).eps)

    return {
        "EXP": ("exp(r) = 1 + r + r^2 P(r), for |r| <= log(2) / 2", -reach, reach, exp),
        "LOG": ("log((1 + s) / (1 - s)) = 2 s + s^3 P(s^2), for |s| <= 0.172", 0, 0.172**2, log),
        "TANH": ("tanh(x) = x + x^3 P(x^2), for |x| <= 0.625", 0, 0.625**2, odd(mp.tanh)),
        "SIN": ("sin(r) = r + r^3 P(r^2), for |r| <= 0.8", 0, 0.8**2, odd(mp.sin)),
        "COS": ("cos(r) = 1 + r^2 P(r^2), for |r| <= 0.8", 0, 0.8**2, cos),
        "ERF": ("erf(x) = x + x P(x^2), for |x| <= 1", 0, 1, erf),
        "ERFC": ("erf(1 + t) = 1 - exp(P(t)), until that rounds to 1", 0, saturation - 1, erfc),
    }


def remez(points, terms):
    """The polynomial with the least worst weighted error at `(x, target, weight)`, and that."""
    chosen = [(2 * i + 1) * len(points) // (2 * terms + 2) for i in range(terms + 1)]
    while True:
        rows = [points[i] for i in chosen]
        system = [
            [*(x**power for power in range(terms)), (-1) ** i / weight]
            for i, (x, _, weight) in enumerate(rows)
        ]
        *coefficients, level = mp.lu_solve(system, [target for _, target, _ in rows])
        errors = [
            (mp.fdot((c, x**power) for power, c in enumerate(coefficients)) - target) * weight
            for x, target, weight in points
        ]
        sizes = [*map(abs, errors)]
        if max(sizes) < 1.001 * abs(level):
            return coefficients, max(sizes)
        signs = [error > 0 for error in errors]
        runs = groupby(range(len(points)), signs.__getitem__)
        chosen = [max(run, key=sizes.__getitem__) for _, run in runs]
        while len(chosen) > terms + 1:
            chosen.pop(0 if sizes[chosen[0]] < sizes[chosen[-1]] else -1)


def shortest_fit(dtype, low, high, point):
    """The fewest terms that leave a quarter of an ulp at most, before any rounding."""
    nodes = [(1 - mp.cospi(mp.mpf(2 * i + 1) / (2 * GRID))) / 2 for i in range(GRID)]
    points = [(x, *point(x)) for x in (low + (high - low) * node for node in nodes)]
    for terms in count(2):
        coefficients, error = remez(points, terms)
        if error < float(np.finfo(dtype).eps) / 8:
            return coefficients


def split(number, *widths):
    """Numbers of so many bits each, whose sum is close to `number`."""
    parts = []
    for width in widths:
        with mp.workprec(width):
            part = +number
        parts.append(part)
        number -= part
    return parts


def tables(dtype):
    bits, exponent_bits = np.finfo(dtype).nmant + 1, np.finfo(dtype).nexp
    ln2 = split(mp.log(2), bits - exponent_bits, bits)
    yield "LN2", "log(2) as a sum, whose first term times any exponent is exact", ln2
    yield "HALF_PI", "pi / 2 as a sum", split(mp.pi / 2, bits, bits, bits)
    for name, (meaning, *problem) in problems(dtype).items():
        yield name, meaning, shortest_fit(dtype, *problem)


def row(dtype, numbers):
    return ", ".join(str(dtype(float(number))) for number in numbers)


if __name__ == "__main__":
    print(HEADER)
    for (name, meaning, single), (*_, double) in zip(
        tables(np.float32), tables(np.float64), strict=True
    ):
        print(f"# {meaning}.")
        print(f"{name}: Table = {{F32: ({row(np.float32, single)}), ", end="")
        print(f"F64: ({row(np.float64, double)})}}")
