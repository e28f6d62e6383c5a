"""Variants chosen at the call, the native way to them, and their cache."""

import copy
import ctypes
import gc
import os
import random
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import minimlir
from minimlir import cache
from minimlir.jit import compiler, dispatch, program, variants
from minimlir.jit.caller import Caller
from minimlir.syntax.printer import Style, print_op

ADD = """
!m = memref<?x?xi32, strided<[?, ?], offset: ?>>
func.func @add(%a: !m, %out: !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %out, %c0 : !m
  %columns = memref.dim %out, %c1 : !m
  scf.for %i = %c0 to %rows step %c1 {
    scf.for %j = %c0 to %columns step %c1 {
      %x = memref.load %a[%i, %j] : !m
      %y = memref.load %out[%i, %j] : !m
      %sum = arith.addi %x, %y : i32
      memref.store %sum, %out[%i, %j] : !m
    }
  }
  return
}
"""
COUNTER = """
!v = memref<?xi32, strided<[?], offset: ?>>
memref.global "private" @count : memref<1xi32> = dense<10>
func.func @bump(%by: !v) -> i32 {
  %c0 = arith.constant 0 : index
  %count = memref.get_global @count : memref<1xi32>
  %old = memref.load %count[%c0] : memref<1xi32>
  %step = memref.load %by[%c0] : !v
  %new = arith.addi %old, %step : i32
  memref.store %new, %count[%c0] : memref<1xi32>
  %again = memref.load %by[%c0] : !v
  return %again : i32
}
func.func @get() -> memref<1xi32> {
  %count = memref.get_global @count : memref<1xi32>
  return %count : memref<1xi32>
}
"""
ASSERTS = """
func.func @f(%ok: i1) -> i32 {
  cf.assert %ok, "not ok"
  %one = arith.constant 1 : i32
  return %one : i32
}
"""


def add(a, out):
    for index in np.ndindex(out.shape):
        out[index] += a[index]


def grid(rows=3, columns=4):
    return np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)


def identity(type, **options):
    text = f"func.func @f(%x: {type}) -> {type} {{ return %x : {type} }}"
    return minimlir.compile(text, **options).f


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(None) or original(*a, **k))
    return calls


@pytest.fixture
def python_calls(monkeypatch):
    return counted(monkeypatch, Caller, "_pack")


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """What LLVM is asked to compile, from an empty cache."""
    monkeypatch.setenv("MINIMLIR_CACHE", str(tmp_path))
    return counted(monkeypatch, compiler, "compile_object")


LAYOUTS = {
    "apart": lambda m: (m[:5, :37], m[5:10, :37]),
    "the same": lambda m: (m[:5], m[:5]),
    "trailing by one": lambda m: (m[:5, :-1], m[:5, 1:]),
    "leading by one": lambda m: (m[:5, 1:], m[:5, :-1]),
    "sharing one element": lambda m: (m[:1, 19::-1], m[:1, 38:18:-1]),
    "its own transpose": lambda m: (m.T, m),
    "reversed": lambda m: (m[4::-1, ::-1], m[5:10]),
    "broadcast": lambda m: (np.broadcast_to(m[0], (5, 40)), m[5:10]),
    "into a broadcast": lambda m: (m[:5], as_strided(m[9], (5, 40), (4, 0))),
    "into windows": lambda m: (m[:5], as_strided(m[9], (5, 40), (4, 4))),
    "empty": lambda m: (m[:0], m[5:5]),
}


@pytest.mark.parametrize("opt_level", [1, 3])
def test_every_layout_gets_the_sequential_answer(opt_level):
    function = minimlir.compile(ADD, opt_level).add
    for name, views in 2 * [*LAYOUTS.items()]:  # The second time, through the dispatcher.
        actual, expected = grid(40, 40), grid(40, 40)
        function(*views(actual))
        add(*views(expected))
        np.testing.assert_array_equal(actual, expected, name)


SPREAD = """
!v = memref<?xi32>
func.func private @widen(%a: !v, %n: index) -> !v {
  %wide = memref.reinterpret_cast %a to offset: [0], sizes: [%n], strides: [1] : !v to !v
  return %wide : !v
}
func.func @spread(%a: !v, %out: !v) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %n = memref.dim %out, %c0 : !v
  %wide = call @widen(%a, %n) : (!v, index) -> !v
  affine.for %i = 0 to %n {
    %x = memref.load %wide[%i] : !v
    %y = arith.addi %x, %one : i32
    memref.store %y, %out[%i] : !v
  }
  return
}
"""


@pytest.mark.parametrize("wrap", [np.asarray, memoryview])
def test_a_reinterpreted_argument_may_reach_all_of_its_buffer(wrap):
    function, apart = minimlir.compile(SPREAD).spread, np.zeros((2, 200), np.int32)
    function(apart[0].copy(), apart[1])  # The dispatcher now has the variant for no overlap.
    assert "llvm.noalias" in function.inspect(apart[0], apart[1].copy()).mlir
    for _ in range(2):
        memory = np.zeros(200, np.int32)
        function(wrap(memory[:1]), memory[1:])
        assert memory.tolist() == [*range(200)]


@pytest.mark.parametrize("layout", ["strided<[?, ?, ?], offset: ?>", "strided<[?, 2, ?]>", None])
def test_the_dispatcher_and_python_select_the_same_variant(layout, monkeypatch, python_calls):
    """Each variant is a stand-in that records its key and its frame."""
    ran = []

    class Recorder:
        may_print, shares_memory, guard = False, False, 0

        def __init__(self, _signature, facts):
            self.call = lambda frame, *_: ran.append((facts, ctypes.string_at(frame, 18 * 8)))
            self.entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.call)
            self.address = ctypes.cast(self.entry, ctypes.c_void_p).value

    monkeypatch.setattr(program.Program, "compile", Recorder)
    for module in variants, dispatch:
        monkeypatch.setattr(module, "MOST_VARIANTS", 10_000)
    type = f"memref<?x?x?xi32, {layout}>" if layout else "memref<?x?x?xi32>"
    function = minimlir.compile(f"""func.func @f(%a: {type}, %b: {type}) {{
      memref.copy %a, %b : {type} to {type}
      return
    }}""").f
    rng, memory, accepted = random.Random(0), np.zeros(400, np.int32), 0

    def view():
        shape = rng.choices([1, 2, 3], k=3)
        steps = rng.choices([0, 1, -1, 2, 2, 3, -4, 9], k=3)
        if rng.random() < (0.3 if layout else 0.8):
            steps = shape[1] * shape[2], shape[2], 1
        return as_strided(memory[rng.randrange(100, 130) :], shape, [4 * step for step in steps])

    for _ in range(600):
        arrays = view(), view()
        try:
            function._caller(*arrays)
        except ValueError:
            with pytest.raises(ValueError, match="stride"):
                function(*arrays)
            continue
        python_calls.clear()
        function(*arrays)
        assert not python_calls and ran[-1] == ran[-2]
        accepted += 1
    assert accepted > 100


def test_arguments_that_do_not_fit_are_refused_after_a_good_call():
    function = minimlir.compile(ADD).add
    function(grid(), grid())
    frozen, raw = grid(), np.zeros(100, np.uint8)
    frozen.flags.writeable = False
    for bad in (
        frozen,
        grid().astype(np.float32),
        grid().astype(">i4"),
        grid().ravel(),
        raw[1:49].view(np.int32).reshape(3, 4),
        grid().tolist(),
        None,
    ):
        with pytest.raises((TypeError, ValueError), match="argument 1"):
            function(grid(), bad)
    with pytest.raises(TypeError, match="takes 2 arguments"):
        function(grid())
    with pytest.raises(TypeError, match="keyword argument 'extra'"):
        function(grid(), grid(), extra=1)


@pytest.mark.parametrize(
    ("type", "good", "bad"),
    [
        ("i8", {-128: -128, 255: -1, np.int8(-3): -3, True: 1}, [256, -129, 1.0]),
        ("i64", {2**63 - 1: 2**63 - 1, -(2**63): -(2**63), np.int64(5): 5}, [2**64, "1"]),
        ("f32", {0.1: float(np.float32(0.1)), np.float32(2): 2.0}, [1e39, 1j]),
        ("f64", {0.1: 0.1, np.float64(-np.inf): -np.inf}, [None]),
    ],
)
def test_scalars_cross_without_python(type, good, bad, python_calls):
    function = identity(type)
    function(0)
    assert {value: function(value) for value in good} == good
    assert len(python_calls) == 1
    for value in bad:
        with pytest.raises((TypeError, ValueError)):
            function(value)


def test_sizes_make_no_variant(builds):
    function = minimlir.compile(ADD).add
    for size in range(2, 40):
        function(grid(size, size + 1), grid(size, size + 1))
    function(grid(0, 3), grid(0, 3))
    assert len(builds) == 1


def test_past_the_bound_calls_take_the_general_variant(builds, monkeypatch):
    monkeypatch.setattr(variants, "MOST_VARIANTS", 2)
    function = minimlir.compile(ADD).add
    for views in 2 * [*LAYOUTS.values()]:
        actual, expected = grid(40, 40), grid(40, 40)
        function(*views(actual))
        add(*views(expected))
        np.testing.assert_array_equal(actual, expected)
    assert len(builds) == 3
    assert "noalias" not in function.inspect(grid().T, grid().T).mlir


def test_functions_and_variants_share_a_global_but_libraries_do_not():
    library, other = minimlir.compile(COUNTER), minimlir.compile(COUNTER)
    ones = np.ones(4, np.int32)
    library.bump(ones)
    library.bump(ones[::2])
    assert library.get() == [12] and other.get() == [10]
    assert library.bump(library.get()) == 24  # The argument is the global.


def test_concurrent_first_calls_compile_once(builds):
    function, barrier = minimlir.compile(ADD).add, Barrier(4)

    def work(_):
        barrier.wait()
        function(grid(), out := grid())
        return out

    with ThreadPoolExecutor(4) as pool:
        assert all((out == 2 * grid()).all() for out in pool.map(work, range(4)))
    assert len(builds) == 1


def test_a_function_outlives_its_library_and_leaks_nothing():
    function, a, out = minimlir.compile(ADD).add, grid(), grid()
    gc.collect()
    references = sys.getrefcount(a)
    for _ in range(3):
        function(a, out)
    assert (out == 4 * a).all() and sys.getrefcount(a) == references
    assert copy.deepcopy(function) is function
    code = weakref.ref(function._caller._variants.program)
    del function
    gc.collect()
    assert code() is None


def test_inspection_shows_the_selected_variant():
    function, a, out = minimlir.compile(ADD).add, grid(), grid()
    apart, same = function.inspect(a, out), function.inspect(out, out)
    assert "strided<[?, 1]" in apart.mlir and "llvm.noalias" in apart.mlir
    assert "llvm.noalias" not in same.mlir
    assert "ptr noalias" in apart.llvm and "add:" in apart.assembly
    assert "<input>:8:3: remark:" in apart.remarks[0]
    assert (out == grid()).all()
    assert not minimlir.compile(ADD, 1).add.inspect(a, out).remarks


def test_the_run_tool_prints_remarks_even_for_cached_code():
    main = """func.func @main() {
      %m = memref.alloc() : memref<64x64xi32>
      %v = memref.cast %m : memref<64x64xi32> to !m
      call @add(%v, %v) : (!m, !m) -> ()
      return
    }"""
    for _ in range(2):
        command = ["minimlir-run", "--remarks", "-"]
        done = subprocess.run(command, input=ADD + main, text=True, capture_output=True, check=True)
        assert ":8:3: remark:" in done.stderr


def test_cached_code_is_neither_lowered_nor_compiled_again(builds, monkeypatch):
    lowerings = counted(monkeypatch, compiler.Compiler, "_lower")
    for _ in range(2):
        with pytest.raises(minimlir.Error, match=r"<input>:3:3: .*not ok"):
            minimlir.compile(ASSERTS).f(False)
    assert (len(builds), len(lowerings)) == (1, 1)
    with pytest.raises(minimlir.Error, match=r"<input>:4:3: .*not ok"):
        minimlir.compile("\n" + ASSERTS).f(False)
    assert minimlir.compile(ASSERTS.replace("constant 1", "constant 2")).f(True) == 2
    minimlir.compile(ASSERTS, opt_level=0).f(True)
    assert len(builds) == 4


def test_a_module_that_has_changed_is_compiled_again(builds):
    module = minimlir.parse(ASSERTS)
    minimlir.compile(module).f(True)
    minimlir.run_passes(module, "convert-arith-to-llvm")
    minimlir.compile(module).f(True)
    assert len(builds) == 2


def test_a_body_that_the_custom_form_hides_tells_programs_apart(builds):
    m = "memref<1xf32>"
    named = f"""func.func @f(%x: {m}) {{
      linalg.add ins(%x, %x : {m}, {m}) outs(%x : {m}) return }}"""
    generic = print_op(minimlir.parse(named), Style(generic=True))
    for op, wanted in ("addf", 6), ("mulf", 9):
        minimlir.compile(generic.replace("addf", op)).f(x := np.float32([3]))
        assert x[0] == wanted


def test_damaged_code_is_made_again(builds, tmp_path):
    identity("i32")(1)
    for entry in (tmp_path / "code").iterdir():
        entry.write_bytes(entry.read_bytes()[:-8] + b"damaged!")
    assert identity("i32")(7) == 7 and len(builds) == 2


def test_a_read_only_cache_is_no_obstacle(builds, monkeypatch):
    def refuse(path, target):  # The superuser would write to a folder whatever its mode.
        raise PermissionError(path)

    monkeypatch.setattr("pathlib.Path.replace", refuse)
    assert identity("i32")(7) == identity("i32")(7) == 7 and len(builds) == 2


def test_the_cache_drops_what_was_least_recently_used(builds):
    for age in range(10):
        cache.store("a", bytes([age]), bytes(980))
        os.utime(cache._folder("a") / cache._digest(bytes([age])).hex(), (1000 - age, 1000))
    cache.trim("a", 10_000)
    assert cache.load("a", bytes([0]))
    cache.trim("a", 8_000)
    assert [age for age in range(10) if cache.load("a", bytes([age]))] == [0, 1, 2, 3]


def test_resources_reach_the_code():
    module = minimlir.parse("""
      memref.global constant @g : memref<1xi32> = dense_resource<blob>
      func.func @get() -> memref<1xi32> {
        %g = memref.get_global @g : memref<1xi32>
        return %g : memref<1xi32>
      }
      {-# dialect_resources: { builtin: { blob: "0x0400000007000000" } } #-}
    """)
    assert minimlir.compile(module).get() == [7]


@pytest.mark.parametrize(("depth", "nests"), [(33, 1), (1, 40)])
def test_only_very_deep_loops_are_left_unoptimised(depth, nests):
    heads = "".join(f"affine.for %i{level} = 0 to %n {{\n" for level in range(depth))
    nest = f"{heads} memref.store %n, %m[] : memref<index> {'}' * depth}\n"
    text = f"func.func @f(%n: index, %m: memref<index>) {{ {nest * nests} return }}"
    function, out = minimlir.compile(text, opt_level=1).f, np.array(0)
    function(1, out)
    assert out == 1
    assert ("local_unnamed_addr" in function.inspect(1, out).llvm) == (
        depth <= 32
    )  # A pass adds it.
