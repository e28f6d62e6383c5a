"""Train a small network with JAX's gradients and minimlir's code. Needs `minimlir[jax]`."""

import jax
import numpy as np

import minimlir


def loss(weights, x, y):
    hidden = jax.nn.tanh(x @ weights["in"] + weights["bias"])
    return ((hidden @ weights["out"] - y) ** 2).mean()


@minimlir.from_jax
def step(weights, x, y, rate):
    value, gradients = jax.value_and_grad(loss)(weights, x, y)
    return jax.tree.map(lambda w, g: w - rate * g, weights, gradients), value


rng = np.random.default_rng(0)
x = rng.uniform(-2, 2, (256, 2))
y = np.sin(x[:, 0]) * x[:, 1]
weights = {"in": rng.normal(size=(2, 32)), "bias": rng.normal(size=32), "out": np.zeros(32)}
for count in range(2001):
    weights, value = step(weights, x, y, rate=0.05)
    if count % 500 == 0:
        print(f"step {count:4}: loss {value:.3f}")
