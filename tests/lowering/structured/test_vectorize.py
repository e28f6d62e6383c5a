"""Vectorization and the patterns on vectors, with the interpreter and the JIT as the judges."""

import random
import re
from pathlib import Path

import numpy as np
import pytest
from linalg_graphs import Graph

import minimlir
from minimlir.comparison import compare_modules
from minimlir.dialects import linalg
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.lowering.schedule.interpreter import PATTERN_SETS
from minimlir.lowering.schedule.ops import vectors  # noqa: F401
from minimlir.lowering.structured.vectorize import VECTORIZABLE, vectorize

PATTERNS = [name.rpartition(".")[2] for name in PATTERN_SETS if ".vector." in name]


def apply_patterns(module, names):
    steps = "".join(
        f"transform.apply_patterns to %m {{ transform.apply_patterns.vector.{name} }} : !h\n"
        for name in names
    )
    functions = re.search(r"module \{(.*)\}", text := str(module), re.S)
    module = minimlir.parse(f"""!h = !transform.any_op
        {text[: functions.start()]} {functions[1]}
        module attributes {{transform.with_named_sequence}} {{
          transform.named_sequence @__transform_main(%m: !h) {{ {steps} transform.yield }}
        }}""")
    minimlir.run_passes(module, "transform-interpreter,test-transform-dialect-erase-schedule")
    return module


def assert_same(text, after, arguments):
    """The arguments hold small whole numbers, so no order of a sum rounds."""
    want, got = (minimlir.compile(str(each)).main(*arguments) for each in (text, after))
    np.testing.assert_equal(got, want)


def numbers(*shapes, type=np.float32):
    return [np.random.default_rng(0).integers(1, 5, shape).astype(type) for shape in shapes]


@pytest.mark.parametrize("seed", range(24))
def test_random_ops_keep_their_results(seed):
    graph, choose = Graph(seed, sizes=(1, 2, 3, 4)), random.Random(seed)
    after = minimlir.parse(text := graph.text(length=4))
    for op in after.find(linalg.Structured):
        extents = [op.trip_counts[loop] for loop in op.maps[0].inputs]
        vectorize(op, [n + choose.randrange(3) for n in extents] if seed % 2 else ())
    after = apply_patterns(after, choose.sample(PATTERNS, 4))
    assert "linalg." not in str(after)
    assert compare_modules(minimlir.parse(text), after, seed, calls=1), text
    if seed < 6:
        assert_same(text, after, numbers(*map(graph.shapes.get, graph.arguments)))


def function(types, body):
    arguments = ", ".join(f"%{n}: tensor<{type}>" for n, type in zip("abc", types, strict=False))
    for name, type in zip("ABC", types, strict=False):
        body = body.replace(f"${name}", f"tensor<{type}>")
    result = f"tensor<{types[-1]}>"
    return f"func.func @main({arguments}) -> {result} {{ {body} \n return %r : {result} }}"


def named(name, attributes=""):
    return f"%r = linalg.{name} {attributes} ins(%a, %b : $A, $B) outs(%c : $C) -> $C"


WINDOW = "{strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>}"
TILES = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 3] into %b : $A -> $B"
LOOK_UP = """%r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>],
    iterator_types = ["parallel", "parallel"]} outs(%b : $B) { ^bb0(%old: i32):
  %i = linalg.index 0 : index
  %j = linalg.index 1 : index
  %k = affine.apply affine_map<(i, j) -> ((i + j * 3) mod 4)>(%i, %j)
  %x = tensor.extract %a[%k, %i] : $A
  %y = arith.divsi %x, %old : i32
  linalg.yield %y : i32 } -> $B"""
PAD = """%x = arith.constant 7.0 : f32
  %r = tensor.pad %a low[0, 0] high[2, -1] { ^bb0(%i: index, %j: index): tensor.yield %x : f32 }
    : $A to $B"""
PACK = f"%x = arith.constant 7.0 : f32 %r = linalg.pack %a padding_value(%x : f32) {TILES}"
INSERT = """%z = arith.constant 0 : index %n = tensor.dim %a, %z : $A
  %r = tensor.insert_slice %a into %b[1, 2] [%n, 1] [1, 1] : $A into $B"""
CASES = {  # The op, its operands' types and shapes, and vector sizes of which some are too small.
    "matmul": (named("matmul"), "?x? ?x? ?x?", [(5, 3), (3, 6), (5, 6)], [2, 8, 2]),
    "conv_1d": (named("conv_1d"), "? 3 ?", [7, 3, 5], [4, 3]),
    "strided": (
        named("conv_1d_ncw_fcw", WINDOW),
        "1x?x? 2x?x2 1x2x?",
        [(1, 3, 8), (2, 3, 2), (1, 2, 3)],
        [1, 2, 2, 4, 2],
    ),
    "depthwise": (
        named("depthwise_conv_1d_nwc_wc", WINDOW),
        "1x6x3 2x3 1x2x3",
        [(1, 6, 3), (2, 3), (1, 2, 3)],
        [],
    ),
    "pool": (named("pooling_nwc_max", WINDOW), "1x6x3 2 1x2x3", [(1, 6, 3), 2, (1, 2, 3)], []),
    "look_up": (LOOK_UP, "?x? ?x?", [(4, 3), (3, 5)], [4, 4]),
    "pad": (PAD, "?x? ?x?", [(3, 4), (1, 1)], [4, 4]),
    "pack": (PACK, "?x? ?x?x2x3", [(7, 5), (3, 3, 2, 3)], [2, 4, 2, 3]),
    "unpack": (
        f"%r = linalg.unpack %a {TILES}",
        "?x?x2x3 ?x?",
        [(3, 3, 2, 3), (7, 5)],
        [4, 2, 2, 3],
    ),
    "insert_slice": (INSERT, "? 7x4", [5, (7, 4)], [4]),
}


@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_op_is_right_at_any_size(name):
    body, types, shapes, sizes = CASES[name]
    element, type = ("i32", np.int32) if name == "look_up" else ("f32", np.float32)
    after = minimlir.parse(text := function([f"{t}x{element}" for t in types.split()], body))
    (op,) = (each for each in after.walk() if isinstance(each, VECTORIZABLE))
    vectorize(op, sizes)
    if name not in ("strided", "pack"):  # Random sizes would not fit together.
        assert compare_modules(minimlir.parse(text), after, 0, calls=4)
    assert_same(text, after, numbers(*shapes, type=type))


def test_a_refusal_changes_nothing():
    module = minimlir.parse(function(["?x?xf32", "?x9xf32", "?x9xf32"], named("matmul")))
    before = str(module)
    with pytest.raises(Forbidden, match="loop #1 does not fit 8 lanes"):
        vectorize(module.find(linalg.Structured)[0], [2, 8, 2])
    assert str(module) == before


@pytest.mark.parametrize("size", [8, 21, 32])
def test_the_example_schedule_gives_fused_products(size):
    text = (Path(__file__).parents[3] / "examples/matmul_schedule.mlir").read_text()
    matmul = minimlir.compile(text.replace("512", str(size))).matmul
    a, b, c = numbers(*[(size, size)] * 3)
    want = a @ b + c
    assert "llvm.fma.v16f32" in matmul.inspect(a, b, c).llvm
    matmul(a, b, c)
    np.testing.assert_equal(c, want)
