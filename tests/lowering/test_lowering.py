"""Lowered arithmetic and copies, run against NumPy."""

import itertools
import math
import random
import subprocess

import numpy as np
import pytest

import minimlir


def mapping(body, *types):
    """Compiles `out[i] = body(%a, %b, ...)`. The last type is the result's, which is `%r`."""
    *inputs, output = types
    arguments = ", ".join(f"%m{k}: memref<?x{type}>" for k, type in enumerate(types))
    loads = "\n".join(
        f"%{'abc'[k]} = memref.load %m{k}[%i] : memref<?x{type}>" for k, type in enumerate(inputs)
    )
    return minimlir.compile(f"""
        func.func @f({arguments}) {{
          %c0 = arith.constant 0 : index
          %n = memref.dim %m0, %c0 : memref<?x{types[0]}>
          affine.for %i = 0 to %n {{
            {loads}
            {body}
            memref.store %r, %m{len(inputs)}[%i] : memref<?x{output}>
          }}
          return
        }}""").f


@pytest.mark.parametrize("name", ["acosh", "asinh", "cbrt", "erf", "erfc", "expm1", "log1p", "tan"])
def test_functions(name):
    x = np.array([1.0, 1.5, 3.25] + [1e-20] * (name != "acosh"))
    out = np.empty_like(x)
    mapping(f"%r = math.{name} %a : f64", "f64", "f64")(x, out)
    np.testing.assert_allclose(out, [*map(getattr(math, name), x)], rtol=1e-14)


def test_integer_power():
    pairs = [(a, b) for a in (-3, -1, 1, 2, 7) for b in (-3, -2, 0, 1, 5, 40)]
    bases, exponents = (np.array(column, np.int32) for column in zip(*pairs, strict=True))
    out = np.empty_like(bases)
    mapping("%r = math.ipowi %a, %b : i32", "i32", "i32", "i32")(bases, exponents, out)
    assert out.view(np.uint32).tolist() == [int(a**b) % 2**32 for a, b in pairs]


@pytest.mark.parametrize(("type", "odd"), [("int8", 127), ("int64", 2**60 + 1)])
def test_float_power_keeps_parity(type, odd):
    bases, exponents = np.array([-1.0, -2.0, 2.0]), np.array([odd, 3, -2], type)
    out, name = np.empty(3), type.replace("int", "i")
    mapping(f"%r = math.fpowi %a, %b : f64, {name}", "f64", name, "f64")(bases, exponents, out)
    assert out.tolist() == [-1, -8, 0.25]


def test_bf16_rounds_to_even_and_keeps_subnormals():
    cases = {
        0x3F808000: 0x3F80,
        0x3F818000: 0x3F82,
        0x3F808001: 0x3F81,
        0x00018000: 0x0002,
        0x7F7FFFFF: 0x7F80,
        0x7F800001: 0x7FC0,
    }
    out = np.empty(len(cases), np.int16)
    body = "%h = arith.truncf %a : f32 to bf16\n%r = arith.bitcast %h : bf16 to i16"
    mapping(body, "f32", "i16")(np.array([*cases], np.uint32).view(np.float32), out)
    assert out.tolist() == [*cases.values()]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("upward", [2050, -2048, 2052, 2**-24, np.inf, 2]),
        ("downward", [2048, -2050, 2050, 0, 65504, 2]),
        ("toward_zero", [2048, -2048, 2050, 0, 65504, 2]),
        ("to_nearest_away", [2050, -2050, 2050, 0, np.inf, 2]),
    ],
)
def test_rounding_modes(mode, expected):
    x, out = np.array([2049, -2049, 2050.5, 1e-30, 1e9, 2], np.float32), np.empty(6, np.float16)
    mapping(f"%r = arith.truncf %a {mode} : f32 to f16", "f32", "f16")(x, out)
    assert out.tolist() == expected


def test_vectors_of_several_dimensions():
    vector = "vector<2x3x4xf32>"
    compiled = minimlir.compile(f"""
        func.func @f(%bytes: memref<96xi8>) {{
          %c0 = arith.constant 0 : index
          %m = memref.view %bytes[%c0][] : memref<96xi8> to memref<{vector}>
          %x = memref.load %m[] {{alignment = 4}} : memref<{vector}>
          %limit = arith.constant dense<10.0> : {vector}
          %is_small = arith.cmpf olt, %x, %limit : {vector}
          %root = math.cbrt %x : {vector}
          %sin, %cos = math.sincos %x : {vector}
          %r = arith.select %is_small, %root, %cos : vector<2x3x4xi1>, {vector}
          memref.store %r, %m[] {{alignment = 4}} : memref<{vector}>
          return
        }}""")
    x = np.arange(24, dtype=np.float32)
    expected = np.where(x < 10, np.cbrt(x), np.cos(x))
    compiled.f(x.view(np.int8))
    np.testing.assert_allclose(x, expected, rtol=1e-6)


def random_view(rng, shape):
    """An array of this shape inside a larger one, and a type that may say less about it."""
    if rng.random() < 0.3:
        base = view = np.zeros(shape, np.int32)
        layout = ""
    else:
        order = rng.sample(range(len(shape)), len(shape)) if rng.random() < 0.4 else None
        steps = [rng.choice([1, 1, 1, 2, -1]) for _ in shape]
        padded = [
            n * abs(step) + rng.choice([0, 0, 2]) for n, step in zip(shape, steps, strict=True)
        ]
        base = np.zeros([padded[d] for d in order] if order else padded, np.int32)
        view = base.transpose(np.argsort(order)) if order else base
        view = view[tuple(slice(None, None, step) for step in steps)][tuple(map(slice, shape))]
        strides = (rng.choice([str(stride // 4)] * 3 + ["?"]) for stride in view.strides)
        layout = f", strided<[{', '.join(strides)}], offset: ?>"
    sizes = "".join(rng.choice([f"{n}x", f"{n}x", "?x"]) for n in shape)
    return base, view, f"memref<{sizes}i32{layout}>"


def test_copies_between_random_layouts():
    rng = random.Random(1)
    shapes = [[rng.choice([1, 2, 3, 17]) for _ in range(rng.randint(1, 4))] for _ in range(60)]
    pairs = [(random_view(rng, shape), random_view(rng, shape)) for shape in shapes]
    compiled = minimlir.compile(
        "".join(
            f"func.func @f{k}(%a: {a}, %b: {b}) {{ memref.copy %a, %b : {a} to {b}\nreturn }}\n"
            for k, ((*_, a), (*_, b)) in enumerate(pairs)
        ),
        opt_level=1,
    )
    for k, ((_, source, a), (base, target, b)) in enumerate(pairs):
        source[...] = np.fromiter(itertools.count(1), np.int32, source.size).reshape(source.shape)
        compiled[f"f{k}"](source, target)
        assert np.array_equal(source, target), (a, b)
        assert np.count_nonzero(base) == source.size, (a, b)


@pytest.mark.parametrize("allocation", ["alloc", "alloca"])
def test_a_size_that_would_wrap_to_zero_stops_the_program(allocation):
    program = f"""
        func.func @main() {{
          %n = arith.constant {2**32} : index
          %m = memref.{allocation}(%n, %n) : memref<?x?xf32>
          return
        }}"""
    done = subprocess.run(
        ["minimlir-run", "-", "-O0"], input=program, capture_output=True, text=True, check=False
    )
    assert done.returncode
    assert ("stack overflow" if allocation == "alloca" else "out of memory") in done.stderr


def test_a_narrow_index_is_refused():
    with pytest.raises(minimlir.Error, match="index-bitwidth cannot be 32"):
        minimlir.run_passes(minimlir.parse(""), "finalize-memref-to-llvm{index-bitwidth=32}")


def test_what_would_abort_llvm_when_unoptimised():
    compiled = minimlir.compile(
        """
        func.func @sign(%x: f32) -> f32 {
          %two = arith.constant 2.0 : bf16
          %short = arith.truncf %x : f32 to bf16
          %flipped = arith.negf %short : bf16
          %signed = math.copysign %two, %flipped : bf16
          %r = arith.extf %signed : bf16 to f32
          return %r : f32
        }
        func.func @least(%x: f32) -> i32 {
          %zero = arith.constant 0 : i7
          %whole = arith.fptoui %x : f32 to i7
          %least = arith.minui %zero, %whole : i7
          %r = arith.extui %least : i7 to i32
          return %r : i32
        }""",
        opt_level=0,
    )
    assert (compiled.sign(5.0), compiled.least(5.0)) == (-2, 0)
