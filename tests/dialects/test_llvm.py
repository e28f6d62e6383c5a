"""The llvm dialect against upstream's, and the emitted IR against LLVM."""

import ctypes
import operator
import random
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as binding
import numpy as np
import pytest

import minimlir
from minimlir.ir import verify
from minimlir.ir.floats import FORMATS
from minimlir.ir.location import Source
from minimlir.jit.older_llvm import for_this_llvm
from minimlir.lowering.emit import emit_llvm_ir
from minimlir.syntax.parser import parse_source
from minimlir.syntax.printer import Style, print_op

EVERY_OP = (Path(__file__).parents[1] / "lit/dialects/llvm/syntax.mlir").read_text()
LOWERING = [
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
PROGRAM = """
memref.global "private" constant @weights : memref<2x2xf32> = dense<[[1.0, 2.0], [3.0, 4.5]]>
func.func @f(%m: memref<?x?xf32>, %i: index, %c: i1) -> (f32, memref<*xf32>)
    attributes {llvm.emit_c_interface} {
  cf.assert %c, "a \\"quoted\\" %s"
  %w = memref.get_global @weights : memref<2x2xf32>
  %view = memref.subview %m[%i, 1] [2, 2] [1, 1]
    : memref<?x?xf32> to memref<2x2xf32, strided<[?, 1], offset: ?>>
  memref.copy %w, %view : memref<2x2xf32> to memref<2x2xf32, strided<[?, 1], offset: ?>>
  %buffer = memref.alloc(%i) {alignment = 64} : memref<?xf32>
  %one = arith.constant 1.0 : f32
  %sum = affine.for %k = 0 to %i iter_args(%s = %one) -> f32 {
    %x = memref.atomic_rmw addf %s, %buffer[%k] : (f32, memref<?xf32>) -> f32
    %y = math.sqrt %x fastmath<fast> : f32
    affine.yield %y : f32
  }
  scf.index_switch %i case 3 { vector.print %sum : f32
    scf.yield } default { scf.yield }
  %any = memref.cast %buffer : memref<?xf32> to memref<*xf32>
  return %sum, %any : f32, memref<*xf32>
}
"""


def parse(text):
    module = parse_source(Source.decode(text.encode(), "test.mlir"))
    verify(module)
    return module


def translate(text):
    module = binding.parse_assembly(for_this_llvm(emit_llvm_ir(parse(text))))
    module.verify()
    return module


def load(text, *names):
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    builder = binding.JITLibraryBuilder().add_ir(translate(text))
    for name in names:
        builder.export_symbol(name)
    return builder.link(binding.create_lljit_compiler(), "test")


@pytest.mark.parametrize(
    ("text", "passes"), [(EVERY_OP, []), (PROGRAM, LOWERING)], ids=["every op", "lowered"]
)
def test_prints_what_upstream_prints(upstream, text, passes):
    def theirs(text, *flags):
        command = [upstream("mlir-opt"), *flags]
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    custom = theirs(text, *passes)
    generic = theirs(custom, "--mlir-print-op-generic")
    assert print_op(parse(generic)).strip() == custom
    assert print_op(parse(custom), Style(generic=True)).strip() == generic
    assert not translate(custom).get_function("f").is_declaration


def test_every_op_gives_valid_llvm_ir():
    assert not translate(EVERY_OP).get_function("f").is_declaration


@pytest.mark.parametrize("name", ["f16", "bf16", "f32", "f64", "f128"])
def test_float_constants_keep_their_bits(name):
    format, generator = FORMATS[name], random.Random(0)
    signalling_nan = format.encode(float("inf")) | 1
    patterns = [1, format.sign_bit, signalling_nan, signalling_nan | format.sign_bit]
    patterns += [generator.getrandbits(format.width) for _ in range(200)]
    count, width = len(patterns), format.width
    library = load(
        f"llvm.mlir.global @g(dense<[{', '.join(map(hex, patterns))}]> : tensor<{count}x{name}>)"
        f" : !llvm.array<{count} x {name}>",
        "g",
    )
    stored = ctypes.string_at(library["g"], count * width // 8)
    assert stored == b"".join(bits.to_bytes(width // 8, sys.byteorder) for bits in patterns)


@pytest.mark.parametrize(
    ("value", "type", "stored"),
    [
        ("true", "i8", [1]),
        ("-2 : i3", "i8", [254]),
        ("dense<[true, false]> : tensor<2xi1>", "!llvm.array<2 x i8>", [1, 0]),
        ("[true, 257]", "!llvm.struct<(i8, i8)>", [1, 1]),
        ("dense<(1, -1)> : tensor<complex<si8>>", "!llvm.struct<(i8, i8)>", [1, 255]),
        ("sparse<[[1, 0]], [7]> : tensor<2x2xi8>", "!llvm.array<4 x i8>", [0, 0, 7, 0]),
    ],
)
def test_constants_take_the_type_that_holds_them(value, type, stored):
    library = load(f"llvm.mlir.global @g({value}) : {type}", "g")
    assert list(ctypes.string_at(library["g"], len(stored))) == stored


def test_switch_passes_each_edge_its_own_values():
    text = """
    llvm.func @f(%x: i32, %a: i32, %b: i32) -> i32 {
      llvm.switch %x : i32, ^end(%x : i32) [
        1: ^end(%a : i32), -2: ^end(%b : i32), 1: ^never(%b : i32)
      ]
    ^never(%y: i32):
      llvm.br ^end(%y : i32)
    ^end(%z: i32):
      llvm.return %z : i32
    }"""
    library = load(text, "f")
    f = ctypes.CFUNCTYPE(*[ctypes.c_int32] * 4)(library["f"])
    assert [f(x, 10, 20) for x in (1, -2, 7)] == [10, 20, 7]


@pytest.mark.parametrize("sign", "su")
@pytest.mark.parametrize("name", ["add", "sub", "mul"])
def test_overflow_of_lanes_unoptimised(sign, name):
    pair = "!llvm.struct<(vector<8xi8>, vector<8xi1>)>"
    library = minimlir.compile(
        f"""func.func @f(%m: memref<4x8xi8>) {{
          %a = affine.vector_load %m[0, 0] : memref<4x8xi8>, vector<8xi8>
          %b = affine.vector_load %m[1, 0] : memref<4x8xi8>, vector<8xi8>
          %both = "llvm.intr.{sign}{name}.with.overflow"(%a, %b)
            : (vector<8xi8>, vector<8xi8>) -> {pair}
          %kept = llvm.extractvalue %both[0] : {pair}
          %flags = llvm.extractvalue %both[1] : {pair}
          %bytes = arith.extui %flags : vector<8xi1> to vector<8xi8>
          affine.vector_store %kept, %m[2, 0] : memref<4x8xi8>, vector<8xi8>
          affine.vector_store %bytes, %m[3, 0] : memref<4x8xi8>, vector<8xi8>
          return
        }}""",
        opt_level=0,
    )
    rows = np.zeros((4, 8), np.uint8)
    rows[:2] = [0, 1, 127, 128, 255, 200, 16, 100], [0, 255, 1, 255, 255, 100, 8, 156]
    library.f(rows := rows.view(np.int8 if sign == "s" else np.uint8))
    exact = getattr(operator, name)(*rows[:2].astype(int))
    assert (rows[2] == exact.astype(rows.dtype)).all()
    assert (rows[3] == (rows[2] != exact)).all()
