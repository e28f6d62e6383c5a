"""Input that is deep, long, huge or oddly encoded, through the passes too."""

import tracemalloc
from functools import partial

import pytest

from minimlir.dialects import arith
from minimlir.ir import LocatedError, Op, verify
from minimlir.ir.location import Source
from minimlir.lowering.cleanup.canonicalize import canonicalize
from minimlir.lowering.cleanup.cse import cse
from minimlir.lowering.pipelines import run
from minimlir.rewrite import Patterns, apply_greedily
from minimlir.syntax.parser import parse_source

lower_to_llvm = partial(run, "lower-to-llvm")

STORE = "memref.store %x, %m[%x] : memref<?xindex>\n"
LOOP_END = "scf.condition(%c)\n} do {\nscf.yield\n}\n"


def function(body):
    return f"func.func @f(%x: index, %c: i1, %m: memref<?xindex>) {{\n{body}\nreturn\n}}"


def processed(text, *passes):
    verify(module := parse_source(Source(text)))
    for each in passes:
        each(module)
        verify(module)
    return str(module)


def test_a_thousand_nested_regions():
    loops = "".join(f"affine.for %i{i} = 0 to %x {{\nscf.if %c {{\n" for i in range(500))
    lowered = processed(function(loops + STORE + "}" * 1_000), canonicalize, cse, lower_to_llvm)
    assert lowered.count('llvm.icmp "slt"') == 500


def test_a_deep_nest_is_searched_for_effects_once(monkeypatch):
    asked, effects = [], Op.effects
    monkeypatch.setattr(Op, "effects", lambda op: asked.append(op) or effects(op))
    processed(
        function("scf.while : () -> () {\n" * 200 + STORE + LOOP_END * 200), canonicalize, cse
    )
    assert 200 < len(asked) < 20 * 200


def test_a_chain_of_fifty_thousand_ops():
    links = "".join(f"%{i + 1} = arith.muli %{i}, %0 : i8\n" for i in range(50_000))
    text = f"func.func @f(%0: i8) -> i8 {{\n{links}return %50000 : i8\n}}"
    assert processed(text, canonicalize, cse, lower_to_llvm).count("llvm.mul") == 50_000


def test_an_affine_expression_of_three_thousand_terms():
    terms = " + ".join(f"(%x + {i}) floordiv 5000" for i in range(3_000))
    text = function(f"affine.store %x, %m[{terms}] : memref<?xindex>")
    assert processed(text, canonicalize, cse).count("floordiv") == 3_000
    assert "llvm.store" in processed(text, lower_to_llvm)


def test_a_constant_of_a_million_elements():
    data = "0001FF7F" * 250_000
    text = f'memref.global @g : memref<1000000xi8> = dense<"0x{data}">'
    assert data in processed(text, canonicalize, cse, lower_to_llvm)


def test_a_splat_is_never_expanded():
    type = "vector<100000x100000xi32>"
    text = f"""
        memref.global @g : memref<100000x100000xf32> = dense<1.0>
        func.func @f() -> {type} {{
          %a = arith.constant dense<21> : {type}
          %b = arith.addi %a, %a : {type}
          return %b : {type}
        }}"""
    assert "dense<42>" in processed(text, canonicalize, cse, lower_to_llvm)


@pytest.mark.parametrize(
    "type", [f"{2**32}x{2**32}xi8", f"{2**62}xf32", f"4xi8, strided<[{2**62}]>"]
)
def test_a_global_too_large_for_64_bits(type):
    with pytest.raises(LocatedError, match="too large"):
        processed(f"memref.global @g : memref<{type}> = uninitialized", lower_to_llvm)


@pytest.mark.parametrize(
    "respell",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b" ", b"\t"),
        lambda data: data.rstrip(),
        lambda data: data.replace(b"\n", b" // \xff\xfe\xc3\n"),
    ],
    ids=["BOM", "CRLF", "tabs", "no last newline", "bytes in comments"],
)
def test_spelling_makes_no_difference(respell):
    text = function(STORE * 3) + "\n"
    assert str(parse_source(Source.decode(respell(text.encode()), "f"))) == processed(text)


def test_a_file_cut_short_anywhere_is_refused():
    text = function(f'scf.if %c {{\n{STORE * 2}}} {{x.a = ["s", dense<[1, 2]> : vector<2xi8>]}}')
    assert "scf.if" in processed(text)
    for length in range(1, len(text)):
        with pytest.raises(LocatedError):
            processed(text[:length])


def test_the_operands_of_a_wide_op_are_replaced_one_by_one():
    count = 5_000
    types = ", ".join(["i32"] * count)
    sums = "".join(f"%{i} = arith.addi %{'ab'[i % 2]}, %zero : i32\n" for i in range(count))
    returned = ", ".join(f"%{i}" for i in range(count))
    text = f"""func.func @f(%a: i32, %b: i32) -> ({types}) {{
      %zero = arith.constant 0 : i32
      {sums} return {returned} : {types}
    }}"""
    wanted = ", ".join(["%arg0, %arg1"] * (count // 2))
    assert f"return {wanted} :" in processed(text, cse, canonicalize)


def test_patterns_that_undo_each_other_come_to_an_end():
    patterns = Patterns()
    patterns.on(arith.MaxSI)(lambda op, b: arith.MinSI(*op.operands))
    patterns.on(arith.MinSI)(lambda op, b: arith.MaxSI(*op.operands))
    text = "func.func @f(%a: i8, %b: i8) -> i8 { %0 = arith.maxsi %a, %b : i8 return %0 : i8 }"
    assert not apply_greedily(parse_source(Source(text)), patterns)


def test_a_long_sum_is_simplified_in_linear_memory():
    terms = " + ".join(f"d0 mod {i + 2}" for i in range(2_000))
    module = parse_source(Source(f"module attributes {{x.a = affine_map<(d0) -> ({terms})>}} {{}}"))
    tracemalloc.start()
    simplified = module.attrs["x.a"].simplified()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert simplified(100)[0].value == sum(100 % (i + 2) for i in range(2_000))
    assert peak < 2_000 * 10_000
