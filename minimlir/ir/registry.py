"""Finds ops by name. A dialect's module is imported when its first op is asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from .diagnostics import Error

if TYPE_CHECKING:
    from .declaration import Op

OPS: dict[str, type[Op]] = {}
_BUILT_IN = """
    affine arith bufferization builtin cf complex dlti func index linalg llvm math memref
    ml_program scf tensor ub vector
"""
DIALECTS = {name: f"minimlir.dialects.{name}" for name in _BUILT_IN.split()}
PLUGIN_DIALECTS: set[str] = set()


def is_built_in(definition: object) -> bool:
    """Whether a class or a function is minimlir's own, and not a plug-in's."""
    return definition.__module__.startswith("minimlir.")


def is_redefinition(old: object, new: object) -> bool:
    """Whether one statement made both, as when a notebook's cell runs again."""
    return all(getattr(old, key) == getattr(new, key) for key in ("__module__", "__qualname__"))


def register(kind: type[Op]) -> None:
    if not is_built_in(kind):
        _admit(kind)
    OPS[kind.name] = kind


def _admit(kind: type[Op]) -> None:
    dialect, _, rest = kind.name.partition(".")
    if not dialect or not rest:
        raise Error(f"the name of an op must be 'dialect.op', not '{kind.name}'")
    if dialect in DIALECTS:
        raise Error(f"cannot declare '{kind.name}': the {dialect} dialect is built in")
    if (old := OPS.get(kind.name)) and not is_redefinition(old, kind):
        raise Error(f"the op '{kind.name}' is already declared, by the class {old.__qualname__}")
    import_module("minimlir.syntax.vetting").vet_syntax(kind)  # It is a layer above this one.
    PLUGIN_DIALECTS.add(dialect)


def load_dialect(name: str) -> bool:
    """Whether the dialect is known, after importing it."""
    if name in DIALECTS:
        import_module(DIALECTS[name])
        return True
    if name not in PLUGIN_DIALECTS:
        from minimlir.plugins import load_installed

        load_installed()
    return name in PLUGIN_DIALECTS


def find_op(name: str) -> type[Op] | None:
    if name not in OPS:
        load_dialect(name.partition(".")[0])
    return OPS.get(name)


def all_ops() -> dict[str, type[Op]]:
    for dialect in DIALECTS:
        load_dialect(dialect)
    return OPS
