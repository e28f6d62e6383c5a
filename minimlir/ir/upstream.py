"""What to tell someone who uses a part of MLIR that minimlir lacks."""

from __future__ import annotations

from collections.abc import Iterable

from .diagnostics import suggestion


def _advice(section: str, name: str) -> str | None:
    import tomllib  # These are slow to import, and only errors need them.
    from fnmatch import fnmatchcase
    from importlib.resources import files

    tables = tomllib.loads((files(__package__) / "upstream.toml").read_text(encoding="utf-8"))
    for advice, patterns in tables[section].items():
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
