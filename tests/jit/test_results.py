"""Returned memrefs: who owns their memory, and for how long."""

import gc
import weakref

import numpy as np
import pytest

import minimlir
from minimlir.jit.runtime.faults import owner_of

PROGRAM = """
!m = memref<4xi32>
!tail = memref<2xi32, strided<[1], offset: 2>>
memref.global "private" @variable : !m = dense<[1, 2, 3, 4]>
memref.global "private" constant @table : !m = dense<[5, 6, 7, 8]>
memref.global "private" @slot : memref<!m> = uninitialized

func.func @copy(%a: !m) -> (!m, i1, !tail, memref<*xi32>, f64) {
  %new = memref.alloc() {alignment = 256} : !m
  memref.copy %a, %new : !m to !m
  %tail = memref.subview %new[2] [2] [1] : !m to !tail
  %unranked = memref.cast %new : !m to memref<*xi32>
  %yes = arith.constant true
  %half = arith.constant 0.5 : f64
  return %new, %yes, %tail, %unranked, %half : !m, i1, !tail, memref<*xi32>, f64
}
func.func @tail_of(%first: i1, %a: !m, %b: !m) -> !tail {
  %chosen = arith.select %first, %a, %b : !m
  %tail = memref.subview %chosen[2] [2] [1] : !m to !tail
  return %tail : !tail
}
func.func @globals() -> (!m, !tail) {
  %variable = memref.get_global @variable : !m
  %table = memref.get_global @table : !m
  %tail = memref.subview %table[2] [2] [1] : !m to !tail
  return %variable, %tail : !m, !tail
}
func.func @remember() -> !m {
  %new = memref.alloc() : !m
  %slot = memref.get_global @slot : memref<!m>
  memref.store %new, %slot[] : memref<!m>
  return %new : !m
}
func.func @grow(%a: !m) -> memref<8xi32> {
  %grown = memref.realloc %a : !m to memref<8xi32>
  return %grown : memref<8xi32>
}
func.func @make(%size: index) -> memref<?xi32> {
  %new = memref.alloc(%size) : memref<?xi32>
  return %new : memref<?xi32>
}
func.func @dangling() -> !m {
  %local = memref.alloca() : !m
  return %local : !m
}
"""


@pytest.fixture(scope="module")
def library():
    return minimlir.compile(PROGRAM)


@pytest.fixture
def freed(monkeypatch):
    """The addresses that Python has freed."""
    addresses = []

    class Owner:
        def __init__(self, address):
            self.memory = owner_of(address)
            weakref.finalize(self, addresses.append, address)

    for module in "caller", "runtime.heap":
        monkeypatch.setattr(f"minimlir.jit.{module}.owner_of", Owner)
    return addresses


def numbers():
    return np.arange(4, dtype=np.int32)


def test_fresh_buffer_is_freed_once_with_its_last_view(library, freed):
    whole, flag, tail, unranked, half = library.copy(numbers())
    assert (flag, half) == (True, 0.5)
    assert whole.tolist() == unranked.tolist() == [0, 1, 2, 3]
    assert whole.ctypes.data % 256 == 0
    whole[3] = 9
    assert len(freed) == 1  # The unranked result's descriptor.
    del whole, unranked
    assert (tail.tolist(), len(freed)) == ([2, 9], 1)
    del tail
    assert len(freed) == 2


def test_view_keeps_only_its_argument_alive(library, freed):
    a, b = numbers(), numbers() + 10
    alive = [weakref.ref(a), weakref.ref(b)]
    tail = library.tail_of(False, a, b)
    del a, b
    assert [ref() is not None for ref in alive] == [False, True]
    assert tail.tolist() == [12, 13]
    del tail
    assert alive[1]() is None
    assert not freed


def test_view_is_as_writable_as_its_argument(library):
    frozen, writable = numbers(), numbers()
    frozen.flags.writeable = False
    library.tail_of(False, frozen, writable)[0] = 7
    assert writable[2] == 7
    with pytest.raises(ValueError, match="read-only"):
        library.tail_of(True, frozen, writable)[0] = 7


def test_view_of_a_global_keeps_the_code_alive(freed):
    library = minimlir.compile(PROGRAM, opt_level=0)
    library.globals()[0][0] = 9
    variable, table = library.globals()
    del library
    gc.collect()
    assert (variable.tolist(), table.tolist()) == ([9, 2, 3, 4], [7, 8])
    assert not table.flags.writeable
    assert not freed


def test_buffer_that_the_program_keeps_is_not_freed(library, freed):
    library.remember()
    assert not freed


def test_numpys_memory_is_never_freed(library):
    array = numbers()
    assert library.grow(array)[:4].tolist() == array.tolist() == [0, 1, 2, 3]


def test_empty_result(library, freed):
    assert library.make(0).shape == (0,)
    assert len(freed) == 1


@pytest.mark.parametrize("size", [2**58, -1])
def test_failed_allocation_is_an_error(library, size):
    with pytest.raises(minimlir.Error, match=r":\d+:\d+: error: out of memory for memref<\?xi32>"):
        library.make(size)


def test_stack_memory_is_not_returned(library):
    with pytest.raises(minimlir.Error, match="@dangling returns stack memory"):
        library.dangling()


def test_one_element_may_have_a_stride_too_long_to_count_in_bytes():
    far = f"memref<1xf32, strided<[{2**62 + 1}]>>"
    first = minimlir.compile(f"""func.func @f(%m: memref<4xf32>) -> {far} {{
      %view = memref.subview %m[0] [1] [{2**62 + 1}] : memref<4xf32> to {far}
      return %view : {far}
    }}""").f
    assert first(np.float32([7, 8, 9, 10])).tolist() == [7]
