"""Random arith and math programs whose every result is defined, whatever their inputs."""

import math

import numpy as np

from minimlir.ir import FloatType

INTEGERS = {"i1": 1, "i7": 7, "i8": 8, "i16": 16, "i32": 32, "i64": 64}
FLOATS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
WIDTHS = INTEGERS | FLOATS | {"index": 64}


def edges(type):
    """The bits of the values at which arithmetic goes wrong."""
    width = WIDTHS[type]
    if type in FLOATS:
        format = FloatType(type).format
        numbers = [0.0, 1.0, 0.5, 2.5, 3.0, 0.1, 127.5, 256.0, 2.0**24, 2.0**31, math.inf]
        bits = [1, format.encode(math.inf) - 1, *map(format.encode, numbers)]
        return [*bits, *(each | format.sign_bit for each in bits), format.encode(math.nan)]
    top = 1 << (width - 1)
    numbers = [0, 0, 1, 1, -1, -1, 2, -2, 3, -7, 100, top, top + 1, top - 1, (1 << 24) + 1]
    return [number % (1 << width) for number in numbers]


class Program:
    """A body of ops on `inputs`. It uses few types and recent values, so that rules match."""

    def __init__(self, rng, length):
        self.rng, self.lines, self.values = rng, [], []
        self.integers = ["i1", *rng.sample([*INTEGERS, "index"][1:], 2)]
        self.floats = rng.sample([*FLOATS], 2)
        self.inputs = [
            (f"%in{i}", type) for i, type in enumerate(2 * (self.integers + self.floats))
        ]
        self.values += self.inputs
        steps = [self.integer_op] * 5 + [self.division, self.shift, self.extended, self.choice]
        steps += [self.integer_cast, self.float_op, self.comparison, self.conversion] * 2
        for _ in range(length):
            rng.choice(steps)()
        self.outputs = self.values[len(self.inputs) :]

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def keep(self, text, type):
        self.values.append((self.emit(text), type))

    def constant(self, bits, type):
        literal = bits - (bits >> 63 << 64) if type == "index" else hex(bits)
        return self.emit(f"arith.constant {literal} : {type}")

    def pick(self, type):
        if self.rng.random() < 0.4:
            return self.constant(self.rng.choice(edges(type)), type)
        return self.rng.choice([name for name, of in self.values if of == type][-3:])

    def word(self, words):
        return self.rng.choice(words.split())

    def unless(self, is_bad, bits, value, type):
        return self.emit(f"arith.select {is_bad}, {self.constant(bits, type)}, {value} : {type}")

    def without_nan(self, value, type):
        """The sign and the payload of a NaN are not defined, so they must not be observed."""
        return self.unless(self.emit(f"math.isnan {value} : {type}"), 0, value, type)

    def integer_op(self):
        type = self.rng.choice(self.integers)
        if self.rng.random() < 0.1:
            return self.keep(
                f"math.{self.word('absi ctlz cttz ctpop')} {self.pick(type)} : {type}", type
            )
        op = self.word("addi addi subi subi muli andi ori xori xori maxsi minsi maxui minui")
        return self.keep(f"arith.{op} {self.pick(type)}, {self.pick(type)} : {type}", type)

    def division(self):
        type = self.rng.choice(self.integers[1:])
        op = self.word("divsi divui remsi remui ceildivsi ceildivui floordivsi")
        divisor = self.pick(type)
        for bad in 0, (1 << WIDTHS[type]) - 1:
            is_bad = self.emit(f"arith.cmpi eq, {divisor}, {self.constant(bad, type)} : {type}")
            divisor = self.unless(is_bad, 3, divisor, type)
        self.keep(f"arith.{op} {self.pick(type)}, {divisor} : {type}", type)

    def shift(self):
        type = self.rng.choice(self.integers)
        most = self.constant(WIDTHS[type] - 1, type)
        count = self.emit(f"arith.minui {self.pick(type)}, {most} : {type}")
        self.keep(
            f"arith.{self.word('shli shrsi shrui')} {self.pick(type)}, {count} : {type}", type
        )

    def extended(self):
        type = self.rng.choice(self.integers)
        op = self.word("addui mulsi mului")
        types = [type, "i1" if op == "addui" else type]
        name, spelled = f"%v{len(self.lines)}x", f"{type}, i1" if op == "addui" else type
        operands = f"{self.pick(type)}, {self.pick(type)}"
        self.lines.append(f"{name}:2 = arith.{op}_extended {operands} : {spelled}")
        self.values += [(f"{name}#{i}", types[i]) for i in range(self.rng.randint(1, 2))]

    def choice(self):
        type = self.rng.choice(self.integers + self.floats)
        self.keep(
            f"arith.select {self.pick('i1')}, {self.pick(type)}, {self.pick(type)} : {type}", type
        )

    def comparison(self):
        type = self.rng.choice(self.integers + self.floats)
        if type in FLOATS:
            op = "cmpf " + self.word(
                "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"
            )
        else:
            op = "cmpi " + self.word("eq eq ne ne slt sle sgt sge ult ule ugt uge")
        self.keep(f"arith.{op}, {self.pick(type)}, {self.pick(type)} : {type}", "i1")

    def integer_cast(self):
        source, target = self.rng.sample(self.integers, 2)
        if "index" in (source, target):
            op = self.word("index_cast index_castui")
        else:
            op = self.word("extsi extui") if WIDTHS[source] < WIDTHS[target] else "trunci"
        self.keep(f"arith.{op} {self.pick(source)} : {source} to {target}", target)

    def float_op(self):
        type = self.rng.choice(self.floats)
        operand = self.pick(type)
        op = self.word(
            "addf subf mulf divf remf maximumf minimumf maxnumf minnumf negf negf math copysign"
        )
        if op == "math":
            text = f"math.{self.word('absf ceil floor trunc round roundeven sqrt')} {operand}"
        elif op == "negf":
            text = f"arith.negf {operand}"
        elif op == "copysign":
            text = f"math.copysign {operand}, {self.without_nan(self.pick(type), type)}"
        else:
            text = f"arith.{op} {operand}, {self.pick(type)}"
        if op.endswith("numf"):  # These may give either of two zeros, and adding +0 hides which.
            text = f"arith.addf {self.emit(f'{text} : {type}')}, {self.constant(0, type)}"
        self.keep(f"{text} : {type}", type)

    def conversion(self):
        source, other = self.rng.sample(self.floats, 2)
        integer = self.rng.choice([each for each in self.integers if each != "index"])
        value, way = self.pick(source), self.word("resize resize from from to bits")
        if way == "resize" and FLOATS[source] != FLOATS[other]:
            op = "extf" if FLOATS[source] < FLOATS[other] else "truncf"
            self.keep(f"arith.{op} {value} : {source} to {other}", other)
        elif way == "to" and integer != "i1":
            limit = self.constant(FloatType(source).format.encode(63.0), source)
            size = self.emit(f"math.absf {value} : {source}")
            is_bad = self.emit(f"arith.cmpf ugt, {size}, {limit} : {source}")
            op, value = self.rng.choice([("fptosi", value), ("fptoui", size)])
            self.keep(
                f"arith.{op} {self.unless(is_bad, 0, value, source)} : {source} to {integer}",
                integer,
            )
        elif way == "bits":
            bits = f"i{FLOATS[source]}"
            self.keep(f"arith.bitcast {self.without_nan(value, source)} : {source} to {bits}", bits)
        else:
            self.keep(
                f"arith.{self.word('sitofp uitofp')} {self.pick(integer)} : {integer} to {source}",
                source,
            )


def _bridge(type, width_op):
    """The casts between an i64 and `type`, from the i64 outwards: (op, wide type, narrow type)."""
    if type == "index":
        return [("index_cast", "i64", type)]
    bits = f"i{WIDTHS[type]}"
    return [(width_op, "i64", bits)] * (bits != "i64") + [("bitcast", bits, type)]


def as_function(name, inputs, lines, outputs):
    """A function that reads each row of inputs as bits, and writes a row of outputs as bits."""
    body, table = [], "memref<?x?xi64>"
    for column, (value, type) in enumerate(inputs):
        body += [f"%r{column} = arith.constant {column} : index"]
        body += [f"{value}_ = memref.load %inputs[%row, %r{column}] : {table}"]
        last, casts = f"{value}_", _bridge(type, "trunci")
        for step, (op, wide, narrow) in enumerate(casts, 1):
            cast = value if step == len(casts) else f"{last}_"
            body += [f"{cast} = arith.{op} {last} : {wide} to {narrow}"]
            last = cast
    body += lines
    for column, (value, type) in enumerate(outputs):
        for step, (op, wide, narrow) in enumerate(reversed(_bridge(type, "extui"))):
            body += [f"%w{column}_{step} = arith.{op} {value} : {narrow} to {wide}"]
            value = f"%w{column}_{step}"
        body += [f"%w{column} = arith.constant {column} : index"]
        body += [f"memref.store {value}, %outputs[%row, %w{column}] : {table}"]
    text = "\n".join(body)
    return f"""
        func.func @{name}(%inputs: {table}, %outputs: {table}) {{
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : index
          %rows = memref.dim %inputs, %zero : {table}
          scf.for %row = %zero to %rows step %one {{
            {text}
          }}
          return
        }}"""


def run(function, rows, types):
    """The bits of each output for each row of inputs, with every NaN as "nan"."""
    inputs = np.array(rows, np.uint64).view(np.int64)
    outputs = np.zeros((len(rows), len(types)), np.int64)
    function(inputs, outputs)
    return [[*map(comparable, row, types)] for row in outputs.view(np.uint64).tolist()]


def comparable(bits, type):
    return "nan" if type in FLOATS and math.isnan(FloatType(type).format.decode(bits)) else bits
