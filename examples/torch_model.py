"""Train a model through `torch.compile`, and then export and freeze it. Needs `minimlir[torch]`."""

import torch
from torch import nn

import minimlir

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 4))
x = torch.randn(128, 32)
classes = x[:, :4].argmax(1)

compiled = torch.compile(model, backend="minimlir")
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
for _ in range(100):
    optimizer.zero_grad()
    nn.functional.cross_entropy(compiled(x), classes).backward()
    optimizer.step()

scores = minimlir.from_torch(torch.export.export(model.eval(), (x,))).main(x)
torch.testing.assert_close(scores, model(x), rtol=1e-4, atol=1e-4)
print(f"The same as PyTorch. Right: {(scores.argmax(1) == classes).float().mean():.0%}")
