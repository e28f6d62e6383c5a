"""Shows how resident memory grows over many modules and many calls.

Usage: python benchmarks/lifetime.py [--modules N] [--calls N]
"""

import argparse
import gc
import os
import tempfile

import numpy as np
import psutil

import minimlir

TEXT = """
func.func @scale(%x: memref<?xf32>, %out: memref<?xf32>) {{
  %c0 = arith.constant 0 : index
  %factor = arith.constant {factor}.0 : f32
  %size = memref.dim %x, %c0 : memref<?xf32>
  affine.for %i = 0 to %size {{
    %element = affine.load %x[%i] : memref<?xf32>
    %product = arith.mulf %element, %factor : f32
    affine.store %product, %out[%i] : memref<?xf32>
  }}
  return
}}
func.func @fresh(%size: index) -> memref<?xf32> {{
  %buffer = memref.alloc(%size) : memref<?xf32>
  return %buffer : memref<?xf32>
}}
"""
X, OUT = np.ones(16, "f"), np.ones(16, "f")


def resident():
    gc.collect()
    return psutil.Process().memory_info().rss


def measure(label, step, count):
    """The first fifth is a warm-up, in which imports happen and bounded caches fill."""
    sizes, part = [], count // 5
    for start in range(0, 5 * part, part):
        for number in range(start, start + part):
            step(number)
        sizes.append(resident())
    growth = (sizes[-1] - sizes[0]) / (4 * part)
    shown = "".join(f"{size / 2**20:8.1f}" for size in sizes)
    print(f"{f'{count:,} {label}':42}{shown} MiB {growth:10.1f} bytes each", flush=True)


def compile_call_and_drop(number):
    minimlir.compile(TEXT.format(factor=number)).scale(X, OUT)
    assert OUT[0] == number


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", type=int, default=2000)
    parser.add_argument("--calls", type=int, default=1_000_000)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["MINIMLIR_CACHE"]:
        library = minimlir.compile(TEXT.format(factor=2))
        measure("calls", lambda _: library.scale(X, OUT), flags.calls)
        measure("calls that return an array", lambda _: library.fresh(16), flags.calls)
        measure("modules, compiled and dropped", compile_call_and_drop, flags.modules)


if __name__ == "__main__":
    main()
