"""The machine code of one function: a variant for each way that its arrays have been laid out.

dispatch.ll works out the same facts as `_observe`, without Python.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

from minimlir.dialects.builtin import UnrealizedCast
from minimlir.dialects.func import Func
from minimlir.ir import DYNAMIC, MemRefType
from minimlir.jit.descriptor import Descriptor, unpack_unranked
from minimlir.jit.executable import Executable
from minimlir.jit.extract import is_variable
from minimlir.jit.program import Program
from minimlir.lowering.specialize import Facts

from .aliasing import ELSEWHERE, Summary, argument_bit, summarize
from .arrays import MemRef
from .signature import Signature

MOST_VARIANTS = 16
"""Beyond these, calls take the general variant, which assumes nothing."""

Key = tuple[tuple[int, Facts], ...]
GENERAL: Key = ()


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

    @cached_property
    def summary(self) -> Summary:
        assert isinstance(self.signature.function, Func)  # No other function has memrefs.
        return summarize(self.signature.function)

    def may_write(self, position: int) -> bool:
        return bool(self.summary.written & argument_bit(position))

    @cached_property
    def is_self_contained(self) -> bool:
        """Whether the caller's arrays can be reached only through the arguments."""
        return not self.summary.written & ELSEWHERE and not any(
            is_variable(op) or isinstance(op, UnrealizedCast) or op.name.startswith("llvm.")
            for symbol in self.program.parts.reached_from([self.signature.name])
            for op in symbol.walk()
        )

    @property
    def is_full(self) -> bool:
        return len(self.compiled) >= MOST_VARIANTS

    def select(self, frame: bytes) -> Key:
        key = tuple(self._observe(frame)) if self.specializes else GENERAL
        return GENERAL if self.is_full and key not in self.compiled else key

    def executable(self, frame: bytes) -> tuple[Key, Executable]:
        if (key := self.select(frame)) not in self.compiled:
            with self.program.lock:
                if (key := self.select(frame)) not in self.compiled:
                    self.compiled[key] = self.program.compile(self.signature, dict(key))
        return key, self.compiled[key]

    def spans(self, frame: bytes) -> Iterator[range]:
        """The addresses that each array takes up."""
        for at, port in self.arrays.items():
            memref = _read(port, frame[self.signature.argument_offsets[at] :])
            yield _span(memref, port.dtypes[0].itemsize) or range(memref.aligned, memref.aligned)

    def _observe(self, frame: bytes) -> Iterator[tuple[int, Facts]]:
        offsets = self.signature.argument_offsets
        memrefs = {at: _read(port, frame[offsets[at] :]) for at, port in self.arrays.items()}
        spans = {
            at: _span(memrefs[at], port.dtypes[0].itemsize) for at, port in self.arrays.items()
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


def _read(port: MemRef, data: bytes) -> Descriptor:
    if port.ranked is None:
        return Descriptor.at(*unpack_unranked(data))
    return Descriptor.unpack(data, port.ranked.rank)


def _span(memref: Descriptor, itemsize: int) -> range:
    """The addresses from the lowest byte to the highest. An offset lets it reach further back."""
    if 0 in memref.sizes:
        return range(0)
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
