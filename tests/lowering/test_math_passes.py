"""The passes that expand, fuse and widen float ops keep what NumPy computes."""

import numpy as np
import pytest

import minimlir

TYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64}
SPECIAL = [0, 0.5, 1, 1.5, 2, 2.5, 3, 0.49999997, 0.49999999999999994, 1 + 1e-7, 1 - 1e-7, 89.2]
SPECIAL += [710.3, 1023.5, 1074, 2**23 + 1, 2**52 + 1, 1e300, 1e-310, np.inf, np.nan]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def samples(dtype):
    rng = np.random.default_rng(0)
    sizes = np.concatenate([SPECIAL, 10 ** rng.uniform(-20, 20, 200), rng.uniform(0, 4, 300)])
    return np.concatenate([sizes, -sizes]).astype(dtype)


def apply(passes, body, types, *arrays):
    """Gives `%r` for each `%a`, `%b` and `%c`, and the text after `passes`."""
    names = "abc"[: len(arrays)]
    pairs = list(zip(names, types.split(), strict=True))
    buffer = f"memref<?x{pairs[0][1]}>"
    module = minimlir.parse(f"""
      func.func @f({"".join(f"%{n}s: memref<?x{t}>, " for n, t in pairs)} %out: {buffer}) {{
        %zero = arith.constant 0 : index
        %n = memref.dim %out, %zero : {buffer}
        affine.for %i = 0 to %n {{
          {" ".join(f"%{n} = affine.load %{n}s[%i] : memref<?x{t}>" for n, t in pairs)}
          {body}
          affine.store %r, %out[%i] : {buffer}
        }}
        return
      }}""")
    minimlir.run_passes(module, passes)
    out = np.empty_like(arrays[0])
    minimlir.compile(module).f(*arrays, out)
    return out, str(module)


def expanded(name, body, types, *arrays):
    out, text = apply("math-expand-ops", body, types, *arrays)
    assert f"math.{name} " not in text
    return out


def assert_close(got, exact, ulps):
    want = exact.astype(got.dtype)
    is_same = (got == want) | (np.isnan(got) & np.isnan(want))
    is_near = is_same | (abs(got - exact) <= ulps * np.spacing(abs(want)).astype(exact.dtype))
    is_right = is_near & (np.isnan(want) | (np.signbit(got) == np.signbit(want)))
    assert is_right.all(), (np.flatnonzero(~is_right), got[~is_right], want[~is_right])


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("name", ["sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "tan", "exp2"])
def test_expanded_functions(name, type):
    x = samples(TYPES[type])
    exact = getattr(np, name.replace("a", "arc", name[0] == "a"))(x.astype(np.longdouble))
    got = expanded(name, f"%r = math.{name} %a : {type}", type, x)
    assert_close(got, exact, 4 if type == "f64" else 1)


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("ceil", np.ceil),
        ("roundeven", np.rint),
        ("round", lambda x: np.copysign(np.trunc(abs(x)) + (abs(x) % 1 >= 0.5), x)),
        ("rsqrt", lambda x: 1 / np.sqrt(x)),
    ],
)
def test_exact_expansions(name, function, type):
    x = samples(TYPES[type])
    assert_close(expanded(name, f"%r = math.{name} %a : {type}", type, x), function(x), 0)


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_expanded_powers(type):
    x = samples(TYPES[type])
    bases, exponents = (each.ravel() for each in np.meshgrid(x, [*x[:21], *-x[:21]]))
    exact = bases.astype(np.longdouble) ** exponents
    growth = np.nan_to_num(abs(np.log2(abs(exact))), posinf=0) * (type == "f64")
    got = expanded("powf", f"%r = math.powf %a, %b : {type}", f"{type} {type}", bases, exponents)
    assert_close(got, exact, 1 + 2 * growth)


def test_expanded_integer_powers():
    whole = [0, 1, -1, 2, 7, -30, 2**62, 2**62 + 1, -(2**62) - 1]
    x, n = (each.ravel() for each in np.meshgrid(samples(np.float32), whole))
    size = abs(x).astype(np.float64) ** n
    got = expanded("fpowi", "%r = math.fpowi %a, %b : f32, i64", "f32 i64", x, n)
    assert_close(got, np.where(n % 2, np.copysign(size, x), size), 1)


@pytest.mark.parametrize("n", [0, 1, -1, 6, -13, 2.5])
def test_expanded_constant_powers(n):
    x, body = samples(np.float32), f"%e = arith.constant {n:.1f} : f32 %r = math.powf %a, %e : f32"
    assert_close(expanded("powf", body, "f32", x), x.astype(np.float64) ** n, 1)


def test_expanded_ops_of_three_operands():
    a, b, c = (np.random.default_rng(n).permutation(samples(np.float32)) for n in range(3))
    got = expanded("fma", "%r = math.fma %a, %b, %c : f32", "f32 f32 f32", a, b, c)
    assert_close(got, a.astype(np.float64) * b + c, 0.5)
    got = expanded("clampf", "%r = math.clampf %a to [%b, %c] : f32", "f32 f32 f32", a, b, c)
    np.testing.assert_array_equal(got, np.maximum(np.minimum(a, c), b))


@pytest.mark.parametrize("width", [1, 2, 5, 32, 63])
def test_expanded_leading_zeros(width):
    numbers = [n for k in range(width) for n in (2**k - 1, 2**k, 2 ** (k + 1) - 1)]
    body = f"""%x = arith.trunci %a : i64 to i{width}  %z = math.ctlz %x : i{width}
      %r = arith.extui %z : i{width} to i64"""
    got = expanded("ctlz", body, "i64", np.array(numbers))
    assert got.tolist() == [width - n.bit_length() for n in numbers]


def test_an_uplifted_product_is_not_rounded():
    a = np.random.default_rng(0).uniform(1, 2, 100).astype(np.float32)
    body = """%p = arith.mulf %a, %a fastmath<contract> : f32
      %r = arith.addf %b, %p fastmath<contract> : f32"""
    got, _ = apply("math-uplift-to-fma", body, "f32 f32", a, -(a * a))
    assert_close(got, a.astype(np.float64) * a - a * a, 0)


@pytest.mark.parametrize("target", ["f32", "f64"])
def test_extended_ops_round_at_each_step(target):
    a, b = (np.random.default_rng(n).permutation(samples(np.float16)) for n in range(2))
    passes = f"""arith-emulate-unsupported-floats{{source-types=f16 target-type={target}}},
      math-extend-to-supported-types{{target-type={target}}}, canonicalize"""
    body = """%p = arith.mulf %a, %b : f16  %s = arith.addf %p, %a : f16
      %q = math.sqrt %s : f16  %r = arith.divf %q, %b : f16"""
    got, text = apply(passes, body, "f16 f16", a, b)
    assert text.count("arith.truncf") == 4
    assert_close(got, np.sqrt(a * b + a) / b, 0)
