"""Functions with no body, as Python callables and in shared libraries."""

import shutil
import subprocess

import numpy as np
import pytest

import minimlir

VISIT = """
!row = memref<?xf32, strided<[?], offset: ?>>
func.func private @visit(!row, f16, i8) -> (f64, i1)
func.func @f(%x: !row, %half: f16) -> (f64, i1) {
  %small = arith.constant -3 : i8
  %r:2 = call @visit(%x, %half, %small) : (!row, f16, i8) -> (f64, i1)
  %zero = arith.constant 0 : index
  %mark = arith.constant 7.0 : f32
  memref.store %mark, %x[%zero] : !row
  return %r#0, %r#1 : f64, i1
}
"""
STEP = """
func.func private @step(i64) -> i64
func.func @f(%x: i64) -> i64 {
  %y = call @step(%x) : (i64) -> i64
  return %y : i64
}
"""


@pytest.mark.parametrize("options", [{"opt_level": 0}, {}, {"checked": True}])
def test_arrays_and_scalars_arrive(options):
    def visit(row, half, small):
        row *= 2
        return row.sum() + half + small, True

    data = np.arange(6, dtype="f")
    f = minimlir.compile(VISIT, externals={"visit": visit}, **options).f
    assert f(data[::-2], 0.5) == (15.5, True)
    assert data.tolist() == [0, 2, 2, 6, 4, 7]


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_ends_the_call(kind):
    raised = [kind("mine")]

    def visit(row, half, small):
        if raised:
            raise raised.pop()
        return 1.0, False

    f, data = minimlir.compile(VISIT, externals={"visit": visit}).f, np.zeros(1, "f")
    with pytest.raises(kind, match="mine"):
        f(data, 0.0)
    assert data[0] == 0
    assert f(data, 0.0) == (1.0, False)


def test_a_callable_may_call_compiled_code():
    def step(n):
        if n == 0:
            return 0
        raise LookupError(n, f(n - 1))

    f = minimlir.compile(STEP, externals={"step": step}).f
    with pytest.raises(LookupError, match="1, 0"):
        f(3)


def test_a_returned_array_is_the_programs_own():
    text = """
    func.func private @flip(memref<*xi32>) -> memref<?x?xi32> attributes {llvm.emit_c_interface}
    func.func private @note()
    func.func @f(%x: memref<*xi32>) -> memref<?x?xi32> {
      %first = call @flip(%x) : (memref<*xi32>) -> memref<?x?xi32>
      memref.dealloc %first : memref<?x?xi32>
      call @note() : () -> ()
      %second = call @flip(%x) : (memref<*xi32>) -> memref<?x?xi32>
      return %second : memref<?x?xi32>
    }"""
    notes, data = [], np.arange(6, dtype="i").reshape(2, 3)
    externals = {"flip": np.transpose, "note": lambda: notes.append(1)}
    for checked in False, True:
        flipped = minimlir.compile(text, externals=externals, checked=checked).f(data)
        assert flipped.tolist() == data.T.tolist()
        assert not np.shares_memory(flipped, data)
    assert notes == [1, 1]


@pytest.mark.parametrize(
    ("returned", "message"),
    [(None, "@visit must return 2 results, got None"), (("1", 1), "result 0 .* a real number")],
)
def test_wrong_results(returned, message):
    f = minimlir.compile(VISIT, externals={"visit": lambda *_: returned}).f
    with pytest.raises(TypeError, match=message):
        f(np.zeros(1, "f"), 0.0)


def test_wrong_externals():
    with pytest.raises(minimlir.Error, match=r"'stepp' is not a func\.func without a body.*step"):
        minimlir.compile(STEP, externals={"stepp": abs})
    with pytest.raises(TypeError, match="not a callable"):
        minimlir.compile(STEP, externals={"step": 3})
    with pytest.raises(minimlir.Error, match="cannot be implemented in Python"):
        minimlir.compile("func.func private @g(vector<4xf32>)", externals={"g": print})


def test_shared_libraries(tmp_path):
    if not shutil.which("cc"):
        pytest.skip("cc is not installed")
    (tmp_path / "step.c").write_text("long long step(long long x) { return 3 * x + 1; }")
    subprocess.run(["cc", "-shared", "-fPIC", "step.c", "-o", "step.so"], cwd=tmp_path, check=True)
    assert minimlir.compile(STEP, libraries=[tmp_path / "step.so"]).f(7) == 22
    with pytest.raises(minimlir.Error, match="@step is not defined"):
        minimlir.compile(STEP)
    with pytest.raises(minimlir.Error, match=r"cannot load the shared library .*absent\.so"):
        minimlir.compile(STEP, libraries=[tmp_path / "absent.so"])
