"""Has a program that crashes say so, and suggest checked mode. This is for a whole process."""

from __future__ import annotations

import ctypes
import faulthandler
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from minimlir.jit.engine import LLVMModules

from .native import libc, load_support, support_code

_HANDLER = "minimlir.on_crash"
_SIGNALS = signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT
_CRASHED = "minimlir-run: error: the program crashed: %s\nminimlir-run: note: "
_UNCHECKED = "run it with --check to find the op at fault\n"
_CHECKED = "the fault is in llvm ops or external code, which have no checks\n"


@contextmanager
def explaining_crashes(checked: bool) -> Iterator[None]:
    """The exit status is then 128 plus the signal's number, as a shell would give it."""
    handler = LLVMModules([support_code("crashes")], [_HANDLER])
    text = ctypes.create_string_buffer((_CRASHED + (_CHECKED if checked else _UNCHECKED)).encode())
    code = load_support(handler, {"minimlir.advice": ctypes.addressof(text)})
    faulthandler.disable()
    for number in _SIGNALS:
        libc.signal(number, ctypes.c_void_p(code.address(_HANDLER)))
    # faulthandler hands a signal on to our handler, on a spare stack that outlasts an overflow.
    with open(os.devnull, "w") as nowhere:
        faulthandler.enable(nowhere, all_threads=False)
        try:
            yield
        finally:
            faulthandler.disable()
            for number in _SIGNALS:
                signal.signal(number, signal.SIG_DFL)
