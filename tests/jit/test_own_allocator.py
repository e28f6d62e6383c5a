"""Programs that use the names of C's allocator for something else."""

import ctypes
import subprocess

import numpy as np
import pytest

import minimlir
from minimlir.jit.ahead import compile_ahead
from minimlir.jit.targets import Target

FUNCTION = "func.func @NAME(%x: i64) -> i64 attributes {no_inline} { return %x : i64 }"
CALL = "%seven = call @NAME(%k) : (i64) -> i64"
LOAD = "%g = memref.get_global @NAME : memref<i64>  %seven = affine.load %g[] : memref<i64>"
OWNERS = {
    "function": (FUNCTION, CALL),
    "llvm": (
        "llvm.func @NAME(%x: i64) -> i64 { llvm.return %x : i64 }",
        CALL.replace("call", "llvm.call"),
    ),
    "variable": ("memref.global @NAME : memref<i64> = dense<7>", LOAD),
    "constant": ("memref.global constant @NAME : memref<i64> = dense<7>", LOAD),
}


def program(name, definition, use):
    return f"""{definition}
    func.func @f(%n: index) -> i64 {{
      %k = arith.constant 7 : i64
      {use}
      %m = memref.alloc(%n) : memref<?xi64>
      linalg.fill ins(%seven : i64) outs(%m : memref<?xi64>)
      %last = affine.load %m[symbol(%n) - 1] : memref<?xi64>
      memref.dealloc %m : memref<?xi64>
      return %last : i64
    }}""".replace("NAME", name)


@pytest.mark.parametrize("name", ["malloc", "free"])
@pytest.mark.parametrize("owner", OWNERS)
def test_the_program_and_c_each_have_their_own(name, owner):
    assert minimlir.compile(program(name, *OWNERS[owner])).f(100) == 7


@pytest.mark.parametrize("options", [{"opt_level": 0}, {}, {"checked": True}])
def test_the_entry_is_called_free_and_the_compiler_allocates(options):
    type = "memref<?xi64, strided<[?], offset: ?>>"
    text = f"""func.func @free(%a: {type}, %b: {type}) {{
      memref.copy %a, %b : {type} to {type}
      return
    }}"""
    numbers = np.arange(9)
    minimlir.compile(text, **options).free(numbers[::-1], numbers)
    assert numbers.tolist() == [*range(8, -1, -1)]


def test_a_free_of_c_s_type_stands_in_for_it():
    text = """memref.global "private" @freed : memref<i1> = dense<false>
    func.func @free(%p: !llvm.ptr) {
      %true = arith.constant true
      %g = memref.get_global @freed : memref<i1>
      memref.store %true, %g[] : memref<i1>
      return
    }
    func.func @f(%m: memref<4xi8>) -> i1 {
      memref.dealloc %m : memref<4xi8>
      %g = memref.get_global @freed : memref<i1>
      %freed = memref.load %g[] : memref<i1>
      return %freed : i1
    }"""
    assert minimlir.compile(text, 0).f(np.zeros(4, np.int8))


def test_an_object_keeps_the_twin_s_name(upstream, tmp_path):
    module = minimlir.parse(program("free", FUNCTION, CALL))
    (tmp_path / "p.o").write_bytes(compile_ahead(module, Target(), "obj"))
    subprocess.run([upstream("clang"), "-shared", "p.o", "-o", "p.so"], cwd=tmp_path, check=True)
    library = ctypes.CDLL(tmp_path / "p.so")
    assert library["_mlir_ciface_f"](ctypes.c_int64(9)) == 7
    assert library["_mlir_ciface_free"](ctypes.c_int64(3)) == 3
