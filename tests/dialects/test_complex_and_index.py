"""Complex ops compute what NumPy does, and index ops what Python does."""

import itertools
import operator

import numpy as np
import pytest

import minimlir
from minimlir.interpreter import Machine
from minimlir.interpreter.values import Complex

PARTS = [0.0, -0.0, 1e-9, 0.3, -1.0, 2.5, -50.0, np.inf, -np.inf]
UNARY = {
    name: getattr(np, name)
    for name in ["conj", "cos", "exp", "log", "sin", "sqrt", "tan", "tanh", "abs", "angle"]
}
UNARY |= {"neg": np.negative, "re": np.real, "im": np.imag}
# NumPy's own infinities and zeros follow no standard in these.
FINITE = {
    "expm1": np.expm1,
    "log1p": lambda z: np.where(abs(z) < 1e-6, z - z * z / 2, np.log1p(z)),
    "rsqrt": lambda z: 1 / np.sqrt(z),
    "sign": lambda z: z / abs(z),
    "pow": np.power,
    "atan2": lambda y, x: -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y)),
}
BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
BINARY |= {"eq": np.equal, "neq": np.not_equal}


def program(name, part, arity):
    z = f"complex<{part}>"
    out = part if name in ("abs", "angle", "re", "im") else "i1" if "eq" in name else z
    operands = ", ".join(["%a", "%b"][:arity])
    return f"""
    func.func @one(%a: {z}, %b: {z}) -> {out} {{
      %r = complex.{name} {operands} : {z}
      return %r : {out}
    }}
    func.func @all(%x: memref<?x{z}>, %y: memref<?x{z}>, %o: memref<?x{out}>) {{
      linalg.map ins(%x, %y : memref<?x{z}>, memref<?x{z}>) outs(%o : memref<?x{out}>)
        (%a: {z}, %b: {z}, %old: {out}) {{
          %r = func.call @one(%a, %b) : ({z}, {z}) -> {out}
          linalg.yield %r : {out}
        }}
      return
    }}"""


@pytest.mark.parametrize("part, dtype", [("f32", np.complex64), ("f64", np.complex128)])
@pytest.mark.parametrize("name", UNARY | BINARY | FINITE)
@np.errstate(all="ignore")
def test_complex_op_matches_numpy(name, part, dtype):
    arity = 2 if name in (*BINARY, "pow", "atan2") else 1
    parts = PARTS[2:6] if name in FINITE else PARTS
    x = np.array([complex(*pair) for pair in itertools.product(parts, parts)], dtype)
    x, y = (each.ravel() for each in np.meshgrid(x, x if arity == 2 else x[:1]))
    want = (UNARY | BINARY | FINITE)[name](*(each.astype(complex) for each in (x, y)[:arity]))
    want = want.astype({"c": dtype, "f": x.real.dtype, "b": bool}[want.dtype.kind])
    module = minimlir.parse(program(name, part, arity))
    compiled = np.zeros_like(want)
    minimlir.compile(module).all(x, y, compiled)
    machine, step = Machine(module), 1 + len(x) // 300
    pairs = (
        [Complex(z.real, z.imag) for z in map(complex, pair)]
        for pair in zip(x[::step], y[::step], strict=True)
    )
    results = (machine.call("one", pair)[0] for pair in pairs)
    interpreted = np.array(
        [complex(z.real, z.imag) if isinstance(z, Complex) else z for z in results]
    )
    for got, at in (
        (compiled, slice(None)),
        (interpreted.astype(want.dtype), slice(None, None, step)),
    ):
        for a, b, found, expected in zip(x[at], y[at], got, want[at], strict=True):
            assert agree(complex(found), complex(expected), np.finfo(dtype).eps, name, a), (a, b)


def agree(found, expected, eps, name, operand):
    if np.isnan(expected):
        return np.isnan(found)
    if name in FINITE:
        return abs(found - expected) <= 32 * eps * (abs(expected) + (name == "atan2"))
    has_signs = np.isfinite(
        operand.imag if name in ("exp", "tanh") else operand.real if name == "tan" else 0
    )
    size = abs(expected) if np.isfinite(expected) else 0
    return all(
        (a == b or abs(a - b) <= 8 * eps * size)
        and (a or b or not has_signs or np.signbit(a) == np.signbit(b))
        for a, b in ((found.real, expected.real), (found.imag, expected.imag))
    )


@pytest.mark.parametrize("checked", [False, True])
def test_complex_matmul(checked):
    type = "memref<?x?xcomplex<f32>>"
    f = minimlir.compile(
        f"""func.func @f(%a: {type}, %b: {type}, %c: {type}) {{
          linalg.matmul ins(%a, %b : {type}, {type}) outs(%c : {type})
          return
        }}""",
        checked=checked,
    ).f
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 70, 140)).astype("f").view(np.complex64)
    f(a, b, c := np.zeros_like(a))
    assert (c == a @ b).all()


def test_complex_bitcast_constant_and_integer_power():
    f = minimlir.compile("""
    func.func @f(%z: complex<f32>, %n: i32) -> (i64, complex<f32>, complex<f32>) {
      %bits = complex.bitcast %z : complex<f32> to i64
      %back = complex.bitcast %bits : i64 to complex<f32>
      %c = complex.constant [1.0 : f32, -2.0 : f32] : complex<f32>
      %power = complex.powi %c, %n : complex<f32>, i32
      return %bits, %back, %power : i64, complex<f32>, complex<f32>
    }""").f
    assert f(-1.5 + 2j, 3) == (
        np.array([-1.5 + 2j], np.complex64).view(np.int64)[0],
        -1.5 + 2j,
        -11 + 2j,
    )


SIGNED = {
    **{
        name: getattr(operator, f"__{name}__") for name in ["add", "sub", "mul", "and", "or", "xor"]
    },
    "divs": lambda a, b: int(a / b),
    "rems": lambda a, b: a - b * int(a / b),
    "floordivs": operator.floordiv,
    "ceildivs": lambda a, b: -(-a // b),
    "maxs": max,
    "mins": min,
    "shrs": operator.rshift,
    "shl": operator.lshift,
}
UNSIGNED = {"divu": operator.floordiv, "remu": operator.mod, "ceildivu": SIGNED["ceildivs"]}
UNSIGNED |= {"maxu": max, "minu": min, "shru": operator.rshift}


@pytest.mark.parametrize("a, b", [(-7, 2), (7, 3)])
def test_index_ops_run_and_fold_as_python_computes(a, b):
    exact = [f(a, b) for f in SIGNED.values()] + [f(a % 2**64, b) for f in UNSIGNED.values()]
    want = [(x + 2**63) % 2**64 - 2**63 for x in exact]
    names = [*SIGNED, *UNSIGNED]
    types = ", ".join(["index"] * len(names))
    body = "\n".join(f"%{name} = index.{name} %a, %b" for name in names)
    body += f"\nreturn {', '.join('%' + name for name in names)} : {types}"
    module = minimlir.parse(f"""
      func.func @f(%a: index, %b: index) -> ({types}) {{ {body} }}
      func.func @g() -> ({types}) {{ %a = index.constant {a}\n%b = index.constant {b}\n{body} }}""")
    assert Machine(module).call("f", [a, b]) == want
    assert [*minimlir.compile(module).f(a, b)] == want
    minimlir.run_passes(module, "canonicalize")
    assert [value.as_int for value in module.walk()[-1].operands] == want


def test_checked_mode_sees_an_index_division():
    text = "func.func @f(%a: index) -> index {\n %q = index.divs %a, %a\n return %q : index }"
    with pytest.raises(minimlir.Error, match=r":2:.*division of 0 by zero"):
        minimlir.compile(text, checked=True).f(0)
