"""Keeps the program's output in order, whether Python or the C library writes it."""

from __future__ import annotations

import ctypes
import sys
import threading
from typing import TextIO

libc = ctypes.CDLL(None)
libc.free.argtypes, libc.free.restype = [ctypes.c_void_p], None


_failed = threading.local()  # An exception cannot pass through compiled code, so it waits here.


def before_call() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()


def after_call() -> None:
    libc.fflush(None)
    if fault := vars(_failed).pop("write", None):
        raise fault


def write(text: str, stream: TextIO | None = None) -> None:
    """Write at once, so that a crash loses nothing. Each character of `text` stands for a byte."""
    libc.fflush(None)
    stream, data = stream or sys.stdout, text.encode("latin-1")
    if stream is None:
        return
    try:
        if binary := getattr(stream, "buffer", None):
            binary.write(data)
        else:
            stream.write(data.decode(errors="replace"))
        stream.flush()
    except OSError as fault:
        _failed.write = fault
