"""A compiled function as a Python callable."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from minimlir.dialects.func import Func
from minimlir.ir import LocatedError
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import count, listed
from minimlir.jit.descriptor import WORD
from minimlir.jit.executable import Executable

from .aliasing import STACK, Summary, argument_bit, summarize
from .arrays import MemRef
from .results import Returns
from .scalars import Scalar
from .signature import Signature


class Function:
    """Gives None, the one result, or a tuple of results. The GIL is released while it runs."""

    def __init__(self, signature: Signature, executable: Executable) -> None:
        self.__name__ = signature.name
        self._signature = signature
        self._executable = executable
        self._frame_type = ctypes.c_uint64 * (signature.frame_size // WORD)
        self._returns_arrays = any(isinstance(port, MemRef) for port in signature.results)
        if self._returns_arrays and STACK in self._summary.results:
            message = f"{spell_symbol(signature.name)} returns stack memory, which ends with it"
            raise LocatedError(signature.function.loc, message)

    def __repr__(self) -> str:
        return f"<compiled function {spell_symbol(self.__name__)} : {self._signature.type}>"

    def __call__(self, *arguments: object) -> Any:
        keep: list[object] = []
        packed = self._pack(arguments, keep).ljust(self._signature.frame_size, b"\0")
        frame = self._frame_type.from_buffer_copy(packed)
        self._executable.call(self.__name__, frame)
        if not self._signature.results:
            return None
        results = self._unpack(bytes(frame), arguments)
        return results[0] if len(results) == 1 else tuple(results)

    @cached_property
    def _summary(self) -> Summary:
        assert isinstance(self._signature.function, Func)  # No other function has memrefs.
        return summarize(self._signature.function)

    def _pack(self, arguments: Sequence[object], keep: list[object]) -> bytes:
        ports = self._signature.arguments
        if len(arguments) != len(ports):
            expected = listed(map(self._describe, range(len(ports))))
            raise TypeError(
                f"{self.__name__}() takes {count(len(ports), 'argument')}, got {len(arguments)}"
                + (expected and f"; expected {expected}")
            )
        parts = []
        for position, (port, value) in enumerate(zip(ports, arguments, strict=True)):
            try:
                parts.append(port.pack(value, keep))
                if isinstance(port, MemRef):
                    self._check_writable(position, value)
            except (TypeError, ValueError) as error:
                message = f"{self.__name__}() argument {self._describe(position)}: {error}"
                raise type(error)(message) from None
        return b"".join(parts)

    def _check_writable(self, position: int, array: object) -> None:
        assert isinstance(array, np.ndarray)
        if not array.flags.writeable and self._summary.written & argument_bit(position):
            raise ValueError("expected a writable array, got a read-only one: it may be written to")

    def _describe(self, position: int) -> str:
        name = self._signature.function.regions[0].entry.arguments[position].name
        type = self._signature.arguments[position].type
        return f"{position} ({name or f'%arg{position}'}: {type})"

    def _unpack(self, frame: bytes, arguments: Sequence[object]) -> list[object]:
        signature = self._signature
        results: list[object] = []
        if self._returns_arrays:
            returns = Returns(arguments, self._summary, self._executable)
        for position, port in enumerate(signature.results):
            data = frame[signature.result_offsets[position] :]
            if isinstance(port, MemRef):
                results.append(returns.array(position, port, data))
            else:
                assert isinstance(port, Scalar)
                results.append(port.decode(data))
        return results
