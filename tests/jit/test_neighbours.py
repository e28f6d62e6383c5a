"""Numba uses the same LLVM in the same process."""

import numpy as np
import pytest

import minimlir


def test_numba_and_minimlir_take_turns():
    numba = pytest.importorskip("numba")
    x = np.arange(100, dtype="f4")
    for _ in range(2):
        theirs = numba.njit(lambda x: x * x)
        ours = minimlir.compile("""func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
          %y = arith.mulf %x, %x : tensor<?xf32>
          return %y : tensor<?xf32>
        }""").f
        assert np.array_equal(theirs(x), ours(x))
