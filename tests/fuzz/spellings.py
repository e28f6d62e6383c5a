"""Random loop nests, spelt as front ends spell them, for the passes to the canonical form.

Counters may be narrow, unsigned, in `scf.while` or in memory, and their arithmetic may wrap. Arrays
are flat. Most subscripts are rows and columns, and some are near misses. Guards stand anywhere.
"""

from itertools import islice
from random import Random

from against_jit import Call, defined_calls, difference_in_jit

import minimlir
from minimlir.comparison.arguments import Arguments
from minimlir.comparison.differences import differences
from minimlir.ir import SymbolTable
from minimlir.ir.types import IntegerLike

from .oracle import Case, Fault

SIZE, _STEPS = 1200, 20_000
CANONICAL = "lift-cf-to-scf", "mem2reg", "test-scf-uplift-while-to-for", "canonicalize"
CANONICAL += "loop-invariant-code-motion", "cse"
CANONICAL += "widen-counters", "unswitch-loops", "delinearize-subscripts"
_PREDICATES = "slt", "slt", "sle", "sgt", "sgt", "sge", "ne", "eq", "ult", "uge"


class SmallExtents(Arguments):
    """Long arrays and short loops, so that most calls are defined and do some work."""

    def _sizes(self, type, label):
        return (SIZE,)

    def value(self, type, *label):
        if not isinstance(type, IntegerLike) or len(label) != 1 or type.width == 1:
            return super().value(type, *label)
        extents, lengths = (3, 4, 2, 5, 3, 1, 0, -1), (5, 6, 7, 9, 3, 4, 2, 0, 40, 100, -2)
        return self.choices.pick(lengths if label[0] > 5 else extents, *label, "extent")


class SpeltCase(Case):
    def check_with_small_extents(self):
        """Few of the oracle's own calls stay inside these arrays."""
        [*changes_by_pass(self.text, 0)]
        compiled_calls(self.text, 0)


class Spelt:
    """`text` defines `@f(%a, %b, %c, %n0, %n1, %n2, %lda, %offset, %flag)`."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.pick, self.lines, self.count = self.random.choice, [], 0
        self.int = self.pick(["i8", "i8", "i16", "i32", "i32", "i64", "index", "index"])
        self.is_unsigned, self.oddity = self.chance(0.2), self.pick([0, 0.05, 0.2])
        self.flags = self.pick(["", "overflow<nuw>" if self.is_unsigned else "overflow<nsw>"])
        self.forms = self.pick([[self.as_for]] * 3 + [[self.as_for, self.as_while, self.in_slot]])
        layout = self.pick(["", "", ", strided<[?], offset: ?>", ", strided<[2], offset: ?>"])
        self.type = f"memref<{self.pick([SIZE, '?'])}xi32{layout}>"
        padded = self.compute("addi", "%n1", 2)
        self.lengths = {x: self.pick(["%n1", "%n1", "%lda", "%lda", padded, 8, 50]) for x in "abc"}
        self.offsets = {x: self.pick([0, 0, 0, "%offset"]) for x in "abc"}
        self.ranks = {x: self.pick([2, 2, 3]) for x in "abc"}
        for _ in range(self.pick([1, 1, 2])):
            self.loop([], self.pick([2, 2, 3]), [])
        promise = self.pick(["", "{llvm.noalias}"])
        arguments = [f"%{x}: {self.type} {promise}" for x in "abc"]
        arguments += [f"%{x}: {self.int}" for x in ("n0", "n1", "n2", "lda", "offset")]
        body = "\n".join([*self.lines, "return"])
        self.text = f"func.func @f({', '.join(arguments)}, %flag: i1) {{\n{body}\n}}"
        if self.chance(0.1):
            minimlir.run_passes(module := minimlir.parse(self.text), "convert-scf-to-cf")
            self.text = str(module)

    def case(self):
        return SpeltCase(self.text, self.pick([CANONICAL, CANONICAL[-3:], ("optimize",)]))

    def chance(self, probability):
        return self.random.random() < probability

    def usually(self, usual, *odd):
        return self.pick(odd) if self.chance(self.oddity) else usual

    def value(self, text):
        self.count += 1
        self.lines.append(f"%v{(number := self.count)} = {text}")
        return f"%v{number}"

    def number(self, x):
        return x if isinstance(x, str) else self.value(f"arith.constant {x} : {self.int}")

    def compute(self, op, x, y):
        may_wrap = op in ("addi", "subi", "muli", "shli")
        flags = self.usually(self.flags, "", "overflow<nsw, nuw>") if may_wrap else ""
        return self.value(f"arith.{op} {self.number(x)}, {self.number(y)} {flags} : {self.int}")

    def compare(self, predicate, x, y):
        x, y = self.number(x), self.number(y)
        return self.value(f"arith.cmpi {predicate}, {x}, {y} : {self.int}")

    def as_index(self, x):
        type, is_unsigned = self.int, self.usually(self.is_unsigned, not self.is_unsigned)
        if type in ("i8", "i16", "i32") and self.chance(0.3):
            x, type = self.value(f"arith.ext{'su'[is_unsigned]}i {x} : {type} to i64"), "i64"
        if type in ("i16", "i32", "i64") and self.usually(False, True):
            x, type = self.value(f"arith.trunci {x} {self.flags} : {type} to i8"), "i8"
        cast = f"arith.index_cast{'ui' * is_unsigned} {x} : {type} to index"
        return x if type == "index" else self.value(cast)

    # Elements.

    def near(self, index, indices):
        """The index, or something that is computed from it."""
        if not self.chance(0.15 + self.oddity):
            return index
        if self.chance(0.2):
            return self.compute("subi", self.compute("subi", "%n1", 1), index)
        usual = [("addi", 1), ("addi", 1), ("subi", 1), ("addi", self.pick(indices))]
        odd = [("shli", 1), ("muli", 3), ("muli", 90), ("minsi", "%n2"), ("maxui", 1), ("divsi", 2)]
        odd += [("remsi", 3), ("divui", 2), ("floordivsi", 2), ("addi", 125), ("shli", 6)]
        op, other = self.pick(self.pick([usual, usual, odd]))
        return self.compute(op, index, other)

    def place(self, array, indices, pointers):
        if pointers and self.chance(0.5):
            at = self.compute("addi", self.pick(pointers), self.pick([indices[-1], 0]))
            return f"%{array}[{self.as_index(at)}] : {self.type}"
        column = self.usually([*indices, 0][min(1, len(indices))], *indices)
        row = self.near(self.pick([x for x in indices if x != column] or indices), indices)
        if self.ranks[array] == 3:
            row = self.compute("addi", self.compute("muli", indices[-1], "%n0"), row)
        start = self.compute("muli", row, self.usually(self.lengths[array], "%n0", 9))
        at = self.compute("addi", start, self.near(column, indices))
        at = self.compute("addi", at, self.usually(self.offsets[array], "%n1", "%lda", 1))
        return f"%{array}[{self.as_index(at)}] : {self.type}"

    def statement(self, indices, pointers):
        x, y = (
            self.value(f"memref.load {self.place(self.pick(arrays), indices, pointers)}")
            for arrays in ("ab", "bcc")
        )
        result = self.value(f"arith.{self.pick(['subi', 'xori', 'muli'])} {x}, {y} : i32")
        self.lines.append(f"memref.store {result}, {self.place('c', indices, pointers)}")

    # Control.

    def condition(self, indices):
        terms = [*indices, *indices, "%n0", "%n1", "%n2"]
        x, y = self.near(self.pick(terms), terms), self.pick([0, 0, 1, *terms])
        flag = self.pick([self.compare(self.pick(_PREDICATES), x, y)] * 5 + ["%flag"])
        if self.chance(0.2):
            op = self.pick(["andi", "ori"])
            return self.value(f"arith.{op} {flag}, {self.condition(indices)} : i1")
        return flag

    def guarded(self, condition, body, otherwise=None):
        self.lines.append(f"scf.if {condition} {{")
        body()
        if otherwise:
            self.lines.append("} else {")
            otherwise()
        self.lines.append("}")

    def body(self, indices, depth, pointers):
        def statement():
            self.statement(indices, pointers)

        if depth and self.chance(0.85):
            self.loop(indices, depth, pointers)
        elif self.chance(0.3):
            self.guarded(self.condition(indices), statement, self.pick([None, statement]))
        else:
            statement()

    def loop(self, outer, depth, pointers):
        lower = self.number(self.usually(self.pick([0, 0, 1]), -1, *outer))
        extent = f"%n{len(outer)}"
        upper = self.number(self.pick([extent] * 6 + [4, self.near(extent, [extent]), *outer]))

        def run():
            form, step = self.pick(self.forms), self.number(self.usually(1, 2, 3))
            for index, carried in form(lower, upper, step, pointers):
                for _ in range(self.pick([1, 1, 1, 2])):
                    self.body([*outer, index], depth - 1, carried)

        if not self.chance(0.3):
            return run()
        guards = [self.compare("slt", lower, upper), self.compare("sgt", upper, 0)]
        return self.guarded(self.pick([*guards, self.condition(outer)]), run)

    def as_for(self, lower, upper, step, pointers):
        index, type = f"%i{self.count}", self.int
        is_unsigned = self.usually(self.is_unsigned, not self.is_unsigned)
        head = f"scf.for {'unsigned' * is_unsigned} {index} = {lower} to {upper} step {step}"
        if not self.chance(0.25):
            self.lines.append(f"{head} : {type} {{")
            yield index, pointers
            self.lines.append("}")
            return
        pointer, start = f"{index}_p", self.number(self.pick([0, "%offset", *pointers]))
        last = self.value(f"{head} iter_args({pointer} = {start}) -> ({type}) : {type} {{")
        yield index, [pointer]
        for _ in range(self.pick([1, 1, 2])):
            amount = self.usually(self.pick([1, "%n1", "%lda", 50]), index)
            pointer = self.compute(self.usually("addi", "subi"), pointer, amount)
        self.lines.append(f"scf.yield {pointer} : {type} }}")
        if self.chance(0.5):
            self.statement([lower], [last])

    def goes_on(self, index, upper):
        return self.compare("ult" if self.is_unsigned else "slt", index, upper)

    def as_while(self, lower, upper, step, pointers):
        index, type = f"%i{self.count}", self.int
        self.value(f"scf.while ({index}_ = {lower}) : ({type}) -> {type} {{")
        self.lines.append(f"scf.condition({self.goes_on(f'{index}_', upper)}) {index}_ : {type}")
        self.lines.append(f"}} do {{ ^body({index}: {type}):")
        yield index, pointers
        self.lines.append(f"scf.yield {self.compute('addi', index, step)} : {type} }}")

    def in_slot(self, lower, upper, step, pointers):
        slot = f"{self.value(f'memref.alloca() : memref<{self.int}>')}[] : memref<{self.int}>"
        self.lines.append(f"memref.store {lower}, {slot}\nscf.while : () -> () {{")
        goes_on = self.goes_on(self.value(f"memref.load {slot}"), upper)
        self.lines.append(f"scf.condition({goes_on}) }} do {{")
        yield (index := self.value(f"memref.load {slot}")), pointers
        self.lines.append(f"memref.store {self.compute('addi', index, step)}, {slot}\nscf.yield }}")


def changes_by_pass(text, seed, attempts=10):
    """The passes that changed the program, and kept what it does on some calls that are defined."""
    module = minimlir.parse(text)
    calls = [*defined_calls(SymbolTable(module.clone())["f"], seed, attempts, _STEPS, SmallExtents)]
    for name in CANONICAL if calls else ():
        before = str(module)
        minimlir.run_passes(module, name)
        if name in CANONICAL[-3:] and str(module) != before:
            function = SymbolTable(module)["f"]
            for call in calls:
                after = Call(function, call.make_generator, 10 * _STEPS).attempt([call.function])
                if found := differences(call, after):
                    raise Fault(f"{name} changes a result\n{found}\n{call}\n{before}\n{module}")
            yield name


def compiled_calls(text, seed):
    """How many calls the JIT got right. A wrong one is a fault."""
    module = minimlir.parse(text)
    calls = [*islice(defined_calls(SymbolTable(module)["f"], seed, 30, _STEPS, SmallExtents), 3)]
    compiled = minimlir.compile(module).f
    for call in calls:
        if difference := difference_in_jit(call, compiled):
            raise Fault(f"JIT: a spelt nest differs\n{difference}\n{text}")
    return len(calls)
