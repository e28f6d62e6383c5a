"""Under default settings, a mistake in a call raises an error that says where it is."""

import numpy as np
import pytest

import minimlir

HEAD = """!v = tensor<?xf32>  !m = tensor<?x?xf32>  !b = memref<?xf32>
!s = memref<?xf32, strided<[1], offset: ?>>
#window = affine_map<(i, k) -> (i - k + 2)>  #k = affine_map<(i, k) -> (k)>
#i = affine_map<(i, k) -> (i)>
"""
MISTAKES = {  # The arguments, the op, good and bad sizes, and the message.
    "add": (
        "%a: !v, %b: !v",
        "%r = linalg.add ins(%a, %b : !v, !v) outs(%a : !v) -> !v",
        ([8, 8], [8, 2]),
        "operand #1 has size 2, but dimension 0 of operand #0 has size 8",
    ),
    "arith": ("%a: !v, %b: !v", "%r = arith.addf %a, %b : !v", ([8, 8], [2, 8]), "size 8, but.* 2"),
    "product": (
        "%a: !m, %b: !m, %c: !m",
        "%r = linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m) -> !m",
        ([(2, 3), (3, 4), (2, 4)], [(2, 3), (5, 4), (2, 4)]),
        "has size 5, but dimension 1 of operand #0 has size 3",
    ),
    "convolution": (
        "%a: !b, %b: !b, %c: !b",
        "linalg.conv_1d ins(%a, %b : !b, !b) outs(%c : !b)",
        ([6, 3, 4], [5, 3, 4]),
        "index 5 is out of bounds for dimension 0 of operand #0, which has size 5",
    ),
    "reversed window": (
        "%a: !b, %b: !b, %c: !b",
        """linalg.generic {indexing_maps = [#window, #k, #i], \
        iterator_types = ["parallel", "reduction"]} ins(%a, %b : !b, !b) outs(%c : !b) { \
        ^bb0(%x: f32, %y: f32, %z: f32): linalg.yield %x : f32 }""",
        ([6, 3, 4], [9, 4, 4]),
        "index -1 is out of bounds",
    ),
    "copy": ("%a: !b, %b: !b", "memref.copy %a, %b : !b to !b", ([3, 3], [3, 4]), "3 in the.* 4"),
    "softmax": (
        "%a: !v, %b: !v",
        "%r = linalg.softmax dimension(0) ins(%a : !v) outs(%b : !v) -> !v",
        ([3, 3], [3, 4]),
        "size 4, but.* 3",
    ),
    "concat": (
        "%a: !m, %b: !m",
        "%r = tensor.concat dim(0) %a, %b : (!m, !m) -> !m",
        ([(1, 3), (2, 3)], [(1, 3), (2, 4)]),
        "input #1 has size 4, but #0 has size 3",
    ),
    "cast": ("%a: !v", "%r = tensor.cast %a : !v to tensor<4xf32>", ([4], [3]), "size 3, not 4"),
    "memref cast": ("%a: !b", "%r = memref.cast %a : !b to memref<4xf32>", ([4], [3]), "3, not 4"),
    "expand": (
        "%a: !v",
        "%r = tensor.expand_shape %a [[0, 1]] output_shape [%c2, 3] : !v into tensor<?x3xf32>",
        ([6], [5]),
        "has size 5, but is split into 6",
    ),
    "reshape": (
        "%a: !v",
        "%s = tensor.from_elements %c2, %c2 : tensor<2xindex> \
        %r = tensor.reshape %a(%s) : (!v, tensor<2xindex>) -> !m",
        ([4], [5]),
        "cannot reshape 5 elements into 4",
    ),
    "insert": (
        "%a: !v, %b: !v",
        "%r = tensor.insert_slice %a into %b[1] [%c2] [1] : !v into !v",
        ([2, 3], [3, 3]),
        "does not fit: dimension 0 has size 3, not 2",
    ),
    "slice": (
        "%a: !v",
        "%r = tensor.extract_slice %a[1] [%c2] [1] : !v to !v",
        ([3], [2]),
        "last index 2 is out of bounds for dimension 0 of size 2",
    ),
    "subview": (
        "%a: !b, %b: !b",
        "%r = memref.subview %a[%c2] [%c2] [1] : !b to !s  memref.copy %b, %r : !b to !s",
        ([4, 2], [3, 2]),
        "last index 3 is out of bounds for dimension 0 of size 3",
    ),
    "pack": (
        "%a: !v, %b: tensor<?x2xf32>",
        "%r = linalg.pack %a inner_dims_pos = [0] inner_tiles = [2] into %b \
        : !v -> tensor<?x2xf32>",
        ([4, (2, 2)], [4, (3, 2)]),
        "packed tensor, dimension 0 has size 3, not 2",
    ),
    "materialize": (
        "%a: !v, %b: !b",
        "bufferization.materialize_in_destination %a in writable %b : (!v, !b) -> ()",
        ([4, 4], [4, 3]),
        "size 3, but.* 4",
    ),
}


@pytest.mark.parametrize("options", [{"opt_level": 0}, {}, {"checked": True}], ids=str)
@pytest.mark.parametrize("case", MISTAKES)
def test_sizes_that_disagree(case, options):
    arguments, op, sizes, message = MISTAKES[case]
    text = f"""{HEAD} func.func @f({arguments}) {{ %c2 = arith.constant 2 : index
      {op} // here
      return }}"""
    f = minimlir.compile(text, **options).f
    good, bad = ([np.ones(shape, "f4") for shape in each] for each in sizes)
    if "checked" in options and case == "reversed window":
        message = "index -1 is out"
    elif "checked" in options and case == "convolution":
        message = "index 5 is out"
    for _ in range(2):  # The second round goes through the dispatcher.
        f(*good)
        with pytest.raises(minimlir.Error, match=rf":6:\d+: error: .*{message}"):
            f(*bad)


TILED = (
    HEAD
    + """func.func @f(%n: index, %a: !b, %b: !b) {
  %c0 = arith.constant 0 : index  %c64 = arith.constant 64 : index
  scf.for %i = %c0 to %n step %c64 {
    %size = affine.min affine_map<(i)[n] -> (64, n - i)>(%i)[%n]
    %x = memref.subview %a[%i] [%size] [1] : !b to !s
    %y = memref.subview %b[%i] [%size] [1] : !b to !s
    linalg.add ins(%x, %x : !s, !s) outs(%y : !s)
  }
  return
}"""
)


def test_guards_leave_a_loop_and_hinder_nothing():
    f = minimlir.compile(TILED, threads=2).f
    a, b = np.ones(200, "f4"), np.zeros(200, "f4")
    with pytest.raises(minimlir.Error, match=r"index 199 is out of bounds.* of size 199"):
        f(200, a, b[:-1])
    assert not b.any()
    f(0, a[:0], b[:0])
    f(200, a, b)
    assert (b == 2).all()
    found = f.inspect(200, a, b)
    assert any("several threads" in remark for remark in found.remarks)
    minimlir.parse(found.mlir)


def test_guards_do_not_keep_nests_from_fusing():
    text = f"""{HEAD} func.func @f(%a: !b, %b: !b, %c: !b) {{
      linalg.add ins(%a, %a : !b, !b) outs(%a : !b)
      linalg.mul ins(%a, %b : !b, !b) outs(%c : !b)
      return }}"""
    remarks = minimlir.compile(text).f.inspect(*np.ones((3, 9), "f4")).remarks
    assert any("fused" in remark for remark in remarks)


def test_a_guard_does_not_overtake_what_protects_it():
    text = f"""{HEAD} func.func @f(%n: index, %ok: i1, %a: !b, %b: !b) {{
      affine.for %i = 0 to %n {{ scf.if %ok {{ memref.copy %a, %b : !b to !b }} }}
      cf.assert %ok, "not {{ok}}"
      memref.copy %a, %b : !b to !b
      return }}"""
    with pytest.raises(minimlir.Error, match=r"assertion failed: not \{ok}"):
        minimlir.compile(text).f(3, False, np.ones(2, "f4"), np.ones(3, "f4"))


@pytest.mark.parametrize("opt_level", [0, 3])
@pytest.mark.parametrize(
    "op", ["divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi"]
)
def test_a_division_with_no_quotient(op, opt_level):
    text = f"""func.func @f(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {{
      %q = arith.{op} %a, %b : tensor<?xi32>
      return %q : tensor<?xi32> }}"""
    f = minimlir.compile(text, opt_level, threads=2).f
    for size in 3, 300_001:
        a, b = np.full(size, 6, "i4"), np.full(size, 3, "i4")
        assert (f(a, b) == (0 if "rem" in op else 2)).all()
        b[-1] = 0
        with pytest.raises(minimlir.Error, match=r":2:\d+: error: integer division by zero"):
            f(a, b)
    if op.endswith("si"):
        with pytest.raises(minimlir.Error, match="by -1 overflows"):
            f(np.int32([-(2**31)]), np.int32([-1]))


def test_a_step_that_is_not_positive():
    text = """func.func @f(%n: index, %step: index, %x: memref<?xindex>) {
      %c0 = arith.constant 0 : index
      scf.for %i = %c0 to %n step %step { memref.store %i, %x[%i] : memref<?xindex> }
      return }"""
    f, x = minimlir.compile(text).f, np.zeros(4, np.int64)
    f(0, 0, x)
    with pytest.raises(minimlir.Error, match="loop step -1 is not positive"):
        f(4, -1, x)


@pytest.mark.parametrize("opt_level", [0, 3])
@pytest.mark.parametrize("writer", ["argument", "global", "callable"])
def test_a_tensor_keeps_its_value_while_its_memory_is_written(writer, opt_level):
    write = {
        "argument": "linalg.fill ins(%zero : f32) outs(%out : !m)",
        "global": "%g = memref.get_global @g : !m  linalg.fill ins(%zero : f32) outs(%g : !m)",
        "callable": "call @clear() : () -> ()",
    }[writer]
    text = f"""!t = tensor<4xf32>  !m = memref<4xf32>
    memref.global @g : !m = dense<0.0>
    func.func private @clear()
    func.func @get() -> !m {{ %g = memref.get_global @g : !m  return %g : !m }}
    func.func @f(%x: !t, %out: !m) -> f32 {{
      %zero = arith.constant 0.0 : f32  %c1 = arith.constant 1 : index
      {write}
      %r = tensor.extract %x[%c1] : !t  return %r : f32 }}"""
    library = minimlir.compile(text, opt_level, externals={"clear": lambda: x.fill(0)})
    x, other = library.get() if writer == "global" else np.ones(4, "f4"), np.ones(4, "f4")
    library.f(other.copy(), other)
    for _ in range(2):
        x[:] = 5
        assert library.f(x, x if writer == "argument" else other) == 5
        assert not x.any()
