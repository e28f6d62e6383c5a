"""Calls a `Kernel` of loop_nests.py, in the interpreter or compiled, and gives what it changed."""

import re

import numpy as np
from interpreted import raw
from loop_nests import SIDE

import minimlir
from minimlir.interpreter import AssertionFailed, Machine
from minimlir.interpreter.memory import allocate
from minimlir.interpreter.values import from_bits, to_bits
from minimlir.ir import SymbolTable

TYPES = {"f32": np.float32, "f64": np.float64, "i32": np.int32}
EXTENTS = [(13, 10, 3), (6, 19, 2), (9, 7, 10), (14, 8, 1), (5, 6, 9)]


def outcome(failure, cells, bits, element):
    """The assertion that failed, and the cells that no longer have their `bits`."""
    return failure and re.search(r"not below \d+", str(failure))[0], {
        (n, at): "NaN" if value != value else to_bits(value, element)
        for n, matrix in enumerate(cells)
        for at, value in matrix.items()
        if to_bits(value, element) != bits[n][at]
    }


def element_of(module):
    return SymbolTable(module)["f"].function_type.inputs[0].element


def interpreted(module, numbers, extents):
    """Each cell starts as its one of the `numbers`."""
    bits, element, failure = raw(numbers).reshape(3, -1).tolist(), element_of(module), None
    matrices = [allocate(element, (SIDE, SIDE), "heap") for _ in bits]
    for matrix, cells in zip(matrices, bits, strict=True):
        matrix.buffer.initial = lambda at, cells=cells: from_bits(cells[at], element)
    try:
        Machine(module).call("f", [*matrices, *extents])
    except AssertionFailed as error:
        failure = error
    return outcome(failure, [matrix.buffer.cells for matrix in matrices], bits, element)


def compiled(module, numbers, extents):
    matrices, element, failure = numbers.copy(), element_of(module), None
    try:
        minimlir.compile(module, threads=1).f(*matrices, *extents)
    except minimlir.Error as error:
        failure = error
    old, new = (raw(each).reshape(3, -1) for each in (numbers, matrices))
    cells = [
        {at: from_bits(int(y[at]), element) for at in np.flatnonzero(x != y).tolist()}
        for x, y in zip(old, new, strict=True)
    ]
    return outcome(failure, cells, old, element)
