"""`fastmath=True` reorders and fuses sums over loops, approximates functions, and does no more."""

import re

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo

import minimlir

DTYPES = {"f16": np.float16, "bf16": bfloat16, "f32": np.float32, "f64": np.float64}
EXACT = {
    "%r = arith.divf %x, %y : !t": np.divide,
    "%k = arith.constant 41.0 : !t  %r = arith.divf %x, %k : !t": lambda x, y: x / x.dtype.type(41),
    "%r = math.sqrt %x : !t": lambda x, y: np.sqrt(x),
    "%s = arith.addf %x, %y : !t  %r = arith.subf %s, %y : !t": lambda x, y: (x + y) - y,
    "%p = arith.mulf %x, %y : !t  %q = arith.mulf %y, %x : !t  %r = arith.subf %p, %q : !t": (
        lambda x, y: x * y - y * x
    ),
}
CLOSE = {
    f"%r = math.{name} %x : !t": lambda x, y, name=name: getattr(np, name)(x)
    for name in ["exp", "expm1", "log", "log1p", "tanh", "sin", "cos"]
}
CLOSE["%r = math.rsqrt %x : !t"] = lambda x, y: 1 / np.sqrt(x)
CLOSE["%r = math.powf %x, %y : !t"] = np.power
CLOSE |= {
    f"%k = arith.constant {k} : !t  %r = math.powf %x, %k : !t": (
        lambda x, y, k=k: x ** np.full_like(x, k)
    )
    for k in (-2.0, -0.5, 0.5, 3.0, 31.0)
}


def elementwise(type, steps):
    """@all is vectorised, and @one is not. Each step computes %r from %x and %y, for its row."""
    arguments = "%a: memref<?x!t>, %b: memref<?x!t>, %out: memref<?x?x!t>, %n: index"
    body = "\n".join(
        f"scf.execute_region {{ {step}\n affine.store %r, %out[{row}, INDEX] : memref<?x?x!t>"
        " scf.yield }"
        for row, step in enumerate(steps)
    )
    loads = "%x = affine.load %a[INDEX] : memref<?x!t>  %y = affine.load %b[INDEX] : memref<?x!t>"
    loop, one = (f"{loads}\n{body}".replace("INDEX", index) for index in ("%i", "symbol(%n)"))
    return f"""!t = {type}
      func.func @all({arguments}) {{ affine.for %i = 0 to %n {{ {loop} }} return }}
      func.func @one({arguments}) {{ {one} return }}"""


@pytest.mark.parametrize("type", DTYPES)
@np.errstate(all="ignore")
def test_special_values_stay_right_in_scalars_and_vectors(type):
    dtype, limits = DTYPES[type], finfo(DTYPES[type])
    sizes = [0, limits.smallest_subnormal, limits.tiny, 0.3, 1, 1.1, 41, 384, limits.max, np.inf]
    values = np.array([np.nan, *map(float, sizes), *(-float(each) for each in sizes)]).astype(dtype)
    x, y = (each.flatten() for each in np.meshgrid(values, values))
    library = minimlir.compile(elementwise(type, EXACT | CLOSE), fastmath=True, threads=1)
    vectors, scalars = np.zeros((2, len(EXACT | CLOSE), len(x)), dtype)
    library.all(x, y, vectors, len(x))
    for index in range(len(x)):
        library.one(x, y, scalars, index)
    np.testing.assert_array_equal(vectors.astype(float), scalars.astype(float))
    rows = dict(zip(EXACT | CLOSE, vectors.astype(float), strict=True))
    for step, exact in EXACT.items():
        np.testing.assert_array_equal(rows[step], exact(x, y).astype(float), step)
    for step, close in CLOSE.items():
        want = close(x.astype(float), y.astype(float)).astype(dtype).astype(float)
        tolerance = 3 * float(limits.eps), float(limits.smallest_subnormal)
        np.testing.assert_allclose(rows[step], want, *tolerance, err_msg=step)


def test_a_softmax_of_large_products_subtracts_its_own_maximum():
    softmax = minimlir.compile(
        """!t = tensor<4x21xf32>
        func.func @f(%x: !t) -> !t {
          %big = arith.constant dense<3.3e10> : !t
          %scaled = arith.mulf %x, %big : !t
          %r = linalg.softmax dimension(1) ins(%scaled : !t) outs(%x : !t) -> !t
          return %r : !t
        }""",
        fastmath=True,
    ).f
    x = np.random.default_rng(0).standard_normal((4, 21), np.float32)
    x[0, 1:] = -np.inf
    np.testing.assert_array_equal(softmax(x), x == x.max(1, keepdims=True))


def test_a_compensated_sum_keeps_its_digits():
    kahan = minimlir.compile(
        """func.func @f(%x: memref<1000xf32>, %first: f32) -> f32 {
          %zero = arith.constant 0.0 : f32
          %r:2 = affine.for %i = 0 to 1000 iter_args(%sum = %first, %lost = %zero) -> (f32, f32) {
            %v = affine.load %x[%i] : memref<1000xf32>
            %term = arith.subf %v, %lost : f32
            %new = arith.addf %sum, %term : f32
            %added = arith.subf %new, %sum : f32
            %error = arith.subf %added, %term : f32
            affine.yield %new, %error : f32, f32
          }
          return %r#0 : f32
        }""",
        fastmath=True,
    ).f
    assert kahan(np.ones(1000, np.float32), 2.0**25) == 2**25 + 1000


@pytest.mark.parametrize(
    ("op", "shapes"),
    [
        ("matmul", [(32, 32)] * 3),
        ("conv_2d", [(34, 34), (3, 3), (32, 32)]),
        ("dot", [(999,), (999,), ()]),
    ],
)
def test_sums_of_products_are_vectorised_and_fused(op, shapes):
    a, b, c = (f"memref<{''.join(f'{n}x' for n in shape)}f32>" for shape in shapes)
    text = f"""func.func @f(%a: {a}, %b: {b}, %c: {c}) {{
      linalg.{op} ins(%a, %b : {a}, {b}) outs(%c : {c})
      return
    }}"""
    arrays = [np.ones(shape, np.float32) for shape in shapes]
    llvm = minimlir.compile(text, fastmath=True).f.inspect(*arrays).llvm
    assert re.search(r"fmul contract <\d+ x float>", llvm)
    assert re.search(
        r"fadd contract <\d+ x float>|reassoc contract float @llvm.vector.reduce", llvm
    )


def test_a_product_with_another_user_is_rounded_before_it_is_summed():
    f = minimlir.compile(
        """!t = tensor<64x2xf32>
        func.func @f(%x: !t) -> (tensor<64xf32>, !t) {
          %big = arith.constant 3.3e10 : f32
          %zero = arith.constant dense<0.0> : tensor<64xf32>
          %e = tensor.empty() : !t
          %p = linalg.map ins(%x : !t) outs(%e : !t) (%a: f32, %old: f32) {
            %scaled = arith.mulf %a, %big : f32
            linalg.yield %scaled : f32
          }
          %s = linalg.reduce { arith.addf } ins(%p : !t) outs(%zero : tensor<64xf32>)
            dimensions = [1]
          %n = linalg.negf ins(%p : !t) outs(%e : !t) -> !t
          return %s, %n : tensor<64xf32>, !t
        }""",
        fastmath=True,
    ).f
    x = np.random.default_rng(0).random((64, 1), np.float32) * np.float32([1, -1])
    assert not f(x)[0].any()
