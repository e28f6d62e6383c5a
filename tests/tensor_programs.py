"""Random programs on tensors, in which a write in the wrong place changes a result.

They reuse destinations, carry and swap tensors, and read old values at any time. Each read goes
into a checksum, whose bits also steer the branches, the trip counts and the dynamic offsets.
"""

import math
from contextlib import contextmanager
from typing import NamedTuple

SHAPES = [(4,), (4,), (4,), (2,), (2, 2), (4, 4), (2, 4), (8,)]
LOG = "%log: memref<i32>"


class Kind(NamedTuple):
    shape: tuple
    is_dynamic: bool = False

    def __str__(self):
        return f"tensor<{''.join('?x' if self.is_dynamic else f'{n}x' for n in self.shape)}i32>"


class Tensor(NamedTuple):
    name: str
    kind: Kind

    def __str__(self):
        return self.name


def listed(items):
    return ", ".join(map(str, items))


def types(tensors):
    return listed(each.kind for each in tensors)


def typed(tensors):
    return f"{listed(tensors)} : {types(tensors)}"


def declared(tensors):
    return listed(f"{each}: {each.kind}" for each in tensors)


class Program:
    """`text` has the function `main`, which takes the checksum, a depth and then tensors."""

    def __init__(self, rng, length=10):
        self.rng, self.lines, self.names, self.callees = rng, [], 0, []
        self.depth, self.is_parallel, self.induction = 0, False, "%c0"
        # Each program favours a few ops and shapes, so that rare combinations come about.
        self.weights = [rng.random() ** 4 for _ in range(30)]
        self.shapes = rng.sample(SHAPES, rng.choice([1, 1, 2, 8]))
        for number in range(rng.choice([0, 0, 1, 2])):
            self.function(f"private @f{number}", rng.randint(0, 3))
        self.function("@main", length)
        self.text = "\n".join(self.lines)

    def name(self):
        self.names += 1
        return f"%v{self.names}"

    def emit(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def make(self, kind, text):
        self.pool.append(Tensor(self.emit(text), kind))
        return self.pool[-1]

    def fresh(self, kinds):
        return [Tensor(self.name(), kind) for kind in kinds]

    def kinds(self):
        """Often alike, so that they can change places."""
        first = self.any().kind if self.pool else Kind(self.shapes[0])
        other = Kind(self.rng.choice(self.shapes), self.rng.random() < 0.2)
        return [self.rng.choice([first, first, other]) for _ in range(self.rng.randint(1, 3))]

    def any(self):
        return self.rng.choice(self.pool[-self.rng.choice([1, 3, 100]) :])

    def get(self, kind):
        found = [each for each in self.pool if each.kind.shape == kind.shape]
        wider = [each for each in self.pool if self.fits(kind.shape, each.kind.shape)]
        if found and self.rng.random() < 0.85:
            value = self.rng.choice(found[-self.rng.choice([1, 2, 4, 100]) :])
        elif wider and self.rng.random() < 0.6:
            value = self.slice_of(self.rng.choice(wider), kind.shape)
        else:
            value = self.rng.choice([self.constant, self.fill_empty])(kind.shape)
        if value.kind == kind:
            return value
        return self.make(kind, f"tensor.cast {value} : {value.kind} to {kind}")

    def scalar(self):
        return self.emit(f"arith.constant {self.rng.randint(1, 999)} : i32")

    def below(self, limit):
        """An index that is not known until the program runs."""
        total = self.emit("memref.load %log[] : memref<i32>")
        mixed = self.emit(f"arith.divui {total}, {self.scalar()} : i32")
        index = self.emit(f"arith.index_castui {mixed} : i32 to index")
        index = self.emit(f"arith.addi {index}, {self.induction} : index")
        return self.emit(f"arith.remui {index}, %c{limit} : index")

    def flag(self):
        return self.emit(f"arith.cmpi eq, {self.below(2)}, %c0 : index")

    def point(self, shape):
        return listed(f"%c{self.rng.randrange(size)}" for size in shape)

    # Ops without regions.

    def constant(self, shape=(4,)):
        data = "".join(f"{self.rng.randrange(256):02X}000000" for _ in range(math.prod(shape)))
        return self.make(Kind(shape), f'arith.constant dense<"0x{data}"> : {Kind(shape)}')

    def empty(self, shape):
        found = [each for each in self.empties if each.kind.shape == shape]
        if not found or self.rng.random() < 0.2:
            kind = Kind(shape, self.rng.random() < 0.2)
            sizes = listed(f"%c{size}" for size in shape if kind.is_dynamic)
            found = [Tensor(self.emit(f"tensor.empty({sizes}) : {kind}"), kind)]
            self.empties += found
        return found[-1]

    def fill_empty(self, shape=(4,)):
        return self.fill(self.empty(shape))

    def fill(self, out=None):
        out, x = out or self.any(), self.scalar()
        return self.make(out.kind, f"linalg.fill ins({x} : i32) outs({typed([out])}) -> {out.kind}")

    def read(self, value=None):
        if self.is_parallel:
            return
        value = value or self.any()
        shape, x = value.kind.shape, self.scalar()
        if self.rng.random() < 0.3:
            seen = self.emit(f"tensor.extract {value}[{self.point(shape)}] : {value.kind}")
        else:
            lanes, corner = f"vector<{'x'.join(map(str, shape))}xi32>", listed(["%c0"] * len(shape))
            read = self.emit(f"vector.transfer_read {value}[{corner}], {x} : {value.kind}, {lanes}")
            dims = [*range(len(shape))]
            seen = self.emit(f"vector.multi_reduction <add>, {read}, {x} {dims} : {lanes} to i32")
        total = self.emit("memref.load %log[] : memref<i32>")
        total = self.emit(f"arith.addi {self.emit(f'arith.muli {total}, %k : i32')}, {seen} : i32")
        self.lines.append(f"memref.store {total}, %log[] : memref<i32>")

    def insert(self):
        to, x = self.any(), self.scalar()
        self.make(to.kind, f"tensor.insert {x} into {to}[{self.point(to.kind.shape)}] : {to.kind}")

    def transfer(self):
        to = self.any()
        lanes = f"vector<{self.rng.choice([2, 4])}xi32>"
        value = self.emit(f"vector.broadcast {self.scalar()} : i32 to {lanes}")
        at = self.point(to.kind.shape)
        self.make(to.kind, f"vector.transfer_write {value}, {to}[{at}] : {lanes}, {to.kind}")

    def elementwise(self):
        a = self.any()
        self.make(a.kind, f"arith.subi {a}, {self.get(a.kind)} : {a.kind}")

    def generic(self):
        """Inputs may be transposed, reversed, or read by `tensor.extract` in the body."""
        rng, a = self.rng, self.any()
        shape, is_read = a.kind.shape, rng.random() < 0.4
        outs = [
            self.get(a.kind) if is_read or rng.random() < 0.6 else self.empty(shape)
            for _ in range(rng.choice([1, 1, 1, 2]))
        ]
        b, captured, dims = self.get(a.kind), self.get(a.kind), ["i", "j"][: len(shape)]
        odd = (
            dims[::-1] if shape == shape[::-1] and dims[1:] else [f"{shape[0] - 1} - i", *dims[1:]]
        )
        picks = [rng.choice([dims, dims, odd]), dims, *[dims] * len(outs)]
        maps = listed(f"affine_map<({listed(dims)}) -> ({listed(each)})>" for each in picks)
        loops = listed(['"parallel"'] * len(dims))
        results = self.fresh(each.kind for each in outs)
        x, y, *olds = names = [self.name() for _ in picks]
        self.lines += [
            f"{listed(results)} = linalg.generic",
            f"{{indexing_maps = [{maps}], iterator_types = [{loops}]}}",
            f"ins({typed([a, b])}) outs({typed(outs)}) {{",
            f"^bb0({listed(f'{name}: i32' for name in names)}):",
        ]
        if rng.random() < 0.2:
            y = self.emit(f"tensor.extract {captured}[{self.point(shape)}] : {a.kind}")
        x = self.emit(f"arith.addi {self.emit(f'arith.muli {x}, %k : i32')}, {y} : i32")
        ends = [self.emit(f"arith.subi {x}, {o if is_read else self.scalar()} : i32") for o in olds]
        self.lines.append(f"linalg.yield {listed(ends)} : {listed(['i32'] * len(ends))}")
        self.lines.append(f"}} -> ({types(outs)})")
        self.pool += results

    def select(self):
        a = self.any()
        self.make(a.kind, f"arith.select {self.flag()}, {a}, {self.get(a.kind)} : {a.kind}")

    def materialize(self):
        a = self.any()
        to, type = self.get(a.kind), f"({a.kind}, {a.kind}) -> {a.kind}"
        self.make(a.kind, f"bufferization.materialize_in_destination {a} in {to} : {type}")

    def reshape(self):
        a = self.any()
        shape, size = a.kind.shape, math.prod(a.kind.shape)
        if len(shape) == 2 and size <= 8:
            kind = a.kind._replace(shape=(size,))
            self.make(kind, f"tensor.collapse_shape {a} [[0, 1]] : {a.kind} into {kind}")
        elif size in (4, 8):
            kind = a.kind._replace(shape=(2, size // 2))
            sizes = listed(f"%c{n}" if kind.is_dynamic else n for n in kind.shape)
            if self.rng.random() < 0.7:
                op = f"tensor.expand_shape {a} [[0, 1]] output_shape [{sizes}] : {a.kind} into"
            else:
                new = self.emit(f"tensor.from_elements %c2, %c{size // 2} : tensor<2xindex>")
                op = f"tensor.reshape {a}({new}) : ({a.kind}, tensor<2xindex>) ->"
            self.make(kind, f"{op} {kind}")

    def pad(self):
        """Widths may be negative or dynamic, and the border may depend on the indices."""
        rng, a, x = self.rng, self.any(), self.scalar()
        shape = rng.choice([each for each in SHAPES if len(each) == len(a.kind.shape)])
        lows, highs = [], []
        for old, new in zip(a.kind.shape, shape, strict=True):
            low = rng.choice([0, max(new - old, 0) // 2, rng.randint(-old - 1, new + 1)])
            high = new - old - low
            if rng.random() < 0.3:
                low = self.emit(f"arith.subi {self.below(8)}, %c4 : index")
                both = self.emit(f"arith.constant {new - old} : index")
                high = self.emit(f"arith.subi {both}, {low} : index")
            lows.append(low)
            highs.append(high)
        indices = [self.name() for _ in shape]
        body = f"^bb0({listed(f'{index}: index' for index in indices)}):"
        if rng.random() < 0.3:
            body += f" {(x := self.name())} = arith.index_cast {indices[-1]} : index to i32"
        pad = f"tensor.pad {a} low[{listed(lows)}] high[{listed(highs)}]"
        kind = Kind(shape)
        self.make(kind, f"{pad} {{ {body} tensor.yield {x} : i32 }} : {a.kind} to {kind}")

    def concat(self):
        half = Kind((self.rng.choice([2, 4]),), self.rng.random() < 0.2)
        parts, kind = [self.get(half), self.get(half)], half._replace(shape=(2 * half.shape[0],))
        self.make(kind, f"tensor.concat dim(0) {listed(parts)} : ({types(parts)}) -> {kind}")

    # Slices.

    def fits(self, part, whole):
        return len(part) <= len(whole) and all(map(int.__le__, part[::-1], whole[::-1]))

    def window(self, part, whole):
        axes = []
        for size, limit in zip((1,) * (len(whole) - len(part)) + part, whole, strict=True):
            step = self.rng.choice([1, 1, 2] if 2 * size <= limit else [1])
            starts = limit - (size - 1) * step
            start = self.below(starts) if self.rng.random() < 0.4 else self.rng.randrange(starts)
            axes.append((start, size, step))
        return " ".join(f"[{listed(each)}]" for each in zip(*axes, strict=True))

    def part_of(self, whole):
        return self.rng.choice([shape for shape in SHAPES if self.fits(shape, whole.kind.shape)])

    def slice_of(self, whole=None, shape=None, window=None):
        whole = whole or self.any()
        kind = Kind(shape or self.part_of(whole))
        window = window or self.window(kind.shape, whole.kind.shape)
        return self.make(kind, f"tensor.extract_slice {whole}{window} : {whole.kind} to {kind}")

    def insert_slice(self):
        """Mostly of a slice that was taken from the same place, and then changed."""
        whole = self.any()
        window = self.window(shape := self.part_of(whole), whole.kind.shape)
        if self.rng.random() < 0.7 and self.depth < 3:
            self.slice_of(whole, shape, window)
            self.statements(self.rng.randint(0, 2))
        part = self.get(Kind(shape))
        whole = whole if self.rng.random() < 0.8 else self.get(whole.kind)
        text = f"tensor.insert_slice {part} into {whole}{window} : {part.kind} into {whole.kind}"
        self.make(whole.kind, text)

    # Control flow.

    @contextmanager
    def scope(self, header, arguments=()):
        self.lines.append(header)
        saved = self.pool, self.empties
        self.pool, self.empties = [*self.pool, *arguments], [*self.empties]
        self.statements(self.rng.randint(0, 3))
        yield
        self.pool, self.empties = saved

    def gets(self, kinds):
        return [*map(self.get, kinds)]

    def end(self, op, kinds):
        self.lines.append(f"{op} {typed(self.gets(kinds))} }}")

    def conditional(self):
        results = self.fresh(kinds := self.kinds())
        for header in f"{listed(results)} = scf.if {self.flag()} -> ({listed(kinds)}) {{", "else {":
            with self.scope(header):
                self.end("scf.yield", kinds)
        self.pool += results

    def count(self):
        kinds = self.kinds()
        inits, carried, results = self.gets(kinds), self.fresh(kinds), self.fresh(kinds)
        starts = listed(map("{} = {}".format, carried, inits))
        trips = self.rng.choice([self.below(4), "%c3"])
        outer, self.induction = self.induction, self.name()
        loop = f"scf.for {self.induction} = %c0 to {trips} step %c1"
        header = f"{listed(results)} = {loop} iter_args({starts}) -> ({listed(kinds)}) {{"
        with self.scope(header, carried):
            self.end("scf.yield", kinds)
        self.pool, self.induction = self.pool + results, outer

    def repeat(self):
        kinds, trips, i, j = self.kinds(), self.below(4), self.name(), self.name()
        passed = self.rng.choice([kinds, kinds, self.kinds()])
        inits, before = self.gets(kinds), self.fresh(kinds)
        after, results = self.fresh(passed), self.fresh(passed)
        starts = listed(map("{} = {}".format, [i, *before], ["%c0", *inits]))
        type = f"(index, {listed(kinds)}) -> (index, {listed(passed)})"
        with self.scope(
            f"{self.name()}, {listed(results)} = scf.while ({starts}) : {type} {{", before
        ):
            goes_on, values = self.emit(f"arith.cmpi ult, {i}, {trips} : index"), self.gets(passed)
            self.lines.append(f"scf.condition({goes_on}) {i}, {listed(values)}")
            self.lines.append(f": index, {listed(passed)} }}")
        with self.scope(f"do {{ ^bb0({j}: index, {declared(after)}):", after):
            step, values = self.emit(f"arith.addi {j}, %c1 : index"), self.gets(kinds)
            self.lines.append(f"scf.yield {step}, {listed(values)} : index, {listed(kinds)} }}")
        self.pool += results

    def for_all(self):
        """Each iteration writes its own row of what is shared, and mostly reads only that."""
        kind = Kind(self.rng.choice([(2, 2), (2, 4), (4, 4)]))
        kinds, row, i = [kind] * self.rng.randint(1, 2), Kind(kind.shape[1:]), self.name()
        shared, results, rows = self.fresh(kinds), self.fresh(kinds), self.fresh(row for _ in kinds)
        starts = listed(map("{} = {}".format, shared, self.gets(kinds)))
        window = f"[{i}, 0] [1, {row.shape[0]}] [1, 1]"
        header = f"{listed(results)} = scf.forall ({i}) in (2) shared_outs({starts})"
        header += f" -> ({listed(kinds)}) {{"
        for own, whole in zip(rows, shared, strict=True):
            read = window.replace(i, self.rng.choice([i, i, i, "0", "1"]))
            header += f"\n{own} = tensor.extract_slice {whole}{read} : {kind} to {row}"
        was_parallel, self.is_parallel = self.is_parallel, True
        with self.scope(header, rows):
            puts = [
                f"tensor.parallel_insert_slice {self.get(row)} into {to}{window}"
                f" : {row} into {kind}"
                for to in shared
            ]
            self.lines += ["scf.forall.in_parallel {", *puts, "} }"]
        self.is_parallel = was_parallel
        self.pool += results

    def branches(self):
        """A loop of blocks, with a diamond in it."""
        kinds, trips, i = self.kinds(), self.below(4), self.name()
        head, left, right, join, out = (f"^{self.name()[1:]}" for _ in range(5))
        carried, joined = self.fresh(kinds), self.fresh(kinds)

        def jump(to, count):
            return f"{to}({count}, {listed(self.gets(kinds))} : index, {listed(kinds)})"

        self.lines.append(f"cf.br {jump(head, '%c0')}")
        self.lines.append(f"{head}({i}: index, {declared(carried)}):")
        self.pool += carried
        self.statements(self.rng.randint(0, 2))
        self.lines.append(f"cf.cond_br {self.flag()}, {left}, {right}")
        for label in left, right:
            with self.scope(f"{label}:"):
                self.lines.append(f"cf.br {join}({typed(self.gets(kinds))})")
        self.lines.append(f"{join}({declared(joined)}):")
        self.pool += joined
        goes_on = self.emit(f"arith.cmpi ult, {i}, {trips} : index")
        again = jump(head, self.emit(f"arith.addi {i}, %c1 : index"))
        self.lines += [f"cf.cond_br {goes_on}, {again}, {out}", f"{out}:"]

    def execute_region(self):
        results = self.fresh(kinds := self.kinds())
        with self.scope(f"{listed(results)} = scf.execute_region -> ({listed(kinds)}) {{"):
            if self.rng.random() < 0.5:
                self.branches()
            self.end("scf.yield", kinds)
        self.pool += results

    def call(self, callee=None, depth="%c2"):
        if self.is_parallel or not (callee or self.callees):
            return
        name, inputs, outputs = callee or self.rng.choice(self.callees)
        arguments, results = listed(self.gets(inputs)), self.fresh(outputs)
        type = f"(memref<i32>, index, {listed(inputs)}) -> ({listed(outputs)})"
        self.lines.append(
            f"{listed(results)} = func.call {name}(%log, {depth}, {arguments}) : {type}"
        )
        self.pool += results

    def recurse(self, callee):
        results = self.fresh(kinds := callee[2])
        goes_on = self.emit("arith.cmpi ne, %depth, %c0 : index")
        with self.scope(f"{listed(results)} = scf.if {goes_on} -> ({listed(kinds)}) {{"):
            self.call(callee, self.emit("arith.subi %depth, %c1 : index"))
            self.end("scf.yield", kinds)
        with self.scope("else {"):
            self.end("scf.yield", kinds)
        self.pool += results

    def function(self, name, length):
        self.pool, self.empties, is_main = [], [], name == "@main"
        inputs = [
            kind._replace(is_dynamic=kind.is_dynamic and not is_main) for kind in self.kinds()
        ]
        self.pool = self.fresh(inputs)
        outputs = self.kinds()
        callee = name.split()[-1], inputs, outputs
        self.lines += [
            f"func.func {name}({LOG}, %depth: index, {declared(self.pool)})",
            f"-> ({listed(outputs)}) {{",
            *(f"%c{n} = arith.constant {n} : index" for n in range(9)),
            "%k = arith.constant 31 : i32",
        ]
        self.statements(length // 2)
        if self.rng.random() < 0.15:
            self.branches()
        if not is_main and self.rng.random() < 0.3:
            self.recurse(callee)
        self.statements(length - length // 2)
        for _ in range(self.rng.randint(0, 3) * is_main):
            self.read(self.rng.choice(self.pool))
        self.end("return", outputs)
        self.callees.append(callee)

    def statements(self, count):
        ops = [
            self.read,
            self.insert,
            self.fill,
            self.generic,
            self.slice_of,
            self.insert_slice,
        ] * 2
        ops += [self.constant, self.fill_empty, self.transfer, self.elementwise, self.select]
        ops += [self.reshape, self.pad, self.concat, self.materialize]
        if self.depth < 3:
            ops += [self.count, self.count, self.conditional, self.repeat, self.for_all]
            ops += [self.execute_region, self.call, self.call]
        self.depth += 1
        for op in self.rng.choices(ops, self.weights[: len(ops)], k=count):
            op()
        self.depth -= 1
