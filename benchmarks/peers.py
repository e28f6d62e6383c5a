"""Runs a kernel through upstream MLIR and clang, and times contestants fairly."""

import ctypes
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np

TIDY = ("--canonicalize", "--cse")
EXPAND = ("--convert-linalg-to-loops", "--expand-strided-metadata", "--lower-affine")
CONVERT = ("--convert-scf-to-cf", "--convert-to-llvm", "--reconcile-unrealized-casts")


def llvm_folder():
    found = shutil.which("mlir-opt-22")
    if not found:
        raise SystemExit("this benchmark needs mlir-opt-22 and clang-22 on PATH")
    return Path(found).resolve().parents[1]


def tool(name, *flags, stdin):
    return subprocess.check_output([llvm_folder() / "bin" / name, *flags], input=stdin, text=True)


def c_argument(value):
    """What a `_mlir_ciface_` function takes: a scalar, or a pointer to a descriptor."""
    if not isinstance(value, np.ndarray):
        return np.ctypeslib.as_ctypes(np.array(value))
    strides = [stride // value.itemsize for stride in value.strides]
    fields = [value.ctypes.data, value.ctypes.data, 0, *value.shape, *strides]
    return (ctypes.c_int64 * len(fields))(*fields)


def upstream(name, text, arguments, llvm_flags=()):
    lowered = tool("mlir-opt", *TIDY, *EXPAND, *TIDY, *CONVERT, *TIDY, stdin=text)
    llvm_ir = tool("mlir-translate", "--mlir-to-llvmir", stdin=lowered)
    runtime = min((llvm_folder() / "lib").glob("libmlir_c_runner_utils.so*"))
    flags = ["-O3", "-march=native", "-shared", "-fPIC", "-Wno-override-module", "-lm"]
    flags += [word for flag in llvm_flags for word in ("-mllvm", flag)]
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/{name}.so"
        link = [str(runtime), f"-Wl,-rpath,{runtime.parent}", "-o", path]
        tool("clang", "-x", "ir", "-", "-x", "none", *link, *flags, stdin=llvm_ir)
        function = ctypes.CDLL(path)[f"_mlir_ciface_{name}"]
    function.restype = None
    return partial(function, *map(c_argument, arguments))


def fastest_ms(runs, rounds, reset=lambda: None, pause=0.01):
    """Each contestant's best time. They take turns, so that noise falls on all alike."""
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(rounds):
        for who, run in runs.items():
            time.sleep(pause)  # Lets the last contestant's threads go to sleep.
            for _ in range(3):
                reset()
                start = time.perf_counter()
                run()
                best[who] = min(best[who], (time.perf_counter() - start) * 1e3)
    return best


class Table:
    """Prints a row for each race: minimlir's time, and how many times faster than others it is."""

    def __init__(self):
        self.columns = {}

    def add(self, name, ms, ratios):
        if not self.columns:
            print(f"{'':22}{'ms':>8}" + "".join(f"{title:>13}" for title in ratios))
        print(f"{name:22}{ms:8.2f}" + "".join(f"{x:13.2f}" for x in ratios.values()), flush=True)
        for title, ratio in ratios.items():
            self.columns.setdefault(title, []).append(ratio)

    def finish(self):
        means = map(geometric_mean, self.columns.values())
        print(f"{'geometric mean':30}" + "".join(f"{mean:13.2f}" for mean in means))
