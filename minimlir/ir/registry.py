"""Finds ops by name. A dialect's module is imported when its first op is asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .declaration import Op

OPS: dict[str, type[Op]] = {}
_BUILT_IN = "affine arith builtin cf func linalg llvm math memref scf ub vector"
DIALECTS = {name: f"minimlir.dialects.{name}" for name in _BUILT_IN.split()}


def load_dialect(name: str) -> bool:
    """Whether the dialect is known, after importing it."""
    if name in DIALECTS:
        import_module(DIALECTS[name])
        return True
    return any(op.startswith(f"{name}.") for op in OPS)


def find_op(name: str) -> type[Op] | None:
    if name not in OPS and (dialect := name.partition(".")[0]) in DIALECTS:
        load_dialect(dialect)
    return OPS.get(name)


def all_ops() -> dict[str, type[Op]]:
    for dialect in DIALECTS:
        load_dialect(dialect)
    return OPS
