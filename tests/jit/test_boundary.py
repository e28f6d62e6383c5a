"""Arguments: what `minimlir.compile`'s functions accept from Python, and what they refuse."""

import math
import threading
from fractions import Fraction
from functools import cache

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import minimlir

ANY = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
MATRIX = np.arange(12, dtype=np.float32).reshape(3, 4)


@cache
def identity(type):
    text = f"func.func @f(%data: {type}) -> {type} {{ return %data : {type} }}"
    return minimlir.compile(text, opt_level=0).f


@pytest.fixture(scope="module")
def copy():
    return minimlir.compile(f"""func.func @copy(%source: {ANY}, %target: {ANY}) {{
      memref.copy %source, %target : {ANY} to {ANY}
      return
    }}""").copy


@pytest.mark.parametrize(
    "view",
    [MATRIX, MATRIX.T, MATRIX[::-1, ::-2], MATRIX[:0], np.broadcast_to(MATRIX[1], (5, 4))],
    ids=["plain", "transposed", "reversed", "empty", "broadcast"],
)
def test_any_strides_are_read_and_written_in_place(copy, view):
    target = np.zeros(view.shape[::-1], np.float32).T[::-1]
    assert copy(view, target) is None
    np.testing.assert_array_equal(target, view)


@pytest.mark.parametrize(
    ("type", "array"),
    [
        ("memref<?x?xf32>", as_strided(MATRIX, (1, 4), (3, 4))),
        ("memref<4x1xf32>", MATRIX[1:2].T),
        ("memref<?x?xf32>", MATRIX[:0, ::-2]),
        ("memref<?x?xf32>", MATRIX[1:]),
        ("memref<?x?xf32, strided<[1, ?]>>", MATRIX.T),
        ("memref<2x2xf32, strided<[4, 1], offset: 5>>", MATRIX[1:, 1:3]),
        ("memref<4xf32, strided<[-1], offset: 3>>", MATRIX[0, ::-1]),
        ("memref<3x4xf32, affine_map<(i, j) -> (i * 4 + j)>>", MATRIX),
        ("memref<3x4xf32, 1>", MATRIX),
        ("memref<f32>", MATRIX[1, 2, ...]),
        ("memref<*xf32>", MATRIX.T[::-1]),
        ("memref<*xf32>", MATRIX[1, 2, ...]),
        ("memref<?xi8>", np.array([200], np.uint8)),
        ("memref<?xi8>", np.array([-3], np.int8)),
        ("memref<?xi1>", np.array([True, False])),
        ("memref<?xindex>", np.array([7], np.longlong)),
        ("memref<?xf16>", np.array([1.5], np.float16)),
        ("memref<?xbf16>", np.array([1.5], ml_dtypes.bfloat16)),
        ("memref<?xcomplex<f32>>", np.array([1 + 2j], np.complex64)),
    ],
)
def test_fitting_array_comes_back_as_itself(type, array):
    f = identity(type)
    result = f(f(array))
    np.testing.assert_array_equal(result, array, strict=True)
    assert np.shares_memory(result, array) or not array.size


@pytest.mark.parametrize(
    ("type", "value", "error", "message"),
    [
        (ANY, [[1.0]], TypeError, "expected an array .* got list"),
        (ANY, np.zeros((1, 1)), TypeError, "expected dtype float32, got float64"),
        ("memref<?xi8>", np.zeros(1, bool), TypeError, "expected dtype int8 or uint8, got bool"),
        (ANY, MATRIX.astype(MATRIX.dtype.newbyteorder()), TypeError, "native byte order"),
        (ANY, MATRIX[0], ValueError, r"expected rank 2, got rank 1 with shape \(4,\)"),
        ("memref<4x1xf32>", MATRIX[:, :1], ValueError, "dimension 0 has size 3, not 4"),
        ("memref<?x?xf32>", MATRIX[:, :2], ValueError, "dimension 0 has stride 4, not 2"),
        ("memref<?x?xf32>", MATRIX[:, ::-1], ValueError, "dimension 1 has stride -1, not 1"),
        ("memref<2x2xf32, strided<[4, 1], offset: 5>>", MATRIX[:2, 1:3], ValueError, "is 1, not 5"),
        (ANY, np.zeros((1, 9), np.uint8)[:, 1:].view(np.float32), ValueError, "alignment of 4"),
        (ANY, as_strided(MATRIX, (2, 2), (16, 6)), ValueError, "6 bytes, not a multiple of 4"),
        ("i8", 256, ValueError, "256 is outside the range -128 to 255"),
        ("i8", -129, ValueError, "-129 is outside the range"),
        ("i1", 2, ValueError, "2 is outside the range 0 to 1"),
        ("index", 2**63, ValueError, "outside the range"),
        ("index", 1.0, TypeError, "expected an integer, got float"),
        ("f32", 1e39, ValueError, "too large for f32"),
        ("f64", 10**400, ValueError, "too large for f64"),
        ("f32", "1", TypeError, "expected a real number, got str"),
        ("f32", 1j, TypeError, "expected a real number, got complex"),
    ],
)
def test_misfit_is_refused_by_name(type, value, error, message):
    with pytest.raises(error, match=rf"f\(\) argument 0 \(%data: .*\): .*{message}"):
        identity(type)(value)


@pytest.mark.parametrize(
    ("type", "value", "result"),
    [
        ("i1", np.True_, True),
        ("i8", 255, -1),
        ("i8", np.int64(-128), -128),
        ("i7", -5, -5),
        ("i128", -(2**100), -(2**100)),
        ("index", np.uint8(3), 3),
        ("f16", 0.1, float(np.float16(0.1))),
        ("bf16", ml_dtypes.bfloat16(1.5), 1.5),
        ("f32", 3, 3.0),
        ("f32", -np.inf, -np.inf),
        ("f64", np.array(0.1), 0.1),
        ("complex<f32>", 1 - 2j, 1 - 2j),
    ],
)
def test_scalars(type, value, result):
    returned = identity(type)(value)
    assert (returned, returned.__class__) == (result, result.__class__)


def test_wrong_count_lists_the_arguments(copy):
    with pytest.raises(TypeError, match=r"takes 2 arguments, got 1; .*%source.*%target"):
        copy(MATRIX)


def test_functions_by_name():
    library = minimlir.compile(r"""
      func.func @"odd.name \22é\FF"() -> i32 { %c = arith.constant 7 : i32  return %c : i32 }
      func.func @lanes(%v: vector<4xf32>) { return }
      func.func private @hidden() { return }
    """)
    assert [*library] == ['odd.name "é\udcff', "lanes"]
    assert library['odd.name "é\udcff']() == 7
    assert not hasattr(library, "hidden")
    with pytest.raises(KeyError, match="did you mean 'lanes'"):
        library["lane"]
    with pytest.raises(minimlir.Error, match=r":3:7: error: @lanes .* vector<4xf32>"):
        library["lanes"]


def test_compiling_leaves_the_module_alone():
    module = minimlir.parse('func.func @f(%c: i1) { cf.assert %c, "no"  return }')
    before = str(module)
    minimlir.compile(module)
    assert str(module) == before


def test_files_compile(tmp_path):
    path = tmp_path / "program.mlir"
    with pytest.raises(minimlir.Error, match=r"cannot read .*program\.mlir"):
        minimlir.compile(path)
    path.write_text("func.func @f() { return }")
    assert [*minimlir.compile(path)] == [*minimlir.compile(str(path))] == ["f"]
    with pytest.raises(ValueError, match="opt_level"):
        minimlir.compile(path, opt_level=4)


def test_calls_release_the_gil():
    """The call announces itself, and then spins until Python answers."""
    wait = minimlir.compile("""func.func @wait(%started: memref<i32>, %done: memref<i32>) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      memref.atomic_rmw assign %one, %started[] : (i32, memref<i32>) -> i32
      cf.br ^spin
    ^spin:
      %flag = memref.atomic_rmw assign %zero, %done[] : (i32, memref<i32>) -> i32
      %set = arith.cmpi eq, %flag, %one : i32
      cf.cond_br %set, ^end, ^spin
    ^end:
      return
    }""").wait
    started, done = np.zeros((), np.int32), np.zeros((), np.int32)
    thread = threading.Thread(target=wait, args=(started, done))
    thread.start()
    while not started:
        pass
    done[()] = 1
    thread.join()
    assert not done


@pytest.mark.parametrize("name", ["erf", "tanh"])
def test_a_function_may_be_named_after_the_math_that_it_uses(name):
    library = minimlir.compile(
        f"""
      func.func @{name}(%x: f64) -> f64 {{
        %y = math.{name} %x : f64
        %z = arith.negf %y : f64
        return %z : f64
      }}
      func.func @caller(%x: f64) -> f64 {{
        %y = call @{name}(%x) : (f64) -> f64
        return %y : f64
      }}""",
        opt_level=0,
    )
    assert library[name](0.5) == library.caller(0.5) == pytest.approx(-getattr(math, name)(0.5))


def test_a_finite_number_never_becomes_infinite():
    function = minimlir.compile("func.func @f(%x: f64) { return }").f
    for number in Fraction(10**400, 3), 10**400:
        with pytest.raises(ValueError, match="too large for f64"):
            function(number)


def test_only_a_module_compiles():
    (function,) = minimlir.parse("func.func @f() { return }").children()
    with pytest.raises(TypeError, match=r"expected a module, got a 'func\.func' op"):
        minimlir.compile(function)
