"""The passes to the canonical form change no result, and reach that form from any spelling."""

from collections import Counter
from itertools import islice

import pytest
from against_jit import defined_calls, difference_in_jit
from fuzz.spellings import CANONICAL, SmallExtents, Spelt, changes_by_pass

import minimlir
from minimlir.ir import SymbolTable


def test_each_pass_fires_and_keeps_the_meaning():
    judged = Counter(name for seed in range(60) for name in changes_by_pass(Spelt(seed).text, seed))
    assert min(judged[name] for name in CANONICAL[-3:]) >= 5, judged


@pytest.mark.parametrize("seed", range(105, 111))
def test_compiled_nest_equals_interpreted(seed):
    module = minimlir.parse(Spelt(seed).text)
    calls = [*islice(defined_calls(SymbolTable(module)["f"], seed, 60, 20_000, SmallExtents), 3)]
    assert calls
    compiled = minimlir.compile(module).f
    for call in calls:
        assert not (difference := difference_in_jit(call, compiled)), f"{difference}\n{module}"
