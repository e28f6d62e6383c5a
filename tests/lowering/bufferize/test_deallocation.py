"""Random programs that never free anything keep their results, and then free everything once."""

import random
from itertools import count, product

import numpy as np
import pytest

import minimlir
from minimlir.interpreter import Machine, memory
from minimlir.interpreter.memref import global_memref
from minimlir.ir import verify
from minimlir.lowering import pipelines

T = "memref<?xindex>"
SIGNATURE = f"(index, {T}) -> ({T}, {T})"


class Writer:
    """Every buffer has two elements. `%k` steers the control flow, and `%sum` records reads."""

    def __init__(self, seed):
        self.random, self.names, self.lines = random.Random(seed), count(), []

    def new(self, sigil="%v"):
        return f"{sigil}{next(self.names)}"

    def let(self, text):
        self.lines.append(f"{(name := self.new())} = {text}")
        return name

    def pick(self, pool, n=1):
        return [self.random.choice(pool[-self.random.choice([2, 4, 99]) :]) for _ in range(n)]

    def number(self):
        """From 0 to 2. It depends on what has been read, so it changes between iterations."""
        mixed = self.let(f"arith.addi {self.let('memref.load %sum[] : memref<index>')}, %k : index")
        return self.let(f"arith.remui {mixed}, %c3 : index")

    def condition(self):
        return self.let(f"arith.cmpi ne, {self.number()}, %c1 : index")

    def read(self, buffer):
        old = self.let("memref.load %sum[] : memref<index>")
        scaled = self.let(f"arith.muli {old}, %c7 : index")
        element = self.let(f"memref.load {buffer}[%c1] : {T}")
        new = self.let(f"arith.addi {scaled}, {element} : index")
        self.lines.append(f"memref.store {new}, %sum[] : memref<index>")

    def allocate(self):
        buffer = self.let(f"memref.alloc(%c2) : {T}")
        value = self.let(f"arith.constant {next(self.names)} : index")
        self.lines += [f"memref.store {value}, {buffer}[%c{at}] : {T}" for at in (0, 1)]
        return buffer

    def body(self, pool, depth, end="", n=0, branches=False):
        pool = [*pool]
        for _ in range(self.random.randint(0, 4) if depth else 7):
            pool += self.statement(pool, depth + 1, branches)
        if end:
            self.lines.append(f"{end} {typed(self.pick(pool, n))}")
        return pool

    def statement(self, pool, depth, branches):
        kinds = ["alloc"] * 3 + ["read"] * 2 + ["select", "view", "unranked", "realloc", "call"]
        if depth < 4:
            kinds += ["if", "if", "for", "for", "affine", "while", "switch", "region", "parallel"]
            kinds += ["diamond", "cycle"] * 2 * branches
        kind, n, add = self.random.choice(kinds), self.random.randint(1, 3), self.lines.append
        a, b = self.pick(pool, 2)
        results, carried = ([self.new() for _ in range(n)] for _ in range(2))
        head, types = ", ".join(results) + " =", ", ".join([T] * n)
        inits = ", ".join(map("{} = {}".format, carried, self.pick(pool, n)))
        match kind:
            case "alloc":
                return [self.allocate()]
            case "read":
                self.read(a)
                return []
            case "select":
                return [self.let(f"arith.select {self.condition()}, {a}, {b} : {T}")]
            case "view":
                view = "memref<?xindex, strided<[1]>>"
                part = self.let(f"memref.subview {a}[0] [%c2] [1] : {T} to {view}")
                return [self.let(f"memref.cast {part} : {view} to {T}")]
            case "unranked":
                unranked = "memref<*xindex>"
                cast = self.let(f"memref.cast {a} : {T} to {unranked}")
                same = self.let(f"func.call @same({cast}) : ({unranked}) -> {unranked}")
                return [self.let(f"memref.cast {same} : {unranked} to {T}")]
            case "realloc":
                return [self.let(f"memref.realloc {self.allocate()}(%c2) : {T} to {T}")]
            case "call":
                x, y, less = self.new(), self.new(), self.let("arith.subi %fuel, %c1 : index")
                more = self.let("arith.cmpi sgt, %fuel, %c0 : index")
                add(f"{x}, {y} = scf.if {more} -> ({T}, {T}) {{")
                add(f"{(r := self.new())}:2 = func.call @callee({less}, {a}) : {SIGNATURE}")
                add(f"scf.yield {typed([r + '#0', r + '#1'])} }} else {{")
                add(f"scf.yield {typed([a, b])} }}")
                return [x, y]
            case "if":
                add(f"{head} scf.if {self.condition()} -> ({types}) {{")
                self.body(pool, depth, "scf.yield", n)
                add("} else {")
                self.body(pool, depth, "scf.yield", n)
            case "switch":
                add(f"{head} scf.index_switch {self.number()} -> {types} case 1 {{")
                self.body(pool, depth, "scf.yield", n)
                add("} default {")
                self.body(pool, depth, "scf.yield", n)
            case "region":
                add(f"{head} scf.execute_region -> ({types}) {{")
                self.body(pool, depth, "scf.yield", n, branches=True)
            case "for" | "affine":
                loop = f"scf.for {self.new()} = %c0 to {self.number()} step %c1"
                loop = loop if kind == "for" else f"affine.for {self.new()} = 0 to 2"
                add(f"{head} {loop} iter_args({inits}) -> ({types}) {{")
                self.body(pool + carried, depth, f"{loop.split('.')[0]}.yield", n)
            case "while":
                i, j, limit, later = self.new(), self.new(), self.number(), self.new()
                signature = f"(index, {types}) -> (index, {types})"
                add(f"{self.new()}, {head} scf.while ({i} = %c0, {inits}) : {signature} {{")
                sent = ", ".join(self.pick(self.body(pool + carried, depth), n))
                more = self.let(f"arith.cmpi ult, {i}, {limit} : index")
                add(f"scf.condition({more}) {i}, {sent} : index, {types} }} do {{")
                taken = [f"{later}_{lane}" for lane in range(n)]
                add(f"^bb0({j}: index, {declared(taken)}):")
                sent = ", ".join(self.pick(self.body(pool + taken, depth), n))
                add(
                    f"scf.yield {self.let(f'arith.addi {j}, %c1 : index')}, {sent} : index, {types}"
                )
            case "parallel":
                loops = [
                    "scf.forall ({}) in (1) {{",
                    "scf.parallel ({}) = (%c0) to (%c1) step (%c1) {{",
                ]
                add(self.random.choice(loops).format(self.new()))
                self.body(pool, depth)
                results = []
            case "diamond":
                side, join = self.new("^b"), self.new("^b")
                add(f"cf.cond_br {self.condition()}, {side}, {join}({typed(self.pick(pool, n))})")
                add(f"{side}:")
                sent = self.pick(self.body(pool, depth, branches=True), n)
                add(f"cf.br {join}({typed(sent)}) {join}({declared(results)}):")
                return results
            case "cycle":
                top, out, i, limit = self.new("^b"), self.new("^b"), self.new(), self.number()
                add(f"cf.br {top}(%c0, {', '.join(self.pick(pool, n))} : index, {types})")
                add(f"{top}({i}: index, {declared(carried)}):")
                inner = self.body(pool + carried, depth, branches=True)
                more = self.let(f"arith.cmpi ult, {i}, {limit} : index")
                sent = ", ".join([self.let(f"arith.addi {i}, %c1 : index"), *self.pick(inner, n)])
                add(f"cf.cond_br {more}, {top}({sent} : index, {types}), {out} {out}:")
                return inner[len(pool) :]
        add("}")
        return results

    def function(self, header, depth):
        self.lines.append(f"func.func {header} {{")
        self.lines += [f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3, 7)]
        self.lines.append("%sum = memref.get_global @sum : memref<index>")
        if depth:
            self.lines.append("%k = arith.constant 1 : index")
        else:
            self.lines.append("%fuel = arith.constant 2 : index")
        self.body(["%given", self.allocate()], depth, "return", 2, True)
        self.lines.append("}")

    def program(self):
        self.lines += [
            'memref.global "private" @sum : memref<index> = dense<0>',
            "func.func private @same(%a: memref<*xindex>) -> memref<*xindex> {",
            "return %a : memref<*xindex> }",
        ]
        self.function(f"private @callee(%fuel: index, %given: {T}) -> ({T}, {T})", 2)
        self.function(f"@main(%k: index, %given: {T}) -> ({T}, {T})", 0)
        return "\n".join(self.lines)


def typed(values):
    return f"{', '.join(values)} : {', '.join([T] * len(values))}"


def declared(values):
    return ", ".join(f"{value}: {T}" for value in values)


def outcome(module, k):
    """What the program computes, and the buffers that it returns."""
    machine, given = Machine(module), memory.allocate(minimlir.ir.INDEX, [2], "stack")
    given.store([1], 5)
    results = machine.call("main", [k, given])
    computed = [global_memref("sum", machine).load([]), *(each.load([1]) for each in results)]
    return computed, [each.buffer for each in results]


ROUTES = [
    ["ownership-based-buffer-deallocation"],
    ["buffer-deallocation-pipeline", "convert-bufferization-to-memref", "canonicalize"],
    ["ownership-based-buffer-deallocation", "buffer-deallocation-simplification"],
]


@pytest.mark.parametrize("seed", range(36))
def test_every_buffer_is_freed_once_and_after_its_last_use(seed, monkeypatch):
    text, made, buffer = Writer(seed).program(), [], memory.Buffer
    monkeypatch.setattr(memory, "Buffer", lambda *args: made.append(buffer(*args)) or made[-1])
    module = minimlir.parse(text)
    expected = [outcome(module, k)[0] for k in range(3)]
    first, *rest = ROUTES[seed % 3]
    pipelines.run(first, module, private_function_dynamic_ownership=seed % 4 == 3)
    for name in rest:
        pipelines.run(name, module)
    verify(module)
    for k in range(3):
        made.clear()
        computed, returned = outcome(module, k)
        assert computed == expected[k]
        left = [each for each in made if each.kind == "heap" and not each.ending]
        assert sorted(left, key=id) == sorted(returned, key=id)


@pytest.mark.parametrize(
    "name", ["buffer-deallocation-simplification", "bufferization-lower-deallocations"]
)
def test_a_dealloc_of_many_buffers_keeps_its_meaning(name):
    text = """!T = memref<index>
    func.func @main(%a: !T, %b: !T, %c: !T, %p: i1, %q: i1) -> (i1, i1, i1, !T, !T) {
      %d = memref.alloc() : !T
      %e = memref.alloc() : !T
      %r:3 = bufferization.dealloc (%a, %d, %b, %e : !T, !T, !T, !T) if (%p, %p, %q, %q)
          retain (%c, %d, %c : !T, !T, !T)
      return %r#0, %r#1, %r#2, %d, %e : i1, i1, i1, !T, !T
    }"""

    def effect(module, choices, flags):
        given = [memory.allocate(minimlir.ir.INDEX, [], "heap") for _ in range(3)]
        *owned, d, e = Machine(module).call("main", [*(given[n] for n in choices), *flags])
        return owned, [each.buffer.ending for each in (*given, d, e)]

    before, after = minimlir.parse(text), minimlir.parse(text)
    pipelines.run(name, after)
    assert str(after) != str(before)
    for case in product(product(range(3), repeat=3), product((0, -1), repeat=2)):
        assert effect(after, *case) == effect(before, *case)


@pytest.mark.parametrize(
    "type", ["?x?xf32, strided<[?, ?], offset: ?>", "?x3xf32, strided<[?, 2], offset: ?>", "*xf32"]
)
def test_a_compiled_clone_has_the_elements_of_any_layout(type):
    text = f"""!T = memref<{type}>
    func.func @main(%a: !T) -> !T {{
      %b = bufferization.clone %a : !T to !T
      return %b : !T
    }}"""
    array = np.arange(24, dtype=np.float32).reshape(4, 6)[1:, ::2]
    clone = minimlir.compile(text, opt_level=0).main(array)
    assert np.array_equal(clone, array) and not np.shares_memory(clone, array)


def test_a_buffer_that_comes_back_as_a_view_is_freed_from_its_start():
    module = minimlir.parse("""!V = memref<2xf32, strided<[1], offset: 2>>
    func.func private @tail(%x: f32) -> !V {
      %a = memref.alloc() : memref<4xf32>
      linalg.fill ins(%x : f32) outs(%a : memref<4xf32>)
      %v = memref.subview %a[2] [2] [1] : memref<4xf32> to !V
      return %v : !V
    }
    func.func @main(%x: f32, %i: index) -> f32 {
      %v = call @tail(%x) : (f32) -> !V
      %y = memref.load %v[%i] : !V
      return %y : f32
    }""")
    pipelines.run("buffer-deallocation-pipeline", module)
    assert minimlir.compile(module, opt_level=0, checked=True).main(3.0, 1) == 3.0
