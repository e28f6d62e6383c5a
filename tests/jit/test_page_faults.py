"""Calls reuse the memory of earlier ones, and keep little more than they needed at once."""

import gc
import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from memory_use import MANY, held

import minimlir

TEXT = """
!m = memref<?xi8>
func.func @f(%n: index, %x: i8) -> !m {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i8
  %counts = memref.alloc(%n) : !m
  linalg.fill ins(%zero : i8) outs(%counts : !m)
  %at = arith.index_cast %x : i8 to index
  memref.store %x, %counts[%at] : !m
  %result = memref.alloc(%n) : !m
  linalg.add ins(%counts, %counts : !m, !m) outs(%result : !m)
  memref.dealloc %counts : !m
  return %result : !m
}"""
LARGE = 40 << 20  # glibc maps so much afresh, whatever it has seen before.


def faults():
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


@pytest.mark.parametrize("checked", [False, True])
def test_a_steady_state_has_no_page_faults(checked):
    f = minimlir.compile(TEXT, checked=checked).f
    gc.collect()  # Another library's end would empty the cache.
    for _ in range(3):
        before = faults()
        for size in LARGE, LARGE // 3, LARGE + 5:
            f(size, 1)
    assert faults() - before < 100


def test_nor_has_a_result_of_fixed_size():
    text = f"""!t = tensor<{LARGE}xi8>
    func.func @f(%x: !t) -> !t {{ %y = arith.addi %x, %x : !t  return %y : !t }}"""
    f, x = minimlir.compile(text).f, np.ones(LARGE, "i1")
    gc.collect()
    for _ in range(2):
        before = faults()
        f(x)
    assert faults() - before < 100


def test_what_is_kept_is_bounded_and_goes_with_the_library():
    f = minimlir.compile(TEXT).f
    f(9, 1)
    before = held()
    results = [f(size, 1) for size in range(MANY // 8, MANY, MANY // 32)]
    last = results.pop()
    del results
    assert held() - before < 6 * MANY
    del f
    assert held() - before < 1.5 * MANY
    del last
    assert held() - before < MANY // 8


def test_threads_get_blocks_of_their_own_and_zeros_where_they_ask():
    f = minimlir.compile(TEXT).f

    def work(x):
        sizes = np.random.default_rng(x).integers(100, 50_000, 600)
        results = [f(int(size), x) for size in sizes]
        return all(each[x] == 2 * x and np.count_nonzero(each) == 1 for each in results)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(1, 13)))
