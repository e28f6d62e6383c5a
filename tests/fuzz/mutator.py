"""Small changes to a program's text, chosen so that many of the results still verify."""

import re

from minimlir.lowering.pipelines import PASSES

from .oracle import Case

TOKEN = re.compile(r'"[^"\n]*"|[%^@#!]?[A-Za-z_][\w.$]*|%\d+(?:#\d+)?|\d+|->|\S')
VALUE = re.compile(r"%\w+(?:#\d+)?")
LABEL = re.compile(r"\^\w+")
SYMBOL = re.compile(r"@\w+")
STRING = re.compile(r'"[^"\n]*"(?!\()')
INTEGER = re.compile(r"(?<![\w%^#.+-])-?\d+(?![\d.])|(?<=[\d?]x)\d+|\?")
FLOAT = re.compile(r"-?\d+\.\d*(?:e[+-]\d+)?")
SCALAR = re.compile(r"(?:(?<=x)|(?<![\w%@.]))(?:index|[su]?i\d+|b?f\d+\w*)\b")
SHAPED = re.compile(r"(?:memref|vector|tensor|!llvm\.\w+)<(?:->|[^<>]|<(?:->|[^<>])*>)*>")
TYPE = re.compile(f"{SHAPED.pattern}|{SCALAR.pattern}|!llvm\\.ptr")
SHAPE = re.compile(r"(?<=<)(?:(?:\d+|\?|\*)x)+")
OP_NAME = re.compile(r"(?<![\w#!%@.])[a-z]+\.[a-z][\w.]*")
WORD = re.compile(r"(?<![\w#!%@.^])[a-z_]+(?![\w.])")
PROPERTY = re.compile(r"(?<=[{ ])[\w.]+ = (?:\w*<[^<>]*>|\[[^\[\]]*\]|[^,{}<\[\n])+")
ITEM = re.compile(r", (?:[^,()\[\]<>{}:\n]|<[^<>]*>)+|(?<=[(\[])[^,()\[\]<>{}\n]+(?=[)\]])")
LINE = re.compile(r"(?m)^.*[^{}\n]\n")
# A match may become another match of the same pattern, from this text or from any seed.
KINDS = TOKEN, LABEL, SYMBOL, TYPE, SHAPED, SHAPE, WORD, PROPERTY, ITEM, LINE

_EDGES = [2**bits + step for bits in (7, 8, 31, 32, 62, 63, 64) for step in (-1, 0)]
INTEGERS = [*map(str, [0, 1, -1, 2, 3] * 6 + [-2, 4, 5, 7, 8, 16, 17, 33, 64, 100] * 2)]
INTEGERS += [*map(str, [*_EDGES, -(2**31), -(2**63), 1 - 2**63]), *"?" * 8]
FLOATS = ["0.0", "-0.0", "1.0", "-1.0", "0.5", "2.0", "1.0e38", "1.0e308", "1.0e-45", "1.0e999"]
FLOATS += ["0x7FC00000", "0x7F800000", "0xFF800000", "0x7FF0000000000000", "0x7C00"]
SCALARS = ["index", "i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"] * 3
SCALARS += ["i0", "i3", "i65", "i128", "i1000", "si32", "ui8", "f80", "f128", "tf32", "f8E5M2"]
SCALARS += ["f4E2M1FN", "f8E8M0FNU", "complex<f32>", "!llvm.ptr", "none", "memref<f32>"]
SCALARS += ["vector<f32>", "vector<4xf32>", "vector<4xi32>", "vector<2x3xi8>", "vector<[4]xf32>"]
SCALARS += ["vector<2xindex>", "tensor<2xf32>", "tensor<?xi32>", "tuple<>", "!llvm.struct<()>"]
SHAPES = ["", "0x", "1x", "?x", "*x", "1x1x", "?x?x", "2x3x", "[4]x", "2x[4]x", "2x0x3x"]
STRINGS = ['""', '"\\00"', '"a\\22\\0A%s"', '"\\FF"', '"llvm.trap"', '"malloc"', '"0x00"', '"é"']
SUFFIXES = [", 1", ', "far"', ", strided<[?], offset: ?>", ", strided<[?, ?], offset: ?>"]
SUFFIXES += [", strided<[-1], offset: 9>", ", strided<[0, 2]>", ", strided<[], offset: 3>"]
SUFFIXES += [", affine_map<(d0) -> (d0 floordiv 2, d0 mod 2)>", ", affine_map<(i, j) -> (j, i)>"]
SUFFIXES += [", affine_map<(d0)[s0] -> (d0 + s0)>"]
SPECIAL = {INTEGER: INTEGERS, FLOAT: FLOATS, SCALAR: SCALARS, SHAPE: SHAPES, STRING: STRINGS}
SPECIAL[SYMBOL] = [f"@{string}" for string in STRINGS] + ["@free", "@abort", "@main"]
_FAVOURITES = ["canonicalize"] * 12 + ["optimize"] * 12 + ["optimize-loops", "inline"] * 3
_PASSES = [name for name in PASSES if not name.startswith("test-")] + _FAVOURITES
_LOWERINGS = [name for name in _PASSES if re.search("convert|expand|memref|cast|lower-af", name)]
_LOWERINGS += ["canonicalize", "cse", "inline", "mem2reg", "optimize"]


class Mutator:
    def __init__(self, seeds, random):
        self.seeds, self.kept, self.random = seeds, [], random
        everything = "\n".join(seed.text for seed in seeds)
        self.known = {kind: sorted({*kind.findall(everything)}) for kind in (*KINDS, OP_NAME)}
        self.changes = [self.special] * 6 + [self.borrow] * 3 + [self.constant] * 3
        self.changes += [self.operand, self.rename_op, self.shuffle] * 2
        self.changes += [self.remove, self.repeat, self.layout]

    def case(self):
        seed = self.random.choice(self.random.choice([self.seeds, self.kept or self.seeds]))
        if (
            self.random.random() < 0.1
        ):  # Partial lowerings in any order, of a program that is valid.
            return Case(seed.text, tuple(self.random.choices(_LOWERINGS, k=6)))
        passes = self.random.choices(_PASSES, k=self.random.randrange(4))
        if seed.passes and self.random.random() < 0.7:
            passes.insert(self.random.randint(0, len(passes)), self.random.choice(seed.passes))
        return Case(self.mutate(seed.text), tuple(passes))

    def keep(self, case):
        """Mutate it further, so that changes which are valid add up."""
        self.kept.append(case)

    def mutate(self, text):
        for _ in range(self.random.choice([1] * 8 + [2, 3])):
            changed = (self.random.choice(self.changes)(text) for _ in range(10))
            text = next((new for new in changed if new != text), text)
        return text

    def replace(self, text, kind, new, everywhere=0.0):
        """Put `new(match)` for one match, or sometimes for all that are spelled as it is."""
        matches = [*kind.finditer(text)]
        if not matches:
            return text
        match = self.random.choice(matches)
        replacement = new(match)
        if self.random.random() < everywhere:
            return kind.sub(lambda other: replacement if other[0] == match[0] else other[0], text)
        return text[: match.start()] + replacement + text[match.end() :]

    def special(self, text):
        kind = self.random.choice([*SPECIAL, INTEGER, INTEGER, SCALAR, SCALAR])
        return self.replace(text, kind, lambda _: self.random.choice(SPECIAL[kind]), 0.7)

    def layout(self, text):
        suffix = self.random.choice(SUFFIXES)
        return self.replace(text, SHAPED, lambda old: f"{old[0][:-1]}{suffix}>", 0.9)

    def borrow(self, text):
        kind = self.random.choice(KINDS)
        return self.replace(text, kind, lambda _: self.random.choice(self.known[kind]), 0.4)

    def shuffle(self, text):
        kind = self.random.choice(KINDS)
        return self.replace(text, kind, lambda _: self.random.choice(kind.findall(text)), 0.2)

    def operand(self, text):
        def earlier(old):
            return self.random.choice(VALUE.findall(text, 0, old.end())[-12:])

        return self.replace(text, VALUE, earlier)

    def constant(self, text):
        """Give an op a constant for an operand, so that it folds."""

        def with_constant(line):
            type = self.random.choice([*TYPE.findall(line[0]), "index"])
            value = self.random.choice(FLOATS if re.search(r"f\d", type) else INTEGERS)
            value = f"dense<{value}>" if "<" in type else value
            op = self.random.choice([f"arith.constant {value}"] * 9 + ["ub.poison"])
            results, equals, rest = re.match(r"([\s%\w:,]*(?== ))?(= )?(.*)", line[0]).groups("")
            name = f"%k{self.random.randrange(1000)}"
            rest = self.replace(rest, VALUE, lambda _: name, 0.3)
            return f"{name} = {op} : {type}\n{results}{equals}{rest}"

        return self.replace(text, re.compile(r"(?m)^.*\w\.\w.*%.*$"), with_constant)

    def rename_op(self, text):
        def sibling(old):
            dialect = old[0].partition(".")[0]
            names = [name for name in self.known[OP_NAME] if name.startswith(dialect)]
            return self.random.choice(names or self.known[OP_NAME])

        return self.replace(text, OP_NAME, sibling)

    def remove(self, text):
        return self.replace(text, self.random.choice(KINDS), lambda _: "", 0.3)

    def repeat(self, text):
        kind = self.random.choice([TOKEN, SHAPE, ITEM, LINE])
        return self.replace(text, kind, lambda old: old[0] * 2, 0.3)
