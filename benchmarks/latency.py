"""Times a small call, and each kernel's first call, against Numba. Below 1, minimlir is quicker.

Usage: python benchmarks/latency.py [KERNEL ...]

Each first call is made in a fresh process, and counts the compiler's import, the compilation and
the call. The time of a second call is taken off.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

import numpy as np

KERNELS = Path(__file__).parent / "kernels"


def ours(name):
    import minimlir

    return minimlir.compile(KERNELS / f"{name}.mlir")[name]


def numbas(name):
    from cases import CASES

    CASES[name].numba.enable_caching()
    return CASES[name].numba


def first_call(load, name, arguments):
    start = perf_counter()
    function = load(name)
    function(*arguments)
    middle = perf_counter()
    function(*arguments)
    return middle - start - (perf_counter() - middle)


def first_calls(name, arguments):
    """Seconds for minimlir and for Numba, with empty caches and then with full ones."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/arguments.npz", *arguments)
        settings = os.environ | {"MINIMLIR_CACHE": folder, "NUMBA_CACHE_DIR": folder}
        command = [sys.executable, __file__, name, "--arguments", f"{folder}/arguments.npz"]
        return [
            float(subprocess.check_output([*command, "--child", who], env=settings))
            for who in ("minimlir", "numba") * 2
        ]


def small_call():
    from cases import CASES

    arguments = np.float32(2), *np.ones((3, 4), "f")
    functions = ours("axpy"), CASES["axpy"].numba
    timers = [timeit.Timer(lambda f=f: f(*arguments)) for f in functions]
    rounds = [[timer.timeit(20_000) / 20_000 * 1e9 for timer in timers] for _ in range(20)]
    mine, theirs = map(min, zip(*rounds, strict=True))
    print(f"A call with three small arrays: {mine:.0f} ns, {mine / theirs:.2f} of Numba's\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    parser.add_argument("--arguments", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.child:
        arguments = [each if each.ndim else each[()] for each in np.load(flags.arguments).values()]
        print(first_call(numbas if flags.child == "numba" else ours, *flags.kernels, arguments))
        return
    from cases import CASES

    small_call()
    print(f"{'':22}{'cold ms':>10}{'/ Numba':>10}{'cached ms':>12}{'/ Numba':>10}")
    ratios = []
    for name in flags.kernels or CASES:
        cold, their_cold, warm, their_warm = first_calls(name, CASES[name].arguments())
        ratios.append((cold / their_cold, warm / their_warm))
        row = f"{cold * 1e3:10.0f}{ratios[-1][0]:10.2f}{warm * 1e3:12.0f}{ratios[-1][1]:10.2f}"
        print(f"{name:22}{row}", flush=True)
    cold, warm = map(geometric_mean, zip(*ratios, strict=True))
    print(f"{'geometric mean':32}{cold:10.2f}{warm:22.2f}")


if __name__ == "__main__":
    main()
