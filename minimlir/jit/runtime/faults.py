"""Turns an abort, as after a failed assertion or allocation, into an exception.

A guarded call first marks a landing place with `setjmp`. A fault records which one it is, and
jumps there. Buffers that the call had allocated by then are not freed.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Sequence

from minimlir.dialects import llvm
from minimlir.ir import (
    I8,
    I64,
    Builder,
    DenseAttr,
    IntegerAttr,
    LocatedError,
    Op,
    StringAttr,
    SymbolTable,
)
from minimlir.ir.location import Location

GUARD = "minimlir.guard"
_FAIL = "minimlir.fail"
_JumpBuffer = ctypes.c_longdouble * 128  # Larger than any platform's `jmp_buf`.
Site = tuple[Location, str]


class _Call(threading.local):
    """The guarded call that this thread is in."""

    def __init__(self) -> None:
        self.landing = _JumpBuffer()
        self.failed_site: int | None = None


_call = _Call()


def replace_aborts(lowered: Op) -> list[Site]:
    """Make each call of C's `abort` a numbered fault, and give what to report for each number."""
    symbols = SymbolTable(lowered)
    abort = symbols.get("abort")
    if not isinstance(abort, llvm.Func) or not abort.body.is_empty:
        return []
    fail = llvm.Func(_FAIL, llvm.FuncType(llvm.VOID, (I64,)))
    symbols.add(fail)
    sites: list[Site] = []
    for call in lowered.find(llvm.Call):
        if call.callee == "abort" and not call.results:
            b = Builder().move_before(call)
            number = b.emit(llvm.Constant(IntegerAttr.of(len(sites), I64), returns=I64))
            sites.append((call.loc, _take_message(call, symbols) or "the program called abort"))
            b.add(llvm.Call(_FAIL, [number], returns=()))
            call.erase()
    return sites


def _take_message(abort: Op, symbols: SymbolTable) -> str | None:
    """Remove the `puts` that our lowering or upstream's put before an abort, and give its text."""
    puts = (op for op in abort.block if isinstance(op, llvm.Call) and op.callee == "puts")
    call = next((op for op in puts if op.operands and not op.results), None)
    pointer = call and call.operands[0].op
    if isinstance(pointer, llvm.GetElementPtr):  # Upstream asks for the first character.
        pointer = pointer.operands[0].op
    name = pointer.global_name if isinstance(pointer, llvm.AddressOf) else ""
    text = symbols[name].props.get("value") if name.startswith("assert_msg") else None
    if isinstance(text, DenseAttr) and text.type.element is I8:
        text = StringAttr(bytes(byte % 256 for byte in text.values).decode(errors="replace"))
    if not call or not isinstance(text, StringAttr):
        return None
    call.erase()
    return text.value.removesuffix("\0")


def record_fault(site: int) -> int:
    _call.failed_site = site
    return ctypes.addressof(_call.landing)


class Guard:
    """Calls entry points through the compiled `minimlir.guard` at `address`."""

    def __init__(self, address: int, sites: Sequence[Site]) -> None:
        self._guard = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(address)
        self._sites = sites

    def call(self, entry: object, frame: object) -> None:
        self._guard(entry, frame, _call.landing)
        site, _call.failed_site = _call.failed_site, None
        if site is not None:
            raise LocatedError(*self._sites[site])
