"""Fusion and the choice of destinations, on random graphs, with the interpreter as the judge."""

import pytest
from linalg_graphs import Graph

import minimlir
from minimlir.comparison import compare_modules

PASSES = {
    "linalg-fuse-elementwise-ops": "linalg.generic",
    "fuse-tensor-ops": "linalg.generic",
    "convert-tensor-to-linalg,eliminate-empty-tensors": "tensor.extract_slice",
}


@pytest.mark.parametrize("passes", PASSES)
@pytest.mark.parametrize("first_seed", [0, 100])
def test_results_stay_the_same(passes, first_seed):
    fired = 0
    for seed in range(first_seed, first_seed + 15):
        text = Graph(seed).text()
        plain, after = minimlir.parse(text), minimlir.parse(text)
        minimlir.run_passes(plain, "canonicalize")
        minimlir.run_passes(after, passes)
        assert compare_modules(minimlir.parse(text), after, seed, calls=2), text
        fired += str(after).count(PASSES[passes]) != str(plain).count(PASSES[passes])
    assert fired >= 3
