"""Compiles the functions and models of JAX and PyTorch. Each is imported only when it is used."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

FOR_TORCH = "torch", "torch_mlir", "ml_dtypes"


def require_packages(extra: str, *packages: str) -> None:
    for name in packages:
        if not find_spec(name):
            message = f"this needs {name}, which `pip install 'minimlir[{extra}]'` installs"
            raise ModuleNotFoundError(message, name=name)


def torch_backend(
    traced: Any, examples: Sequence[Any], *, options: Mapping[str, Any] | None = None
) -> Any:
    """The entry point that `torch.compile(backend="minimlir")` finds."""
    require_packages("torch", *FOR_TORCH)
    from .torch import compile_traced

    return compile_traced(traced, examples, options or {})
