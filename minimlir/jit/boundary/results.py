"""Returned memrefs as arrays, each of which keeps alive whatever owns its memory."""

from __future__ import annotations

import weakref
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import byte_bounds

from minimlir.ir import Error
from minimlir.jit.descriptor import Array, unpack_unranked
from minimlir.jit.runtime.native import libc
from minimlir.lowering.analysis.summaries import CONSTANT, VARIABLE, argument_bit

from .arrays import BORROWED, MemRef
from .variants import Variants

_GLOBAL = 0xDEADBEEF  # The allocated pointer of a `memref.get_global`, in upstream's convention.


class _HeapBuffer:
    """Frees an allocation when the last array that views it is gone."""

    def __init__(self, address: int) -> None:
        weakref.finalize(self, libc.free, address).atexit = False


class Returns:
    """Makes the arrays that one call returns."""

    def __init__(self, arguments: Sequence[object], variants: Variants) -> None:
        self.arguments, self.variants = arguments, variants
        self.buffers: dict[int, _HeapBuffer] = {}

    def array(self, position: int, port: MemRef, data: bytes) -> Array:
        memref, dtype = port.unpack(data), port.dtypes[0]
        if port.ranked is None:  # The callee moved the descriptor to the heap, for us to free.
            libc.free(unpack_unranked(data)[1])
        summary, program = self.variants.summary, self.variants.program
        origins = summary.results[position]
        if min(memref.sizes, default=0) < 0:
            raise Error(f"result {position} has the negative size {min(memref.sizes)}")
        if not memref.aligned and 0 not in memref.sizes:
            raise Error(f"result {position}, of shape {memref.sizes}, could not be allocated")
        if program.checks:
            program.checks.hand_over(memref.aligned, summary.uses_kept_buffers)
        if memref.allocated == BORROWED:
            bases = self._viewed(origins, memref.first_element(dtype))
            # A view of unsigned integers stays unsigned.
            dtype = next((base.dtype for base in bases if base.dtype in port.dtypes), dtype)
            return memref.array(dtype, bases, all(base.flags.writeable for base in bases))
        if memref.allocated == _GLOBAL:
            # Writing to a constant would crash, so the global must be known not to be one.
            return memref.array(dtype, program, origins & (CONSTANT | VARIABLE) == VARIABLE)
        if summary.uses_kept_buffers:
            return memref.array(dtype)
        if memref.allocated not in self.buffers:
            self.buffers[memref.allocated] = _HeapBuffer(memref.allocated)
        return memref.array(dtype, self.buffers[memref.allocated])

    def _viewed(self, origins: int, address: int) -> list[Array]:
        """The arguments that a result may be a view of: more than one only if they overlap."""
        arrays = [
            array
            for position, array in enumerate(self.arguments)
            if isinstance(array, np.ndarray) and origins & argument_bit(position)
        ]
        return [array for array in arrays if address in range(*byte_bounds(array))] or arrays
