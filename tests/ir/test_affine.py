"""Affine expressions keep their values, and each affine op computes what NumPy does."""

import random

import numpy as np
import pytest

import minimlir
from minimlir.ir.affine import Constant, Dim, Symbol
from minimlir.ir.simplify import simplify

PYTHON = {
    "+": lambda x, y: x + y,
    "-": lambda x, y: x - y,
    "*": lambda x, y: x * y,
    "mod": lambda x, y: x % y,
    "floordiv": lambda x, y: x // y,
    "ceildiv": lambda x, y: -(-x // y) if isinstance(x, int) else x.ceildiv(y),
}
VARIABLES = {"d0": Dim(0), "d1": Dim(1), "s0": Symbol(0), "s1": Symbol(1)}


def random_tree(rng, depth):
    """Symbols stand as divisors, so they must be given positive values."""
    if not depth:
        return rng.choice([*VARIABLES, rng.randint(-9, 9)])
    operator = rng.choice([*PYTHON, "+"])
    scale = rng.choice([1, 2, 3, 4, 8, "s0", "s1"])
    rhs = random_tree(rng, rng.randrange(depth)) if operator in "+-" else scale
    return operator, random_tree(rng, depth - 1), rhs


def compute(tree, values, number=int):
    if isinstance(tree, tuple):
        return PYTHON[tree[0]](*(compute(side, values, number) for side in tree[1:]))
    return values[tree] if isinstance(tree, str) else number(tree)


def spell(tree):
    return f"({spell(tree[1])} {tree[0]} {spell(tree[2])})" if isinstance(tree, tuple) else tree


def test_simplification_keeps_values():
    rng = random.Random(1)
    for _ in range(1000):
        tree = random_tree(rng, rng.randint(1, 5))
        simple = simplify(compute(tree, VARIABLES, Constant))
        for _ in range(4):
            values = {name: rng.randint(1 if name[0] == "s" else -30, 30) for name in VARIABLES}
            known = {VARIABLES[name]: value for name, value in values.items()}
            assert simple.evaluate(known) == compute(tree, values), spell(tree)


def test_long_sums():
    total = sum((Dim(i % 3) * i for i in range(3000)), Constant(0))
    wanted = [sum(range(first, 3000, 3)) for first in range(3)]
    assert str(simplify(total)) == "d0 * {} + d1 * {} + d2 * {}".format(*wanted)


@pytest.fixture(params=["cse", "canonicalize{test-convergence}"])
def build(request):
    def compiled(text):
        module = minimlir.parse(text)
        minimlir.run_passes(module, request.param)
        return minimlir.compile(module)

    return compiled


def test_random_maps_in_loops(build):
    rng = random.Random(2)
    trees = [random_tree(rng, rng.randint(1, 4)) for _ in range(60)]
    body = "\n".join(
        f"""%v{n} = affine.apply affine_map<(d0, d1)[s0, s1] -> ({spell(tree)})>(%i, %j)[%s, %t]
        affine.store %v{n}, %out[(%i + 8) floordiv 4, %j, {n}] : memref<5x4x60xindex>"""
        for n, tree in enumerate(trees)
    )
    out = np.zeros((5, 4, 60), np.int64)
    build(f"""func.func @f(%out: memref<5x4x60xindex>, %s: index, %t: index) {{
      affine.for %i = -8 to 12 step 4 {{ affine.for %j = 0 to 4 {{ {body} }} }}
      return
    }}""").f(out, 3, 7)
    for i, j, n in np.ndindex(out.shape):
        assert out[i, j, n] == compute(trees[n], {"d0": 4 * i - 8, "d1": j, "s0": 3, "s1": 7})


def test_tiled_loop_with_a_condition(build):
    module = build("""func.func @f(%m: memref<?xi64>, %n: index) -> i64 {
      %zero = arith.constant 0 : i64
      %sum = affine.for %t = 0 to %n step 4 iter_args(%outer = %zero) -> i64 {
        affine.prefetch %m[%t], read, locality<3>, data : memref<?xi64>
        %part = affine.for %i = max affine_map<(d0) -> (d0, 1)>(%t)
            to min affine_map<(d0)[s0] -> (d0 + 4, s0)>(%t)[%n] iter_args(%inner = %outer) -> i64 {
          %x = affine.if affine_set<(d0) : (d0 mod 2 == 0, d0 >= 3)>(%i) -> i64 {
            %y = affine.load %m[symbol(%n) - %i - 1] : memref<?xi64>
            affine.yield %y : i64
          } else {
            affine.yield %zero : i64
          }
          %next = arith.addi %inner, %x : i64
          affine.yield %next : i64
        }
        affine.yield %part : i64
      }
      return %sum : i64
    }""")
    data = np.arange(11) ** 3
    assert module.f(data, 11) == data[::-1][4::2].sum()


def test_parallel_reductions(build):
    module = build("""func.func @f(%m: memref<4x6xf64>) -> (f64, f64) {
      %r:2 = affine.parallel (%i, %j) = (1, 0) to (4, min(6, 9)) step (1, 2)
          reduce ("addf", "maximumf") -> (f64, f64) {
        %x = affine.load %m[%i, %j] : memref<4x6xf64>
        affine.yield %x, %x : f64, f64
      }
      return %r#0, %r#1 : f64, f64
    }""")
    data = -np.arange(24.0).reshape(4, 6)
    assert tuple(module.f(data)) == (data[1:, ::2].sum(), data[1:, ::2].max())


def test_extrema_and_digits(build):
    module = build("""
    func.func @clamp(%x: index) -> index {
      %a = affine.min affine_map<(d0) -> (d0, 9)>(%x)
      %b = affine.min affine_map<(d0) -> (d0, 5)>(%a)
      %c = affine.max affine_map<(d0) -> (-2, d0)>(%b)
      return %c : index
    }
    func.func @digits(%x: index, %n: index) -> (index, index, index, index, index, index) {
      %d:3 = affine.delinearize_index %x into (%n, 6) : index, index, index
      %head = affine.linearize_index [%d#0, %d#1, %n] by (%n, 10) : index
      %tail = affine.linearize_index disjoint [%d#1, %d#2] by (%n, 6) : index
      %e:3 = affine.delinearize_index %tail into (2, 3) : index, index, index
      return %d#0, %d#1, %d#2, %head, %e#1, %e#2 : index, index, index, index, index, index
    }""")
    for x in range(-40, 40, 7):
        assert module.clamp(x) == np.clip(x, -2, 5)
        wanted = x // 30, x // 6 % 5, x % 6, x // 6 * 10 + 5, x % 6 // 3, x % 3
        assert tuple(module.digits(x, 5)) == wanted


def test_a_long_chain_of_applies_keeps_its_maps_small():
    step = "affine.apply affine_map<(d0) -> (d0 * 3 mod 7 + d0 floordiv 2 + 1)>"
    chain = "".join(f"%v{n + 1} = {step}(%v{n})\n" for n in range(60))
    module = minimlir.parse(f"func.func @f(%v0: index) -> index {{\n{chain}return %v60 : index}}")
    minimlir.run_passes(module, "canonicalize")
    expected = 1000
    for _ in range(60):
        expected = expected * 3 % 7 + expected // 2 + 1
    assert len(str(module)) < 100_000
    assert minimlir.compile(module, opt_level=0).f(1000) == expected
