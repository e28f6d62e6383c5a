"""The machine code of one function: a variant for each way that its arrays have been laid out.

dispatch.ll works out the same facts as `_observe`, without Python.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from minimlir.guard import compiling
from minimlir.ir import DYNAMIC, Layout, MemRefType
from minimlir.lowering.analysis.facts import ELSEWHERE, VARIABLE, Facts, argument_bit

from .boundary.arrays import ArraySlot
from .boundary.signature import Signature
from .descriptor import Descriptor
from .program import Program
from .runtime.faults import Kernel

MOST_VARIANTS = 16
"""Beyond these, calls take the general variant, which assumes nothing."""

Key = tuple[tuple[int, Facts], ...]
GENERAL: Key = ()
_ALL_MEMORY = range(1 << 64)


class Variants:
    """Chooses and compiles a function's specialisations."""

    def __init__(self, signature: Signature, program: Program) -> None:
        self.signature, self.program = signature, program
        self.arrays = {
            position: slot
            for position, slot in enumerate(signature.arguments)
            if isinstance(slot, ArraySlot)
        }
        self.specializes = program.outline.specializes and bool(self.arrays)
        self.compiled: dict[Key, Kernel] = {}
        self.behavior = program.behavior(signature.name)
        self.summary = self.behavior.summary
        self.is_self_contained = self.specializes and self.behavior.reaches_only_arguments

    def may_write(self, position: int) -> bool:
        """Whether this call may write the array, or a later one through a global that holds it."""
        summary, bit = self.summary, argument_bit(position)
        if self.arrays[position].is_tensor:
            return False
        return bool(
            summary.written & bit
            or (summary.escaped & bit and self.behavior.may_write_kept_buffers)
        )

    def may_exceed(self, position: int) -> bool:
        """Whether more of the array's buffer than its own elements is in reach."""
        return bool(self.summary.exceeded & argument_bit(position))

    def select(self, frame: bytes, arguments: Sequence[object]) -> Key:
        """The key of the variant for this call."""
        key = tuple(self._observe(frame, arguments)) if self.specializes else GENERAL
        return key if key in self.compiled or len(self.compiled) < MOST_VARIANTS else GENERAL

    def kernel(self, frame: bytes, arguments: Sequence[object]) -> tuple[Key, Kernel]:
        """The variant for this call, which is compiled if it is new."""
        if (key := self.select(frame, arguments)) not in self.compiled:
            key = self._compile(frame, arguments)
        return key, self.compiled[key]

    @compiling
    def _compile(self, frame: bytes, arguments: Sequence[object]) -> Key:
        if (key := self.select(frame, arguments)) not in self.compiled:
            self.compiled[key] = self.program.compile(self.signature, dict(key))
        return key

    def clobberable_tensors(self, frame: bytes, arguments: Sequence[object]) -> list[int]:
        """The tensor arguments whose memory the call may change by some other way."""
        tensors = [at for at, slot in self.arrays.items() if slot.is_tensor]
        if not tensors or self.summary.written & ELSEWHERE:
            return tensors
        spans = self._reaches(frame, arguments)
        written = [span for at, span in spans.items() if self.may_write(at)]
        written += self.program.globals.variables if self.summary.written & VARIABLE else ()
        return [at for at in tensors if any(_overlap(spans[at], span) for span in written)]

    def spans(self, frame: bytes) -> list[range]:
        """The addresses that each array takes up."""
        return [_span(slot, slot.unpack(frame)) for slot in self.arrays.values()]

    def _reaches(self, frame: bytes, arguments: Sequence[object]) -> dict[int, range]:
        """The addresses that the function can reach through each array."""
        spans = zip(self.arrays, self.spans(frame), strict=True)
        return {at: _allocation(arguments[at]) if self.may_exceed(at) else x for at, x in spans}

    def _observe(self, frame: bytes, arguments: Sequence[object]) -> Iterator[tuple[int, Facts]]:
        spans = self._reaches(frame, arguments)
        conflicts = self._conflicts(spans)
        for position, slot in self.arrays.items():
            if slot.ranked is not None:
                no_alias = self.is_self_contained and position not in conflicts
                yield position, _layout_facts(slot.ranked, slot.unpack(frame).layout, no_alias)

    def _conflicts(self, spans: Mapping[int, range]) -> set[int]:
        """The arrays that overlap another, where either may be written."""
        pairs = ((a, b) for a in filter(self.may_write, spans) for b in spans if a != b)
        return {at for a, b in pairs if _overlap(spans[a], spans[b]) for at in (a, b)}


def _overlap(a: range, b: range) -> bool:
    return max(a.start, b.start) < min(a.stop, b.stop)


def has_dynamic_stride(type: MemRefType, dim: int) -> bool:
    return type.layout is not None and type.known.strides[dim] is DYNAMIC


def _allocation(array: object) -> range:
    """The addresses of the buffer that it views: any at all, if that is not NumPy's own."""
    while isinstance(array, np.ndarray):
        if array.flags.owndata:
            return range(*byte_bounds(array))
        array = array.base
    return _ALL_MEMORY


def _span(slot: ArraySlot, memref: Descriptor) -> range:
    """The addresses from the lowest byte to the highest. An offset lets it reach further back."""
    if 0 in memref.sizes:
        return range(memref.aligned, memref.aligned)
    itemsize = slot.dtypes[0].itemsize
    low, high = memref.layout.reach(lambda number: max(number, 0))
    return range(memref.aligned + min(low, 0) * itemsize, memref.aligned + (high + 1) * itemsize)


@lru_cache(maxsize=256)
def _layout_facts(type: MemRefType, layout: Layout[Any], no_alias: bool) -> Facts:
    order = sorted(range(type.rank), key=lambda dim: -abs(layout.strides[dim]))
    is_distinct = layout.has_distinct_elements
    strides = tuple(
        stride if stride in (0, 1) and has_dynamic_stride(type, dim) else DYNAMIC
        for dim, stride in enumerate(layout.strides)
    )
    if 0 in layout.sizes:  # Anything is true of no elements, so they go with the commonest layout.
        last = type.rank - 1
        strides = (DYNAMIC,) * last + (1 if has_dynamic_stride(type, last) else DYNAMIC,)
        order, is_distinct = sorted(order), True
    return Facts(strides, tuple(order), no_alias, is_distinct)
