"""An update of a reshaped slice is in place, if the reshape concerns only dimensions of size 1."""

import numpy as np
import pytest

import minimlir


@pytest.mark.parametrize("level", [0, 3])
@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("width", ["4", "?"])
def test_update_of_a_collapsed_slice(width, columns, level):
    whole, part = f"3x{width}xi64", f"3x{columns}xi64"
    flat = f"tensor<{3 * columns}xi64>"
    update = minimlir.compile(
        f"""
    func.func @update(%buffer: memref<{whole}>, %x: i64, %i: index) {{
      %t = bufferization.to_tensor %buffer restrict writable : memref<{whole}> to tensor<{whole}>
      %s = tensor.extract_slice %t[0, 1] [3, {columns}] [1, 1] : tensor<{whole}> to tensor<{part}>
      %c = tensor.collapse_shape %s [[0, 1]] : tensor<{part}> into {flat}
      %u = tensor.insert %x into %c[%i] : {flat}
      %e = tensor.expand_shape %u [[0, 1]] output_shape [3, {columns}] : {flat} into tensor<{part}>
      %r = tensor.insert_slice %e into %t[0, 1] [3, {columns}] [1, 1]
        : tensor<{part}> into tensor<{whole}>
      bufferization.materialize_in_destination %r in writable %buffer
        : (tensor<{whole}>, memref<{whole}>) -> ()
      return
    }}""",
        level,
    ).update
    found, wanted = np.arange(12).reshape(3, 4), np.arange(12).reshape(3, 4)
    update(found, -1, 2)
    wanted[2 // columns, 1] = -1
    np.testing.assert_array_equal(found, wanted)
    assert columns > 1 or "alloc" not in update.inspect(found, -1, 2).mlir
