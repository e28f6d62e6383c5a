"""JAX's StableHLO, in its custom and its generic form, gives what XLA gives."""

import random
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.scipy import special

import minimlir

rng = np.random.default_rng(0)


def normal(*shape, dtype="f4"):
    numbers = rng.standard_normal(shape)
    return (numbers + 1j * rng.standard_normal(shape) if "c" in dtype else numbers).astype(dtype)


def check(function, *arguments, tolerance=1e-4, generic=False):
    with jax.enable_x64():
        lowered = jax.jit(function, keep_unused=True).lower(*arguments)
        wanted = [np.asarray(x) for x in jax.tree.leaves(lowered.compile()(*arguments))]
        text = lowered.compiler_ir().operation.get_asm(print_generic_op_form=bool(generic))
    got = minimlir.compile(text).main(*arguments)
    for x, y in zip(map(np.asarray, got if isinstance(got, tuple) else [got]), wanted, strict=True):
        assert (x.dtype, x.shape) == (y.dtype, y.shape)
        if x.dtype.kind in "iub":
            np.testing.assert_array_equal(x, y)
        else:
            np.testing.assert_allclose(x.astype("c16"), y.astype("c16"), tolerance, tolerance)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "u4", "i8", "u8"])
def test_integers_at_their_edges(dtype):
    info = np.iinfo(dtype)
    edges = np.array(
        [0, 1, 2, 7, info.bits, info.bits - 1, info.max, info.max - 1, info.min], dtype
    )
    x, y = (each.ravel() for each in np.meshgrid(edges, edges))
    binary = lax.div, lax.rem, lax.max, lax.lt, lax.shift_left, lax.shift_right_logical, lax.mulhi
    unary = lax.neg, lax.sign, lax.clz, lax.population_count, jnp.float32, jnp.bool_, jnp.int16

    def function(x, y):
        return [f(x, y) for f in (*binary, lax.shift_right_arithmetic)] + [f(x) for f in unary]

    check(function, x, y)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_floats_at_their_edges(dtype):
    edges = [
        0,
        -0.0,
        0.5,
        -1.5,
        2.5,
        127.9,
        128,
        -129,
        256,
        6e4,
        2**31,
        -1e19,
        1e30,
        np.inf,
        -np.inf,
        np.nan,
    ]
    with np.errstate(over="ignore"):
        x = np.array(edges).astype(jnp.dtype(dtype))

    def function(x):
        converted = [x.astype(each) for each in ("i1", "u1", "i4", "u4", "i8", "u8", "bool")]
        rounded = lax.round(x), jnp.round(x), lax.reduce_precision(x, 4, 3), jnp.sign(x)
        return (
            converted,
            rounded,
            jnp.sort(x),
            jnp.argsort(x),
            lax.top_k(x, 5),
            jnp.argmax(x),
            jnp.signbit(x),
        )

    check(function, x, tolerance=0)
    check(lambda x, y: lax.nextafter(x, y), x[2:], x[:1:-1].copy(), tolerance=0)


SPECIAL = ["gammaln", "digamma", "erf", "erfc", "i1e", "i0e"]


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 2e-4), ("f8", 1e-10)])
def test_special_functions(dtype, tolerance):
    x = np.array([-40.3, -3, -2.5, -0.01, 1e-9, 0.3, 1, 2, 5.5, 9.9, 31, 33, 1e3, 1e9], dtype)
    check(lambda x: [getattr(special, name)(x) for name in SPECIAL], x, tolerance=tolerance)
    check(
        lambda x: [special.zeta(2.5 + 0 * x, x), special.polygamma(2, x)],
        x[5:],
        tolerance=tolerance,
    )
    near = 1 - np.finfo(dtype).eps * np.array([1, 1e3, 1e5])
    check(
        special.erfinv,
        np.array([-1, -0.7, 0, 1e-20, 0.4, 0.999, *near, 2], dtype),
        tolerance=tolerance,
    )


def test_complex_functions():
    names = "asin acos atan asinh acosh atanh sinh cosh tan tanh sqrt exp log log1p sign abs conj"
    z = normal(40, dtype="c8") * 2
    check(lambda z: [getattr(jnp, name)(z) for name in names.split()], z)
    check(lambda z: (z ** z[::-1], z / z[::-1], jnp.sort(z), z.max(), z.cumprod()[:4], z @ z), z)


@pytest.mark.parametrize("seed", range(12))
def test_convolutions_and_their_gradients(seed):
    r = random.Random(seed)
    rank, groups = r.randint(1, 2), r.choice([1, 1, 2])
    image, kernel = (
        {"N": 2, "C": 2 * groups, "H": 7, "W": 6},
        {"O": 4, "I": 2, "H": r.randint(1, 3), "W": 2},
    )
    layouts = ["".join(r.sample(axes[: 2 + rank], 2 + rank)) for axes in ("NCHW", "OIHW", "NCHW")]
    steps = [[r.randint(1, 2) for _ in range(rank)] for _ in range(3)]
    padding = [(r.randint(-1, 2), r.randint(0, 2)) for _ in range(rank)]

    def convolve(x, w):
        return lax.conv_general_dilated(x, w, steps[0], padding, *steps[1:], tuple(layouts), groups)

    x, w = normal(*map(image.get, layouts[0])), normal(*map(kernel.get, layouts[1]))
    gradient = jax.grad(lambda x, w: jnp.sin(convolve(x, w)).sum(), (0, 1))
    check(lambda x, w: (convolve(x, w), gradient(x, w)), x, w, generic=seed % 2)


@pytest.mark.parametrize("seed", range(8))
def test_windows_and_pads(seed):
    r = random.Random(seed)
    widths, strides, spreads, dilations = ([r.randint(1, 3), r.randint(1, 2)] for _ in range(4))
    padding = [(r.randint(0, n - 1), r.randint(0, 1)) for n in widths]
    pads = [(r.randint(-3, 3), r.randint(-2, 3), r.randint(0, 2)) for _ in range(2)]

    def pool(x):
        return lax.reduce_window(x, -jnp.inf, lax.max, widths, strides, padding)

    def function(x):
        sums = lax.reduce_window(
            x, np.float32(0), lax.add, widths, strides, padding, spreads, dilations
        )
        gradient = jax.grad(lambda x: jnp.tanh(pool(x)).sum())(x)
        return sums, gradient, lax.pad(x, np.float32(7), pads), lax.cummax(x, seed % 2, seed > 3)

    check(function, normal(8, 7).round(), generic=seed % 2)


X, IDS = normal(6, 5, 4), np.array([3, -9, 3, 6, 0, 5], "i4")
INDEXING = {
    "rows": lambda x, i: (x[i], x.at[i].get(mode="fill"), x[:, i], x[i, :, i], x[i[:, None], i]),
    "along": lambda x, i: jnp.take_along_axis(x, i[:, None, None] % 5, 1),
    "batched": jax.vmap(lambda x, i: (x[i], lax.dynamic_slice(x, (i, i), (2, 3)), x.at[i].add(1))),
    "updates": lambda x, i: (
        x.at[i].add(x),
        x.at[:, i].max(0.5),
        x.at[i, i].mul(2),
        x.at[i[:1]].set(0),
    ),
    "window": lambda x, i: lax.dynamic_update_slice(x, x[:2, :3], (i[3], i[1], i[0])),
    "unsigned": lambda x, i: (x[i.astype("u8")], x.at[i.astype("u1")].add(1)),
    "segments": lambda x, i: (jax.ops.segment_sum(x, i, 4), jnp.bincount(i, length=5)),
    "search": lambda x, i: (
        jnp.searchsorted(jnp.sort(i), i),
        jnp.unique(i, size=4),
        jnp.nonzero(i, size=3),
    ),
    "sorts": lambda x, i: (
        lax.sort((i % 2, i, x[:, 0, 0]), num_keys=2),
        jnp.median(x, 1),
        lax.approx_max_k(x, 2),
    ),
    "empty": lambda x, i: (
        x[i[:0]],
        x[:0].sum(0),
        jnp.sort(x[:0], 0),
        x[:, :0] @ x[:, :4, :],
        x.at[i[:0]].set(1),
        x[:0].cumsum(0),
    ),
    "bits": lambda x, i: (
        x.view("u1"),
        x.view("u8"),
        i.astype("u2").view("f4"),
        jnp.packbits(x > 0),
    ),
    "control": lambda x, i: (
        lax.switch(i[3], [jnp.sin, jnp.cos, abs], x),
        lax.scan(lambda h, row: (jnp.tanh(h + row), h.sum()), x[0], x, reverse=True),
        lax.while_loop(lambda s: s[0] < 9, lambda s: (s[0] + 2, s[1] * 2), (i[0].astype("u4"), x)),
        jax.grad(lambda x: jax.checkpoint(jnp.sin)(x).sum())(x),
    ),
    "products": lambda x, i: (
        jnp.einsum("abc,dbc->da", x, x),
        jnp.einsum("abc,adc->cdb", x, x, precision="highest"),
        lax.dot(i.astype("u1"), i.astype("u1"), preferred_element_type="i4"),
        (x[0] > 0) @ (x[1].T > 0),
    ),
    "bodies": lambda x, i: (
        lax.cumlogsumexp(x, 1),
        lax.reduce(x, np.float32(0), jnp.hypot, (0, 2)),
    ),
    "random": lambda x, i: (
        jax.random.normal(key := jax.random.key(i[0]), (9,), "f4"),
        jax.random.permutation(key, 9),
        jax.random.randint(key, (4,), 0, 99),
        jax.random.categorical(key, x),
    ),
}


@pytest.mark.parametrize("name", INDEXING)
def test_everyday_functions(name):
    check(INDEXING[name], X, IDS, generic=len(name) % 2)


@pytest.mark.parametrize(("n", "k"), [(50_000, 10), (300, 1), (300, 100), (40, 40)])
def test_top_k_of_ties_and_of_rising_rows(n, k):
    x = np.stack([normal(n).round(1), np.arange(n, dtype="f4")])
    check(lambda x: (lax.top_k(x, k), jnp.argsort(-x)[:, :k], jnp.sort(x)[:, 1:k]), x)


@pytest.mark.parametrize("n", [1, 2, 12, 61, 67, 134, 1000, 4096])
def test_fourier_transforms(n):
    def function(z):
        inverse = jnp.fft.irfftn(z, (3, n), (0, 1))
        return jnp.fft.fft(z), jnp.fft.ifft(z, axis=0), jnp.fft.rfft2(z.real), inverse

    check(function, normal(3, n, dtype="c16"), tolerance=1e-9)


@pytest.mark.parametrize("algorithm", list(lax.RandomAlgorithm))
@pytest.mark.parametrize("shape", [(), (7,), (3, 4), (3, 5, 1)])
def test_the_bit_generator(algorithm, shape):
    def function(key):
        generate = partial(lax.rng_bit_generator, key, shape, algorithm=algorithm)
        return [generate(dtype) for dtype in ("u1", "u4", "u8")]

    check(function, np.array([0x1234567890ABCDEF, 2**64 - 2], "u8"))


def test_what_needs_lapack_is_refused_or_supplied():
    x = np.eye(3, dtype="f4") * 4
    text = jax.jit(jnp.linalg.cholesky).lower(x).as_text()
    with pytest.raises(minimlir.Error, match=r"needs LAPACK.*jax\.numpy\.linalg\.cholesky"):
        minimlir.compile(text)
    externals = {"lapack_spotrf_ffi": lambda a: (np.linalg.cholesky(a), np.zeros((), "i4"))}
    np.testing.assert_array_equal(minimlir.compile(text, externals=externals).main(x), x / 2)


def test_a_key_as_an_argument_has_a_sharding_that_is_dropped():
    lowered = jax.jit(jax.random.split).lower(key := jax.random.key(7))
    got = minimlir.compile(lowered).main(np.asarray(jax.random.key_data(key)))
    np.testing.assert_array_equal(got, jax.random.key_data(jax.random.split(key)))
