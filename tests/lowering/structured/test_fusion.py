"""Fusion and the choice of destinations, on random graphs, with the interpreter as the judge."""

import numpy as np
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


def test_weights_laid_out_in_panels_give_the_same_results():
    """With so narrow a tile, small weights are split into panels, and padded to fill them."""
    padded = split = 0
    for seed in range(12):
        graph = Graph(seed, sizes=(3, 8, 15), constants=1)
        text = graph.text(length=2, steps=[graph.product], rank=2)
        after = minimlir.parse(text)
        minimlir.run_passes(after, "absorb-transposes,fold-weights{vector-bits=64}")
        assert compare_modules(minimlir.parse(text), after, seed, calls=1), text
        padded += "tensor.extract_slice" in str(after)
        split += "tensor.collapse_shape" in str(after)
    assert split > padded >= 3


def test_weights_that_are_both_operands_are_padded_only_once():
    w = np.random.default_rng(0).integers(1, 4, (100, 100)).astype(np.float32)
    w[20, 0] = np.inf  # A sum that ran on into the zeros would be NaN.
    text = f"""!w = tensor<100x100xf32>
    func.func @f() -> !w {{
      %w = arith.constant dense<"0x{w.tobytes().hex()}"> : !w
      %zero = arith.constant 0.0 : f32
      %e = tensor.empty() : !w
      %start = linalg.fill ins(%zero : f32) outs(%e : !w) -> !w
      %y = linalg.matmul ins(%w, %w : !w, !w) outs(%start : !w) -> !w
      %t = linalg.transpose ins(%y : !w) outs(%e : !w) permutation = [1, 0]
      return %t : !w
    }}"""
    assert np.array_equal(minimlir.compile(text).f(), np.einsum("ik,kj->ji", w, w))


def test_temporaries_that_share_an_arena_keep_their_values():
    fired = 0
    for seed in range(15):
        before = minimlir.parse(Graph(seed).text())
        passes = "one-shot-bufferize{bufferize-function-boundaries},buffer-deallocation-pipeline"
        minimlir.run_passes(before, passes)
        after = minimlir.parse(str(before))
        minimlir.run_passes(after, "plan-memory")
        assert compare_modules(before, after, seed, calls=1), str(before)
        fired += "memref.view" in str(after)
    assert fired >= 10


@pytest.mark.parametrize("seed", range(8))
def test_graphs_of_whole_tiles_match_the_unoptimised_code(seed):
    graph = Graph(seed, sizes=(2, 13, 64, 120), constants=0.5)
    text, rng = graph.text(length=6, rank=2), np.random.default_rng(seed)
    arrays = [rng.standard_normal(graph.shapes[name], np.float32) for name in graph.arguments]
    plain, exact, fast = (
        results if isinstance(results := function(*arrays), tuple) else (results,)
        for options in ({"opt_level": 0}, {}, {"fastmath": True})
        for function in [minimlir.compile(text, **options).main]
    )
    for expected, same, close in zip(plain, exact, fast, strict=True):
        np.testing.assert_array_equal(same, expected)
        np.testing.assert_allclose(close, expected, atol=1e-4 * abs(expected).max())


def test_fastmath_keeps_infinities_and_the_digits_of_a_difference():
    scale = minimlir.compile(
        """func.func @scale(%x: tensor<32xf32>) -> tensor<32xf32> {
          %one = arith.constant dense<1.0> : tensor<32xf32>
          %tiny = arith.constant dense<1.0e-9> : tensor<32xf32>
          %0 = arith.subf %x, %one : tensor<32xf32>
          %1 = arith.addf %0, %tiny : tensor<32xf32>
          return %1 : tensor<32xf32>
        }""",
        fastmath=True,
    ).scale
    x = np.resize(np.float32([1, -np.inf, np.nan, 3]), 32)
    np.testing.assert_array_equal(scale(x), x - 1 + np.float32(1e-9))
