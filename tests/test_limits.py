"""Each limit of docs/limits.md, from both sides."""

from functools import partial
from pathlib import Path

import pytest

from minimlir.ir import LocatedError, limits, verify
from minimlir.ir.location import Source
from minimlir.lowering.emit import emit_llvm_ir
from minimlir.lowering.pipelines import run
from minimlir.syntax.parser import parse_source

lower_to_llvm = partial(run, "lower-to-llvm")


def parse(text):
    module = parse_source(Source(text))
    verify(module)
    return module


def translate(text):
    lower_to_llvm(module := parse(text))
    return emit_llvm_ir(module)


def holding(attribute):
    return f"module attributes {{x.a = {attribute}}} {{}}"


def nested(opening, core, closing, depth):
    return opening * depth + core + closing * depth


def alias_chain(depth):
    return "#a0 = unit\n" + "".join(f"#a{i + 1} = [#a{i}]\n" for i in range(depth))


def affine(expression):
    return holding(f"affine_map<(d0) -> ({expression})>")


TEXTS = {
    "regions": (limits.REGION_DEPTH, lambda n: nested("module {", "", "}", n)),
    "types": (limits.NESTING, lambda n: "!t = " + nested("tuple<", "i1", ">", n)),
    "llvm types": (limits.NESTING, lambda n: "!t = !llvm." + nested("array<1 x ", "ptr", ">", n)),
    "attributes": (limits.NESTING, lambda n: "#a = " + nested("[", "", "]", n)),
    "locations": (
        limits.NESTING,
        lambda n: "module {} loc(" + nested('"n"(', "unknown", ")", n) + ")",
    ),
    "aliases": (limits.NESTING, alias_chain),
    "expression": (limits.EXPRESSION_DEPTH, lambda n: affine("d0" + " floordiv 2" * n)),
    "rank": (limits.RANK, lambda n: holding(f"memref<{'1x' * n}f32>")),
    "lists": (
        limits.RANK,
        lambda n: holding(f"dense<{nested('[', '1', ']', n)}> : tensor<{'1x' * limits.RANK}i8>"),
    ),
    "width": (limits.INTEGER_WIDTH, lambda n: holding(f"-1 : i{n}")),
    "number": (limits.LITERAL_LENGTH, lambda n: holding("1".zfill(n))),
    "element": (limits.LITERAL_LENGTH, lambda n: holding(f"dense<{'1'.zfill(n)}> : tensor<i8>")),
    "results": (limits.RESULTS, lambda n: f'%r:{n} = "test.op"() : () -> ({",".join(["i1"] * n)})'),
}

TRANSLATED = {
    "lanes": (limits.LANES, limits.LANES + 1, "llvm.func @f(vector<Nxi8>)"),
    "spaces": (limits.ADDRESS_SPACE, limits.ADDRESS_SPACE + 1, "llvm.func @f(!llvm.ptr<N>)"),
    "parts": (
        limits.PARTS,
        limits.PARTS + 1,
        "llvm.func @f(%a: !llvm.array<N x i8>) { llvm.return }",
    ),
    "alignment": (
        limits.ALIGNMENT,
        limits.ALIGNMENT * 2,
        "func.func @f() { %m = memref.alloca() {alignment = N} : memref<i8> return }",
    ),
}


@pytest.mark.parametrize("name", TEXTS)
def test_input_at_the_limit_is_read_and_printed(name):
    limit, text = TEXTS[name]
    printed = str(parse(text(limit)))
    assert str(parse(printed)) == printed


@pytest.mark.parametrize("name", TEXTS)
def test_input_past_the_limit_is_refused(name):
    limit, text = TEXTS[name]
    with pytest.raises(LocatedError, match=f"limit of {limit}"):
        parse(text(limit + 1))


def test_brackets_and_signs_that_add_no_depth_have_no_limit():
    assert "(d0) -> (d0)" in str(parse(affine(nested("-(", "d0", ")", 3_000))))


def test_the_lowest_index_is_a_constant_of_an_expression():
    assert f"({1 - 2**63} - 1)" in str(parse(affine(-(2**63))))  # As MLIR can read it.
    with pytest.raises(LocatedError, match="does not fit"):
        parse(affine(-(2**63) - 1))


def test_the_text_that_aliases_expand_to():
    def copies(extra):
        return f'#a = "{"x" * (10**5 - 2)}"\n' + holding(f"[#a{', #a' * extra}]")

    most = limits.EXPANSION // 10**5
    assert len(parse(copies(most)).attrs["x.a"].items) == most + 1
    with pytest.raises(LocatedError, match=f"limit of {limits.EXPANSION}"):
        parse(copies(most + 1))


@pytest.mark.parametrize(
    ("first", "doubled"),
    [
        ("#a0 = 1", "#a{1} = [#a{0}, #a{0}]"),
        ("!a0 = i1", "!a{1} = tuple<!a{0}, !a{0}>"),
        ('#a0 = loc("f":1:1)', "#a{1} = loc(callsite(#a{0} at #a{0}))"),
    ],
)
def test_aliases_that_double_are_refused(first, doubled):
    with pytest.raises(LocatedError, match="aliases expand to"):
        parse("\n".join([first, *(doubled.format(i, i + 1) for i in range(60))]))


@pytest.mark.parametrize("op", ["arith.addi %a, %a : {}", "vector.broadcast %x : i8 to {}"])
def test_the_rows_to_unroll(op, monkeypatch):
    def lower(rows):
        type = f"vector<{rows}x2xi8>"
        body = f"%b = {op.format(type)} return %b : {type}"
        lower_to_llvm(module := parse(f"func.func @f(%a: {type}, %x: i8) -> {type} {{ {body} }}"))
        return str(module)

    with pytest.raises(LocatedError, match=f"limit of {limits.VECTOR_ROWS}"):
        lower(limits.VECTOR_ROWS + 1)
    monkeypatch.setattr(limits, "VECTOR_ROWS", 100)  # The real number of rows takes seconds.
    assert lower(100).count("llvm.insertvalue") == 100


def test_the_members_of_a_constant(monkeypatch):
    splat = "llvm.mlir.global @g(dense<1> : tensor<{0}xi7>) : !llvm.array<{0} x i7>".format
    sparse = (
        "llvm.mlir.global @g(sparse<[[1]], [1]> : tensor<{0}xi8>) : !llvm.array<{0} x i8>".format
    )

    def padded(gap):
        return f"memref.global @g : memref<2xi8, strided<[{gap + 1}]>> = dense<[1, 2]>"

    for text in splat, sparse, padded:
        with pytest.raises(LocatedError, match=f"limit of {limits.MEMBERS}"):
            translate(text(limits.MEMBERS + 1))
    monkeypatch.setattr(limits, "MEMBERS", 100)  # The real number of members takes seconds.
    assert all("@g = " in translate(text(100)) for text in (splat, sparse, padded))


@pytest.mark.parametrize("name", TRANSLATED)
def test_the_limits_of_translation(name):
    limit, past, text = TRANSLATED[name]
    assert str(limit) in translate(text.replace("N", str(limit)))
    with pytest.raises(LocatedError, match=f"limit of {limit}"):
        translate(text.replace("N", str(past)))


def test_the_size_of_a_global():
    text = "memref.global @g : memref<{}xi8> = uninitialized"
    lower_to_llvm(parse(text.format(2**61 - 1)))
    with pytest.raises(LocatedError, match="too large"):
        lower_to_llvm(parse(text.format(2**61)))


def test_the_docs_give_every_limit():
    docs = (Path(__file__).parents[1] / "docs" / "limits.md").read_text()
    for name in filter(str.isupper, vars(limits)):
        assert f"| {getattr(limits, name):,}" in docs
