"""Ops on tensors compute what NumPy does, and stop at the line of a fault."""

import numpy as np
import pytest

import minimlir
from minimlir.interpreter import Machine, Undefined

T = "tensor<3x4xindex>"
X = np.arange(12).reshape(3, 4)
ROWS = "%rows = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>"


def run(op, type, i=1):
    text = f"""func.func @f(%x: {T}, %i: index) -> {type} {{
      {ROWS}
      %r = {op} {type if op.endswith((" to", " into", "->")) else ""}
      return %r : {type}
    }}"""
    return Machine(minimlir.parse(text)).call("f", [X.astype(object), i])[0]


@pytest.mark.parametrize(
    ("op", "wanted"),
    [
        (f"tensor.extract_slice %x[%i, 3] [1, 2] [1, -2] : {T} to", X[1, 3::-2]),
        (f"tensor.collapse_shape %x [[0, 1]] : {T} into", X.ravel()),
        (f"tensor.concat dim(1) %x, %x : ({T}, {T}) ->", np.hstack([X, X])),
        (f"tensor.gather %x[%rows] gather_dims([0]) : ({T}, tensor<2x1xindex>) ->", X[[2, 0]]),
        (
            "tensor.pad %x low[1, 0] high[0, 2]"
            f" {{ ^bb0(%a: index, %b: index): tensor.yield %i : index }} : {T} to",
            np.pad(X, [(1, 0), (0, 2)], constant_values=1),
        ),
    ],
)
def test_ops_match_numpy(op, wanted):
    type = f"tensor<{'x'.join(map(str, wanted.shape))}xindex>"
    assert run(op, type).tolist() == wanted.tolist()


@pytest.mark.parametrize(
    ("op", "type"),
    [
        (f"tensor.extract %x[%i, %i] : {T}", "index"),
        (f"tensor.insert %i into %x[%i, %i] : {T}", T),
        (f"tensor.extract_slice %x[%i, 0] [1, 2] [1, 1] : {T} to", "tensor<2xindex>"),
    ],
)
def test_an_index_outside_stops_at_its_line(op, type):
    with pytest.raises(Undefined) as stop:
        run(op, type, i=3)
    assert ":3:" in str(stop.value.located())
    assert "index 3 is out of bounds for dimension 0 of size 3" in str(stop.value)
