"""Runs the ops that describe a strided memref, before and after they are expanded."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import minimlir

ANY = "memref<?x?xi64, strided<[?, ?], offset: ?>>"


@pytest.fixture(params=["", "expand-strided-metadata,memref-expand,expand-realloc,canonicalize"])
def build(request):
    def build(text):
        module = minimlir.parse(text)
        minimlir.run_passes(module, request.param)
        return minimlir.compile(module).f

    return build


def test_affine_layout_map_is_addressed_by_its_strides(build):
    type = "memref<3x4xi64, affine_map<(i, j)[M] -> (M * i + j * 2 - (M - 20) * i)>>"
    f = build(f"""func.func @f(%m: {type}, %i: index, %j: index) -> i64 {{
      %v = memref.load %m[%i, %j] : {type}
      return %v : i64
    }}""")
    assert f(np.arange(60).reshape(3, 20)[:, :8:2], 2, 3) == 2 * 20 + 3 * 2


def test_reinterpret_cast_with_run_time_layout(build):
    f = build(f"""func.func @f(%m: memref<?xi64>, %o: index, %n: index, %s: index) -> {ANY} {{
      %r = memref.reinterpret_cast %m to offset: [%o], sizes: [%n, 3], strides: [%s, -1]
          : memref<?xi64> to {ANY}
      return %r : {ANY}
    }}""")
    base = np.arange(40)
    np.testing.assert_array_equal(f(base, 5, 4, 7), as_strided(base[5:], (4, 3), (56, -8)))


def test_metadata_of_a_subview(build):
    view = "memref<?x2xi64, strided<[?, 3], offset: ?>>"
    f = build(f"""func.func @f(%m: memref<?x?xi64>, %i: index, %n: index)
        -> (index, index, index, index, index) {{
      %v = memref.subview %m[%i, 1] [%n, 2] [2, 3] : memref<?x?xi64> to {view}
      %b, %o, %z:2, %s:2 = memref.extract_strided_metadata %v
          : {view} -> memref<i64>, index, index, index, index, index
      return %o, %z#0, %z#1, %s#0, %s#1 : index, index, index, index, index
    }}""")
    assert f(np.zeros((9, 7), np.int64), 2, 3) == (15, 3, 2, 14, 3)


def test_metadata_through_a_cast_from_unranked(build):
    f = build(f"""func.func @f(%u: memref<*xi64>) -> (index, index) {{
      %m = memref.cast %u : memref<*xi64> to {ANY}
      %b, %o, %z:2, %s:2 = memref.extract_strided_metadata %m
          : {ANY} -> memref<i64>, index, index, index, index, index
      return %z#1, %s#1 : index, index
    }}""")
    assert f(np.zeros((5, 4), np.int64).T) == (5, 4)


@pytest.mark.parametrize("integer", ["i8", "i16", "i32", "i64", "index"])
@pytest.mark.parametrize("shape", ["2x3x4x", "?x3x?x", "*x"])
def test_reshape(build, integer, shape):
    sizes = f"memref<{'?' if shape == '*x' else 3}x{integer}>"
    f = build(f"""func.func @f(%m: memref<?xi64>, %shape: {sizes}) -> memref<{shape}i64> {{
      %r = memref.reshape %m(%shape) : (memref<?xi64>, {sizes}) -> memref<{shape}i64>
      return %r : memref<{shape}i64>
    }}""")
    dtype = "int64" if integer == "index" else f"int{integer[1:]}"
    base = np.arange(24)
    np.testing.assert_array_equal(
        f(base, np.array([2, 3, 4], dtype)), base.reshape(2, 3, 4), strict=True
    )


@pytest.mark.parametrize("length", [2, 5, 900])
@pytest.mark.parametrize("alignment", [1, 4096])
def test_realloc_keeps_the_prefix_and_meets_its_alignment(build, length, alignment):
    f = build(f"""func.func @f(%from: memref<5xi64>, %n: index) -> memref<?xi64> {{
      %old = memref.alloc() : memref<5xi64>
      memref.copy %from, %old : memref<5xi64> to memref<5xi64>
      %new = memref.realloc %old(%n) {{alignment = {alignment}}} : memref<5xi64> to memref<?xi64>
      return %new : memref<?xi64>
    }}""")
    moved = f(np.arange(5), length)
    assert (len(moved), moved.ctypes.data % alignment) == (length, 0)
    assert list(moved[:5]) == [*range(min(length, 5))]
