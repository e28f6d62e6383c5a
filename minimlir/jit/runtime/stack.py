"""How far down its thread's stack compiled code may go."""

from __future__ import annotations

import sys
from ctypes import byref, c_int64, c_size_t, c_void_p

from .native import libc

_RESERVE = 256 << 10
"""Bytes of stack for what has no check: small frames, external functions and Python's callbacks."""


def stack_floor() -> int:
    """The lowest address that the calling thread may use. It is 1 if the system does not say."""
    lowest, size = _stack()
    return lowest + min(_RESERVE, size // 2) or 1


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
