"""minimlir-reduce, and what minimlir-opt does when a pass crashes."""

import random
import shlex
import signal
import subprocess
from pathlib import Path

import control_flow_programs
import loop_programs
import pytest
import scalar_programs
import tensor_programs

import minimlir

ROOT = Path(__file__).parents[2]
LOAD = f"--load={Path(__file__).with_name('planted_bugs.py')}"


def scalars(rng):
    program = scalar_programs.Program(rng, length=100)
    return scalar_programs.as_function("f", program.inputs, program.lines, program.outputs)


def loops(rng):
    return loop_programs.Program(rng, length=20).text


def graphs(rng):
    return "\n".join(control_flow_programs.graph(rng).replace("@f", f"@f{n}") for n in range(4))


def tensors(rng):
    return tensor_programs.Program(rng, length=40).text


BUGS = {
    "commute-subtraction": (loops, 1, "change a result"),
    "erase-dead-stores": (loops, 0, "change a result"),
    "hoist-additions": (loops, 2, "gives invalid IR: operand does not dominate"),
    "count-nested-trips": (loops, 0, "crashes: TypeError"),
    "fold-cast-pairs": (scalars, 10, "gives invalid IR"),
    "unsigned-shifts": (scalars, 36, "change a result"),
    "forward-insertions": (tensors, 2, "change a result"),
    "look-into-callees": (tensors, 9, "crashes: AssertionError"),
    "merge-join-blocks": (graphs, 0, "crashes: ValueError"),
    "swap-branches": (graphs, 0, "change a result"),
}


def run(*words, text=""):
    return subprocess.run(words, input=text, capture_output=True, text=True)


def size(text):
    return len(minimlir.parse(text).walk())


def input_for(bug):
    generate, seed, _ = BUGS[bug]
    return generate(random.Random(seed))


@pytest.mark.parametrize("bug", BUGS)
def test_planted_bugs_are_reduced(bug):
    text = input_for(bug)
    assert size(text) > 300
    done = run("minimlir-reduce", LOAD, f"--{bug}", text=text)
    assert done.returncode == 0 and BUGS[bug][-1] in done.stderr, done.stderr
    assert size(done.stdout) < 15, done.stdout
    assert run("minimlir-opt", LOAD, f"--{bug}", "--compare-each", text=done.stdout).returncode


def test_a_command_decides_and_shapes_shrink(upstream):
    """The real mlir-opt must unroll the loop to two stores or more."""
    text = """func.func @f(%m: memref<64x48xf32>, %x: f32) {
      %big = arith.constant 123.5 : f32
      affine.for %i = 0 to 64 { affine.for %j = 0 to 48 {
        %v = affine.load %m[%i, %j] : memref<64x48xf32>
        %w = arith.addf %v, %big : f32
        affine.store %w, %m[%i, %j] : memref<64x48xf32>
      } } {note = "kept for no reason"}
      return
    }"""
    pipeline = "builtin.module(func.func(affine-loop-unroll{unroll-factor=-1}))"
    unroll = f"{upstream('mlir-opt')} --pass-pipeline='{pipeline}'"
    test = f"""f() {{ [ $({unroll} "$1" | grep -c affine.store) -ge 2 ]; }}; f"""
    done = run("minimlir-reduce", "--test", test, text=text)
    assert size(done.stdout) == 6 and "0 to 2" in done.stdout, done.stdout
    assert "memref<1x1xf32>" in done.stdout or "memref<1x2xf32>" in done.stdout
    assert "note" not in done.stdout and "ops after" in done.stderr


def test_a_main_function_keeps_its_signature():
    text = (ROOT / "examples/hello.mlir").read_text()
    test = 'f() { grep -q "@main() {" "$1" && grep -q subview "$1"; }; f'
    done = run("minimlir-reduce", "--test", test, text=text)
    assert size(done.stdout) <= 6 and "@main()" in done.stdout and "subview" in done.stdout


def test_a_plugins_ops_and_types_are_reduced():
    text = """func.func @f(%p: !poly.poly<2>, %x: f32) -> (!poly.poly<2>, f32) {
      %q = poly.step %p * 2.0 plus dense<[1.0, 2.0]> : tensor<2xf32> : !poly.poly<2>
      %r = poly.step %q * 2.0 minus dense<[1.0, 2.0]> : tensor<2xf32> : !poly.poly<2>
      %y = arith.negf %x : f32
      return %r, %y : !poly.poly<2>, f32
    }"""
    load = f"--load={ROOT / 'tests/poly_plugin.py'}"
    done = run("minimlir-reduce", load, "--test", "grep -q minus", text=text)
    assert done.stdout.count("poly.step") == 1 and "negf" not in done.stdout


def test_ctrl_c_prints_the_best_so_far(tmp_path):
    (file := tmp_path / "in.mlir").write_text(loops(random.Random(0)))
    words = ["minimlir-reduce", file, "--test", "sleep 0.1; grep -q scf.for"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as tool:
        tool.stderr.readline(), tool.stderr.readline()
        tool.send_signal(signal.SIGINT)
        best, _ = tool.communicate()
    assert tool.returncode == 130 and "scf.for" in best and size(best) < size(file.read_text())


def test_a_test_that_hangs_counts_as_a_failure():
    text = "func.func @f() { return }\nfunc.func @g() { return }"
    test = 'f() { grep -q @g "$1" || sleep 600; }; f'
    assert run("minimlir-reduce", "--test", test, text=text).stdout.count("func.func") == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--test COMMAND or some passes"),
        (["--cse", "--test=true"], "but not both"),
        (["--test=false"], "must exit with 0 on the input"),
        (["--cse"], "no call shows a changed result"),
    ],
)
def test_refusals(words, message, tmp_path):
    (output := tmp_path / "out").write_text("old")
    done = run("minimlir-reduce", *words, "-o", output, text="func.func @f() { return }")
    assert done.returncode == 1 and message in done.stderr and output.read_text() == "old"


@pytest.mark.parametrize("bug", ["count-nested-trips", "hoist-additions"])
def test_a_failed_pass_leaves_a_reproducer(bug, tmp_path):
    file, text = tmp_path / "a crash.mlir", input_for(bug)
    pipeline = f"--pass-pipeline=builtin.module(cse,func.func({bug}))"
    flag = f"--mlir-pass-pipeline-crash-reproducer={file}"
    done = run("minimlir-opt", LOAD, pipeline, flag, text=text)
    command, _, program = file.read_text().partition("\n")
    again = run(*shlex.split(command.removeprefix("// ")))
    assert done.returncode == again.returncode == 1 and "cse" not in command
    assert program.strip() == run("minimlir-opt", "--cse", text=text).stdout.strip()
    cause = f"the pass '{bug}' crashed with TypeError" if "trips" in bug else "does not dominate"
    assert cause in done.stderr and cause in again.stderr


def test_endless_recursion_is_the_fault_of_its_pass(tmp_path):
    (plugin := tmp_path / "endless.py").write_text(
        "from minimlir.extend import register_pass\n"
        "@register_pass('endless')\n"
        "def endless(root): endless(root)"
    )
    done = run("minimlir-opt", f"--load={plugin}", "--endless")
    assert "the pass 'endless' crashed with RecursionError" in done.stderr
