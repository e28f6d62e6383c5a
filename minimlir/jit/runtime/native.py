"""Native code in this process: the C library, CPython, and the files of LLVM IR in this folder."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from importlib.resources import files
from typing import Any, TypeVar

from minimlir.jit.engine import LLVMModules, compile_support
from minimlir.jit.stored import cached

from . import system
from .loader import LoadedCode

T = TypeVar("T")
_loaded_once: dict[str, LoadedCode] = {}
libc = system.libc()
libc.free.argtypes, libc.free.restype = [ctypes.c_void_p], None
libc.malloc.argtypes, libc.malloc.restype = [ctypes.c_size_t], ctypes.c_void_p
libc.setvbuf.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_size_t]


def address_of(pointer: Any) -> int:
    """Where a ctypes function, pointer or array is."""
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0


def support_code(name: str) -> str:
    """The text of one of this folder's files of LLVM IR."""
    return (files(__package__) / f"{name}.ll").read_text(encoding="utf-8")


def load_support(modules: LLVMModules, imports: Mapping[str, int]) -> LoadedCode:
    return LoadedCode(cached(modules, lambda: compile_support(modules)), imports)


def load_once(
    text: str, exports: list[str], imports: Mapping[str, int] = {}, opener: str = "", *words: int
) -> LoadedCode:
    """Load code of which a process has one copy, and call its `opener` with `words`.

    If Python threads race to load it, they agree on one copy. A lock could hang a fork.
    """
    code = immortal(load_support(LLVMModules([text], [*exports, *filter(None, [opener])]), imports))
    if opener:
        ctypes.CFUNCTYPE(None)(code.address(opener))(*map(ctypes.c_int64, words))
    return _loaded_once.setdefault(exports[0], code)


def immortal(value: T) -> T:
    """Keep `value` for ever, since native code may use it while the interpreter shuts down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value


class MethodDefinition(ctypes.Structure):
    """CPython's `PyMethodDef`."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


new_builtin = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))
