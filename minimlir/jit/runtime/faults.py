"""Turns a failed `cf.assert` into an exception, where upstream would abort the process.

A guarded call first marks a landing place with `setjmp`. A failed check records which one it was,
and jumps there. Buffers that the call had allocated by then are not freed.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Sequence

from minimlir.dialects import cf, func
from minimlir.ir import I1, I64, Builder, FunctionType, LocatedError, Op, SymbolTable
from minimlir.ir.diagnostics import Diagnostic

GUARD = "minimlir.guard"
_CHECK = "minimlir.check"
_Guard = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_JumpBuffer = ctypes.c_longdouble * 128  # Larger than any platform's `jmp_buf`.


class _Call(threading.local):
    """The guarded call that this thread is in."""

    def __init__(self) -> None:
        self.landing = _JumpBuffer()
        self.failed_site: int | None = None


_call = _Call()


def replace_asserts(module: Op) -> list[Diagnostic]:
    """Make each assertion a numbered check, and give what to report for each number."""
    sites = []
    b = Builder()
    for number, op in enumerate(module.find(cf.Assert)):
        sites.append(Diagnostic("error", op.loc, f"assertion failed: {op.message}"))
        b.move_before(op)
        b.add(func.Call(_CHECK, [op.condition, b.constant(number, I64)], returns=()))
        op.erase()
    if sites:
        SymbolTable(module).add(func.Func(_CHECK, FunctionType((I1, I64), ()), "private"))
    return sites


def record_fault(site: int) -> int:
    _call.failed_site = site
    return ctypes.addressof(_call.landing)


def call_guarded(guard: int, entry: int, frame: object, sites: Sequence[Diagnostic]) -> None:
    _call.failed_site = None
    _Guard(guard)(entry, frame, _call.landing)
    if (site := _call.failed_site) is not None:
        raise LocatedError(sites[site].location, sites[site].message)
