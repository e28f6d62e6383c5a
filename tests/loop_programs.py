"""Random nests of scf ops, each written twice: in MLIR, and in Python as the reference."""

from contextlib import contextmanager
from itertools import count, product

CELLS = 8
MEMORY = f"memref<{CELLS}xi64>"
CONSTANTS = [-3, 0, 1, 2, 3, 5, 2**32 + 1, 2**63 - 1, -(2**63)]
OPERATORS = {"addi": "+", "subi": "-", "muli": "*", "xori": "^", "andi": "&"}
COMPARISONS = {"eq": "==", "ne": "!=", "slt": "<", "sge": ">="}
SUM = "{ ^bb0(%a: i64, %b: i64): %c = arith.addi %a, %b : i64 scf.reduce.return %c : i64 }"


def wrap(number):
    return (number + 2**63) % 2**64 - 2**63


def names(values):
    return ", ".join(f"%{value}" for value in values)


def types(values):
    return ", ".join(["i64"] * len(values))


def typed(values):
    return f"{names(values)} : {types(values)}" if values else ""


def assignments(targets, sources):
    return ", ".join(f"%{a} = %{b}" for a, b in zip(targets, sources, strict=True))


def defines(values):
    return f"{names(values)} = " if values else ""


class Program:
    """`f(memory, x, y, z)` returns four integers. Choices lean to what the patterns look for."""

    def __init__(self, rng, length):
        self.rng, self.numbers = rng, count()
        self.mlir, self.python, self.depth = [], [], 1
        self.values, self.conditions, self.unordered = ["x", "y", "z"], [], False
        for _ in range(length):
            self.statement()
        outputs = [*self.values[-2:], *self.rng.choices(self.values, k=2)]
        self.write(f"return {typed(outputs)}", f"return ({', '.join(outputs)})")
        head = f"func.func @f(%m: {MEMORY}, %x: i64, %y: i64, %z: i64) -> ({types(outputs)}) {{"
        self.text = "\n".join([head, *self.mlir, "}"])
        scope = {"wrap": wrap, "product": product}
        exec("\n".join(["def f(m, x, y, z):", *self.python]), scope)
        self.reference = scope["f"]

    def write(self, mlir, python="pass"):
        self.mlir.append("  " * self.depth + mlir)
        self.python.append("  " * self.depth + python)

    def fresh(self, amount):
        return [f"v{next(self.numbers)}" for _ in range(amount)]

    def define(self, mlir, python):
        (name,) = self.fresh(1)
        self.write(f"%{name} = {mlir}", f"{name} = {python}")
        return name

    def assign(self, targets, sources, mlir=""):
        self.write(mlir, f"[{', '.join(targets)}] = [{', '.join(sources)}]")

    def constant(self, number, type="i64"):
        return self.define(f"arith.constant {number} : {type}", number)

    def pick(self, amount):
        return [self.rng.choice(self.values[-self.rng.choice([3, 99]) :]) for _ in range(amount)]

    def cast(self, value, source="i64", target="index"):
        return self.define(f"arith.index_cast %{value} : {source} to {target}", value)

    def small(self, limit):
        """A value below a power of two."""
        if self.rng.random() < 0.5:
            return self.constant(self.rng.randrange(limit))
        value, mask = self.pick(1)[0], self.constant(limit - 1)
        return self.define(f"arith.andi %{value}, %{mask} : i64", f"{value} & {mask}")

    def bounds(self):
        lower = self.constant(self.rng.randrange(-1, 2))
        return lower, self.small(4), self.constant(self.rng.choice([1, 1, 2]))

    def compare(self, a, b, predicate):
        python = f"{a} {COMPARISONS[predicate]} {b}"
        self.conditions.append(self.define(f"arith.cmpi {predicate}, %{a}, %{b} : i64", python))
        return self.conditions[-1]

    def condition(self):
        if not self.conditions or self.rng.random() < 0.4:
            return self.compare(*self.pick(2), self.rng.choice([*COMPARISONS]))
        known = self.rng.choice(self.conditions[-2:])
        if self.rng.random() < 0.7:
            return known
        return self.define(f"arith.xori %{known}, %{self.constant(1, 'i1')} : i1", f"not {known}")

    @contextmanager
    def region(self, mlir, python, arguments=(), closing="}"):
        self.write(mlir, python)
        outer = self.values, self.conditions, self.unordered
        self.values, self.conditions = [*self.values, *arguments], [*self.conditions]
        self.depth += 1
        yield
        self.depth -= 1
        self.values, self.conditions, self.unordered = outer
        self.write(closing, "")

    def statements(self):
        for _ in range(self.rng.randrange(4)):
            self.statement()

    def body(self, targets):
        self.statements()
        values = self.pick(len(targets))
        self.assign(targets, values, f"scf.yield {typed(values)}")

    def statement(self):
        choices = [self.arithmetic, self.access]
        if self.depth < 4:
            choices += [self.if_, self.if_, self.for_, self.while_]
            choices += [self.rng.choice([self.switch, self.parallel, self.execute_region])]
        self.values += self.rng.choice(choices)()

    def arithmetic(self):
        (a, b), name = self.pick(2), self.rng.choice([*OPERATORS])
        b = b if self.rng.random() < 0.7 else self.constant(self.rng.choice(CONSTANTS))
        return [self.define(f"arith.{name} %{a}, %{b} : i64", f"wrap({a} {OPERATORS[name]} {b})")]

    def access(self):
        at, (value,) = self.cast(self.small(CELLS)), self.pick(1)
        if self.unordered:
            update = f"memref.atomic_rmw addi %{value}, %m[%{at}] : (i64, {MEMORY}) -> i64"
            self.write(update, f"m[{at}] = wrap(m[{at}] + {value})")
        elif self.rng.random() < 0.5:
            self.write(f"memref.store %{value}, %m[%{at}] : {MEMORY}", f"m[{at}] = {value}")
        else:
            return [self.define(f"memref.load %m[%{at}] : {MEMORY}", f"m[{at}]")]
        return []

    def if_(self, condition=None):
        condition, results = condition or self.condition(), self.fresh(self.rng.randrange(3))
        head = f"{defines(results)}scf.if %{condition} -> ({types(results)}) {{"
        with self.region(head, f"if {condition}:"):
            self.body(results)
        if results or self.rng.random() < 0.5:
            with self.region("else {", "else:"):
                self.body(results)
        return results

    def switch(self):
        (flag,) = self.pick(1) if self.rng.random() < 0.3 else [self.small(4)]
        flag, results = self.cast(flag), self.fresh(self.rng.randrange(1, 3))
        self.write(f"{defines(results)}scf.index_switch %{flag} -> {types(results)}", "if 0: pass")
        for case in self.rng.sample(CONSTANTS[:7], self.rng.randrange(4)):
            with self.region(f"case {case} {{", f"elif {flag} == {case}:"):
                self.body(results)
        with self.region("default {", "else:"):
            self.body(results)
        return results

    def execute_region(self):
        results = self.fresh(self.rng.randrange(3))
        head = f"{defines(results)}scf.execute_region -> ({types(results)}) {{"
        with self.region(head, "if True:"):
            self.body(results)
        return results

    def for_(self):
        (lower, upper, step), inits = self.bounds(), self.pick(self.rng.randrange(4))
        (i, *carried), results = self.fresh(1 + len(inits)), self.fresh(len(inits))
        head = f"{defines(results)}scf.for %{i} = %{lower} to %{upper} step %{step}"
        head += f" iter_args({assignments(carried, inits)}) -> ({types(inits)})" * bool(inits)
        self.assign(carried, inits)
        python = f"for {i} in range({lower}, {upper}, {step}):"
        with self.region(f"{head} : i64 {{", python, [i, *carried]):
            self.body(carried)
        self.assign(results, carried)
        return results

    def while_(self):
        """The first carried value counts up to a limit."""
        (start, limit, step), width = self.bounds(), self.rng.randrange(1, 4)
        inits = [start, *self.pick(self.rng.randrange(3))]
        carried, arguments, results = self.fresh(len(inits)), self.fresh(width), self.fresh(width)
        head = f"{defines(results)}scf.while ({assignments(carried, inits)})"
        self.assign(carried, inits)
        head += f" : ({types(inits)}) -> ({types(results)}) {{"
        with self.region(head, "while True:", carried, closing="} do {"):
            self.statements()
            going = self.compare(carried[0], limit, "slt")
            if self.rng.random() < 0.5:
                self.values += self.if_(going)
            passed = [carried[0], *self.pick(width - 1)]
            self.assign(arguments, passed, f"scf.condition(%{going}) {typed(passed)}")
            self.write("", f"if not {going}: break")
        self.depth += 1  # In Python, the two regions are one body.
        label = ", ".join(f"%{each}: i64" for each in arguments)
        with self.region(f"^body({label}):", "if True:", arguments):
            self.compare(arguments[0], limit, self.rng.choice([*COMPARISONS]))
            self.statements()
            counter = self.define(
                f"arith.addi %{arguments[0]}, %{step} : i64", f"{arguments[0]} + {step}"
            )
            values = [counter, *self.pick(len(inits) - 1)]
            self.assign(carried, values, f"scf.yield {typed(values)}")
        self.depth -= 1
        self.assign(results, arguments)
        return results

    def parallel(self):
        ranges = [[*map(self.cast, self.bounds())] for _ in range(self.rng.randrange(1, 3))]
        inductions, inits = self.fresh(len(ranges)), self.pick(self.rng.randrange(3))
        results, (lower, upper, step) = (
            self.fresh(len(inits)),
            map(names, zip(*ranges, strict=True)),
        )
        kind = "parallel" if inits or self.rng.random() < 0.5 else "forall"
        head = f"scf.{kind} ({names(inductions)}) = ({lower}) to ({upper}) step ({step})"
        head += f" init ({names(inits)}) -> ({types(inits)})" * bool(inits)
        space = ", ".join(f"range({', '.join(each)})" for each in ranges)
        self.assign(results, inits)
        python = f"for [{', '.join(inductions)}] in product({space}):"
        with self.region(f"{defines(results)}{head} {{", python):
            self.unordered = True
            self.values += [self.cast(each, "index", "i64") for each in inductions]
            self.statements()
            if values := self.pick(len(inits)):
                sums = [f"wrap({a} + {b})" for a, b in zip(results, values, strict=True)]
                reduce = f"scf.reduce({typed(values)}) {', '.join([SUM] * len(values))}"
                self.assign(results, sums, reduce)
        return results
