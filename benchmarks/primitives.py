"""Races scan, sort, top-k, scatter, gather and the FFT against XLA, small and large.

Usage: python benchmarks/primitives.py [NAME ...]
Each ratio says how many times faster minimlir is.
"""

import sys
import timeit

import jax
import jax.numpy as jnp
import numpy as np

import minimlir

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.standard_normal(shape, "f4")


def indices(limit, count):
    return rng.integers(limit, size=count, dtype="i4")


def pool_gradient(x):
    def pool(x):
        return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 2, 2), (1, 2, 2), "VALID")

    return jax.grad(lambda x: (pool(x) ** 2).sum())(x)


def fill_rows(x, i):
    return jax.lax.fori_loop(0, len(i), lambda n, x: x.at[i[n]].set(n * 0.5), x)


CASES = {  # A function, and its arguments for a size.
    "cumsum": (jnp.cumsum, lambda n: [floats(n)]),
    "cumsum_rows": (lambda x: x.cumsum(1), lambda n: [floats(n // 128, 128)]),
    "cumsum_columns": (lambda x: x.cumsum(0), lambda n: [floats(n // 128, 128)]),
    "sort": (jnp.sort, lambda n: [floats(n)]),
    "sort_integers": (jnp.sort, lambda n: [indices(1 << 30, n)]),
    "argsort_rows": (jnp.argsort, lambda n: [floats(n // 128, 128)]),
    "top_k": (lambda x: jax.lax.top_k(x, 10), lambda n: [floats(n)]),
    "top_k_rows": (lambda x: jax.lax.top_k(x, 5), lambda n: [floats(n // 128, 128)]),
    "argmax_rows": (lambda x: x.argmax(1), lambda n: [floats(n // 128, 128)]),
    "histogram": (lambda i: jnp.zeros(256).at[i].add(1), lambda n: [indices(256, n)]),
    "scatter_rows": (
        lambda x, i: jnp.zeros((1000, 64)).at[i].add(x),
        lambda n: [floats(n // 64, 64), indices(1000, n // 64)],
    ),
    "scatter_in_loop": (fill_rows, lambda n: [floats(n // 64, 64), indices(n // 64, 200)]),
    "gather_rows": (lambda x, i: x[i], lambda n: [floats(1000, 64), indices(1000, n // 64)]),
    "pool_gradient": (pool_gradient, lambda n: [floats(n // 1024, 32, 32)]),
    "fft": (jnp.fft.fft, lambda n: [floats(n) + 0j]),
    "rfft_rows": (jnp.fft.rfft, lambda n: [floats(n // 512, 512)]),
    "normal": (lambda x: x + jax.random.normal(jax.random.key(0), x.shape), lambda n: [floats(n)]),
}


def seconds(call):
    once = timeit.timeit(call, number=1)
    count = max(1, int(0.02 / min(once, timeit.timeit(call, number=1))))
    return min(timeit.repeat(call, number=count, repeat=5)) / count


def race(function, arguments):
    xla, resident = jax.jit(function), [*map(jnp.asarray, arguments)]
    ours = minimlir.compile(xla.lower(*arguments).as_text(), fastmath=True).main
    got = ours(*arguments)
    for x, y in zip(jax.tree.leaves(got), jax.tree.leaves(xla(*resident)), strict=True):
        np.testing.assert_allclose(x, y, atol=1e-3 * np.abs(y).max())
    own = seconds(lambda: ours(*arguments))
    return own, seconds(lambda: jax.block_until_ready(xla(*resident))) / own


if __name__ == "__main__":
    print(f"{'':16}{'1,024 elements':>24}{'1,048,576 elements':>24}")
    for name in sys.argv[1:] or CASES:
        function, make = CASES[name]
        cells = (race(function, make(size)) for size in (1 << 10, 1 << 20))
        print(f"{name:16}", *(f"{time * 1e6:13.1f} us {ratio:6.2f}" for time, ratio in cells))
