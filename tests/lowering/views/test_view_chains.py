"""Whatever passes run first, a chain of views selects the elements that NumPy's does."""

import numpy as np
import pytest
from view_chains import Chain

import minimlir

CHAINS_PER_MODULE = 75
PIPELINES = [
    "",
    "canonicalize",
    "expand-strided-metadata",
    "canonicalize,expand-strided-metadata,canonicalize",
]


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("first_seed", range(0, 300, CHAINS_PER_MODULE))
def test_chains_match_numpy(first_seed, pipeline):
    seeds = range(first_seed, first_seed + CHAINS_PER_MODULE)
    chains = {f"chain{seed}": Chain(seed, f"chain{seed}") for seed in seeds}
    module = minimlir.parse("\n".join(str(chain.function) for chain in chains.values()))
    minimlir.run_passes(module, pipeline)
    library = minimlir.compile(str(module), opt_level=0)
    for name, chain in chains.items():
        view = library[name](chain.base, *chain.numbers)
        np.testing.assert_array_equal(view, chain.expected, str(chain.function), strict=True)
