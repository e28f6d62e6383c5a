"""Random loop nests over three matrices, and arguments that are large enough for them."""

import random

from minimlir.comparison.arguments import Arguments
from minimlir.ir import INDEX

SIDE = 160
"""Every index stays below this, given extents of at most 70."""
_STRIDED = "strided<[?, ?], offset: ?>"
_EXTENTS = [(70, 7, 3), (37, 13, 2), (17, 16, 5), (64, 9, 1), (33, 19, 1), (9, 8, 7), (0, 5, 17)]


class LargeArguments(Arguments):
    """Extents that pass a vector or a tile in some loop, yet leave the interpreter little to do."""

    def __init__(self, choices, numbers, m):
        super().__init__(choices, numbers, m)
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
