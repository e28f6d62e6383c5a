"""Races minimlir-opt against xdsl-opt and mlir-opt, and shows how it scales.

Usage: python benchmarks/frontend.py [--runs N] [--scaling] [--ops N]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from modules import SHAPES, many_functions

OURS, XDSL, UPSTREAM = "minimlir-opt", "xdsl-opt", "mlir-opt-22"
TIDY, LOWER = ["--canonicalize", "--cse"], ["--lower-to-llvm"]
UPSTREAM_LOWER = [
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
START_UP = "one function"
RACES = {
    START_UP: {OURS: [], XDSL: [], UPSTREAM: []},
    "parse, verify, print": {OURS: [], XDSL: [], UPSTREAM: []},
    "canonicalize, cse": {OURS: TIDY, XDSL: ["-p", "canonicalize,cse"], UPSTREAM: TIDY},
    "lower to llvm": {OURS: LOWER, UPSTREAM: UPSTREAM_LOWER},
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:6.2f} s {self.megabytes:4.0f} MB"

    def over(self, other):
        time, memory = self.seconds / other.seconds, self.megabytes / other.megabytes
        return f"{time:5.2f} of the time, {memory:5.2f} of the memory"


def cost(command):
    """The CPU time and the peak memory of one run."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_per_unit / 2**20)


def least_costs(commands, runs):
    """The commands take turns, so that a busy spell falls on all of them."""
    rounds = [[cost(command) for command in commands] for _ in range(runs)]
    return [min(costs) for costs in zip(*rounds, strict=True)]


def race(folder, runs, size):
    for work, flags in RACES.items():
        path = folder / "module.mlir"
        path.write_text(many_functions(1 if work == START_UP else size))
        tools = [tool for tool in flags if tool == OURS or shutil.which(tool)]
        commands = [[tool, path, *flags[tool]] for tool in tools]
        cost(commands[0])  # Fills the cache of grammars.
        ours, *theirs = least_costs(commands, runs * (5 if work == START_UP else 1))
        print(f"{work}\n  {OURS:13}{ours}")
        for tool, other in zip(tools[1:], theirs, strict=True):
            print(f"  {tool:13}{other}   we take {ours.over(other)}", flush=True)


def scale(folder, runs, size):
    small, large = folder / "small.mlir", folder / "large.mlir"
    for shape in SHAPES:
        small.write_text(shape(size))
        large.write_text(shape(10 * size))
        print(f"{shape.__name__}: {size:,} ops, then ten times as many")
        for flags in [], TIDY, LOWER:
            before, after = least_costs([[OURS, path, *flags] for path in (small, large)], runs)
            print(f"  {' '.join(flags):21}{before} {after}   {after.over(before)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3, help="the best of this many counts")
    parser.add_argument("--scaling", action="store_true", help="compare two sizes, not peers")
    parser.add_argument("--ops", type=int, default=20_000, help="the size, or the smaller size")
    flags = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    with tempfile.TemporaryDirectory() as folder:
        (scale if flags.scaling else race)(Path(folder), flags.runs, flags.ops)


if __name__ == "__main__":
    main()
