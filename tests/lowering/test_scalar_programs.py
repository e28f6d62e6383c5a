"""No pass changes what a random scalar program computes."""

import random

import pytest
from scalar_programs import Program, as_function, edges, run

import minimlir


@pytest.mark.parametrize("seed", range(12))
def test_passes_keep_every_bit(seed):
    rng = random.Random(seed)
    program = Program(rng, length=120)
    text = as_function("f", program.inputs, program.lines, program.outputs)
    rows = [[rng.choice(edges(type)) for _, type in program.inputs] for _ in range(100)]
    names, types = zip(*program.outputs, strict=True)
    expected = run(minimlir.compile(text, opt_level=0).f, rows, types)

    module = minimlir.parse(text)
    count = len(module.walk())
    minimlir.run_passes(module, "canonicalize,cse" + ",arith-expand" * (seed % 2))
    assert seed % 2 or len(module.walk()) < count
    found = run(minimlir.compile(module, opt_level=0).f, rows, types)
    for row, before, after in zip(rows, expected, found, strict=True):
        assert dict(zip(names, after, strict=True)) == dict(zip(names, before, strict=True)), row
