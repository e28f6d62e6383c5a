"""Turns a fault, such as a failed assertion or allocation, into an exception.

A guarded call first marks a landing place with `setjmp`. A fault records which one it is, and
jumps there. Buffers that the call had allocated by then are not freed. In a loop that runs on
threads, the pool guards each thread's share, and repeats a fault in the caller after the join.
"""

from __future__ import annotations

import ctypes
from functools import cache

from minimlir.dialects import llvm
from minimlir.ir import Builder, Op, SymbolTable
from minimlir.ir.location import Location
from minimlir.jit.exports import STUB
from minimlir.jit.loader import LoadedCode
from minimlir.lowering.to_llvm.context import FAIL as FAIL

from . import support_code
from .functions import FUNCTIONS
from .resident import resident

GUARD, _OPEN = "minimlir.guard", "minimlir.open_faults"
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
