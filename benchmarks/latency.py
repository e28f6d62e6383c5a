"""Times a small call, and each kernel's first call, against Numba. Below 1, minimlir is quicker.

Usage: python benchmarks/latency.py [KERNEL ...]

Each first call is made in a process of its own, and counts the compilation and the call, less the
time of a second call. Both compilers have first compiled some other function there, so that neither
pays for starting up. With --from-nothing they have not, and their imports count too. The "cached"
columns compare a first call from minimlir's disk cache with Numba's uncached one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

KERNELS = Path(__file__).parent / "kernels"


def ours(name):
    import minimlir

    return minimlir.compile(KERNELS / f"{name}.mlir")[name]


def numbas(name):
    from cases import CASES

    return CASES[name].numba


def warm_up(load, name):
    """Compile a kernel other than `name`."""
    square = np.ones((4, 4), "f")
    if name == "broadcast_add":
        load("jacobi_2d")(square, square[:2, :2].copy())
    else:
        load("broadcast_add")(square, square[0], square.copy())


def first_call(load, name, arguments):
    start = perf_counter()
    function = load(name)
    function(*arguments)
    middle = perf_counter()
    function(*arguments)
    return middle - start - (perf_counter() - middle)


def first_calls(name, arguments, from_nothing):
    """Seconds for minimlir with an empty cache, then with a full one, and for Numba."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/arguments.npz", *arguments)
        settings = os.environ | {"MINIMLIR_CACHE": folder}
        command = [sys.executable, __file__, name, "--arguments", f"{folder}/arguments.npz"]
        command += ["--from-nothing"] * from_nothing
        return [
            float(subprocess.check_output([*command, "--child", who], env=settings))
            for who in ("minimlir", "minimlir", "numba")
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
    parser.add_argument("--from-nothing", action="store_true")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    parser.add_argument("--arguments", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.child:
        arguments = [each if each.ndim else each[()] for each in np.load(flags.arguments).values()]
        load = numbas if flags.child == "numba" else ours
        if not flags.from_nothing:
            warm_up(load, *flags.kernels)
        print(first_call(load, *flags.kernels, arguments))
        return
    from cases import CASES

    small_call()
    print(f"{'':22}{'cold ms':>10}{'/ Numba':>10}{'cached ms':>12}{'/ Numba':>10}")
    ratios = []
    for name in flags.kernels or CASES:
        cold, warm, theirs = first_calls(name, CASES[name].arguments(), flags.from_nothing)
        ratios.append((cold / theirs, warm / theirs))
        row = f"{cold * 1e3:10.0f}{ratios[-1][0]:10.2f}{warm * 1e3:12.0f}{ratios[-1][1]:10.2f}"
        print(f"{name:22}{row}", flush=True)
    cold, warm = map(median, zip(*ratios, strict=True))
    print(f"{'median':32}{cold:10.2f}{warm:22.2f}")


if __name__ == "__main__":
    main()
