"""Object code into this process."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Mapping

import llvmlite.binding as llvm

from minimlir.guard import in_llvm
from minimlir.ir import Error

from .engine import ObjectCode

if sys.platform == "linux":
    # LLVM calls these for what the CPU lacks: math functions, f16, i128 division, powi.
    llvm.load_library_permanently("libm.so.6")
    llvm.load_library_permanently("libgcc_s.so.1")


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
        for name, address in imports.items():
            builder.import_symbol(name, address)
        for name in code.exports:
            builder.export_symbol(name)
        # The older linker aborts on AArch64 when its sections land over 4 GiB apart.
        self._jit = llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
        try:
            self._tracker = builder.link(self._jit, "module")
        except RuntimeError as error:
            raise Error(f"cannot link the compiled code: {error}") from None
        _loaded[weakref.ref(self, _dropped.append)] = self._tracker, self._jit

    def address(self, name: str) -> int:
        return int(self._tracker[name])
