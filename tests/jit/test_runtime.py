"""What programs call: printing, the C library, LLVM's helper functions, and assertions."""

import io
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from outputs import anonymous

import minimlir

C_INTERFACE = "attributes {llvm.emit_c_interface}"


def printing_program():
    """Calls each kind of function in upstream's runner utilities."""
    floats = "[[[0.1, -0.0], [1.0e+4, 3.0]], [[-2.5, 7.0], [1.0e-4, 0.0]]]"
    cases = [
        ("printMemrefI8", "2", "i8", "[72, 105]"),
        ("printMemrefI16", "3x1", "i16", "[[1], [-2], [3]]"),
        ("printMemrefI32", "1x3", "i32", "[[1, -2, 3]]"),
        ("printMemrefI64", "", "i64", "-5"),
        ("printMemrefInd", "2", "index", "[4, -1]"),
        *((f"printMemref{t.upper()}", "2x2x2", t, floats) for t in ("f16", "bf16", "f32", "f64")),
        ("printMemrefC32", "1", "complex<f32>", "[(1.0, -2.5)]"),
        ("printMemrefC64", "1", "complex<f64>", "[(1.0e+20, 0.0)]"),
        ("printMemrefShapeI32", "2x3", "i32", "0"),
        ("printMemref0dF32", "", "f32", "0xFFC00000"),
        ("printMemref1dI64", "2", "i64", "[1, 2]"),
        ("printMemref4dF32", "3x1x2x3", "f32", "0x7F800000"),
    ]
    top, body = [], []
    for name, shape, element, values in cases:
        ranked = f"memref<{shape and shape + 'x'}{element}>"
        passed = ranked if re.search(r"\dd", name) else f"memref<*x{element}>"
        top += [
            f'memref.global "private" @{name}_data : {ranked} = dense<{values}>',
            f"func.func private @{name}({passed}) {C_INTERFACE}",
        ]
        body.append(f"""%g{name} = memref.get_global @{name}_data : {ranked}
          %{name} = memref.cast %g{name} : {ranked} to {passed}
          call @{name}(%{name}) : ({passed}) -> ()""")
    scalars = ["-1 : i64", "true", "0.1 : f16", "0.1 : bf16", "1234567.0 : f32", "1.0e-7 : f64"]
    for number, scalar in enumerate(scalars):
        type = scalar.partition(":")[2] or "i1"
        body.append(f"%s{number} = arith.constant {scalar}  vector.print %s{number} : {type}")
    return (
        "\n".join([*top, "func.func @main() {", *body])
        + """
      vector.print punctuation <open>
      vector.print str "é"
      vector.print punctuation <comma>
      vector.print punctuation <close>
      call @printU64(%s0) : (i64) -> ()
      return
    }
    func.func private @printU64(i64)"""
    )


def test_output_is_upstreams(upstream_runner, capfd):
    module = minimlir.parse(printing_program())
    minimlir.compile(module, opt_level=0).main()
    minimlir.run_passes(module, "lower-to-llvm")
    theirs = subprocess.check_output(upstream_runner, input=str(module), encoding="utf-8")
    assert anonymous(capfd.readouterr().out) == anonymous(theirs)


@pytest.fixture(scope="module")
def utilities():
    return minimlir.compile(f"""
      !u = memref<*xf32>
      func.func private @printMemrefF32(!u)
      func.func private @verifyMemRefF32(!u, !u) -> i64 {C_INTERFACE}
      func.func private @rtclock() -> f64
      func.func private @nanoTime() -> i64 {C_INTERFACE}
      func.func private @printFlops(f64)
      func.func private @cbrt(f64) -> f64
      func.func @show(%m: !u) {{ call @printMemrefF32(%m) : (!u) -> ()  return }}
      func.func @verify(%a: !u, %b: !u) -> i64 {{
        %n = call @verifyMemRefF32(%a, %b) : (!u, !u) -> i64
        return %n : i64
      }}
      func.func @misc(%x: f64) -> (f64, i64, f64) {{
        %seconds = call @rtclock() : () -> f64
        %nanoseconds = call @nanoTime() : () -> i64
        call @printFlops(%x) : (f64) -> ()
        %root = call @cbrt(%x) : (f64) -> f64
        return %seconds, %nanoseconds, %root : f64, i64, f64
      }}""")


@pytest.mark.parametrize(
    ("array", "data"),
    [
        (np.array([[1, 0.5], [-np.inf, 1e6]]).T, "[[1,   -inf], \n [0.5,   1e+06]]"),
        (np.array(2), "[2]"),
        (np.zeros((2, 0)), "[[], \n []]"),
        (np.zeros((0, 2)), "[]"),
    ],
)
def test_print_memref(utilities, capsys, array, data):
    utilities.show(array.astype(np.float32))
    assert capsys.readouterr().out.partition(" data = \n")[2] == data + "\n"


def test_failed_write_is_raised_after_the_call(utilities, monkeypatch):
    class Full(io.StringIO):
        def write(self, text):
            raise OSError("no room")

    monkeypatch.setattr(sys, "stdout", Full())
    with pytest.raises(OSError, match="no room"):
        utilities.show(np.ones(1, np.float32))


def test_verify_memref(utilities, capsys):
    ones = np.ones((2, 2), np.float32)
    assert utilities.verify(np.array([[1.0000005, 1], [3, 1]], np.float32), ones) == 1
    assert capsys.readouterr().err == "3 != 1 offset = 2\n"
    assert utilities.verify(ones[0], ones) == -1


def test_clocks_flops_and_libm(utilities, capsys):
    before = time.time()
    seconds, nanoseconds, root = utilities.misc(8e9)
    assert before <= seconds <= nanoseconds / 1e9 + 1e-6 <= time.time() + 2e-6
    assert root == pytest.approx(2000)
    assert capsys.readouterr().err == "8.000000 GFLOPS\n"


def test_memref_copy_as_upstream_calls_it(upstream):
    program = """
      memref.global @data : memref<2x2xi16> = dense<[[1, 2], [3, 4]]>
      func.func @main() -> i16 {
        %data = memref.get_global @data : memref<2x2xi16>
        %t = memref.transpose %data (i, j) -> (j, i)
            : memref<2x2xi16> to memref<2x2xi16, strided<[1, 2]>>
        %new = memref.alloca() : memref<2x2xi16>
        memref.copy %t, %new : memref<2x2xi16, strided<[1, 2]>> to memref<2x2xi16>
        %x = affine.load %new[0, 1] : memref<2x2xi16>
        return %x : i16
      }"""
    passes = ["--lower-affine", "--convert-to-llvm", "--reconcile-unrealized-casts"]
    lowered = subprocess.check_output([upstream("mlir-opt"), *passes], input=program, text=True)
    assert "@memrefCopy" in lowered
    assert minimlir.compile(lowered).main() == 3


def test_output_is_in_order_through_a_pipe():
    program = """func.func private @putchar(i32) -> i32
      func.func @f(%c: i32) {
        call @putchar(%c) : (i32) -> i32
        vector.print str "-"
        call @putchar(%c) : (i32) -> i32
        return
      }"""
    script = f"import minimlir; print(end='<'); minimlir.compile({program!r}).f(65); print(end='>')"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"<A-A>"


@pytest.mark.parametrize("opt_level", [0, 3])
def test_llvms_helper_functions(opt_level):
    library = minimlir.compile(
        """
      func.func @divide(%a: i128, %b: i128) -> (i128, i128, f64) {
        %q = arith.divsi %a, %b : i128
        %r = arith.remui %a, %b : i128
        %f = arith.sitofp %a : i128 to f64
        return %q, %r, %f : i128, i128, f64
      }
      func.func @power(%x: f32, %n: i32) -> f32 {
        %y = math.fpowi %x, %n : f32, i32
        return %y : f32
      }
      func.func @narrow(%x: f64) -> (f16, bf16) {
        %h = arith.truncf %x : f64 to f16
        %b = arith.truncf %x : f64 to bf16
        return %h, %b : f16, bf16
      }
      func.func @add(%a: bf16, %b: bf16) -> bf16 { %c = arith.addf %a, %b : bf16  return %c : bf16 }
    """,
        opt_level,
    )
    if sys.platform == "win32":
        with pytest.raises(minimlir.Error, match=r":3:14: .* 128-bit integers, which this system"):
            library.divide(1, 1)
    else:
        assert library.divide(2**100 + 1, 3) == (*divmod(2**100 + 1, 3), 2.0**100)
    assert library.power(2.0, -3) == 0.125
    # Rounding to f32 first would give a tie, and then 1.
    assert library.narrow(1 + 2**-8 + 2**-40) == (1 + 2**-8, 1 + 2**-7)
    for a, b in (256, 1), (256, 3), (0.1, 0.2), (np.inf, 1):
        a, b = map(ml_dtypes.bfloat16, (a, b))
        assert library.add(a, b) == a + b


def test_undefined_function_is_a_located_error():
    program = """func.func private @unused()
func.func private @printMemrefF3()
func.func @f() { call @printMemrefF3() : () -> ()  return }"""
    with pytest.raises(minimlir.Error, match=r":2:1: error: @printMemrefF3 .*'printMemrefF32'"):
        minimlir.compile(program)


@pytest.mark.parametrize("opt_level", [0, 3])
def test_failed_assertion_is_an_exception(opt_level):
    program = """func.func private @check(%c: i1) { cf.assert %c, "100% wrong"  return }
      func.func @f(%c: i1) -> i1 { call @check(%c) : (i1) -> ()  return %c : i1 }"""
    f = minimlir.compile(program, opt_level).f
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(f, number % 2) for number in range(100)]
    assert all(call.result() for call in calls[1::2])
    for call in calls[::2]:
        with pytest.raises(minimlir.Error, match=":1:36: error: assertion failed: 100% wrong"):
            call.result()


def test_assertion_that_upstream_lowered_is_an_exception(upstream, capfd):
    program = 'func.func @f(%c: i1) { cf.assert %c, "untrue"  return }'
    command = [upstream("mlir-opt"), "--convert-to-llvm"]
    f = minimlir.compile(subprocess.check_output(command, input=program, text=True)).f
    with pytest.raises(minimlir.Error, match="error: the program called abort"):
        f(False)
    assert capfd.readouterr().out == "untrue\n"
