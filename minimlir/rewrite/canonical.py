"""The canonicalization patterns of every dialect."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from minimlir.ir import Op
from minimlir.ir.registry import DIALECTS

from .patterns import Patterns


class _Canonical(Patterns):
    """A dialect keeps its patterns in a submodule `canonicalize`, imported when it is needed."""

    def matching(self, kind: type[Op]) -> list[Callable[[Any, Any], Any]]:
        _import_patterns(kind.name.partition(".")[0])
        return super().matching(kind)


@cache
def _import_patterns(dialect: str) -> None:
    if dialect in DIALECTS and hasattr(import_module(DIALECTS[dialect]), "__path__"):
        name = f"{DIALECTS[dialect]}.canonicalize"
        if find_spec(name):
            import_module(name)


canonical = _Canonical()
