"""Vectors of elements that memory holds in its own way, and lanes that must not run."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import minimlir

LENGTHS = 0, 1, 31, 64, 203


def compiled(arguments, body):
    return minimlir.compile(f"""func.func @f({arguments}, %n: index) {{
      affine.for %i = 0 to %n {{ {body} }}
      return
    }}""").f


def test_booleans_select_the_bf16_elements_to_double():
    f = compiled(
        "%picks: memref<?xi1>, %x: memref<?xbf16>, %grew: memref<?xi1>",
        """%picked = affine.load %picks[%i] : memref<?xi1>
        scf.if %picked {
          %v = affine.load %x[%i] : memref<?xbf16>
          %twice = arith.addf %v, %v : bf16
          %greater = arith.cmpf ogt, %twice, %v : bf16
          affine.store %twice, %x[%i] : memref<?xbf16>
          affine.store %greater, %grew[%i] : memref<?xi1>
        }""",
    )
    random = np.random.default_rng(0)
    for n in LENGTHS:
        (picks, grew), numbers = random.random((2, 300)) < 0.5, random.integers(-99, 99, 300)
        x, runs = numbers.astype(bfloat16), picks & (np.arange(300) < n)
        expected = np.where(runs, 2 * numbers, numbers), np.where(runs, numbers > 0, grew)
        f(picks, x, grew, n)
        np.testing.assert_array_equal((x.astype(int), grew.view("u1")), expected)
    assert "vector.maskedstore" in f.inspect(picks, x, grew, n).mlir


def test_lanes_that_are_done_do_not_divide_by_zero():
    euclid = compiled(
        "%x: memref<?xi32>, %y: memref<?xi32>",
        """%zero = arith.constant 0 : i32
        %u = affine.load %x[%i] : memref<?xi32>
        %v = affine.load %y[%i] : memref<?xi32>
        %gcd:2 = scf.while (%a = %u, %b = %v) : (i32, i32) -> (i32, i32) {
          %goes_on = arith.cmpi ne, %b, %zero : i32
          scf.condition(%goes_on) %a, %b : i32, i32
        } do { ^body(%a: i32, %b: i32):
          %rest = arith.remsi %a, %b : i32
          scf.yield %b, %rest : i32, i32
        }
        affine.store %gcd#0, %x[%i] : memref<?xi32>""",
    )
    for n in LENGTHS:
        x, y = np.random.default_rng(n).integers(0, 50, (2, n), np.int32)
        expected = np.gcd(x, y)
        euclid(x, y, n)
        np.testing.assert_array_equal(x, expected)
    assert "vector.maskedstore" in euclid.inspect(x, y, n).mlir


@pytest.mark.parametrize("at", [0, 37, 99])
def test_the_first_assertion_to_fail_stops_the_loop_where_the_source_would(at):
    f = compiled(
        "%x: memref<?xi32>",
        """%v = affine.load %x[%i] : memref<?xi32>
        %low = arith.constant 0 : i32
        %high = arith.constant 9 : i32
        %above = arith.cmpi sgt, %v, %low : i32
        cf.assert %above, "too small"
        %below = arith.cmpi slt, %v, %high : i32
        cf.assert %below, "too large"
        affine.store %low, %x[%i] : memref<?xi32>""",
    )
    x = np.ones(101, np.int32)
    x[at : at + 2] = 10, -1
    expected = np.where(np.arange(101) < at, 0, x)
    with pytest.raises(minimlir.Error, match="too large"):
        f(x, 101)
    np.testing.assert_array_equal(x, expected)
    assert "vector.store" in f.inspect(x, 101).mlir
