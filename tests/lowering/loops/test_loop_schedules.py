"""Each loop transformation and affine pass, on random nests, with the interpreter as the judge."""

import os
import random
from collections import Counter
from contextlib import suppress
from functools import partial

import numpy as np
import pytest

import minimlir
from minimlir import extend
from minimlir.comparison import compare_modules
from minimlir.dialects import affine, memref
from minimlir.extend import Forbidden, Loop, verify
from minimlir.ir.attributes import UNIT
from minimlir.ir.diagnostics import reporting_to
from minimlir.lowering.analysis.domains import bounds_of
from minimlir.lowering.loops.transforms.reorder import perfect_nest

SEEDS = int(os.environ.get("SCHEDULE_SEEDS", "16"))
MATRIX = "memref<12x12xi32>"


class Program:
    """Small nests with no undefined behaviour, whatever the arguments, so that each call counts.

    Those of loop_nests.py need large arguments, and are seldom neighbours that share a temporary.
    """

    def __init__(self, seed, is_affine, statements=(1, 2), temporaries=0.3, oddity=None):
        self.random, self.is_affine, self.statements = random.Random(seed), is_affine, statements
        self.pick, self.lines, self.count = self.random.choice, [], 0
        self.oddity = oddity or self.pick([0, 0.15, 0.4])
        self.lines += [f"%c{n} = arith.constant {n} : index" for n in range(8)]
        self.lines += ["%one = arith.constant 1 : i32"]
        for name, source in ("%n", "%x"), ("%m", "%y"):
            self.lines.append(f"{name} = arith.remui {source}, %c7 : index")
        for name in "%a", "%b", "%t":
            self.lines.append(f"{name} = memref.alloc() : {MATRIX}")
        self.lines += [f"memref.copy %in, {name} : {MATRIX} to {MATRIX}" for name in ("%a", "%b")]
        depth = self.pick([1, 2, 2, 2, 3])
        if self.chance(temporaries):
            self.through_temporary(min(depth, 2))
        else:
            for _ in range(self.pick([1, 2, 2])):
                self.loop([], depth)
        self.text = "\n".join(
            [
                f"func.func @f(%in: {MATRIX}, %x: index, %y: index) -> ({MATRIX}, {MATRIX}) {{",
                *self.lines,
                f"memref.dealloc %t : {MATRIX}",
                f"return %a, %b : {MATRIX}, {MATRIX} }}",
            ]
        )

    def chance(self, probability):
        return self.random.random() < probability

    def is_odd(self):
        return self.chance(self.oddity)

    def value(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def bound(self, extreme, usual, others):
        chosen = [self.pick(others) if self.is_odd() else usual]
        chosen += [self.pick(others)] if self.is_odd() else []
        if self.is_affine:
            dims = ", ".join("pq"[: len(chosen)])
            return f"{extreme} affine_map<({dims}) -> ({dims})>({', '.join(chosen)})"
        if len(chosen) == 1:
            return chosen[0]
        return self.value(f"arith.{extreme}si {', '.join(chosen)} : index")

    def header(self, outer):
        self.count += 1
        index, step = f"%i{self.count}", self.pick([2, 3]) if self.is_odd() else 1
        lower = self.bound("max", self.pick(["%c0", "%c0", "%c1"]), ["%c2", "%m", *outer, *outer])
        upper = self.bound("min", self.pick(["%c5", "%c5", "%n"]), ["%c6", "%n", *outer, *outer])
        by = step if self.is_affine else f"%c{step}"
        return index, f"{self.dialect}.for {index} = {lower} to {upper} step {by}"

    @property
    def dialect(self):
        return "affine" if self.is_affine else "scf"

    def place(self, array, indices):
        """A dialect, and the text that follows its `load`."""
        subscripts = [*indices[-2:], "%c0", "%c1"][:2]
        if self.is_odd():
            subscripts = [self.pick([*indices, "%c3"]) for _ in range(2)]
        for n, each in enumerate(subscripts):
            if self.is_odd():
                other = self.pick(["%c1", "%c2", *indices])
                add = f"affine.apply affine_map<(p, q) -> (p + q)>({each}, {other})"
                subscripts[n] = self.value(
                    add if self.is_affine else f"arith.addi {each}, {other} : index"
                )
        dialect = "affine" if self.is_affine and not self.is_odd() else "memref"
        return dialect, f"{array}[{', '.join(subscripts)}] : {MATRIX}"

    def load(self, indices, array=None):
        return self.value(
            "{}.load {}".format(*self.place(array or self.pick(["%a", "%b", "%in"]), indices))
        )

    def term(self, indices):
        """It shows both the order of the iterations and which of them ran."""
        first = self.load(indices[:-1] if self.chance(0.3) else indices)
        twice = self.value(f"arith.addi {first}, {first} : i32")
        other = self.value(f"arith.index_cast {self.pick(indices or ['%c1'])} : index to i32")
        return self.value(f"arith.subi {twice}, {self.pick([other, self.load(indices)])} : i32")

    def store(self, value, indices, array=None):
        dialect, place = self.place(array or self.pick(["%a", "%b"]), indices)
        self.lines.append(f"{dialect}.store {value}, {place}")

    def statement(self, indices):
        if is_guarded := self.is_odd():
            p, q = indices[-1], self.pick(["%c2", "%m", *indices])
            if self.is_affine:
                self.lines.append(f"affine.if affine_set<(p, q) : (p - q >= 0)>({p}, {q}) {{")
            else:
                self.lines.append(f"scf.if {self.value(f'arith.cmpi sge, {p}, {q} : index')} {{")
        self.store(self.term(indices), indices[:-1] if self.is_odd() else indices)
        self.lines += ["}"] * is_guarded

    def loop(self, outer, depth):
        index, header = self.header(outer)
        indices = [*outer, index]
        if depth == 1 and self.chance(0.25):
            total = self.value(f"{header} iter_args(%sum = %one) -> i32 {{")
            new = self.value(
                f"arith.{self.pick(['addi', 'subi'])} {self.term(indices)}, %sum : i32"
            )
            self.lines.append(f"{self.dialect}.yield {new} : i32 }}")
            return self.store(total, outer)
        self.lines.append(header + " {")
        for _ in range(self.pick(self.statements) if depth == 1 else self.is_odd()):
            self.statement(indices)
        for _ in range(0 if depth == 1 else 1 + self.is_odd()):
            self.loop(indices, depth - 1)
        self.lines.append("}")

    def through_temporary(self, depth):
        """A producer, which fills all that is read of `%t`, and its consumer."""
        indices, self.oddity = ["%p", "%q"][:depth], 0
        zero, step = ("0", "") if self.is_affine else ("%c0", "step %c1")
        for is_producer in True, False:
            stop = "%c6" if is_producer else self.pick(["%c6", "%c6", "%n"])
            self.lines += [f"{self.dialect}.for {i} = {zero} to {stop} {step} {{" for i in indices]
            if is_producer:
                self.store(self.term(indices), indices, "%t")
            else:
                self.store(self.load(self.random.sample(indices, depth), "%t"), indices)
            self.lines += ["}"] * depth


def neighbours(loops):
    return [(a, b) for n, a in enumerate(loops) for b in loops[n + 1 :] if a.block is b.block]


def bands(loops):
    return [band for band in map(perfect_nest, loops) if len(band) > 1] or [loops[:1]]


def split(loops, r):
    loop = r.choice(loops)
    outer = [op.induction for op in loop.ancestors() if isinstance(op, Loop)]
    extend.split(loop, r.choice([2, 3, 9, *outer, *outer]))


def permute(loops, r):
    band = r.choice(bands(loops))
    extend.permute(band, r.choice([band[::-1], band[1:] + band[:1]]))


def tile(loops, r):
    band = r.choice(bands(loops))
    extend.tile(band, [r.randint(1, 4) for _ in band])


def fuse(loops, r):
    extend.fuse(*r.choice(neighbours(loops) or [loops[:1] * 2]), r.choice([0, 0, 1, 2, -1]))


def distribute(loops, r):
    loop = r.choice(loops)
    ends = [op for op in loop.body.entry.body[:-1] if not op.results]
    extend.distribute(loop, *(op.next for op in ends))


def skew(loops, r):
    pairs = [(loop, outer) for loop in loops for outer in loop.ancestors() if outer in loops]
    extend.skew(*r.choice(pairs or [loops[:1] * 2]), r.choice([1, 2, -1]))


def unroll(loops, r):
    extend.unroll(r.choice(loops), r.choice([None, 2, 3]))


def jam(loops, r):
    extend.jam(r.choice(bands(loops))[0], r.choice([2, 3]))


def peel(loops, r):
    extend.peel(r.choice([loop for loop in loops if bounds_of(loop).step > 1] or loops))


def pack(loops, r):
    loads = [op for loop in loops for op in loop.find(memref.Load)]
    if load := loads and r.choice(loads):
        around = [op for op in load.ancestors() if op in loops][: r.randint(1, 3)]
        extend.pack(load, r.choice([around, around[::-1], around[:-1] or around]), around[-1])


def promote(loops, r):
    for loop in r.sample(loops, len(loops)):  # Few have an element to keep.
        with suppress(Forbidden):
            return extend.promote(loop)


def vectorize(loops, r):
    extend.vectorize(r.choice(loops), r.choice([2, 4, 8]))


def parallelize(loops, r):
    extend.parallelize(perfect_nest(r.choice(loops))[: r.randint(1, 2)])


ONLY_ON_SCF = [pack, promote, vectorize, parallelize]
TRANSFORMATIONS = [split, permute, tile, fuse, distribute, skew, unroll, jam, peel, *ONLY_ON_SCF]
PASSES = {
    "affine-loop-tile": ["tile-size=2", "tile-sizes=3,2", "tile-size=4 separate", "cache-size=1"],
    "affine-loop-unroll": [
        "unroll-factor=2",
        "unroll-factor=-1 unroll-num-reps=2",
        "unroll-factor=3 cleanup-unroll",
        "unroll-factor=6 unroll-up-to-factor",
        "unroll-full-threshold=4",
    ],
    "affine-loop-unroll-jam": ["unroll-jam-factor=2", "unroll-jam-factor=3"],
    "affine-loop-fusion": ["", "maximal", "mode=producer", "maximal"],
    "affine-loop-normalize": ["", "promote-single-iter"],
    "affine-loop-invariant-code-motion": [""],
    "affine-scalrep": [""],
    "affine-loop-coalescing": [""],
    "affine-parallelize": ["", "parallel-reductions", "max-nested=1"],
}

SHAPES = {
    "distribute": {"statements": (2, 3), "temporaries": 0},
    "affine-scalrep": {"statements": (3, 4), "temporaries": 0},
    "promote": {"temporaries": 0, "oddity": 0.4},
    "fuse": {"temporaries": 0.5},
    "affine-loop-fusion": {"temporaries": 0.5},
}
"""For those that would seldom find work in the usual programs."""


def program(name, seed, is_affine):
    return minimlir.parse(Program(f"{name} {seed}", is_affine, **SHAPES.get(name, {})).text)


def changes(module, change):
    """Whether the program changed. If it did, it must still do the same."""
    before = module.clone()
    try:
        with reporting_to(lambda _: None):
            change()
    except Forbidden:
        assert str(module) == str(before)
        return False
    verify(module)
    if str(module) == str(before):
        return False
    comparison = compare_modules(before, module, calls=3)
    assert not comparison.differs, f"{comparison}\n{before}\n{module}"
    assert comparison.calls["f"], str(comparison)
    return True


@pytest.mark.parametrize("transform", TRANSFORMATIONS)
def test_a_transformation_keeps_the_results(transform):
    fired = Counter()
    for seed in range(SEEDS):
        is_affine, r = bool(seed % 2) and transform not in ONLY_ON_SCF, random.Random(seed)
        module = program(transform.__name__, seed, is_affine)
        # The second finds the bounds that the first has left.
        for each in transform, r.choice(TRANSFORMATIONS):
            if loops := module.find(Loop):
                has_fired = changes(module, lambda: each(loops, r))  # noqa: B023
                fired[is_affine] += has_fired and each is transform
        assert not is_affine or not any(op.name.startswith("scf.") for op in module.walk())
    print(f"{transform.__name__}: affine {fired[True]}, scf {fired[False]} of {SEEDS} seeds")
    assert fired[False] >= SEEDS / 8 and (transform in ONLY_ON_SCF or fired[True] >= SEEDS / 8)


@pytest.mark.parametrize("name", PASSES)
def test_a_pass_keeps_the_results(name):
    fired = 0
    for seed in range(SEEDS):
        r = random.Random(seed)
        is_affine = name != "affine-scalrep" or bool(seed % 2)
        module = program(name, seed, is_affine)
        for n, each in enumerate([name, r.choice([*PASSES])]):
            text = f"{each}{{{r.choice(PASSES[each])}}}"
            fired += changes(module, lambda: minimlir.run_passes(module, text)) and not n  # noqa: B023
        assert not is_affine or not any(op.name.startswith("scf.") for op in module.walk())
    print(f"{name}: {fired} of {SEEDS} seeds")
    assert fired >= SEEDS / 4


def scripted(step, kind="scf.for", results=""):
    """A change that applies a transform op to one of the loops."""
    handle = "!transform.any_op"
    types = f"({handle}) -> ({', '.join([handle] * len(results))})" if results else handle
    script = f"""transform.named_sequence @__transform_main(%root: {handle}) {{
      %l = transform.structured.match attributes {{chosen}} in %root : ({handle}) -> {handle}
      transform.loop.{step} : {types}
      transform.yield
    }}"""

    def change(module, r):
        if loops := [op for op in module.walk() if op.name == kind]:
            r.choice(loops).attrs = {"chosen": UNIT}
            holder = minimlir.parse(
                f"module attributes {{transform.with_named_sequence}} {{ {script} }}"
            )
            module.regions[0].entry.append(holder)
            minimlir.run_passes(module, "transform-interpreter")
            holder.erase()
            for op in module.walk():
                op.attrs = {key: value for key, value in op.attrs.items() if key != "chosen"}

    return change


def after_passes(text):
    return lambda module, r: minimlir.run_passes(module, text)


CHANGES = {
    "unroll": (False, scripted("unroll %l {factor = 3}")),
    "peel": (False, scripted("peel %l", results="ab")),
    "peel_front": (False, scripted("peel %l {peel_front = true}", results="ab")),
    "peeling": (False, after_passes("scf-for-loop-peeling{skip-partial=false}")),
    "front": (False, after_passes("scf-for-loop-peeling{peel-front}")),
    "coalescing": (False, after_passes("affine-loop-coalescing")),
    "super": (
        True,
        after_passes("affine-super-vectorize{virtual-vector-size=4 vectorize-reductions}"),
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_step_on_scf_loops_keeps_the_results(name):
    (is_affine, change), fired = CHANGES[name], 0
    for seed in range(SEEDS):
        module = program(name, seed, is_affine)
        fired += changes(module, partial(change, module, random.Random(seed)))
    assert fired >= SEEDS / 8


@pytest.mark.parametrize(
    "text",
    [
        "scf-parallel-loop-tiling{parallel-loop-tile-sizes=2,3}",
        "scf-parallel-loop-tiling{parallel-loop-tile-sizes=4 no-min-max-bounds}",
        "scf-parallel-loop-fusion",
    ],
)
def test_a_pass_on_parallel_loops_keeps_the_results(text):
    fired = 0
    for seed in range(SEEDS):
        module = program("fuse", seed, is_affine=True)
        with reporting_to(lambda _: None):
            minimlir.run_passes(module, "affine-parallelize,lower-affine,canonicalize,cse")
        fired += changes(module, partial(minimlir.run_passes, module, text))
    assert fired >= SEEDS / 16


TWO_LOOPS = """
func.func @f(%a: memref<8x8xf32>, %x: f32) {
  affine.for %i = 1 to 8 {
    affine.for %j = 0 to 7 {
      %v = affine.load %a[%i - 1, %j + 1] : memref<8x8xf32>
      affine.store %v, %a[%i, %j] : memref<8x8xf32>
    }
  }
  %c0 = arith.constant 0 : index
  %late = memref.dim %a, %c0 : memref<8x8xf32>
  return
}
"""


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda i, j: extend.permute([i, j], [j, i]), Forbidden, "line 6 must precede the read"),
        (lambda i, j: extend.permute([i, j], [i, i]), ValueError, "each of the loops once"),
        (lambda i, j: extend.permute([], []), ValueError, "a list of loops"),
        (lambda i, j: extend.tile(i, 2), ValueError, "a list of loops"),
        (lambda i, j: extend.tile([i], 2), ValueError, "a size for each loop"),
        (lambda i, j: extend.tile([i], [0]), ValueError, "positive integer"),
        (lambda i, j: extend.tile([j, i], [2, 2]), Forbidden, "not perfectly nested"),
        (lambda i, j: extend.unroll("i"), TypeError, "expected an scf.for or an affine.for"),
        (lambda i, j: extend.unroll(i.parent), Forbidden, "does not count an index"),
        (lambda i, j: extend.unroll(j, 10**9), Forbidden, "copies would have more than"),
        (lambda i, j: extend.jam(i, 2), Forbidden, "must precede"),
        (lambda i, j: extend.jam(i, 1.5), ValueError, "positive integer"),
        (lambda i, j: extend.vectorize(j, 8), Forbidden, "run --lower-affine first"),
        (lambda i, j: extend.parallelize([]), ValueError, "a loop to parallelize"),
        (lambda i, j: extend.pack(j, i), TypeError, "a list of the loops"),
        (lambda i, j: extend.skew(j, i, 0.5), TypeError, "must be an integer"),
        (lambda i, j: extend.skew(i, j, 1), Forbidden, "not around it"),
        (lambda i, j: extend.fuse(i, j), Forbidden, "not a later loop"),
        (lambda i, j: extend.fuse(i, j, "1"), TypeError, "must be an integer"),
        (lambda i, j: extend.distribute(i, 0), ValueError, "directly inside"),
        (lambda i, j: extend.split(i, j.induction), Forbidden, "not computed before"),
        (lambda i, j: extend.split(i, i.next.next.result), Forbidden, "not computed before"),
        (lambda i, j: extend.split(i, i.block.arguments[1]), TypeError, "of type index"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(call, error, message):
    module = minimlir.parse(TWO_LOOPS)
    before = str(module)
    with pytest.raises(error, match=message):
        call(*module.find(affine.For))
    assert str(module) == before


def test_a_loop_that_is_gone_is_refused():
    module = minimlir.parse(TWO_LOOPS)
    _, inner = module.find(affine.For)
    extend.unroll(inner)
    assert len(module.find(affine.Load)) == 7 and not module.find(memref.Load)
    with pytest.raises(ValueError, match="erased or replaced"):
        extend.split(inner, 2)


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        ("affine-loop-tile{tile-size=2}", "step 2"),
        ("affine-loop-unroll-jam{unroll-jam-factor=2}", "step 2"),
        ("affine-parallelize", "affine.parallel (%arg4)"),
        ("affine-loop-fusion", "distinct_objects"),
    ],
)
def test_a_pass_is_right_on_arguments_that_overlap_and_on_those_that_do_not(name, sign):
    square = "memref<4x4xi32>"
    nests = (
        f"""affine.for %i = 0 to 4 {{ affine.for %j = 0 to 4 {{
          %x = affine.load {source} : {square}
          %y = arith.muli %x, %x : i32
          affine.store %y, {target}[%i, %j] : {square}
        }} }}"""
        for source, target in [("%a[%j, %i]", "%b"), ("%b[%i, %j]", "%c")]
    )
    text = f"func.func @f(%a: {square}, %b: {square}, %c: {square}) {{ {' '.join(nests)} return }}"
    minimlir.run_passes(after := minimlir.parse(text), name)
    assert sign in str(after) and "cf.cond_br" in str(after)
    before, after = minimlir.compile(text, 0).f, minimlir.compile(after, 0).f
    for starts in (0, 16, 32), (0, 0, 16), (0, 32, 1), (16, 0, 15):
        memory = np.arange(48, dtype=np.int32), np.arange(48, dtype=np.int32)
        for function, each in zip((before, after), memory, strict=True):
            function(*(each[at : at + 16].reshape(4, 4) for at in starts))
        np.testing.assert_array_equal(*memory)
