"""Races a matrix product under the script of examples/matmul_schedule.mlir, on one thread.

The others are the same script through upstream MLIR with clang, and the automatic schedule.

Usage: python benchmarks/schedules.py [SIZE ...]
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from peers import Table, fastest_ms, tool, upstream

import minimlir

EXAMPLE = Path(__file__).parents[1] / "examples" / "matmul_schedule.mlir"
SCHEDULE = ("--transform-interpreter", "--test-transform-dialect-erase-schedule")
VECTORS = (
    "--canonicalize",
    "--lower-vector-mask",
    "--lower-vector-multi-reduction",
    "--convert-vector-to-scf=full-unroll",
    "--convert-vector-to-llvm=vector-contract-lowering=outerproduct",
)


def race(size, rounds):
    text = EXAMPLE.read_text().replace("512", str(size))
    a, b = np.random.default_rng(0).random((2, size, size), np.float32)
    arguments = a, b, (c := np.zeros_like(a))
    automatic = minimlir.compile(text, threads=1, fastmath=True, schedule="auto")
    scheduled = tool("mlir-opt", *SCHEDULE, *VECTORS, stdin=text)
    runs = {
        "script": partial(minimlir.compile(text, threads=1).matmul, *arguments),
        "upstream": upstream("matmul", scheduled, arguments),
        "automatic": partial(automatic.matmul, *arguments),
    }
    for who, run in runs.items():
        c.fill(0)
        run()
        np.testing.assert_allclose(c, a @ b, 1e-4, err_msg=who)
    return fastest_ms(runs, rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[512, 1024, 1001], metavar="SIZE")
    parser.add_argument("--rounds", type=int, default=10)
    flags = parser.parse_args()
    table = Table()
    for size in flags.sizes:
        ms = race(size, flags.rounds)
        ours = ms.pop("script")
        table.add(f"matmul {size}", ours, {f"vs {peer}": each / ours for peer, each in ms.items()})
    table.finish()


if __name__ == "__main__":
    main()
