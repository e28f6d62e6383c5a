"""gdb and perf show the lines of the user's program."""

import os
import re
import shutil
import subprocess
import sys

import pytest

PROGRAM = """func.func @scale(%x: memref<?xf32>, %factor: f32) {
  %c0 = arith.constant 0 : index
  %first = memref.load %x[%c0] : memref<?xf32>
  %scaled = arith.mulf %first, %factor : f32
  %shifted = arith.addf %scaled, %first : f32 loc("other.py":70:1)
  memref.store %shifted, %x[%c0] : memref<?xf32>
  return
}"""
MAIN = """#include "scale.h"
int main(void) {
  float data[] = {2};
  _mlir_ciface_scale(&(minimlir_memref_1d_f32){.aligned = data, .sizes = {1}, .strides = {1}}, 3);
  return data[0] != 8;
}"""
BUSY = """func.func @busy(%n: index, %x: f32) -> f32 {
  %r = call @spin(%n, %x) : (index, f32) -> f32
  return %r : f32
}
func.func private @spin(%n: index, %x: f32) -> f32 attributes {no_inline} {
  %r = affine.for %i = 0 to %n iter_args(%y = %x) -> f32 {
    %z = arith.divf %x, %y : f32
    affine.yield %z : f32
  }
  return %r : f32
}"""


def needed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def run(folder, *words, **variables):
    done = subprocess.run(
        words, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_gdb_stops_at_a_line(tmp_path):
    gdb, name = needed("gdb"), "100% é.mlir"
    (tmp_path / name).write_text(PROGRAM)
    (tmp_path / "main.c").write_text(MAIN)
    run(tmp_path, "minimlir-translate", name, "--emit=header", "-o", "scale.h")
    run(tmp_path, "minimlir-translate", name, "--emit=obj", "-g", "-o", "scale.o")
    run(tmp_path, "cc", "main.c", "scale.o", "-o", "main")
    commands = f'break "{name}":4', "break other.py:70", "run", "continue", "continue"
    log = run(tmp_path, gdb, "-nx", "-batch", *(f"-ex={each}" for each in commands), "main")
    assert re.search(rf"Breakpoint 1[.\d]*, scale \(\) at {name}:4\n4\t  %scaled = ", log), log
    assert "at other.py:70" in log and "exited normally" in log


@pytest.mark.parametrize("target", ["x86_64-windows-gnu", "arm64-apple-macos", "riscv64-linux-gnu"])
def test_other_systems_get_line_tables_only_when_asked(tmp_path, target):
    (tmp_path / "a.mlir").write_text(PROGRAM)
    words = "minimlir-translate", "a.mlir", "--emit=asm", f"--target={target}"
    assert re.search(r"\.loc\t\d 4 13", run(tmp_path, *words, "-g"))
    assert ".loc" not in run(tmp_path, *words)


def test_perf_names_the_jits_code(tmp_path):
    perf = needed("perf")
    (tmp_path / "busy.mlir").write_text(BUSY)
    script = "import minimlir; minimlir.compile('busy.mlir').busy(200_000_000, 1.5)"
    record = perf, "record", "-q", "-o", "perf.data", "-e", "cpu-clock:u", "--"
    if subprocess.run([*record, "true"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("this machine does not let perf record")
    run(tmp_path, *record, sys.executable, "-c", script, MINIMLIR_PERF="1")
    assert "spin busy.mlir:5" in run(
        tmp_path, perf, "report", "-i", "perf.data", "--stdio", "--sort=sym"
    )
