"""Keeps the program's output in order, whether Python or the C library writes it."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from minimlir.runner_text import BUFFER_SIZE

from . import system
from .native import libc

_FULLY_BUFFERED = 0
_buffering = threading.Event()


@contextmanager
def buffered() -> Iterator[None]:
    """Scalars wait in the C library's buffer, so what Python prints meanwhile may come first."""
    if not sys.stdout.isatty():  # PYTHONUNBUFFERED takes the C library's buffer away.
        libc.setvbuf(system.c_stdout(), libc.malloc(BUFFER_SIZE), _FULLY_BUFFERED, BUFFER_SIZE)
    _buffering.set()
    try:
        yield
        sys.stdout.flush()
    finally:
        _buffering.clear()
        libc.fflush(None)


def before_call() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()


def after_call() -> None:
    if not _buffering.is_set():
        libc.fflush(None)


def put(text: str) -> None:
    """Write a scalar or its punctuation."""
    if _buffering.is_set():
        for byte in text.encode("latin-1"):
            libc.putchar(byte)
    else:
        write(text)


def write(text: str, stream: TextIO | None = None) -> None:
    """Write at once, so that a crash loses nothing. Each character of `text` stands for a byte."""
    if stream is None or not _buffering.is_set():
        libc.fflush(None)
    stream, data = stream or sys.stdout, text.encode("latin-1")
    if stream is None:
        return
    if binary := getattr(stream, "buffer", None):
        binary.write(data)
    else:
        stream.write(data.decode(errors="replace"))
    stream.flush()
