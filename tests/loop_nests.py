"""Random loop nests over three matrices, and arguments that are large enough for them."""

import random
import re
from contextlib import contextmanager

from minimlir.comparison.arguments import Arguments
from minimlir.ir import INDEX

SIDE = 160
"""Every index stays below this, given extents of at most 70."""
_STRIDED = "strided<[?, ?], offset: ?>"
_PLANE = ("i", "n0"), ("j", "n1")
_EXTENTS = [(70, 7, 3), (37, 13, 2), (17, 16, 5), (64, 9, 1), (33, 19, 1), (9, 8, 7), (0, 5, 17)]


class LargeArguments(Arguments):
    """Extents that pass a vector or a tile in some loop, yet leave the interpreter little to do."""

    def __init__(self, choices, numbers, m):
        super().__init__(choices, numbers, m)
        self.has_boundary = False
        self.extents = random.Random(repr(choices.seed)).sample(choices.pick(_EXTENTS, "sizes"), 3)
        if choices.pick((False, True), "plain arrays"):  # Only those get most transformations.
            choices.fixed[("arguments overlap",)] = 0
            choices.fixed |= {(n, "layout"): choices.pick((0, 0, 1), n, "order") for n in range(3)}

    def _sizes(self, type, label):
        return (SIDE if self.extents[0] else 0, SIDE)

    def value(self, type, *label):
        return self.extents[label[0] - 3] if type is INDEX else super().value(type, *label)


class Nest:
    """`text` defines `@f(%a, %b, %c, %n0, %n1, %n2)`. `side` is the matrices' size in its types."""

    def __init__(self, seed, side="?"):
        self.random = random.Random(seed)
        self.element = self.random.choice(["f32", "f32", "f32", "f64", "i32", "i8"])
        self.type = f"memref<{side}x{side}x{self.element}, {_STRIDED}>"
        self.lines, self.callees, self.count = [], [], 0
        # A tame nest writes only `%c`, always by the same two loops, so the passes have work to do.
        self.is_tame, self.written = self.chance(0.6), self.random.sample(["%i0", "%i1", "%i2"], 3)
        self.is_affine, self.oddity = self.chance(0.3), self.random.choice([0, 0, 0.1, 0.25])
        self.loop([], self.random.choice([1, 2, 2, 3, 3]), [])
        constants = [f"%c{n} = arith.constant {n} : index" for n in range(4)]
        arguments = [f"%{m}: {self.type}" for m in "abc"] + [f"%n{n}: index" for n in range(3)]
        body = "\n".join([*constants, *self.lines, "return"])
        function = f"func.func @f({', '.join(arguments)}) {{\n{body}\n}}"
        self.text = "\n".join([*self.callees, function])

    def chance(self, probability):
        return self.random.random() < probability

    def is_odd(self):
        """Whether to use a construct that may stand in the optimiser's way."""
        return self.chance(self.oddity)

    def value(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    # Elements. A place is a dialect, and then the text that follows its `load`.

    def subscripts(self, indices):
        """Each is a list of terms to add."""
        picks = self.random.sample(
            [*indices, "%c0"] if len(indices) < 2 or self.chance(0.1) else indices, 2
        )
        extras = ["%c1", "%c2", *indices]
        return [[pick, *self.random.sample(extras, int(self.chance(0.2)))] for pick in picks]

    def place(self, array, subscripts):
        if self.is_affine and not self.is_odd():
            sums = (" + ".join(terms).replace("%c", "") for terms in subscripts)
            at = ", ".join(f"({each} - 2) mod 5" if self.is_odd() else each for each in sums)
            return "affine", f"%{array}[{at}] : {self.type}"
        row, column = (
            self.value(f"arith.addi {', '.join(terms)} : index") if terms[1:] else terms[0]
            for terms in subscripts
        )
        if self.is_odd():
            view = self.random.choice([self.transposed, self.shifted, self.in_pairs])
            return "memref", view(f"%{array}", row, column)
        return "memref", f"%{array}[{row}, {column}] : {self.type}"

    def transposed(self, array, row, column):
        view = self.value(f"memref.transpose {array} (i, j) -> (j, i) : {self.type} to {self.type}")
        return f"{view}[{column}, {row}] : {self.type}"

    def window(self, array, start, columns):
        rows = self.value(f"memref.dim {array}, %c0 : {self.type}")
        type = f"memref<?x?x{self.element}, {_STRIDED}>"
        slices = f"[0, {start}] [{rows}, {columns}] [1, 1]"
        return self.value(f"memref.subview {array}{slices} : {self.type} to {type}"), type, rows

    def shifted(self, array, row, column):
        width = self.value(f"memref.dim {array}, %c1 : {self.type}")
        view, type, _ = self.window(array, 1, self.value(f"arith.subi {width}, %c1 : index"))
        return f"{view}[{row}, {column}] : {type}"

    def in_pairs(self, array, row, column):
        width = self.value(f"memref.dim {array}, %c1 : {self.type}")
        pairs = self.value(f"arith.divui {width}, %c2 : index")
        even, type, rows = self.window(array, 0, self.value(f"arith.muli {pairs}, %c2 : index"))
        split = f"memref<?x?x2x{self.element}, strided<[?, ?, ?], offset: ?>>"
        groups = f"[[0], [1, 2]] output_shape [{rows}, {pairs}, 2]"
        view = self.value(f"memref.expand_shape {even} {groups} : {type} into {split}")
        pair, half = (self.value(f"arith.{op} {column}, %c2 : index") for op in ("divui", "remui"))
        return f"{view}[{row}, {pair}, {half}] : {split}"

    def read(self, place):
        return self.value("{}.load {}".format(*place))

    def load(self, indices):
        array = self.random.choice("ab" if self.is_tame else "aabbc")
        return self.read(self.place(array, self.subscripts(indices)))

    def store(self, value, indices):
        array, at = self.random.choice("ccccccb"), self.subscripts(indices)
        if self.is_tame:
            array, at = "c", [*([i] for i in self.written if i in indices), ["%c0"]][:2]
        if is_guarded := self.is_odd():
            self.lines.append(f"scf.if {self.condition(indices)} {{")
        dialect, element = place = self.place(array, at)
        if self.chance(0.5):
            value = self.combine(self.read(place), value)
        self.lines.append(f"{dialect}.store {value}, {element}" + " }" * is_guarded)

    # Values.

    def condition(self, indices):
        if self.chance(0.5):
            other = self.random.choice(["%c2", "%n0", *indices[:-1]])
            predicate = self.random.choice(["slt", "sge", "ne"])
            return self.value(f"arith.cmpi {predicate}, {indices[-1]}, {other} : index")
        less = "cmpf olt" if self.element[0] == "f" else "cmpi slt"
        pair = f"{self.load(indices)}, {self.load(indices)}"
        return self.value(f"arith.{less}, {pair} : {self.element}")

    def combine(self, lhs, rhs):
        floats, integers = "addf addf subf mulf maximumf divf", "addi addi subi muli maxsi xori"
        op = self.random.choice((floats if self.element[0] == "f" else integers).split())
        type = self.element
        if not self.is_odd():
            return self.value(f"arith.{op} {lhs}, {rhs} : {type}")
        name = f"@g{len(self.callees)}"
        self.callees.append(
            f"func.func private {name}(%x: {type}, %y: {type}) -> {type} {{\n"
            f"%z = arith.{op} %x, %y : {type}\nreturn %z : {type}\n}}"
        )
        return self.value(f"func.call {name}({lhs}, {rhs}) : ({type}, {type}) -> {type}")

    def expression(self, indices, known):
        first = self.random.choice(known) if known and self.chance(0.4) else self.load(indices)
        if self.is_odd():
            first = self.random.choice([self.chosen, self.through_temporary])(first, indices)
        return self.combine(first, self.load(indices)) if self.chance(0.7) else first

    def chosen(self, value, indices):
        result = self.value(f"scf.if {self.condition(indices)} -> {self.element} {{")
        self.lines.append(f"scf.yield {self.load(indices)} : {self.element}")
        self.lines.append(f"}} else {{ scf.yield {value} : {self.element} }}")
        return result

    def through_temporary(self, value, indices):
        """It goes into a small matrix, and comes out of the same memory as a row."""
        square, row = (f"memref<{shape}x{self.element}>" for shape in ("2x2", "4"))
        kind = self.random.choice(["alloc", "alloca"])
        buffer = self.value(f"memref.{kind}() : {square}")
        self.lines.append(f"linalg.fill ins({self.load(indices)} : {self.element})")
        self.lines.append(f"outs({buffer} : {square})")
        self.lines.append(f"memref.store {value}, {buffer}[%c1, %c0] : {square}")
        flat = self.value(f"memref.collapse_shape {buffer} [[0, 1]] : {square} into {row}")
        at = self.value(f"arith.andi {indices[-1]}, %c3 : index")
        result = self.value(f"memref.load {flat}[{at}] : {row}")
        self.lines += [f"memref.dealloc {buffer} : {square}"] * (kind == "alloc")
        return result

    # Loops.

    def bound(self, extreme, choices):
        """One of the `choices`, or the `min` or `max` of two."""
        first, second = self.random.choice(choices), self.random.choice(sorted({*choices}))
        if not self.is_odd():
            second = first
        if self.is_affine:
            return f"{extreme} affine_map<(x, y) -> (x, y)>({first}, {second})"
        if first == second:
            return first
        return self.value(f"arith.{extreme}si {first}, {second} : index")

    def loop(self, outer, depth, known):
        index = f"%i{len(outer)}"
        indices, extent = [*outer, index], f"%n{len(outer)}"
        lower = self.bound("max", ["%c0"] * 10 + ["%c1"] * 2 + outer[-1:])
        upper = self.bound("min", [extent] * 8 + ["%c3"] * bool(outer) + outer[-1:])
        step = 2 if self.chance(0.1) else 1
        dialect, by = ("affine", step) if self.is_affine else ("scf", f"%c{step}")
        header = f"{dialect}.for {index} = {lower} to {upper} step {by}"
        if depth == 1 and outer and self.chance(0.5):
            return self.reduction(header, dialect, indices, known)
        if is_while := not self.is_affine and self.is_odd():
            self.lines.append(f"scf.while (%w{len(outer)} = {lower}) : (index) -> index {{")
            goes_on = self.value(f"arith.cmpi slt, %w{len(outer)}, {upper} : index")
            header = f"scf.condition({goes_on}) %w{len(outer)} : index }} do"
        self.lines.append(header + " {" + f" ^body({index}: index):" * is_while)
        self.body(indices, depth, known)
        if is_while:
            following = self.value(f"arith.addi {index}, {by} : index")
            self.lines.append(f"scf.yield {following} : index")
        self.lines.append("}")

    def body(self, indices, depth, known):
        """Statements may stand before, between and after the inner loops."""
        for _ in range(self.random.choice([1, 1, 1, 2])):
            if depth == 1 or self.chance(0.15):
                known = [*known, self.expression(indices, known)]
                self.store(known[-1], indices)
            if depth > 1:
                self.loop(indices, depth - 1, known)
        if depth > 1 and self.chance(0.15):
            self.store(self.expression(indices, known), indices)

    def reduction(self, header, dialect, indices, known):
        start = self.load(indices[:-1])
        total = self.value(f"{header} iter_args(%sum = {start}) -> {self.element} {{")
        term = self.expression(indices, known)
        if self.chance(0.2):
            self.store(term, indices)
        self.lines.append(f"{dialect}.yield {self.combine('%sum', term)} : {self.element} }}")
        self.store(total, indices[:-1])

    def specialized(self):
        """A pipeline that promises what the JIT would of three separate matrices."""
        orders = ["strides(?, 1) order(0, 1)"] * 2 + ["strides(1, ?) order(1, 0)"]
        facts = (f"{n}: {self.random.choice(orders)} noalias distinct" for n in range(3))
        return f'specialize{{function=f facts="{"; ".join(facts)}"}}'


class Kernel:
    """A random program of one of the `FAMILIES` that the heuristics look for, or a near miss.

    `text` defines `@f(%a, %b, %c, %n0, %n1, %n2)`, for three separate matrices. With extents of
    at most 24, every index stays below `SIDE`.
    """

    FAMILIES = "chain", "sweep", "time_steps", "pivot", "product", "tiled_product", "column"
    FAMILIES += ("pipeline",)
    FAMILIES += "long_row", "stencil", "box_filter", "scaled_product", "solve", "nearest"
    FAMILIES += ("triangular",)
    chance, value = Nest.chance, Nest.value

    def __init__(self, family, seed):
        self.random = random.Random(f"{family} {seed}")
        self.pick = self.random.choice
        self.element = self.pick(["f32", "f32", "f64"] + ["i32"] * (family != "sweep"))
        self.oddity, self.lines, self.count = self.pick([0, 0.1, 0.3]), [], 0
        getattr(self, family)()
        arguments = [f"%{m}: {self.type(2)} {{llvm.noalias}}" for m in "abc"]
        arguments += [f"%n{n}: index" for n in range(3)]
        body = "\n".join([*self.lines, "return"])
        self.text = f"func.func @f({', '.join(arguments)}) {{\n{body}\n}}"

    def usually(self, usual, *odd):
        return self.pick(odd) if self.chance(self.oddity) else usual

    def type(self, rank):
        return f"memref<{'?x' * rank}{self.element}>"

    def place(self, place):
        """From the likes of `a[i + 1, n0 - j]`."""
        text = re.sub(r"\b(n\d)", r"symbol(%\1)", re.sub(r"\b([ijkt]+)\b", r"%\1", place))
        return f"%{text} : {self.type(place.count(',') + 1)}"

    def combine(self, *terms):
        """Of values, and of elements, which it loads. The order of the terms shows."""
        ops = ["addf", "subf", "mulf"] if self.element[0] == "f" else ["subi", "muli", "xori"]
        total, *rest = (
            each if each[0] == "%" else self.value(f"affine.load {self.place(each)}")
            for each in terms
        )
        for each in rest:
            total = self.value(f"arith.{self.pick(ops)} {each}, {total} : {self.element}")
        return total

    def assign(self, place, *terms):
        self.lines.append(f"affine.store {self.combine(*terms)}, {self.place(place)}")

    def header(self, index, lower, upper, step=1):
        def bound(text):
            indices = ", ".join(sorted({*re.findall(r"\b[ijkt]+\b", text)}))
            operands = re.sub(r"(\w+)", r"%\1", f"({indices})[n0, n1, n2]")
            return f"affine_map<({indices})[n0, n1, n2] -> ({text})>{operands}"

        return f"affine.for %{index} = max {bound(lower)} to min {bound(upper)} step {step}"

    @contextmanager
    def loops(self, *headers):
        self.lines += [self.header(*each) + " {" for each in headers]
        yield
        self.lines.append("}" * len(headers))

    def reduce(self, header, start, *terms):
        start = self.combine(start)
        loop = f"{self.header(*header)} iter_args(%sum = {start}) -> {self.element} {{"
        total = self.value(loop)
        self.lines.append(f"affine.yield {self.combine(*terms, '%sum')} : {self.element} }}")
        return total

    def chain(self):
        """Each nest reads what earlier ones wrote, by the element or by the row."""
        ready, stages = ["a[i, j]"], self.random.randint(2, 4)
        odd_rows = "[i floordiv 2", "[n0 - 1 - i", "[0"
        for stage in range(stages):
            is_last, is_sum = stage == stages - 1, self.chance(0.3)
            terms = [ready[-1], self.pick([*ready, "b[i, j]", "b[0, j]"])]
            terms = [x.replace("[i", self.usually("[i", *odd_rows)) for x in terms]
            terms = [x.replace("j]", self.usually("j]", "n1 - 1 - j]", "0]")) for x in terms]
            target = "c[i, 0]" if is_sum else "c[i, j]"
            if not is_last and self.usually(True, False):
                target = f"m{stage}[i]" if is_sum else f"m{stage}[i, j]"
                sizes = "%n0" if is_sum else "%n0, %n1"
                allocation = f"%m{stage} = memref.alloc({sizes}) : {self.type(2 - is_sum)}"
                self.lines.insert(self.pick([0, len(self.lines)]), allocation)
            elif not is_last:
                target = self.pick("abc") + target[1:]
            rows = "i", self.usually("0", "1") if is_last else "0", "n0"
            with self.loops(rows):
                if is_sum:
                    self.assign(target, self.reduce(("j", "0", "n1"), "b[i, 1]", *terms))
                else:
                    with self.loops(("j", "0", "n1")):
                        self.assign(target, *terms)
            if self.usually(False, True):
                self.assign(self.pick(["a[1, 1]", "b[0, 1]"]), "c[1, 0]", "a[0, 0]")
            ready.append(target)

    def neighbours(self, array, count):
        def offset():
            return self.usually(self.random.randint(-1, 1), -3, -2, 2, 6)

        near = [f"{array}[i + {offset()}, j + {offset()}]" for _ in range(count)]
        return [self.usually(x, x, f"{array}[j, i]", f"{array}[3, j]", "c[i, j]") for x in near]

    def interior(self):
        return [(x, self.usually("3", "4"), self.usually(n, f"{n} - 1")) for x, n in _PLANE]

    def sweep(self):
        """In place, as in Gauss-Seidel."""
        with self.loops(*[("t", "0", "2")] * self.chance(0.3), *self.interior()):
            self.assign("a[i, j]", "a[i, j - 1]", "a[i - 1, j]", *self.neighbours("a", 2))

    def time_steps(self):
        """Sweeps from one array to the next, as in Jacobi, with boundaries set between them."""
        arrays = self.pick(["ab", "ab", "abc"])
        with self.loops(("t", "0", "n2")):
            for source, target in zip(arrays, arrays[1:] + "a", strict=True):
                if self.chance(0.2):
                    with self.loops(("j", "0", "n1")):
                        self.assign(f"{source}[{self.usually(2, 5, 'n0')}, j]", "c[t, 0]")
                with self.loops(*self.interior()):
                    terms = self.neighbours(source, 3) + self.neighbours(target, self.usually(0, 1))
                    self.assign(f"{target}[i, j]", *terms)

    def long_row(self):
        """Time steps over arrays of one dimension, which start and end as parts of matrices."""
        whole, arrays = ("i", "0", "n0 * 24 + 20"), ["m0", "m1", "m2"][: self.pick([2, 2, 3])]
        part = "[i floordiv 32, i mod 32]"
        size = self.value("affine.apply affine_map<()[n] -> (n * 24 + 20)>()[%n0]")
        self.lines += [f"%{m} = memref.alloc({size}) : {self.type(1)}" for m in arrays]
        with self.loops(whole):
            for m in arrays:
                self.assign(f"{m}[i]", "a" + part, "b" + part)
        with self.loops(("t", "0", "n2")):
            for source, target in zip(arrays, arrays[1:] + arrays[:1], strict=True):
                if self.chance(0.3):
                    self.assign(f"{source}[{self.usually(2, 'n0 * 24')}]", "c[t, 0]")
                with self.loops(("i", self.pick("3349"), f"n0 * 24 + {self.pick([1, 9])}")):
                    near = [f"{source}[i + {self.random.randint(-3, 3)}]" for _ in range(2)]
                    odd = f"{source}[n0 * 24 + 9 - i]", f"{target}[i - 1]", f"{source}[i + 10]"
                    self.assign(f"{target}[i]", *near, self.usually(f"{target}[i]", *odd))
        with self.loops(whole):
            self.assign("c" + part, *(f"{m}[i]" for m in arrays))

    def pipeline(self):
        """A stencil reads a temporary that another has filled."""
        side = self.value("affine.apply affine_map<()[m, n] -> (m + n + 42)>()[%n0, %n1]")
        self.lines.append(f"%m = memref.alloc({side}, {side}) : {self.type(2)}")
        with self.loops(("i", "0", "n0 + 42"), ("j", "0", "n1 + 2")):
            self.assign("m[i, j]", "a[i, j]", "a[i + 1, j + 1]")
            if self.usually(False, True):
                self.assign("b[i, j]", "b[i, j]", "a[i, j]")
        if self.usually(False, True):
            self.assign("a[35, 1]", "c[0, 0]")
        row = self.usually("i + 1", "i + 2", "3", "n0 + 40 - i")
        with self.loops(("i", self.pick("13"), "n0 + 40"), ("j", "0", "n1")):
            self.assign(f"{self.usually('c', 'a')}[i, j]", "m[i - 1, j]", f"m[{row}, j + 2]")

    def stencil(self):
        """Over rows of several vectors, some with a store before the loads."""
        columns = "j", self.pick("34"), "n1 * 5"
        with self.loops(("i", "3", "n0"), columns):
            if self.chance(0.3):
                self.assign(self.pick(["b[i, j]", "a[i, j]"]), "c[i, j]")
            far = f"b[i, j + {self.pick([0, 7, 8, 9, 16, 17])}]"
            self.assign("c[i, j]", *self.neighbours("a", 5), "b[i, j]", far)

    def box_filter(self):
        """Each row loads most of what the next one does."""
        terms = [f"a[i + {row}, j + {column}]" for row in (-1, 0, 1) for column in (0, 1)]
        with self.loops(*self.interior()):
            self.assign("c[i, j]", *terms, *self.neighbours("c", self.usually(0, 1)))

    def solve(self):
        """Each element sums over those to its left and a column, as in an LU decomposition."""
        depth = "k", self.usually(self.pick("0i"), "j - 1"), self.usually("j", "j + 1", "j - 1")
        with self.loops(("i", "0", "2"), ("j", self.pick("13"), "n0 + n1 + 3")):
            if self.chance(0.5 if self.element == "i32" else 0.1):
                self.assign("c[i, j]", "c[i, j]", "c[i, j - 1]")
            with self.loops(depth):
                term = self.combine("c[i, k]", self.usually("a[k, j]", "c[k, j]", "c[k + 1, j]"))
                op = self.pick(["addi", "maxsi", "subi"]) if self.element == "i32" else "addf"
                total = self.value(f"arith.{op} {self.combine('c[i, j]')}, {term} : {self.element}")
                self.assign("c[i, j]", total)
            self.assign("c[i, j]", "c[i, j]", "b[j, j]")

    def triangular(self):
        """Each row is updated in place from the later ones."""
        depth = "k", self.usually("i + 1", "0", "i"), "n0 + 9"
        with self.loops(("i", "0", "n0 + 5"), depth, ("j", "0", "n1")):
            row = self.usually("c[k, j]", "c[k + 1, j]", "c[k, j + 1]", "c[k, i]")
            self.assign("c[i, j]", "a[k, i]", row, "c[i, j]")

    def nearest(self):
        """Each row of one matrix is compared with every row of another."""
        with self.loops(("i", "0", "n0")):
            header, start = self.header("j", "0", self.usually("n1", "i")), self.combine("c[i, 1]")
            best = self.value(f"{header} iter_args(%best = {start}) -> {self.element} {{")
            row = self.usually("a[i, k]", "c[i, k]", "a[i + j, k]")
            total = self.reduce(("k", "0", self.usually("n2", "j")), "b[j, 0]", row, "b[j, k]")
            self.lines.append(f"affine.yield {self.combine(total, '%best')} : {self.element} }}")
            self.assign("c[i, 0]", best)

    def scaled_product(self):
        """One factor is computed from an operand, which an odd one overwrites."""
        columns = "j", *self.pick([("0", "n1"), ("0", "i + 1"), ("i", "n1")])
        scale = self.usually(self.combine("b[0, 0]"), "b[0, 0]", "c[0, 0]")
        with self.loops(("i", "0", "n0"), columns, ("k", "0", "n2")):
            left, right = self.factors()
            self.assign("c[i, j]", self.combine(left, scale), right, "c[i, j]")

    def pivot(self):
        """One iteration writes what the others read, as in Floyd-Warshall."""
        column = self.pick(["k", "k", "k + 1", "2", "n1 - 1 - k + 24"])
        pivots = [f"a[i, {column}]", self.usually("a[k, j]", "a[i, 1]", "a[i, j + 1]", "a[j, k]")]
        with self.loops(("k", "0", "n2"), ("i", "0", "n0"), ("j", self.usually("0", "i"), "n1")):
            self.assign(self.usually("a[i, j]", "a[i, j * 2]"), "a[i, j]", *pivots)

    def column(self):
        """Each element needs those to its left, and a column, as in dynamic programming."""
        self.element = "i32"
        with self.loops(("i", "0", "n2"), ("j", "1", "n1"), ("k", self.pick("0i"), "j + n0")):
            term = self.combine(self.usually("b[k, j]", "b[k * 2, j]"), "c[i, j - 1]", "a[i, k]")
            op, total = self.pick(["maxsi", "addi", "xori"]), self.combine("c[i, j]")
            self.assign("c[i, j]", self.value(f"arith.{op} {total}, {term} : i32"))

    def factors(self):
        left, right = self.pick(["a[i, k]", "a[k, i]"]), self.pick(["b[k, j]", "b[j, k]"])
        return self.usually(left, "c[i, k]", "a[i + k, 0]"), self.usually(right, "c[k, j]")

    def product(self):
        """Whole or triangular, in any order, with work before and after the sum."""
        rows = "i", "0", "n0"
        columns = "j", *self.pick([("0", "n1")] * 2 + [("0", "i + 1"), ("i", "n1"), ("0", "i, n1")])
        depth = "k", *self.pick([("0", "n2")] * 4 + [("0", "i"), ("i + 1", "n2")])
        if self.chance(0.4):
            with self.loops(rows):
                with self.loops(columns):
                    self.assign("c[i, j]", "c[i, j]", "b[0, 0]")
                with self.loops(*self.random.sample([columns, depth], 2)):
                    self.assign("c[i, j]", *self.factors(), "c[i, j]")
            return
        with self.loops(rows, columns):
            if self.chance(0.5):
                self.assign("c[i, j]", self.reduce(depth, "c[i, j]", *self.factors()))
            else:
                with self.loops(self.usually(depth, ("k", "0", "j"))):
                    self.assign("c[i, j]", *self.factors(), "c[i, j]")
            if self.chance(0.3):
                self.assign(self.usually("c[j, i]", "c[i, j]"), "c[i, j]", "a[0, j]")

    def tiled_product(self):
        """As its author tiled it. An odd tile overlaps the next, or leaves a gap."""
        tiles, points, terms = [], [], [*self.factors(), "c[i, j]"]
        for index, extent in *_PLANE, ("k", "n2"):
            size, start = self.pick([0, 4, 6, 8]), index * 2
            span = self.usually(size, size - 1, size + 1)
            tiles += [(start, self.usually("0", "1"), extent, size)] * bool(size)
            if not size:
                points.append((index, "0", extent))
            elif self.chance(0.7):
                end = self.usually(f", {extent}", "", f", {extent} - 1")
                points.append(
                    (index, self.usually(start, f"{start} + 1"), f"{start} + {span}{end}")
                )
            else:
                points.append((index, "0", f"{span}, {extent} - {start}"))
                terms = [re.sub(rf"\b{index}\b", f"{start} + {index}", x) for x in terms]
        with self.loops(*self.random.sample(tiles, len(tiles)), *self.random.sample(points, 3)):
            self.assign(terms[-1], *terms)


class Divergent(Kernel):
    """A kernel whose iterations take different paths, as its data decide."""

    FAMILIES = "branches", "escape", "search", "recurrence", "lookup"

    def number(self, number, type=None):
        type = type or self.element
        return self.value(f"arith.constant {float(number) if type[0] == 'f' else number} : {type}")

    def compare(self, lhs, rhs):
        floats, integers = "ogt olt oge ule ugt", "sgt slt sge ule"
        op, predicates = ("cmpf", floats) if self.element[0] == "f" else ("cmpi", integers)
        sides = ", ".join(map(self.combine, self.random.sample([lhs, rhs], 2)))
        return self.value(f"arith.{op} {self.pick(predicates.split())}, {sides} : {self.element}")

    def below(self, index, limit):
        return self.value(f"arith.cmpi slt, {index}, {limit} : index")

    def small(self, term, mask):
        """An index that depends on the data."""
        whole = self.combine(term)
        if self.element[0] == "f":
            whole = self.value(f"arith.bitcast {whole} : {self.element} to i{self.element[1:]}")
        index = self.value(f"arith.index_cast {whole} : i{self.element[1:]} to index")
        return self.value(f"arith.andi {index}, {self.number(mask, 'index')} : index")

    def load_at(self, array, row, column):
        return self.value(f"memref.load %{array}[{row}, {column}] : {self.type(2)}")

    def choose(self, condition, types, *arms):
        """Each arm emits its ops, and returns what it yields."""
        self.count += 1
        name = f"%v{self.count}"
        self.lines.append(f"{name}:{len(types)} = scf.if {condition} -> ({', '.join(types)}) {{")
        for arm, end in zip(arms, ("} else {", "}"), strict=True):
            self.lines.append(f"scf.yield {', '.join(arm())} : {', '.join(types)} {end}")
        return [f"{name}#{n}" for n in range(len(types))]

    def element_of(self):
        return self.usually(self.pick(["a[i, j]", "b[i, j]", "c[i, j]", "b[i, 0]"]), "b[j, i]")

    def term(self, depth):
        """Under a guard, it may divide by what else is zero, or load what else is not there."""
        kind = self.pick(["plain", "plain", "if", "divide", "edge"]) if depth else "plain"
        if kind == "plain":
            return self.combine(self.element_of(), self.element_of())
        if kind == "if":
            test, arms = self.condition(), [lambda: [self.term(depth - 1)]] * 2
            return self.choose(test, [self.element], *arms)[0]
        zero, some = self.number(0, "index"), self.small(self.element_of(), 3)

        def guarded():
            if kind == "edge":
                before = self.value(f"arith.subi %j, {self.number(1, 'index')} : index")
                return [self.load_at("a", self.pick(["%i", zero]), before)]
            return [self.load_at("b", "%i", self.value(f"arith.remsi %j, {some} : index"))]

        test = self.below(zero, "%j" if kind == "edge" else some)
        return self.choose(test, [self.element], guarded, lambda: [self.term(0)])[0]

    def condition(self):
        if self.chance(0.2):
            return self.below(self.pick(["%i", "%j"]), "%n2")
        return self.compare(self.element_of(), self.pick([self.number(0), "a[0, j + 1]"]))

    def statement(self, depth):
        if not depth:
            return self.assign(self.usually("c[i, j]", "c[i, j + 1]", "c[i, 0]"), self.term(1))
        self.lines.append(f"scf.if {self.condition()} {{")
        self.statement(self.random.randrange(depth))
        if self.chance(0.6):
            self.lines.append("} else {")
            self.statement(self.random.randrange(depth))
        self.lines.append("}")

    def plane(self):
        return self.loops(("i", "0", "n0"), ("j", "0", "n1"))

    def branches(self):
        with self.plane():
            self.statement(2)

    def escape(self):
        """Each element is refined for as long as it needs, as in Mandelbrot's set."""
        types = f"{self.element}, index"
        with self.plane():
            is_guarded = self.chance(0.4)
            self.lines += [f"scf.if {self.condition()} {{"] if is_guarded else []
            limit, first = self.small("a[i, j]", 7), self.combine("b[i, j]")
            start = f"%x = {first}, %k = {self.number(0, 'index')}"
            self.lines.append(f"%w:2 = scf.while ({start}) : ({types}) -> ({types}) {{")
            goes_on = self.below("%k", limit)
            if self.chance(0.5):
                goes_on = self.value(f"arith.andi {goes_on}, {self.compare('%x', 'a[i, 0]')} : i1")
            passed = self.combine("%x", *["a[i, j]"] * self.chance(0.3))
            self.lines.append(f"scf.condition({goes_on}) {passed}, %k : {types} }} do {{")
            self.lines.append(f"^body(%y: {self.element}, %m: index):")
            step = self.load_at("a", "%m", "%j") if self.chance(0.3) else self.term(1)
            if self.chance(0.4):
                self.assign("c[i, j]", "c[i, j]", "%y")
            following = self.value(f"arith.addi %m, {self.number(1, 'index')} : index")
            self.lines.append(f"scf.yield {self.combine('%y', step)}, {following} : {types} }}")
            self.assign("c[i, j]", "c[i, j]", "%w#0", self.load_at("a", "%w#1", "%j"))
            self.lines += ["}"] * is_guarded

    def search(self):
        """For the best of a long row, and where it is."""
        types = [self.element, "index"]
        with self.loops(("i", "0", "n0, 3")):
            start = f"%best = {self.combine('a[i, 0]')}, %at = {self.number(0, 'index')}"
            header = self.header("j", self.pick("01"), "n1 * 8")
            self.lines.append(f"%s:2 = {header} iter_args({start}) -> ({', '.join(types)}) {{")
            terms = self.pick([["a[i, j]"], ["a[i, j]", "b[0, j]"]])
            new = self.combine(*terms, *self.usually([], ["%best"]))
            is_better = self.compare(new, "%best")
            pairs = [[new, "%j"], ["%best", "%at"]][:: self.pick([1, -1])]
            if self.chance(0.4):
                best, at = self.choose(is_better, types, *(pair.copy for pair in pairs))
            else:
                best, at = (
                    self.value(f"arith.select {is_better}, {x}, {y} : {type}")
                    for x, y, type in zip(*pairs, types, strict=True)
                )
                if self.chance(0.5):  # As PyTorch has it.
                    op = self.pick(["maximumf", "minimumf"]) if self.element[0] == "f" else "maxsi"
                    best = self.value(f"arith.{op} {new}, %best : {self.element}")
            self.lines.append(f"affine.yield {best}, {at} : {', '.join(types)} }}")
            self.assign("c[i, 0]", "%s#0")
            self.assign("c[i, 1]", self.load_at("b", "%i", "%s#1"))

    def recurrence(self):
        """Along each row, as in the solver of a tridiagonal system."""
        with self.loops(("i", "0", "n0"), ("j", "2", "n1")):
            before = self.usually("c[i, j - 1]", "c[i, j - 2]", "c[0, j - 1]")
            value = self.combine(before, self.pick(["a[i, j]", "a[j, i]"]))
            if self.element[0] == "f":
                value = self.value(
                    f"arith.divf {self.combine('b[i, j]')}, {value} : {self.element}"
                )
            self.assign("c[i, j]", value)
            if self.usually(False, True):
                self.assign(self.pick(["c[i, 3]", "b[i, j]"]), "c[i, j - 1]", "a[i, j]")

    def lookup(self):
        """With assertions on its indices, which may fail."""
        with self.plane():
            if self.usually(False, True):
                self.assign("c[i, j]", "b[i, j]")
            at = self.small(self.usually(self.pick(["a[i, j]", "a[i, 0]"]), "c[i, 0]"), 127)
            for limit in self.random.sample([128, 128, 127, 125, 123], 2):
                holds = self.below(at, self.number(limit, "index"))
                self.lines.append(f'cf.assert {holds}, "not below {limit}"')
            found = self.load_at("b", at, self.pick(["%i", "%j"]))
            if self.element[0] == "f":  # Gathers pay only beside a slow op.
                found = self.value(f"math.sqrt {found} : {self.element}")
            self.assign("c[i, j]", found, "b[i, j]")
