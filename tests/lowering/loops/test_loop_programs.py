"""Random nests of loops and conditionals compute what Python does, before and after the passes."""

import random

import numpy as np
import pytest
from loop_programs import CELLS, CONSTANTS, Program

import minimlir

PIPELINES = [
    "",
    "canonicalize{test-convergence},cse,loop-invariant-code-motion,inline",
    "convert-scf-to-cf,canonicalize{test-convergence region-simplify=aggressive top-down=0},cse",
]


@pytest.mark.parametrize("seed", range(10))
def test_loop_programs_match_python(seed):
    rng = random.Random(seed)
    program = Program(rng, length=10)
    for pipeline in PIPELINES:
        module = minimlir.parse(program.text)
        minimlir.run_passes(module, pipeline)
        f = minimlir.compile(module, opt_level=0).f
        for _ in range(12):
            arguments, cells = rng.choices(CONSTANTS, k=3), rng.choices(CONSTANTS, k=CELLS)
            memory = np.array(cells, np.int64)
            assert f(memory, *arguments) == program.reference(cells, *arguments), pipeline
            assert memory.tolist() == cells, pipeline
