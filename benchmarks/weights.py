"""Shows the time and the peak memory from a large model's text to its first result.

Usage: python benchmarks/weights.py [--layers N] [--width N] [--inline]

IREE does the same if it is installed. Each runs in a fresh process, with an empty cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

BATCH = 16


def write_model(path, layers, width, is_inline):
    """Dense layers with tanh between. Gives an input, and the result that NumPy gets for it."""
    rng = np.random.default_rng(0)
    x = y = rng.standard_normal((BATCH, width), np.float32)
    rows, square = f"tensor<{BATCH}x{width}xf32>", f"tensor<{width}x{width}xf32>"
    lines = [f"func.func @main(%x0: {rows}) -> {rows} {{"]
    lines.append(f"%zeros = arith.constant dense<0.0> : {rows}")
    blobs = []
    for n in range(layers):
        weights = rng.standard_normal((width, width), np.float32) / np.float32(width**0.5)
        y, digits = np.tanh(y @ weights), weights.tobytes().hex().upper()
        value = f'dense<"0x{digits}">' if is_inline else f"dense_resource<w{n}>"
        blobs += [] if is_inline else [f'w{n}: "0x04000000{digits}"']
        lines += [
            f"%w{n} = arith.constant {value} : {square}",
            f"%y{n} = linalg.matmul ins(%x{n}, %w{n} : {rows}, {square})"
            f" outs(%zeros : {rows}) -> {rows}",
            f"%x{n + 1} = math.tanh %y{n} : {rows}",
        ]
    lines += [f"return %x{layers} : {rows}", "}"]
    lines += ["{-# dialect_resources: { builtin: {", ",\n".join(blobs), "} } #-}"]
    path.write_text("\n".join(lines))
    np.savez(path.with_suffix(".npz"), x=x, y=y)


def with_minimlir(path, x):
    import minimlir

    return minimlir.compile(path).main(x)


def with_iree(path, x):
    from iree import compiler, runtime

    flags = ["--iree-llvmcpu-target-cpu=host"]
    binary = compiler.compile_file(str(path), target_backends=["llvm-cpu"], extra_args=flags)
    return np.asarray(runtime.load_vm_flatbuffer(binary, driver="local-task").main(x))


def in_child(*arguments):
    """Seconds and peak megabytes. The parent stays small, since a child starts at its peak."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, __file__, *sys.argv[1:], "--step", *arguments])
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"{arguments[0]} failed"
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=38)
    parser.add_argument("--width", type=int, default=772)
    parser.add_argument("--inline", action="store_true", help="dense<...> in place of blobs")
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.step:
        step, path = flags.step[0], Path(flags.step[1])
        if step == "write":
            return write_model(path, flags.layers, flags.width, flags.inline)
        data, run = np.load(path.with_suffix(".npz")), globals()[f"with_{step}"]
        return np.testing.assert_allclose(run(path, data["x"]), data["y"], atol=1e-4)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MINIMLIR_CACHE"], path = folder, Path(folder, "model.mlir")
        in_child("write", path)
        print(
            f"{flags.layers * flags.width**2:,} weights, {path.stat().st_size / 1e6:.0f} MB of text"
        )
        ours, peak = in_child("minimlir", path)
        print(f"minimlir {ours:6.1f} s {peak:6.0f} MB at peak")
        if find_spec("iree"):
            theirs, peak = in_child("iree", path)
            print(f"IREE     {theirs:6.1f} s {peak:6.0f} MB at peak ({theirs / ours:.1f} times)")


if __name__ == "__main__":
    main()
