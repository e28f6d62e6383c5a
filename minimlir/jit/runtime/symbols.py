"""Where the linker finds what a program uses but does not define."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from minimlir.ir import Error

from . import faults
from .functions import FUNCTIONS
from .native import address_of, libc

Symbols = ctypes.CDLL | Mapping[str, Any]
"""Gives a function pointer for a name."""
_ALIASES = {
    "mlirAlloc": "malloc",
    "mlirFree": "free",
    "mlirAlignedFree": "free",
    "mlirAlignedAlloc": "aligned_alloc",
}
_callbacks: dict[str, Any] = {}  # Compiled code holds their addresses, so they are never dropped.


def library_name(path: Path) -> str:
    """The loader looks for a bare name on its search path, and not in the current folder."""
    return str(path.absolute() if path.exists() else path)


def load_library(name: str, mode: int = ctypes.RTLD_LOCAL) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(name, mode)
    except OSError as fault:
        raise Error(
            f"cannot load the shared library {name}: {str(fault).removeprefix(f'{name}: ')}"
        ) from None


def find_symbol(name: str, libraries: Sequence[Symbols]) -> int | None:
    """The address of `name`: in the runtime, else in `libraries`, else in this process."""
    if name in faults.FOR_KERNELS:
        return faults.runtime().address(name)
    if found := FUNCTIONS.get(name):
        pointer = faults.callback(found.function, found.result, *found.arguments)
        return address_of(_callbacks.setdefault(name, pointer))
    for library in (*libraries, libc):
        with suppress(AttributeError, KeyError, UnicodeError):
            return address_of(library[_ALIASES.get(name, name)])
    return None
