"""The Python path of a call: it checks the arguments, runs their variant, and wraps the results."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.lib.array_utils import byte_bounds

from minimlir.ir import Error, LocatedError
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import count, listed
from minimlir.lowering.analysis.facts import ELSEWHERE, STACK, argument_bit

from .boundary.arrays import ArraySlot
from .boundary.signature import Signature, restated
from .descriptor import BORROWED, GLOBAL, WORD, Array, Descriptor, unpack_unranked
from .dispatch import Dispatcher
from .outline import Inspection
from .program import Program
from .runtime.faults import Call, Kernel, owner_of
from .runtime.heap import HeapCall
from .variants import Variants

if TYPE_CHECKING:
    from .profile import Profile

_READ_ONLY = "expected a writable array, got a read-only one: it may be written to"


class Caller:
    def __init__(self, signature: Signature, program: Program) -> None:
        self.signature = signature
        self._variants = Variants(signature, program)
        self.dispatcher = Dispatcher(self._variants)
        self._frame_type = ctypes.c_uint64 * (signature.frame_size // WORD)
        self._arrays = [slot for slot in signature.results if isinstance(slot, ArraySlot)]
        self._uses_roots = self._variants.behavior.uses_roots
        if self._arrays and STACK in self._variants.summary.results:
            message = f"{spell_symbol(signature.name)} returns stack memory, which ends with it"
            raise LocatedError(signature.loc, message)

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        keep: list[object] = []
        arguments, packed = self._pack(arguments, keywords, keep)
        key, kernel = self._variants.kernel(packed, arguments)
        self.dispatcher.add(key, kernel)
        return self._call(kernel, packed, arguments)

    def profile(
        self, arguments: Sequence[object], keywords: Mapping[str, object]
    ) -> tuple[Any, Profile]:
        """The results of a call, and its times. A first call warms up, unless it would show."""
        from .profile import Clocks

        keep: list[object] = []
        arguments, packed = self._pack(arguments, keywords, keep)
        variants, clocks = self._variants, Clocks()
        facts = dict(variants.select(packed, arguments))
        kernel = variants.program.compile(self.signature, facts, clocks)
        has_effects = kernel.may_print or kernel.shares_memory or variants.summary.written
        if not has_effects:
            self._call(kernel, packed, arguments)
            clocks.runs.clear()
        return self._call(kernel, packed, arguments), clocks.profile()

    def _call(self, kernel: Kernel, packed: bytes, arguments: Sequence[object]) -> Any:
        variants, program, call = self._variants, self._variants.program, Call()
        if not kernel.shares_memory:
            return self._run(kernel, packed, arguments, call, None)
        spans = variants.spans(packed)
        arrays = [*zip(spans, (cast(Array, arguments[at]) for at in variants.arrays), strict=True)]
        call.in_python = shared = HeapCall(program.heap, program, arrays, self._uses_roots)
        run = partial(self._run, kernel, packed, arguments, call, shared)
        if program.checks:
            function = program.compiler.functions[self.signature.name]
            run = partial(program.checks.watch, run, function, spans, call)
        return program.heap.run(shared, run)

    def _run(
        self,
        kernel: Kernel,
        packed: bytes,
        arguments: Sequence[object],
        call: Call,
        shared: HeapCall | None,
    ) -> Any:
        frame, owners = self._frame_type.from_buffer_copy(packed), dict[int, object]()
        try:
            kernel.call(frame, call)
        finally:  # An interrupt may have come as the kernel returned, and its results must go too.
            data = bytes(frame)
            memrefs = {slot: self._take(slot, data, owners, shared) for slot in self._arrays}
        return self._results(data, memrefs, arguments, owners, shared)

    def results_at(self, frame: int) -> Any:
        """Wrap a fresh array for the dispatcher, which leaves an empty or a faulty one to us."""
        data, owners = ctypes.string_at(frame, self.signature.frame_size), dict[int, object]()
        memrefs = {slot: self._take(slot, data, owners, None) for slot in self._arrays}
        return self._results(data, memrefs, (), owners, None)

    def _results(
        self,
        data: bytes,
        memrefs: Mapping[ArraySlot, Descriptor],
        arguments: Sequence[object],
        owners: dict[int, object],
        shared: HeapCall | None,
    ) -> Any:
        results = [
            self._array(at, memrefs[slot], arguments, owners, shared)
            if isinstance(slot, ArraySlot)
            else slot.unpack(data)
            for at, slot in enumerate(self.signature.results)
        ]
        return results[0] if len(results) == 1 else tuple(results) or None

    def _take(
        self, slot: ArraySlot, frame: bytes, owners: dict[int, object], shared: HeapCall | None
    ) -> Descriptor:
        """A result's descriptor. What it has on the heap gets an owner."""
        moved = unpack_unranked(frame[slot.offset :])[1] if slot.ranked is None else None
        if moved == 0:  # The call has failed.
            return Descriptor(BORROWED, 0, 0, (), ())
        memref, program = slot.unpack(frame), self._variants.program
        outline = program.outline
        for address in filter(None, (moved, memref.allocated)):
            if address not in owners and address != GLOBAL:
                if outline.frees_for_itself and (self._uses_roots or outline.defines_allocator):
                    owners[address] = program
                elif not (shared and program.checks and program.checks.has_ended(address)):
                    owners[address] = (
                        shared.transfer_ownership(address) if shared else owner_of(address)
                    )
        return memref

    def inspect(self, arguments: Sequence[object], keywords: Mapping[str, object]) -> Inspection:
        keep: list[object] = []
        arguments, packed = self._pack(arguments, keywords, keep)
        key = self._variants.select(packed, arguments)
        return self._variants.program.compiler.inspect(self.signature, dict(key))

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
        packed = b"".join(parts).ljust(self.signature.frame_size, b"\0")
        for position in self._variants.clobberable_tensors(packed, values):
            values[position] = copy = np.array(values[position])
            start, part = slots[position].offset, slots[position].pack(copy, keep)
            packed = packed[:start] + part + packed[start + len(part) :]
        return tuple(values), packed

    def _describe(self, position: int) -> str:
        name = self.signature.names[position]
        type = self.signature.arguments[position].type
        return f"{position} ({name or f'%arg{position}'}: {type})"

    def _array(
        self,
        position: int,
        memref: Descriptor,
        arguments: Sequence[object],
        owners: dict[int, object],
        shared: HeapCall | None,
    ) -> Array:
        """A result, which keeps alive whatever owns its memory."""
        slot, program = self.signature.results[position], self._variants.program
        assert isinstance(slot, ArraySlot)
        origins, dtype = self._variants.summary.results[position], slot.dtypes[0]
        if min(memref.sizes, default=0) < 0:
            raise Error(f"result {position} has the negative size {min(memref.sizes)}")
        if not memref.aligned and 0 not in memref.sizes:
            raise Error(f"result {position}, of shape {memref.sizes}, could not be allocated")
        if program.checks:
            program.checks.transfer_ownership(memref.aligned)
        if memref.allocated == BORROWED:
            bases = shared.viewed(memref.aligned) if shared and origins & ELSEWHERE else []
            bases = bases or _viewed(arguments, origins, memref.first_element(dtype))
            # A view of unsigned integers stays unsigned.
            dtype = next((base.dtype for base in bases if base.dtype in slot.dtypes), dtype)
            return memref.array(dtype, bases, all(base.flags.writeable for base in bases))
        if memref.allocated == GLOBAL:
            return memref.array(dtype, program, program.globals.is_variable(memref.aligned))
        return memref.array(dtype, owners[memref.allocated])


def _viewed(arguments: Sequence[object], origins: int, address: int) -> list[Array]:
    """The arguments that a result may be a view of: more than one only if they overlap."""
    arrays = [
        array
        for position, array in enumerate(arguments)
        if isinstance(array, np.ndarray) and origins & argument_bit(position)
    ]
    return [array for array in arrays if address in range(*byte_bounds(array))] or arrays
