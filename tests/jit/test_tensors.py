"""Tensors at the boundary with Python and C."""

import pickle

import numpy as np
import pytest

import minimlir
from minimlir.jit.header import c_header

PROGRAM = """
func.func @bump(%x: tensor<?x?xf32>, %i: index) -> (tensor<?x?xf32>, tensor<?x?xf32>) {
  %one = arith.constant 1.0 : f32
  %y = tensor.insert %one into %x[%i, %i] : tensor<?x?xf32>
  return %y, %x : tensor<?x?xf32>, tensor<?x?xf32>
}
func.func @pick(%x: tensor<?xf32>, %i: index) -> f32 {
  %v = tensor.extract %x[%i] : tensor<?xf32>
  return %v : f32
}
func.func @unused(%x: tensor<?xf32>, %i: index) {
  %v = tensor.extract %x[%i] : tensor<?xf32>
  return
}
func.func @take(%x: tensor<?xf32>, %i: index) -> tensor<2xf32> {
  %v = tensor.extract_slice %x[%i] [2] [1] : tensor<?xf32> to tensor<2xf32>
  return %v : tensor<2xf32>
}
func.func @put(%x: tensor<?xf32>, %n: index) -> tensor<8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %v = tensor.insert_slice %x into %zeros[0] [%n] [1] : tensor<?xf32> into tensor<8xf32>
  return %v : tensor<8xf32>
}
"""
SQUARE = np.arange(16, dtype=np.float32).reshape(4, 4)
ROW = SQUARE[1]


@pytest.fixture(scope="module")
def library():
    return minimlir.compile(PROGRAM)


@pytest.fixture(scope="module")
def checked():
    return minimlir.compile(PROGRAM, checked=True)


@pytest.mark.parametrize("x", [SQUARE, SQUARE.T, SQUARE[::-1, ::2], np.broadcast_to(ROW, (4, 4))])
def test_an_argument_has_any_strides_and_results_are_new(library, x):
    before, expected = x.copy(), x.copy()
    expected[1, 1] = 1
    changed, same = library.bump(x, 1)
    assert (changed == expected).all() and (same == before).all() and (x == before).all()
    assert not np.shares_memory(same, x) and not np.shares_memory(same, changed)
    assert same.flags.writeable


def test_the_dispatcher_takes_turns_with_the_copying_path(library):
    assert [library.pick(x, 1) for x in (ROW, ROW, ROW[::-1], ROW[::2], ROW)] == [5, 5, 6, 6, 5]


def test_messages_name_tensor_types(library):
    assert "pick(x: tensor<?xf32>, i: index) -> f32" in repr(library.pick)
    with pytest.raises(TypeError, match=r"%x: tensor<\?xf32>\): expected dtype float32"):
        library.pick(np.zeros(3), 0)


def test_a_library_pickles(library):
    data = pickle.dumps(library)
    assert pickle.loads(data).take(ROW, 1).tolist() == [5, 6]


def test_inspect_explains_the_copies_of_its_function(library):
    assert any(":4:" in each and "cop" in each for each in library.bump.inspect(SQUARE, 0).remarks)
    assert not library.pick.inspect(ROW, 0).remarks


@pytest.mark.parametrize(
    ("name", "argument", "message"),
    [
        ("pick", 4, ":8:8: error: index 4 is out of bounds for dimension 0 of size 4"),
        ("unused", -1, ":12:8: error: index -1 is out of bounds"),
        ("take", 3, ":16:8: error: slice last index 4 is out of bounds"),
        ("put", 9, ":21:8: error: slice last index 8 is out of bounds"),
        ("put", 3, ":21:8: error: the source does not fit"),
    ],
)
def test_checked_mode_blames_the_tensor_op(checked, name, argument, message):
    with pytest.raises(minimlir.Error, match=message):
        checked[name](ROW, argument)


def test_a_call_leaks_nothing(checked, capfd):
    assert checked.bump(SQUARE, 0)[0][0, 0] == 1 and checked.put(ROW, 4)[3] == 7
    assert not capfd.readouterr().err


MIXED = """
func.func @mixed(%m: memref<4xf32>, %t: tensor<4xf32>) -> (memref<4xf32>, f32) {
  %c0 = arith.constant 0 : index
  %own = memref.alloc() : memref<1xf32>
  %twice = arith.addf %t, %t : tensor<4xf32>
  %v = tensor.extract %twice[%c0] : tensor<4xf32>
  memref.store %v, %own[%c0] : memref<1xf32>
  return %m, %v : memref<4xf32>, f32
}
"""


def test_a_mixed_program_looks_after_its_own_memrefs(capfd):
    buffer = ROW.copy()
    same, value = minimlir.compile(MIXED, checked=True).mixed(buffer, ROW)
    assert np.shares_memory(same, buffer) and value == 8
    leaks = [line for line in capfd.readouterr().err.splitlines() if "leak" in line]
    assert len(leaks) == 1 and ":4:" in leaks[0]


def test_the_header_names_tensor_types():
    header = c_header(minimlir.parse(PROGRAM))
    assert "/* (tensor<?xf32>, index) -> f32\n" in header
    assert "float _mlir_ciface_pick(minimlir_memref_1d_f32 * /* x */" in header


def test_python_implements_a_function_on_tensors():
    text = """
    func.func private @sorted(tensor<4xf32>) -> tensor<4xf32>
    func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = call @sorted(%x) : (tensor<4xf32>) -> tensor<4xf32>
      %z = arith.addf %x, %y : tensor<4xf32>
      return %z : tensor<4xf32>
    }"""
    library = minimlir.compile(text, externals={"sorted": np.sort})
    assert library.main(ROW[::-1]).tolist() == [11] * 4


SNAPSHOT = """
func.func private @clear(%m: memref<f32>) {{
  %zero = arith.constant 0.0 : f32
  memref.store %zero, %m[] : memref<f32>
  return
}}
func.func @f(%m: memref<f32>, %alias: memref<f32>, %x: f32) -> f32 {{
  %t = bufferization.to_tensor %m : memref<f32> to tensor<f32>
  {}
  %y = tensor.extract %t[] : tensor<f32>
  return %y : f32
}}""".format


@pytest.mark.parametrize(
    "change",
    [
        "memref.store %x, %m[] : memref<f32>",
        "memref.store %x, %alias[] : memref<f32>",
        "affine.for %i = 0 to 2 { memref.store %x, %m[] : memref<f32> }",
        "cf.br ^next ^next: memref.store %x, %m[] : memref<f32>",
        "call @clear(%m) : (memref<f32>) -> ()",
    ],
)
def test_a_tensor_keeps_its_value_when_its_buffer_changes(change):
    m = np.array(7, np.float32)
    assert minimlir.compile(SNAPSHOT(change)).f(m, m, 0.0) == 7
    assert m == 0


def test_a_tensor_outlives_its_buffer_and_is_copied_only_then():
    text = """func.func @f(%x: f32) -> f32 {{
      %m = memref.alloc() : memref<f32>
      memref.store %x, %m[] : memref<f32>
      %t = bufferization.to_tensor %m : memref<f32> to tensor<f32>
      {}
      %y = tensor.extract %t[] : tensor<f32>
      return %y : f32 }}""".format
    assert minimlir.compile(text("memref.dealloc %m : memref<f32>"), checked=True).f(7.0) == 7
    minimlir.run_passes(kept := minimlir.parse(text("")), "one-shot-bufferize")
    assert "memref.copy" not in str(kept)
