"""Memory lasts while Python or a global can reach it, and a failed call leaves none behind."""

import gc
import weakref

import numpy as np
import pytest
from memory_use import MANY, allocated

import minimlir

MODES = pytest.mark.parametrize("options", [{"opt_level": 0}, {}, {"checked": True}], ids=str)
FAILURES = {
    "assertion": 'cf.assert %ok, "no"',
    "division": "%d = arith.extui %ok : i1 to i8  %q = arith.divui %d, %d : i8\n"
    "linalg.fill ins(%q : i8) outs(%m : !b)",
    "callable": "call @use(%m) : (!b) -> ()",
    "thread": """scf.forall (%i) in (64) {
      %own = memref.alloc(%n) : !b  memref.copy %m, %own : !b to !b
      cf.assert %ok, "no"
      %v = memref.load %own[%i] : !b  memref.store %v, %x[%i] : !b  memref.dealloc %own : !b }""",
}


@MODES
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_call_frees_what_it_allocated(failure, options):
    text = f"""!b = memref<?xi8>
    func.func private @use(!b)
    func.func @f(%x: !b, %n: index, %ok: i1) -> !b {{
      %m = memref.alloc(%n) : !b  memref.copy %x, %m : !b to !b
      {FAILURES[failure]}
      return %m : !b }}"""
    f = minimlir.compile(text, threads=2, externals={"use": lambda _: 1 / 0}, **options).f
    x, before = np.ones(MANY, "i1"), 0
    for _ in range(5):
        with pytest.raises((minimlir.Error, ZeroDivisionError)):
            f(x, MANY, False)
        before = before or allocated()
    assert allocated() - before < MANY


KEPT = {
    "heap": "%m = memref.alloc() : !m  memref.copy %x, %m : !m to !m",
    "stack": "%m = memref.alloca() : !m  memref.copy %x, %m : !m to !m",
    "argument": "%m = memref.cast %x : !m to !m",
    "global": "%m = memref.get_global @g : !m  memref.copy %x, %m : !m to !m",
}


@MODES
@pytest.mark.parametrize("place", KEPT)
def test_an_array_that_a_callable_keeps_stays_valid(place, options):
    text = f"""!m = memref<1000xi64>
    memref.global @g : !m = dense<0>
    func.func private @keep(!m, !m)
    func.func @f(%x: !m) -> i64 {{
      {KEPT[place]}
      call @keep(%m, %m) : (!m, !m) -> ()
      %first = affine.load %m[0] : !m
      {"memref.dealloc %m : !m" * (place == "heap")}
      %t = memref.alloc() : !m  linalg.fill ins(%first : i64) outs(%t : !m)
      call @keep(%t, %t) : (!m, !m) -> ()  memref.dealloc %t : !m
      return %first : i64 }}"""
    kept = []

    def keep(array, same):
        array[0] = -7
        assert same[0] == -7
        kept.append(array[1:])

    assert minimlir.compile(text, externals={"keep": keep}, **options).f(np.arange(1000)) == -7
    gc.collect()
    litter = [np.full(1000, 9) for _ in range(50)]
    assert kept[0].tolist() == [*range(1, 1000)] and litter


def test_a_tensor_that_a_callable_keeps_is_a_value():
    text = """func.func private @log(tensor<2xi64> {bufferization.access = "read"})
    func.func @f(%x: tensor<2xi64>) {
      %r = affine.for %i = 0 to 3 iter_args(%t = %x) -> tensor<2xi64> {
        %u = arith.addi %t, %x : tensor<2xi64>
        func.call @log(%u) : (tensor<2xi64>) -> ()  affine.yield %u : tensor<2xi64> }
      return }"""
    kept = []
    minimlir.compile(text, externals={"log": kept.append}).f(np.int64([1, 2]))
    assert np.array(kept).tolist() == [[2, 4], [3, 6], [4, 8]]


def test_only_a_constant_arrives_read_only():
    text = """memref.global constant @k : memref<2xi8> = dense<1>
    memref.global @v : memref<2xi8> = dense<1>
    func.func private @see(memref<2xi8>)
    func.func @f() {
      %k = memref.get_global @k : memref<2xi8>  call @see(%k) : (memref<2xi8>) -> ()
      %v = memref.get_global @v : memref<2xi8>  call @see(%v) : (memref<2xi8>) -> ()
      return }"""
    seen = []
    minimlir.compile(text, externals={"see": lambda x: seen.append(x.flags.writeable)}).f()
    assert seen == [False, True]


SLOT = """!b = memref<?xi8>  !slot = memref<!b>
memref.global "private" @slot : !slot = uninitialized
func.func @get() -> !b {
  %slot = memref.get_global @slot : !slot  %x = memref.load %slot[] : !slot  return %x : !b }
func.func @put(%x: !b) {
  %slot = memref.get_global @slot : !slot  memref.store %x, %slot[] : !slot  return }
func.func @put_copy(%x: !b, %n: index, %ok: i1) -> !b {
  %y = memref.alloc(%n) : !b  memref.copy %x, %y : !b to !b
  call @put(%y) : (!b) -> ()
  cf.assert %ok, "no"
  return %y : !b }
func.func @release() {
  %x = call @get() : () -> !b  memref.dealloc %x : !b  return }"""


@MODES
def test_a_global_keeps_an_argument_until_it_is_overwritten(options):
    library, x = minimlir.compile(SLOT, **options), np.arange(9, dtype="i1")
    alive = weakref.ref(x)
    library.put(x)
    del x
    view = library.get()
    assert view.sum() == 36
    library.put(np.zeros(1, "i1"))
    assert alive() is not None
    del view
    gc.collect()
    assert alive() is None


@MODES
def test_a_global_keeps_its_buffer_and_no_other(options):
    library, x = minimlir.compile(SLOT, **options), np.ones(MANY, "i1")
    first = library.put_copy(x, MANY, True)
    with pytest.raises(minimlir.Error):
        library.put_copy(x * 2, MANY, False)
    assert library.get()[-1] == 2
    before = allocated()
    for _ in range(4):
        library.put_copy(x, MANY, True)
    assert allocated() - before < MANY
    last = library.get()
    library.release()
    litter = [np.zeros(MANY, "i1") + 5 for _ in range(3)]
    assert first[-1] == last[-1] == 1 and litter
