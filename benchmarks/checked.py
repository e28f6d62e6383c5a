"""Times checked code against upstream's unchecked code, and against our own.

Usage: python benchmarks/checked.py [KERNEL ...]
"""

import argparse
from functools import partial
from statistics import geometric_mean

import numpy as np
from cases import CASES
from peers import fastest_ms, upstream
from race import kernel

import minimlir


def race(name, rounds, threads):
    text, function, arguments, _, tolerance = kernel(name)
    compile = partial(minimlir.compile, text, threads=threads)
    runs = {
        "checked": partial(compile(checked=True)[function], *arguments),
        "upstream": upstream(function, text, arguments),
        "unchecked": partial(compile()[function], *arguments),
    }
    out, results = arguments[-1], {}
    for who, run in runs.items():
        out.fill(0)
        run()
        results[who] = out.copy()
    np.testing.assert_allclose(results["checked"], results["upstream"], tolerance, err_msg=name)
    return fastest_ms(runs, rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--threads", type=int, default=1)
    flags = parser.parse_args()
    print(f"{'':22}{'checked ms':>12}{'/ upstream':>12}{'/ unchecked':>12}")
    rows = []
    for name in flags.kernels or CASES:
        ms = race(name, flags.rounds, flags.threads)
        rows.append([ms["checked"] / ms[peer] for peer in ("upstream", "unchecked")])
        print(f"{name:22}" + "".join(f"{n:12.2f}" for n in (ms["checked"], *rows[-1])), flush=True)
    means = map(geometric_mean, zip(*rows, strict=True))
    print(f"{'geometric mean':34}" + "".join(f"{mean:12.2f}" for mean in means))


if __name__ == "__main__":
    main()
