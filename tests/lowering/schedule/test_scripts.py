"""A printed schedule gives the same code again, an edit is obeyed or refused, and tools agree."""

import pickle
import re
import subprocess
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from fuzz.compiler import Compiler
from fuzz.oracle import check
from fuzz.scripts import PASSES, edited_schedule, random_script
from loop_nests import Divergent, Kernel

import minimlir

MATRIX = "memref<?x?xf32>"
PRODUCT = f"""func.func @f(%a: {MATRIX}, %b: {MATRIX}, %c: {MATRIX}) {{
  linalg.matmul ins(%a, %b : {MATRIX}, {MATRIX}) outs(%c : {MATRIX})
  return
}}
func.func @other(%a: {MATRIX}, %x: f32) {{
  linalg.fill ins(%x : f32) outs(%a : {MATRIX})
  return
}}
"""
ANY = "!transform.any_op"
KERNELS = sorted((Path(__file__).parents[3] / "benchmarks/kernels").glob("*.mlir"))


def script(steps):
    return f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: {ANY}) {{
        {steps}
        transform.yield
      }} }}\n"""


TILED = script(f"""
  %op = transform.structured.match ops{{["linalg.matmul"]}} in %root : ({ANY}) -> {ANY}
  %tile, %loop = transform.structured.tile_using_for %op tile_sizes [7] : ({ANY}) -> ({ANY}, {ANY})
""")


def arrays():
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 37, 37)).astype("f4")
    return a, b, np.zeros_like(a)


def inspected(text=PRODUCT, **options):
    """After a call that gave the right product."""
    function, (a, b, c) = minimlir.compile(text, **options).f, arrays()
    function(a, b, c)
    np.testing.assert_array_equal(c, a @ b)
    return function.inspect(a, b, c)


def after(text, passes):
    minimlir.run_passes(module := minimlir.parse(text), passes)
    return f"{module}\n"


def assert_replays(text, options=""):
    text = after(text, "")  # Printing reorders the terms of affine sums.
    printed = after(text, f"print-schedule{options}")
    assert after(printed, ",".join(PASSES)) == after(text, f"optimize{options}")
    return printed


@pytest.mark.parametrize("family", Kernel.FAMILIES + Divergent.FAMILIES)
def test_a_printed_schedule_gives_the_same_code(family):
    kind = Divergent if family in Divergent.FAMILIES else Kernel
    options = "{threads=false}", "{fastmath vector-bits=128}"
    printed = [assert_replays(kind(family, n).text, each) for n, each in enumerate(options)]
    assert "transform.minimlir.find" in "".join(printed)


@pytest.mark.parametrize("path", KERNELS[::3], ids=lambda path: path.stem)
def test_and_so_it_does_for_the_benchmarks(path):
    assert_replays(path.read_text())


def test_an_inspected_schedule_gives_the_same_code():
    auto = inspected()
    again = inspected(schedule=auto.schedule)
    assert (again.mlir, again.schedule, again.remarks) == (auto.mlir, auto.schedule, auto.remarks)


def test_an_edit_changes_only_what_it_says():
    auto = inspected()
    edited = inspected(schedule=re.sub(r"depth = \d+", "depth = 24", auto.schedule))
    (before,), (now,) = auto.remarks, edited.remarks
    assert now != before
    assert now == re.sub(r"blocks of \d+", "blocks of 24", before)


def test_the_schedule_of_one_function_leaves_the_others_as_written():
    library, (a, *_) = minimlir.compile(PRODUCT, schedule=inspected().schedule), arrays()
    assert library.other.inspect(a, 1.0).remarks == ()


def test_a_printed_program_compiles_with_its_own_script_for_any_arguments():
    printed = after(PRODUCT, "print-schedule")
    assert "vector.store" in inspected(printed).mlir
    (a, b, _), (x, y, _) = arrays(), arrays()
    minimlir.compile(printed).f(a, b, a)
    minimlir.compile(PRODUCT, 0).f(x, y, x)
    np.testing.assert_array_equal(a, x)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"interleave %d0", "interleave %d2", "interleave' op cannot interleave"),
        (r"lanes = \d+", "lanes = 3", "must be a power of two"),
        (r"lanes = \d+", "lane = 8", "wrong operands or attributes"),
        (r"copies = \d+ : i64", 'copies = "six"', "expected a positive number"),
        (r"sizes = \[\d+", "sizes = [-1", "expected a positive number"),
        (r"\[2\]", "[9]", "finds only 3 of 'scf.for'"),
        (r"nest 0", "nest 1", "finds no nest 1 in @f"),
        (r"@f ", "@g ", "finds no function @g"),
        (r"pack %b", "pack %d0", "the loops are not those around the op"),
        (r"pack %b, %d0", "pack %b, %b", "cannot take a 'memref.load'"),
    ],
)
def test_a_bad_edit_is_refused_at_its_line(old, new, message):
    edited = re.sub(old, new, inspected().schedule, count=1)
    with pytest.raises(minimlir.Error, match=rf"^<input>:\d+:\d+: error: .*{message}"):
        inspected(schedule=edited)


def test_a_schedule_for_separate_arrays_is_refused_for_overlapping_ones():
    a, b, _ = arrays()
    with pytest.raises(minimlir.Error, match=r"may overlap"):
        minimlir.compile(PRODUCT, schedule=inspected().schedule).f(a, b, a)


def test_a_script_is_obeyed():
    assert "step %c7" in inspected(schedule=TILED).mlir
    assert "step %c7" in inspected(PRODUCT + TILED).mlir
    assert "vector." not in inspected(PRODUCT + TILED).mlir
    assert inspected(PRODUCT + TILED, schedule="auto").mlir == inspected().mlir
    plain = inspected(PRODUCT + TILED, schedule="none").mlir
    assert re.findall(r"step (%\w+)", plain) == ["%c1"] * 3


def test_a_script_pickles_with_its_library():
    data = pickle.dumps(minimlir.compile(PRODUCT, schedule=TILED))
    code = """import sys, pickle, numpy
a = numpy.ones((9, 9), "f4")
print(pickle.load(sys.stdin.buffer).f.inspect(a, a, a.copy()).mlir)"""
    assert b"step %c7" in subprocess.check_output(["python", "-c", code], input=data)


def test_a_script_keeps_the_result_of_overlapping_arguments():
    by_columns = TILED.replace("[7]", "[0, 7]")
    (a, b, _), (x, y, _) = arrays(), arrays()
    minimlir.compile(PRODUCT, schedule=by_columns).f(b, a[::-1].copy() / 9, b)
    minimlir.compile(PRODUCT, 0).f(y, x[::-1].copy() / 9, y)
    np.testing.assert_array_equal(b, y)
    assert "%arg2: memref<?x?xf32> {llvm.noalias}" in after(PRODUCT + by_columns, PASSES[0])


def test_only_a_program_that_says_so_may_reorder_a_sum():
    text = PRODUCT.replace("?x?", "4x4").replace("f32>, %", "f32> {llvm.noalias}, %")
    steps = f"""%f = transform.structured.match ops{{["func.func"]}} in %root : ({ANY}) -> {ANY}
      %0 = transform.structured.vectorize_children_and_apply_patterns %f : ({ANY}) -> {ANY}"""
    assert minimlir.compare(text, vectors := after(text + script(steps), ",".join(PASSES)))
    assert minimlir.compare(text, vectors.replace("<add>", "<maximumf>")).differs
    reversed_sum = after(text, "convert-linalg-to-loops").replace("arith.addf", "arith.subf")
    assert minimlir.compare(text, reversed_sum).differs


@pytest.mark.parametrize("rows", [4, 6])
def test_a_tile_of_a_tensor_is_kept_in_registers(rows):
    text = """!t = tensor<64x64xf32>
    func.func @f(%a: !t, %b: !t, %c: !t) -> !t {
      %r = linalg.matmul ins(%a, %b : !t, !t) outs(%c : !t) -> !t
      return %r : !t }"""
    masked = f"transform.structured.vectorize %tile vector_sizes [6, 16, 1] : {ANY}"
    steps = f"""%f = transform.structured.match ops{{["func.func"]}} in %root : ({ANY}) -> {ANY}
      %op = transform.structured.match interface{{LinalgOp}} in %f : ({ANY}) -> {ANY}
      %tile, %l:3 = transform.structured.tile_using_for %op tile_sizes [{rows}, 16, 1]
        : ({ANY}) -> ({ANY}, {ANY}, {ANY}, {ANY})
      {masked * (rows == 6)}
      %g = transform.structured.vectorize_children_and_apply_patterns %f : ({ANY}) -> {ANY}
      transform.apply_patterns to %g {{ transform.apply_patterns.canonicalization }} {{apply_cse}}
        : {ANY}
      transform.apply_licm to %g : {ANY}
      %loops = transform.structured.match ops{{["scf.for"]}} in %g : ({ANY}) -> {ANY}
      transform.loop.hoist_loop_invariant_subsets %loops : {ANY}"""
    function, x = minimlir.compile(text, schedule=script(steps)).f, np.tri(64, dtype="f4")
    np.testing.assert_array_equal(function(x, x, x), x @ x + x)
    assert f"-> (vector<{rows}x16xf32>) {{" in function.inspect(x, x, x).mlir


def test_sizes_that_disagree_still_raise_under_a_script():
    a, b, c = arrays()
    with pytest.raises(minimlir.Error, match="<input>:2:3"):
        minimlir.compile(PRODUCT, schedule=TILED).f(a, b[:5], c)


@pytest.mark.parametrize("boundaries", ["true", "false"])
def test_what_a_script_bufferizes_is_freed(boundaries):
    text = """!t = tensor<?xf32>
    func.func @f(%x: !t, %n: index) -> f32 {
      %empty = tensor.empty(%n) : !t
      %y = linalg.exp ins(%x : !t) outs(%empty : !t) -> !t
      %c0 = arith.constant 0 : index
      %first = tensor.extract %y[%c0] : !t
      return %first : f32
    }"""
    steps = f"""%0 = transform.bufferization.one_shot_bufferize %root
      {{bufferize_function_boundaries = {boundaries}}} : ({ANY}) -> {ANY}"""
    function, x = minimlir.compile(text, schedule=script(steps)).f, np.zeros(5, "f4")
    assert function(x, 5) == 1
    shown = function.inspect(x, 5).mlir
    assert shown.count("memref.alloc(") == shown.count("memref.dealloc") > 0, shown


def test_the_tools_take_a_schedule(tmp_path):
    (tmp_path / "f.mlir").write_text(PRODUCT)
    (tmp_path / "tiled.mlir").write_text(TILED)

    def emitted(schedule):
        command = ["minimlir-translate", "f.mlir", "--emit=llvm", f"--schedule={schedule}"]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    assert len({*map(emitted, ["auto", "none", "tiled.mlir"])}) == 3
    main = """func.func @main() { %a = memref.alloca() : memref<64xf32>
      %x = arith.constant 1.0 : f32
      linalg.fill ins(%x : f32) outs(%a : memref<64xf32>)
      %u = memref.cast %a : memref<64xf32> to memref<*xf32>
      call @printMemrefF32(%u) : (memref<*xf32>) -> ()
      return }
    func.func private @printMemrefF32(memref<*xf32>)"""
    for schedule, is_vectorised in ("auto", True), ("none", False):
        command = ["minimlir-run", "--remarks", f"--schedule={schedule}"]
        done = subprocess.run(command, input=main, text=True, capture_output=True, check=True)
        assert ("vectorised" in done.stderr) == is_vectorised


def test_compare_each_judges_each_step():
    command = ["minimlir-opt", "--transform-interpreter", "--compare-each"]
    small = PRODUCT.replace("?x?", "2x2") + TILED.replace("[7]", "[1]")
    done = subprocess.run(command, input=small, text=True, capture_output=True)
    assert done.returncode == 0
    assert "transform.structured.tile_using_for: @f" in done.stderr


def test_random_edits_are_refused_or_keep_the_result():
    applied = sum(edited_schedule(seed).check_with_small_extents() for seed in range(40))
    assert 4 < applied < 40


def test_random_scripts_keep_the_result():
    with closing(Compiler()) as compiler:
        outcomes = Counter(check(random_script(seed), compiler) for seed in range(12))
    assert outcomes["executed"] >= 6
