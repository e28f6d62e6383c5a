"""Windows on x86-64. The JIT's objects are ELF there too, since LLVM links those best."""

from __future__ import annotations

import ctypes
import os
import signal
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_size_t, c_void_p
from importlib.resources import files

from llvmlite.binding import ObjectFileRef

USES_JIT_LINK = False
"""llvmlite has only LLVM's older linker there."""
_ELF_SYMBOL = struct.Struct("<I2xH16x")  # Its name's offset, and its section.
_CAUSES = {
    0xC0000005: ("Access violation", signal.SIGSEGV),
    0xC00000FD: ("Stack overflow", signal.SIGSEGV),
    0xC000001D: ("Illegal instruction", signal.SIGILL),
    0xC0000094: ("Division by zero", signal.SIGFPE),
}
_kernel = ctypes.CDLL("kernel32")


def libc() -> ctypes.CDLL:
    """Python's own, so that both have one heap and one standard output."""
    return ctypes.CDLL("ucrtbase")


def code() -> str:
    return (files(__package__) / "windows.ll").read_text(encoding="utf-8")


def symbols_for(image: bytes) -> dict[str, int]:
    """Several libraries define `malloc` and `sin`, and the linker would take any of them."""
    sections = {each.name(): each.data() for each in ObjectFileRef.from_data(image).sections()}
    strings, found = sections[b".strtab"], {}
    libraries = libc(), ctypes.pythonapi, _kernel, ctypes.CDLL("ntdll")
    for start, section in _ELF_SYMBOL.iter_unpack(sections[b".symtab"]):
        for library in reversed(libraries) if start and not section else ():
            with suppress(AttributeError, UnicodeError):
                name = strings[start : strings.index(0, start)].decode()
                found[name] = ctypes.cast(library[name], c_void_p).value or 0
    return found


def in_child_of_fork(function: Callable[[], object]) -> None:
    """There is no fork."""


def c_stdout() -> c_void_p:
    (stream := libc()["__acrt_iob_func"]).restype = c_void_p
    return c_void_p(stream(1))


def stack() -> tuple[int, int]:
    _kernel.GetCurrentThreadStackLimits(byref(low := c_size_t()), byref(high := c_size_t()))
    return low.value, high.value - low.value


def worker_stack_size() -> int:
    """More than Python's own threads have."""
    return 8 << 20


@contextmanager
def reporting_crashes(message: str, load: object) -> Iterator[None]:
    def report(cause: str, number: int) -> None:
        libc().fflush(None)
        print(message % cause, end="", file=sys.stderr, flush=True)
        os._exit(128 + number)

    def inspect(record: list[list[int]]) -> int:
        if cause := _CAUSES.get(record[0][0]):
            report(*cause)
        return 0

    to_code = ctypes.POINTER(ctypes.POINTER(ctypes.c_uint32))
    on_exception = ctypes.CFUNCTYPE(ctypes.c_long, to_code)(inspect)
    on_abort = ctypes.CFUNCTYPE(None, ctypes.c_int)(lambda _: report("Aborted", 6))
    _kernel.SetThreadStackGuarantee(byref(ctypes.c_uint32(128 << 10)))  # For the handler.
    _kernel.AddVectoredExceptionHandler.restype = c_void_p
    handle = c_void_p(_kernel.AddVectoredExceptionHandler(1, on_exception))
    libc().signal(signal.SIGABRT, on_abort)
    try:
        yield
    finally:
        _kernel.RemoveVectoredExceptionHandler(handle)
        signal.signal(signal.SIGABRT, signal.SIG_DFL)
