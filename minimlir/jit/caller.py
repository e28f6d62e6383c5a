"""The Python path of a call: it checks the arguments, runs their variant, and wraps the results."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from minimlir.ir import Error, LocatedError
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import count, listed
from minimlir.lowering.analysis.summaries import CONSTANT, STACK, VARIABLE, argument_bit

from .boundary.arrays import BORROWED, ArraySlot
from .boundary.signature import Signature, restated
from .descriptor import WORD, Array, unpack_unranked
from .dispatch import Dispatcher
from .program import Inspection, Program
from .runtime.faults import Kernel
from .runtime.native import libc
from .variants import Variants

_READ_ONLY = "expected a writable array, got a read-only one: it may be written to"
_GLOBAL = 0xDEADBEEF  # The allocated pointer of a `memref.get_global`, in upstream's convention.


class _HeapBuffer:
    """Frees an allocation when the last array that views it is gone."""

    def __init__(self, address: int) -> None:
        weakref.finalize(self, libc.free, address).atexit = False


class Caller:
    def __init__(self, signature: Signature, program: Program) -> None:
        self.signature = signature
        self._variants = Variants(signature, program)
        self.dispatcher = Dispatcher(self._variants)
        self._frame_type = ctypes.c_uint64 * (signature.frame_size // WORD)
        returns_arrays = any(isinstance(slot, ArraySlot) for slot in signature.results)
        if returns_arrays and STACK in self._variants.summary.results:
            message = f"{spell_symbol(signature.name)} returns stack memory, which ends with it"
            raise LocatedError(signature.function.loc, message)

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        keep: list[object] = []
        arguments, packed = self._pack(arguments, keywords, keep)
        key, kernel = self._variants.kernel(packed, arguments)
        if checks := self._variants.program.checks:  # They need Python around every call.
            with checks.watching(self.signature.function, self._variants.spans(packed)):
                return self._run(kernel, packed, arguments)
        self.dispatcher.add(key, kernel)
        return self._run(kernel, packed, arguments)

    def _run(self, kernel: Kernel, packed: bytes, arguments: Sequence[object]) -> Any:
        frame = self._frame_type.from_buffer_copy(packed)
        kernel.call(frame)
        if not self.signature.results:
            return None
        data, owners = bytes(frame), dict[int, object]()
        results = [
            self._array(at, data, arguments, owners)
            if isinstance(slot, ArraySlot)
            else slot.unpack(data)
            for at, slot in enumerate(self.signature.results)
        ]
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
        slots = self.signature.arguments
        if len(arguments) != len(slots):
            expected = listed(map(self._describe, range(len(slots))))
            raise TypeError(
                f"{self.signature.name}() takes {count(len(slots), 'argument')}, "
                f"got {len(arguments)}" + (expected and f"; expected {expected}")
            )
        values, parts = [*arguments], []
        for position, (slot, value) in enumerate(zip(slots, arguments, strict=True)):
            try:
                if isinstance(slot, ArraySlot):
                    values[position] = array = slot.admit(value)
                    parts.append(slot.pack(array, keep))
                    if not array.flags.writeable and self._variants.may_write(position):
                        raise ValueError(_READ_ONLY)
                else:
                    parts.append(slot.pack(value, keep))
            except (TypeError, ValueError) as error:
                subject = f"{self.signature.name}() argument {self._describe(position)}"
                raise restated(error, subject) from None
        return tuple(values), b"".join(parts).ljust(self.signature.frame_size, b"\0")

    def _describe(self, position: int) -> str:
        name = self.signature.function.regions[0].entry.arguments[position].name
        type = self.signature.arguments[position].type
        return f"{position} ({name or f'%arg{position}'}: {type})"

    def _array(
        self, position: int, frame: bytes, arguments: Sequence[object], owners: dict[int, object]
    ) -> Array:
        """A result, which keeps alive whatever owns its memory."""
        slot = self.signature.results[position]
        assert isinstance(slot, ArraySlot)
        memref, dtype = slot.unpack(frame), slot.dtypes[0]
        if slot.ranked is None:  # The callee moved the descriptor to the heap, for us to free.
            libc.free(unpack_unranked(frame[slot.offset :])[1])
        summary, program = self._variants.summary, self._variants.program
        origins = summary.results[position]
        is_kept = summary.uses_kept_buffers and not slot.is_tensor
        if min(memref.sizes, default=0) < 0:
            raise Error(f"result {position} has the negative size {min(memref.sizes)}")
        if not memref.aligned and 0 not in memref.sizes:
            raise Error(f"result {position}, of shape {memref.sizes}, could not be allocated")
        if program.checks:
            program.checks.hand_over(memref.aligned, is_kept)
        if memref.allocated == BORROWED:
            bases = _viewed(arguments, origins, memref.first_element(dtype))
            # A view of unsigned integers stays unsigned.
            dtype = next((base.dtype for base in bases if base.dtype in slot.dtypes), dtype)
            return memref.array(dtype, bases, all(base.flags.writeable for base in bases))
        if memref.allocated == _GLOBAL:
            # Writing to a constant would crash, so the global must be known not to be one.
            return memref.array(dtype, program, origins & (CONSTANT | VARIABLE) == VARIABLE)
        if is_kept:
            return memref.array(dtype)
        if memref.allocated not in owners:
            owners[memref.allocated] = _HeapBuffer(memref.allocated)
        return memref.array(dtype, owners[memref.allocated])


def _viewed(arguments: Sequence[object], origins: int, address: int) -> list[Array]:
    """The arguments that a result may be a view of: more than one only if they overlap."""
    arrays = [
        array
        for position, array in enumerate(arguments)
        if isinstance(array, np.ndarray) and origins & argument_bit(position)
    ]
    return [array for array in arrays if address in range(*byte_bounds(array))] or arrays
