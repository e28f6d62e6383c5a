"""Random functions that spell their control flow as branches, counted `scf.while`s and slots."""

from itertools import count

PREDICATES = ["slt", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge", "ne", "ne"]
NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "ne": "eq"}
MIRROR = str.maketrans("lg", "gl")
FLAGS = ["", "", " overflow<nsw>", " overflow<nuw>", " overflow<nsw, nuw>"]


class Text:
    def __init__(self, rng, type):
        self.rng, self.type, self.lines, self.numbers = rng, type, [], count()
        self.write = self.lines.append

    def emit(self, text):
        self.write(f"{(name := f'%v{next(self.numbers)}')} = {text}")
        return name

    def constant(self, number):
        return self.emit(f"arith.constant {number} : {self.type}")

    def op(self, name, x, y, flags=""):
        x, y = (each if isinstance(each, str) else self.constant(each) for each in (x, y))
        return self.emit(f"arith.{name} {x}, {y}{flags} : {self.type}")

    def record(self, value):
        """Mix the value into `%log`, so that the order and the number of such effects show."""
        old = self.emit(f"memref.load %log[] : memref<{self.type}>")
        new = self.op("addi", self.op("muli", old, 3), value)
        self.write(f"memref.store {new}, %log[] : memref<{self.type}>")

    def function(self, results):
        t = self.type
        head = f"func.func @f(%x: {t}, %y: {t}, %z: {t}, %log: memref<{t}>)"
        return "\n".join([f"{head} -> ({', '.join([t] * results)}) {{", *self.lines, "}"])


def counted_loop(rng):
    """An `scf.while` that steps a counter and compares it. With i8, the counter often wraps."""
    w = Text(rng, t := rng.choice(["i8", "i8", "i8", "i32", "i64", "index"]))
    predicate, is_rotated = rng.choice(PREDICATES), rng.random() < 0.5
    rises = rng.random() < (0.95 if "l" in predicate else 0.05 if "g" in predicate else 0.5)
    adds, flags = rng.random() < 0.6, rng.choice(FLAGS)
    size = rng.choice([1, 1, 1, 2, 3, 50]) * (1 if adds == rises else -1)
    edges = [0, 0, 0, 1, 2, -1, 9, 12, 126, 127, -127, -128]
    first, bound = (
        x if rng.random() < 0.6 else w.constant(rng.choice(edges)) for x in ("%x", "%y")
    )
    step = "%z" if rng.random() < 0.2 else w.constant(size)
    is_guarded = rng.random() < 0.4
    if is_guarded:
        relation = rng.choice(["slt", "slt", "ult", "sle", "ne", "sgt"])
        low, high = (first, bound) if rises else (bound, first)
        guard = w.op(f"cmpi {relation},", low if rng.random() < 0.7 else rng.choice(edges), high)
        w.write(f"%o:3 = scf.if {guard} -> ({t}, {t}, {t}) {{")

    def advance(i):
        if rng.random() < 0.8:
            return w.op("addi" if adds else "subi", i, step, flags)
        w.write(f"{(name := f'%n{len(w.lines)}')} = scf.if {w.op('cmpi slt,', i, 3)} -> ({t}) {{")
        w.write(f"scf.yield {advance(i)} : {t}\n}} else {{")
        w.record(i)
        w.write(f"scf.yield {advance(i if rng.random() < 0.8 else '%x')} : {t}\n}}")
        return name

    w.write(f"%r:3 = scf.while (%s = %z, %i = {first}) : ({t}, {t}) -> ({t}, {t}, {t}) {{")
    if rng.random() < (0.8 if is_rotated else 0.2):
        w.record(rng.choice(["%i", "%s"]))
    term = rng.choice(["%i", "%y", 1, None, None])
    total = w.op("addi", "%s", term, rng.choice(FLAGS[:3])) if term else "%s"
    passed = advance("%i") if is_rotated else "%i"
    tested = rng.choice([passed] * 4 + ["%i", w.op("addi", "%i", 2, rng.choice(FLAGS))])
    if rng.random() < 0.2:
        bound = w.op(rng.choice(["addi", "divsi"]), bound, rng.choice([2, "%z"]))
    if is_negated := rng.random() < 0.3:
        predicate = predicate[:-2] + NEGATED[predicate[-2:]]
    if rng.random() < 0.3:
        predicate, tested, bound = predicate.translate(MIRROR), bound, tested
    test = w.op(f"cmpi {predicate},", tested, bound)
    if is_negated:
        test = w.emit(f"arith.xori {test}, {w.emit('arith.constant true')} : i1")
    extra = rng.choice(["%i", w.op("muli", "%i", total)])
    w.write(f"scf.condition({test}) {passed}, {total}, {extra} : {t}, {t}, {t}")
    w.write(f"}} do {{\n^body(%j: {t}, %u: {t}, %e: {t}):")
    if rng.random() < (0.2 if is_rotated else 0.8):
        w.record("%e")
    total = w.op("xori", "%u", "%j") if rng.random() < 0.5 else "%u"
    w.write(f"scf.yield {total}, {'%j' if is_rotated else advance('%j')} : {t}, {t}\n}}")
    if is_guarded:
        w.write(f"scf.yield %r#0, %r#1, %r#2 : {t}, {t}, {t}\n}} else {{")
        w.write(f"scf.yield %x, %x, %x : {t}, {t}, {t}\n}}")
    results = [f"%{'o' if is_guarded else 'r'}#{n}" for n in range(3)]
    w.write(f"return {', '.join(results)} : {t}, {t}, {t}")
    return w.function(3)


class Slots(Text):
    """Keeps its variables in allocas, as a front end does that knows nothing of SSA."""

    def __init__(self, rng):
        super().__init__(rng, "i32")
        self.slots = []
        for value in "%x", "%y", "%z":
            self.declare(value)

    def declare(self, value):
        kind = self.rng.choice(["memref", "memref", "affine", "llvm"])
        if kind == "llvm":
            slot = self.emit(f"llvm.alloca {self.constant(1)} x i32 : (i32) -> !llvm.ptr")
            access = (
                f"llvm.load {slot} : !llvm.ptr -> i32",
                f"llvm.store @, {slot} : i32, !llvm.ptr",
            )
        else:
            type, at = ("memref<1xi32>", "0") if kind == "affine" else ("memref<i32>", "")
            place = f"{self.emit(f'memref.alloca() : {type}')}[{at}] : {type}"
            access = (f"{kind}.load {place}", f"{kind}.store @, {place}")
        self.slots.append(access)
        self.store(value, access)
        return access

    def load(self, slot=None):
        return self.emit((slot or self.rng.choice(self.slots))[0])

    def store(self, value, slot=None):
        self.write((slot or self.rng.choice(self.slots))[1].replace("@", value))

    def assign(self):
        value = self.op(self.rng.choice(["addi", "xori", "subi"]), self.load(), self.load())
        self.rng.choice([self.store, self.store, self.record])(self.op("addi", value, 7))

    def test(self):
        return self.op("cmpi eq,", self.op("andi", self.load(), self.rng.choice([1, 2, 4])), 0)

    def leave(self):
        self.write(f"return {self.load()}, {self.load()} : i32, i32")

    def block(self, depth, end="}"):
        visible = len(self.slots)
        for _ in range(self.rng.randrange(1, 4)):
            self.statement(depth + 1)
        del self.slots[visible:]
        self.write(end)

    def statement(self, depth):
        kind = self.rng.randrange(16 if depth < 3 else 7)
        if kind < 6:
            self.assign()
        elif kind == 6:
            self.declare(self.load())
        elif kind < 9:
            self.write(f"scf.if {self.test()} {{")
            self.block(depth, "} else {" if kind == 8 else "}")
            if kind == 8:
                self.block(depth)
        elif kind == 9:
            flag = self.emit(f"arith.index_cast {self.op('andi', self.load(), 3)} : i32 to index")
            self.write(f"scf.index_switch {flag} case 2 {{")
            self.block(depth, "scf.yield } default {")
            self.block(depth)
        elif kind == 10:
            bounds = self.constant(0), self.op("andi", self.load(), 3), self.constant(1)
            self.write("scf.for %i{} = {} to {} step {} : i32 {{".format(depth, *bounds))
            self.block(depth)
        elif kind == 11:
            self.write(f"affine.for %i{depth} = 0 to 3 {{")
            self.write(f"affine.if affine_set<(i) : (i - 1 >= 0)>(%i{depth}) {{")
            self.block(depth, "}\n}")
        elif kind == 12:
            self.write("scf.execute_region {")
            self.block(depth, "scf.yield }")
        else:
            bound, counter = self.op("andi", self.load(), 3), self.declare(self.constant(0))
            self.slots.pop()
            self.write("scf.while : () -> () {")
            if kind == 13:
                self.block(depth, "")
            self.write(f"scf.condition({self.op('cmpi slt,', self.load(counter), bound)}) }} do {{")
            self.block(depth, "")
            self.store(self.op("addi", self.load(counter), 1), counter)
            self.write("scf.yield }")


def slots_in_regions(rng):
    w = Slots(rng)
    for _ in range(4):
        w.statement(0)
    w.leave()
    return w.function(2)


def graph(rng):
    """Blocks that branch anywhere, so that loops have several exits, and even several entries."""
    w, size, backwards = Slots(rng), rng.randrange(2, 12), rng.choice([0, 0.15, 0.3])
    w.write("cf.br ^b0")

    def target(block):
        if rng.random() < backwards:
            return f"^b{rng.randrange(block + 1)}"
        return f"^b{min(size, block + rng.choice([1, 1, 1, 2, 2, 3, 6]))}"

    for block in range(size + 1):
        w.write(f"^b{block}:")
        for _ in range(rng.randrange(3)):
            w.statement(rng.choice([2, 3, 3]))
        del w.slots[3:]
        kind = rng.randrange(10)
        if block == size or kind == 0:
            w.leave()
        elif kind < 3:
            w.write(f"cf.br {target(block)}")
        elif kind < 9:
            w.write(f"cf.cond_br {w.test()}, {target(block)}, {target(block)}")
        else:
            cases = (f", {rng.randrange(-2, 2)}: {target(block)}" for _ in range(rng.randrange(4)))
            flag = w.op("shrsi", w.op("shli", w.load(), 30), 30)
            w.write(f"cf.switch {flag} : i32, [default: {target(block)}{''.join(cases)}]")
    return w.function(2)
