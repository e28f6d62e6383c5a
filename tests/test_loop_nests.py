"""No optimisation changes a result."""

import numpy as np
import pytest
from loop_nests import Nest

import minimlir


def bits(array):
    """With every NaN made the same: which payload an operation passes on is not specified."""
    return np.where(array != array, -1, array.view(f"i{array.itemsize}"))


@pytest.mark.parametrize("seed", range(40))
def test_optimised_nest_equals_unoptimised(seed):
    nest = Nest(seed)
    plain, fast = (minimlir.compile(nest.text, opt_level=level).f for level in (0, 3))
    for trial in range(4 * seed, 4 * seed + 4):
        (expected, arguments), (actual, same_arguments) = (
            nest.arguments(trial),
            nest.arguments(trial),
        )
        plain(*arguments)
        fast(*same_arguments)
        np.testing.assert_array_equal(bits(actual), bits(expected), nest.text)
