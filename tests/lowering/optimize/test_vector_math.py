"""`--approximate-math` keeps its bound and the special values, in any lane of any vector."""

import math
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import minimlir

BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "math_accuracy.py"
accuracy = SimpleNamespace(**runpy.run_path(str(BENCHMARK)))
each_function = pytest.mark.parametrize("name", accuracy.FUNCTIONS)
each_type = pytest.mark.parametrize("type", accuracy.TYPES)
SHAPED = """
func.func @apply(%in: memref<{shape}f32>, %out: memref<{shape}f32>) {{
  %c = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  %x = vector.transfer_read %in[{at}], %pad : memref<{shape}f32>, vector<{shape}f32>
  %y = math.{name} %x : vector<{shape}f32>
  vector.transfer_write %y, %out[{at}] : vector<{shape}f32>, memref<{shape}f32>
  return
}}
"""


def samples(type, size):
    return accuracy.samples(accuracy.TYPES[type], size, np.random.default_rng(1))


@each_function
@each_type
def test_error_is_within_two_ulp(name, type):
    if (name, type) == ("powf", "f64"):
        pytest.skip("it is the C library's")
    if type == "f64" and np.finfo(np.longdouble).nmant < 63:
        pytest.skip("long double is too narrow to be the reference")
    both = [accuracy.kernel(name, type, f"approximate-math{{fma={x}}}") for x in ("true", "false")]
    with np.errstate(all="ignore"):
        chunks = accuracy.hard_cases(accuracy.TYPES[type]), samples(type, 20_000)
    for error, at in accuracy.worst_errors(both, accuracy.reference(name, type), chunks):
        assert error <= (3 if name == "quick_tanh" else 2), at


def test_special_powers_are_exact():
    values = np.float32([0, 0.5, 1, 2, 3, 2.5, 1e-45, 2**24 - 1, 2**25, 3e38, np.inf, np.nan])
    x, y = (each.ravel() for each in np.meshgrid(*[np.concatenate([values, -values])] * 2))
    found = y.copy()
    accuracy.kernel("powf", "f32")(x, found)
    with np.errstate(all="ignore"):
        assert accuracy.ulp_errors(found, x.astype(float) ** y.astype(float)).max() <= 0.51


@pytest.mark.parametrize("name", [name for name in accuracy.FUNCTIONS if name != "powf"])
@each_type
def test_special_values_are_exact(name, type):
    inf, nan, tiny = np.inf, np.nan, np.finfo(accuracy.TYPES[type]).smallest_subnormal
    x = np.array([0.0, -0.0, inf, -inf, nan, -tiny], accuracy.TYPES[type])
    expected = {
        "exp": [1, 1, inf, 0, nan, 1],
        "log": [-inf, -inf, inf, nan, nan, nan],
        "tanh": [0, -0.0, 1, -1, nan, -tiny],
        "quick_tanh": [0, -0.0, 1, -1, nan, -tiny],
        "erf": [0, -0.0, 1, -1, nan, -tiny],
        "sin": [0, -0.0, nan, nan, nan, -tiny],
        "cos": [1, 1, nan, nan, nan, 1],
        "expm1": [0, -0.0, inf, -1, nan, -tiny],
        "log1p": [0, -0.0, inf, nan, nan, -tiny],
        "rsqrt": [inf, -inf, 0, nan, nan, nan],
    }[name]
    found = accuracy.run(accuracy.kernel(name, type), x)
    assert [*map(repr, found)] == [*map(repr, np.array(expected, x.dtype))]


@each_function
@each_type
def test_result_is_independent_of_width_and_neighbours(name, type):
    with np.errstate(all="ignore"):
        x = np.random.default_rng(2).permutation(samples(type, 4000))
    alone, together = (accuracy.run(accuracy.kernel(name, type, width=n), x) for n in (1, 16))
    np.testing.assert_array_equal(alone, together)


@pytest.mark.parametrize("name", ["log", "sin"])
@pytest.mark.parametrize("shape", [(), (3,), (2, 3)])
def test_any_shape(name, shape):
    x = np.resize(np.float32([1e30, 0.5, 3, 1e-40, 77]), shape)
    sizes, at = "".join(f"{size}x" for size in shape), ", ".join("%c" for _ in shape)
    module = minimlir.parse(SHAPED.format(name=name, shape=sizes, at=at))
    minimlir.run_passes(module, "approximate-math")
    out = np.empty_like(x)
    minimlir.compile(module, opt_level=1).apply(x, out)
    expected = accuracy.run(accuracy.kernel(name, "f32"), x.ravel())
    np.testing.assert_array_equal(out.ravel(), expected)


@pytest.mark.parametrize("type", ["f16", "bf16"])
@pytest.mark.parametrize("name", ["exp", "log", "tanh", "erf", "sin"])
def test_every_half_float_is_within_one_ulp(name, type):
    dtype = np.float16 if type == "f16" else pytest.importorskip("ml_dtypes").bfloat16
    text = f"""!t = tensor<65536x{type}>
    func.func @f(%x: !t) -> !t {{ %y = math.{name} %x : !t  return %y : !t }}"""
    f, x = minimlir.compile(text).f, np.arange(65536, dtype="u2").view(dtype)
    with np.errstate(all="ignore"):
        wide = x.astype("f8")
        expected = (getattr(np, name, None) or np.vectorize(math.erf))(wide).astype(dtype)
        got, is_nan = f(x), np.isnan(expected)
        assert (np.isnan(got) == is_nan).all()
    assert abs(got.view("u2").astype(int) - expected.view("u2"))[~is_nan].max() <= 1
    assert name == "sin" or f"math.{name}" not in f.inspect(x).mlir
