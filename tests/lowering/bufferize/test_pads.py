"""A pad with negative widths crops, in the interpreter and at each level of optimisation."""

import itertools

import numpy as np
import pytest

import minimlir
from minimlir.comparison import compare_modules
from minimlir.interpreter import Machine

BORDERS = {
    "uniform": ("%x = arith.constant -1 : i32", lambda j: -1),
    "indexed": ("%x = arith.index_cast %j : index to i32", lambda j: j),
}


def padded(row, low, high, border):
    size = low + len(row) + high
    return [row[j - low] if 0 <= j - low < len(row) else border(j) for j in range(size)]


def function(name, low, high, body, old="?", new="?"):
    return f"""
    func.func @{name}(%t: tensor<2x{old}xi32>, %low: index, %high: index) -> tensor<2x{new}xi32> {{
      %doubled = arith.addi %t, %t : tensor<2x{old}xi32>
      %r = tensor.pad %doubled low[0, {low}] high[0, {high}] {{
      ^bb0(%i: index, %j: index):
        {body}
        tensor.yield %x : i32
      }} : tensor<2x{old}xi32> to tensor<2x{new}xi32>
      return %r : tensor<2x{new}xi32>
    }}"""


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("options", [{"opt_level": 0}, {}, {"checked": True}], ids=str)
def test_dynamic_widths(border, options):
    body, element = BORDERS[border]
    module = minimlir.parse(function("f", "%low", "%high", body))
    f = minimlir.compile(module, **options).f
    for size, low, high in itertools.product([0, 1, 3], range(-5, 6), range(-5, 6)):
        if low + size + high >= 0:
            x = np.arange(10, 10 + 2 * size, dtype=np.int32).reshape(2, size)
            wanted = [padded(row, low, high, element) for row in (2 * x).tolist()]
            assert f(x, low, high).tolist() == wanted
            assert Machine(module).call("f", [x.astype(object), low, high])[0].tolist() == wanted


@pytest.mark.parametrize("passes", ["convert-tensor-to-linalg,canonicalize", "optimize"])
def test_static_widths(passes):
    widths = [(-1, 0), (0, -2), (-1, -1), (-1, 1), (2, -1), (-3, 0), (-4, 3), (5, -6), (3, -3)]
    body = BORDERS["uniform"][0]
    before = minimlir.parse(
        "".join(
            function(f"static{n}", low, high, body, 3, low + 3 + high)
            + function(f"dynamic{n}", low, high, body)
            for n, (low, high) in enumerate(widths)
        )
    )
    minimlir.run_passes(after := before.clone(), passes)
    assert compare_modules(before, after, calls=8)
