"""Fusion by tiles, on random chains of two products with a softmax or less between them."""

import random

import numpy as np
import pytest

import minimlir
from minimlir.comparison import compare_modules

PRODUCT = "%p = arith.mulf %a, %b : f32\n%y = arith.addf %o, %p : f32"
CAUSAL = """%i = linalg.index 2 : index\n%j = linalg.index 3 : index
%c = arith.cmpi ule, %j, %i : index\n%y = arith.select %c, %a, %low : f32"""
FUSE = "fuse-tiles{l2-bytes=1024 vector-bits=64}"


class Chain:
    """A tensor is a name and its axes: a letter for each loop, or 0 for a dimension of size 1."""

    def __init__(self, seed, sizes, dynamic=""):
        self.random, self.sizes, self.dynamic = random.Random(seed), sizes | {"0": 1}, dynamic
        self.lines, self.arguments = [], []
        maybe = lambda: self.random.random() < 0.5  # noqa: E731
        scores = self.op("bhij", PRODUCT, self.input("bhik"), self.input("bhjk"), start="%zero")
        x = self.op("bhij", CAUSAL, scores) if maybe() else scores
        if maybe():
            x = self.op("bhij", "%y = arith.addf %a, %b : f32", x, self.input("bij"))
        if maybe():
            most = self.op("bhi0", "%y = arith.maximumf %a, %o : f32", x, start="%low")
            most = self.squeezed(most) if maybe() else most
            x = self.op("bhij", "%y = arith.subf %a, %b : f32", x, most)
        if maybe():  # A sum down the columns needs every block of rows.
            axes = "bhj" if seed % 8 == 7 else "bhi"
            total = self.op(axes, "%y = arith.addf %a, %o : f32", x, start="%zero")
            x = self.op("bhij", "%y = arith.divf %a, %b : f32", x, total)
        factors = self.random.sample([x, self.input("bhjd" if maybe() else "jd")], 2)
        self.results = [self.op(self.shuffled("bhid"), PRODUCT, *factors, start="%zero")]
        self.results += [scores] * (seed % 8 == 6)

    def shuffled(self, axes):
        return "".join(self.random.sample(axes, len(axes)))

    def type(self, axes):
        sizes = ("?" if x in self.dynamic else self.sizes[x] for x in axes)
        return f"tensor<{''.join(f'{n}x' for n in sizes)}f32>"

    def typed(self, values):
        return f"{', '.join(x for x, _ in values)} : {', '.join(self.type(x) for _, x in values)}"

    def add(self, text, axes):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}", axes

    def input(self, axes):
        self.arguments.append((f"%x{len(self.arguments)}", self.shuffled(axes)))
        return self.arguments[-1]

    def squeezed(self, x):
        groups = f"[[0], [1], [2, 3]] : {self.type('bhi0')} into {self.type('bhi')}"
        return self.add(f"tensor.collapse_shape {x[0]} {groups}", "bhi")

    def size(self, axis):
        name, axes = next(each for each in self.arguments if axis in each[1])
        dim, _ = self.add(f"arith.constant {axes.index(axis)} : index", "")
        return self.add(f"tensor.dim {name}, {dim} : {self.type(axes)}", "")[0]

    def op(self, axes, body, *ins, start=None):
        type, sizes = self.type(axes), [self.size(x) for x in axes if x in self.dynamic]
        out = self.add(f"tensor.empty({', '.join(sizes)}) : {type}", axes)
        if start:
            out = self.add(
                f"linalg.fill ins({start} : f32) outs({out[0]} : {type}) -> {type}", axes
            )
        loops = [x for x in "bhijkd" if any(x in each for _, each in (*ins, out))]
        maps = [f"affine_map<({', '.join(loops)}) -> ({', '.join(x)})>" for _, x in (*ins, out)]
        kinds = ['"parallel"' if x in axes else '"reduction"' for x in loops]
        elements = ", ".join(f"%{x}: f32" for x in "ab"[: len(ins)] + "o")
        return self.add(
            f"""linalg.generic {{
            indexing_maps = [{", ".join(maps)}], iterator_types = [{", ".join(kinds)}]}}
            ins({self.typed(ins)}) outs({self.typed([out])}) {{
            ^bb0({elements}):\n{body}\nlinalg.yield %y : f32\n}} -> {type}""",
            axes,
        )

    def text(self):
        arguments = ", ".join(f"{name}: {self.type(axes)}" for name, axes in self.arguments)
        results, body = self.typed(self.results), "\n".join(self.lines)
        return f"""func.func @f({arguments}) -> ({results.partition(" : ")[2]}) {{
        %zero = arith.constant 0.0 : f32\n%low = arith.constant -9.0 : f32
        {body}\nreturn {results}\n}}"""


def test_fused_chains_give_the_same_results():
    fused = packed = 0
    for seed in range(8):
        pick = random.Random(seed).choice
        sizes = {"b": 1, "h": pick([1, 2]), "i": pick([48, 50]), "j": pick([6, 8]), "k": 2}
        text = Chain(seed, sizes | {"d": pick([2, 5])}).text()
        after = minimlir.parse(text)
        minimlir.run_passes(after, FUSE)
        assert compare_modules(minimlir.parse(text), after, seed, calls=1), text
        fused += "scf.forall" in str(after)
        packed += str(after).count("linalg.transpose") == 2
        assert seed % 8 != 6 or "scf.forall" not in str(after), "the scores are a result"
    assert fused >= 5 and packed >= 2


@pytest.mark.parametrize(("seed", "dynamic"), [(1, "bij"), (2, "hj")])
def test_compiled_chains_are_exact_at_any_size(seed, dynamic):
    chain = Chain(seed, {"b": 2, "h": 8, "i": 101, "j": 300, "k": 5, "d": 19}, dynamic)
    after = minimlir.parse(chain.text())
    minimlir.run_passes(after, "fuse-tiles")
    assert "scf.forall" in str(after)
    fast, plain = (minimlir.compile(chain.text(), opt_level=n, threads=2).f for n in (2, 0))
    for size in 0, 1, 53:
        sizes = chain.sizes | dict.fromkeys(dynamic, size)
        shapes = ([sizes[x] for x in axes] for _, axes in chain.arguments)
        arrays = [np.random.default_rng(seed).random(shape, np.float32) for shape in shapes]
        np.testing.assert_array_equal(fast(*arrays), plain(*arrays))
