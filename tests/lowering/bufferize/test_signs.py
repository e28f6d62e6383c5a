"""Each tensor op takes signed and unsigned elements, which no arith op does."""

import numpy as np
import pytest

import minimlir
from minimlir.comparison import compare_modules

PAD = "{ ^bb0(%k: index): tensor.yield %s : !e } : !t to !t"
CASES = {
    "bitcast": (
        "%a = tensor.bitcast %x : !t to tensor<4xf32> %r = tensor.bitcast %a : tensor<4xf32> to !t",
        lambda x: x,
    ),
    "arithmetic between casts": (
        """%a = builtin.unrealized_conversion_cast %x : !t to tensor<4xi32>
        %b = arith.addi %a, %a : tensor<4xi32>
        %r = builtin.unrealized_conversion_cast %b : tensor<4xi32> to !t""",
        lambda x: x + x,
    ),
    "splat": ("%r = tensor.splat %s : !t", lambda x: x[[1, 1, 1, 1]]),
    "from_elements": ("%r = tensor.from_elements %s, %s, %s, %s : !t", lambda x: x[[1, 1, 1, 1]]),
    "generate": (
        "%r = tensor.generate { ^bb0(%k: index): tensor.yield %s : !e } : !t",
        lambda x: x[[1, 1, 1, 1]],
    ),
    "pad": (f"%r = tensor.pad %x low[1] high[-1] {PAD}", lambda x: x[[1, 0, 1, 2]]),
    "insert into a splat": ("%r = tensor.insert %s into %k7[%c1] : !t", lambda x: [7, x[1], 7, 7]),
    "transpose of a splat": (
        """%a = linalg.transpose ins(%k7 : !t) outs(%x : !t) permutation = [0]
        %r = linalg.map ins(%a : !t) outs(%x : !t) (%in: !e, %old: !e) { linalg.yield %in : !e }""",
        lambda x: [7] * 4,
    ),
    "extract of a constant": (
        "%a = tensor.extract %k7[%c1] : !t %r = linalg.fill ins(%a : !e) outs(%x : !t) -> !t",
        lambda x: [7] * 4,
    ),
    "slices and concat": (
        """%a = tensor.extract_slice %x[1] [2] [2] : !t to !h
        %b = tensor.extract_slice %k7[0] [2] [1] : !t to !h
        %r = tensor.concat dim(0) %a, %b : (!h, !h) -> !t""",
        lambda x: [x[1], x[3], 7, 7],
    ),
    "reshapes": (
        """%a = tensor.expand_shape %x [[0, 1]] output_shape [2, 2] : !t into !q
        %e = tensor.empty() : !q
        %b = linalg.transpose ins(%a : !q) outs(%e : !q) permutation = [1, 0]
        %shape = arith.constant dense<4> : tensor<1xi32>
        %r = tensor.reshape %b(%shape) : (!q, tensor<1xi32>) -> !t""",
        lambda x: x[[0, 2, 1, 3]],
    ),
    "gather and scatter": (
        """%at = arith.constant dense<[[3], [0]]> : tensor<2x1xi32>
        %a = tensor.gather %x[%at] gather_dims([0]) : (!t, tensor<2x1xi32>) -> !h
        %r = tensor.scatter %a into %k7[%at] scatter_dims([0]) unique
          : (!h, !t, tensor<2x1xi32>) -> !t""",
        lambda x: [x[0], 7, 7, x[3]],
    ),
    "copy": ("%r = linalg.copy ins(%x : !t) outs(%k7 : !t) -> !t", lambda x: x),
}


@pytest.mark.parametrize(("element", "level"), [("ui32", 0), ("ui32", 3), ("si32", 3)])
@pytest.mark.parametrize("case", CASES)
def test_ops_take_elements_with_a_sign(case, element, level):
    body, wanted = CASES[case]
    module = minimlir.parse(f"""
    !e = {element}  !t = tensor<4x!e>  !h = tensor<2x!e>  !q = tensor<2x2x!e>
    func.func @f(%x: !t) -> !t {{
      %c1 = arith.constant 1 : index
      %k7 = arith.constant dense<7> : !t
      %s = tensor.extract %x[%c1] : !t
      {body}
      return %r : !t
    }}""")
    x = np.array([1, 0x8000_0005, 3, 0xC000_0000], "u4").view("u4" if element == "ui32" else "i4")
    assert minimlir.compile(module, opt_level=level).f(x).tolist() == [*wanted(x)]
    minimlir.run_passes(after := module.clone(), "optimize")
    assert compare_modules(module, minimlir.parse(str(after)), calls=2)
