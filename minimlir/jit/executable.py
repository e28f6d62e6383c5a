"""The entry point of one variant, in memory."""

from __future__ import annotations

import ctypes
from collections.abc import Collection, Sequence
from typing import NoReturn

from minimlir.ir import LocatedError

from .boundary.thunks import ENTRY
from .extract import ALLOCATORS
from .loader import LoadedCode
from .runtime import faults, streams, threads

_Entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_Guard = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)


class Executable:
    def __init__(
        self, code: LoadedCode, imports: Collection[str], sites: Sequence[faults.Site]
    ) -> None:
        self._code = code
        self.address = code.address(ENTRY)
        self._entry = _Entry(self.address)
        self._sites = sites
        self.guard = faults.runtime().address(faults.GUARD) if sites else 0
        """The address of the function to call it through, if it can fail."""
        self.needs_python = not (ALLOCATORS | threads.SYMBOLS).issuperset(imports)
        """Whether it may print, so that the streams must be flushed around it."""

    def call(self, frame: object) -> None:
        if self.needs_python:
            streams.before_call()
        try:
            if not self.guard:
                self._entry(frame)
            elif (site := _Guard(self.guard)(self.address, frame)) >= 0:
                self.raise_fault(site)
        finally:
            if self.needs_python:
                streams.after_call()

    def raise_fault(self, site: int) -> NoReturn:
        raise LocatedError(*self._sites[site])
