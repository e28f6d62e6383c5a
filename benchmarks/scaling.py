"""Times the first result of a function of many linalg ops, and of one with ten times as many.

Usage: python benchmarks/scaling.py [PROGRAM ...] [--ops N]
"""

import argparse
import os
import random
import tempfile
import time

import numpy as np

import minimlir

PROGRAMS = {
    "repeated": {},
    "distinct": {"distinct": True},
    "in_a_loop": {"distinct": True, "in_a_loop": True},
    "checked": {"distinct": True, "checked": True},
}
ROWS = 8
MAPS = "indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>]"


def matrix(rows, columns):
    return f"memref<{rows}x{columns}xf32>"


def layer(n, width, next_width, tweak):
    """Four ops, from `%x{n}` to a new `%x{n + 1}`. `tweak` changes the last digits of constants."""
    x, w, y = matrix(ROWS, width), matrix(width, next_width), matrix(ROWS, next_width)
    return f"""
    %scale{n} = arith.constant {1 / width + tweak:e} : f32
    %bias{n} = arith.constant {tweak:e} : f32
    %w{n} = memref.alloc() : {w}
    linalg.fill ins(%scale{n} : f32) outs(%w{n} : {w})
    %y{n} = memref.alloc() : {y}
    linalg.fill ins(%bias{n} : f32) outs(%y{n} : {y})
    linalg.matmul ins(%x{n}, %w{n} : {x}, {w}) outs(%y{n} : {y})
    memref.dealloc %x{n} : {x}
    memref.dealloc %w{n} : {w}
    %x{n + 1} = memref.alloc() : {y}
    linalg.generic {{{MAPS}, iterator_types = ["parallel", "parallel"]}}
        ins(%y{n} : {y}) outs(%x{n + 1} : {y}) {{
    ^bb0(%in: f32, %old: f32):
      %floor = arith.constant {-tweak:e} : f32
      %max = arith.maximumf %in, %floor : f32
      linalg.yield %max : f32
    }}
    memref.dealloc %y{n} : {y}"""


def program(ops, distinct=False, in_a_loop=False):
    """Its text, and the widths of its input and output. Ones go in, and about ones come out."""
    count = ops // 4
    choose = random.Random(0).randrange
    widths = [choose(16, 160) if distinct else 80 for _ in range(count + 1)]
    first, last = matrix(ROWS, widths[0]), matrix(ROWS, widths[-1])
    layers = (layer(n, *widths[n : n + 2], n * 1e-8 * distinct) for n in range(count))
    body = f"""
    %x0 = memref.alloc() : {first}
    memref.copy %input, %x0 : {first} to {first}
    {"".join(layers)}
    memref.copy %x{count}, %output : {last} to {last}
    memref.dealloc %x{count} : {last}"""
    if in_a_loop:
        body = f"scf.for %step = %c0 to %steps step %c1 {{ {body} }}"
    text = f"""
    func.func @model(%input: {first}, %output: {last}, %steps: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {body}
      return
    }}"""
    return text, widths[0], widths[-1]


def seconds_to_result(ops, checked=False, **shape):
    """Of CPU time, from the text."""
    text, *widths = program(ops, **shape)
    input, output = (np.ones((ROWS, width), np.float32) for width in widths)
    output.fill(0)
    start = time.process_time()
    minimlir.compile(text, checked=checked).model(input, output, 1)
    seconds = time.process_time() - start
    np.testing.assert_allclose(output, 1, rtol=0.1 + (ops / 3000) ** 2)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM")
    parser.add_argument("--ops", type=int, default=120)
    flags = parser.parse_args()
    print(f"{'':12}{f'{flags.ops} ops, s':>14}{f'{10 * flags.ops} ops, s':>14}{'ratio':>8}")
    for name in flags.programs or PROGRAMS:
        with tempfile.TemporaryDirectory() as os.environ["MINIMLIR_CACHE"]:
            seconds_to_result(4, **PROGRAMS[name])  # Imports and the runtime are not counted.
            few, many = (seconds_to_result(n * flags.ops, **PROGRAMS[name]) for n in (1, 10))
        print(f"{name:12}{few:14.2f}{many:14.2f}{many / few:8.1f}", flush=True)


if __name__ == "__main__":
    main()
