"""A versioned function is right on any views of one array, and is fast on those that allow it."""

import ctypes
import random
import shutil
import subprocess
from itertools import islice

import numpy as np
import pytest
from against_jit import defined_calls, difference_in_jit
from loop_nests import SIDE, LargeArguments, Nest

import minimlir
from minimlir.comparison import compare_modules
from minimlir.dialects import arith, func
from minimlir.ir import Builder, SymbolTable
from minimlir.jit.ahead import compile_ahead
from minimlir.jit.targets import Target

STRIDED = "strided<[?, ?], offset: ?>"


def emitted(text, folder):
    """Its `@f` through an object file, as a function of arrays and indices."""
    if not shutil.which("cc"):
        pytest.skip("cc is not installed")
    (folder / "f.o").write_bytes(compile_ahead(minimlir.parse(text), Target(), "obj"))
    subprocess.run(["cc", "-shared", "f.o", "-o", "f.so"], cwd=folder, check=True)
    function = ctypes.CDLL(folder / "f.so")._mlir_ciface_f
    function.restype = None

    def describe(x):
        if not isinstance(x, np.ndarray):
            return ctypes.c_int64(x)
        words = [0, x.ctypes.data, 0, *x.shape, *(step // x.itemsize for step in x.strides)]
        return (ctypes.c_int64 * len(words))(*words)

    return lambda *arguments: function(*map(describe, arguments))


@pytest.mark.parametrize("seed", range(300, 312))
def test_versioned_nest_equals_its_source(seed):
    before = minimlir.parse(Nest(seed, SIDE).text)
    minimlir.run_passes(after := before.clone(), "optimize{vector-bits=128 threads=false}")
    assert "@f.fast" in str(after)
    comparison = compare_modules(before, after, seed, calls=12, steps=20_000)
    assert comparison, f"{comparison}\n{before}"


@pytest.mark.parametrize("seed", range(400, 406))
def test_emitted_nest_equals_interpreted(seed, tmp_path):
    text = Nest(seed).text
    compiled, function = emitted(text, tmp_path), SymbolTable(minimlir.parse(text))["f"]
    calls = [*islice(defined_calls(function, seed, 20, 60_000, LargeArguments), 4)]
    assert len(calls) == 4
    for call in calls:
        assert not (difference := difference_in_jit(call, compiled)), f"{difference}\n{text}"


def chooser(element, count=3):
    """`@f` returns whether it took the fast body. It writes its last argument."""
    type = f"memref<?x?x{element}, {STRIDED}>"
    module = minimlir.parse(f"""
    func.func @f({", ".join(f"%a{n}: {type}" for n in range(count))}) -> i1 {{
      {" ".join(f"memref.copy %a{n}, %a{count - 1} : {type} to {type}" for n in range(count - 1))}
      %no = arith.constant false
      return %no : i1
    }}""")
    minimlir.run_passes(module, "version-for-overlap")
    end = SymbolTable(module)["f.fast"].body.entry.last
    b = Builder().move_before(end)
    b.add(func.Return([b.constant(1, end.operands[0].type)]))
    end.erase()
    return module


@pytest.mark.parametrize(("element", "dtype"), [("f32", "f4"), ("i1", "?"), ("complex<f64>", "D")])
def test_the_test_is_exact_on_views_of_one_array(element, dtype):
    is_fast, memory = minimlir.compile(chooser(element), opt_level=0).f, np.zeros(120, dtype)
    pick, seen = random.Random(element).choice, set()
    for _ in range(400):
        shape, views, cells = (pick([0, 1, 2, 3, 3]), pick([1, 2, 3])), [], []
        for _ in range(3):
            start, steps = pick(range(10, 40)), (pick([-4, 0, 1, 2, 3, 5]), pick([1] * 9 + [2, -1]))
            strides = [step * memory.itemsize for step in steps]
            views.append(np.lib.stride_tricks.as_strided(memory[start:], shape, strides))
            cells.append([start + np.dot(at, steps) for at in np.ndindex(shape)])
        if not all(shape):  # The call may pass any strides for these.
            is_fast(*views)
            continue
        *read, written = cells
        expected = (
            all(x.strides[1] == x.itemsize for x in views)
            and len({*written}) == len(written)
            and all(max(x) < min(written) or max(written) < min(x) for x in read)
        )
        if shape[1] > 1:
            assert is_fast(*views) == expected, cells
            seen.add(expected)
    assert seen == {False, True}


def test_readers_may_be_one_array():
    is_fast, (x, y) = minimlir.compile(chooser("f32"), opt_level=0).f, np.ones((2, 3, 3), "f4")
    assert is_fast(x, x, y) and not is_fast(x, y, y)


def test_an_empty_array_overlaps_nothing():
    module = chooser("f32")
    for copy in [op for op in module.walk() if op.name == "memref.copy"]:
        copy.erase()
    is_fast, x = minimlir.compile(module, opt_level=0).f, np.ones((4, 4), "f4")
    assert is_fast(x[2:][:0], x[1:][:0], x)


def test_the_test_is_bounded():
    arguments = ", ".join(f"%a{n}: memref<4xf32>" for n in range(60))
    fills = " ".join(f"linalg.fill ins(%x : f32) outs(%a{n} : memref<4xf32>)" for n in range(60))
    module = minimlir.parse(f"func.func @f(%x: f32, {arguments}) {{ {fills} return }}")
    minimlir.run_passes(module, "version-for-overlap")
    assert len(module.find(arith.CmpI)) <= 512
    assert str(module).count("llvm.noalias") == 4  # Those that were compared with all others.


def test_only_the_fast_body_tells_llvm_noalias():
    code = compile_ahead(minimlir.parse(Nest(0).text), Target(), "llvm").decode()
    heads = {line.partition("@")[2].partition("(")[0]: line for line in code.split("\ndefine ")}
    heads = {name: text.partition("\n")[0] for name, text in heads.items()}
    assert "noalias" in heads["f.fast"] and "noalias" not in heads["f.general"]


def test_llvm_is_not_told_noalias_of_a_buffer_that_is_freed():
    module = minimlir.parse("""func.func @f(%a: memref<f32> {llvm.noalias}) -> f32 {
      %x = memref.load %a[] : memref<f32>
      memref.dealloc %a : memref<f32>
      return %x : f32
    }""")
    assert b"noalias" not in compile_ahead(module, Target(), "llvm")


def test_an_affine_pass_lets_readers_be_one_array():
    square = "memref<4x4xi32>"
    module = minimlir.parse(f"""func.func @f(%a: {square}, %b: {square}, %c: {square}) {{
      linalg.matmul ins(%a, %b : {square}, {square}) outs(%c : {square})
      return
    }}""")
    minimlir.run_passes(module, "convert-linalg-to-affine-loops,affine-loop-tile{tile-size=2}")
    assert "step 2" in str(module) and len(module.find(arith.CmpI)) == 4
