"""The parts of MLIR that minimlir lacks: what to tell their user, and which options are safe."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any

from .diagnostics import suggestion


@cache
def _tables() -> dict[str, Any]:
    import tomllib  # These are slow to import, and few runs need them.
    from importlib.resources import files

    return tomllib.loads((files(__package__) / "upstream.toml").read_text(encoding="utf-8"))


def unimplemented_options(name: str) -> dict[str, list[Any]]:
    """The options that only MLIR's pass of this name implements, with the values that are safe."""
    return dict(_tables()["options"].get(name, {}))


def _advice(section: str, name: str) -> str | None:
    from fnmatch import fnmatchcase

    for advice, patterns in _tables()[section].items():
        if any(fnmatchcase(name, pattern) for pattern in patterns.split()):
            return str(advice)
    return None


def explanation(section: str, name: str, known: Iterable[str]) -> str:
    """A clause on an unknown name of the `ops` or `flags`: that it is MLIR's, or else a guess."""
    advice = _advice(section, name.lstrip("-"))
    return f": {advice}" if advice else suggestion(name, known)


def unsupported(name: str, dialect: str) -> str:
    removal = _advice("dialects", dialect)
    return (
        f"{name} belongs to the '{dialect}' dialect, which is unsupported; "
        f"{f'{removal}, and ' if removal else ''}"
        "minimlir-opt --allow-unregistered-dialect passes its generic form through"
    )
