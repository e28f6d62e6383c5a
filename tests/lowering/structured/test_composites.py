"""Softmax, pack and unpack, against NumPy and the interpreter."""

import random

import numpy as np
import pytest

import minimlir
from minimlir.comparison import compare_modules


def spelled(shape, kind="tensor"):
    return f"{kind}<{''.join(f'{n}x' for n in shape)}f32>"


def softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


@pytest.mark.parametrize(("shape", "axis"), [("32", 0), ("?4?", 1), ("3", 0)])
def test_softmax(shape, axis):
    t, m = spelled(shape), spelled(shape, "memref")
    text = f"""
    func.func @value(%x: {t}) -> {t} {{
      %0 = linalg.softmax dimension({axis}) ins(%x : {t}) outs(%x : {t}) -> {t}
      return %0 : {t}
    }}
    func.func @in_place(%x: {m}) {{
      linalg.softmax dimension({axis}) ins(%x : {m}) outs(%x : {m})
      return
    }}"""
    sizes = [6 if n == "?" else int(n) for n in shape]
    x = np.random.default_rng(0).normal(200, 3, sizes).astype("f4")
    x.flat[0] = -np.inf
    wanted = softmax(x, axis)
    library = minimlir.compile(text, checked=axis == 1)
    np.testing.assert_allclose(library.value(x), wanted, rtol=1e-5)
    library.in_place(x)
    np.testing.assert_allclose(x, wanted, rtol=1e-5)
    for passes in () if "?" in shape else ("convert-linalg-to-loops", "canonicalize"):
        minimlir.run_passes(after := minimlir.parse(text), f"one-shot-bufferize,{passes}")
        assert compare_modules(minimlir.parse(text), after, calls=5, steps=20_000)


def packed(x, tiles, order, padding):
    x = np.pad(
        x, [(0, -n % tiles.get(d, 1)) for d, n in enumerate(x.shape)], constant_values=padding
    )
    x = x.reshape(
        [k for d, n in enumerate(x.shape) for k in (n // tiles.get(d, 1), tiles.get(d, 1))]
    )
    inner = [2 * d + 1 for d in tiles]
    rest = [2 * d + 1 for d in order if d not in tiles]
    x = x.transpose([2 * d for d in order] + inner + rest)
    return x.reshape(x.shape[: len(order) + len(tiles)])


@pytest.mark.parametrize("seed", range(8))
def test_pack_and_unpack(seed):
    r = random.Random(seed)
    rank = r.randint(1, 3)
    x = np.random.default_rng(seed).random([r.randint(1, 6) for _ in range(rank)], "f4")
    tiles = {d: r.randint(1, 3) for d in r.sample(range(rank), r.randint(1, rank))}
    order = r.sample(range(rank), rank)
    wanted = packed(x, tiles, order, 7)
    plain, tiled = ([r.choice([n, n, "?"]) for n in a.shape] for a in (x, wanted))
    sizes = ", ".join(
        f"%c{n}" if t == "?" else str(n) for n, t in zip(tiles.values(), tiled[rank:], strict=True)
    )
    how = f"outer_dims_perm = {order} inner_dims_pos = {[*tiles]} inner_tiles = [{sizes}]"
    padding = "padding_value(%p : f32)" if wanted.size > x.size or seed % 2 else ""
    a, b = spelled(plain), spelled(tiled)
    outer = ", ".join(f"%c{n}" for n, t in zip(wanted.shape, tiled, strict=True) if t == "?")
    own = ", ".join(f"%c{n}" for n, t in zip(x.shape, plain, strict=True) if t == "?")
    text = f"""
    func.func @f(%whole: {spelled(x.shape)}) -> ({b}, {a}) {{
      {" ".join(f"%c{n} = arith.constant {n} : index" for n in range(7))}
      %p = arith.constant 7.0 : f32
      %x = tensor.cast %whole : {spelled(x.shape)} to {a}
      %e = tensor.empty({outer}) : {b}
      %0 = linalg.pack %x {padding} {how} into %e : {a} -> {b}
      %f = tensor.empty({own}) : {a}
      %1 = linalg.unpack %0 {how} into %f : {b} -> {a}
      return %0, %1 : {b}, {a}
    }}"""
    there, back = minimlir.compile(text).f(x)
    np.testing.assert_array_equal(there, wanted)
    np.testing.assert_array_equal(back, x)
    for passes in "one-shot-bufferize", "canonicalize":
        minimlir.run_passes(after := minimlir.parse(text), passes)
        assert compare_modules(minimlir.parse(text), after, calls=5, steps=20_000), text
