"""Finds ops by name. A dialect's module is imported when its first op is asked for."""

from __future__ import annotations

import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

from minimlir import hooks

from .arguments import a
from .diagnostics import Error

if TYPE_CHECKING:
    from .declaration import Op

OPS: dict[str, type[Op]] = {}
_BUILT_IN = """
    affine arith bufferization builtin cf complex dlti func index linalg llvm math memref
    ml_program scf stablehlo tensor tm_tensor transform ub vector
"""
DIALECTS = {name: f"minimlir.dialects.{name}" for name in _BUILT_IN.split()}
DIALECTS |= dict.fromkeys(["chlo", "sdy"], DIALECTS["stablehlo"])
PLUGIN_DIALECTS: set[str] = set()
PLUGIN_ATTRIBUTES: dict[str, Any] = {}
"""The classes of their types and attributes, by names such as `!poly.poly` and `#poly.ring`."""


def is_built_in(definition: object) -> bool:
    """Whether a class or a function is minimlir's own, and not a plug-in's."""
    return definition.__module__.startswith("minimlir.")


def is_redefinition(old: object, new: object) -> bool:
    """Whether one statement made both, as when a notebook's cell runs again."""
    return all(getattr(old, key) == getattr(new, key) for key in ("__module__", "__qualname__"))


def register(kind: type[Op]) -> None:
    if not is_built_in(kind):
        dialect = _admit("op", kind.name, kind, OPS.get(kind.name))
        hooks.check_plugin_op(kind)
        PLUGIN_DIALECTS.add(dialect)
    OPS[kind.name] = kind


def register_attribute(name: str, kind: type) -> None:
    noun = "type" if name[0] == "!" else "attribute"
    if not re.fullmatch(r"[A-Za-z_][\w.]*", name[1:], re.ASCII):
        raise Error(f"the name of {a(noun)} must be 'dialect.{noun}', not '{name[1:]}'")
    PLUGIN_DIALECTS.add(_admit(noun, name[1:], kind, PLUGIN_ATTRIBUTES.get(name)))
    PLUGIN_ATTRIBUTES[name] = kind


def _admit(noun: str, name: str, kind: type, old: type | None) -> str:
    """The dialect of a plug-in's class, if it may have this name."""
    dialect, _, rest = name.partition(".")
    if not dialect or not rest:
        raise Error(f"the name of {a(noun)} must be 'dialect.{noun}', not '{name}'")
    if dialect in DIALECTS:
        raise Error(f"cannot declare '{name}': the {dialect} dialect is built in")
    if old and not is_redefinition(old, kind):
        raise Error(f"the {noun} '{name}' is already declared, by the class {old.__qualname__}")
    return dialect


def load_dialect(name: str) -> bool:
    """Whether the dialect is known, after importing it."""
    if name in DIALECTS:
        import_module(DIALECTS[name])
        return True
    if name not in PLUGIN_DIALECTS:
        hooks.load_installed_plugins()
    return name in PLUGIN_DIALECTS


def find_op(name: str) -> type[Op] | None:
    if name not in OPS:
        load_dialect(name.partition(".")[0])
    return OPS.get(name)


def all_ops() -> dict[str, type[Op]]:
    for dialect in DIALECTS:
        load_dialect(dialect)
    return OPS
