"""The passes and attributes that other people's files and command lines name."""

import random

import numpy as np
import pytest
from interpreted import as_value
from loop_programs import CELLS, CONSTANTS, Program

import minimlir
from minimlir.interpreter import Machine


@pytest.mark.parametrize("seed", range(20))
def test_sccp_keeps_what_the_interpreter_computes(seed):
    rng = random.Random(seed)
    program = Program(rng, length=12)
    x, y, z = rng.choices(CONSTANTS, k=3)
    memory, results = f"memref<{CELLS}xi64>", "i64, i64, i64, i64"
    module = minimlir.parse(f"""{program.text.replace("func.func @f", "func.func private @f")}
      func.func @main(%m: {memory}, %z: i64) -> ({results}) {{
        %x = arith.constant {x} : i64
        %y = arith.constant {y} : i64
        %r:4 = call @f(%m, %x, %y, %z) : ({memory}, i64, i64, i64) -> ({results})
        return %r#0, %r#1, %r#2, %r#3 : {results}
      }}""")
    cells = np.array(rng.choices(CONSTANTS, k=CELLS), np.int64)

    def outcome():
        machine = Machine(module)
        buffer = as_value(cells, machine.symbols["main"].function_type.inputs[0])
        return machine.call("main", [buffer, z]), [*map(buffer.load, buffer.points())]

    before = outcome()
    minimlir.run_passes(module, "convert-scf-to-cf," * (seed % 2) + "sccp")
    assert not module.walk()[1].body.entry.arguments[1].users
    assert outcome() == before


def test_math_as_calls():
    types = "vector<2xi8>, f64, i8, f16, f32"
    module = minimlir.parse(f"""
      func.func @f(%a: i8, %n: i8, %x: f64, %h: f16, %s: f32) -> (i8, f64, i8, f16, f32) {{
        %as = vector.broadcast %a : i8 to vector<2xi8>
        %ns = vector.broadcast %n : i8 to vector<2xi8>
        %ps = math.ipowi %as, %ns : {types.partition(",")[0]}
        %p = vector.extract %ps[1] : i8 from vector<2xi8>
        %q = math.fpowi %x, %n : f64, i8
        %z = math.ctlz %a : i8
        %e = math.floor %h : f16
        %r = math.rsqrt %s : f32
        return %p, %q, %z, %e, %r : i8, f64, i8, f16, f32
      }}""")
    before = minimlir.compile(module).f
    minimlir.run_passes(module, "convert-math-to-funcs{convert-ctlz},convert-math-to-libm")
    assert not any(op.name.startswith("math.") for op in module.walk())
    after = minimlir.compile(module).f
    for a in -128, -3, -1, 1, 2, 127:
        for n in -128, -3, -2, 0, 1, 5, 127:
            assert after(a, n, -2.0, 2.5, 4.0) == before(a, n, -2.0, 2.5, 4.0)


@pytest.mark.parametrize(
    "layout",
    [
        'llvm.data_layout = "E-m:e-i64:64"',
        'llvm.data_layout = "e-p:32:32"',
        'dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<"dlti.endianness", "big">>',
        "dlti.dl_spec = #dlti.dl_spec<!llvm.ptr = dense<32> : vector<4xi64>>",
        "dlti.dl_spec = #dlti.dl_spec<index = 32>",
    ],
)
def test_another_machines_layout_is_refused(layout):
    with pytest.raises(minimlir.Error, match="data layout"):
        minimlir.compile(f"module attributes {{{layout}}} {{ func.func @f() {{ return }} }}").f()


def test_a_global_keeps_its_value_between_calls():
    module = minimlir.parse("""
      llvm.module_flags [#llvm.mlir.module_flag<error, "wchar_size", 4 : i32>,
                         #llvm.mlir.module_flag<warning, "kind", "c">]
      ml_program.global private mutable @seed(dense<3> : tensor<i64>) : tensor<i64>
      func.func @next() -> i64 {
        %old = ml_program.global_load @seed : tensor<i64>
        %new = arith.addi %old, %old : tensor<i64>
        ml_program.global_store @seed = %new : tensor<i64>
        %x = tensor.extract %old[] : tensor<i64>
        return %x : i64
      }""")
    machine = Machine(module)
    assert [machine.call("next", [])[0] for _ in range(3)] == [3, 6, 12]
    compiled = minimlir.compile(module).next
    assert [compiled() for _ in range(3)] == [3, 6, 12]
