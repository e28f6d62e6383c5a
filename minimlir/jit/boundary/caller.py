"""The Python path of a call: it checks the arguments, and compiles the variant that they need."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any

from minimlir.ir import LocatedError
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import count, listed
from minimlir.jit.descriptor import WORD, Array
from minimlir.jit.executable import Executable
from minimlir.jit.program import Inspection, Program
from minimlir.lowering.analysis.summaries import STACK

from .arrays import MemRef
from .dispatch import Dispatcher
from .foreign import as_array
from .port import restated
from .results import Returns
from .scalars import Scalar
from .signature import Signature
from .variants import Variants


class Caller:
    def __init__(self, signature: Signature, program: Program) -> None:
        self.signature = signature
        self._variants = Variants(signature, program)
        self.dispatcher = Dispatcher(self._variants)
        self._frame_type = ctypes.c_uint64 * (signature.frame_size // WORD)
        returns_arrays = any(isinstance(port, MemRef) for port in signature.results)
        if returns_arrays and STACK in self._variants.summary.results:
            message = f"{spell_symbol(signature.name)} returns stack memory, which ends with it"
            raise LocatedError(signature.function.loc, message)

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        keep: list[object] = []
        arguments, packed = self._pack(arguments, keywords, keep)
        key, executable = self._variants.executable(packed, arguments)
        if checks := self._variants.program.checks:  # They need Python around every call.
            with checks.watching(self.signature.function, self._variants.spans(packed)):
                return self._run(executable, packed, arguments)
        self.dispatcher.add(key, executable)
        return self._run(executable, packed, arguments)

    def _run(self, executable: Executable, packed: bytes, arguments: Sequence[object]) -> Any:
        frame = self._frame_type.from_buffer_copy(packed)
        executable.call(frame)
        if not self.signature.results:
            return None
        results = self._unpack(bytes(frame), arguments)
        return results[0] if len(results) == 1 else tuple(results)

    def inspect(self, arguments: Sequence[object], keywords: Mapping[str, object]) -> Inspection:
        keep: list[object] = []
        arguments, packed = self._pack(arguments, keywords, keep)
        key = self._variants.select(packed, arguments)
        return self._variants.program.inspect(self.signature, dict(key))

    def _pack(
        self, arguments: Sequence[object], keywords: Mapping[str, object], keep: list[object]
    ) -> tuple[tuple[object, ...], bytes]:
        """The arguments in order, with every array as NumPy's, and the frame that holds them."""
        if keywords:
            try:
                arguments = self.signature.in_python.bind(*arguments, **keywords).args
            except TypeError as error:
                raise TypeError(f"{self.signature}: {error}") from None
        ports = self.signature.arguments
        if len(arguments) != len(ports):
            expected = listed(map(self._describe, range(len(ports))))
            raise TypeError(
                f"{self.signature.name}() takes {count(len(ports), 'argument')}, "
                f"got {len(arguments)}" + (expected and f"; expected {expected}")
            )
        values, parts = [*arguments], []
        for position, (port, value) in enumerate(zip(ports, arguments, strict=True)):
            try:
                if isinstance(port, MemRef):
                    values[position] = array = as_array(value)
                    parts.append(port.pack(array, keep))
                    self._check_writable(position, array)
                else:
                    parts.append(port.pack(value, keep))
            except (TypeError, ValueError) as error:
                subject = f"{self.signature.name}() argument {self._describe(position)}"
                raise restated(error, subject) from None
        return tuple(values), b"".join(parts).ljust(self.signature.frame_size, b"\0")

    def _check_writable(self, position: int, array: Array) -> None:
        if not array.flags.writeable and self._variants.may_write(position):
            raise ValueError("expected a writable array, got a read-only one: it may be written to")

    def _describe(self, position: int) -> str:
        name = self.signature.function.regions[0].entry.arguments[position].name
        type = self.signature.arguments[position].type
        return f"{position} ({name or f'%arg{position}'}: {type})"

    def _unpack(self, frame: bytes, arguments: Sequence[object]) -> list[object]:
        returns = Returns(arguments, self._variants)
        results: list[object] = []
        for position, port in enumerate(self.signature.results):
            data = frame[self.signature.result_offsets[position] :]
            if isinstance(port, MemRef):
                results.append(returns.array(position, port, data))
            else:
                assert isinstance(port, Scalar)
                results.append(port.decode(data))
        return results
