"""The scf and cf ops run as they are specified, at the edges of their ranges too."""

import subprocess

import numpy as np
import pytest

import minimlir


@pytest.fixture(params=["", "canonicalize"])
def build(request):
    def function(text):
        module = minimlir.parse(text)
        minimlir.run_passes(module, request.param)
        return minimlir.compile(module, opt_level=0).f

    return function


def counting_loop(type, sign, parameters="", constants=""):
    return f"""func.func @f({parameters}) -> i32 {{
      {constants}
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %trips = scf.for {sign} %i = %lower to %upper step %step
          iter_args(%n = %zero) -> i32 : {type} {{
        %more = arith.addi %n, %one : i32
        scf.yield %more : i32
      }}
      return %trips : i32
    }}"""


@pytest.mark.parametrize(("sign", "dtype"), [("", np.int8), ("unsigned", np.uint8)])
def test_for_stops_even_if_its_last_step_overflows(build, sign, dtype):
    f = build(counting_loop("i8", sign, "%lower: i8, %upper: i8, %step: i8"))
    edges = np.array([-128, -127, -1, 0, 1, 100, 126, 127], np.int8)
    for lower in edges:
        for upper in edges:
            for step in 1, 2, 50, 127:
                expected = range(lower.view(dtype), upper.view(dtype), step)
                assert f(int(lower), int(upper), step) == len(expected)


@pytest.mark.parametrize(
    ("type", "sign", "bounds"),
    [
        ("i1", "unsigned", (0, 1, 1)),
        ("i8", "", (-128, 127, 1)),
        ("i8", "", (100, 127, 50)),
        ("i8", "unsigned", (0, 255, 2)),
        ("index", "", (0, 2**63 - 1, 2**62)),
    ],
)
def test_for_with_constant_bounds(build, type, sign, bounds):
    pairs = zip(("lower", "upper", "step"), bounds, strict=True)
    constants = "\n".join(f"%{name} = arith.constant {value} : {type}" for name, value in pairs)
    assert build(counting_loop(type, sign, constants=constants))() == len(range(*bounds))


def test_do_while(build):
    f = build("""func.func @f(%x: i64, %y: i64) -> i64 {
      %zero = arith.constant 0 : i64
      %gcd:2 = scf.while (%a = %x, %b = %y) : (i64, i64) -> (i64, i64) {
        %rest = arith.remui %a, %b : i64
        %more = arith.cmpi ne, %rest, %zero : i64
        scf.condition(%more) %b, %rest : i64, i64
      } do {
      ^bb0(%a: i64, %b: i64):
        scf.yield %a, %b : i64, i64
      }
      return %gcd#0 : i64
    }""")
    for x, y in (12, 18), (7, 7), (1, 9), (1071, 462):
        assert f(x, y) == np.gcd(x, y)


def test_index_switch_compares_all_64_bits(build):
    f = build("""func.func @f(%flag: index, %a: i32, %b: i32, %c: i32) -> i32 {
      %r = scf.index_switch %flag -> i32
      case 1 { scf.yield %a : i32 }
      case 4294967298 { scf.yield %b : i32 }
      default { scf.yield %c : i32 }
      return %r : i32
    }""")
    assert [f(flag, 10, 20, 30) for flag in (1, 2**32 + 1, 2, 2**32 + 2)] == [10, 30, 30, 20]


def test_branches_inside_a_loop(build):
    f = build("""func.func @f(%m: memref<6xi8>) {
      scf.forall (%i) in (6) {
        %x = memref.load %m[%i] : memref<6xi8>
        %y = scf.execute_region -> i8 {
          %ten = arith.constant 10 : i8
          cf.switch %x : i8, [default: ^clamp, -1: ^done(%ten : i8), 3: ^double(%x : i8)]
        ^clamp:
          %big = arith.cmpi sgt, %x, %ten : i8
          cf.cond_br %big, ^done(%ten : i8), ^done(%x : i8)
        ^double(%half: i8):
          %whole = arith.addi %half, %half : i8
          cf.br ^done(%whole : i8)
        ^done(%result: i8):
          scf.yield %result : i8
        }
        memref.store %y, %m[%i] : memref<6xi8>
      }
      return
    }""")
    f(data := np.array([-1, 3, 0, 11, -128, 127], np.int8))
    assert data.tolist() == [10, 6, 0, 10, -128, 10]


def test_parallel_reduces_over_every_point(build):
    f = build("""func.func @f(%m: memref<?x?xi32>, %start: i32) -> i32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %rows = memref.dim %m, %c0 : memref<?x?xi32>
      %columns = memref.dim %m, %c1 : memref<?x?xi32>
      %r = scf.parallel (%i, %j) = (%c0, %c1) to (%rows, %columns) step (%c1, %c2)
          init (%start) -> i32 {
        %x = memref.load %m[%i, %j] : memref<?x?xi32>
        scf.reduce(%x : i32) {
        ^bb0(%a: i32, %b: i32):
          %sum = arith.addi %a, %b : i32
          scf.reduce.return %sum : i32
        }
      }
      return %r : i32
    }""")
    for rows in 0, 1, 4:
        data = np.arange(rows * 7, dtype=np.int32).reshape(rows, 7)
        assert f(data, 5) == 5 + data[:, 1::2].sum()


@pytest.mark.parametrize("truth", ["true", "false"])
def test_assert_stops_the_program_only_if_false(truth):
    text = f"""func.func @main() {{
      %holds = arith.constant {truth}
      cf.assert %holds, "100% wrong"
      return
    }}"""
    run = subprocess.run(["minimlir-run", "-"], input=text, text=True, capture_output=True)
    failed = truth == "false"
    assert (run.returncode != 0, "100% wrong" in run.stdout + run.stderr) == (failed, failed)
