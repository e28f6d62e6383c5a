"""Races the 30 algorithms of PolyBench/C 4.2 on one thread, against upstream MLIR and Polly.

Usage: python benchmarks/polybench.py [--size N] [KERNEL ...]
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from peers import Table, fastest_ms, upstream

import minimlir

FOLDER = Path(__file__).parent / "kernels" / "polybench"
# With its pattern for matrix products, Polly takes minutes to compile loops of dynamic sizes.
POLLY = "-polly", "-polly-vectorizer=stripmine", "-polly-pattern-matching-based-opts=0"
rng = np.random.default_rng(0)


def rand(*shape, dtype="f8"):
    return rng.random(shape, dtype)


def integers(low, high, *shape, dtype="i4"):
    return rng.integers(low, high, shape, dtype)


def definite(n):
    """A symmetric, diagonally dominant matrix."""
    half = rand(n, n)
    return half + half.T + 2 * n * np.eye(n)


# For each kernel, its size, and its arguments for a size.
KERNELS = {
    "gemm": (700, lambda n: (1.5, 1.2, rand(n, n + 10), rand(n, n + 20), rand(n + 20, n + 10))),
    "two_mm": (
        350,
        lambda n: (
            1.5,
            1.2,
            rand(n, n + 10),
            rand(n, n + 20),
            rand(n + 20, n + 10),
            rand(n + 10, n + 30),
            rand(n, n + 30),
        ),
    ),
    "three_mm": (
        300,
        lambda n: (
            rand(n, n + 10),
            rand(n, n + 20),
            rand(n + 20, n + 10),
            rand(n + 10, n + 30),
            rand(n + 10, n + 40),
            rand(n + 40, n + 30),
            rand(n, n + 30),
        ),
    ),
    "syrk": (500, lambda n: (1.5, 1.2, rand(n + 50, n + 50), rand(n + 50, n))),
    "syr2k": (450, lambda n: (1.5, 1.2, rand(n + 50, n + 50), rand(n + 50, n), rand(n + 50, n))),
    "trmm": (500, lambda n: (1.5, rand(n, n), rand(n, n + 50))),
    "symm": (450, lambda n: (1.5, 1.2, rand(n, n + 50), rand(n, n), rand(n, n + 50))),
    "gemver": (3000, lambda n: (1.5, 1.2, rand(n, n), *(rand(n) for _ in range(8)))),
    "gesummv": (4000, lambda n: (1.5, 1.2, rand(n, n), rand(n, n), rand(n), rand(n), rand(n))),
    "atax": (4400, lambda n: (rand(n, n + 100), rand(n + 100), rand(n + 100), rand(n))),
    "bicg": (4400, lambda n: (rand(n + 100, n), rand(n), rand(n + 100), rand(n), rand(n + 100))),
    "mvt": (3000, lambda n: (rand(n), rand(n), rand(n), rand(n), rand(n, n))),
    "doitgen": (90, lambda n: (rand(n + 10, n, n + 20), rand(n + 20, n + 20), rand(n + 20))),
    "cholesky": (750, lambda n: (definite(n),)),
    "lu": (600, lambda n: (definite(n),)),
    "ludcmp": (600, lambda n: (definite(n), rand(n), rand(n), rand(n))),
    "trisolv": (6000, lambda n: (definite(n), rand(n), rand(n))),
    "durbin": (8000, lambda n: (rand(n) / (2 * n), rand(n), rand(n))),
    "gramschmidt": (380, lambda n: (rand(n + 50, n), rand(n, n), rand(n + 50, n))),
    "correlation": (500, lambda n: (n + 50.0, rand(n + 50, n), rand(n, n), rand(n), rand(n))),
    "covariance": (500, lambda n: (n + 50.0, rand(n + 50, n), rand(n, n), rand(n))),
    "deriche": (
        2000,
        lambda n: (
            *rand(6, dtype="f4") * 0.2 + 0.1,
            *(rand(n + 160, n, dtype="f4") for _ in range(4)),
        ),
    ),
    "floyd_warshall": (500, lambda n: (integers(1, 999, n, n),)),
    "nussinov": (850, lambda n: (integers(0, 4, n, dtype="i1"), integers(0, 1, n, n))),
    "adi": (500, lambda n: (20, rand(n, n), rand(n, n), rand(n, n), rand(n, n))),
    "fdtd_2d": (1000, lambda n: (rand(n, n + 200), rand(n, n + 200), rand(n, n + 200), rand(40))),
    "heat_3d": (120, lambda n: (20, rand(n, n, n), rand(n, n, n))),
    "jacobi_1d": (20000, lambda n: (4000, rand(n), rand(n))),
    "jacobi_2d": (1300, lambda n: (40, rand(n, n), rand(n, n))),
    "seidel_2d": (1000, lambda n: (10, rand(n, n))),
}


def race(name, size, rounds):
    text, arguments = (FOLDER / f"{name}.mlir").read_text(), KERNELS[name][1](size)
    arrays = [each for each in arguments if isinstance(each, np.ndarray)]
    starts = [each.copy() for each in arrays]
    runs = {
        "minimlir": partial(minimlir.compile(text, threads=1)[name], *arguments),
        "upstream": upstream(name, text, arguments),
        "polly": upstream(name, text, arguments, POLLY),
    }

    def reset():
        for array, start in zip(arrays, starts, strict=True):
            array[...] = start

    results = set()
    for run in runs.values():
        reset()
        run()
        results.add(b"".join(each.tobytes() for each in arrays))
    assert len(results) == 1, f"{name}: the results differ"
    return fastest_ms(runs, rounds, reset)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL")
    parser.add_argument("--size", type=int)
    parser.add_argument("--rounds", type=int, default=2)
    flags, table = parser.parse_args(), Table()
    for name in flags.kernels or KERNELS:
        ms = race(name, flags.size or KERNELS[name][0], flags.rounds)
        ours = ms.pop("minimlir")
        ms["best"] = min(ms.values())
        table.add(name, ours, {f"vs {peer}": each / ours for peer, each in ms.items()})
    table.finish()


if __name__ == "__main__":
    main()
