"""Shows what a long compile is doing, on a terminal or in a notebook."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TextIO

_QUIET_SECONDS, _REFRESH_SECONDS, _WIDTH = 2.0, 0.25, 79
_stages: ContextVar[list[str] | None] = ContextVar("stages", default=None)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Names a part of a compile. The outermost starts the clock, and clears the line at its end."""
    stages, stream = _stages.get(), sys.stderr
    if stages is not None:
        stages.append(name)
        try:
            yield
        finally:
            stages.pop()
    elif _is_interactive(stream):
        done, token = threading.Event(), _stages.set(stages := [name])
        thread = threading.Thread(target=_show, args=(stages, stream, done), daemon=True)
        try:
            thread.start()
            yield
        finally:
            done.set()
            _stages.reset(token)
            thread.join()
    else:
        yield


def _is_interactive(stream: TextIO) -> bool:
    with suppress(AttributeError, ValueError):  # There may be no stream, or a closed one.
        return stream.isatty() or type(stream).__module__.startswith("ipykernel.")
    return False


def _show(stages: list[str], stream: TextIO, done: threading.Event) -> None:
    start = time.monotonic()
    if not done.wait(_QUIET_SECONDS):
        while not done.wait(_REFRESH_SECONDS):
            doing = ": ".join(stages[:1] + stages[1:][-1:])
            line = f"minimlir [{time.monotonic() - start:.0f} s] {doing}"
            print(f"\r{line:{_WIDTH}.{_WIDTH}}", end="", file=stream, flush=True)
        print(f"\r{'':{_WIDTH}}\r", end="", file=stream, flush=True)
