import ctypes
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minimlir
from minimlir.jit.runtime import threads as runtime
from minimlir.lowering.loops.threads.interface import PARALLEL_FOR, THREAD_COUNT

COUNTS = pytest.mark.parametrize("threads", [1, 2, 5])
CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(4))
LARGE = 300_007
rng = np.random.default_rng(0)


def function(arguments, body, results="()", name="f"):
    return f"func.func @{name}({arguments}) -> {results} {{\n{CONSTANTS}\n{body}\n}}\n"


def eager(text, threads):
    """Every loop goes to the pool, however little work it has."""
    module = minimlir.parse(text)
    minimlir.run_passes(module, "lower-affine,outline-parallel-loops{threshold=0}")
    assert PARALLEL_FOR in str(module)
    return minimlir.compile(module, 1, threads=threads).f


def is_threaded(f, *arguments):
    return PARALLEL_FOR in f.inspect(*arguments).mlir


def each(body, type="i64", name="f"):
    text = f"""
      %n = memref.dim %a, %c0 : memref<?x{type}>
      scf.parallel (%i) = (%c0) to (%n) step (%c1) {{
        %x = memref.load %a[%i] : memref<?x{type}>
        {body}
        memref.store %y, %a[%i] : memref<?x{type}>
      }}
      return"""
    return function(f"%a: memref<?x{type}>", text, name=name)


SQUARE = each("%y = arith.muli %x, %x : i64")


@COUNTS
@pytest.mark.parametrize(
    "header",
    [
        "scf.parallel (%i, %j, %k) = (%c1, %c0, %c2) to (%l, %m, %n) step (%c2, %c1, %c3)",
        "scf.forall (%i, %j, %k) = (1, 0, 2) to (%l, %m, %n) step (2, 1, 3)",
        "affine.parallel (%i, %j, %k) = (1, 0, 2) to (symbol(%l), symbol(%m), symbol(%n))"
        " step (2, 1, 3)",
    ],
)
def test_each_iteration_runs_once(header, threads):
    type = "memref<?x?x?xindex, strided<[?, ?, ?], offset: ?>>"
    body = f"""{header} {{
        %x = memref.load %a[%i, %j, %k] : {type}
        %y = arith.addi %x, %c1 : index
        memref.store %y, %a[%i, %j, %k] : {type}
      }}
      return"""
    f = eager(function(f"%a: {type}, %l: index, %m: index, %n: index", body), threads)
    shapes = [(2, 1, 3), (2, 1, 99), (7, 5, 11), (6, 301, 401), (9, 0, 9), (0, 4, 9), (4, 4, 1)]
    for shape in shapes:
        a, wanted = np.zeros((2, *shape), np.int64)
        wanted[1::2, :, 2::3] = 1
        f(a, *shape)
        np.testing.assert_array_equal(a, wanted)
    f(a, -5, -5, 9)
    np.testing.assert_array_equal(a, wanted)


@COUNTS
def test_iterations_with_buffers_of_their_own(threads):
    body = """
      %m = memref.dim %a, %c0 : memref<?x64xf32>
      scf.parallel (%i) = (%c0) to (%m) step (%c1) {
        %t = memref.alloc() : memref<64xf32>
        %row = memref.subview %a[%i, 0] [1, 64] [1, 1]
          : memref<?x64xf32> to memref<64xf32, strided<[1], offset: ?>>
        memref.copy %row, %t : memref<64xf32, strided<[1], offset: ?>> to memref<64xf32>
        affine.for %j = 0 to 64 {
          %x = affine.load %t[63 - %j] : memref<64xf32>
          %y = arith.mulf %x, %s : f32
          memref.store %y, %b[%i, %j] : memref<?x64xf32>
        }
        memref.dealloc %t : memref<64xf32>
      }
      return"""
    text = function("%s: f32, %a: memref<?x64xf32>, %b: memref<?x64xf32>", body)
    f = minimlir.compile(text, threads=threads).f
    for rows in 0, 3, 20_001:
        a, b = rng.random((2, rows, 64), np.float32)
        f(3.0, a, b)
        np.testing.assert_array_equal(b, a[:, ::-1] * np.float32(3))
    assert is_threaded(f, 3.0, a, b) == (threads > 1)


@COUNTS
def test_loops_that_are_proved_independent(threads):
    body = """
      affine.for %i = 0 to %n {
        %x = affine.load %a[%i] : memref<?xi64>
        %y = arith.muli %x, %x : i64
        affine.store %y, %b[%i] : memref<?xi64>
      }
      return"""
    text = function("%n: index, %a: memref<?xi64>, %b: memref<?xi64>", body)
    f, a, b = minimlir.compile(text, threads=threads).f, np.arange(LARGE), np.zeros(LARGE, int)
    f(LARGE, a, b)
    np.testing.assert_array_equal(b, a**2)
    assert is_threaded(f, LARGE, a, b) == (threads > 1)
    assert not is_threaded(f, LARGE - 1, a[:-1], a[1:])


def reduction(type, *combiners):
    types = ", ".join([type] * len(combiners))
    regions = ", ".join(
        f"{{ ^bb0(%p: {type}, %q: {type}): {each} : {type}  scf.reduce.return %r : {type} }}"
        for each in combiners
    )
    names = ", ".join(f"%t{n}" for n in range(len(combiners)))
    body = f"""
      %m = memref.dim %a, %c0 : memref<?x?x{type}>
      %n = memref.dim %a, %c1 : memref<?x?x{type}>
      {names} = scf.parallel (%i, %j) = (%c0, %c0) to (%m, %n) step (%c1, %c1)
          init ({", ".join(["%init"] * len(combiners))}) -> ({types}) {{
        %x = memref.load %a[%i, %j] : memref<?x?x{type}>
        scf.reduce({", ".join(["%x"] * len(combiners))} : {types}) {regions}
      }}
      return {names} : {types}"""
    return function(f"%a: memref<?x?x{type}>, %init: {type}", body, f"({types})")


@COUNTS
def test_integer_reductions(threads):
    names = "addi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui"
    combiners = [f"%r = arith.{name} %p, %q" for name in names] + [
        f"%c = arith.cmpi {predicate}, %p, %q : i32  %r = arith.select %c, {choices}"
        for predicate in ("slt", "uge")
        for choices in ("%p, %q", "%q, %p")
    ]
    text = reduction("i32", *combiners)
    f, serial = minimlir.compile(text, threads=threads).f, minimlir.compile(text, 0).f
    for shape in (0, 5), (3, 5), (3, LARGE):
        a = rng.integers(-(2**31), 2**31, shape, np.int32) & ~0x100 | 1
        assert f(a, 7) == serial(a, 7)
    assert f(a, 7)[:2] == (a.sum(dtype=np.int32, initial=7), a.prod(dtype=np.int32, initial=7))
    assert is_threaded(f, a, 7) == (threads > 1)


@COUNTS
def test_float_reductions(threads):
    combiners = [f"%r = arith.{n}f %p, %q" for n in ("maximum", "minimum", "maxnum", "minnum")]
    combiners.append("%r = arith.addf %p, %q fastmath<reassoc>")
    f = minimlir.compile(reduction("f64", *combiners), threads=threads).f
    a = rng.integers(-(10**6), -5, (2, LARGE)).astype(float)
    assert f(a, -9e5) == (a.max(), a.min(), a.max(), a.min(), a.sum() - 9e5)
    a[1, 77] = np.nan
    np.testing.assert_equal(f(a, -9e5), (np.nan, np.nan, np.nanmax(a), np.nanmin(a), np.nan))
    assert np.signbit(f(np.full_like(a, -0.0), -0.0)).all()
    assert is_threaded(f, a, 0.0) == (threads > 1)


@COUNTS
def test_float_sum_keeps_its_order(threads):
    f = minimlir.compile(reduction("f32", "%r = arith.addf %p, %q"), threads=threads).f
    a = rng.random((2, LARGE), np.float32)
    assert f(a, 0.0) == a.cumsum()[-1]


@COUNTS
def test_nested_loops_run_inline(threads):
    body = """
      scf.forall (%i) in (3) {
        %row = memref.subview %a[%i, 0] [1, 5000] [1, 1]
          : memref<3x5000xi64> to memref<5000xi64, strided<[1], offset: ?>>
        %any = memref.cast %row : memref<5000xi64, strided<[1], offset: ?>> to !row
        func.call @square(%any) : (!row) -> ()
      }
      return"""
    square = each("%y = arith.muli %x, %x : i64", name="square").replace("memref<?xi64>", "!row")
    alias = "!row = memref<?xi64, strided<[1], offset: ?>>\n"
    a = np.arange(15_000).reshape(3, -1)
    eager(alias + square + function("%a: memref<3x5000xi64>", body), threads)(a)
    np.testing.assert_array_equal(a.ravel(), np.arange(15_000) ** 2)


def on_every_thread(threads, action):
    """Has the pool run `action` once on each of its threads, which must all be there at once."""
    word = ctypes.c_int64
    task_type = ctypes.CFUNCTYPE(None, *[word] * 4)
    run = ctypes.CFUNCTYPE(word, task_type, word, word, ctypes.c_double, word)
    barrier, results = threading.Barrier(threads, timeout=60), []

    def task(*_):
        barrier.wait()
        results.append(action())

    run(runtime.find_symbol(PARALLEL_FOR, threads))(task_type(task), 0, threads, 1e9, threads)
    return results


def test_pool_runs_chunks_at_once():
    found = on_every_thread(5, threading.get_native_id)
    assert len({*found}) == 5
    assert threading.get_native_id() in found


@pytest.mark.skipif(sys.platform != "linux", reason="needs libm.so.6")
def test_workers_round_as_the_caller_does():
    libm = ctypes.CDLL("libm.so.6")
    on_every_thread(3, int)
    upward = 0x400000 if os.uname().machine == "aarch64" else 0x800
    assert libm.fesetround(upward) == 0
    try:
        modes = on_every_thread(3, libm.fegetround)
    finally:
        libm.fesetround(0)
    assert modes == [upward] * 3
    assert on_every_thread(3, libm.fegetround) == [0] * 3


@pytest.mark.parametrize("threads", [1, 2])
def test_compiled_loop_uses_that_many_stacks(threads):
    body = """
      %slot = memref.alloca() : memref<i8>
      %y = memref.extract_aligned_pointer_as_index %slot : memref<i8> -> index"""
    f, a = eager(each(body, "index"), threads), np.zeros(4 * LARGE, np.int64)
    for _ in range(2000):  # The caller does not wait for a worker that is slow to wake.
        f(a)
        if (stacks := 1 + np.count_nonzero(np.diff(np.unique(a)) > 1 << 16)) >= threads:
            break
    assert stacks == threads


@pytest.mark.skipif(sys.platform != "linux", reason="needs pthread_getattr_np")
def test_workers_have_the_stack_of_the_main_thread():
    libc = ctypes.CDLL(None)
    libc.pthread_self.restype = ctypes.c_void_p

    def stack_size():
        attributes, size = (ctypes.c_int64 * 16)(), ctypes.c_size_t()
        libc.pthread_getattr_np(ctypes.c_void_p(libc.pthread_self()), attributes)
        libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
        return size.value

    assert min(on_every_thread(3, stack_size)) >= min(stack_size(), 256 << 20)


def test_thread_count(monkeypatch):
    def count(threads):
        return ctypes.c_int64.from_address(runtime.find_symbol(THREAD_COUNT, threads)).value

    monkeypatch.setenv("MINIMLIR_THREADS", "7")
    assert (count(None), count(3), count(10**30)) == (7, 3, 256)
    monkeypatch.delenv("MINIMLIR_THREADS")
    assert 1 <= count(None) <= os.cpu_count()
    monkeypatch.setenv("MINIMLIR_THREADS", "0")
    with pytest.raises(minimlir.Error, match="MINIMLIR_THREADS must be an integer of at least 1"):
        minimlir.compile(SQUARE).f(np.arange(9))


def test_several_python_threads():
    f = minimlir.compile(SQUARE, threads=3).f

    def square(start):
        f(a := np.arange(start, start + LARGE))
        return np.array_equal(a, np.arange(start, start + LARGE) ** 2)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(square, range(100)))


@pytest.mark.posix("fork")
def test_fork_during_a_job_then_drop_the_library_and_exit():
    script = f"""
import gc, os, signal, sys, threading
import numpy as np, minimlir
sys.path.insert(0, {os.path.dirname(__file__)!r})
from test_threads import SQUARE, LARGE, on_every_thread

def check():
    f(a := np.arange(LARGE))
    assert (a == np.arange(LARGE) ** 2).all()

f = minimlir.compile(SQUARE, threads=3).f
check()
inside, leave = threading.Event(), threading.Event()
job = threading.Thread(target=on_every_thread, args=(2, lambda: (inside.set(), leave.wait())))
job.start()
inside.wait()
if not (child := os.fork()):
    signal.alarm(100)
    check()
    os._exit(len(set(on_every_thread(3, threading.get_native_id))))
leave.set()
job.join()
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
del f
gc.collect()
f = minimlir.compile(SQUARE, threads=3).f
check()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=200)


@COUNTS
def test_the_first_fault_is_raised_in_the_caller(threads):
    body = """
      %not_one = arith.cmpi ne, %x, %c1 : index
      cf.assert %not_one, "one"
      %not_two = arith.cmpi ne, %x, %c2 : index
      cf.assert %not_two, "two"
      %y = arith.addi %x, %c3 : index"""
    f = minimlir.compile(each(body, "index"), threads=threads).f
    for first in rng.integers(0, LARGE, 30):
        a = np.zeros(LARGE, np.int64)
        a[first:] = 1
        a[first] = 2
        with pytest.raises(minimlir.Error, match="assertion failed: two"):
            f(a)
        assert (a[:first] == 3).all()
    f(a := np.zeros(LARGE, np.int64))
    assert (a == 3).all()
    assert is_threaded(f, a) == (threads > 1)


def test_failed_allocation_in_a_worker():
    body = """
      %t = memref.alloc(%x) : memref<?xi8>
      %y = memref.extract_aligned_pointer_as_index %t : memref<?xi8> -> index
      memref.dealloc %t : memref<?xi8>"""
    f, a = eager(each(body, "index"), 5), np.ones(LARGE, np.int64)
    a[LARGE // 2 :] = 1 << 62
    with pytest.raises(minimlir.Error, match="out of memory"):
        f(a)
    f(a := np.ones(LARGE, np.int64))
    assert (a != 1).all()
