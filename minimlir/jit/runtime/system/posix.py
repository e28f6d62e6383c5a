"""Linux and macOS."""

from __future__ import annotations

import ctypes
import faulthandler
import mmap
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from ctypes import byref, c_int64, c_size_t, c_void_p
from importlib.resources import files
from typing import Any

import llvmlite.binding as llvm

UNLIMITED_STACK = 256 << 20
"""What stands for a stack with no limit, in bytes."""
USES_JIT_LINK = True
"""LLVM's older linker aborts on AArch64 when its sections land over 4 GiB apart."""
_IS_MAC = sys.platform == "darwin"
_HANDLER = "minimlir.on_crash"

if sys.platform == "linux":
    # LLVM calls these for what the CPU lacks: math functions, f16, i128 division, powi.
    llvm.load_library_permanently("libm.so.6")
    llvm.load_library_permanently("libgcc_s.so.1")


def libc() -> ctypes.CDLL:
    """The C library, and here all else in the process too."""
    return ctypes.CDLL(None)


def code(name: str = "posix") -> str:
    """The definitions of `@system.*`."""
    text = (files(__package__) / f"{name}.ll").read_text(encoding="utf-8")
    return text.replace("malloc_usable_size", "malloc_size") if _IS_MAC else text


def symbols_for(image: bytes) -> dict[str, int]:
    """What object code needs that the linker would not find in the process by itself."""
    return {}


def in_child_of_fork(function: Callable[[], object]) -> None:
    os.register_at_fork(after_in_child=function)


def c_stdout() -> c_void_p:
    return c_void_p.in_dll(libc(), "__stdoutp" if _IS_MAC else "stdout")


def stack() -> tuple[int, int]:
    """The lowest address of this thread's stack, and its size. Both are 0 if they are unknown."""
    c = libc()
    c.pthread_self.restype = c_void_p
    thread = c_void_p(c.pthread_self())
    if _IS_MAC:
        c.pthread_get_stackaddr_np.restype = c_void_p
        c.pthread_get_stacksize_np.restype = c_size_t
        length = c.pthread_get_stacksize_np(thread)
        return c.pthread_get_stackaddr_np(thread) - length, length
    attributes, lowest, size = (c_int64 * 32)(), c_void_p(), c_size_t()
    if c.pthread_getattr_np(thread, attributes) == 0:  # The main thread's needs /proc.
        c.pthread_attr_getstack(attributes, byref(lowest), byref(size))
        c.pthread_attr_destroy(attributes)
    return lowest.value or 0, size.value


def worker_stack_size() -> int:
    """The main thread's, in whole pages."""
    import resource  # Windows imports this module too, to compile for Linux.

    limit = resource.getrlimit(resource.RLIMIT_STACK)[0]
    return UNLIMITED_STACK if limit == resource.RLIM_INFINITY else limit + -limit % mmap.PAGESIZE


@contextmanager
def reporting_crashes(
    message: str, load: Callable[[str, list[str], Mapping[str, int]], Any]
) -> Iterator[None]:
    """A crash prints `message`, whose `%s` is the cause, and exits with 128 plus its signal."""
    signals = signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT
    text = ctypes.create_string_buffer(message.encode())
    loaded = load(code("crashes"), [_HANDLER], {"minimlir.advice": ctypes.addressof(text)})
    faulthandler.disable()
    for number in signals:
        libc().signal(number, c_void_p(loaded.address(_HANDLER)))
    # faulthandler hands a signal on to our handler, on a spare stack that outlasts an overflow.
    with open(os.devnull, "w") as nowhere:
        faulthandler.enable(nowhere, all_threads=False)
        try:
            yield
        finally:
            faulthandler.disable()
            for number in signals:
                signal.signal(number, signal.SIG_DFL)
