"""One algorithm, written as different front ends would write it, should run equally fast.

Each cell is a spelling's time over the plain one's, on one thread. Results must agree bit for bit.
Join spellings with + to mix them. The spelling `object` needs a C compiler.
"""

import argparse
import ctypes
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import count, product
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import minimlir

SPELLINGS = {
    "i32": "counters of 32 bits that promise not to wrap, as from C",
    "wrapping": "counters of 32 bits that may wrap",
    "i64": "counters of 64 bits",
    "unsigned": "unsigned counters of 32 bits",
    "flat": "one dimension, and a[i * n + j]",
    "lda": "the same, with a leading dimension that is another argument",
    "constant": "the same, with a constant one",
    "while": "scf.while",
    "slots": "scf.while, with each counter in an alloca",
    "branches": "cf.br and cf.cond_br",
    "guarded": "each inner loop under `if n > 0`",
    "rotated": "each loop under `if lower < upper`",
    "rows": "each access through a subview of its row",
    "calls": "each access through a helper function",
    "tensors": "tensor.extract and tensor.insert",
    "object": "the plain text, through --emit=obj",
}
MIXTURES = "wrapping+lda+guarded", "i32+flat+slots+branches", "i32+flat+tensors+rotated"
MIXTURES += "i64+rows+while", "i32+flat+calls+object"
COUNTERS = {"i32": "i32", "wrapping": "i32", "unsigned": "i32", "i64": "i64"}


class Writer:
    """Writes `@f(%n, %lda, %a, %b, %c)` on three n by n arrays, of which only %c is written."""

    def __init__(self, spelling, size):
        self.has = {*spelling.split("+")}.__contains__
        self.lines, self.numbers, self.depth = [], count(), 0
        self.int = next((type for name, type in COUNTERS.items() if self.has(name)), "index")
        lengths = {"constant": size, "lda": "%lda", "flat": "%n"}
        self.row_length = next((each for name, each in lengths.items() if self.has(name)), None)
        kind = "tensor" if self.has("tensors") else "memref"
        self.array = f"{kind}<{'?' if self.row_length else '?x?'}xf32>"
        self.n, self.c = "%n", "%c"

    def emit(self, text):
        self.lines.append(f"{(name := f'%v{next(self.numbers)}')} = {text}")
        return name

    def number(self, x):
        type = "f32" if isinstance(x, float) else self.int
        return x if isinstance(x, str) else self.emit(f"arith.constant {x} : {type}")

    def __getattr__(self, op):
        """`addf(x, y)`, `addi(i, 1)` and the other ops of arith."""
        tail = f"{'overflow<nsw>' * self.has('i32')} : {self.int}" if op[-1] == "i" else ": f32"
        return lambda *xs: self.emit(f"arith.{op} {', '.join(map(self.number, xs))} {tail}")

    def less(self, x, y):
        predicate = "ult" if self.has("unsigned") else "slt"
        return self.emit(f"arith.cmpi {predicate}, {self.number(x)}, {y} : {self.int}")

    @contextmanager
    def loop(self, lower, upper):
        lower, upper = self.number(lower), self.number(upper)
        forms = {"slots": self.in_slot, "while": self.as_while}
        form = next((each for name, each in forms.items() if self.has(name)), self.as_for)
        guard = self.has("guarded") and self.depth and self.less(0, self.n)
        self.depth += 1
        with self.under(self.less(lower, upper) if self.has("rotated") else guard):
            yield from form(f"%i{next(self.numbers)}", lower, upper)
        self.depth -= 1

    @contextmanager
    def region(self, head, carried):
        """Of an op that, on tensors, yields %c. Gives what %c was before."""
        before = self.c
        if not self.has("tensors"):
            self.lines.append(head.format(""))
            yield
            return self.lines.append("}")
        result = self.emit(head.format(f"{carried} -> ({self.array})"))
        yield
        self.lines.append(f"scf.yield {self.c} : {self.array} }}")
        self.lines += [] if carried else [f"else {{ scf.yield {before} : {self.array} }}"]
        self.c = result

    @contextmanager
    def under(self, condition):
        if not condition:
            yield
            return
        with self.region(f"scf.if {condition} {{}} {{{{", ""):
            yield

    def as_for(self, i, lower, upper):
        range = f"{'unsigned' * self.has('unsigned')} {i} = {lower} to {upper}"
        head = f"scf.for {range} step {self.number(1)} {{}} : {self.int} {{{{"
        with self.region(head, f"iter_args({i}_ = {self.c})"):
            self.c = f"{i}_" if self.has("tensors") else self.c
            yield i

    def as_while(self, i, lower, upper):
        self.emit(f"scf.while ({i}_ = {lower}) : ({self.int}) -> {self.int} {{")
        self.lines.append(f"scf.condition({self.less(f'{i}_', upper)}) {i}_ : {self.int}")
        self.lines.append(f"}} do {{ ^body({i}: {self.int}):")
        yield i
        self.lines.append(f"scf.yield {self.addi(i, 1)} : {self.int} }}")

    def in_slot(self, _, lower, upper):
        slot = f"{self.emit(f'memref.alloca() : memref<{self.int}>')}[] : memref<{self.int}>"
        self.lines.append(f"memref.store {lower}, {slot} scf.while : () -> () {{")
        goes_on = self.less(self.emit(f"memref.load {slot}"), upper)
        self.lines.append(f"scf.condition({goes_on}) }} do {{")
        yield (i := self.emit(f"memref.load {slot}"))
        self.lines.append(f"memref.store {self.addi(i, 1)}, {slot} scf.yield }}")

    def place(self, array, i, j):
        """The array or its row, the indices into it, and its type."""
        at = [self.addi(self.muli(i, self.row_length), j)] if self.row_length else [i, j]
        at, cast = [*map(self.number, at)], "index_castui" if self.has("unsigned") else "index_cast"
        if self.int != "index":
            at = [self.emit(f"arith.{cast} {x} : {self.int} to index") for x in at]
        array, type = self.c if array == "c" else f"%{array}", self.array
        if not self.has("rows"):
            return array, ", ".join(at), type
        width = self.emit(f"memref.dim {array}, {self.emit('arith.constant 1 : index')} : {type}")
        row, slices = "memref<?xf32, strided<[1], offset: ?>>", f"[{at[0]}, 0] [1, {width}] [1, 1]"
        return self.emit(f"memref.subview {array}{slices} : {type} to {row}"), at[1], row

    def load(self, array, i, j):
        array, at, type = self.place(array, i, j)
        if self.has("calls"):
            return self.emit(f"func.call @get({array}, {at}) : ({type}, {self.indices}) -> f32")
        op = "tensor.extract" if self.has("tensors") else "memref.load"
        return self.emit(f"{op} {array}[{at}] : {type}")

    def store(self, value, i, j):
        array, at, type = self.place("c", i, j)
        if self.has("calls"):
            types = f"(f32, {type}, {self.indices}) -> ()"
            self.lines.append(f"func.call @set({value}, {array}, {at}) : {types}")
        elif self.has("tensors"):
            self.c = self.emit(f"tensor.insert {value} into {array}[{at}] : {type}")
        else:
            self.lines.append(f"memref.store {value}, {array}[{at}] : {type}")

    @property
    def indices(self):
        return "index" if self.row_length else "index, index"

    def text(self):
        type, returns = self.array, self.has("tensors")
        at = "%i" if self.row_length else "%i, %j"
        parameters = f"%m: {type}, {at.replace(',', ': index,')}: index"
        helpers = f"""func.func private @get({parameters}) -> f32 {{
          %x = memref.load %m[{at}] : {type}  return %x : f32 }}
        func.func private @set(%x: f32, {parameters}) {{
          memref.store %x, %m[{at}] : {type}  return }}"""
        arguments = f"%n: {self.int}, %lda: {self.int}, %a: {type}, %b: {type}, %c: {type}"
        head = f"func.func @f({arguments}){f' -> {type}' * returns} {{"
        end = f"return{f' {self.c} : {type}' * returns} }}"
        module = minimlir.parse("\n".join([helpers * self.has("calls"), head, *self.lines, end]))
        minimlir.run_passes(module, "convert-scf-to-cf" if self.has("branches") else "cse")
        return str(module)


def matmul(w):
    with w.loop(0, w.n) as i, w.loop(0, w.n) as j, w.loop(0, w.n) as k:
        w.store(w.addf(w.load("c", i, j), w.mulf(w.load("a", i, k), w.load("b", k, j))), i, j)


def triangle(w):
    with w.loop(0, w.n) as i, w.loop(0, w.addi(i, 1)) as j, w.loop(0, w.n) as k:
        w.store(w.addf(w.load("c", i, j), w.mulf(w.load("a", i, k), w.load("a", j, k))), i, j)


def by_columns(w):
    with w.loop(0, w.n) as j, w.loop(1, w.n) as i:
        w.store(w.addf(w.mulf(w.load("c", w.subi(i, 1), j), 0.5), w.load("a", i, j)), i, j)


def sweep(w):
    with w.loop(1, w.n) as i, w.loop(1, w.n) as j:
        earlier = w.addf(w.load("c", w.subi(i, 1), j), w.load("c", i, w.subi(j, 1)))
        w.store(w.divf(w.addf(earlier, w.load("a", i, j)), 3.0), i, j)


def stencil(w):
    with w.loop(1, w.subi(w.n, 1)) as j, w.loop(1, w.subi(w.n, 1)) as i:
        across = w.addf(w.load("a", i, w.subi(j, 1)), w.load("a", i, w.addi(j, 1)))
        down = w.addf(w.load("a", w.subi(i, 1), j), w.load("a", w.addi(i, 1), j))
        w.store(w.addf(across, down), i, j)


def mirror(w):
    with w.loop(0, w.n) as i, w.loop(0, w.n) as j:
        w.store(w.addf(w.load("a", j, i), w.load("b", i, w.subi(w.subi(w.n, 1), j))), i, j)


def eliminate(w):
    with w.loop(0, w.n) as k, w.loop(w.addi(k, 1), w.n) as j, w.loop(w.addi(k, 1), w.n) as i:
        update = w.mulf(w.mulf(w.load("a", i, k), 0.001), w.load("c", k, j))
        w.store(w.subf(w.load("c", i, j), update), i, j)


def column_sums(w):
    with w.loop(0, w.n) as j:
        w.store(w.number(0.0), 0, j)
        with w.loop(0, w.n) as i:
            w.store(w.addf(w.load("c", 0, j), w.load("a", i, j)), 0, j)


KERNELS = {matmul: 300, triangle: 360, by_columns: 1000, sweep: 1000}
KERNELS |= {stencil: 1000, mirror: 1000, eliminate: 300, column_sums: 1000}


def from_object(text):
    with tempfile.TemporaryDirectory() as folder:
        translate = Path(sys.executable).with_name("minimlir-translate")
        command = [translate, "--emit=obj", "-o", f"{folder}/f.o"]
        subprocess.run(command, input=text, text=True, check=True)
        subprocess.run(["cc", "-shared", f"{folder}/f.o", "-o", f"{folder}/f.so"], check=True)
        function = ctypes.CDLL(f"{folder}/f.so")._mlir_ciface_f
    function.restype = None

    def argument(x):
        if isinstance(x, int):
            return ctypes.c_int64(x)
        fields = x.ctypes.data, x.ctypes.data, 0, *x.shape, *(s // x.itemsize for s in x.strides)
        return (ctypes.c_int64 * len(fields))(*fields)

    return lambda *arguments: function(*map(argument, arguments))


def race(kernel, n, spellings, rounds):
    """Each spelling's best time, less one copy of %c on tensors, whose result must be fresh."""
    a, b, c = np.random.default_rng(0).random((3, n, n), "f4")
    runs, times, copying, expected = {}, dict.fromkeys(spellings, np.inf), np.inf, None
    for name in spellings:
        kernel(writer := Writer(name, n))
        text = writer.text()
        run = from_object(text) if writer.has("object") else minimlir.compile(text, threads=1).f
        runs[name] = run, (-1,) if writer.row_length else (n, n)
    for _, (name, (run, shape)) in product(range(rounds), runs.items()):
        before = time.perf_counter()
        arrays = [each.reshape(shape) for each in (a, b, c.copy())]
        start = time.perf_counter()
        result = run(n, n, *arrays)
        times[name] = min(times[name], time.perf_counter() - start)
        copying = min(copying, start - before)
        got = (arrays[2] if result is None else result).tobytes()
        assert got == (expected := expected or got), f"{name} gives another result"
    floor = times["plain"] / 2
    return {name: max(t - copying, floor) if "tensors" in name else t for name, t in times.items()}


def main():
    legend = "\n".join(f"  {name:10}{meaning}" for name, meaning in SPELLINGS.items())
    line = argparse.ArgumentParser(
        description=__doc__, epilog=legend, formatter_class=argparse.RawTextHelpFormatter
    )
    line.add_argument("kernels", nargs="*", help=", ".join(each.__name__ for each in KERNELS))
    line.add_argument("--spellings", nargs="+", default=[*SPELLINGS, *MIXTURES])
    line.add_argument("--rounds", type=int, default=8)
    line.add_argument("--show", metavar="SPELLING", help="print the text, and run nothing")
    flags = line.parse_args()
    kernels = [each for each in KERNELS if each.__name__ in flags.kernels or not flags.kernels]
    if flags.show:
        for kernel in kernels:
            kernel(writer := Writer(flags.show, KERNELS[kernel]))
            print(writer.text(), end="// -----\n")
        return
    races = [race(x, KERNELS[x], ["plain", *flags.spellings], flags.rounds) for x in kernels]
    rows = {"plain, ms": [times["plain"] * 1e3 for times in races]}
    rows |= {name: [times[name] / times["plain"] for times in races] for name in flags.spellings}
    print(" " * 26 + "".join(f"{each.__name__:>12}" for each in kernels))
    for name, row in rows.items():
        print(f"{name:26}" + "".join(f"{cell:12.2f}" for cell in row))
    ratios = [cell for name in flags.spellings for cell in rows[name]]
    print(f"geometric mean {geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
