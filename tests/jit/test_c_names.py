"""An object's symbols leave the C library's alone."""

import re
import subprocess

import pytest

import minimlir
from minimlir.jit.ahead import compile_ahead
from minimlir.jit.targets import Target


@pytest.mark.parametrize("form", ["obj", "header"])
def test_the_tool_says_how_to_rename(form):
    command = ["minimlir-translate", f"--emit={form}"]
    run = subprocess.run(command, input=b"func.func @exp() { return }", capture_output=True)
    assert (run.returncode, run.stdout) == (1, b"")
    assert re.search(rb":1:1: error: .*C library's 'exp'.*@my_exp", run.stderr)


@pytest.mark.parametrize(
    "text",
    [
        "func.func @memcpy() { return }",
        "func.func @__truncsfbf2() { return }",
        "func.func @free(%p: !llvm.ptr) { return }",
        "llvm.func @printf() { llvm.return }",
        "memref.global @stdout : memref<i64> = dense<7>",
        "llvm.mlir.global @time(7 : i64) : i64",
    ],
)
def test_a_public_symbol_is_refused(text):
    with pytest.raises(minimlir.Error, match="would replace the C library's"):
        compile_ahead(minimlir.parse(text), Target(), "llvm")


def test_a_private_symbol_makes_way_and_a_declaration_is_c_s():
    text = """func.func private @cbrt(f64) -> f64
    llvm.mlir.global internal @tan(7 : i64) : i64
    func.func private @erf(%x: f64) -> f64 {
      %y = call @cbrt(%x) : (f64) -> f64
      return %y : f64
    }
    func.func @f(%x: f64) -> f64 {
      %y = math.erf %x : f64
      %z = call @erf(%y) : (f64) -> f64
      return %z : f64
    }"""
    code = compile_ahead(minimlir.parse(text), Target(), "llvm").decode()
    assert {*re.findall(r"^declare .*@(\w+)", code, re.M)} == {"cbrt", "erf"}
