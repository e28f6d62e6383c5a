"""Whole programs under minimlir-run, alone and with upstream's tools on either side of it."""

import subprocess
import sys
from pathlib import Path

import pytest
from outputs import anonymous

import minimlir

EXAMPLES = Path(__file__).parents[1] / "examples"
PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.mlir"))
UPSTREAM_PASSES = [
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
HELLO = """\
Unranked Memref base@ = ADDRESS rank = 2 offset = 0 sizes = [3, 4] strides = [4, 1] data =\x20
[[0,   1,   2,   3],\x20
 [4,   5,   6,   7],\x20
 [8,   9,   10,   11]]
Unranked Memref base@ = ADDRESS rank = 2 offset = 9 sizes = [3, 2] strides = [-4, 2] data =\x20
[[9,   11],\x20
 [5,   7],\x20
 [1,   3]]
"""


def output(*command, input=None):
    done = subprocess.run(command, input=input, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return anonymous(done.stdout)


@pytest.mark.parametrize("opt_level", [0, 3])
@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program(path, opt_level, capfd):
    minimlir.compile(path, opt_level).main()
    assert anonymous(capfd.readouterr().out) == path.with_suffix(".expected").read_text()


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_our_lowering_runs_in_upstreams_runner(path, upstream_runner):
    module = minimlir.parse(path)
    minimlir.run_passes(module, "lower-to-llvm")
    printed = output(*upstream_runner, input=str(module))
    assert printed == path.with_suffix(".expected").read_text()


def test_upstreams_lowering_runs_in_our_runner(upstream):
    lowered = output(upstream("mlir-opt"), EXAMPLES / "hello.mlir", *UPSTREAM_PASSES)
    assert "llvm.func @main" in lowered
    assert output("minimlir-run", "-", input=lowered) == HELLO


def test_hello():
    assert output("minimlir-run", EXAMPLES / "hello.mlir") == HELLO


def test_python_example():
    printed = output(sys.executable, EXAMPLES / "row_sums.py")
    assert printed == "[ 6. 22. 38.]\n[12. 15. 18. 21.]\n[20. 12.  4.]\n"
