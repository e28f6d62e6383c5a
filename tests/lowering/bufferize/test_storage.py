"""Where tensors meet memory, the interpreter and each level of optimisation agree."""

import numpy as np
import pytest

import minimlir
from minimlir.comparison import compare_modules
from minimlir.interpreter import Machine
from minimlir.interpreter.tensor import buffer_of
from minimlir.interpreter.values import tabulate

LEVELS = [{"opt_level": 0}, {}, {"checked": True}]
SHARE = "%t = bufferization.to_tensor %m restrict writable : !m to !t"
PUT = "bufferization.materialize_in_destination"
M, X = [1, 2, 3, 4], [10, 20, 30, 40]
CASES = {  # The body, and then what %m and %r hold.
    "unused materialization": (
        f"{SHARE} %u = {PUT} %x in %t : (!t, !t) -> !t  %r = arith.addi %x, %x : !t",
        X,
        [20, 40, 60, 80],
    ),
    "old value is needed": (
        f"{SHARE} %u = {PUT} %x in %t : (!t, !t) -> !t  %r = arith.addi %u, %t : !t",
        X,
        [11, 22, 33, 44],
    ),
    "result is updated": (
        f"""{SHARE} %u = {PUT} %x in %t : (!t, !t) -> !t
        %r = linalg.add ins(%u, %u : !t, !t) outs(%u : !t) -> !t""",
        X,
        [20, 40, 60, 80],
    ),
    "computed in place": (
        f"""{SHARE} %a = linalg.add ins(%t, %x : !t, !t) outs(%t : !t) -> !t
        %r = {PUT} %a in %a : (!t, !t) -> !t""",
        [11, 22, 33, 44],
        [11, 22, 33, 44],
    ),
    "halves change places": (
        f"""{SHARE}
        %a = tensor.extract_slice %t[0] [2] [1] : !t to !h
        %b = tensor.extract_slice %t[2] [2] [1] : !t to !h
        %c = {PUT} %a in %b : (!h, !h) -> !h
        %d = {PUT} %b in %a : (!h, !h) -> !h
        %r = tensor.concat dim(0) %c, %d : (!h, !h) -> !t""",
        [3, 4, 1, 2],
        M,
    ),
    "in place, and then a store": (
        f"""{SHARE} %r = linalg.add ins(%t, %x : !t, !t) outs(%t : !t) -> !t
        {PUT} %r in writable %m : (!t, !m) -> ()
        memref.store %seven, %m[%c0] : !m""",
        [7, 22, 33, 44],
        [11, 22, 33, 44],
    ),
    "store under restrict": (
        "%r = bufferization.to_tensor %m restrict : !m to !t  memref.store %seven, %m[%c0] : !m",
        [7, 2, 3, 4],
        M,
    ),
    "stores in a loop": (
        """%t = bufferization.to_tensor %m restrict : !m to !t
        scf.for %i = %c0 to %c3 step %c1 {
          %j = arith.addi %i, %c1 : index
          %v = tensor.extract %t[%i] : !t
          memref.store %v, %m[%j] : !m
        }
        %r = tensor.cast %x : !t to !t""",
        [1, 1, 2, 3],
        X,
    ),
    "unranked buffer that changes": (
        """%u = memref.cast %m : !m to memref<*xi32>
        %t = bufferization.to_tensor %u : memref<*xi32> to tensor<*xi32>
        memref.store %seven, %m[%c0] : !m
        %r = tensor.cast %t : tensor<*xi32> to !t""",
        [7, 2, 3, 4],
        M,
    ),
    "returned memref is the argument": (
        """%same = func.call @identity(%m) : (!m) -> !m
        memref.store %seven, %same[%c0] : !m
        %r = bufferization.to_tensor %m : !m to !t""",
        [7, 2, 3, 4],
        [7, 2, 3, 4],
    ),
    "freed under restrict": (
        """%own = memref.alloc() : !m
        memref.copy %m, %own : !m to !m
        %r = bufferization.to_tensor %own restrict : !m to !t
        memref.dealloc %own : !m""",
        M,
        M,
    ),
    "tensors are deallocated": (
        """%k = func.call @constant() : () -> !t
        %a = arith.addi %k, %x : !t
        %own = memref.alloc() : !m
        memref.copy %m, %own : !m to !m
        %t = bufferization.to_tensor %own restrict : !m to !t
        %r = arith.addi %a, %t : !t
        bufferization.dealloc_tensor %k : !t
        bufferization.dealloc_tensor %x : !t
        bufferization.dealloc_tensor %a : !t
        bufferization.dealloc_tensor %t : !t""",
        M,
        [16, 28, 40, 52],
    ),
    "an empty tensor keeps its elements": (
        """%e = tensor.empty() : !t
        %before = tensor.extract %e[%c0] : !t
        %a = linalg.add ins(%x, %x : !t, !t) outs(%e : !t) -> !t
        %after = tensor.extract %e[%c0] : !t
        %same = arith.subi %before, %after : i32
        %r = tensor.insert %same into %a[%c0] : !t""",
        M,
        [0, 40, 60, 80],
    ),
    "an uninitialised element is no poison": (
        """%e = bufferization.alloc_tensor() : !t
        %a = arith.addi %x, %e : !t
        %r = arith.subi %a, %e : !t""",
        M,
        X,
    ),
}


def program(body):
    return minimlir.parse(f"""!t = tensor<4xi32>  !h = tensor<2xi32>  !m = memref<4xi32>
    func.func private @constant() -> !t {{
      %k = arith.constant dense<[5, 6, 7, 8]> : !t
      return %k : !t
    }}
    func.func private @identity(%m: !m) -> !m {{ return %m : !m }}
    func.func @f(%m: !m, %x: !t) -> !t {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %seven = arith.constant 7 : i32
      {body}
      return %r : !t
    }}""")


@pytest.mark.parametrize("case", CASES)
def test_levels_agree(case, capfd):
    body, *wanted = CASES[case]
    machine = Machine(module := program(body))
    m = buffer_of(np.array(M, object), machine.symbols["f"].function_type.inputs[0], machine)
    (r,) = machine.call("f", [m, np.array(X, object)])
    assert [tabulate(m.sizes, m.load).tolist(), r.tolist()] == wanted
    for options in LEVELS:
        r = minimlir.compile(module, **options).f(m := np.array(M, "i4"), np.array(X, "i4"))
        assert [m.tolist(), r.tolist()] == wanted, options
    assert not capfd.readouterr().err  # Checked mode warns of leaks there.
    minimlir.run_passes(after := module.clone(), "optimize")
    assert compare_modules(module, after, calls=3)


def test_a_materialization_in_place_copies_nothing():
    module = program(CASES["computed in place"][0])
    minimlir.run_passes(module, "one-shot-bufferize{bufferize-function-boundaries}")
    assert "memref.copy" not in str(module)


@pytest.mark.parametrize("options", LEVELS, ids=str)
def test_a_search_may_start_from_an_empty_tensor(options):
    """As in the gradient of a max-pool: the first step is taken whatever the comparison says."""
    module = minimlir.parse("""!x = tensor<8x2xf32>  !v = tensor<8xf32>  !i = tensor<8xi32>
    #row = affine_map<(i, k) -> (i)>
    func.func @f(%x: !x) -> !i {
      %none = arith.constant -1 : i32
      %best = tensor.empty() : !v
      %start = arith.constant dense<-1> : !i
      %r:2 = linalg.generic {indexing_maps = [affine_map<(i, k) -> (i, k)>, #row, #row],
          iterator_types = ["parallel", "reduction"]} ins(%x : !x) outs(%best, %start : !v, !i) {
      ^bb0(%v: f32, %b: f32, %i: i32):
        %more = arith.cmpf oge, %v, %b : f32
        %first = arith.cmpi eq, %i, %none : i32
        %take = arith.ori %more, %first : i1
        %k = linalg.index 1 : index
        %k32 = arith.index_cast %k : index to i32
        %at = arith.select %take, %k32, %i : i32
        %top = arith.select %take, %v, %b : f32
        linalg.yield %top, %at : f32, i32
      } -> (!v, !i)
      return %r#1 : !i
    }""")
    x = np.random.default_rng(0).standard_normal((8, 2)).astype("f4")
    assert minimlir.compile(module, **options).f(x).tolist() == x.argmax(1).tolist()
    assert Machine(module).call("f", [x.astype(object)])[0].tolist() == x.argmax(1).tolist()


def test_a_temporary_in_a_register_does_not_start_as_poison():
    text = """!m = memref<64xi32>
    func.func @f(%x: !m, %y: !m, %starts: i1) {
      %other = arith.constant 99 : i32
      %t = memref.alloc() : !m
      affine.for %i = 0 to 64 {
        %v = affine.load %x[%i] : !m
        %old = affine.load %t[%i] : !m
        %more = arith.cmpi sgt, %v, %old : i32
        %takes = arith.ori %more, %starts : i1
        %top = arith.select %takes, %v, %other : i32
        affine.store %top, %t[%i] : !m
      }
      affine.for %i = 0 to 64 {
        %v = affine.load %t[%i] : !m
        affine.store %v, %y[%i] : !m
      }
      memref.dealloc %t : !m
      return
    }"""
    x, y = np.arange(-32, 32, dtype="i4"), np.zeros(64, "i4")
    minimlir.compile(text).f(x, y, True)
    assert y.tolist() == x.tolist()
