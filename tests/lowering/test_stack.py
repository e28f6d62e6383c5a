"""Stack memory is given back, and checked mode knows where it and constant memory end."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minimlir
from minimlir.jit.runtime import system

CONSTANTS = """%c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index"""
SCRATCH = """%t = memref.alloca(%k) : !row  memref.copy %x, %t : !row to !row
  %j = arith.remui %i, %k : index  %v = memref.load %t[%j] : !row
  memref.store %v, %y[%i] : !row"""
LOOPS = [
    "scf.for %i = %c0 to %n step %c1 { BODY }",
    "affine.for %i = 0 to %n { memref.alloca_scope { BODY } }",
    "scf.parallel (%i) = (%c0) to (%n) step (%c1) { BODY }",
    "scf.forall (%i) in (%n) { BODY }",
    "affine.parallel (%i) = (0) to (symbol(%n)) { BODY }",
    """%end = scf.while (%h = %c0) : (index) -> index {
      %more = arith.cmpi slt, %h, %n : index  scf.condition(%more) %h : index
    } do { ^body(%i: index):
      scf.for %once = %c0 to %c1 step %c1 { BODY }
      %next = arith.addi %i, %c1 : index  scf.yield %next : index }""",
    """cf.br ^body(%c0 : index)
    ^body(%i: index): BODY
      %next = arith.addi %i, %c1 : index  %more = arith.cmpi slt, %next, %n : index
      cf.cond_br %more, ^body(%next : index), ^end
    ^end:""",
]

QUARTER = min(system.stack()[1], 8 << 20) // 16
"""So many floats fill a quarter of the stack."""


def function(signature, body, head="", **options):
    text = f"!row = memref<?xf32>\n{head}\nfunc.func @f{signature} {{\n{CONSTANTS}\n{body}\n}}"
    return minimlir.compile(text, **options).f


@pytest.mark.parametrize("options", [{"opt_level": 0}, {"threads": 2}, {"checked": True}], ids=str)
@pytest.mark.parametrize("loop", LOOPS)
def test_an_iteration_gives_its_stack_back(loop, options):
    body = loop.replace("BODY", SCRATCH) + " return"
    f = function("(%n: index, %k: index, %x: !row, %y: !row)", body, **options)
    x, y = np.arange(1000, dtype="f4"), np.zeros(10_000, "f4")
    f(len(y), len(x), x, y)
    np.testing.assert_array_equal(y, np.tile(x, 10))


@pytest.mark.parametrize("checked", [False, True])
def test_an_alloca_that_is_yielded_lasts(checked):
    body = """%last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %x) -> !row {
        %new = memref.alloca(%n) : !row
        memref.store %z, %new[%c0] : !row
        %v = memref.load %old[%c0] : !row  %w = arith.addf %v, %v : f32
        memref.store %w, %new[%c0] : !row
        scf.yield %new : !row
      }
      %r = memref.load %last[%c0] : !row  return %r : f32"""
    f = function("(%n: index, %z: f32, %x: !row) -> f32", body, opt_level=0, checked=checked)
    assert f(5, 0, np.ones(1, "f4")) == 32


def test_loops_that_are_folded_away_do_not_add_up():
    once = f"scf.for %i = %c0 to %c1 step %c1 {{ {SCRATCH} }}\n"
    x, y = np.arange(QUARTER, dtype="f4") + 1, np.zeros(2, "f4")
    function("(%k: index, %x: !row, %y: !row)", once * 8 + "return", threads=1)(len(x), x, y)
    assert y[0] == 1


@pytest.mark.parametrize("opt_level", [0, 3])
def test_an_overflow_raises_in_default_mode_too(opt_level):
    head = """func.func private @deep(%n: index) -> index {
      %c1 = arith.constant 1 : index  %is_last = arith.cmpi eq, %n, %c1 : index
      %r = scf.if %is_last -> index { scf.yield %n : index } else {
        %m = arith.subi %n, %c1 : index
        %below = func.call @deep(%m) : (index) -> index // here
        %q = arith.divui %n, %below : index  %r = arith.addi %q, %c1 : index  scf.yield %r : index }
      return %r : index }"""
    body = "%r = call @deep(%n) : (index) -> index  return %r : index"
    recursive = function("(%n: index) -> index", body, head, opt_level=opt_level)
    signature = "(%i: index, %k: index, %x: !row, %y: !row)"
    large = function(signature, SCRATCH + " return", opt_level=opt_level)
    x = np.zeros(1 << 28, "f4")
    with pytest.raises(minimlir.Error, match=r"stack overflow: calls nest.*\n.*// here"):
        recursive(2**32)
    with pytest.raises(minimlir.Error, match="stack overflow: the alloca does not fit"):
        large(0, len(x), x, x[:1].copy())
    assert recursive(3) == 2


def test_calls_in_a_row_do_not_add_up():
    head = f"func.func private @g(%i: index, %k: index, %x: !row, %y: !row) {{ {SCRATCH} return }}"
    call = "func.call @g(%c1, %k, %x, %y) : (index, index, !row, !row) -> ()\n"
    x, y = np.arange(QUARTER, dtype="f4"), np.zeros(2, "f4")
    function("(%k: index, %x: !row, %y: !row)", call * 8 + "return", head, threads=1)(len(x), x, y)
    assert y[1] == 1


RECURSIVE = """func.func private @down(%n: index) {
  %one = arith.constant 1 : index  %more = arith.cmpi ne, %n, %one : index
  scf.if %more {
    %m = arith.subi %n, %one : index
    func.call @down(%m) : (index) -> () // here
  }
  return
}"""
OVERFLOWS = {
    "large": ("", "%t = memref.alloca(%n) : !row // here"),
    "wrapping": ("", "%t = memref.alloca(%n, %n) : memref<?x?xf32> // here"),
    "passed on": (
        "func.func private @g(%t: !row) { return }",
        "%t = memref.alloca(%n) : !row // here\n func.call @g(%t) : (!row) -> ()",
    ),
    "fixed": (
        "",
        """%many = arith.cmpi sgt, %n, %c100 : index
        scf.if %many { memref.alloca_scope {
          %t = memref.alloca() : memref<500000000xindex> // here
          memref.store %n, %t[%c1] : memref<500000000xindex>
        } }""",
    ),
    "many": (
        "",
        """%first = memref.alloca(%c1) : !row
        %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> !row {
          %t = memref.alloca(%c100) : !row // here
          scf.yield %t : !row
        }""",
    ),
    "recursion": (RECURSIVE, "func.call @down(%n) : (index) -> ()"),
}


@pytest.mark.parametrize("opt_level", [0, 3])
@pytest.mark.parametrize("case", OVERFLOWS)
def test_a_stack_overflow_is_reported_on_any_thread(case, opt_level):
    head, body = OVERFLOWS[case]
    f = function("(%n: index)", f"{body}\nreturn", head, checked=True, opt_level=opt_level)

    def overflow():
        with pytest.raises(minimlir.Error, match=r"stack overflow.*\n.*// here"):
            f(2**32)
        f(10)

    overflow()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(overflow).result()


@pytest.mark.parametrize(
    "store",
    [
        "memref.store %v, %m[%c0] : !row",
        "%old = memref.atomic_rmw addf %v, %m[%c0] : (f32, !row) -> f32",
        "memref.copy %x, %m : !row to !row",
        "linalg.fill ins(%v : f32) outs(%m : !row)",
        """%w = vector.broadcast %v : f32 to vector<2xf32>
        vector.transfer_write %w, %m[%c0] : vector<2xf32>, !row""",
    ],
)
def test_a_store_to_a_constant_is_reported(store):
    head = f"""memref.global constant @g : memref<4xf32> = dense<1.0>
      func.func @write(%m: !row, %x: !row, %v: f32) {{ {CONSTANTS}
        {store} // here
        return }}"""
    body = """%g = memref.get_global @g : memref<4xf32>
      %view = memref.cast %g : memref<4xf32> to !row
      %m = arith.select %constant, %view, %x : !row
      func.call @write(%m, %x, %v) : (!row, !row, f32) -> ()  return"""
    f = function("(%constant: i1, %x: !row, %v: f32)", body, head, checked=True)
    f(False, np.ones(4, "f4"), 2)
    with pytest.raises(minimlir.Error, match=r"store to a constant global\n.*// here"):
        f(True, np.ones(4, "f4"), 2)


@pytest.mark.parametrize("op", ["extract %w[1, %n] : f32 from", "insert %v, %w[1, %n] : f32 into"])
def test_a_position_in_a_vector_is_checked(op):
    body = f"""%w = vector.broadcast %v : f32 to vector<2x4xf32>
      %r = vector.{op} vector<2x4xf32>  return"""
    f = function("(%v: f32, %n: index)", body, checked=True)
    f(1, 3)
    for position in -1, 4:
        with pytest.raises(minimlir.Error, match=f"position {position} is out of bounds for dim"):
            f(1, position)


def test_neighbours_are_told_apart():
    sizes = [16, 0, 16, 16]
    head = """func.func @first(%m: !row, %read: i1) -> f32 {
      %r = memref.reinterpret_cast %m to offset: [0], sizes: [], strides: [] : !row to memref<f32>
      %v = scf.if %read -> f32 { %v = memref.load %r[] : memref<f32>  scf.yield %v : f32 }
        else { %v = arith.constant 0.0 : f32  scf.yield %v : f32 }
      return %v : f32 }\n"""
    body = "%s0 = arith.constant 0.0 : f32\n"
    for k, size in enumerate(sizes):
        type = f"memref<{size}xf32>"
        head += f'memref.global "private" constant @g{k} : {type} = dense<{k}.0>\n'
        body += f"""%g{k} = memref.get_global @g{k} : {type}
          %m{k} = memref.cast %g{k} : {type} to !row  %r{k} = arith.constant {int(size > 0)} : i1
          %v{k} = call @first(%m{k}, %r{k}) : (!row, i1) -> f32
          %s{k + 1} = arith.addf %s{k}, %v{k} : f32\n"""
    assert function("() -> f32", body + "return %s4 : f32", head, checked=True)() == 5


def test_a_private_global_without_a_value_is_a_variable():
    body = """%g = memref.get_global @g : memref<i32>  %old = memref.load %g[] : memref<i32>
      memref.store %v, %g[] : memref<i32>  return %old : i32"""
    f = function("(%v: i32) -> i32", body, 'memref.global "private" @g : memref<i32>')
    f(7)
    assert f(8) == 7
