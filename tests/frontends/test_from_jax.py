"""`minimlir.from_jax` against `jax.jit`."""

from collections import namedtuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import minimlir

X = np.random.default_rng(0).standard_normal((4, 24)).astype("f4")
W = np.random.default_rng(1).standard_normal((24, 40)).astype("f4")


def assert_same(found, wanted):
    assert jax.tree.structure(found) == jax.tree.structure(wanted)
    for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(wanted), strict=True):
        assert type(ours) is np.ndarray
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        np.testing.assert_allclose(ours.astype("c16"), np.asarray(theirs, "c16"), 1e-4, 1e-5)


def check(function, *arguments, **keywords):
    found = minimlir.from_jax(function)(*arguments, **keywords)
    assert_same(found, jax.jit(function)(*arguments, **keywords))


def test_pytrees_keywords_and_unused_arguments():
    Pair = namedtuple("Pair", "first second")

    def function(tree, unused, *, scale):
        return {"pair": Pair(tree["x"][0] * scale, None), "same": tree["x"], "number": 1}

    check(function, {"x": [X, jnp.asarray(W)]}, X, scale=2)
    check(lambda: None)


@pytest.mark.parametrize("dtype", ["uint8", "bool", "bfloat16", "complex64", "float64", "int64"])
def test_types_are_those_of_jax(dtype):
    array = abs(X * 9).astype(dtype)
    constant = abs(W).astype(dtype)
    check(lambda x: (x.T, x[0, 0], x[0] * jnp.asarray(constant)[:, 3]), array[::-1])


def test_each_signature_is_traced_once():
    traces = []

    def function(x, y):
        traces.append(x)
        return x.astype(jnp.bfloat16) * y

    ours, theirs = minimlir.from_jax(function), jax.jit(lambda *xs: function(*xs))
    calls = [(X, 2.0), (X + 1, 3.0), (X, np.float32(2)), (X, jnp.asarray(2.0)), (X[:2], 2.0)]
    found = [ours(*each) for each in calls * 2]
    assert len(traces) == 3
    assert_same(found, [theirs(*each) for each in calls * 2])


def test_x64_is_part_of_the_signature():
    double = minimlir.from_jax(lambda x: x * 2)
    assert double(np.ones(2)).dtype == "f4"
    with jax.enable_x64():
        assert double(np.ones(2)).dtype == "f8"


@pytest.mark.parametrize("static", [{"static_argnums": 1}, {"static_argnames": ["axis"]}])
def test_static_arguments(static):
    total = minimlir.from_jax(lambda x, axis=0: x.sum(axis), **static)
    assert_same([total(X), total(X, 1), total(X, axis=1)], [X.sum(0), X.sum(1), X.sum(1)])
    with pytest.raises(TypeError, match="unhashable"):
        total(X, [1])


def test_random_keys_go_in_and_out():
    def step(key):
        key, used = jax.random.split(key)
        return key, jax.random.uniform(used, (3,))

    key, numbers = minimlir.from_jax(step)(jax.random.key(7))
    wanted_key, wanted = step(jax.random.key(7))
    assert key == wanted_key
    assert_same(numbers, wanted)


def test_weights_are_never_text(monkeypatch):
    texts, parse = [], minimlir.parse
    monkeypatch.setattr(minimlir, "parse", lambda text: texts.append(text) or parse(text))
    check(lambda x: x @ W, X)
    assert texts and '"0x' not in texts[0]


def test_a_wrong_option_is_named():
    with pytest.raises(TypeError, match="fast_math"):
        minimlir.from_jax(abs, fast_math=True)(X)
