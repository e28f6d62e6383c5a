"""A signal's exception ends any loop, and no callback swallows it."""

import gc
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minimlir

TEXT = """
func.func private @external()
func.func private @tree(%depth: index, %x: memref<?xf64>) {
  %one = arith.constant 1 : index  %more = arith.cmpi sgt, %depth, %one : index
  %less = arith.subi %depth, %one : index
  scf.if %more {
    func.call @tree(%less, %x) : (index, memref<?xf64>) -> ()
    func.call @tree(%less, %x) : (index, memref<?xf64>) -> ()
  }
  return
}
func.func @f(%n: index, %x: memref<?xf64>) {
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c60 = arith.constant 60 : index
  %go = arith.cmpi sgt, %n, %c60 : index
  BODY
  return
}"""
WORK = """%v = memref.load %x[%j] : memref<?xf64>  %w = math.cos %v : f64
  memref.store %w, %x[%j] : memref<?xf64>"""
FIRST = WORK.replace("%j", "%c0")
LOOPS = {
    "for": f"affine.for %i = 0 to %n {{ {FIRST} }}",
    "any step": f"""%step = memref.dim %x, %c0 : memref<?xf64>
      scf.for %i = %c0 to %n step %step {{ {FIRST} }}""",
    "while": f"scf.while : () -> () {{ scf.condition(%go) }} do {{ {FIRST} scf.yield }}",
    "branch": f"cf.br ^again  ^again: {FIRST} cf.cond_br %go, ^again, ^end  ^end:",
    "recursion": """%depth = arith.minsi %n, %c60 : index
      func.call @tree(%depth, %x) : (index, memref<?xf64>) -> ()""",
    "threads": f"scf.forall (%j) in (64) {{ scf.for %i = %c0 to %n step %c1 {{ {WORK} }} }}",
    "table": f"""affine.for %i = 0 to %n {{
      %t = memref.alloc() : memref<f64>  {FIRST}  memref.dealloc %t : memref<f64> }}""",
    "rows": f"""%size = memref.dim %x, %c0 : memref<?xf64>
      affine.for %i = 0 to %n {{ affine.for %j = 0 to %size {{ {WORK} }} }}""",
    "the last thread": f"""scf.forall (%j) in (64) {{
      %is_last = arith.cmpi eq, %j, %c60 : index  %end = arith.select %is_last, %n, %c60 : index
      scf.for %i = %c0 to %end step %c1 {{ {WORK} }} }}""",
}
CALLING = {
    "print": "affine.for %i = 0 to %n { vector.print %i : index }",
    "external": "affine.for %i = 0 to %n { func.call @external() : () -> () }",
}


def assert_stops(body, times, **options):
    text = TEXT.replace("BODY", body)
    f, x = minimlir.compile(text, externals={"external": int}, **options).f, np.ones(64)
    f(2, x)
    gc.collect()  # Or another test's finalizer could swallow the interrupt.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for _ in range(times):
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.03, signal.raise_signal, [signal.SIGINT]).start()
                f(2**62, x)
            f(2, x)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("options", [{"opt_level": 0}, {}, {"checked": True}], ids=str)
@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_stops(loop, options):
    assert_stops(LOOPS[loop], 1, threads=2, **options)


@pytest.mark.parametrize("checked", [False, True])
@pytest.mark.posix("interval timers")
def test_no_interrupt_is_lost_or_leaves_a_lock_held(checked):
    text = """func.func @f(%n: index) -> memref<?xi8> {
      %m = memref.alloc(%n) : memref<?xi8>  return %m : memref<?xi8> }"""
    f, raised, caught = minimlir.compile(text, checked=checked).f, [], 0

    def interrupt(*_):
        raised.append(None)
        raise KeyboardInterrupt

    f(1)
    gc.collect()
    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        for n in range(600):
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-6 * (1 + n))
                while len(raised) == caught:
                    f(n), minimlir.parse(f"func.func private @g(memref<{n}xi8>)")
            except KeyboardInterrupt:
                caught += 1
            assert caught == len(raised)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: minimlir.compile(text, checked=True).f(3)).result(60).size == 3


@pytest.mark.parametrize("loop", CALLING)
def test_a_loop_stops_when_it_calls_python(loop):
    assert_stops(CALLING[loop], 20)


@pytest.mark.parametrize("start", [0, -4_000_000, 2**31 - 9_000_003])
def test_a_loop_that_runs_in_strips_misses_no_iteration(start):
    text = """func.func @f(%lower: i32, %upper: i32) -> i32 {
      %zero = arith.constant 0 : i32  %step = arith.constant 3 : i32
      %r = scf.for %i = %lower to %upper step %step iter_args(%s = %zero) -> i32 : i32 {
        %t = arith.addi %s, %i : i32  scf.yield %t : i32
      }
      return %r : i32 }"""
    expected = np.arange(start, start + 9_000_001, 3).sum().astype("i4")
    assert minimlir.compile(text).f(start, start + 9_000_001) == expected
