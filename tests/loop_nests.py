"""Random loop nests over three matrices, and random, often awkward, arrays to run them on."""

import random

import numpy as np

TYPES = {"f32": np.float32, "f64": np.float64, "i32": np.int32, "i8": np.int8}
SIDE = 160
"""Every index stays below this, given extents of at most 70."""


class Nest:
    """`text` defines `@f(%a, %b, %c, %n0, %n1, %n2)`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.element = self.random.choice(["f32", "f32", *TYPES])
        self.type = f"memref<?x?x{self.element}, strided<[?, ?], offset: ?>>"
        self.lines, self.count = [], 0
        # A tame nest writes only `%c`, always by the same two loops, so the passes have work to do.
        self.is_tame, self.written = self.chance(0.6), self.random.sample(["%i0", "%i1", "%i2"], 3)
        self.loop([], self.random.choice([1, 2, 2, 3, 3]), [])
        constants = [f"%c{n} = arith.constant {n} : index" for n in range(4)]
        arguments = [f"%{m}: {self.type}" for m in "abc"] + [f"%n{n}: index" for n in range(3)]
        body = "\n".join([*constants, *self.lines, "return"])
        self.text = f"func.func @f({', '.join(arguments)}) {{\n{body}\n}}"

    def chance(self, probability):
        return self.random.random() < probability

    def value(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def subscripts(self, indices):
        picks = self.random.sample(
            [*indices, "%c0"] if len(indices) < 2 or self.chance(0.1) else indices, 2
        )
        for n, pick in enumerate(picks):
            if self.chance(0.2):
                other = self.random.choice(["%c1", "%c2", *indices])
                picks[n] = self.value(f"arith.addi {pick}, {other} : index")
        return ", ".join(picks)

    def load(self, indices):
        arrays = "ab" if self.is_tame else "aabbc"
        at = self.subscripts(indices)
        return self.value(f"memref.load %{self.random.choice(arrays)}[{at}] : {self.type}")

    def combine(self, lhs, rhs):
        floats, integers = "addf addf subf mulf maximumf divf", "addi addi subi muli maxsi xori"
        op = self.random.choice((floats if self.element[0] == "f" else integers).split())
        return self.value(f"arith.{op} {lhs}, {rhs} : {self.element}")

    def expression(self, indices, known):
        first = self.random.choice(known) if known and self.chance(0.4) else self.load(indices)
        return self.combine(first, self.load(indices)) if self.chance(0.7) else first

    def store(self, value, indices):
        array, at = self.random.choice("ccccccb"), self.subscripts(indices)
        if self.is_tame:
            array, at = "c", ", ".join([*(i for i in self.written if i in indices), "%c0"][:2])
        if self.chance(0.5):
            value = self.combine(self.value(f"memref.load %{array}[{at}] : {self.type}"), value)
        self.lines.append(f"memref.store {value}, %{array}[{at}] : {self.type}")

    def loop(self, outer, depth, known):
        index = f"%i{len(outer)}"
        indices, lower = [*outer, index], self.random.choice(["%c0"] * 5 + ["%c1"])
        upper = self.random.choice([f"%n{len(outer)}"] * 8 + ["%c3"] * bool(outer) + outer[-1:])
        header = f"scf.for {index} = {lower} to {upper} step {'%c2' if self.chance(0.1) else '%c1'}"
        if depth == 1 and outer and self.chance(0.5):
            start = self.load(outer)
            total = self.value(f"{header} iter_args(%sum = {start}) -> {self.element} {{")
            term = self.expression(indices, known)
            if self.chance(0.2):
                self.store(term, indices)
            self.lines.append(f"scf.yield {self.combine('%sum', term)} : {self.element} }}")
            self.store(total, outer)
            return
        self.lines.append(header + " {")
        for _ in range(self.random.choice([1, 1, 1, 2])):
            if depth == 1 or self.chance(0.15):
                known = [*known, self.expression(indices, known)]
                self.store(known[-1], indices)
            if depth > 1:
                self.loop(indices, depth - 1, known)
        self.lines.append("}")

    def arguments(self, seed):
        """The memory, and arguments that are views of it. The same seed gives the same again."""
        chooser = random.Random(seed)
        numbers = np.random.default_rng(seed).uniform(1, 9, (3, 2 * SIDE, 2 * SIDE))
        memory = numbers.astype(TYPES[self.element])
        views = [
            *[lambda m: m] * 5,
            *[lambda m: m.T] * 3,
            lambda m: m[::-1],
            lambda m: m[:, ::-1],
            lambda m: m[:, ::2],
            lambda m: m[1:, 1:],
            lambda m: np.lib.stride_tricks.as_strided(m, strides=(0, m.itemsize)),
            lambda m: np.lib.stride_tricks.as_strided(m, strides=(m.itemsize, m.itemsize)),
        ]
        owners = chooser.choices(range(3), k=3) if chooser.random() < 0.2 else range(3)
        arrays = [chooser.choice(views)(memory[owner]) for owner in owners]
        extents = chooser.choices([0, 1, 5, 16, 17, 37, 64, 70, 70], k=3)
        if extents[0] == 0:
            arrays = [array[:0] for array in arrays]
        return memory, [*arrays, *extents]
