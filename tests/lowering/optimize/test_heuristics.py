"""Each heuristic fires on random programs, passes over their near misses, and changes no result."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from interpreted import raw
from loop_nests import SIDE, Divergent, Kernel

import minimlir
from minimlir.interpreter import AssertionFailed, Machine
from minimlir.interpreter.memory import allocate
from minimlir.interpreter.values import from_bits, to_bits
from minimlir.ir import SymbolTable, verify
from minimlir.ir.diagnostics import reporting_to
from minimlir.lowering import pipelines
from minimlir.rewrite.passes import unwatched

REMARKS = {
    "chain": ["fused", "shrank"],
    "sweep": ["skewed .* of %i"],
    "time_steps": ["skewed .* of %t"],
    "long_row": ["skewed .* of %t", "shuffles neighbours"],
    "stencil": ["shuffles neighbours"],
    "pivot": ["split"],
    "product": ["interchanged", "distributed", "packed panels", "register tile", r"jammed[^,]*$"],
    "tiled_product": ["undid the tiling"],
    "column": ["vectorised the reduction"],
    "branches": ["vectorised .* masks"],
    "escape": ["vectorised .* masks"],
    "search": ["vectorised the search"],
    "recurrence": ["carried the last", "vectorised the outer"],
    "lookup": ["moved assertions", "vectorised .* assertions"],
}
TYPES = {"f32": np.float32, "f64": np.float64, "i32": np.int32}
EXTENTS = [(13, 10, 3), (6, 19, 2), (9, 7, 10), (14, 8, 1), (5, 6, 9)]


def outcome(failure, cells, bits, element):
    """The assertion that failed, and the cells that no longer have their `bits`."""
    return failure and re.search(r"not below \d+", str(failure))[0], {
        (n, at): "NaN" if value != value else to_bits(value, element)
        for n, matrix in enumerate(cells)
        for at, value in matrix.items()
        if to_bits(value, element) != bits[n][at]
    }


def element_of(module):
    return SymbolTable(module)["f"].function_type.inputs[0].element


def interpreted(module, numbers, extents):
    """Each cell starts as its one of the `numbers`."""
    bits, element, failure = raw(numbers).reshape(3, -1).tolist(), element_of(module), None
    matrices = [allocate(element, (SIDE, SIDE), "heap") for _ in bits]
    for matrix, cells in zip(matrices, bits, strict=True):
        matrix.buffer.initial = lambda at, cells=cells: from_bits(cells[at], element)
    try:
        Machine(module).call("f", [*matrices, *extents])
    except AssertionFailed as error:
        failure = error
    return outcome(failure, [matrix.buffer.cells for matrix in matrices], bits, element)


def compiled(module, numbers, extents):
    matrices, element, failure = numbers.copy(), element_of(module), None
    try:
        minimlir.compile(module, threads=1).f(*matrices, *extents)
    except minimlir.Error as error:
        failure = error
    old, new = (raw(each).reshape(3, -1) for each in (numbers, matrices))
    cells = [
        {at: from_bits(int(y[at]), element) for at in np.flatnonzero(x != y).tolist()}
        for x, y in zip(old, new, strict=True)
    ]
    return outcome(failure, cells, old, element)


def remarks_of_checked(family, seed, watch=unwatched, compiles=False):
    is_divergent, remarks = family in Divergent.FAMILIES, []
    kernel = (Divergent if is_divergent else Kernel)(family, seed)
    before, after = minimlir.parse(kernel.text), minimlir.parse(kernel.text)
    with reporting_to(lambda remark: remarks.extend(remark.message.split("; "))):
        bits = 512 if "shuffles neighbours" in REMARKS[family] else 128
        options = {"vector_bits": bits, "registers": 8, "threads": False, "remarks": True}
        pipelines.run("optimize", after, watch, **options)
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
    return remarks


@pytest.mark.parametrize("family", Kernel.FAMILIES + Divergent.FAMILIES)
def test_heuristics_fire_and_keep_the_result(family):
    is_divergent = family in Divergent.FAMILIES
    seeds, counts = range(12 if family == "product" or is_divergent else 6), Counter()
    compiles = is_divergent or family in ("long_row", "stencil")
    for seed in seeds:
        remarks = remarks_of_checked(family, seed, compiles=compiles and seed < 2)
        counts.update(x for x in REMARKS[family] if any(re.search(x, each) for each in remarks))
    for words in REMARKS[family]:
        assert counts[words] >= 2, counts


def optimized_for_wide_vectors(text):
    module, remarks = minimlir.parse(text), []
    with reporting_to(lambda remark: remarks.append(remark.message)):
        minimlir.run_passes(module, "optimize{vector-bits=512 registers=32 threads=false remarks}")
    return minimlir.compile(module, opt_level=0).f, "; ".join(remarks)


@pytest.mark.parametrize("length", [1, 8, 9, 1025, 2060])
def test_a_sum_over_neighbours_keeps_its_order_from_stretch_to_stretch(length):
    f, remarks = optimized_for_wide_vectors("""func.func @f(%x: memref<?xf64>, %n: index) -> f64 {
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
    assert "shuffles neighbours" in remarks
    assert f(x, length) == np.cumsum([0, *(x[1:] / x[:-1])])[-1]


def test_a_copy_beside_a_serial_loop_is_left_to_llvm():
    f, remarks = optimized_for_wide_vectors("""
    func.func @f(%x: memref<?xf64> {llvm.noalias}, %y: memref<?xf64> {llvm.noalias}, %n: index) {
      affine.for %k = 0 to %n {
        %first = affine.load %x[0] : memref<?xf64>
        %total = affine.for %i = 0 to %n iter_args(%sum = %first) -> f64 {
          %term = affine.load %y[%i] : memref<?xf64>
          %next = arith.addf %sum, %term : f64
          affine.yield %next : f64
        }
        affine.store %total, %x[%k] : memref<?xf64>
        affine.for %i = 0 to %n {
          %each = affine.load %x[%i] : memref<?xf64>
          affine.store %each, %y[%i] : memref<?xf64>
        }
      }
      return
    }""")
    x, y = np.arange(1.0, 12), np.ones(11)
    expected, last = x.copy(), y.copy()
    for k in range(11):
        expected[k] = expected[0] + last.sum()
        last = expected.copy()
    f(x, y, 11)
    assert "it only copies" in remarks
    assert x.tolist() == y.tolist() == expected.tolist()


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
    remarks = []
    with reporting_to(lambda remark: remarks.append(remark.message)):
        minimlir.run_passes(after := before.clone(), "optimize{threads=false remarks}")
    assert "with its assertions" in remarks[0]
    assert minimlir.compare(before, after)
