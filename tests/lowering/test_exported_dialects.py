"""StableHLO and tm_tensor compute what NumPy does, compiled and in the interpreter alike."""

import numpy as np
import pytest

import minimlir
from minimlir.comparison import compare_modules

rng = np.random.default_rng(0)
X = rng.integers(-9, 9, (4, 6)).astype("f4")
IDS = np.array([[3], [-1], [3], [9]], "i4")
F, N, M = "tensor<f32>", "tensor<i32>", "tensor<4x6xf32>"
ADD = f"""({{ ^bb0(%p: {F}, %q: {F}):
  %s = stablehlo.add %p, %q : {F}
  stablehlo.return %s : {F} }})"""


def scattered():
    made = X.copy()
    made[3] += X[0] + X[2]
    return made


def pooled_gradient():
    made = np.zeros_like(X)
    made[range(4), X.argmax(1)] = X[:, 0]
    return made


CASES = {  # Each ends with %y, and gives its type.
    "reduce": (
        f"""%y = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
          : ({M}, {F}) -> tensor<6xf32>""",
        X.sum(0),
    ),
    "prefixes": (
        f"""%y = "stablehlo.reduce_window"(%x, %zero) <{{window_dimensions = array<i64: 1, 6>,
          padding = dense<[[0, 0], [0, 5]]> : tensor<2x2xi64>}}> {ADD} : ({M}, {F}) -> {M}""",
        X[:, ::-1].cumsum(1)[:, ::-1],
    ),
    "windows": (
        f"""%y = "stablehlo.reduce_window"(%x, %zero) <{{window_dimensions = array<i64: 2, 3>,
          window_strides = array<i64: 2, 3>}}> {ADD} : ({M}, {F}) -> tensor<2x2xf32>""",
        X.reshape(2, 2, 2, 3).sum((1, 3)),
    ),
    "product": (
        f"""%y = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0],
          precision = [DEFAULT, DEFAULT] : ({M}, {M}) -> tensor<6x6xf32>""",
        X.T @ X,
    ),
    "convolution": (
        f"""%image = stablehlo.reshape %x : ({M}) -> tensor<1x24x1xf32>
        %kernel = stablehlo.constant dense<[[[1.0]], [[2.0]]]> : tensor<2x1x1xf32>
        %y = stablehlo.convolution(%image, %kernel) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
          window = {{stride = [2], pad = [[1, 1]], reverse = [true]}}
          {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
          : (tensor<1x24x1xf32>, tensor<2x1x1xf32>) -> tensor<1x13x1xf32>""",
        np.convolve(X.ravel(), [1, 2])[None, ::2, None].astype("f4"),
    ),
    "gather": (
        f"""%y = "stablehlo.gather"(%x, %ids) <{{slice_sizes = array<i64: 1, 6>,
          dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0],
          start_index_map = [0], index_vector_dim = 1>}}> : ({M}, tensor<4x1xi32>) -> {M}""",
        X[[3, 0, 3, 3]],
    ),
    "scatter": (
        f"""%y = "stablehlo.scatter"(%x, %ids, %x) <{{scatter_dimension_numbers =
          #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0],
          scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}}> {ADD}
          : ({M}, tensor<4x1xi32>, {M}) -> {M}""",
        scattered(),
    ),
    "select_and_scatter": (
        f"""%first = stablehlo.slice %x [0:4, 0:1] : ({M}) -> tensor<4x1xf32>
        %y = "stablehlo.select_and_scatter"(%x, %first, %zero)
          <{{window_dimensions = array<i64: 1, 6>}}> ({{ ^bb0(%p: {F}, %q: {F}):
            %c = stablehlo.compare GE, %p, %q, FLOAT : ({F}, {F}) -> tensor<i1>
            stablehlo.return %c : tensor<i1> }}, {ADD[1:]} : ({M}, tensor<4x1xf32>, {F}) -> {M}""",
        pooled_gradient(),
    ),
    "top_k": (
        f"%v, %y = chlo.top_k(%x, k = 3) : {M} -> (tensor<4x3xf32>, tensor<4x3xi32>)",
        np.argsort(-X, kind="stable")[:, :3].astype("i4"),
    ),
    "pad": (
        f"""%y = stablehlo.pad %x, %zero, low = [-2, 1], high = [0, 0], interior = [1, 0]
          : ({M}, {F}) -> tensor<5x7xf32>""",
        np.pad(np.insert(X, [1, 2, 3], 0, 0)[2:], [(0, 0), (1, 0)]),
    ),
    "division": (
        """%n = stablehlo.constant dense<[7, 7, 250, 0]> : tensor<4xui8>
        %d = stablehlo.iota dim = 0 : tensor<4xui8>
        %y = stablehlo.divide %n, %d : tensor<4xui8>""",
        np.array([255, 7, 125, 0], "u1"),
    ),
    "saturation": (
        f"""%square = chlo.square %x : {M} -> {M}
        %big = stablehlo.multiply %square, %x : {M}
        %y = stablehlo.convert %big : ({M}) -> tensor<4x6xi8>""",
        (X**3).clip(-128, 127).astype("i1"),
    ),
    "loop": (
        f"""%start = stablehlo.constant dense<0> : {N}
        %r:2 = stablehlo.while(%i = %start, %v = %x) : {N}, {M}
        cond {{
          %three = stablehlo.constant dense<3> : {N}
          %c = stablehlo.compare LT, %i, %three, SIGNED : ({N}, {N}) -> tensor<i1>
          stablehlo.return %c : tensor<i1>
        }} do {{
          %one = stablehlo.constant dense<1> : {N}
          %next = stablehlo.add %i, %one : {N}
          %w = "stablehlo.case"(%i) ({{
            %a = stablehlo.negate %v : {M}
            stablehlo.return %a : {M}
          }}, {{
            %a = stablehlo.add %v, %v : {M}
            stablehlo.return %a : {M}
          }}) : ({N}) -> {M}
          stablehlo.return %next, %w : {N}, {M}
        }}
        %y = stablehlo.dynamic_slice %r#1, %r#0, %start, sizes = [2, 6]
          : ({M}, {N}, {N}) -> tensor<2x6xf32>""",
        -4 * X[2:],
    ),
    "fft": (
        f"""%z = stablehlo.fft %x, type = RFFT, length = [4, 6] : ({M}) -> tensor<4x4xcomplex<f32>>
        %y = stablehlo.imag %z : (tensor<4x4xcomplex<f32>>) -> tensor<4x4xf32>""",
        np.fft.rfft2(X).imag.astype("f4"),
    ),
    "cholesky": (
        f"""%square = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1]
          : ({M}, {M}) -> tensor<4x4xf32>
        %y = stablehlo.cholesky %square, lower = true : tensor<4x4xf32>""",
        np.linalg.cholesky(X @ X.T),
    ),
}


def type_of(array):
    element = {"float32": "f32", "int32": "i32", "int8": "i8", "uint8": "ui8"}[array.dtype.name]
    return f"tensor<{''.join(f'{n}x' for n in array.shape)}{element}>"


@pytest.mark.parametrize("name", CASES)
def test_stablehlo(name):
    ops, wanted = CASES[name]
    text = f"""func.func @f(%x: {M}, %ids: tensor<4x1xi32>) -> {type_of(wanted)} {{
      %zero = stablehlo.constant dense<0.0> : {F}
      {ops}
      return %y : {type_of(wanted)}
    }}"""
    printed = f"{minimlir.parse(text)}\n"
    np.testing.assert_allclose(minimlir.compile(printed).f(X, IDS), wanted, atol=1e-4, strict=True)
    minimlir.run_passes(optimized := minimlir.parse(text), "optimize")
    found = compare_modules(minimlir.parse(text), optimized, calls=2, steps=200_000)
    assert found, found


ROWS, PLACES = "tensor<?x?xf32>", "tensor<?x?xi64>"


def sorter(dimension, predicate, kept=None):
    ending = f"return %r#1 : {PLACES}"
    if kept:
        ending = f"""%c0 = arith.constant 0 : index
          %n = tensor.dim %x, %c0 : {ROWS}
          %y = tensor.extract_slice %r#1[0, 0] [%n, {kept}] [1, 1]
            : {PLACES} to tensor<?x{kept}xi64>
          %z = tensor.cast %y : tensor<?x{kept}xi64> to {PLACES}
          return %z : {PLACES}"""
    return minimlir.compile(f"""func.func @f(%x: {ROWS}, %at: {PLACES}) -> {PLACES} {{
      %r:2 = tm_tensor.sort dimension({dimension}) outs(%x, %at : {ROWS}, {PLACES}) {{
      ^bb0(%a: f32, %b: f32, %i: i64, %j: i64):
        %c = arith.cmpf {predicate}, %a, %b : f32
        tm_tensor.yield %c : i1
      }} -> {ROWS}, {PLACES}
      {ending}
    }}""").f


@pytest.mark.parametrize(("dimension", "kept"), [(0, None), (1, None), (1, 3), (1, 70)])
def test_a_sort_is_stable_for_any_length_and_puts_nans_last(dimension, kept):
    function = sorter(dimension, "ole", kept)
    for n in [0, 1, 2, 3, 17, 64] * (not kept) + [70, 141, 142, 1000]:
        x = rng.integers(0, 40, (3, n)).astype("f4")
        x[x == 7], x[0] = np.nan, np.arange(n)[::-1]
        places = np.indices(x.shape)[dimension]
        wanted = np.argsort(x, dimension, kind="stable")[:, :kept]
        np.testing.assert_array_equal(function(x, places), wanted)


def test_topk_gives_the_first_of_equal_elements():
    function = minimlir.compile(f"""!v = tensor<4x2xf32>  !i = tensor<4x2xi32>
    func.func @f(%x: {M}, %v: !v, %i: !i) -> !i {{
      %r:2 = tm_tensor.topk dimension(1) ins(%x : {M}) outs(%v, %i : !v, !i) {{
      ^bb0(%a: f32, %b: f32):
        %c = arith.cmpf olt, %a, %b : f32
        tm_tensor.yield %c : i1
      }} -> !v, !i
      return %r#1 : !i
    }}""").f
    got = function(X // 4, np.full((4, 2), np.inf, "f4"), np.zeros((4, 2), "i4"))
    np.testing.assert_array_equal(got, np.argsort(X // 4, kind="stable")[:, :2])


@pytest.mark.parametrize("inclusive", ["true", "false"])
def test_a_scan_gives_the_totals_and_the_last(inclusive):
    function = minimlir.compile(f"""!last = tensor<?xf32>
    func.func @f(%x: {ROWS}, %start: !last) -> ({ROWS}, !last) {{
      %r:2 = tm_tensor.scan dimension(0) inclusive({inclusive}) ins(%x : {ROWS})
          outs(%x, %start : {ROWS}, !last) {{
      ^bb0(%a: f32, %b: f32):
        %c = arith.addf %a, %b : f32
        tm_tensor.yield %c : f32
      }} -> {ROWS}, !last
      return %r#0, %r#1 : {ROWS}, !last
    }}""").f
    wanted = (X if inclusive == "true" else np.vstack([X[1], X[:-1]])).cumsum(0)
    totals, last = function(X, X[1])
    np.testing.assert_array_equal(totals, wanted)
    np.testing.assert_array_equal(last, wanted[-1])
    np.testing.assert_array_equal(function(X[:0], X[1])[1], X[1])


def test_a_scatter_wraps_negative_indices_and_refuses_those_beyond():
    function = minimlir.compile(f"""!u = tensor<?x1x?xf32>  !i = tensor<?x1xi32>
    func.func @f(%x: {ROWS}, %u: !u, %i: !i) -> {ROWS} {{
      %r = tm_tensor.scatter {{dimension_map = array<i64: 0>}} unique_indices(false)
          ins(%u, %i : !u, !i) outs(%x : {ROWS}) {{
      ^bb0(%new: f32, %old: f32):
        %c = arith.subf %old, %new : f32
        tm_tensor.yield %c : f32
      }} -> {ROWS}
      return %r : {ROWS}
    }}""").f
    np.testing.assert_array_equal(function(X, X[:3, None], IDS[:3])[3], X[3] - X[:3].sum(0))
    with pytest.raises(minimlir.Error, match="an index is out of bounds"):
        function(X, X[:, None], IDS)


def test_attention_under_a_mask():
    function = minimlir.compile("""!t = tensor<?x?x?xf32>
    func.func @f(%q: !t, %k: !t, %v: !t, %m: !t) -> !t {
      %r = tm_tensor.attention ins(%q, %k, %v, %m : !t, !t, !t, !t) outs(%q : !t) -> !t
      return %r : !t
    }""").f
    q, k, v = rng.standard_normal((3, 2, 5, 8), "f4")
    mask = np.where(np.tri(5, k=-1), 0, -np.inf).astype("f4")[None].repeat(2, 0)
    weights = np.exp(q @ k.swapaxes(1, 2) / 8**0.5 + mask)
    wanted = weights @ v / np.maximum(weights.sum(2, keepdims=True), 1e-30)
    np.testing.assert_allclose(function(q, k, v, mask), wanted, atol=1e-5)
