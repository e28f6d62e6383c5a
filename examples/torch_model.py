"""Compile a PyTorch model, and compare its result with PyTorch's. Needs torch and torch-mlir."""

import numpy as np
import torch
from torch import nn
from torch_mlir import fx

import minimlir

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 10)).eval()
x = torch.randn(8, 32)

module = fx.export_and_import(model, x, output_type="linalg-on-tensors")
compiled = minimlir.compile(str(module)).main
print(compiled)

scores = compiled(x)
np.testing.assert_allclose(scores, model(x).detach(), rtol=1e-4, atol=1e-5)
print("The same as PyTorch. Classes:", scores.argmax(axis=1))
