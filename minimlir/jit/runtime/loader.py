"""Object code into this process."""

from __future__ import annotations

import weakref
from collections.abc import Mapping

import llvmlite.binding as llvm

from minimlir.guard import in_llvm
from minimlir.ir import Error
from minimlir.jit.engine import ObjectCode

from . import system

_loaded: dict[weakref.ref[LoadedCode], object] = {}
"""What llvmlite has for each. It frees that in a `__del__`, which could swallow an interrupt."""
_dropped: list[weakref.ref[LoadedCode]] = []


class LoadedCode:
    """Object code in memory. Its addresses are valid for as long as it lives.

    The memory is freed when the next one is loaded.
    """

    @in_llvm
    def __init__(self, code: ObjectCode, imports: Mapping[str, int]) -> None:
        while _dropped:
            del _loaded[_dropped.pop()]
        builder = llvm.JITLibraryBuilder().add_object_img(code.image).add_current_process()
        for name, address in {**system.symbols_for(code.image), **imports}.items():
            builder.import_symbol(name, address)
        for name in code.exports:
            builder.export_symbol(name)
        self._jit = llvm.create_lljit_compiler(
            use_jit_link=system.USES_JIT_LINK, suppress_errors=True
        )
        try:
            self._tracker = builder.link(self._jit, "module")
        except RuntimeError as error:
            raise Error(f"cannot link the compiled code: {error}") from None
        _loaded[weakref.ref(self, _dropped.append)] = self._tracker, self._jit

    def address(self, name: str) -> int:
        return int(self._tracker[name])
