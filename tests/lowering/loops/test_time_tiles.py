"""Time tiles that threads share."""

import random
from contextlib import suppress

import numpy as np
import pytest
from kernel_calls import TYPES, interpreted
from loop_nests import SIDE, Kernel

import minimlir
from minimlir.dialects import scf
from minimlir.ir.verifier import verify
from minimlir.lowering import pipelines
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.lowering.loops.transforms.ranges import replace_index
from minimlir.lowering.loops.transforms.wavefront import tile_time


def is_tiled_and_right_backwards(seed):
    kernel, r = Kernel("time_steps", seed), random.Random(seed)
    before, after, loops = minimlir.parse(kernel.text), minimlir.parse(kernel.text), []
    for step in "lower-affine", "canonicalize", "loop-invariant-code-motion":
        pipelines.run(step, after)
    with suppress(Forbidden):
        loops = tile_time(after.find(scf.For)[0], r.randint(1, 3), r.randint(0, 2), r.randint(1, 3))
    for loop in loops:
        ends = Linear.of(loop.lower) + Linear.of(loop.upper) - 1
        replace_index(loop, ends - Linear.of(loop.induction))
    verify(after)
    scale = 1000 if kernel.element == "i32" else 0.7
    numbers = np.random.default_rng(seed).uniform(-scale, scale, (3, SIDE, SIDE))
    numbers = numbers.astype(TYPES[kernel.element])
    for extents in [9, 2, 5], [r.randint(0, 4) for _ in range(3)]:
        assert interpreted(after, numbers, extents) == interpreted(before, numbers, extents), seed
    return bool(loops)


def test_the_tiles_of_a_wavefront_may_run_in_any_order():
    assert sum(map(is_tiled_and_right_backwards, range(20))) >= 6


def smoothing(steps, **options):
    def sweep(source, target):
        return f"""affine.for %i = 1 to %n {{ affine.for %j = 0 to %n {{
          %x = affine.load {source}[%i - 1, %j] : memref<?x?xf64>
          %y = affine.load {source}[%i + 1, %j + 1] : memref<?x?xf64>
          %z = arith.subf %x, %y : f64
          affine.store %z, {target}[%i, %j] : memref<?x?xf64>
        }} }}"""

    text = f"""func.func @f(%a: memref<?x?xf64>, %b: memref<?x?xf64>, %n: index) {{
      affine.for %t = 0 to {steps} {{ {sweep("%a", "%b")} {sweep("%b", "%a")} }}
      return
    }}"""
    return minimlir.compile(text, threads=2, **options).f


@pytest.mark.parametrize(("steps", "shared"), [(3, "%i"), (21, "%t")])
def test_threads_share_the_steps_of_a_stencil_if_there_are_enough(steps, shared):
    f, (a, b) = smoothing(steps), np.random.default_rng(0).random((2, 700, 700))
    x, y = a.copy(), b.copy()
    f(x, y, 699)
    for _ in range(steps):
        b[1:-1, :-1] = a[:-2, :-1] - a[2:, 1:]
        a[1:-1, :-1] = b[:-2, :-1] - b[2:, 1:]
    assert (x == a).all()
    found = f.inspect(x, y, 699)
    assert f"runs {shared} on several threads" in str(*found.remarks)
    assert smoothing(steps, schedule=found.schedule).inspect(x, y, 699).mlir == found.mlir
