"""The manual's recipes for models, the examples, and other libraries' modules."""

import re
import runpy
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import torch

import minimlir

ROOT = Path(__file__).parents[2]
X = np.arange(6, dtype="f4")
EXAMPLES = {
    "torch_model": "The same as PyTorch. Right: 100%",
    "jax_training": "step 2000: loss 0.00",
    "onnx_model": "The same as ONNX's reference",
    "generate_text": "language is to learn it from the language itself.",
}


def test_the_recipes_of_the_manual_run():
    recipes = re.findall(r"(?ms)^```py\n(.*?)^```$", (ROOT / "docs/models.md").read_text())
    assert recipes
    exec("\n".join(recipes), {"__name__": "recipes"})


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(ROOT / f"examples/{name}.py"))
    assert EXAMPLES[name] in capsys.readouterr().out


def test_modules_of_jax():
    lowered = jax.jit(lambda x: x.cumsum()).lower(X)
    for module in lowered, lowered.compiler_ir(), lowered.compiler_ir().operation:
        np.testing.assert_array_equal(minimlir.compile(module).main(X), X.cumsum())


def test_a_module_of_torch_mlir():
    from torch_mlir import fx

    model = torch.nn.Linear(6, 40)
    module = fx.export_and_import(model, torch.tensor(X), output_type="linalg-on-tensors")
    wanted = model(torch.tensor(X)).detach()
    np.testing.assert_allclose(minimlir.compile(module).main(X), wanted, 1e-5, 1e-5)


def test_a_module_of_xdsl():
    from xdsl.builder import ImplicitBuilder
    from xdsl.dialects import arith, builtin, func

    function = func.FuncOp("square", ([builtin.i32], [builtin.i32]))
    with ImplicitBuilder(function.body) as (x,):
        func.ReturnOp(arith.MuliOp(x, x))
    assert minimlir.compile(builtin.ModuleOp([function])).square(7) == 49
