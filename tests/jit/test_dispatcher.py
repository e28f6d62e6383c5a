"""Which calls run no Python, and what the native dispatcher assumes."""

import pickle

import numpy as np
import pytest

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
