"""Each arith and math op, run and folded, against NumPy."""

import itertools
import math
import re

import numpy as np
import pytest
from interpreted import Interpreted
from scalar_programs import WIDTHS, as_function, comparable, edges, run

import minimlir
from minimlir.ir import FloatType
from minimlir.ir.attributes import raw_value

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
INTEGERS, FLOATS = ["i8", "i16", "i32", "i64", "index"], ["f16", "f32", "f64"]
RELATIONS = {
    "eq": np.equal, "ne": np.not_equal, "lt": np.less,
    "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
}  # fmt: skip


def unsigned(array):
    return array.view(f"u{array.itemsize}")


def dtype(type):
    return np.dtype(f"{'f' if type[0] == 'f' else 'i'}{WIDTHS[type] // 8}")


def operands(type, count=2):
    """Every combination of edge values, as one array for each operand."""
    rows = np.array([*itertools.product(sorted(set(edges(type))), repeat=count)], np.uint64)
    return [column.astype(f"u{dtype(type).itemsize}").view(dtype(type)) for column in rows.T]


def executed(type, arrays, cases, passes="", make=lambda module: minimlir.compile(module, 0)):
    inputs = [(f"%{name}", type) for name, _ in zip("abc", arrays, strict=False)]
    lines = [
        f"%v{i}{':2' * ('_extended' in text or 'sincos' in text)} = {text}"
        for i, (text, _, _) in enumerate(cases)
    ]
    outputs = [
        (f"%v{i}#1" if ":2 =" in lines[i] else f"%v{i}", case[1]) for i, case in enumerate(cases)
    ]
    module = minimlir.parse(as_function("f", inputs, lines, outputs))
    if passes:
        minimlir.run_passes(module, passes)
    rows = np.stack([unsigned(array) for array in arrays], 1)
    found = run(make(module)["f"], rows, [case[1] for case in cases])
    return [*map(list, zip(*found, strict=True))]


def folded(type, arrays, text):
    """The last result of the op on vector constants, or None if it does not fold."""
    vector = f"vector<{len(arrays[0])}x"
    lines = []
    for name, array in zip("abc", arrays, strict=False):
        digits = array.astype(array.dtype.newbyteorder("<")).tobytes().hex()
        lines += [f'%{name} = arith.constant dense<"0x{digits}"> : {vector}{type}>']
    head, types = text.split(" : ")
    types = re.sub(r"\b(?!to\b)\w+", lambda match: f"{vector}{match[0]}>", types)
    op = minimlir.parse("\n".join([*lines, f"{head} : {types}"])).walk()[-1]
    if (results := op.fold()) is None:
        return None
    return [raw_value(each) % (1 << each.type.width) for each in results[-1].scalars()]


def check(type, arrays, cases, passes="", folds=True):
    """Each case is an op's text, the type of its last result, and NumPy's answer."""
    compiled = executed(type, arrays, cases, passes)
    if not passes:  # The interpreter is slow, so it gets a sample.
        sample = [array[::7] for array in arrays]
        assert executed(type, sample, cases, make=Interpreted) == [row[::7] for row in compiled]
    for (text, result, answer), found in zip(cases, compiled, strict=True):
        expected = [comparable(bits, result) for bits in unsigned(np.asarray(answer)).tolist()]
        assert found == expected, text
        if folds and not passes:
            assert [comparable(bits, result) for bits in folded(type, arrays, text)] == expected, (
                text
            )


def binary(type, answers, dialect="arith"):
    return [(f"{dialect}.{op} %a, %b : {type}", type, answer) for op, answer in answers.items()]


def unary(type, answers, result=None):
    return [(f"{op} %a : {type}", result or type, answer) for op, answer in answers.items()]


@pytest.mark.parametrize("type", INTEGERS)
def test_integer_arithmetic(type):
    a, b = operands(type)
    u, v, width = unsigned(a), unsigned(b), WIDTHS[type]
    answers = {
        "addi": a + b,
        "subi": a - b,
        "muli": a * b,
        "andi": a & b,
        "ori": a | b,
        "xori": a ^ b,
    }
    answers |= {"maxsi": np.maximum(a, b), "minsi": np.minimum(a, b)}
    answers |= {"maxui": np.maximum(u, v), "minui": np.minimum(u, v)}
    for op, x, y in ("mulsi_extended", a, b), ("mului_extended", u, v):
        answers[op] = (x.astype(object) * y.astype(object) >> width).astype(x.dtype)
    cases = binary(type, answers)
    cases += [(f"arith.addui_extended %a, %b : {type}, i1", "i1", u + v < u)]
    for relation, compare in RELATIONS.items():
        readings = {"": (a, b)} if relation in ("eq", "ne") else {"s": (a, b), "u": (u, v)}
        for sign, pair in readings.items():
            cases += [(f"arith.cmpi {sign}{relation}, %a, %b : {type}", "i1", compare(*pair))]
    digits = np.array([np.binary_repr(each, width) for each in u.tolist()])
    counts = {
        "math.ctlz": width - np.char.str_len(np.char.lstrip(digits, "0")),
        "math.cttz": width - np.char.str_len(np.char.rstrip(digits, "0")),
        "math.ctpop": np.char.count(digits, "1"),
    }
    check(type, (a, b), cases + unary(type, counts | {"math.absi": abs(a)}))


@pytest.mark.parametrize("passes", ["", "arith-expand"])
@pytest.mark.parametrize("type", INTEGERS)
def test_division(type, passes):
    a, b = operands(type)
    is_defined = (b != 0) & ((b != -1) | (a != np.iinfo(a.dtype).min))
    a, b = a[is_defined], b[is_defined]
    u, v = unsigned(a), unsigned(b)
    answers = {"divui": u // v, "remui": u % v, "ceildivui": u // v + (u % v != 0)}
    answers |= {"divsi": (a - np.fmod(a, b)) // b, "remsi": np.fmod(a, b)}
    answers |= {"floordivsi": a // b, "ceildivsi": a // b + (a % b != 0)}
    check(type, (a, b), binary(type, answers), passes)


@pytest.mark.parametrize("type", INTEGERS)
def test_shifts_and_powers(type):
    a, b = operands(type)
    b &= WIDTHS[type] - 1
    answers = {"shli": a << b, "shrsi": a >> b, "shrui": unsigned(a) >> unsigned(b)}
    powers = binary(type, {"ipowi": a**b}, "math") if type != "index" else []
    check(type, (a, b), binary(type, answers) + powers)


@pytest.mark.parametrize("type", INTEGERS[:-1])
def test_casts_from_integers(type):
    (a,) = operands(type, 1)
    cases = []
    for target in {*INTEGERS, *FLOATS} - {type}:
        if target in FLOATS:
            ops = "sitofp", "uitofp"
        elif target == "index":
            ops = "index_cast", "index_castui"
        else:
            ops = ("extsi", "extui") if WIDTHS[target] > WIDTHS[type] else ("trunci", "trunci")
        for op, source in zip(ops, (a, unsigned(a)), strict=True):
            cases += [(f"arith.{op} %a : {type} to {target}", target, source.astype(dtype(target)))]
    check(type, (a,), cases)


@pytest.mark.parametrize("type", FLOATS)
def test_casts_from_floats(type):
    (a,) = operands(type, 1)
    bits = f"i{WIDTHS[type]}"
    cases = [(f"arith.bitcast %a : {type} to {bits}", bits, a)]
    for target in {*FLOATS} - {type}:
        op = "extf" if WIDTHS[target] > WIDTHS[type] else "truncf"
        cases += [(f"arith.{op} %a : {type} to {target}", target, a.astype(dtype(target)))]
    check(type, (a,), cases, folds=False)
    for op, target, lowest in ("fptosi", np.int16, -300), ("fptoui", np.uint16, -1):
        within = a[(lowest < a) & (a < 300)]
        check(type, (within,), [(f"arith.{op} %a : {type} to i16", "i16", within.astype(target))])


@pytest.mark.parametrize("type", FLOATS)
def test_float_arithmetic(type):
    a, b = operands(type)
    cases = binary(
        type, {"addf": a + b, "subf": a - b, "mulf": a * b, "divf": a / b, "remf": np.fmod(a, b)}
    )
    cases += binary(type, {"copysign": np.copysign(a, b)}, "math")
    unordered = np.isnan(a) | np.isnan(b)
    answers = {"ord": ~unordered, "uno": unordered, "true": a * 0 != 1, "false": a * 0 == 1}
    for relation, compare in RELATIONS.items():
        answers |= {
            f"o{relation}": compare(a, b) & ~unordered,
            f"u{relation}": compare(a, b) | unordered,
        }
    cases += [(f"arith.cmpf {name}, %a, %b : {type}", "i1", each) for name, each in answers.items()]
    away = np.where(abs(a - np.trunc(a)) == 0.5, np.trunc(a) + np.sign(a), np.rint(a))
    answers = {
        "arith.negf": -a,
        "math.absf": abs(a),
        "math.round": away,
        "math.roundeven": np.rint(a),
    }
    cases += unary(
        type, answers | {f"math.{op}": getattr(np, op)(a) for op in ("ceil", "floor", "trunc")}
    )
    answers = {f"math.{op}": getattr(np, op)(a) for op in ("isnan", "isinf", "isfinite")}
    answers["math.isnormal"] = np.isfinite(a) & (abs(a) >= np.finfo(a.dtype).smallest_normal)
    check(type, (a, b), cases + unary(type, answers, "i1"))


@pytest.mark.parametrize("passes", ["", "arith-expand"])
@pytest.mark.parametrize("type", FLOATS)
def test_float_extrema(type, passes):
    a, b = operands(type)
    zeros = (a == 0) & (b == 0)  # NumPy does not order -0 and +0.
    answers = {"maximumf": np.where(zeros, a + b, np.maximum(a, b))}
    answers["minimumf"] = np.where(zeros, -(-a - b), np.minimum(a, b))
    check(type, (a, b), binary(type, answers), passes)
    a, b = a[~zeros], b[~zeros]
    check(type, (a, b), binary(type, {"maxnumf": np.fmax(a, b), "minnumf": np.fmin(a, b)}), passes)


@pytest.mark.parametrize("type", FLOATS)
def test_math_functions(type):
    arrays = operands(type)
    a, b = (array.astype(np.float64) for array in arrays)
    names = "cbrt cos cosh exp exp2 expm1 log log10 log1p log2 sin sinh sqrt tan tanh"
    answers = {f"math.{name}": getattr(np, name)(a) for name in names.split()}
    for name in "cos", "cosh", "sin", "sinh", "tan", "tanh":
        answers[f"math.a{name}"] = getattr(np, f"arc{name}")(a)
    answers |= {f"math.{name}": np.vectorize(getattr(math, name))(a) for name in ("erf", "erfc")}
    cases = unary(type, answers | {"math.rsqrt": 1 / np.sqrt(a), "math.sincos": np.cos(a)})
    cases += binary(type, {"atan2": np.arctan2(a, b), "powf": a**b}, "math")
    limits = np.finfo(dtype(type))
    for (text, _, answer), found in zip(cases, executed(type, arrays, cases), strict=True):
        values = [
            math.nan if bits == "nan" else FloatType(type).format.decode(bits) for bits in found
        ]
        np.testing.assert_allclose(
            values,
            answer.astype(limits.dtype),
            4 * float(limits.eps),
            float(limits.smallest_subnormal),
            err_msg=text,
        )


def test_fma_clamp_and_integer_power():
    library = minimlir.compile("""
        func.func @fma(%a: f64, %b: f64, %c: f64) -> f64 {
          %0 = math.fma %a, %b, %c : f64
          return %0 : f64
        }
        func.func @clamp(%a: f64, %b: f64, %c: f64) -> f64 {
          %0 = math.clampf %a to [%b, %c] : f64
          return %0 : f64
        }
        func.func @power(%a: f64, %b: i32) -> f64 {
          %0 = math.fpowi %a, %b : f64, i32
          return %0 : f64
        }""")
    assert library.fma(1 + 2.0**-30, 1 - 2.0**-30, -1.0) == -(2.0**-60)
    assert [library.clamp(x, -1.0, 2.0) for x in (-5.0, 0.5, 5.0)] == [-1.0, 0.5, 2.0]
    assert [library.power(-2.0, n) for n in (-2, 0, 3)] == [0.25, 1.0, -8.0]


@pytest.mark.parametrize(
    ("narrow", "numbers", "expected"),
    [
        (
            "bf16",
            [1 + 2**-8, 1 + 3 * 2**-8, -3.4e38, math.nan],
            [1, 1 + 2**-6, -math.inf, math.nan],
        ),
        ("f8E8M0FNU", [1, 5, 2.0**-127, math.nan], [1, 4, 2.0**-127, math.nan]),
        ("f4E2M1FN", [0.25, 0.75, -1.3, 2.5, 3.5, -5, 99], [0, 1, -1.5, 2, 4, -4, 6]),
    ],
)
def test_expanded_casts_of_narrow_floats(narrow, numbers, expected):
    module = minimlir.parse(f"""
        func.func @f(%x: f32) -> f32 {{
          %0 = arith.truncf %x : f32 to {narrow}
          %1 = arith.extf %0 : {narrow} to f32
          return %1 : f32
        }}""")
    minimlir.run_passes(module, "arith-expand{include-bf16 include-f8e8m0 include-f4e2m1}")
    assert "arith.truncf" not in str(module)
    function = minimlir.compile(module, opt_level=0).f
    np.testing.assert_array_equal([function(float(x)) for x in numbers], expected)
