"""The runtime of checked code: it follows each buffer's life, and words the reports.

Checks run only on the thread that made the call, so each thread has its own call in hand.
"""

from __future__ import annotations

import ctypes
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from minimlir.dialects import llvm, memref
from minimlir.guard import holding, memory_lock
from minimlir.ir import LocatedError, Op
from minimlir.ir.diagnostics import Diagnostic, count, report
from minimlir.ir.location import Location
from minimlir.ir.types import AnyMemRefType
from minimlir.lowering import pipelines
from minimlir.lowering.checks.calls import CONSTANT, FOREIGN, GLOBAL, HEAP, REFUSED, RELEASED, STACK
from minimlir.lowering.checks.insert import Findings
from minimlir.lowering.checks.memory import FREED
from minimlir.lowering.checks.ops import PREFIX

from .checks_table import Buffer, Table
from .faults import Call, callback, owner_of, with_values
from .native import address_of

T = TypeVar("T")
_ARRAY = "array"
_MADE = {
    HEAP: "the buffer was allocated here",
    STACK: "the buffer was allocated here, on the stack",
    GLOBAL: "the buffer is this global",
    CONSTANT: "the buffer is this global",
    _ARRAY: "the buffer is an array that Python passed to this function",
}
_NOT_FROM_ALLOC = "freeing memory that memref.alloc did not return"


@dataclass(eq=False)
class _Call:
    location: Location
    shared: Call
    heap: dict[Buffer, None] = field(default_factory=dict)
    """What it has allocated, and has neither freed nor returned."""
    stack: list[Buffer] = field(default_factory=list)
    fault: LocatedError | None = None


class Checks:
    """`module` is a copy of the program with checks, which needs `symbols` to be linked."""

    def __init__(self, module: Op) -> None:
        self.module = module.clone()
        pipelines.run("check", self.module, findings=(found := Findings()))
        self._sites, self._has_foreign_buffers = found.runtime.sites, found.has_foreign_buffers
        self._keeps_buffers = any(map(_can_hold_buffers, module.children()))
        self._table, self._thread = Table(), threading.local()
        self._running: set[_Call] = set()
        word = ctypes.c_int64
        self._callbacks = {
            name: callback(getattr(self, f"_{name}"), result, *[word] * arguments)
            for name, arguments, result in (
                ("record_fault", 5, None),
                ("track", 5, None),
                ("release", 3, word),
                ("enter", 0, word),
                ("leave", 2, None),
                ("find", 1, word),
            )
        }
        self.symbols = {
            PREFIX + name: address_of(each)
            for name, each in (*self._callbacks.items(), ("recent", self._table.recent))
        }

    def watch(self, run: Callable[[], T], function: Op, arrays: Iterable[range], shared: Call) -> T:
        """Make a call of `function`, whose arguments take up the addresses in `arrays`."""
        borrowed = [Buffer(_ARRAY, each.start, each.stop, function.loc) for each in arrays]
        outer, call = getattr(self._thread, "call", None), _Call(function.loc, shared)
        try:
            self._thread.call = call
            self._begin(call, borrowed)
            result = run()
            if not self._keeps_buffers:
                _report_leaks(call.heap)
            return result
        except LocatedError as stopped:
            raise call.fault or stopped from None
        finally:
            self._thread.call = outer
            self._running.discard(call)
            self._end(call, borrowed)

    @holding(memory_lock)
    def _begin(self, call: _Call, borrowed: list[Buffer]) -> None:
        self._running.add(call)
        for buffer in borrowed:
            self._table.borrow(buffer)

    @holding(memory_lock)
    def has_ended(self, allocated: int) -> bool:
        """Whether the program has freed this allocation, which is being held back."""
        return self._table.is_quarantined(allocated)

    @holding(memory_lock)
    def transfer_ownership(self, address: int) -> None:
        """A buffer is being returned to Python."""
        buffer = self._table.find(address)
        if buffer and buffer.ended_at:
            raise _error(self._call.location, "returning a buffer that has been freed", buffer)
        if buffer and buffer.kind == HEAP:
            self._call.heap.pop(buffer, None)
            if not self._keeps_buffers:
                self._table.forget(buffer)

    @holding(memory_lock)
    def _end(self, call: _Call, borrowed: list[Buffer]) -> None:
        for buffer in call.stack:
            self._end_buffer(buffer, call.location, call)
        for buffer in borrowed:
            self._table.forget(buffer)
        if not self._keeps_buffers:
            for buffer in call.heap:
                self._table.forget(buffer)
            if not self._running:
                self._table.drain()

    def _end_buffer(self, buffer: Buffer, location: Location, call: _Call) -> None:
        owner = call.shared.in_python.take(buffer.allocated) or owner_of(buffer.allocated)
        self._table.end(buffer, location, owner)

    @property
    def _call(self) -> _Call:
        call: _Call = self._thread.call
        return call

    # What follows is called by compiled code.

    @holding(memory_lock)
    def _record_fault(self, number: int, address: int, *values: int) -> None:
        location, text, origin = self._sites[number]
        buffer = self._table.find(address)
        if origin:
            buffer = Buffer(origin.text, address, address, origin.location)
        if text == FREED and buffer:
            is_stack = buffer.kind == STACK
            text = "use of an alloca after its scope has ended" if is_stack else "use after free"
        self._call.fault = _error(location, with_values(text, values), buffer)

    @holding(memory_lock)
    def _track(self, number: int, allocated: int, start: int, size: int, offset: int) -> None:
        location, kind, _ = self._sites[number]
        self._table.add(buffer := Buffer(kind, start, start + size, location, allocated, offset))
        if kind == HEAP:
            self._call.heap[buffer] = None
        elif kind == STACK:
            self._call.stack.append(buffer)
            self._call.shared.stack_taken += size  # It is on the heap, but only when checked.

    @holding(memory_lock)
    def _release(self, number: int, start: int, offset: int) -> int:
        location, buffer = self._sites[number].location, self._table.find(start)
        if not buffer and self._has_foreign_buffers:
            return FOREIGN
        if not buffer or buffer.kind != HEAP:
            message = _NOT_FROM_ALLOC
        elif buffer.ended_at:
            message = "double free"
        elif start != buffer.start or offset not in (0, buffer.offset):
            message = f"{_NOT_FROM_ALLOC}: this is a view into the middle of a buffer"
        else:
            self._call.heap.pop(buffer, None)
            self._end_buffer(buffer, location, self._call)
            return RELEASED
        self._call.fault = _error(location, message, buffer)
        return REFUSED

    def _enter(self) -> int:
        return len(self._call.stack)

    @holding(memory_lock)
    def _leave(self, number: int, mark: int) -> None:
        while len(self._call.stack) > mark:
            buffer = self._call.stack.pop()
            self._call.shared.stack_taken -= buffer.end - buffer.start
            self._end_buffer(buffer, self._sites[number].location, self._call)

    @holding(memory_lock)
    def _find(self, address: int) -> int:
        return self._table.record_of(address)


def _can_hold_buffers(symbol: Op) -> bool:
    """Whether it is a global in which a buffer could last from one call to the next."""
    if isinstance(symbol, memref.Global):
        return isinstance(symbol.type.element, AnyMemRefType)
    return isinstance(symbol, llvm.Global) and not symbol.is_constant


def _error(location: Location, message: str, buffer: Buffer | None) -> LocatedError:
    error = LocatedError(location, message)
    if buffer and buffer.made_at:
        error.note(buffer.made_at, _MADE[buffer.kind])
    if buffer and buffer.ended_at:
        error.note(
            buffer.ended_at, "it was freed here" if buffer.kind == HEAP else "its scope ended here"
        )
    return error


def _report_leaks(buffers: Iterable[Buffer]) -> None:
    sizes: dict[Location, list[int]] = defaultdict(list)
    for buffer in buffers:
        if buffer.made_at:
            sizes[buffer.made_at].append(buffer.end - buffer.start)
    for location, each in sizes.items():
        leaked = f"{count(sum(each), 'byte')} in {count(len(each), 'buffer')}"
        report(
            Diagnostic("warning", location, f"memory leak: {leaked} allocated here and never freed")
        )
