"""Keeps the program's output in order, whether Python or the C library writes it."""

from __future__ import annotations

import ctypes
import sys
from contextlib import suppress
from typing import TextIO

libc = ctypes.CDLL(None)
libc.free.argtypes, libc.free.restype = [ctypes.c_void_p], None


def flush_c() -> None:
    libc.fflush(None)


def flush_python() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()


def write(text: str, stream: TextIO | None = None) -> None:
    """Write at once, so that a crash loses nothing. Each character of `text` stands for a byte."""
    flush_c()
    stream, data = stream or sys.stdout, text.encode("latin-1")
    if stream is None:
        return
    with suppress(OSError):  # It cannot pass through compiled code. The next flush raises it again.
        if binary := getattr(stream, "buffer", None):
            binary.write(data)
        else:
            stream.write(data.decode(errors="replace"))
        stream.flush()
