"""What compiled programs call, so that there is no library to find."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from .functions import FUNCTIONS
from .streams import libc

_ALIASES = {"mlirAlloc": "malloc", "mlirFree": "free", "mlirAlignedFree": "free"}
_ALIASES["mlirAlignedAlloc"] = "aligned_alloc"
_callbacks: dict[str, Any] = {}  # Compiled code holds their addresses, so they are never dropped.


def support_code(name: str) -> str:
    """One of the files of LLVM IR in this folder."""
    return (files(__name__) / f"{name}.ll").read_text(encoding="utf-8")


def find_symbol(name: str, libraries: Sequence[ctypes.CDLL]) -> int | None:
    """The address of `name`: in the runtime, else in `libraries`, else in this process."""
    if callback := FUNCTIONS.get(name):
        pointer = ctypes.CFUNCTYPE(callback.result, *callback.arguments)(callback.function)
        return ctypes.cast(_callbacks.setdefault(name, pointer), ctypes.c_void_p).value
    for library in (*libraries, libc):
        try:
            return ctypes.cast(library[_ALIASES.get(name, name)], ctypes.c_void_p).value
        except (AttributeError, UnicodeError):
            continue
    return None
