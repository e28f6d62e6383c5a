"""The machine code of one function: a variant for each way that its arrays have been laid out.

dispatch.ll works out the same facts as `_observe`, without Python.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.lib.array_utils import byte_bounds

from minimlir.dialects.builtin import UnrealizedCast
from minimlir.dialects.func import Func
from minimlir.guard import compiling
from minimlir.ir import DYNAMIC, MemRefType
from minimlir.jit.descriptor import Descriptor
from minimlir.jit.executable import Executable
from minimlir.jit.exports import C_INTERFACE
from minimlir.jit.extract import is_variable
from minimlir.jit.program import Program
from minimlir.jit.runtime.functions import READERS
from minimlir.lowering.analysis.summaries import ELSEWHERE, Summary, argument_bit, summarize
from minimlir.lowering.optimize.specialize import Facts

from .arrays import MemRef
from .signature import Signature

MOST_VARIANTS = 16
"""Beyond these, calls take the general variant, which assumes nothing."""

Key = tuple[tuple[int, Facts], ...]
GENERAL: Key = ()
_ALL_MEMORY = range(1 << 64)


class Variants:
    def __init__(self, signature: Signature, program: Program) -> None:
        self.signature, self.program = signature, program
        self.arrays = {
            position: port
            for position, port in enumerate(signature.arguments)
            if isinstance(port, MemRef)
        }
        self.specializes = program.options.optimizes and bool(self.arrays)
        self.compiled: dict[Key, Executable] = {}
        self.is_self_contained = self.specializes and self._reaches_only_arguments()

    @cached_property
    def summary(self) -> Summary:
        assert isinstance(self.signature.function, Func)  # No other function has memrefs.
        return summarize(
            self.signature.function,
            {name.removeprefix(C_INTERFACE) for name in READERS} | {*READERS},
        )

    def may_write(self, position: int) -> bool:
        return bool(self.summary.written & argument_bit(position))

    def may_exceed(self, position: int) -> bool:
        """Whether more of the array's buffer than its own elements is in reach."""
        return bool(self.summary.exceeded & argument_bit(position))

    def _reaches_only_arguments(self) -> bool:
        """Whether the caller's arrays can be reached only through the arguments."""
        return not self.summary.written & ELSEWHERE and not any(
            is_variable(op) or isinstance(op, UnrealizedCast) or op.name.startswith("llvm.")
            for symbol in self.program.parts.reached_from([self.signature.name])
            for op in symbol.walk()
        )

    def select(self, frame: bytes, arguments: Sequence[object]) -> Key:
        key = tuple(self._observe(frame, arguments)) if self.specializes else GENERAL
        return key if key in self.compiled or len(self.compiled) < MOST_VARIANTS else GENERAL

    def executable(self, frame: bytes, arguments: Sequence[object]) -> tuple[Key, Executable]:
        if (key := self.select(frame, arguments)) not in self.compiled:
            with compiling():
                if (key := self.select(frame, arguments)) not in self.compiled:
                    self.compiled[key] = self.program.compile(self.signature, dict(key))
        return key, self.compiled[key]

    def spans(self, frame: bytes) -> list[range]:
        """The addresses that each array takes up."""
        return [_span(self.arrays[at], memref) for at, memref in self._memrefs(frame).items()]

    def _memrefs(self, frame: bytes) -> dict[int, Descriptor]:
        offsets = self.signature.argument_offsets
        return {at: port.unpack(frame[offsets[at] :]) for at, port in self.arrays.items()}

    def _observe(self, frame: bytes, arguments: Sequence[object]) -> Iterator[tuple[int, Facts]]:
        memrefs = self._memrefs(frame)
        spans = {
            at: _allocation(arguments[at]) if self.may_exceed(at) else _span(port, memrefs[at])
            for at, port in self.arrays.items()
        }
        for position, port in self.arrays.items():
            if port.ranked is not None:
                no_alias = self.is_self_contained and not self._conflicts(position, spans)
                yield position, _layout_facts(port.ranked, memrefs[position], no_alias)

    def _conflicts(self, position: int, spans: Mapping[int, range]) -> bool:
        own = spans[position]
        return any(
            max(own.start, span.start) < min(own.stop, span.stop)
            and (self.may_write(position) or self.may_write(other))
            for other, span in spans.items()
            if other != position
        )


def has_free_stride(type: MemRefType, dim: int) -> bool:
    return type.layout is not None and type.known.strides[dim] is DYNAMIC


def _allocation(array: object) -> range:
    """The addresses of the buffer that it views: any at all, if that is not NumPy's own."""
    while isinstance(array, np.ndarray):
        if array.flags.owndata:
            return range(*byte_bounds(array))
        array = array.base
    return _ALL_MEMORY


def _span(port: MemRef, memref: Descriptor) -> range:
    """The addresses from the lowest byte to the highest. An offset lets it reach further back."""
    if 0 in memref.sizes:
        return range(memref.aligned, memref.aligned)
    itemsize = port.dtypes[0].itemsize
    reach = [(size - 1) * step for size, step in zip(memref.sizes, memref.strides, strict=True)]
    low = min(0, memref.offset + sum(each for each in reach if each < 0))
    high = memref.offset + sum(each for each in reach if each > 0) + 1
    return range(memref.aligned + low * itemsize, memref.aligned + high * itemsize)


def _layout_facts(type: MemRefType, memref: Descriptor, no_alias: bool) -> Facts:
    sizes, steps = memref.sizes, [*map(abs, memref.strides)]
    order = sorted(range(type.rank), key=lambda dim: -steps[dim])
    reach, is_distinct = 0, True
    for dim in reversed(order):
        is_distinct &= sizes[dim] == 1 or steps[dim] > reach
        reach += (sizes[dim] - 1) * steps[dim]
    strides = tuple(
        stride if stride in (0, 1) and has_free_stride(type, dim) else DYNAMIC
        for dim, stride in enumerate(memref.strides)
    )
    if 0 in sizes:  # Anything is true of no elements, so they go with the commonest layout.
        last = type.rank - 1
        strides = (DYNAMIC,) * last + (1 if has_free_stride(type, last) else DYNAMIC,)
        order, is_distinct = sorted(order), True
    return Facts(strides, tuple(order), no_alias, is_distinct)
