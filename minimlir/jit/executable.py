"""The entry point of one variant, in memory."""

from __future__ import annotations

import ctypes
from collections.abc import Collection, Sequence

from .boundary.signature import ENTRY
from .engine import LoadedCode
from .extract import ALLOCATORS
from .runtime import faults, streams

_Entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class Executable:
    def __init__(
        self, code: LoadedCode, imports: Collection[str], sites: Sequence[faults.Site]
    ) -> None:
        self._code = code
        self.address = code.address(ENTRY)
        self._entry = _Entry(self.address)
        self._guard = faults.Guard(code.address(faults.GUARD), sites) if sites else None
        self._may_print = not ALLOCATORS.issuperset(imports)
        self.needs_python = self._may_print or bool(sites)

    def call(self, frame: object) -> None:
        if self._may_print:
            streams.before_call()
        try:
            if self._guard:
                self._guard.call(self._entry, frame)
            else:
                self._entry(frame)
        finally:
            if self._may_print:
                streams.after_call()
