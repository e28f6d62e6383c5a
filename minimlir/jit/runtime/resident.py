"""The parts of the runtime of which a process has one copy, which all libraries share."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Mapping
from typing import TypeVar

from minimlir.jit.engine import Units
from minimlir.jit.loader import LoadedCode
from minimlir.jit.stored import cached_support

T = TypeVar("T")
_loaded: dict[str, LoadedCode] = {}


def resident(
    text: str,
    exports: list[str],
    imports: Mapping[str, int] | None = None,
    prepare: Callable[[LoadedCode], object] = lambda _: None,
) -> LoadedCode:
    """If Python threads race to load it, they agree on one copy. A lock could hang a fork."""
    code = immortal(LoadedCode(cached_support(Units([text], exports)), imports or {}))
    prepare(code)
    return _loaded.setdefault(exports[0], code)


def immortal(value: T) -> T:
    """Never freed, since native code may be using it while the interpreter shuts down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value
