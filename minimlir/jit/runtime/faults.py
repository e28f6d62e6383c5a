"""Calls a kernel, and turns a fault in it, such as a failed assertion, into an exception.

A guarded call first marks a landing place with `setjmp`. A fault records which one it is, and
jumps there. Buffers that the call had allocated by then are not freed. In a loop that runs on
threads, the pool guards each thread's share, and repeats a fault in the caller after the join.

A Python function that the kernel calls may raise too. ctypes would print that and carry on. A `try`
is not enough, since Python can raise `KeyboardInterrupt` as a function begins. So native code
catches the exception and dooms the guarded call, and the exception waits until that has ended.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

from minimlir.dialects import llvm
from minimlir.ir import Builder, LocatedError, Op, SymbolTable
from minimlir.jit.loader import LoadedCode
from minimlir.lowering.to_llvm.context import FAIL, Fault

from . import streams
from .functions import FUNCTIONS
from .native import MethodDefinition, immortal, new_builtin, resident, support_code

GUARD, LEAVE_IF_DOOMED = "minimlir.guard", "minimlir.leave_if_doomed"
STUB = "minimlir.external."
"""Starts the name of the function through which a program calls a Python callable."""
_OPEN, _DOOM, _CATCH = "minimlir.open_faults", "minimlir.doom", "minimlir.catch"
_OF_CHECKS = {f"minimlir.check.{name}" for name in ("track", "release", "enter", "leave", "find")}
_TAKES_A_TUPLE = 0x1  # CPython's METH_VARARGS.
_Entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_Guard = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
_raised: dict[int, BaseException] = {}


@dataclass
class Kernel:
    """The machine code of one variant. It takes a frame of arguments, and writes results there."""

    address: int
    guard: int
    """The address of the function to call it through if it can fail, or else 0."""
    faults: Sequence[Fault]
    needs_python: bool
    """Whether it may print, so that the streams must be flushed around it."""

    def call(self, frame: object) -> None:
        if self.needs_python:
            streams.before_call()
        fault = -1
        try:
            if self.guard:
                fault = _Guard(self.guard)(self.address, frame)
            else:
                _Entry(self.address)(frame)
        finally:
            if self.needs_python:
                streams.after_call()
            if _raised and threading.get_ident() in _raised:
                raise _raised.pop(threading.get_ident())
        if fault >= 0:
            self.raise_fault(fault)

    def raise_fault(self, number: int) -> NoReturn:
        raise LocatedError(*self.faults[number])


@cache
def runtime() -> LoadedCode:
    return resident(support_code("faults"), [GUARD, FAIL, _DOOM, LEAVE_IF_DOOMED], opener=_OPEN)


def callback(function: Callable[..., Any], result: Any, *arguments: Any) -> Any:
    """A C function pointer. It returns 0 if `function` raises."""
    catching = new_builtin(ctypes.addressof(_definition()), (function, _raised), None)
    return ctypes.CFUNCTYPE(result, *arguments)(catching)


@cache
def _definition() -> MethodDefinition:
    code = resident(support_code("callbacks"), [_CATCH], {_DOOM: runtime().address(_DOOM)})
    return immortal(MethodDefinition(b"callback", code.address(_CATCH), _TAKES_A_TUPLE, None))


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
