"""Random graphs of linalg ops on tensors, of the kinds that exporters of models write."""

import math
import random

UNARY = ["arith.negf {0}", "math.absf {0}", "arith.mulf {0}, %half", "arith.maximumf {0}, %zero"]
BINARY = ["arith.addf", "arith.subf", "arith.mulf", "arith.maximumf"]


def tensor(shape):
    return f"tensor<{''.join(f'{size}x' for size in shape)}f32>"


class Graph:
    def __init__(self, seed, sizes=(1, 2, 3, 4, 6), constants=0.0):
        """`constants` is the share of products that are sure to have constant weights."""
        self.random, self.sizes, self.constants = random.Random(seed), sizes, constants
        self.lines, self.shapes, self.arguments, self.empties = [], {}, [], {}

    def define(self, shape, text):
        name = f"%t{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        self.shapes[name] = tuple(shape)
        return name

    def given(self, shape, is_weight=False):
        """An argument, a constant, or an earlier value of this shape."""
        shape, choice = tuple(shape), self.random.random()
        choice = 0.6 if is_weight and choice < self.constants else choice
        earlier = [name for name, each in self.shapes.items() if each == shape]
        if earlier and choice < 0.4:
            return self.random.choice(earlier)
        if choice < 0.5:
            return self.define(shape, f"arith.constant dense<1.5> : {tensor(shape)}")
        if choice < 0.7 and shape:
            values = [self.random.randrange(-8, 8) / 4 for _ in range(math.prod(shape))]
            for size in reversed(shape):
                values = [values[i : i + size] for i in range(0, len(values), size)]
            return self.define(shape, f"arith.constant dense<{values[0]}> : {tensor(shape)}")
        self.arguments.append(name := f"%a{len(self.arguments)}")
        self.shapes[name] = shape
        return name

    def empty(self, shape):
        """Many ops share one."""
        if tuple(shape) not in self.empties:
            self.empties[tuple(shape)] = self.define(shape, f"tensor.empty() : {tensor(shape)}")
            del self.shapes[self.empties[tuple(shape)]]
        return self.empties[tuple(shape)]

    def filled(self, shape):
        start = f"outs({self.empty(shape)} : {tensor(shape)}) -> {tensor(shape)}"
        return self.define(shape, f"linalg.fill ins(%zero : f32) {start}")

    def generic(self, loops, ins, out, out_loops, body):
        """`ins` pairs each value with the loops that index it."""
        dims = ", ".join(f"d{n}" for n in range(len(loops)))
        indexing = [*(each for _, each in ins), out_loops]
        maps = [f"affine_map<({dims}) -> ({', '.join(f'd{n}' for n in m)})>" for m in indexing]
        kinds = ['"parallel"' if n in out_loops else '"reduction"' for n in range(len(loops))]
        shape = [loops[n] for n in out_loops]
        names, types = (", ".join(map(f, (v for v, _ in ins))) for f in (str, self.type))
        arguments = "".join(f"%x{n}: f32, " for n in range(len(ins)))
        return self.define(
            shape,
            f"linalg.generic {{indexing_maps = [{', '.join(maps)}], "
            f"iterator_types = [{', '.join(kinds)}]}} {f'ins({names} : {types})' if ins else ''} "
            f"outs({out} : {tensor(shape)}) {{\n^bb0({arguments}%old: f32):\n{body}\n"
            f"linalg.yield %y : f32\n}} -> {tensor(shape)}",
        )

    def type(self, value):
        return tensor(self.shapes[value])

    def some(self, rank):
        return [n for n in range(rank) if self.random.random() < 0.7]

    def unary(self, x, shape):
        loops = [*range(len(shape))]
        order = self.random.sample(loops, len(loops)) if self.random.random() < 0.3 else loops
        body = f"%y = {self.random.choice(UNARY).format('%x0')} : f32"
        return self.generic(shape, [(x, loops)], self.empty([shape[n] for n in order]), order, body)

    def binary(self, x, shape):
        loops, used = [*range(len(shape))], self.some(len(shape))
        ins = [(x, loops), (self.given([shape[n] for n in used]), used)]
        out = self.random.choice([x, self.empty(shape)])
        return self.generic(
            shape, ins, out, loops, f"%y = {self.random.choice(BINARY)} %x0, %x1 : f32"
        )

    def indexed(self, x, shape):
        loops = [*range(len(shape))]
        body = f"""%i = linalg.index {self.random.choice(loops)} : index
            %n = arith.index_cast %i : index to i32
            %f = arith.sitofp %n : i32 to f32
            %y = arith.addf %old, %f : f32"""
        return self.generic(shape, [], x, loops, body)

    def normalized(self, x, shape):
        """A reduction, and often its use on what was reduced."""
        loops, kept = [*range(len(shape))], self.some(len(shape))
        body = f"%y = {self.random.choice(['arith.addf', 'arith.maximumf'])} %old, %x0 : f32"
        total = self.generic(shape, [(x, loops)], self.filled([shape[n] for n in kept]), kept, body)
        if self.random.random() < 0.3:
            return total
        ins = [(x, loops), (total, kept)]
        return self.generic(shape, ins, self.empty(shape), loops, "%y = arith.subf %x0, %x1 : f32")

    def product(self, x, shape):
        if len(shape) not in (2, 3):
            return self.collapsed(x, shape)
        *batch, m, k = shape
        n = self.random.choice(self.sizes)
        if self.random.random() < 0.5:
            w = self.given([*batch, k, n], is_weight=True)
        else:
            flipped = self.given([*batch, n, k], is_weight=True)
            order = [0, 2, 1] if batch else [1, 0]
            operands = f"ins({flipped} : {self.type(flipped)}) outs({self.empty([*batch, k, n])}"
            text = f"linalg.transpose {operands} : {tensor([*batch, k, n])}) permutation = {order}"
            w = self.define([*batch, k, n], text)
        out = self.filled([*batch, m, n])
        operands = f"ins({x}, {w} : {self.type(x)}, {self.type(w)}) outs({out} : {self.type(out)})"
        text = f"linalg.{'batch_' * len(batch)}matmul {operands} -> {self.type(out)}"
        return self.define([*batch, m, n], text)

    def collapsed(self, x, shape):
        if len(shape) < 2:
            return self.expanded(x, shape)
        at = self.random.randrange(len(shape) - 1)
        groups = [[n] for n in range(len(shape))]
        groups[at : at + 2] = [[at, at + 1]]
        new = [math.prod(shape[n] for n in group) for group in groups]
        return self.define(
            new, f"tensor.collapse_shape {x} {groups} : {tensor(shape)} into {tensor(new)}"
        )

    def expanded(self, x, shape):
        if len(shape) > 3:
            return self.collapsed(x, shape)
        at = self.random.randrange(len(shape))
        part = self.random.choice([n for n in range(1, shape[at] + 1) if shape[at] % n == 0])
        new = [*shape[:at], part, shape[at] // part, *shape[at + 1 :]]
        groups = [[n + (n > at)] + [n + 1] * (n == at) for n in range(len(shape))]
        types = f"{tensor(shape)} into {tensor(new)}"
        return self.define(new, f"tensor.expand_shape {x} {groups} output_shape {new} : {types}")

    def padded(self, x, shape):
        low, high = ([self.random.randrange(2) for _ in shape] for _ in range(2))
        new = [*map(sum, zip(low, shape, high, strict=True))]
        indices = ", ".join(f"%i{n}: index" for n in range(len(shape)))
        body = f"{{\n^bb0({indices}):\ntensor.yield %half : f32\n}}"
        return self.define(
            new, f"tensor.pad {x} low{low} high{high} {body} : {tensor(shape)} to {tensor(new)}"
        )

    def text(self, length=8, steps=None, rank=None):
        usual = [self.unary, self.binary, self.binary, self.indexed, self.normalized, self.product]
        steps = steps or [*usual, self.product, self.collapsed, self.expanded, self.padded]
        made = [self.given(self.random.choices(self.sizes, k=rank or self.random.randint(1, 3)))]
        for _ in range(length):
            x = made[-1] if self.random.random() < 0.85 else self.random.choice(made)
            x = x if self.shapes[x] else made[0]
            made.append(self.random.choice(steps)(x, self.shapes[x]))
        results = [made[-1], *self.random.sample(made, self.random.randrange(2))]
        types = ", ".join(map(self.type, results))
        arguments = ", ".join(f"{name}: {self.type(name)}" for name in self.arguments)
        head = [f"func.func @main({arguments}) -> ({types}) {{"]
        head += ["%zero = arith.constant 0.0 : f32", "%half = arith.constant 0.5 : f32"]
        return "\n".join([*head, *self.lines, f"return {', '.join(results)} : {types}", "}"])
