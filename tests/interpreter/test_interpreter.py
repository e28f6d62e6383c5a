"""The interpreter as a whole. The tests of each dialect's ops run on it too."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from outputs import anonymous

import minimlir
from minimlir.interpreter.machine import rules
from minimlir.interpreter.runner import RunnerMachine
from minimlir.ir.registry import OPS
from minimlir.ir.traits import TERMINATOR

PROGRAMS = sorted((Path(__file__).parents[1] / "programs").glob("*.mlir"))
PROGRAMS = [path for path in PROGRAMS if path.stem != "unranked-cast-in-long-loop"]  # Too slow.
DIALECTS = "func", "arith", "math", "cf", "scf", "affine", "memref", "ub", "vector", "linalg"


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program(path, capfd):
    RunnerMachine(minimlir.parse(path)).call("main", [])
    assert anonymous(capfd.readouterr().out) == path.with_suffix(".expected").read_text()


def test_every_op_has_a_meaning():
    for dialect in DIALECTS:
        import_module(f"minimlir.dialects.{dialect}")
    ops = {name: kind for name, kind in OPS.items() if name.split(".")[0] in DIALECTS}
    lacking = {name for name, kind in ops.items() if not (rules[kind] or kind.traits & TERMINATOR)}
    dma = {f"{dialect}.dma_{end}" for dialect in ("affine", "memref") for end in ("start", "wait")}
    assert lacking == {"func.func", "memref.global", "vector.vscale", *dma}


def test_it_needs_no_llvm():
    script = "import sys; from minimlir.tools.run import main; sys.modules['llvmlite'] = None; "
    command = [sys.executable, "-c", script + "sys.exit(main())", "--interpret", PROGRAMS[0]]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert anonymous(done.stdout) == PROGRAMS[0].with_suffix(".expected").read_text()
