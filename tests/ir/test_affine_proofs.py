"""z3 compares random affine expressions with their simplified forms, over all integers.

Overflow is not modelled. An expression that multiplies or divides by a symbol is proved for a few
values of the symbols, which keeps each question linear and so decidable.
"""

import functools
import itertools
import random

import pytest
import z3
from proofs import Refuted, prove

import minimlir
from minimlir.dialects.affine.mapped import Applied
from minimlir.dialects.affine.ranges import narrowed, without_dominated
from minimlir.ir import AffineMap
from minimlir.ir.affine import Binary, Constant, Dim, Symbol, apply
from minimlir.ir.simplify import simplify

SEEDS = range(8)
DIMS, SYMBOLS = [Dim(0), Dim(1)], [Symbol(0), Symbol(1)]
SYMBOL_VALUES = [(1, 4), (3, 2), (-2, 3), (5, 0)]
FACTORS = [-4, -2, -1, 0, 1, 2, 2, 3, 4, 4, 6, 8]


def random_tree(rng, depth, symbols=SYMBOLS):
    """An expression as it is written, with nothing tidied."""
    if depth == 0:
        return rng.choice([*DIMS, *DIMS, *symbols, Constant(rng.randint(-9, 9))])
    lhs, other = (random_tree(rng, rng.randrange(depth), symbols) for _ in range(2))
    by = Constant(rng.choice(FACTORS))
    if symbols and rng.random() < 0.2:
        by = rng.choice(symbols)
    division = rng.choice(["floordiv", "ceildiv", "mod"])
    multiple = Binary("*", Binary("floordiv", lhs, by), by)
    return rng.choice(
        [
            Binary("+", lhs, other),
            Binary("+", other, Binary("*", lhs, by)),
            Binary("*", *rng.sample([lhs, by], 2)),
            Binary(division, lhs, by),
            # Shapes that rules look for, and that chance alone would seldom make.
            Binary(division, Binary("*", lhs, by), rng.choice([by, Constant(2)])),
            Binary(division, Binary("+", Binary("*", lhs, by), other), Constant(4)),
            Binary("+", lhs, Binary("*", multiple, Constant(-1))),
        ]
    )


def tidied(tree):
    return tree.reduce(lambda leaf: leaf, apply)


def meaning(expr, symbols=None):
    """Its value, and what it takes to be defined."""
    needs = []

    def leaf(node):
        if isinstance(node, Constant):
            return z3.IntVal(node.value)
        return z3.IntVal(symbols[node.position]) if symbols and node.symbolic else z3.Int(str(node))

    def combine(operator, lhs, rhs):
        if operator in ("+", "*"):
            return lhs + rhs if operator == "+" else lhs * rhs
        by = z3.simplify(rhs).as_long()
        needs.append(by > 0 if operator == "mod" else by != 0)
        if operator == "mod":
            return lhs % by
        lhs, by = (-lhs, -by) if by < 0 else (lhs, by)  # z3 rounds down for a positive divisor.
        return lhs / by if operator == "floordiv" else -(-lhs / by)

    return expr.reduce(leaf, combine), all(needs)


def divides_by_negative_symbol(expr, symbols):
    """MLIR leaves that undefined."""
    divisors = (n.rhs for n in expr.nodes() if isinstance(n, Binary) and n.operator not in "+*")
    return any(isinstance(by, Symbol) and symbols[by.position] < 0 for by in divisors)


def prove_equal(before, after, hypotheses=()):
    if after is before:
        return
    for symbols in [None] if before.pure else SYMBOL_VALUES:
        expected, is_defined = meaning(before, symbols)
        if is_defined and not (symbols and divides_by_negative_symbol(before, symbols)):
            actual, stays_defined = meaning(after, symbols)
            assert stays_defined, f"{before} became {after}"
            prove(hypotheses, actual == expected)


def random_loop(rng, dim):
    """The start of a loop, and what is true of its variable."""
    start, step, variable = rng.randint(-4, 8), rng.choice([1, 1, 2, 4]), z3.Int(f"d{dim}")
    stop = start + rng.randint(1, 9)
    lower, upper = start, stop
    if rng.random() < 0.2:
        lower, start = f"affine_map<()[n] -> (n * {start})>()[%n]", z3.Int("n") * start
    if rng.random() < 0.2:
        upper, stop = "%m", z3.Int("m")
    facts = [start <= variable, variable < stop, variable == start + step * z3.Int(f"trip{dim}")]
    return f"affine.for %d{dim} = {lower} to {upper} step {step} {{", facts


def random_nest(rng):
    """The variables of two loops, and what is true of them."""
    (outer, outer_facts), (inner, inner_facts) = random_loop(rng, 0), random_loop(rng, 1)
    module = minimlir.parse(f"""func.func @f(%n: index, %m: index) {{
      {outer} {inner} %sum = arith.addi %d0, %d1 : index }} }}
      return
    }}""")
    user = next(op for op in module.walk() if op.name == "arith.addi")
    return tuple(user.operands), outer_facts + inner_facts


def random_map(rng, results, depth):
    trees = (random_tree(rng, depth, symbols=[]) for _ in itertools.count())
    defined = (tidied(tree) for tree in trees if meaning(tree)[1])
    return AffineMap(2, 0, tuple(itertools.islice(defined, results)))


def extreme(applied, is_max):
    values = (meaning(result)[0] for result in applied.map.results)
    return functools.reduce(lambda a, b: z3.If((a > b) == is_max, a, b), values)


@pytest.mark.parametrize("seed", SEEDS)
def test_tidying_and_simplifying_keep_the_value(seed):
    rng, tidier, simpler = random.Random(seed), 0, 0
    for _ in range(60):
        tree = random_tree(rng, 3)
        tidy = tidied(tree)
        prove_equal(tree, tidy)
        prove_equal(tree, simplify(tidy))
        tidier += tidy is not tree
        simpler += simplify(tidy) is not tidy
    assert tidier and simpler


@pytest.mark.parametrize("seed", SEEDS)
def test_narrowing_keeps_the_value_within_the_loops(seed):
    rng, changed = random.Random(seed), 0
    for _ in range(15):
        operands, facts = random_nest(rng)
        map = random_map(rng, results=6, depth=2)
        results = narrowed(Applied(map, operands)).map.results
        for before, after in zip(map.results, results, strict=True):
            prove_equal(before, after, facts)
            changed += after is not before
    assert changed


@pytest.mark.parametrize("is_max", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_bound_keeps_its_value_without_its_dominated_results(seed, is_max):
    rng, changed = random.Random(seed), 0
    for _ in range(10):
        operands, facts = random_nest(rng)
        before = Applied(random_map(rng, results=3, depth=2), operands)
        after = without_dominated(before, is_max)
        assert after.operands == before.operands
        prove(facts, extreme(after, is_max) == extreme(before, is_max))
        changed += len(after.map.results) < 3
    assert changed


def test_a_rule_is_refuted_where_it_does_not_hold():
    i, value = Dim(0), z3.Int("d0")
    prove_equal(i % 4, i, [value >= 0, value < 4])
    with pytest.raises(Refuted):
        prove_equal(i % 4, i, [value >= 0, value <= 4])
    with pytest.raises(Refuted):
        prove_equal(i.ceildiv(Symbol(0)), i // Symbol(0))
