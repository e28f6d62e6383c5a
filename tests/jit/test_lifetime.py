"""What is dropped is freed, and what is still in use is not."""

import gc
import sys
import weakref
from collections import Counter

import numpy as np
import pytest
from memory_use import MANY, allocated

import minimlir
from minimlir.ir import Op
from minimlir.jit.engine import LLVMModules, compile_object
from minimlir.jit.runtime.loader import LoadedCode

TEXT = """
memref.global "private" constant @table : memref<2xi32> = dense<[{0}, 2]>
memref.global "private" @state : memref<2xi32> = dense<[{0}, 3]>
func.func @arrays(%x: memref<2xi32>)
    -> (memref<2xi32>, memref<2xi32>, memref<2xi32>, memref<2xi32>) {{
  %fresh = memref.alloc() : memref<2xi32>
  memref.copy %x, %fresh : memref<2xi32> to memref<2xi32>
  %table = memref.get_global @table : memref<2xi32>
  %state = memref.get_global @state : memref<2xi32>
  return %x, %fresh, %table, %state : memref<2xi32>, memref<2xi32>, memref<2xi32>, memref<2xi32>
}}
func.func @first(%x: memref<2xi32>) -> i32 {{
  %c0 = arith.constant 0 : index
  %first = memref.load %x[%c0] : memref<2xi32>
  return %first : i32
}}
"""


def use(number):
    library = minimlir.compile(TEXT.format(number))
    assert library.first(np.int32([4, 5])) == 4
    return weakref.ref(library), library.arrays(np.int32([4, 5]))


def census():
    gc.collect()
    return Counter(
        type(each) for each in gc.get_objects() if issubclass(type(each), Op | LoadedCode)
    )


def test_dropped_libraries_leave_no_ir_and_no_code():
    use(0)
    before = census()
    for number in range(1, 4):
        use(number)
    assert not census() - before


def test_llvm_keeps_next_to_nothing_of_a_module():
    def in_use_after(modules):
        for number in range(modules):
            text = f"define i32 @f() {{ ret i32 {number} }}"
            LoadedCode(compile_object(LLVMModules([text], ["f"]), 2), {})
        return allocated()

    before = in_use_after(64)
    assert (in_use_after(256) - before) / 256 < 400  # A pass builder for each would leave 1,500.


def test_a_function_that_is_not_to_be_optimised_compiles_in_silence(capfd):
    text = "define i32 @f() noinline optnone { ret i32 0 }"
    for level in 3, 2, 3:
        assert compile_object(LLVMModules([text], ["f"]), level).image
    assert capfd.readouterr() == ("", "")


def test_arrays_outlive_their_library():
    library, arrays = use(7)
    gc.collect()
    assert library() is None
    use(8)  # It would take over any memory that had been freed.
    assert [each.tolist() for each in arrays] == [[4, 5], [4, 5], [7, 2], [7, 3]]


@pytest.mark.parametrize("name", ["first", "arrays"])
def test_calls_keep_nothing(name):
    function, data = minimlir.compile(TEXT.format(0))[name], np.int32([1000, 5])

    def counts():
        for _ in range(500):
            function(data)
        gc.collect()
        return sys.getrefcount(data), sys.getallocatedblocks()

    (references, blocks), (later_references, later_blocks) = counts(), counts()
    assert later_references == references
    assert later_blocks - blocks < 100


def test_a_fresh_buffer_is_freed_with_its_last_view():
    text = """func.func @f(%n: index) -> memref<?xi8> {
      %m = memref.alloc(%n) : memref<?xi8>  return %m : memref<?xi8> }"""
    f = minimlir.compile(text).f
    f(1)
    before = allocated()
    view = f(MANY)[::-1]
    assert allocated() - before >= MANY
    del view
    assert allocated() - before < MANY / 2
