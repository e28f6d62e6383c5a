"""Each heuristic fires on random programs, passes over their near misses, and changes no result."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from interpreted import raw
from loop_nests import SIDE, Kernel

import minimlir
from minimlir.interpreter import Machine
from minimlir.interpreter.memory import allocate
from minimlir.interpreter.values import from_bits, to_bits
from minimlir.ir import verify
from minimlir.ir.diagnostics import reporting_to
from minimlir.lowering import pipelines
from minimlir.rewrite.passes import unwatched

REMARKS = {
    "chain": ["fused", "shrank"],
    "sweep": ["skewed .* of %i"],
    "time_steps": ["skewed .* of %t"],
    "pivot": ["split"],
    "product": ["interchanged", "distributed", "packed panels", "register tile", r"jammed[^,]*$"],
    "tiled_product": ["undid the tiling"],
}
TYPES = {"f32": np.float32, "f64": np.float64, "i32": np.int32}
EXTENTS = [(13, 10, 3), (6, 19, 2), (9, 7, 10), (14, 8, 1), (5, 6, 9)]


def written(module, numbers, extents):
    """The bits of the cells that a call changes. Each cell starts as its one of the `numbers`."""
    machine, bits = Machine(module), raw(numbers).reshape(3, -1).tolist()
    element = machine.symbols["f"].function_type.inputs[0].element
    matrices = [allocate(element, (SIDE, SIDE), "heap") for _ in bits]
    for matrix, cells in zip(matrices, bits, strict=True):
        matrix.buffer.initial = lambda at, cells=cells: from_bits(cells[at], element)
    machine.call("f", [*matrices, *extents])
    return {
        (n, at): "NaN" if value != value else to_bits(value, element)
        for n, matrix in enumerate(matrices)
        for at, value in matrix.buffer.cells.items()
        if to_bits(value, element) != bits[n][at]
    }


def remarks_of_checked(family, seed, watch=unwatched):
    kernel, remarks = Kernel(family, seed), []
    before, after = minimlir.parse(kernel.text), minimlir.parse(kernel.text)
    with reporting_to(lambda remark: remarks.extend(remark.message.split("; "))):
        options = {"vector_bits": 128, "registers": 8, "threads": False, "remarks": True}
        pipelines.run("optimize", after, watch, **options)
    verify(after)
    scale = 1000 if kernel.element == "i32" else 0.7  # Products of floats must not overflow.
    numbers = np.random.default_rng(seed).uniform(-scale, scale, (3, SIDE, SIDE))
    numbers, r = numbers.astype(TYPES[kernel.element]), random.Random(seed)
    for extents in r.choice(EXTENTS), [r.randint(0, 5) for _ in range(3)]:
        expected = written(before, numbers, extents)
        assert written(after, numbers, extents) == expected, f"{extents}\n{kernel.text}"
    return remarks


@pytest.mark.parametrize("family", Kernel.FAMILIES)
def test_heuristics_fire_and_keep_the_result(family):
    seeds, counts = range(12 if family == "product" else 6), Counter()
    for seed in seeds:
        remarks = remarks_of_checked(family, seed)
        counts.update(x for x in REMARKS[family] if any(re.search(x, each) for each in remarks))
    for words in REMARKS[family]:
        assert counts[words] >= 2, counts
