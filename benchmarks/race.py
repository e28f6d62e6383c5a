"""Races minimlir against upstream MLIR with clang, Numba and NumPy.

Usage: python benchmarks/race.py [--variations] [KERNEL ...]
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from cases import CASES
from peers import Table, fastest_ms, upstream
from variations import VARIATIONS

import minimlir

KERNELS = Path(__file__).parent / "kernels"


def kernel(name):
    """The text, the function's name, the arguments, the peers in Python, and the tolerance."""
    if name in VARIATIONS:
        text, arguments, reference = VARIATIONS[name]()
        return text, "kernel", arguments, {"numpy": reference}, 1e-4
    case = CASES[name]
    text = (KERNELS / f"{name}.mlir").read_text()
    return text, name, case.arguments(), {"numba": case.numba, "numpy": case.numpy}, case.rtol


def race(name, rounds, options):
    text, function, arguments, peers, tolerance = kernel(name)
    runs = {
        "minimlir": partial(minimlir.compile(text, **options)[function], *arguments),
        "upstream": upstream(function, text, arguments),
        **{who: partial(peer, *arguments) for who, peer in peers.items()},
    }
    out, results = arguments[-1], {}
    for who, run in runs.items():
        out.fill(0)
        run()
        results[who] = out.copy()
    for who, result in results.items():
        np.testing.assert_allclose(result, results["numpy"], tolerance, err_msg=f"{name}: {who}")
    # The time to move as many bytes as the arrays hold: half of them read, and half written.
    half = np.ones(sum(getattr(each, "nbytes", 0) for each in arguments) // 2, np.uint8)
    runs["memcpy"] = partial(np.copyto, np.ones_like(half), half)
    return fastest_ms(runs, rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL")
    parser.add_argument("--variations", action="store_true", help="race variations.py's kernels")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--threads", type=int)
    flags = parser.parse_args()
    options = {"threads": flags.threads}
    table = Table()
    for name in flags.kernels or (VARIATIONS if flags.variations else CASES):
        ms = race(name, flags.rounds, options)
        ours, memcpy = ms.pop("minimlir"), ms.pop("memcpy")
        ms |= {"best": min(ms.values()), "memcpy": memcpy}
        table.add(name, ours, {f"vs {peer}": each / ours for peer, each in ms.items()})
    del table.columns["vs memcpy"]  # It means nothing for a kernel that computes much.
    table.finish()


if __name__ == "__main__":
    main()
