"""Each heuristic fires on random programs, passes over their near misses, and changes no result."""

import random
from collections import Counter

import numpy as np
import pytest
from kernel_calls import EXTENTS, TYPES, compiled, interpreted
from loop_nests import SIDE, Divergent, Kernel

import minimlir
from minimlir.ir import verify
from minimlir.lowering import pipelines
from minimlir.rewrite.passes import unwatched

STEPS = {
    "chain": ["fuse", "shrink"],
    "pipeline": ["compute_at"],
    "sweep": ["wavefront"],
    "time_steps": ["tile_time", "jam"],
    "box_filter": ["jam"],
    "scaled_product": ["pack.arith"],
    "triangular": ["jam", "forward"],
    "solve": ["block_solve"],
    "nearest": ["tile", "pack", "vectorize"],
    "long_row": ["tile_time.row", "vectorize.slide"],
    "stencil": ["vectorize.slide"],
    "pivot": ["isolate"],
    "product": ["permute", "distribute", "block", "pack", "interleave"],
    "tiled_product": ["untile"],
    "column": ["vectorize"],
    "branches": ["vectorize"],
    "escape": ["vectorize"],
    "search": ["vectorize"],
    "recurrence": ["promote", "vectorize"],
    "lookup": ["hoist_assertions", "vectorize"],
}
"""What each family's schedules must have, as `step`, `step.option` or `step.dialect` of its op."""


def optimize(module, watch=unwatched, **target):
    """Gives the steps of its schedules, as `STEPS` has them."""
    pipelines.run("optimize", module, watch, threads=False, schedules=(found := []), **target)
    steps = [step for schedule in found for step in schedule.steps]
    names = {f"{x.name}.{op.kind.split('.')[0]}" for x in steps for op in x.operands[:1]}
    return names | {x.name for x in steps} | {f"{x.name}.{key}" for x in steps for key in x.options}


def steps_of_checked(family, seed, watch=unwatched, compiles=False):
    kernel = (Divergent if family in Divergent.FAMILIES else Kernel)(family, seed)
    before, after = minimlir.parse(kernel.text), minimlir.parse(kernel.text)
    bits = 512 if "vectorize.slide" in STEPS[family] else 128
    steps = optimize(after, watch, vector_bits=bits, registers=8)
    verify(after)
    scale = 1000 if kernel.element == "i32" else 0.7  # Products of floats must not overflow.
    generator, r = np.random.default_rng(seed), random.Random(seed)
    numbers = generator.uniform(-scale, scale, (3, SIDE, SIDE)).astype(TYPES[kernel.element])
    if family == "search":  # Ties and NaNs tell one way of searching from another.
        odd = [0, scale, -scale] + [-0.0, np.nan] * (kernel.element != "i32")
        numbers[:, :3, r.sample(range(SIDE), 12)] = generator.choice(odd, (3, 3, 12))
    for extents in r.choice(EXTENTS), [r.randint(0, 5) for _ in range(3)]:
        expected, where = interpreted(before, numbers, extents), f"{extents}\n{kernel.text}"
        assert interpreted(after, numbers, extents) == expected, where
        assert not compiles or compiled(before, numbers, extents) == expected, where
    return steps


@pytest.mark.parametrize("element", ["complex<f32>", "vector<4xf32>"])
def test_planners_take_elements_that_are_not_scalars(element):
    add, times = ("arith.addf", "arith.mulf") if "<4" in element else ("complex.add", "complex.mul")
    module = minimlir.parse(f"""!m = memref<512x512x{element}>
    func.func @f(%a: !m {{llvm.noalias}}, %b: !m {{llvm.noalias}}, %c: !m {{llvm.noalias}}) {{
      %t = memref.alloc() : !m
      linalg.transpose ins(%a : !m) outs(%t : !m) permutation = [1, 0]
      affine.for %i = 0 to 511 {{ affine.for %j = 0 to 512 {{ affine.for %k = 0 to 512 {{
        %x = affine.load %t[%i + 1, %k] : !m
        %y = affine.load %b[%k, %j] : !m
        %z = affine.load %c[%i, %j] : !m
        %p = {times} %x, %y : {element}
        %s = {add} %z, %p : {element}
        affine.store %s, %c[%i, %j] : !m
      }} }} }}
      memref.dealloc %t : !m
      return
    }}""")
    assert "permute" in optimize(module)
    verify(module)


@pytest.mark.parametrize("family", Kernel.FAMILIES + Divergent.FAMILIES)
def test_heuristics_fire_and_keep_the_result(family):
    is_divergent = family in Divergent.FAMILIES
    seeds, counts = range(12 if family == "product" or is_divergent else 6), Counter()
    compiles = is_divergent or family in ("long_row", "stencil")
    for seed in seeds:
        counts.update(steps_of_checked(family, seed, compiles=compiles and seed < 2))
    for step in STEPS[family]:
        assert counts[step] >= 2, counts


@pytest.mark.parametrize("length", [1, 8, 9, 1025, 2060])
def test_a_sum_over_neighbours_keeps_its_order_from_stretch_to_stretch(length):
    module = minimlir.parse("""func.func @f(%x: memref<?xf64>, %n: index) -> f64 {
      %zero = arith.constant 0.0 : f64
      %total = affine.for %i = 1 to %n iter_args(%sum = %zero) -> f64 {
        %old = affine.load %x[%i - 1] : memref<?xf64>
        %new = affine.load %x[%i] : memref<?xf64>
        %ratio = arith.divf %new, %old : f64
        %next = arith.addf %sum, %ratio : f64
        affine.yield %next : f64
      }
      return %total : f64
    }""")
    x = np.random.default_rng(0).uniform(1, 2, length)
    assert "vectorize.slide" in optimize(module, vector_bits=512, registers=32)
    assert (
        minimlir.compile(module, opt_level=0).f(x, length) == np.cumsum([0, *(x[1:] / x[:-1])])[-1]
    )


@pytest.mark.parametrize("index", ["%i", "2 - %i", "%i * 2 + 1"])
def test_no_vector_is_loaded_from_beyond_where_an_assertion_would_have_stopped(index):
    before = minimlir.parse(f"""func.func @f(%x: memref<?xi32>, %limit: i32) {{
      affine.for %i = 0 to 200 {{
        %each = affine.load %x[{index}] : memref<?xi32>
        %float = arith.sitofp %each : i32 to f32
        %root = math.sqrt %float : f32
        %whole = arith.fptosi %root : f32 to i32
        %is_small = arith.cmpi slt, %each, %limit : i32
        cf.assert %is_small, "too large"
        affine.store %whole, %x[{index}] : memref<?xi32>
      }}
      return
    }}""")
    assert "vectorize" in optimize(after := before.clone())
    assert minimlir.compare(before, after)


@pytest.mark.parametrize("rows", ["%n0", "0"])
def test_an_interchange_does_not_run_a_vast_loop_around_an_empty_one(rows):
    module = minimlir.parse(f"""!m = memref<?x?xf32>
    func.func @f(%a: !m {{llvm.noalias}}, %b: !m, %c: !m, %n0: index, %n1: index, %n2: index) {{
      affine.for %i = 0 to {rows} {{
        affine.for %j = 0 to %n1 {{
          %x = affine.load %b[%j, %i] : !m
          affine.store %x, %a[%j, %i] : !m
        }}
      }}
      return
    }}""")
    assert ("permute" in optimize(module)) == (rows == "%n0")
    numbers = np.ones((3, SIDE, SIDE), np.float32)
    assert interpreted(module, numbers, [0, 2**63 - 1, 0]) == (None, {})


def test_sweeps_of_one_loop_get_time_tiles_in_place_of_threads():
    def sweep(source, target):
        return f"""affine.for %i = 1 to %n {{
          %x = affine.load {source}[%i - 1] : memref<?xf64>
          %y = affine.load {source}[%i + 1] : memref<?xf64>
          %z = arith.subf %x, %y : f64
          affine.store %z, {target}[%i] : memref<?xf64>
        }}"""

    text = f"""func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %n: index) {{
      affine.for %t = 0 to 7 {{ {sweep("%a", "%b")} {sweep("%b", "%a")} }}
      return
    }}"""
    f, (a, b) = minimlir.compile(text, threads=2).f, np.random.default_rng(0).random((2, 700))
    x, y = a.copy(), b.copy()
    f(x, y, 699)
    for _ in range(7):
        b[1:-1] = a[:-2] - a[2:]
        a[1:-1] = b[:-2] - b[2:]
    assert (x == a).all()
    (remark,) = map(str, f.inspect(x, y, 699).remarks)
    assert "skewed" in remark and "several threads" not in remark


def test_the_fronts_of_an_in_place_sweep_are_not_jammed():
    class GaussSeidel(Kernel):
        def sweep(self):
            terms = [f"a[i + {row}, j + {column}]" for row in (-1, 0, 1) for column in (-1, 0, 1)]
            with self.loops(("i", "1", "n0"), ("j", "1", "n1")):
                ratio = f"{self.combine(*terms)}, {self.combine('b[0, 0]')} : {self.element}"
                self.assign("a[i, j]", self.value(f"arith.divf {ratio}"))

    steps = optimize(minimlir.parse(GaussSeidel("sweep", 0).text))
    assert "wavefront" in steps and "jam" not in steps
