"""Turns an abort, as after a failed assertion or allocation, into an exception.

A guarded call first marks a landing place with `setjmp`. A fault records which one it is, and
jumps there. Buffers that the call had allocated by then are not freed. In a loop that runs on
threads, the pool guards each thread's share, and repeats a fault in the caller after the join.
"""

from __future__ import annotations

import ctypes
from functools import cache

from minimlir.dialects import llvm
from minimlir.ir import I8, I64, Builder, DenseAttr, IntegerAttr, Op, StringAttr, SymbolTable
from minimlir.ir.attributes import ArrayAttr
from minimlir.ir.location import Location
from minimlir.jit.exports import STUB
from minimlir.jit.loader import LoadedCode

from . import support_code
from .functions import FUNCTIONS
from .resident import resident

GUARD, FAIL, _OPEN = "minimlir.guard", "minimlir.fail", "minimlir.open_faults"
DOOM, LEAVE_IF_DOOMED = "minimlir.doom", "minimlir.leave_if_doomed"
_OF_CHECKS = {f"minimlir.check.{name}" for name in ("track", "release", "enter", "leave", "find")}
Site = tuple[Location, str]


@cache
def runtime() -> LoadedCode:
    return resident(
        support_code("faults"), [GUARD, FAIL, DOOM, LEAVE_IF_DOOMED, _OPEN], prepare=_open
    )


def _open(code: LoadedCode) -> None:
    ctypes.CFUNCTYPE(None)(code.address(_OPEN))()


def replace_aborts(lowered: Op) -> list[Site]:
    """Make each call of C's `abort` a numbered fault, and give what to report for each number."""
    symbols = SymbolTable(lowered)
    abort = symbols.get("abort")
    if not isinstance(abort, llvm.Func) or not abort.body.is_empty:
        return []
    fail = llvm.Func(FAIL, llvm.FuncType(llvm.VOID, (I64,)))
    fail.passthrough = ArrayAttr((StringAttr("cold"), StringAttr("noreturn")))
    symbols.add(fail)
    sites: list[Site] = []
    for call in lowered.find(llvm.Call):
        if call.callee == "abort" and not call.results:
            b = Builder().move_before(call)
            number = b.emit(llvm.Constant(IntegerAttr.of(len(sites), I64), returns=I64))
            sites.append((call.loc, _take_message(call, symbols) or "the program called abort"))
            b.add(llvm.Call(FAIL, [number], returns=()))
            call.erase()
    return sites


def leave_after_exceptions(lowered: Op) -> None:
    """After each call of a function that is written in Python, end the call if it has raised."""
    symbols = SymbolTable(lowered)
    declared = (name for name, op in symbols.items() if op.regions and op.regions[0].is_empty)
    in_python = {
        name
        for name in declared
        if name in FUNCTIONS or name in _OF_CHECKS or name.startswith(STUB)
    }
    if in_python:
        symbols.add(llvm.Func(LEAVE_IF_DOOMED, llvm.FuncType(llvm.VOID, ())))
    for call in lowered.find(llvm.Call):
        if call.callee in in_python:
            Builder().move_after(call).add(llvm.Call(LEAVE_IF_DOOMED, [], returns=()))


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
    for flush in abort.block:  # It was there for the message. A call that prints flushes anyway.
        is_flush = isinstance(flush, llvm.Call) and flush.callee == "fflush"
        if is_flush and not any(result.users for result in flush.results):
            flush.erase()
    return text.value.removesuffix("\0")
