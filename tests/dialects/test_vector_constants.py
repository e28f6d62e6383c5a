"""Canonicalization moves the lanes of constant vectors as NumPy does."""

import numpy as np
import pytest

import minimlir
from minimlir.dialects import func, vector
from minimlir.ir import I32, Builder, DenseAttr, FunctionType, VectorType, verify
from minimlir.ir.core import Block
from minimlir.rewrite.canonical import canonical
from minimlir.rewrite.greedy import apply_greedily

CUBE = np.arange(24).reshape(2, 3, 4)
COLUMN = np.array([[7], [8], [9]])
ROW = np.array([-1, -2, -3, -4])


def type_of(array):
    return VectorType(array.shape, I32) if array.ndim else I32


def with_row(array, position):
    changed = array.copy()
    changed[position] = ROW
    return changed


CASES = {
    "broadcast": (
        np.broadcast_to(COLUMN, CUBE.shape),
        lambda c: vector.Broadcast(c(COLUMN), returns=type_of(CUBE)),
    ),
    "extract": (CUBE[1], lambda c: vector.Extract.of(c(CUBE), [1])),
    "extract_scalar": (CUBE[1, 2, 1], lambda c: vector.Extract.of(c(CUBE), [1, 2, 1])),
    "slice": (CUBE[1:, 1:], lambda c: vector.ExtractStridedSlice.of(c(CUBE), [1, 1], [1, 2])),
    "insert": (with_row(CUBE, (1, 0)), lambda c: vector.Insert.of(c(ROW), c(CUBE), [1, 0])),
    "transpose": (CUBE.transpose(1, 2, 0), lambda c: vector.Transpose(c(CUBE), (1, 2, 0))),
    "shape_cast": (
        CUBE.reshape(6, 4),
        lambda c: vector.ShapeCast(c(CUBE), returns=VectorType((6, 4), I32)),
    ),
    "shuffle": (
        np.concatenate([CUBE[0], CUBE[1, :2]])[[4, 0, 3, 2]],
        lambda c: vector.Shuffle(c(CUBE[0]), c(CUBE[1, :2]), (4, 0, 3, 2)),
    ),
    "from_elements": (
        ROW.reshape(2, 2),
        lambda c: vector.FromElements([*map(c, ROW)], returns=VectorType((2, 2), I32)),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_folds_to_what_numpy_gives(name):
    expected, make = CASES[name]
    function = func.Func("f", FunctionType((), (type_of(expected),)))
    b = Builder(function.body.append(Block()))

    def constant(array):
        if not array.ndim:
            return b.constant(int(array), I32)
        return b.constant(DenseAttr.of(type_of(array), array.ravel().tolist()))

    returned = b.add(func.Return([b.emit(make(constant))]))
    verify(function)
    apply_greedily(function, canonical)
    assert returned.operands[0].constant is constant(expected).constant


def test_a_constant_is_cut_into_lanes_that_straddle_its_own():
    library = minimlir.compile("""
    func.func @cut(%out: memref<8xi32>) {
      %c0 = arith.constant 0 : index
      %bytes = arith.constant dense<[1, 2, 3, 4, 5]> : vector<5xi8>
      %lanes = vector.bitcast %bytes : vector<5xi8> to vector<8xi5>
      %wide = arith.extui %lanes : vector<8xi5> to vector<8xi32>
      vector.store %wide, %out[%c0] : memref<8xi32>, vector<8xi32>
      return
    }""")
    library.cut(out := np.zeros(8, np.int32))
    whole = int.from_bytes(bytes([1, 2, 3, 4, 5]), "little")
    assert out.tolist() == [whole >> 5 * lane & 31 for lane in range(8)]
