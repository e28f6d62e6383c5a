"""Results that LLVM, left to itself, would let depend on the level of optimisation."""

import itertools

import numpy as np
import pytest
from ml_dtypes import bfloat16

import minimlir

DTYPES = {"f16": np.float16, "bf16": bfloat16, "f32": np.float32, "f64": np.float64}


def at_each_level(text):
    return [minimlir.compile(text, opt_level=level, threads=1).f for level in (0, 3)]


def mapped(type, steps):
    """Stores `steps[k]`, which computes %r from %v, in row k. `@` in a step is made unique."""
    body = "\n".join(
        f"{step}\naffine.store %r@, %y[{k}, %i] : !rows".replace("@", str(k))
        for k, step in enumerate(steps)
    )
    return f"""!t = {type}
      !rows = memref<{len(steps)}x?x!t>
      func.func @f(%x: memref<?x!t>, %y: !rows) {{
        %c0 = arith.constant 0 : index
        %n = memref.dim %x, %c0 : memref<?x!t>
        affine.for %i = 0 to %n {{
          %v = affine.load %x[%i] : memref<?x!t>
          {body}
        }}
        return
      }}"""


def rows_at_each_level(type, steps, x):
    results = np.zeros((2, len(steps), len(x)), DTYPES[type])
    for f, y in zip(at_each_level(mapped(type, steps)), results, strict=True):
        f(x.astype(y.dtype), y)
    return results.astype(np.float64)


@pytest.mark.parametrize("type", DTYPES)
def test_powers_with_a_constant(type):
    steps = [
        f"%k@ = arith.constant {k} : !t  %r@ = math.powf {operands} : !t"
        for k in (2.0, 0.5, -1.0, 10.0, 8.0)
        for operands in ("%v, %k@", "%k@, %v")
    ]
    steps += [
        f"%k@ = arith.constant {k} : i32  %r@ = math.fpowi %v, %k@ : !t, i32" for k in (7, -3)
    ]
    x = np.random.default_rng(0).uniform(0.5, 3, 20_000)
    slow, fast = rows_at_each_level(type, steps, x)
    np.testing.assert_array_equal(slow, fast)
    np.testing.assert_allclose(fast[0], x * x, rtol=0.02)


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_functions_of_a_constant(type):
    names = "acos asinh atan cbrt cosh erf erfc exp2 expm1 log10 log1p sinh tan tanh"
    numbers = np.random.default_rng(0).uniform(0, 1, 8)
    steps = [
        f"%k@ = arith.constant {k} : !t  %r@ = math.{name} %k@ : !t"
        for name, k in itertools.product(names.split(), numbers)
    ]
    np.testing.assert_array_equal(*rows_at_each_level(type, steps, np.zeros(1)))


def test_a_sine_beside_a_cosine_is_not_merged_with_it():
    text = """func.func @f(%x: f64) -> (f64, f64) {
      %s, %c = math.sincos %x : f64
      return %s, %c : f64, f64
    }"""
    slow, fast = at_each_level(text)
    for x in np.random.default_rng(0).uniform(0.8, 2.5, 20_000):
        assert slow(x) == fast(x)


def test_fastmath_keeps_its_liberty():
    steps = ["%k@ = arith.constant 2.0 : !t  %r@ = math.powf %v, %k@ fastmath<afn> : !t"]
    x = np.array([0.7117365814269023])  # glibc's `pow` rounds its square the other way.
    assert rows_at_each_level("f64", steps, x)[1] == x * x


def test_bf16_keeps_subnormals():
    steps = [
        "%r@ = arith.maxnumf %v, %v fastmath<nsz> : !t",
        "%k@ = arith.constant 0.0 : !t  %r@ = arith.maximumf %v, %k@ : !t",
        "%k@ = arith.constant 1.0 : !t  %r@ = arith.remf %v, %k@ : !t",
        "%r@ = math.tanh %v : !t",
        "%w@ = arith.addf %v, %v : !t  %r@ = arith.subf %w@, %v : !t",
    ]
    x = np.full(99, 1e-39, bfloat16)
    assert (rows_at_each_level("bf16", steps, x) == float(x[0])).all()


@pytest.mark.parametrize("kind", ["maxnumf", "minnumf"])
@pytest.mark.parametrize("type", DTYPES)
def test_extrema_order_zeros_and_skip_nans(kind, type):
    text = f"""!t = {type}
      func.func @f(%x: memref<77x!t>, %y: memref<3x!t>) {{
        %c0 = arith.constant 0 : index
        %c2 = arith.constant 2 : index
        %first = affine.load %x[0] : memref<77x!t>
        %looped = affine.for %i = 0 to 77 iter_args(%a = %first) -> !t {{
          %v = affine.load %x[%i] : memref<77x!t>
          %next = arith.{kind} %a, %v : !t
          affine.yield %next : !t
        }}
        affine.store %looped, %y[0] : memref<3x!t>
        %all = vector.load %x[%c0] : memref<77x!t>, vector<77x!t>
        %reduced = vector.reduction <{kind}>, %all : vector<77x!t> into !t
        affine.store %reduced, %y[1] : memref<3x!t>
        affine.for %i = 0 to 77 {{
          %v = affine.load %x[%i] : memref<77x!t>
          %old = memref.atomic_rmw {kind} %v, %y[%c2] : (!t, memref<3x!t>) -> !t
        }}
        return
      }}"""
    best = 0.0 if kind == "maxnumf" else -0.0
    others = -best, np.nan, np.copysign(5, -best)
    for f, other, at in itertools.product(at_each_level(text), others, (0, 3, 38, 76)):
        x, y = np.full(77, other, DTYPES[type]), np.full(3, np.nan, DTYPES[type])
        x[at] = best
        f(x, y)
        assert y.tobytes() == np.full_like(y, best).tobytes()


def test_any_nonzero_byte_is_true():
    text = """func.func @f(%x: memref<8xi1>, %y: memref<3x8xi8>) {
      %c0 = arith.constant 0 : index
      %c6 = arith.constant 6 : index
      %no = arith.constant false
      affine.for %i = 0 to 8 {
        %v = affine.load %x[%i] : memref<8xi1>
        %w = arith.extui %v : i1 to i8
        affine.store %w, %y[0, %i] : memref<3x8xi8>
      }
      %all = vector.load %x[%c0] : memref<8xi1>, vector<8xi1>
      %wide = arith.extui %all : vector<8xi1> to vector<8xi8>
      affine.vector_store %wide, %y[1, 0] : memref<3x8xi8>, vector<8xi8>
      %end = vector.transfer_read %x[%c6], %no : memref<8xi1>, vector<8xi1>
      %padded = arith.extui %end : vector<8xi1> to vector<8xi8>
      affine.vector_store %padded, %y[2, 0] : memref<3x8xi8>, vector<8xi8>
      return
    }"""
    x = np.array([0, 1, 2, 255, 0, 128, 254, 4], np.uint8)
    for f in at_each_level(text):
        f(x.view(bool), y := np.zeros((3, 8), np.int8))
        np.testing.assert_array_equal(y, [x != 0, x != 0, [1, 1, 0, 0, 0, 0, 0, 0]])


@pytest.mark.parametrize(("kind", "pick"), [("maximumf", max), ("minimumf", min)])
@pytest.mark.parametrize("type", ["f32", "f64"])
def test_scalar_extrema_order_zeros_and_keep_nans(kind, pick, type):
    text = f"""!m = memref<2x{type}>
      func.func @f(%x: !m) -> {type} {{
        %a = affine.load %x[0] : !m
        %b = affine.load %x[1] : !m
        %r = arith.{kind} %a, %b : {type}
        return %r : {type}
      }}"""
    sizes = [0.0, np.finfo(DTYPES[type]).smallest_subnormal, 1.5, np.inf, np.nan]
    pairs = [*itertools.product([*sizes, *(-size for size in sizes)], repeat=2)]
    for f, x in itertools.product(at_each_level(text), np.array(pairs, DTYPES[type])):
        expected = np.nan if np.isnan(x).any() else pick(x, key=lambda v: (v, np.copysign(1, v)))
        assert repr(float(f(x))) == repr(float(expected))
