"""No optimisation changes a result."""

from itertools import islice

import numpy as np
import pytest
from against_jit import defined_calls, difference_in_jit
from loop_nests import SIDE, LargeArguments, Nest

import minimlir
from minimlir.comparison import compare_modules
from minimlir.ir import SymbolTable
from minimlir.lowering import pipelines

TYPES = {"f32": np.float32, "f64": np.float64, "i8": np.int8}
SMALL_MACHINE = "vector-bits=128 registers=8 threads=false"


def specialized(seed):
    nest = Nest(seed, SIDE)
    module = minimlir.parse(nest.text)
    minimlir.run_passes(module, nest.specialized())
    return module


@pytest.mark.parametrize("seed", range(24))
def test_compiled_nest_equals_interpreted(seed):
    module = minimlir.parse(Nest(seed).text)
    calls = [*islice(defined_calls(SymbolTable(module)["f"], seed, 20, 60_000, LargeArguments), 3)]
    assert len(calls) == 3
    for level in 0, 3:
        compiled = minimlir.compile(module, opt_level=level).f
        for call in calls:
            assert not (difference := difference_in_jit(call, compiled)), f"{difference}\n{module}"


@pytest.mark.parametrize("seed", range(100, 130))
def test_optimised_nest_equals_its_source(seed):
    before = specialized(seed)
    minimlir.run_passes(after := before.clone(), f"optimize{{{SMALL_MACHINE}}}")
    comparison = compare_modules(before, after, seed, calls=12, steps=20_000)
    assert comparison, f"{comparison}\n{before}"


@pytest.mark.parametrize("seeds", [range(24), range(100, 130)])
def test_the_nests_give_the_optimiser_work(seeds):
    schedules, small = [], {"vector_bits": 128, "registers": 8, "threads": False}
    for seed in seeds:
        pipelines.run("optimize", specialized(seed), schedules=schedules, **small)
    steps = {step.name for schedule in schedules for step in schedule.steps}
    assert steps >= {"permute", "promote", "vectorize"} and steps & {"interleave", "jam"}


def test_a_wrong_element_is_noticed():
    text = Nest(0).text
    calls = defined_calls(SymbolTable(minimlir.parse(text))["f"], 0, 9, 60_000, LargeArguments)
    call = next(call for call in calls if 0 not in call.arguments[2].sizes)
    right = minimlir.compile(text, opt_level=0).f

    def wrong(a, b, c, *extents):
        right(a, b, c, *extents)
        c[-1, -1] = c[-1, -1] == 0

    assert difference_in_jit(call, right) is None
    assert "and is now" in difference_in_jit(call, wrong)


@pytest.mark.parametrize("element", ["i8", "f32", "f64"])
def test_streamed_stores_fill_exactly_the_view(element):
    type = f"memref<?x?x{element}, strided<[?, ?], offset: ?>>"
    add = minimlir.compile(f"""func.func @f(%x: {type}, %y: {type}) {{
      linalg.add ins(%x, %x : {type}, {type}) outs(%y : {type})
      return
    }}""").f
    dtype = np.dtype(TYPES[element])
    for start, columns in (0, 4096), (1, 1100), (13, 2**23 // dtype.itemsize + 3), (7, 90):
        rows = 2**23 // (columns * dtype.itemsize) + 1
        x = np.resize(np.arange(1, 62, dtype=dtype), (rows, columns))
        memory, expected = np.zeros((2, rows, start + columns + 1), dtype)
        expected[:, start:-1] = 2 * x
        add(x, memory[:, start:-1])
        assert np.array_equal(memory, expected)
    assert "!nontemporal" in add.inspect(x, memory[:, start:-1]).llvm


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (7, 0, 65), (13, 70, 129), (0, 3, 3), (2, 9000, 2), (1100, 1030, 3)]
)
@pytest.mark.parametrize("orders", ["CCC", "CFC", "FFF"])
def test_a_tiled_product_sums_in_order(shape, orders):
    type = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
    product = minimlir.compile(f"""func.func @f(%a: {type}, %b: {type}, %c: {type}) {{
      linalg.matmul ins(%a, %b : {type}, {type}) outs(%c : {type})
      return
    }}""").f
    rows, depth, columns = shape
    random = np.random.default_rng(0)
    shapes = (rows, depth), (depth, columns), (rows, columns)
    a, b, c = (
        np.asarray(random.random(each, np.float32), order=order)
        for each, order in zip(shapes, orders, strict=True)
    )
    expected = c.copy()
    for k in range(depth):
        expected += np.outer(a[:, k], b[k])
    product(a, b, c)
    np.testing.assert_array_equal(c, expected)


def test_a_loop_whose_span_overflows_keeps_its_count():
    count = minimlir.compile("""func.func @f(%lower: index, %upper: index) -> index {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %step = arith.constant 0x1000000000000000 : index
      %trips = scf.for %i = %lower to %upper step %step iter_args(%n = %c0) -> index {
        %next = arith.addi %n, %c1 : index
        scf.yield %next : index
      }
      return %trips : index
    }""").f
    for bounds in (5, -(2**63)), (-(2**63), 2**62):
        assert count(*bounds) == len(range(*bounds, 2**60))


@pytest.mark.parametrize("depths", [(3, 5), (2, 9000), (3000, 3), (0, 4), (4, 0)])
def test_a_blocked_sum_of_two_loops_keeps_its_order_and_its_epilogue(depths):
    gram = minimlir.compile("""func.func @f(%x: memref<?x?x?xf32>, %y: memref<?x?xf32>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %half = arith.constant 0.5 : f32
      %p = memref.dim %x, %c0 : memref<?x?x?xf32>
      %q = memref.dim %x, %c1 : memref<?x?x?xf32>
      %n = memref.dim %y, %c0 : memref<?x?xf32>
      affine.for %i = 0 to %n { affine.for %j = 0 to %n {
        %total = affine.for %a = 0 to %p iter_args(%outer = %half) -> f32 {
          %part = affine.for %b = 0 to %q iter_args(%sum = %outer) -> f32 {
            %u = affine.load %x[%a, %b, %i] : memref<?x?x?xf32>
            %v = affine.load %x[%a, %b, %j] : memref<?x?x?xf32>
            %term = arith.mulf %u, %v : f32
            %next = arith.addf %sum, %term : f32
            affine.yield %next : f32
          }
          affine.yield %part : f32
        }
        %scaled = arith.mulf %total, %half : f32
        affine.store %scaled, %y[%i, %j] : memref<?x?xf32>
      } }
      return
    }""").f
    x, y = np.random.default_rng(0).random((*depths, 7), np.float32), np.zeros((7, 7), np.float32)
    expected = np.full_like(y, 0.5)
    for row in x.reshape(-1, 7):
        expected += np.outer(row, row)
    gram(x, y)
    np.testing.assert_array_equal(y, expected * np.float32(0.5))
    assert "memref.alloc" in gram.inspect(x, y).mlir  # For the partial sums.


def test_arrays_with_distinct_elements_are_still_tried_on_top_of_each_other():
    def stores(first, second):
        arguments = (f"%{name}: memref<i8> {{minimlir.no_self_overlap}}" for name in "ab")
        return f"""func.func @f({", ".join(arguments)}, %to_a: i8, %to_b: i8) {{
          memref.store %to_{first}, %{first}[] : memref<i8>
          memref.store %to_{second}, %{second}[] : memref<i8>
          return
        }}"""

    assert minimlir.compare(stores("a", "b"), stores("b", "a")).differs
