"""Compiles the functions and models of JAX and PyTorch. Each is imported only when it is used."""

from __future__ import annotations

from importlib.util import find_spec


def require_packages(extra: str, *packages: str) -> None:
    for name in packages:
        if not find_spec(name):
            message = f"this needs {name}, which `pip install 'minimlir[{extra}]'` installs"
            raise ModuleNotFoundError(message, name=name)
