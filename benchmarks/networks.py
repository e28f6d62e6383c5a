"""The models of models.py. Each gives its text, its arguments, and a run in its own framework."""

import numpy as np

MODELS = {}
rng = np.random.default_rng(0)


def from_torch(build):
    """`build(torch, nn)` gives a module and its input. PyTorch runs it in eager mode."""

    def export():
        import torch
        from torch_mlir import fx

        torch.manual_seed(0)
        model, x = build(torch, torch.nn)
        module = fx.export_and_import(model.eval(), x, output_type="linalg-on-tensors")
        return str(module), [x.numpy()], torch.inference_mode()(lambda: [model(x)])

    MODELS[build.__name__] = export


def from_jax(build):
    """`build(jax, jnp)` gives a function and the shapes of its inputs. XLA compiles it."""

    def export():
        import jax

        function, *shapes = build(jax, jax.numpy)
        inputs = [(rng.standard_normal(each) / each[0] ** 0.5).astype("f4") for each in shapes]
        jitted, resident = jax.jit(function), [*map(jax.numpy.asarray, inputs)]
        text = jitted.lower(*inputs).as_text()
        return text, inputs, lambda: jax.tree.leaves(jax.block_until_ready(jitted(*resident)))

    MODELS[build.__name__] = export


def wrapped(nn, forward, *parts):
    """A module that computes `forward(x, *parts)`."""

    class Wrapped(nn.Sequential):
        def forward(self, x):
            return forward(x, *self)

    return Wrapped(*parts)


@from_torch
def mlp(torch, nn):
    hidden = nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 256), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(256, 10), nn.LogSoftmax(-1)), torch.randn(128, 784)


@from_torch
def gated_mlp(torch, nn):
    def forward(x, gate, up, down):
        scaled = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)
        return x + down(nn.functional.silu(gate(scaled)) * up(scaled))

    layers = nn.Linear(500, 1364), nn.Linear(500, 1364), nn.Linear(1364, 500)
    return wrapped(nn, forward, *layers), torch.randn(2, 37, 500)


@from_torch
def lenet(torch, nn):
    first = nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(6, 16, 5), nn.ReLU(), nn.AvgPool2d(2), nn.Flatten()
    return nn.Sequential(*first, *second, nn.Linear(400, 10)), torch.randn(32, 1, 28, 28)


@from_torch
def resblock(torch, nn):
    first, second = (nn.Conv2d(64, 64, 3, padding=1, bias=False) for _ in range(2))
    branch = nn.Sequential(first, nn.BatchNorm2d(64), nn.ReLU(), second, nn.BatchNorm2d(64))
    return wrapped(nn, lambda x, f: (f(x) + x).relu(), branch), torch.randn(1, 64, 56, 56)


@from_torch
def mbconv(torch, nn):
    depthwise = nn.Conv2d(96, 96, 3, 2, 1, groups=96)
    layers = nn.Conv2d(32, 96, 1), nn.ReLU6(), depthwise, nn.Hardswish(), nn.Conv2d(96, 32, 1)
    return nn.Sequential(*layers), torch.randn(1, 32, 56, 56)


@from_torch
def minilm(torch, nn):
    """Sentence-Transformers' all-MiniLM-L6-v2 (Apache-2.0): 22 million pretrained weights."""
    from transformers import AutoModel

    name = "sentence-transformers/all-MiniLM-L6-v2"
    bert = AutoModel.from_pretrained(name, attn_implementation="eager")
    bert.embeddings._non_persistent_buffers_set.clear()  # torch-mlir imports only persistent ones.
    encoder = wrapped(nn, lambda tokens, f: f(tokens).last_hidden_state.mean(1), bert)
    return encoder, torch.randint(1000, 20000, (1, 64))


@from_jax
def conv_nhwc(jax, jnp):
    def conv(x, w, stride):
        layouts = "NHWC", "HWIO", "NHWC"
        return jax.lax.conv_general_dilated(x, w, [stride] * 2, "SAME", dimension_numbers=layouts)

    def pooled(x, first, second):
        return conv(jax.nn.relu(conv(x, first, 1)), second, 2).mean((1, 2))

    return pooled, (4, 33, 33, 24), (3, 3, 24, 48), (3, 3, 48, 72)


@from_jax
def layernorm(jax, jnp):
    def normalized(x, scale, shift):
        centred = x - x.mean(-1, keepdims=True)
        return centred * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5) * scale + shift

    return normalized, (2048, 768), (768,), (768,)


@from_jax
def gelu(jax, jnp):
    return lambda x, bias: jax.nn.gelu(x + bias), (1024, 1024), (1024,)


@from_jax
def attention(jax, jnp):
    def block(x, wq, wk, wv, wo):
        q, k, v = ((x @ w).reshape(2, 128, 4, 64) for w in (wq, wk, wv))
        scores = jnp.einsum("bthd,bshd->bhts", q, k) / 8
        shares = jax.nn.softmax(jnp.where(jnp.tril(jnp.ones((128, 128), bool)), scores, -1e9))
        return x + jnp.einsum("bhts,bshd->bthd", shares, v).reshape(x.shape) @ wo

    return block, (2, 128, 256), *[(256, 256)] * 4


@from_jax
def gradient(jax, jnp):
    def loss(w, x):
        hidden = jax.nn.relu(jax.nn.relu(x @ w[0]) @ w[1])
        return -jax.nn.log_softmax(hidden @ w[2])[:, 0].mean()

    return lambda x, *w: jax.grad(loss)(w, x), (128, 784), (784, 512), (512, 256), (256, 10)


@from_jax
def rnn(jax, jnp):
    def states(xs, w, u):
        start = jnp.zeros((16, 128))
        return jax.lax.scan(lambda h, x: (jnp.tanh(x @ w + h @ u),) * 2, start, xs)[1]

    return states, (64, 16, 64), (64, 128), (128, 128)


@from_jax
def noise(jax, jnp):
    def perturbed(x):
        first, second = jax.random.split(jax.random.key(1))
        kept = jnp.where(jax.random.bernoulli(first, 0.9, x.shape), x / 0.9, 0)
        return kept + 0.1 * jax.random.normal(second, x.shape)

    return perturbed, (512, 1000)


@from_jax
def heat(jax, jnp):
    def step(_, u):
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return u.at[1:-1, 1:-1].set(0.25 * around)

    return lambda u: jax.lax.fori_loop(0, 20, step, u), (512, 512)
