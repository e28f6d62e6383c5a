"""Prints the worst error of each vector math function in ulp, and its speed against NumPy's."""

import argparse
import timeit
from functools import partial

import numpy as np

import minimlir

WITH_AFN = {"quick_tanh": "tanh", "expm1": "expm1", "log1p": "log1p", "powf": "powf"}
FUNCTIONS = ("exp", "log", "tanh", "sin", "cos", "erf", "rsqrt", *WITH_AFN)
TYPES = {"f32": np.float32, "f64": np.float64}
CHUNK = 1 << 18
KERNEL = """
func.func @apply(%in: memref<?x{type}>, %out: memref<?x{type}>) {{
  %zero = arith.constant 0 : index
  %step = arith.constant {width} : index
  %size = memref.dim %in, %zero : memref<?x{type}>
  scf.for %i = %zero to %size step %step {{
    %x = vector.load %in[%i] : memref<?x{type}>, vector<{width}x{type}>
    %power = vector.load %out[%i] : memref<?x{type}>, vector<{width}x{type}>
    %y = math.{name} {operands} : vector<{width}x{type}>
    vector.store %y, %out[%i] : memref<?x{type}>, vector<{width}x{type}>
  }}
  return
}}
"""


def kernel(name, type, passes="approximate-math", width=16):
    """`f(x, out)`, for arrays whose size `width` divides. With no passes, it calls libm."""
    operands = ("%x, %power" if name == "powf" else "%x") + " fastmath<afn>" * (name in WITH_AFN)
    name = WITH_AFN.get(name, name)
    module = minimlir.parse(KERNEL.format(name=name, operands=operands, type=type, width=width))
    if passes:
        minimlir.run_passes(module, passes)
    # A higher level would run the pass itself, with options of its own.
    return minimlir.compile(module, opt_level=1).apply


def exponents(x):
    """For each base of `powf`, from its bits: most give a finite power, and a third are whole."""
    spread = (x.view(f"u{x.itemsize}") % 10007).astype(x.dtype)
    with np.errstate(all="ignore"):
        y = np.nan_to_num((spread / 34 - 155) / np.log2(abs(x)))
    return np.where(spread % 3 == 0, np.round(y), y)


def run(function, x):
    padded = np.resize(x, -(-len(x) // 16) * 16)
    out = exponents(padded)
    function(padded, out)
    return out[: len(x)]


def erf_by_series(x):
    """NumPy has no erf. This series has terms of one sign, so it loses few digits."""
    x = np.clip(x, -6.5, 6.5)
    total, ratio = np.ones_like(x), 2 * x * x
    for odd in range(261, 1, -2):
        total = 1 + total * ratio / odd
    return x * total * np.exp(-x * x) / np.sqrt(np.arctan(x.dtype.type(1)))


def reference(name, type):
    """The function in a wider type."""
    if (name, type) == ("erf", "f32"):
        by_libm = kernel(name, "f64", passes=None)
        return lambda x: run(by_libm, x.astype(np.float64))
    wide = np.float64 if type == "f32" else np.longdouble
    if name == "powf":
        return lambda x: x.astype(wide) ** exponents(x).astype(wide)
    function = {"erf": erf_by_series, "rsqrt": lambda x: 1 / np.sqrt(x)}.get(name)
    return lambda x: (function or getattr(np, WITH_AFN.get(name, name)))(x.astype(wide))


def ulp_errors(found, exact):
    """A wrong NaN, infinity or sign is an infinite error."""
    info, rounded = np.finfo(found.dtype), exact.astype(found.dtype)
    _, exponent = np.frexp(np.maximum(abs(exact), info.tiny))
    errors = np.ldexp(abs(found - exact), info.nmant + 1 - exponent)
    errors = np.where(np.isfinite(rounded), errors, np.where(found == rounded, 0, np.inf))
    errors[np.isnan(found) | (np.signbit(found) != np.signbit(exact))] = np.inf
    errors[np.isnan(found) & np.isnan(exact)] = 0
    return errors


def hard_cases(dtype):
    """Special values, and the floats around each point where a formula changes or cancels."""
    info, steps = np.finfo(dtype), np.arange(1, 1100)
    powers = np.ldexp(1.0, np.arange(info.minexp - info.nmant, info.maxexp))
    turns = np.concatenate([steps, np.geomspace(1e3, 1e10, 3000).round()]) * (np.pi / 2)
    edges = [0, 0.625, 6, 20, info.max, np.inf]
    points = [edges, powers, powers * np.sqrt(0.5), steps * np.log(2), (steps - 0.5) * np.log(2)]
    bits = (
        np.concatenate([*points, turns, turns - np.pi / 4]).astype(dtype).view(f"i{info.bits // 8}")
    )
    around = np.add.outer(bits, np.arange(-3, 4, dtype=bits.dtype)).ravel().view(dtype)
    return np.concatenate([around, -around])


def samples(dtype, size, rng):
    """Random bit patterns, and as many numbers from each of the ranges that matter."""
    size //= 4
    patterns = np.frombuffer(rng.bytes(size * np.dtype(dtype).itemsize), dtype)
    scaled = rng.choice([-1, 1], size) * np.exp2(rng.uniform(-30, 32, size))
    ranges = [scaled, rng.uniform(-2, 2, size), rng.uniform(-1, 1, size) ** 3 * 750]
    return np.concatenate([patterns, *ranges], dtype=dtype)


def inputs(type, options):
    yield hard_cases(TYPES[type])
    if type == "f32":
        span = CHUNK * options.stride
        for start in range(0, 1 << 32, span):
            patterns = np.arange(start, min(start + span, 1 << 32), options.stride)
            yield patterns.astype(np.uint32).view(np.float32)
    else:
        rng = np.random.default_rng(0)
        for _ in range(0, options.samples, CHUNK):
            yield samples(np.float64, CHUNK, rng)


def worst_errors(functions, exact, chunks):
    """For each function, its largest error and the input that gives it."""
    worst = [(0.0, 0.0)] * len(functions)
    with np.errstate(all="ignore"):
        for x in chunks:
            expected = exact(x)
            for i, function in enumerate(functions):
                errors = ulp_errors(run(function, x), expected)
                worst[i] = max(worst[i], (float(errors.max()), float(x[errors.argmax()])))
    return worst


def speed(name, type, function):
    """Nanoseconds an element, in cache, and how many times as fast as NumPy, or else libm."""
    lowest = 0.01 if name in ("log", "log1p", "rsqrt") else -5
    x = np.random.default_rng(0).uniform(*(0.5, 0.9) if name == "powf" else (lowest, 5), 1 << 15)
    x = x.astype(TYPES[type])
    peer = getattr(np, WITH_AFN.get(name, name), None) or kernel(name, type, passes=None)
    out = np.ones_like(x)
    # The cost of the call itself, as a call on one vector shows it, is left out on both sides.
    calls = [partial(f, x[:size], out[:size]) for size in (len(x), 16) for f in (function, peer)]
    rounds = [[timeit.timeit(call, number=3) / 3 for call in calls] for _ in range(100)]
    full, empty = np.min(rounds, axis=0).reshape(2, 2)
    ours, theirs = full - empty
    return ours / len(x) * 1e9, theirs / ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", default=FUNCTIONS)
    parser.add_argument("--types", nargs="+", choices=TYPES, default=TYPES)
    parser.add_argument("--stride", type=int, default=127, help="1 tries every f32")
    parser.add_argument("--samples", type=int, default=4_000_000, help="how many f64 to try")
    options = parser.parse_args()
    print("function          ulp  worst input               no FMA     ns  speed-up")
    for name in options.functions:
        for type in [each for each in options.types if (name, each) != ("powf", "f64")]:
            both = [
                kernel(name, type, f"approximate-math{{fma={fma}}}") for fma in ("true", "false")
            ]
            (error, at), (unfused, _) = worst_errors(
                both, reference(name, type), inputs(type, options)
            )
            time, ratio = speed(name, type, both[0])
            accuracy = f"{name:10} {type} {error:6.3f}  {at!r:24} {unfused:7.3f}"
            print(f"{accuracy} {time:6.2f} {ratio:9.2f}", flush=True)


if __name__ == "__main__":
    main()
