"""Keeps alive the memory that a program shares with Python, for as long as either can reach it.

Each allocation has an owner, a Python object that frees it. The program has one reference to that
until it frees the buffer, and each array that views the buffer has another.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from minimlir.guard import holding, memory_lock
from minimlir.jit.descriptor import BORROWED, GLOBAL, WORD, Array, Descriptor

from .faults import owner_of
from .native import libc

T = TypeVar("T")
Borrowed = tuple[range, Array]
"""An argument, and the addresses that its descriptor may hold."""


class Globals(NamedTuple):
    """Where a program's variables are."""

    variables: Sequence[range] = ()
    roots: Sequence[range] = ()
    """Those that hold memrefs."""
    is_nested: bool = False
    """Whether those memrefs may hold memrefs too."""

    def is_variable(self, address: int) -> bool:
        """Any other global is a constant, and writing to that would crash."""
        return any(address in each for each in self.variables)


class Heap:
    """The shared memory of one program."""

    def __init__(self, globals: Globals) -> None:
        self.globals = globals
        self.buffers: dict[int, tuple[object, int]] = {}
        """The owner and the size of each allocation that the program may still use."""
        self.collectable: set[int] = set()
        """Those of them that only a global can lead the program to."""
        self.arrays: list[Borrowed] = []
        """The arguments of earlier calls that a global may hold."""
        self._running: set[HeapCall] = set()

    def run(self, call: HeapCall, body: Callable[[], T]) -> T:
        """Make a call. Then drop what it has returned, or all that it allocated if it fails."""
        try:
            self._enter(call)
            result = body()
            call.allocated.clear()  # What is left of them, the program has chosen to leak.
            return result
        finally:
            self._running.discard(call)
            self._leave(call)

    @holding(memory_lock)
    def _enter(self, call: HeapCall) -> None:
        self._running.add(call)
        self.arrays = [*self.arrays, *call.arrays] if call.uses_roots else self.arrays

    @holding(memory_lock)
    def _leave(self, call: HeapCall) -> None:
        ended = call.allocated | call.returned
        if not call.uses_roots:
            self._drop(ended)
            return
        self.collectable |= ended
        if not any(each.uses_roots for each in self._running):
            self._collect()

    def _drop(self, addresses: Iterable[int]) -> None:
        for address in addresses:
            self.collectable.discard(address)
            self.buffers.pop(address, None)

    def _collect(self) -> None:
        """Mark and sweep, taking any word in a root for a pointer."""
        _, roots, is_nested = self.globals
        pending, held, pointers = [*roots], set[int](), set[int]()
        for memory in pending:
            words = (ctypes.c_uint64 * (len(memory) // WORD)).from_address(memory.start)
            pointers |= (found := {*words})
            found = (found & self.buffers.keys()) - held
            held |= found
            pending += (range(at, at + self.buffers[at][1]) for at in found if is_nested)
        self._drop(self.collectable - held)
        self.collectable |= held
        ordered = np.sort(np.fromiter(pointers, np.uint64))
        distinct = {(span, array.flags.writeable): array for span, array in self.arrays}
        self.arrays = [
            (span, array)
            for (span, _), array in distinct.items()
            if np.diff(ordered.searchsorted(np.array([span.start, span.stop], np.uint64)))[0]
        ]


class HeapCall:
    """What one call has of a `Heap`. heap.ll tells it of each allocation."""

    def __init__(self, heap: Heap, program: Any, arrays: list[Borrowed], uses_roots: bool):
        self.heap, self.program, self.arrays, self.uses_roots = heap, program, arrays, uses_roots
        self.allocated, self.returned = set[int](), set[int]()

    def add(self, address: int, size: int) -> None:
        self.allocated.add(address)
        self.heap.buffers[address] = owner_of(address), size

    def take(self, address: int) -> object:
        """End the program's use of a buffer. Gives its owner, or None for one from C."""
        self.allocated.discard(address)
        self.heap.collectable.discard(address)
        return self.heap.buffers.pop(address, (None,))[0]

    def free(self, address: int) -> None:
        if self.take(address) is None:
            libc.free(address)

    def transfer_ownership(self, address: int) -> object:
        """The owner of a buffer that is a result."""
        if address not in self.heap.buffers:
            self.add(address, 0)
        self.returned.add(address)
        return self.heap.buffers[address][0]

    def viewed(self, address: int) -> list[Array]:
        """The arguments, of this call or of an earlier one, that have this address."""
        return [array for span, array in (*self.arrays, *self.heap.arrays) if address in span]

    def share(self, memref: Descriptor, dtype: np.dtype[Any]) -> Array | None:
        """An array that stays valid. None for memory that has no owner, such as the stack's."""
        if memref.allocated == BORROWED and (bases := self.viewed(memref.aligned)):
            return memref.array(dtype, bases, all(base.flags.writeable for base in bases))
        if memref.allocated == GLOBAL:
            is_variable = self.heap.globals.is_variable(memref.aligned)
            return memref.array(dtype, self.program, is_variable)
        found = self.heap.buffers.get(memref.allocated)
        return found and memref.array(dtype, found[0])
