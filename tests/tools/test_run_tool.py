"""minimlir-run's flags and failures."""

import shutil
import subprocess

import pytest

PROGRAM = """func.func @main() -> (i32, f32) {
  %i = arith.constant -3 : i32
  %f = arith.constant 1.5 : f32
  return %i, %f : i32, f32
}
func.func private @single() -> f32 { %f = arith.constant 0.25 : f32  return %f : f32 }
func.func @chatty() -> i32 { %i = arith.constant 4 : i32  vector.print str "hi"  return %i : i32 }
func.func @needy(%x: i32) { return }
func.func @failing() {
  %no = arith.constant false
  vector.print str "before"
  cf.assert %no, "it broke"
  return
}
func.func private @answer() -> i64
func.func @external() -> i64 { %x = call @answer() : () -> i64  return %x : i64 }
"""


def run(*flags):
    done = subprocess.run(["minimlir-run", *flags], input=PROGRAM, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.parametrize(
    ("flags", "printed"),
    [
        ("", "-3\n1.500000e+00\n"),
        ("-e chatty", "4\nhi"),  # The order in which mlir-runner writes to a pipe.
        ("-e single -O0 -entry-point-result=f32", "2.500000e-01\n"),
        ("--entry-point-result void --O1 -shared-libs=/absent/libmlir_c_runner_utils.so", ""),
    ],
)
def test_results(flags, printed):
    done = run(*flags.split())
    assert (done.returncode, done.stdout, done.stderr) == (0, printed, "")


@pytest.mark.parametrize(
    ("flags", "printed", "message"),
    [
        ("-e mian", "", "<stdin>:1:1: error: the program defines no function @mian to run; did"),
        ("-e needy", "", "is the entry point, but takes 1 argument"),
        ("--entry-point-result=i64", "", "returns (i32, f32), but --entry-point-result is i64"),
        ("-e failing", "before", "<stdin>:12:3: error: assertion failed: it broke"),
        ("-e external", "", "<stdin>:15:1: error: @answer is not defined"),
        ("--shared-libs=libabsent.so", "", "cannot load the shared library libabsent.so"),
    ],
)
def test_failures(flags, printed, message):
    done = run(*flags.split())
    assert (done.returncode, done.stdout) == (1, printed)
    assert message in done.stderr


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_shared_library(tmp_path):
    library = tmp_path / "libanswer.so"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=b"long long answer(void) { return 42; }", check=True)
    assert run("-e", "external", f"--shared-libs={library}").stdout == "42\n"
