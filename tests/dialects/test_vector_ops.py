"""Every vector op, run against NumPy. All the cases are compiled together."""

import re
import subprocess
from functools import reduce

import numpy as np
import pytest
from interpreted import Interpreted

import minimlir

RANDOM = np.random.default_rng(4)
ELEMENTS = {"float32": "f32", "int32": "i32", "int8": "i8", "int64": "index", "bool": "i1"}
CASES = {}


def floats(*shape):
    return RANDOM.integers(-9, 10, shape).astype(np.float32)


def ints(*shape):
    return RANDOM.integers(-9, 10, shape).astype(np.int32)


def bools(*shape):
    return RANDOM.integers(0, 2, shape).astype(bool)


class Memory:
    """An operand that is passed as a memref: a dense one, or else a view with any strides."""

    def __init__(self, array, layout="dense"):
        self.array, self.layout = array, layout

    def fresh(self):
        steps = {"dense": (1, 1), "padded": (2, 1), "strided": (-2, 3)}[self.layout]
        steps = [*[steps[0]] * (self.array.ndim - 1), steps[1]][: self.array.ndim]
        sizes = [size * abs(step) for size, step in zip(self.array.shape, steps, strict=True)]
        view = np.zeros(sizes, self.array.dtype)[(*(slice(None, None, s) for s in steps), ...)]
        view[...] = self.array
        return view


def spell(item):
    """NumPy's scalars are scalars, its arrays are vectors, and an int is an index."""
    if isinstance(item, Memory):
        rank, element = item.array.ndim, spell(item.array.dtype.type())
        strides = ", ".join([*"?" * (rank - 1), "1" if item.layout == "padded" else "?"])
        if item.layout == "dense":
            return spell(item.array).replace("vector", "memref")
        return f"memref<{'?x' * rank}{element}, strided<[{strides}], offset: ?>>"
    element = ELEMENTS[np.asarray(item).dtype.name]
    if isinstance(item, np.ndarray):
        return f"vector<{''.join(f'{size}x' for size in item.shape)}{element}>"
    return element


def case(text, expected, **operands):
    """`$x` is the type of `%x`. A `Memory` that is expected is what `%m` must end up holding."""
    if not isinstance(expected, Memory) and "%r" not in text:
        text = f"%r = vector.{text}"
    word = re.findall(r"(?:vector|affine)\.(\w+)", text)[-1]
    CASES[f"{word}_{len(CASES)}"] = text, expected, operands


def boxed(item):
    return item if isinstance(item, Memory) else Memory(np.asarray(item))


def function(name, text, expected, operands):
    named = operands if isinstance(expected, Memory) else operands | {"r": expected}
    parameters, loads, stores = [], [], []
    for key, item in named.items():
        box = spell(boxed(item))
        parameters.append(f"%{key}{'' if isinstance(item, Memory) else '_box'}: {box}")
        place = f"%{key}_box[{', '.join(['%c0'] * boxed(item).array.ndim)}] : {box}"
        if not isinstance(item, Memory):
            is_vector = isinstance(item, np.ndarray)
            dialect, type = ("vector", f", ${key}") if is_vector else ("memref", "")
            if key == "r":
                stores.append(f"{dialect}.store %r, {place}{type}")
            else:
                loads.append(f"%{key} = {dialect}.load {place}{type}")
    body = "\n".join(["%c0 = arith.constant 0 : index", *loads, text, *stores, "return"])
    body = re.sub(r"\$(\w+)", lambda match: spell(named[match[1]]), body)
    return f"func.func @{name}({', '.join(parameters)}) {{\n{body}\n}}\n"


def updated(array, where, value):
    array = array.copy()
    array[where] = value
    return array


def movement_cases():
    for a in np.float32(3), floats(), floats(3), floats(4, 1), bools(1, 3):
        case("broadcast %a : $a to $r", np.broadcast_to(a, (2, 4, 3)), a=a)
    for shape, order in ((16, 16), [1, 0]), ((7, 5), [1, 0]), ((2, 3, 5), [2, 0, 1]):
        a = RANDOM.random(shape, np.float32)
        case(f"transpose %a, {order} : $a to $r", a.transpose(order), a=a)
    for old, new in ((2, 3, 4), (3, 8)), ((12,), (3, 4)), ((5, 3), (15,)), ((1, 1), ()):
        a = floats(*old)
        case("shape_cast %a : $a to $r", a.reshape(new), a=a)
    for make in floats, bools:
        a, row = make(3, 4, 5), make(5)
        for text, at in ("1, 2", (1, 2)), ("%i, 3", (2, 3)), ("1, %i, %j", (1, 2, 4)):
            part = row if len(at) == 2 else row.dtype.type(not a[at])
            case(f"extract %a[{text}] : $r from $a", a[at], a=a, i=2, j=4)
            case(f"insert %b, %a[{text}] : $b into $a", updated(a, at, part), a=a, b=part, i=2, j=4)
    a, b, x = floats(3, 4, 5), floats(2, 3), floats()
    case("extract %x[] : f32 from $x", x[()], x=x)
    case("extract %b[1, %j] : $r from $b", b[1, 2:], b=b, j=2)
    case("extract %c[1] : f32 from $c", b[1, 0], c=b[:, :1])
    case("insert %y, %x[] : f32 into $x", np.array(11, np.float32), x=x, y=np.float32(11))
    box = "{offsets = [1, 2], sizes = [2, 2], strides = [1, 1]}"
    case(f"extract_strided_slice %a {box} : $a to $r", a[1:, 2:], a=a)
    box, patched = "{offsets = [2, 1, 2], strides = [1, 1]}", updated(a, np.s_[2, 1:3, 2:], b)
    case(f"insert_strided_slice %b, %a {box} : $b into $a", patched, a=a, b=b)
    for a, b in (floats(2), floats(5)), (floats(5), floats(2)), (floats(3, 2), floats(4, 2)):
        case("shuffle %a, %b [6, 0, 3] : $a, $b", np.concatenate([a, b])[[6, 0, 3]], a=a, b=b)
    a, b = ints(2, 4), ints(2, 4)
    case("interleave %a, %b : $a -> $r", np.stack([a, b], -1).reshape(2, 8), a=a, b=b)
    case("%r, %odd = vector.deinterleave %a : $a -> $r", a[:, ::2], a=a)
    case("%even, %r = vector.deinterleave %a : $a -> $r", a[:, 1::2], a=a)
    case("bitcast %a : $a to $r", a.view(np.int8), a=a)
    text = (
        "%e:8 = vector.to_elements %a : $a\n%r = vector.from_elements %e#7, %e#0, %e#5, %e#2 : $r"
    )
    case(text, a.ravel()[[7, 0, 5, 2]].reshape(2, 2), a=a)
    case("step : $r", np.arange(5))
    case("constant_mask [2, 3] : $r", updated(np.zeros((3, 4), bool), np.s_[:2, :3], True))
    for n in -(2**40), 0, 200, 2**32 + 1:
        case("create_mask %n : $r", np.arange(256) < n, n=n)
    corner = updated(np.zeros((2, 3, 4), bool), np.s_[:1, :2], True)
    case("create_mask %i, %j, %k : $r", corner, i=1, j=2, k=9)


def contraction(formula, sizes, make=floats):
    loops, subscripts = ", ".join(sizes), re.split(",|->", formula)
    maps = ", ".join(f"affine_map<({loops}) -> ({', '.join(s)})>" for s in subscripts)
    kinds = ", ".join('"parallel"' if loop in subscripts[2] else '"reduction"' for loop in sizes)
    a, b, c = (make(*(sizes[loop] for loop in s))[()] for s in subscripts)
    traits = f"{{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
    text = f"contract {traits} %a, %b, %c : $a, $b into $c"
    if make is ints:
        case(
            text,
            c + np.einsum(formula, a * 9, b),
            a=(a * 9).astype(np.int8),
            b=b.astype(np.int8),
            c=c,
        )
        return
    case(text, c + np.einsum(formula, a, b), a=a, b=b, c=c)
    k = bools(*sizes.values())
    expected = c + np.einsum(f"{''.join(sizes)},{formula}", k, a, b)
    case(f"mask %k {{ vector.{text} }} : $k -> $r", expected, a=a, b=b, c=c, k=k)


def arithmetic_cases():
    a, b, c, k, x = floats(3), floats(4), floats(3, 4), bools(3, 4), np.float32(3)
    case("fma %c, %c, %d : $c", c * c + c[::-1], c=c, d=c[::-1])
    case("outerproduct %a, %b : $a, $b", np.outer(a, b), a=a, b=b)
    case("outerproduct %a, %x, %a : $a, f32", a * x + a, a=a, x=x)
    text = "vector.outerproduct %a, %b, %c {kind = #vector.kind<maxnumf>} : $a, $b"
    expected = np.where(k, np.fmax(np.outer(a, b), c), c)
    case(f"mask %k {{ {text} }} : $k -> $r", expected, a=a, b=b, c=c, k=k)
    contraction("ik,kj->ij", {"i": 3, "j": 8, "k": 2})
    contraction("ik,kj->ij", {"i": 2, "j": 3, "k": 4}, ints)
    contraction("bki,bjk->bji", {"k": 3, "b": 2, "i": 2, "j": 3})
    contraction("ik,k->i", {"i": 2, "k": 5})
    contraction("ij,ji->", {"i": 2, "j": 3})

    def unsigned(function):
        return lambda x, y: function(x.view(np.uint32), y.view(np.uint32)).view(np.int32)

    on_ints = {"add": np.add, "mul": np.multiply, "minsi": np.minimum, "maxsi": np.maximum}
    on_ints |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
    on_ints |= {"minui": unsigned(np.minimum), "maxui": unsigned(np.maximum)}
    on_floats = {"add": np.add, "mul": np.multiply, "minnumf": np.fmin, "maxnumf": np.fmax}
    on_floats |= {"minimumf": np.minimum, "maximumf": np.maximum}
    for make, kinds in (ints, on_ints), (floats, on_floats):
        for kind, combine in kinds.items():
            a, c, k = make(5, 3), make(3), np.array([1, 0, 1, 1, 0], bool)
            if kind.endswith("f"):
                a[1, 0] = np.nan
            column, text = a[:, 0], f"reduction <{kind}>, %a, %c : $a into $c"
            case(f"reduction <{kind}>, %a : $a into $r", reduce(combine, column), a=column)
            expected = reduce(combine, column[k], c[0])
            case(f"mask %k {{ vector.{text} }} : $k -> $r", expected, a=column, c=c[0], k=k)
            case(
                f"multi_reduction <{kind}>, %a, %c [0] : $a to $r", reduce(combine, a, c), a=a, c=c
            )
    a = (RANDOM.random(64) * 10.0 ** RANDOM.integers(0, 7, 64)).astype(np.float32)
    case("reduction <add>, %a, %x : $a into f32", reduce(np.add, a, x), a=a, x=x)
    a, k = floats(2, 3, 4), bools(2, 3, 4)
    for dims in [2], [0, 2], [1], [0, 1, 2]:
        total = (a * k).sum(tuple(dims))
        c, text = floats(*total.shape)[()], f"multi_reduction <add>, %a, %c {dims} : $a to $r"
        case(f"mask %k {{ vector.{text} }} : $k -> $r", total + c, a=a, c=c, k=k)
    for a, dim in (ints(5), 0), (ints(2, 3, 4), 1), (ints(3, 4), 1):
        sums, c = a.cumsum(dim, np.int32), ints(*a.sum(dim).shape)
        text = f"vector.scan <add>, %a, %c {{reduction_dim = {dim} : i64, inclusive = @}} : $a, $c"
        before = sums - a + np.expand_dims(c, dim)
        case(f"%r, %s = {text.replace('@', 'true')}", sums, a=a, c=c)
        case(f"%r, %s = {text.replace('@', 'false')}", before, a=a, c=c)
        case(f"%s, %r = {text.replace('@', 'false')}", np.asarray(before.take(-1, dim)), a=a, c=c)


def access_cases(layout, make):
    a, v, k = make(4, 9), make(2, 5), bools(2, 5)
    box, given = np.s_[1:3, 2:7], {"m": Memory(a, layout), "i": 1, "j": 2, "v": v, "k": k}
    at, stored = "%m[%i, %j]", Memory(updated(a, box, v))
    if layout != "strided":
        case(f"load {at} : $m, $r", a[box], **given)
        case(f"vector.store %v, {at} {{nontemporal = true}} : $m, $v", stored, **given)
    symbols = "%m[symbol(%i), symbol(%j)]"
    case(f"%r = affine.vector_load {symbols} : $m, $r", a[box], **given)
    case(f"affine.vector_store %v, {symbols} : $m, $v", stored, **given)
    case(f"maskedload {at}, %k, %v : $m, $k, $v into $r", np.where(k, a[box], v), **given)
    stored = Memory(updated(a, box, np.where(k, v, a[box])))
    case(f"vector.maskedstore {at}, %k, %v : $m, $k, $v", stored, **given)
    given["o"] = o = RANDOM.permutation(np.arange(-2, 8, dtype=np.int32)).reshape(2, 5).clip(-2, 6)
    text = f"gather {at}[%o], %k, %v : $m, $o, $k, $v into $r"
    case(text, np.where(k, a[1, 2 + o], v), **given)
    stored = Memory(updated(a, (1, 2 + o[k]), v[k]))
    case(f"vector.scatter {at}[%o], %k, %v : $m, $o, $k, $v", stored, **given)
    k = given["k"] = np.array([[1, 0, 1, 1, 0], [0, 1, 0, 0, 1]], bool)
    case(f"expandload {at}, %k, %v : $m, $k, $v into $r", updated(v, k, a[1, 2:7]), **given)
    stored = Memory(updated(a, np.s_[1, 2:7], v[k]))
    case(f"vector.compressstore {at}, %k, %v : $m, $k, $v", stored, **given)


def transfer_cases(layout, dims, shape, start=(1, 2, 3)):
    """`dims` gives the memref's dimension for each of the vector's, or None to repeat."""
    a, v, p = floats(3, 4, 6), floats(*shape), np.float32(77)
    axes = [dims.index(dim) for dim in range(3) if dim in dims]
    k = bools(*[shape[axis] for axis in axes] or [1])
    results = ", ".join("0" if dim is None else f"d{dim}" for dim in dims)
    map = f"{{permutation_map = affine_map<(d0, d1, d2) -> ({results})>}}"
    given = {"m": Memory(a, layout), "v": v, "p": p, "k": k} | dict(zip("xyz", start, strict=True))
    for mask in "", ", %k":
        read, passed, written = np.full(shape, p), v.copy(), a.copy()
        for at in np.ndindex(shape):
            place = tuple(i + (at[dims.index(d)] if d in dims else 0) for d, i in enumerate(start))
            is_wanted = not mask or k[tuple(at[axis] for axis in axes) or 0]
            if is_wanted and all(np.less(place, a.shape)):
                read[at], written[place] = a[place], v[at]
            passed[at] = read[at] if is_wanted else v[at]
        case(f"transfer_read %m[%x, %y, %z], %p{mask} {map} : $m, $v", read, **given)
        if None not in dims:
            text = f"vector.transfer_write %v, %m[%x, %y, %z]{mask} {map} : $v, $m"
            case(text, Memory(written), **given)
    text = f"vector.transfer_read %m[%x, %y, %z], %p {map} : $m, $v"
    case(f"mask %k, %v {{ {text} }} : $k -> $r", passed, **given)


def vector_element_cases():
    for lanes in 3, 4:
        a, v = floats(2, lanes), floats(2, lanes)
        cast = "%t = vector.type_cast %m : $m to memref<$v>\n"
        case(cast + "%r = memref.load %t[] : memref<$v>", a, m=Memory(a), v=v)
        case(cast + "memref.store %v, %t[] : memref<$v>", Memory(v), m=Memory(a), v=v)
    a, p, v, rows = floats(3, 4), floats(4), floats(3, 4), "memref<3xvector<4xf32>>"
    cast, given = f"%t = vector.type_cast %m : $m to {rows}\n", {"m": Memory(a), "i": 1}
    case(f"{cast}%r = vector.load %t[%i] : {rows}, $r", a[1], **given)
    text = f"{cast}%r = vector.transfer_read %t[%i], %p : {rows}, $r"
    case(text, np.vstack([a[1:], p]), p=p, **given)
    text = f"{cast}vector.transfer_write %v, %t[%i] : $v, {rows}"
    case(text, Memory(np.vstack([a[0], v[:2]])), v=v, **given)


def rank_zero_cases():
    a, x, p = floats(2, 3), np.array(11, np.float32), np.float32(77)
    case("transfer_read %m[%i, %i], %p : $m, $r", np.asarray(a[1, 1]), m=Memory(a), i=1, p=p)
    case("transfer_read %m[], %p : $m, $r", x.reshape(1), m=Memory(x), p=p)
    stored = Memory(updated(a, (1, 1), x))
    case("vector.transfer_write %x, %m[%i, %i] : $x, $m", stored, m=Memory(a), i=1, x=x)
    case("reduction <add>, %x, %p : $x into f32", x[()] + p, x=x, p=p)
    case("shuffle %x, %y [1, 0] : $x, $x", np.stack([p, x]), x=x, y=np.asarray(p))
    case("bitcast %x : $x to $r", x.view(np.int32), x=x)
    case("create_mask %i : $r", np.array(False), i=0)


rank_zero_cases()
movement_cases()
arithmetic_cases()
vector_element_cases()
access_cases("dense", bools)
for layout in "dense", "padded", "strided":
    access_cases(layout, floats)
    transfer_cases(layout, (1, 2), (3, 4))
    transfer_cases(layout, (2, None, 0), (4, 2, 3))
    transfer_cases(layout, (1, 0), (3, 2))
transfer_cases("strided", (None,), (3,))
transfer_cases("dense", (2,), (4,), start=(0, 0, 9))


@pytest.fixture(scope="module", params=["compiled", "interpreted"])
def library(request):
    module = minimlir.parse("".join(function(name, *case) for name, case in CASES.items()))
    return minimlir.compile(module, 1) if request.param == "compiled" else Interpreted(module)


@pytest.mark.parametrize("name", CASES)
def test_op(library, name):
    _, expected, operands = CASES[name]
    arguments = {key: boxed(item).fresh() for key, item in operands.items()}
    if isinstance(expected, Memory):
        library[name](*arguments.values())
        np.testing.assert_array_equal(arguments["m"], expected.array)
    else:
        found = np.ones(np.shape(expected), expected.dtype)
        library[name](*arguments.values(), found)
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("how", ["-O3", "--interpret"])
def test_print(how):
    program = """func.func @main() {
      %a = arith.constant dense<[[[1.5, 2.0], [3.0, 4.0]]]> : vector<1x2x2xf32>
      %b = vector.constant_mask [2] : vector<3xi1>
      %c = arith.constant dense<-7> : vector<i4>
      vector.print %a : vector<1x2x2xf32>
      vector.print %b : vector<3xi1> punctuation <comma>
      vector.print %c : vector<i4>
      return
    }"""
    command = ["minimlir-run", how, "--entry-point-result=void"]
    done = subprocess.run(command, input=program, capture_output=True, text=True, check=True)
    assert done.stdout == "( ( ( 1.5, 2 ), ( 3, 4 ) ) )\n( 1, 1, 0 ), ( -7 )\n"


@pytest.mark.parametrize(
    ("lanes", "part", "type"), [(12, 4, "f32"), (10, 2, "f64"), (48, 16, "i8")]
)
def test_parts_of_a_vector_of_an_odd_number_of_registers(lanes, part, type):
    """LLVM 20 aborts on the plain shuffles."""
    whole, piece = f"vector<{lanes}x{type}>", f"vector<{part}x{type}>"
    f = minimlir.compile(f"""func.func @f(%m: memref<{lanes}x{type}>) {{
      %c0 = arith.constant 0 : index
      %v = vector.load %m[%c0] : memref<{lanes}x{type}>, {whole}
      %w = vector.extract_strided_slice %v
          {{offsets = [{lanes - part}], sizes = [{part}], strides = [1]}} : {whole} to {piece}
      vector.store %w, %m[%c0] : memref<{lanes}x{type}>, {piece}
      return
    }}""").f
    f(x := np.arange(lanes, dtype={"f32": "f4", "f64": "f8", "i8": "i1"}[type]))
    assert x[:part].tolist() == [*range(lanes - part, lanes)]
