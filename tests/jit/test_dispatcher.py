"""Which calls run no Python, and what the native dispatcher assumes."""

import pickle
import sys

import numpy as np
import pytest
from memory_use import MANY, allocated

import minimlir
from minimlir.jit import object_layouts
from minimlir.jit.caller import Caller

FIRST = """func.func @first(%x: memref<?xi64>) -> i64 {
  %zero = arith.constant 0 : index
  %v = memref.load %x[%zero] : memref<?xi64>
  return %v : i64
}"""


@pytest.fixture
def first():
    function = minimlir.compile(FIRST).first
    function(np.arange(2))
    return function


@pytest.mark.parametrize(
    "dtype", ["int64", "uint64", "longlong", "ulonglong", np.dtype("i8", metadata={"unit": "m"})]
)
def test_an_equal_dtype_runs_no_python(first, monkeypatch, dtype):
    monkeypatch.delattr(Caller, "_pack")
    array = np.array([5, 6], dtype)
    assert first(array) == first(pickle.loads(pickle.dumps(array))) == 5


@pytest.mark.parametrize("dtype", [">i8", "f8", "m8[s]", "i4", "O", "S8", [("x", "i8")]])
def test_a_dtype_that_is_only_alike_is_refused(first, dtype):
    with pytest.raises(TypeError, match="expected"):
        first(np.zeros(2, dtype))


def test_unknown_layouts_leave_calls_to_python(monkeypatch):
    assert object_layouts.are_as_assumed()
    monkeypatch.setattr(object_layouts, "are_as_assumed", object_layouts.are_as_assumed.__wrapped__)
    monkeypatch.setattr(object_layouts, "WRITEABLE", 0x200)
    with pytest.warns(RuntimeWarning, match="slower"):
        first = minimlir.compile(FIRST).first
    assert isinstance(first.__call__, Caller)
    assert first(np.arange(3, 5)) == 3


def filler(element="f32"):
    return minimlir.compile(f"""func.func @f(%n: index, %v: {element}) -> tensor<?x3x{element}> {{
      %empty = tensor.empty(%n) : tensor<?x3x{element}>
      %full = linalg.fill ins(%v : {element}) outs(%empty : tensor<?x3x{element}>)
          -> tensor<?x3x{element}>
      return %full : tensor<?x3x{element}>
    }}""").f


@pytest.mark.parametrize("element", ["f32", "f64", "i8", "i64"])
def test_a_fresh_result_runs_no_python(monkeypatch, element):
    fill = filler(element)
    expected = fill(5, 7 if element[0] == "i" else 7.0)
    monkeypatch.delattr(Caller, "_results")
    found = fill(5, expected[0, 0])
    np.testing.assert_array_equal(found, expected, strict=True)
    assert found.flags.writeable and found.flags.c_contiguous and found.flags.aligned


def test_a_fresh_result_lives_as_long_as_its_views_and_no_longer():
    fill = filler()
    fill(1, 0.0)
    before, references = allocated(), sys.getrefcount(np.dtype("f4"))
    row = fill(MANY, 2.0)[-1]
    assert allocated() - before > MANY and row.tolist() == [2, 2, 2]
    del row
    after, references_left = allocated(), sys.getrefcount(np.dtype("f4"))
    assert after - before < MANY and references_left == references


def test_an_empty_or_a_faulty_result_is_left_to_python():
    make = minimlir.compile("""func.func @f(%n: index) -> memref<?x?xf32> {
      %new = memref.alloc(%n, %n) : memref<?x?xf32>
      return %new : memref<?x?xf32>
    }""").f
    assert make(2).shape == (2, 2) and make(0).shape == (0, 0)
    with pytest.raises(minimlir.Error, match=r"negative|out of memory"):
        make(-1)


def test_several_tensors_are_wrapped_without_python(monkeypatch):
    both = minimlir.compile("""
    func.func @both(%x: tensor<?xf32>, %n: index) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
      %part = tensor.extract_slice %x[0] [%n] [1] : tensor<?xf32> to tensor<?xf32>
      return %x, %x, %part : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
    }""").both
    x = np.arange(1000, dtype="f4")
    both(x, 1)
    assert [each.size for each in both(x, 0)] == [1000, 1000, 0]
    monkeypatch.delattr(Caller, "_results")
    first, second, part = both(x, 2)
    assert first.tolist() == second.tolist() == x.tolist() and part.tolist() == [0, 1]
    assert not np.shares_memory(first, second)
    before = allocated()
    for _ in range(MANY // x.nbytes * 2):
        both(x, 2)
    assert allocated() - before < MANY
