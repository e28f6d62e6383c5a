"""Dominance, and IR that is too deep or too long for recursion."""

import random

import pytest

from minimlir.ir import LocatedError, limits, verify
from minimlir.ir.dominance import DominatorTree
from minimlir.ir.location import Source
from minimlir.syntax.parser import parse_source


def parse(text):
    module = parse_source(Source(text), allow_unregistered=True)
    verify(module)
    return module


def reachable(entry, avoiding):
    seen, pending = set(), [entry]
    while pending:
        if (block := pending.pop()) is not avoiding and block not in seen:
            seen.add(block)
            pending += block.successors
    return seen


@pytest.mark.parametrize("seed", range(40))
def test_a_block_dominates_those_that_cannot_be_reached_without_it(seed):
    rng = random.Random(seed)
    size = rng.randint(2, 12)
    edges = [[f"^b{rng.randrange(1, size)}" for _ in range(rng.randint(1, 3))] for _ in range(size)]
    blocks = (f'^b{i}: "x.br"()[{", ".join(to)}] : () -> ()' for i, to in enumerate(edges))
    (op,) = parse(f'"x.graph"() ({{ {" ".join(blocks)} }}) : () -> ()').children()
    (region,) = op.regions
    tree = DominatorTree(region)
    for upper in region:
        dominated = {lower for lower in region if tree.dominates(upper, lower)}
        assert dominated == set(region) - reachable(region.entry, avoiding=upper)


def nested(depth):
    return '"x.nest"() ({' * depth + "}) : () -> ()" * depth


def test_deep_regions_parse_clone_and_print():
    module = parse(nested(1500))
    assert len(module.walk()) == 1501
    assert str(module.clone()) == str(module)


def test_regions_past_the_limit_are_refused():
    with pytest.raises(LocatedError, match="nesting of regions"):
        parse(nested(limits.REGION_DEPTH + 1))


@pytest.mark.parametrize(
    ("prefix", "opener", "core", "closer", "suffix"),
    [
        ("#a = ", "[", "", "]", ""),
        ("#a = ", "{k = ", "1", "}", ""),
        ("!a = ", "tuple<", "", ">", ""),
        ("!a = ", "(", "i1", ") -> ()", ""),
        ("#a = loc(", '"n"(', "unknown", ")", ")"),
        ("#a = loc(", "fused<1>[", "unknown", "]", ")"),
    ],
)
def test_attributes_past_the_limit_are_refused(prefix, opener, core, closer, suffix):
    parse(prefix + opener * 20 + core + closer * 20 + suffix)
    with pytest.raises(LocatedError, match="over the limit"):
        parse(prefix + opener * 3000 + core + closer * 3000 + suffix)
