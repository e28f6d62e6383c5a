"""The analysis never misses a dependence, and seldom sees one that is not there."""

import random
import re
from itertools import combinations, product
from typing import NamedTuple

import islpy
import pytest

import minimlir
from minimlir.ir.interfaces import Loop
from minimlir.lowering.analysis import constraints
from minimlir.lowering.analysis.constraints import System
from minimlir.lowering.analysis.dependence import Dependences, carried_by
from minimlir.lowering.analysis.linear import Linear

SEEDS = range(100)


class Range(NamedTuple):
    """Here and below, an expression is text that both Python and isl can read."""

    lowers: list[str]
    uppers: list[str]
    step: int = 1


class Statement(NamedTuple):
    depth: int
    writes: bool
    subscripts: list[str]
    guard: str = "0"
    """It runs where this is at least zero."""


def affine(expressions):
    return ", ".join(expressions).replace("//", "floordiv").replace("%", "mod")


class Program(NamedTuple):
    """Loops over i0, i1... each in the one before. Statements stand before the next loop."""

    loops: list[Range]
    statements: list[Statement]

    def parse(self, *passes):
        type, lines = f"memref<{'?x' * len(self.statements[0].subscripts)}f32>", []

        def applied(kind, depth, results):
            indices = ", ".join(f"i{k}" for k in range(depth))
            arrow = "->" if kind == "map" else ":"
            operands = f"({indices.replace('i', '%i')})[%n]"
            return f"affine_{kind}<({indices})[n] {arrow} ({affine(results)})>{operands}"

        for k, (lowers, uppers, step) in enumerate(self.loops):
            low, up = applied("map", k, lowers), applied("map", k, uppers)
            lines.append(f"affine.for %i{k} = max {low} to min {up} step {step} {{")
            for number, each in enumerate(self.statements):
                if each.depth == k + 1:
                    at = re.sub(r"\b(i\d)", r"%\1", affine(each.subscripts))
                    place = "%a[{}] : {}".format(re.sub(r"\bn\b", "symbol(%n)", at), type)
                    text = "affine.store %x," if each.writes else f"%v{number} = affine.load"
                    guard = applied("set", k + 1, [f"{each.guard} >= 0"])
                    lines.append(f"affine.if {guard} {{ {text} {place} }}")
        return function(f"%a: {type}", "\n".join(lines) + "}" * len(self.loops), *passes)

    def trace(self, n, point=()):
        """Each access in its order: the indices, whether it writes, and the element."""
        names = {"n": n} | {f"i{k}": index for k, index in enumerate(point)}
        for each in self.statements:
            if each.depth == len(point) and eval(each.guard, names) >= 0:
                yield point, each.writes, tuple(eval(x, names) for x in each.subscripts)
        for lowers, uppers, step in self.loops[len(point) :][:1]:
            ends = max(eval(x, names) for x in lowers), min(eval(x, names) for x in uppers)
            for index in range(*ends, step):
                yield from self.trace(n, (*point, index))

    def conflicts(self):
        """By brute force: the indices of an earlier and a later access."""
        found = set()
        for n in 0, 1, 3, 6:
            cells = {}
            for point, writes, element in self.trace(n):
                cells.setdefault(element, {}).setdefault((point, writes))
            for uses in cells.values():
                found |= {(p, q) for (p, a), (q, b) in combinations(uses, 2) if a or b}
        return found

    def relation(self, each):
        """For isl: from three indices, with 0 for those that it lacks, to the element."""
        facts = [f"{each.guard} >= 0", *(f"i{k} = 0" for k in range(each.depth, 3))]
        for k, (lowers, uppers, step) in enumerate(self.loops[: each.depth]):
            facts += [f"i{k} >= {x}" for x in lowers] + [f"i{k} < {x}" for x in uppers]
            starts = (
                " and ".join([f"(i{k} - ({x})) % {step} = 0", *(f"{x} >= {y}" for y in lowers)])
                for x in lowers
            )
            facts.append("(({}))".format(") or (".join(starts)))
        facts += [f"e{k} = {x}" for k, x in enumerate(each.subscripts)]
        element = ", ".join(f"e{k}" for k in range(len(each.subscripts)))
        return islpy.Map(f"[n] -> {{ [i0, i1, i2] -> [{element}] : {' and '.join(facts)} }}")

    def isl_finds_carried(self, level):
        same = "".join(f" and i{k} = j{k}" for k in range(level))
        order = islpy.Map(f"{{ [i0, i1, i2] -> [j0, j1, j2] : i{level} < j{level}{same} }}")
        inside = [(x.writes, self.relation(x)) for x in self.statements if x.depth > level]
        return any(
            not first.apply_range(second.reverse()).intersect(order).is_empty()
            for (a, first), (b, second) in product(inside, repeat=2)
            if a or b
        )


def function(arguments, body, *passes):
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(3))
    header = f"func.func @f({arguments}, %n: index, %x: f32)"
    module = minimlir.parse(f"{header} {{\n{constants}\n{body}\nreturn\n}}")
    for each in passes:
        minimlir.run_passes(module, each)
    return [op for op in module.walk() if isinstance(op, Loop)]


def carried(loops):
    return [carried_by(loop) is not None for loop in loops]


def random_program(seed):
    r = random.Random(seed)

    def form(depth):
        names = r.sample([f"i{k}" for k in range(depth)], min(depth, r.choice([1, 1, 2])))
        terms = [f"{r.choice([1, 1, 1, -1, 2, 3, 4])} * {name}" for name in names]
        text = " + ".join([*terms, r.choice(["0", "0", "1", "-1", "2", "5", "n"])])
        return f"({text}) {r.choice(['//', '%'])} {r.randint(2, 4)}" if r.random() < 0.15 else text

    def side(depth, usual):
        return [r.choice([*usual, form(depth)]) for _ in range(r.choice([1, 1, 2]))]

    depth, rank = r.randint(1, 3), r.choice([1, 2, 2])
    loops = [
        Range(side(k, "001"), side(k, "nn46"), r.choice([1, 1, 1, 2, 3])) for k in range(depth)
    ]
    depths = sorted([depth, *(r.choice([depth, r.randint(1, depth)]) for _ in range(2))])
    statements = [
        Statement(k, writes, [form(k) for _ in range(rank)], r.choice(["0", "0", form(k)]))
        for k, writes in zip(depths, r.sample([True, False, r.random() < 0.3], 3), strict=True)
    ]
    return Program(loops, statements)


def is_carried(conflicts, k):
    return any(p[:k] == q[:k] and p[k:] and q[k:] and p[k] != q[k] for p, q in conflicts)


def test_carried_dependences_agree_with_brute_force_and_isl():
    independent = found_affine = found_lowered = 0
    for seed in SEEDS:
        program = random_program(seed)
        conflicts = program.conflicts()
        answers = carried(program.parse()), carried(program.parse("lower-affine"))
        for level, (as_affine, lowered) in enumerate(zip(*answers, strict=True)):
            truth = program.isl_finds_carried(level)
            assert is_carried(conflicts, level) <= truth <= min(as_affine, lowered), (seed, level)
            independent += not truth
            found_affine += not as_affine
            found_lowered += not lowered
    print(f"{independent} independent loops; found {found_affine}, and {found_lowered} as scf")
    assert independent > len(SEEDS) / 2
    assert found_affine >= 0.93 * independent
    assert found_lowered >= 0.7 * independent


def test_no_new_order_that_reverses_a_dependence_is_allowed():
    harmless = allowed = 0
    for seed in SEEDS:
        program, r = random_program(seed), random.Random(-seed)
        matrix = [[r.choice([0, 0, 1, 1, -1, 2]) for _ in range(3)] for _ in range(2)]

        def key(point, zero=0, matrix=matrix):
            return [sum((i * m for i, m in zip(point, row, strict=False)), zero) for row in matrix]

        def reschedule(access, time):
            indices = [Linear.of(op.induction) for op in access.path if isinstance(op, Loop)]
            return key(indices, Linear.of(0)) + time

        is_reversed = any(key(q) < key(p) for p, q in program.conflicts())
        is_refused = Dependences(program.parse()[0]).broken_by(reschedule) is not None
        assert is_refused or not is_reversed, seed
        harmless += not is_reversed
        allowed += not is_refused
    print(f"{harmless} orders were harmless at small sizes; {allowed} were allowed")
    assert len(SEEDS) > harmless >= allowed >= 0.8 * harmless > 0


UP_TO_N = Range(["0"], ["n"])


@pytest.mark.parametrize(
    ("loops", "written", "read", "expected"),
    [
        ([Range(["0"], ["128"])], "i0", "i0 + 128", [False]),
        ([Range(["0"], ["129"])], "i0", "i0 + 128", [True]),
        ([UP_TO_N], "2 * i0", "4 * i0 + 1", [False]),
        ([UP_TO_N], "i0", "i0 + n", [False]),
        ([Range(["0"], ["n"], 2)], "i0", "i0 + 1", [False]),
        ([UP_TO_N], "i0 // 2", "-1", [True]),
        ([Range(["0"], ["n", "4"])], "i0 % 4", "-1", [False]),
        ([UP_TO_N, Range(["0"], ["i0"])], "i0, i1", "i1, i0", [False, False]),
        ([UP_TO_N, UP_TO_N], "i0, i1", "i1, i0", [True, False]),
        ([UP_TO_N, UP_TO_N], "i0 * n + i1", "i0 * n + i1", [False, False]),
        ([UP_TO_N, UP_TO_N], "i0 * n + i1", "(i0 + 1) * n + i1", [True, False]),
        ([UP_TO_N, UP_TO_N], "i0 * n + i1", "i0 * n + i1 + 1", [True, True]),
        ([UP_TO_N, Range(["0"], ["n + 1"])], "i0 * n + i1", "i0 * n + i1", [True, False]),
        ([UP_TO_N, Range(["-1"], ["n"])], "i0 * n + i1", "i0 * n + i1", [True, False]),
    ],
)
def test_examples(loops, written, read, expected):
    places = (False, read.split(",")), (True, written.split(","))
    program = Program(loops, [Statement(len(loops), *place) for place in places])
    assert carried(program.parse()) == expected
    lowered = carried(program.parse("lower-affine"))
    assert all(found >= truth for found, truth in zip(lowered, expected, strict=True))
    assert lowered[0] == expected[0] or "%" in written  # A `mod` is lowered to a select.


STORE = "memref.store %x, %a[%at] : memref<?xf32>"
COUNT = "scf.for %i = %c0 to %n step %c1"
WHILE = """scf.while (%w = %c0) : (index) -> index {
  %go = arith.cmpi slt, %w, %n : index
  scf.condition(%go) %w : index
} do { ^body(%j: index): BODY
  %next = arith.addi %j, %c1 : index
  scf.yield %next : index
}"""
SCRATCH = """%t = memref.alloc(%n) : memref<?xf32>
  memref.store %x, %t[%c0] : memref<?xf32>"""
BODIES = {
    "a loaded offset": (
        True,
        f"%k = memref.load %b[%i] : memref<?xindex>\n%at = arith.addi %i, %k : index\n{STORE}",
    ),
    "a narrow index": (
        True,
        f"%k = arith.index_cast %i : index to i8\n%at = arith.index_cast %k : i8 to index\n{STORE}",
    ),
    "a hash that wraps": (
        True,
        f"""%odd = arith.constant 0x61C8864680B583EB : index
        %wide = arith.constant 0x100000000000000 : index
        %hash = arith.muli %i, %odd : index
        %at = arith.floordivsi %hash, %wide : index\n{STORE}""",
    ),
    "an unsigned guard": (
        True,
        f"""%at = arith.constant 0 : index
        %back = arith.subi %c0, %i : index
        %is = arith.cmpi ugt, %back, %c0 : index
        scf.if %is {{ {STORE} }}""",
    ),
    "a guard that holds once": (
        False,
        f"""%at = arith.constant 0 : index
        %is = arith.cmpi eq, %i, %c2 : index
        scf.if %is {{ {STORE} }}""",
    ),
    "a while that moves": (True, WHILE.replace("BODY", f"%at = arith.addi %i, %j : index {STORE}")),
    "a while that stays": (False, WHILE.replace("BODY", STORE.replace("%at", "%i"))),
    "a buffer of its own": (False, SCRATCH),
    "a view that moves back": (
        True,
        """%k = arith.subi %n, %i : index
        %v = memref.subview %a[%k] [%n] [1]
          : memref<?xf32> to memref<?xf32, strided<[1], offset: ?>>
        memref.store %x, %v[%i] : memref<?xf32, strided<[1], offset: ?>>""",
    ),
}
BUFFERS = "%a: memref<?xf32> {llvm.noalias}, %b: memref<?xindex>"


@pytest.mark.parametrize("name", BODIES)
def test_what_is_not_affine(name):
    expected, body = BODIES[name]
    assert carried(function(BUFFERS, f"{COUNT} {{ {body} }}")) == [expected]


def test_carried_values_differ_between_iterations():
    offset = f"""{COUNT} iter_args(%k = %n) -> index {{
      %at = arith.addi %i, %k : index
      {STORE}
      %less = arith.subi %k, %c1 : index
      scf.yield %less : index
    }}"""
    buffer = f"""{COUNT} iter_args(%old = %a) -> memref<?xf32> {{
      {SCRATCH}
      %v = memref.load %old[%c0] : memref<?xf32>
      scf.yield %t : memref<?xf32>
    }}"""
    assert carried(function(BUFFERS, offset + buffer)) == [True, True]


@pytest.mark.parametrize("budget", [0, 3, 150])
def test_a_system_with_a_solution_is_never_refuted(budget, monkeypatch):
    monkeypatch.setattr(constraints, "_MOST_ROWS", budget)
    r = random.Random(budget)
    for _ in range(100):
        point = {name: r.randint(-9, 9) for name in "abcdef"}

        def row(value, point=point):
            terms = {name: r.choice([-6, -3, -1, 1, 2, 4]) for name in r.sample([*point], 3)}
            return Linear(terms, value - sum(point[name] * n for name, n in terms.items()))

        rows = [row(r.randint(0, 2)) for _ in range(r.randint(1, 20))]
        assert System().given(rows, [row(0) for _ in range(r.randint(0, 3))]).may_hold()


def test_past_the_budget_it_assumes_a_dependence(monkeypatch):
    program = Program([UP_TO_N], [Statement(1, False, ["i0 + n"]), Statement(1, True, ["i0"])])
    monkeypatch.setattr(constraints, "_MOST_ROWS", 1)
    assert carried(program.parse()) == [True]
