"""Imports plug-ins: Python modules that declare ops, patterns and passes as they load."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from .ir.diagnostics import Error

_GROUP = "minimlir.plugins"
_files: set[Path] = set()


def load_file(name: str) -> None:
    """Run a file as a module, unless it has been run already."""
    from runpy import run_path

    path = Path(name).resolve()
    if path not in _files:
        _files.add(path)
        with _blaming(name):
            # Not under the file's own name, which may be that of another module.
            run_path(name, run_name=f"minimlir_plugin_{len(_files)}")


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
