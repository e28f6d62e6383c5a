"""Imports plug-ins: Python modules that declare ops, patterns and passes as they load."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from .ir.diagnostics import Error

_GROUP = "minimlir.plugins"
loaded: list[Path] = []
"""The files that `--load` has named."""


def load_file(name: str) -> None:
    """Run a file as a module, unless it has been run already. It may import the files beside it."""
    from importlib.util import find_spec
    from runpy import run_path

    path = Path(name).resolve()
    if path in loaded:
        return
    loaded.append(path)
    sys.path.append(str(path.parent))  # Last, so that a neighbour hides no installed module.
    with _blaming(name):
        spec = find_spec(path.stem) if path.stem.isidentifier() else None
        if spec and spec.origin and Path(spec.origin).resolve() == path:
            __import__(path.stem)  # So that a neighbour which imports it gets the same classes.
        else:
            run_path(name, run_name=f"minimlir_plugin_{len(loaded)}")


def load_installed() -> None:
    """Import what the entry points name. It is slow, so callers wait until a name is unknown."""
    for name, module in _entry_points():
        with _blaming(name):
            __import__(module)


@cache
def _entry_points() -> list[tuple[str, str]]:
    from importlib.metadata import entry_points

    return sorted((entry.name, entry.module) for entry in entry_points(group=_GROUP))


@contextmanager
def _blaming(plugin: str) -> Iterator[None]:
    try:
        yield
    except Exception as fault:
        from traceback import extract_tb

        cause = str(fault) if isinstance(fault, Error) else f"{type(fault).__name__}: {fault}"
        frames = extract_tb(fault.__traceback__)
        statements = [frame for frame in frames if frame.name == "<module>"]
        place = "".join(f"{frame.filename}:{frame.lineno}: " for frame in statements[-1:])
        raise Error(f"cannot load the plug-in '{plugin}': {place}{cause}") from fault
