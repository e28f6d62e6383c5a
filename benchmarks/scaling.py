"""Times the first result of programs of several shapes, and of each at ten times the size.

Usage: python benchmarks/scaling.py [PROGRAM ...] [--ops N]
"""

import argparse
import contextlib
import io
import os
import random
import tempfile
import time
from functools import partial

import numpy as np

import minimlir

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


def each(count, text, separator="\n"):
    """The text `count` times, with `#` as 0, 1, 2... and `^` as the next number."""
    return separator.join(text.replace("#", str(n)).replace("^", str(n + 1)) for n in range(count))


def seconds_for(signature, body, *arguments, passes=None):
    """Of CPU time, from the text to the first result, or else to the end of the passes."""
    text = f"!t = tensor<64xf32> !m = memref<?x?xf32> func.func @f{signature} {{ {body} }}"
    start = time.process_time()
    if passes:
        with contextlib.redirect_stderr(io.StringIO()):  # Remarks.
            minimlir.run_passes(minimlir.parse(text), passes)
    else:
        minimlir.compile(text).f(*arguments)
    return time.process_time() - start


def affine_fusion(count):
    nest = """affine.for %i = 1 to 9# { affine.for %j = 0 to 64 {
      %x = affine.load %a[%i - 1, %j] : !m
      affine.store %x, %a[%i, %j] : !m } }"""
    body = f"{each(count, nest)} return"
    return seconds_for("(%a: !m)", body, passes="func.func(affine-loop-fusion)")


def long_body(ops):
    three = """%x# = affine.load %a[%i - 1, ^] : !m
      %y# = arith.addf %x#, %x# : f32
      affine.store %y#, %a[%i, #] : !m"""
    loop = f"affine.for %i = 1 to %n {{ {each(ops // 3, three)} }}"
    body = f"affine.for %t = 0 to %n {{ {loop} }} return"
    return seconds_for("(%a: !m, %n: index)", body, np.ones((4, ops + 1), np.float32), 4)


def on_tensors(step, count, inputs=0, results=1, dynamic=False):
    """Each step makes `%v^` from `%v#`. The last values are returned."""
    types = each(results, "!t", ", ")
    returned = ", ".join(f"%v{count - n}" for n in range(results))
    signature = f"(%c: i1, %v0: !t{each(inputs, ', %a#: !t')}) -> ({types})"
    body = f"%e = tensor.empty() : !t {each(count, step)} return {returned} : {types}"
    if dynamic:
        size = "%c0 = arith.constant 0 : index %n = tensor.dim %v0, %c0 : !t "
        body = size + body.replace("empty()", "empty(%n)")
        signature, body = (text.replace("!t", "tensor<?xf32>") for text in (signature, body))
    return seconds_for(signature, body, True, *np.ones((inputs + 1, 64), np.float32))


def on_memrefs(count):
    step = "linalg.add ins(%a#, %sum : !m, !m) outs(%sum : !m)"
    signature, arrays = f"(%sum: !m{each(count, ', %a#: !m')})", np.ones((count + 1, 8, 8), "f4")
    return seconds_for(signature, f"{each(count, step)} return", *arrays)


def many_arrays(count):
    step = "%x# = affine.load %a#[0, %i] : !m affine.store %x#, %a^[1, %i] : !m"
    signature, arrays = f"(%a0: !m{each(count, ', %a^: !m')})", np.ones((count + 1, 8, 8), "f4")
    return seconds_for(
        signature, f"affine.for %i = 0 to 8 {{ {each(count, step)} }} return", *arrays
    )


ADD = "linalg.add ins(%v#, %v0 : !t, !t) outs(%e : !t) -> !t"
ADD_INPUT = f"%v^ = {ADD.replace('%v0', '%a#')}"
IF = f"scf.if %c -> !t {{ %s = {ADD} scf.yield %s : !t }} else {{ scf.yield %v# : !t }}"
PROGRAMS = {
    "repeated": seconds_to_result,
    "distinct": partial(seconds_to_result, distinct=True),
    "in_a_loop": partial(seconds_to_result, distinct=True, in_a_loop=True),
    "checked": partial(seconds_to_result, distinct=True, checked=True),
    "fusion": affine_fusion,
    "long_body": long_body,
    "elementwise": partial(on_tensors, f"%v^ = {ADD}"),
    "branches": partial(on_tensors, f"%v^ = {IF}"),
    "arguments": lambda n: on_tensors(ADD_INPUT, n, inputs=n),
    "dynamic": lambda n: on_tensors(ADD_INPUT, n, inputs=n, dynamic=True),
    "memrefs": on_memrefs,
    "one_loop": many_arrays,
    "results": lambda n: on_tensors(f"%v^ = {ADD}", n, results=n),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM")
    parser.add_argument("--ops", type=int, default=120)
    flags = parser.parse_args()
    print(f"{'':12}{f'{flags.ops} ops, s':>14}{f'{10 * flags.ops} ops, s':>14}{'ratio':>8}")
    for name in flags.programs or PROGRAMS:
        with tempfile.TemporaryDirectory() as os.environ["MINIMLIR_CACHE"]:
            PROGRAMS[name](4)  # Imports and the runtime are not counted.
            few, many = (PROGRAMS[name](n * flags.ops) for n in (1, 10))
        print(f"{name:12}{few:14.2f}{many:14.2f}{many / few:8.1f}", flush=True)


if __name__ == "__main__":
    main()
