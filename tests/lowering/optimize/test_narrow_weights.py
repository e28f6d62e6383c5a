"""Products with constant weights: narrowed, packed and prefetched, and exact all the same."""

import ml_dtypes
import numpy as np
import pytest

import minimlir
from minimlir.comparison import compare_modules


def linear(weights, rows):
    x, w, y = (
        f"tensor<{m}x{n}xf32>"
        for m, n in [(rows, len(weights)), weights.shape, (rows, weights.shape[1])]
    )
    return f"""func.func @f(%x: {x}, %y: {y}) -> {y} {{
      %w = arith.constant dense<"0x{weights.tobytes().hex()}"> : {w}
      %r = linalg.matmul ins(%x, %w : {x}, {w}) outs(%y : {y}) -> {y}
      return %r : {y}
    }}"""


def check_exact(text, *shapes):
    """Gives what the optimiser made."""
    arrays = [np.random.default_rng(0).standard_normal(shape, np.float32) for shape in shapes]
    fast, plain = (minimlir.compile(text, opt_level=level).f for level in (3, 0))
    np.testing.assert_array_equal(fast(*arrays), plain(*arrays))
    return fast.inspect(*arrays)


@pytest.mark.parametrize("seed", range(8))
def test_narrow_weights_hold_the_same_numbers(seed):
    numbers = np.random.default_rng(seed)
    type, name = [(ml_dtypes.bfloat16, "xbf16>"), (np.float16, "xf16>")][seed % 2]
    weights = numbers.standard_normal(numbers.integers(17, 22, 2)).astype(type).astype(np.float32)
    weights.flat[:3] = -0.0, np.inf, ml_dtypes.finfo(type).smallest_subnormal
    if is_wide := seed >= 6:
        weights[-1, -1] = 1 + 2.0**-20
    before, after = (minimlir.parse(linear(weights, 1 + seed % 3)) for _ in range(2))
    minimlir.run_passes(after, "narrow-weights{l1-bytes=1024}")
    assert (name in str(after)) != is_wide
    assert compare_modules(before, after, seed, calls=1)


def test_a_vector_times_narrow_panels_is_exact():
    weights = np.random.default_rng(0).standard_normal((90, 320)).astype(ml_dtypes.bfloat16)
    made = check_exact(linear(weights.astype(np.float32), 1), (1, 90), (1, 320))
    assert "bf16" in made.mlir and "interleave" in made.schedule


@pytest.mark.parametrize("rows", [7, 50, "?"])
def test_the_next_panel_is_prefetched(rows):
    weights = np.random.default_rng(0).standard_normal((40, 192), np.float32)
    count = 13 if rows == "?" else rows
    made = check_exact(text := linear(weights, rows), (count, 40), (count, 192))
    assert "memref.prefetch" in made.mlir
    arrays = np.ones((count, 40), np.float32), np.ones((count, 192), np.float32)
    assert minimlir.compile(text, schedule=made.schedule).f.inspect(*arrays).mlir == made.mlir
