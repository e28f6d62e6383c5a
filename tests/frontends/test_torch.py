"""`torch.compile(backend="minimlir")` and `minimlir.from_torch` against eager mode."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

import minimlir

torch.manual_seed(0)
X, Y, IDS = torch.randn(6, 16), torch.randn(6, 16), torch.tensor([4, 0, 2])
BYTES = torch.randint(0, 256, (6, 16), dtype=torch.uint8)


@pytest.fixture(autouse=True)
def compiles(monkeypatch):
    """The module and the library of each compile."""
    torch.compiler.reset()
    found, compile = [], minimlir.compile

    def recorded(module, **options):
        found.append((module, compile(module, **options)))
        return found[-1][1]

    monkeypatch.setattr(minimlir, "compile", recorded)
    return found


def compiled(function, **settings):
    return torch.compile(function, backend="minimlir", fullgraph=True, **settings)


def check(function, *arguments, **settings):
    ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
    found, wanted = compiled(function, **settings)(*ours), function(*theirs)
    assert_close((found, ours), (wanted, theirs), rtol=1e-4, atol=1e-4, check_stride=True)
    return found, ours


SNIPPETS = {
    "types": (lambda x: {"a": x.bfloat16() * 2, "b": [x > 0, x.sum(), x.half(), None]}, X),
    "bfloat16": (lambda x: x.amax(1), X.bfloat16()),
    "uint8": (lambda b: (b.sum(1), b // 3, b % 7, b * 3, b.sort()[0], b.abs(), b / 255), BYTES),
    "strided": (lambda x, y: (x + 1, y * 2), X.T, Y[:, ::2]),
    "channels_last": (F.relu, X.view(2, 3, 4, 4).contiguous(memory_format=torch.channels_last)),
    "scatter": (lambda x, y, i: x.scatter_add(-1, i.expand(6, 3), y), X, Y, IDS),
    "as_strided": (lambda x: (x + 1).as_strided((3, 3), (2, 1), 1) * 2, X),
    "update": (lambda x, y, i: (x.index_copy_(0, i, y[:3]).sum(1), y[1].zero_()), X, Y, IDS),
    "strided_update": (lambda x, y: x.add_(y.T), X.T, Y),
    "swap": (lambda x, y: (old := x.clone(), x.copy_(y), y.copy_(old)), X, Y),
}


@pytest.mark.parametrize("name", SNIPPETS)
@pytest.mark.parametrize("dynamic", [False, True])
def test_as_in_eager_mode(name, dynamic):
    check(*SNIPPETS[name], dynamic=dynamic and name != "as_strided")


@pytest.mark.parametrize("dynamic", [False, True])
def test_views_stay_views(dynamic):
    (view, whole, part), (x,) = check(lambda x: (x.T[1:], y := x + 1, y[2]), X, dynamic=dynamic)
    assert view.data_ptr() == x.T[1:].data_ptr() and part.data_ptr() == whole[2].data_ptr()


def test_no_elements():
    assert_close(compiled(lambda x: (x[:0] + 1).view(-1, 4))(X), torch.empty(0, 4))


def test_one_compile_serves_all_sizes(compiles):
    def function(x):
        return x.reshape(-1).softmax(0) * x.shape[0], x.shape[0] // 2

    ours = compiled(function, dynamic=True)
    for rows in 6, 3, 5:
        assert_close(ours(X[:rows].clone()), function(X[:rows]))
    assert len(compiles) == 1


def test_a_cache_is_not_copied(compiles):
    def step(cache, at, row):
        return cache.index_copy_(1, at, row)

    _, arguments = check(step, torch.zeros(3, 999, 16), IDS[:1], X[:3, None].clone())
    assert "3x999x16xf32" in (mlir := compiles[0][1].main.inspect(*arguments).mlir)
    assert (
        "memref.copy %arg0" not in mlir
        and "alloc() {alignment = 64 : i64} : memref<3x999" not in mlir
    )


def test_training():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.norm = nn.Embedding(6, 16), nn.BatchNorm1d(3)

        def forward(self, ids):
            x = self.norm(self.table(ids)[None])[None]
            return F.scaled_dot_product_attention(x, x, x, is_causal=True).topk(4)[0].sum()

    ours = copy.deepcopy(theirs := Model())
    compiled(ours)(IDS).backward()
    theirs(IDS).backward()
    assert_close(ours.state_dict(), theirs.state_dict())
    gradients = ([each.grad for each in model.parameters()] for model in (ours, theirs))
    assert_close(*gradients, rtol=1e-3, atol=1e-4)


def test_random_numbers_follow_the_seed():
    drop = compiled(lambda x: F.dropout(x + 1) + torch.randn_like(x * 2))
    runs = [(torch.manual_seed(seed), drop(X), drop(X))[1:] for seed in (1, 1, 2)]
    assert_close(runs[0], runs[1])
    assert not runs[0][0].equal(runs[0][1]) and not runs[0][0].equal(runs[2][0])


@pytest.mark.parametrize("freezing", [False, True])
@pytest.mark.parametrize("way", ["option", "config"])
@torch.no_grad()
def test_a_changed_weight_is_seen(freezing, way, compiles):
    model = nn.Linear(16, 40)
    with torch._inductor.config.patch(freezing=freezing and way == "config"):
        ours = compiled(model, options={"freezing": freezing} if way == "option" else None)
        for _ in range(2):
            assert_close([ours(X), ours(X)], [model(X)] * 2)
            model.weight.mul_(2)
    assert [bool(module.resources) for module, _ in compiles] == [freezing] * (1 + freezing)


def test_a_random_update_is_made():
    compiled(lambda x: x.uniform_(5, 6))(x := X.clone())
    assert x.min() >= 5


def test_an_op_that_cannot_be_exported_is_named():
    with pytest.raises(Exception, match=r"(?s)torch-mlir cannot export aten\.mode.*test_torch\.py"):
        compiled(lambda x: (x + 1).mode(1)[0] * 2)(X)


def test_an_exported_program_keeps_its_structure_and_state():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(16, 40)
            self.register_buffer("calls", torch.zeros(()), persistent=False)
            self.register_buffer("bytes", BYTES.repeat(2, 1))

        def forward(self, x, *, into):
            into.add_(self.calls.add_(1))
            return {"y": self.layer(x), "rest": (self.bytes.amax(0), 3)}

    model, ours, theirs = Model(), Y.clone(), Y.clone()
    sizes = {"x": {0: torch.export.Dim("rows", max=8)}, "into": None}
    exported = torch.export.export(copy.deepcopy(model), (X,), {"into": ours}, dynamic_shapes=sizes)
    main = minimlir.from_torch(exported).main
    assert_close((main(X, into=ours), ours), (model(X, into=theirs), theirs))
    assert_close((main(X[:3].numpy(), into=ours), ours), (model(X[:3], into=theirs), theirs))
    with pytest.raises(AssertionError, match="<= 8"):
        main(X.repeat(2, 1), into=ours)
    with pytest.raises(TypeError, match=r"torch\.export\.export gives, got Model"):
        minimlir.from_torch(model)
