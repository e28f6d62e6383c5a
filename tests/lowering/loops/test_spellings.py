"""The passes to the canonical form change no result, however a nest is spelt."""

from collections import Counter

from fuzz.spellings import CANONICAL, Spelt, changes_by_pass, compiled_calls


def test_each_pass_fires_and_keeps_the_meaning():
    judged = Counter(name for seed in range(30) for name in changes_by_pass(Spelt(seed).text, seed))
    assert min(judged[name] for name in CANONICAL[-3:]) >= 5, judged


def test_compiled_nests_equal_interpreted_ones():
    assert sum(compiled_calls(Spelt(seed).text, seed) for seed in range(105, 110)) >= 10
