"""How far a checked call may go: down its thread's stack, and in time before it visits Python."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_int64, c_size_t, c_void_p
from functools import cache, partial
from typing import Any

from minimlir.jit.loader import LoadedCode
from minimlir.lowering.checks.calls import PREFIX

from .native import immortal, libc, resident, support_code

_OPEN, _SWAP = "minimlir.open_limits", "minimlir.swap_limits"
_QUERIES = PREFIX + "room", PREFIX + "handles_signals"
_RESERVE = 256 << 10
"""Bytes of stack for what has no check: small frames, external functions and Python's callbacks."""
_SECONDS_BETWEEN_VISITS = 0.1
_visit_is_due = immortal(c_int64(1))
make_visit_due = partial(setattr, _visit_is_due, "value", 1)
os.register_at_fork(after_in_child=make_visit_due)  # The timer's thread is not there.
_thread = threading.local()


class Limits(ctypes.Structure):
    """As limits.ll reads it."""

    _fields_ = (("stack_floor", c_int64), ("handles_signals", c_int64))


def symbols() -> dict[str, int]:
    found = {name: _runtime().address(name) for name in _QUERIES}
    return found | {PREFIX + "visit_is_due": ctypes.addressof(_visit_is_due)}


def of_this_thread() -> Limits:
    if not hasattr(_thread, "stack_floor"):
        lowest, size = _stack()
        _thread.stack_floor = lowest + min(_RESERVE, size // 2)
    return Limits(_thread.stack_floor, threading.current_thread() is threading.main_thread())


@contextmanager
def applied(limits: Limits) -> Iterator[None]:
    outer = _swap()(byref(limits))
    try:
        yield
    finally:
        _swap()(outer)


def schedule_visit() -> None:
    """Python runs its signal handlers when it runs any code. This arranges the next visit."""
    timer = threading.Timer(_SECONDS_BETWEEN_VISITS, make_visit_due)
    timer.daemon = True
    try:
        _visit_is_due.value = 0
        timer.start()
    except RuntimeError:  # No thread can start, as at exit. The program still has to run.
        pass
    except BaseException:
        make_visit_due()
        raise


def _stack() -> tuple[int, int]:
    """The lowest address of this thread's stack, and its size."""
    libc.pthread_self.restype = c_void_p
    thread = c_void_p(libc.pthread_self())
    if sys.platform == "darwin":
        libc.pthread_get_stackaddr_np.restype = c_void_p
        libc.pthread_get_stacksize_np.restype = c_size_t
        length = libc.pthread_get_stacksize_np(thread)
        return libc.pthread_get_stackaddr_np(thread) - length, length
    attributes, lowest, size = (c_int64 * 32)(), c_void_p(), c_size_t()
    if libc.pthread_getattr_np(thread, attributes) == 0:  # The main thread's needs /proc.
        libc.pthread_attr_getstack(attributes, byref(lowest), byref(size))
        libc.pthread_attr_destroy(attributes)
    return lowest.value or 0, size.value


@cache
def _runtime() -> LoadedCode:
    return resident(support_code("limits"), [_SWAP, *_QUERIES], opener=_OPEN)


@cache
def _swap() -> Any:
    return ctypes.CFUNCTYPE(c_void_p, c_void_p)(_runtime().address(_SWAP))
