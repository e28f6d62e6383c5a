"""Layouts and pads, on random convolutional networks, with the interpreter as the judge."""

import random

import numpy as np
import pytest

import minimlir
from minimlir.comparison import compare_modules
from minimlir.lowering import pipelines
from minimlir.lowering.structured import placement


def typed(shape):
    return f"tensor<{'x'.join(map(str, shape))}xf32>"


class Network:
    """Layers in NCHW, as torch-mlir writes them. The batch may be `?`."""

    def __init__(self, seed, shape):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.lines, self.shapes = ["%zero = arith.constant 0.0 : f32"], {"%x": shape}
        self.lines += [
            "%c0 = arith.constant 0 : index",
            f"%n = tensor.dim %x, %c0 : {typed(shape)}",
        ]

    def add(self, shape, text):
        self.shapes[name := f"%v{len(self.shapes)}"] = shape
        self.lines.append(f"{name} = {text} {typed(shape)}")
        return name

    def listed(self, *names):
        return f"({', '.join(names)} : {', '.join(typed(self.shapes[x]) for x in names)})"

    def weights(self, *shape):
        data = self.numbers.standard_normal(shape, np.float32).tobytes().hex()
        return self.add(shape, f'arith.constant dense<"0x{data}"> :')

    def empty(self, shape):
        return self.add(shape, f"tensor.empty({'%n' * ('?' in shape)}) :")

    def zeros(self, shape):
        return self.add(
            shape, f"linalg.fill ins(%zero : f32) outs{self.listed(self.empty(shape))} ->"
        )

    def windowed(self, name, x, kernel, channels, stride=None):
        n, _, *sizes = self.shapes[x]
        stride, window = stride or self.random.choice([1, 1, 2]), self.shapes[kernel][-2:]
        shape = (n, channels, *((a - k) // stride + 1 for a, k in zip(sizes, window, strict=True)))
        operands = f"ins{self.listed(x, kernel)} outs{self.listed(self.zeros(shape))}"
        return self.add(
            shape, f"linalg.{name} {{strides = dense<{stride}> : vector<2xi64>}} {operands} ->"
        )

    def window(self, x):
        return [self.random.randint(1, min(3, size)) for size in self.shapes[x][2:]]

    def convolve(self, x):
        channels = self.random.choice([1, 3, 8])
        kernel = self.weights(channels, self.shapes[x][1], *self.window(x))
        return self.windowed("conv_2d_nchw_fchw", x, kernel, channels)

    def depthwise(self, x):
        kernel = self.weights(channels := self.shapes[x][1], *self.window(x))
        return self.windowed("depthwise_conv_2d_nchw_chw", x, kernel, channels)

    def pool(self, x):
        name = self.random.choice(["pooling_nchw_max", "pooling_nchw_sum"])
        return self.windowed(name, x, self.empty(self.window(x)), self.shapes[x][1])

    def pad(self, x):
        low, high = ([0, self.random.random() < 0.2, *self.numbers.integers(0, 2, 2)] for _ in "lh")
        low, high = [*map(int, low)], [*map(int, high)]
        n, *sizes = self.shapes[x]
        shape = (n, *map(sum, zip(sizes, low[1:], high[1:], strict=True)))
        body = "{ ^bb0(%i: index, %j: index, %k: index, %l: index): tensor.yield %zero : f32 }"
        return self.add(
            shape, f"tensor.pad {x} low{low} high{high} {body} : {typed(self.shapes[x])} to"
        )

    def mix(self, x):
        """Adds an earlier tensor, a bias and an index, which must all follow the layout."""
        shape = self.shapes[x]
        other = self.random.choice([y for y in self.layers if self.shapes[y] == shape])
        whole, channel = (f"affine_map<(a, b, c, d) -> ({i})>" for i in ("a, b, c, d", "b"))
        return self.add(shape, f"""linalg.generic {{
          indexing_maps = [{whole}, {whole}, {channel}, {whole}],
          iterator_types = ["parallel", "parallel", "parallel", "parallel"]}}
          ins{self.listed(x, other, self.weights(shape[1]))} outs{self.listed(self.empty(shape))} {{
        ^bb0(%a: f32, %b: f32, %c: f32, %old: f32):
          %i = linalg.index {self.random.randrange(4)} : index
          %j = arith.index_cast %i : index to i32
          %k = arith.sitofp %j : i32 to f32
          %s = arith.subf %a, %c : f32
          %t = arith.addf %s, %k : f32
          %u = arith.maximumf %t, %b : f32
          linalg.yield %u : f32
        }} ->""")  # fmt: skip

    def concatenate(self, x):
        n, channels, *sizes = shape = self.shapes[x]
        text = f"tensor.concat dim(1) {x}, {x} : ({typed(shape)}, {typed(shape)}) ->"
        return self.add((n, 2 * channels, *sizes), text)

    def transpose(self, x):
        order = [0, *self.random.sample([1, 2, 3], 3)]
        shape = tuple(self.shapes[x][dim] for dim in order)
        operands = f"ins{self.listed(x)} outs{self.listed(self.empty(shape))}"
        self.add(shape, "")
        name = self.lines.pop().split()[0]
        self.lines.append(f"{name} = linalg.transpose {operands} permutation = {order}")
        return name

    def text(self, results):
        types = ", ".join(typed(self.shapes[x]) for x in results)
        body = "\n".join([*self.lines, f"return {', '.join(results)} : {types}"])
        return f"func.func @f(%x: {typed(self.shapes['%x'])}) -> ({types}) {{\n{body}\n}}"

    def grown(self):
        kinds = [self.convolve, self.depthwise, self.pool, self.pad, self.pad, self.mix, self.mix]
        self.layers = ["%x", self.convolve("%x")]
        for _ in range(5):
            layer = self.random.choice([*kinds, self.concatenate, self.transpose])
            self.layers.append(layer(self.layers[-1]))
        return self.text([self.layers[-1], self.random.choice(self.layers)])


def test_random_networks_keep_their_bits(monkeypatch):
    monkeypatch.setattr(placement, "_LARGE", 1)
    moved = 0
    for seed in range(30):
        text = Network(seed, ("?" if seed % 5 == 0 else 1, 2, 5, 4)).grown()
        before, after = minimlir.parse(text), minimlir.parse(text)
        pipelines.run("bufferize", after, vector_bits=64)
        assert compare_modules(before, after, seed, calls=1), text
        moved += "linalg.conv_2d_nchw_fchw" not in str(after)
    assert moved >= 15


@pytest.mark.parametrize("seed", range(3))
def test_compiled_networks_keep_their_bits(seed):
    network = Network(seed, (1, 32, 9, 8))
    x = network.windowed("conv_2d_nchw_fchw", "%x", network.weights(48, 32, 3, 1), 48)
    network.layers = [x]
    x = network.pool(network.depthwise(network.pad(network.mix(x))))
    text, image = network.text([x]), network.numbers.standard_normal((1, 32, 9, 8), np.float32)
    assert np.array_equal(
        minimlir.compile(text).f(image), minimlir.compile(text, opt_level=0).f(image)
    )


@pytest.mark.parametrize("seed", range(3))
def test_threads_take_blocks_of_pixels_through_small_weights(seed):
    pick = random.Random(seed).randint
    shape, features = (1, 32, pick(13, 21), pick(13, 21)), 64 * pick(2, 3)
    network = Network(seed, shape)
    x = network.windowed("conv_2d_nchw_fchw", "%x", network.weights(32, 32, 1, 1), 32, 1)
    x = network.windowed("conv_2d_nchw_fchw", x, network.weights(features, 32, 1, 1), features, 1)
    text, image = network.text([network.depthwise(x)]), np.float32(network.numbers.random(shape))
    shared = minimlir.compile(text, threads=2).f
    assert np.array_equal(shared(image), minimlir.compile(text, opt_level=0).f(image))
    assert any("; permute(d0.tile, " in nest.schedule for nest in shared.profile(image))


def test_only_fastmath_sums_channels_innermost():
    network = Network(0, (1, 8, 7, 7))
    x = network.windowed("conv_2d_nchw_fchw", "%x", network.weights(8, 8, 1, 1), 8, 1)
    text = network.text(
        [network.windowed("conv_2d_nchw_fchw", x, network.weights(8, 8, 2, 2), 8, 1)]
    )
    exact, fast = minimlir.parse(text), minimlir.parse(text)
    pipelines.run("choose-layouts", exact, vector_bits=64)
    pipelines.run("choose-layouts", fast, vector_bits=64, fastmath=True)
    assert "(d0, d1 + d5, d2 + d6, d4)" in str(exact) and "(d0, d1 + d4, d2 + d5, d6)" in str(fast)
    image = np.float32(network.numbers.random((1, 8, 7, 7)))
    results = (minimlir.compile(each).f(image) for each in (fast, exact))
    np.testing.assert_allclose(*results, atol=1e-4)


def test_pads_fold_into_windows():
    folded = 0
    for seed in range(60):
        network = Network(seed, (1, 2, 3, 2))
        pick, gap = network.random.randint, 1 + seed % 3
        low = [pick(0, 4), pick(0, 4)]
        shape = (1, 2, *(at + gap * n + pick(0, 4) for at, n in zip(low, (3, 2), strict=True)))
        place = f"[0, 0, {low[0]}, {low[1]}] [1, 2, 3, 2] [1, 1, {gap}, {gap}]"
        text = f"tensor.insert_slice %x into {network.zeros(shape)}{place} : {typed((1, 2, 3, 2))}"
        x, window = network.add(shape, f"{text} into"), [pick(1, n) for n in shape[2:]]
        if seed % 2:
            name, kernel = "conv_2d_nchw_fchw", network.weights(2, 2, *window)
        else:
            name, kernel = f"pooling_nchw_{'max' if seed % 4 else 'sum'}", network.empty(window)
        text = network.text([network.windowed(name, x, kernel, 2, pick(1, 3) if gap == 1 else 1)])
        before, after, exact = (minimlir.parse(text) for _ in range(3))
        pipelines.run("fold-pads", after, fastmath=True)
        pipelines.run("fold-pads", exact)
        folded += str(after) != str(before)
        assert str(exact) == str(before if seed % 2 else after)
        pipelines.run("select-weights", after)
        assert compare_modules(before, after, seed, calls=1), text
    assert folded >= 40


def test_reversed_weights_are_folded():
    text = """func.func @f() -> tensor<3x2xi32> {
      %w = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
      %last = arith.constant LAST : index
      %e = tensor.empty() : tensor<3x2xi32>
      %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>],
                           iterator_types = ["parallel", "parallel"]} outs(%e : tensor<3x2xi32>) {
      ^bb0(%old: i32):
        %i = linalg.index 0 : index
        %j = linalg.index 1 : index
        %back = arith.subi %last, %i : index
        %x = tensor.extract %w[%j, %back] : tensor<2x3xi32>
        linalg.yield %x : i32
      } -> tensor<3x2xi32>
      return %r : tensor<3x2xi32>
    }"""
    inside, outside = (minimlir.parse(text.replace("LAST", last)) for last in "21")
    for module in inside, outside:
        pipelines.run("select-weights", module)
    assert "dense<[[3, 6], [2, 5], [1, 4]]>" in str(inside) and "tensor.extract" in str(outside)


def winograd_layer(seed):
    pick = random.Random(seed).randint
    network = Network(seed, (pick(1, 2), 64, pick(14, 21), pick(14, 21)))
    kernel = network.weights(features := pick(64, 70), 64, 3, 3)
    text = network.text([network.windowed("conv_2d_nchw_fchw", "%x", kernel, features, stride=1)])
    return text, network.numbers.standard_normal(network.shapes["%x"], np.float32)


@pytest.mark.parametrize("seed", range(2))
def test_winograd_is_accurate_and_keeps_infinities(seed):
    text, image = winograd_layer(seed)
    fast, exact = (minimlir.compile(text, fastmath=each).f for each in (True, False))
    assert (
        "memref<6x6x" in fast.inspect(image).mlir and "memref<6x6x" not in exact.inspect(image).mlir
    )
    assert np.abs(fast(image) - exact(image)).max() < 5e-6 * np.abs(exact(image)).max()
    image[-1, 5, 7, -1], image[0, 9, 0, 2] = np.inf, np.nan
    np.testing.assert_allclose(fast(image), exact(image), atol=1e-3)


def test_equal_layers_are_optimised_once():
    network = Network(0, (1, 16, 3, 3))
    network.layers = [x := "%x"]
    for _ in range(12):
        x = network.windowed("conv_2d_nchw_fchw", x, network.weights(16, 16, 1, 1), 16, stride=1)
        network.random.seed(len(network.layers) % 2)
        network.layers.append(x := network.mix(x))
    text = network.text([x, network.layers[4]])
    after = minimlir.parse(text)
    minimlir.run_passes(after, "optimize")
    assert 2 <= str(after).count("minimlir.layer") <= 8
    image = network.numbers.standard_normal((1, 16, 3, 3), np.float32)
    fast, plain = (minimlir.compile(text, opt_level=level).f for level in (3, 0))
    np.testing.assert_array_equal(fast(image), plain(image))
    again = minimlir.compile(text, schedule=fast.inspect(image).schedule).f
    np.testing.assert_array_equal(again(image), plain(image))
