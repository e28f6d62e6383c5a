"""The entry point of one variant, in memory."""

from __future__ import annotations

import ctypes
from collections.abc import Collection, Sequence
from typing import NoReturn

from minimlir.ir import LocatedError

from .boundary.thunks import ENTRY
from .extract import ALLOCATORS
from .loader import LoadedCode
from .runtime import callbacks, faults, streams, threads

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
        may_fail = sites or faults.LEAVE_IF_DOOMED in imports
        self.guard = faults.runtime().address(faults.GUARD) if may_fail else 0
        """The address of the function to call it through, if it can fail."""
        self.needs_python = not (ALLOCATORS | threads.SYMBOLS).issuperset(imports)
        """Whether it may print, so that the streams must be flushed around it."""

    def call(self, frame: object) -> None:
        if self.needs_python:
            streams.before_call()
        site = -1
        try:
            if self.guard:
                site = _Guard(self.guard)(self.address, frame)
            else:
                self._entry(frame)
        finally:
            if self.needs_python:
                streams.after_call()
            callbacks.raise_pending()
        if site >= 0:
            self.raise_fault(site)

    def raise_fault(self, site: int) -> NoReturn:
        raise LocatedError(*self._sites[site])
