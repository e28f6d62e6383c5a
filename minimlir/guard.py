"""Keeps a compile safe from what may happen at any moment: a fork, and an interrupt."""

from __future__ import annotations

import gc

# A fork that waits here for a compile has not run the hooks of what that compile then imports, but
# would run their second halves. lark imports logging, whose second half releases a lock.
import logging  # noqa: F401
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from types import FrameType

_Handler = Callable[[int, FrameType | None], object]
_compile_lock = threading.RLock()
checks_lock = threading.RLock()
"""Held while checked code reads or changes its table of buffers."""
FORK_WAITS_FOR: list[AbstractContextManager[object]] = [_compile_lock, checks_lock]
"""A child has only the thread that forked, so a lock that another held would stay locked.

The compile lock is first, since a compile takes the others, and also those of the modules that
it imports.
"""
_forking = threading.local()
_RARELY = 300
"""Collections of the middle generation for each full one. Python has 10."""


@contextmanager
def compiling() -> Iterator[None]:
    """Other compiles and forks wait. An interrupt comes out of it, wherever it was raised.

    Python would drop one that is raised in a `__del__` or in a weak reference's callback.
    """
    raised: list[BaseException] = []

    def remember(handler: _Handler, frame: FrameType | None) -> None:
        try:
            handler(signal.SIGINT, frame)
        except BaseException as interrupt:
            raised.append(interrupt)
            raise

    try:
        with _compile_lock, _intercepting(remember), _collecting_rarely():
            yield
    finally:
        if raised:
            raise raised.pop()


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """Each full collection walks all of the IR, which would be a quarter of a large compile."""
    thresholds = gc.get_threshold()
    try:
        gc.set_threshold(*thresholds[:2], max(thresholds[2], _RARELY))
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def in_llvm() -> Iterator[None]:
    """An interrupt waits until the end: half-way through llvmlite, it could free a thing twice."""
    postponed: list[tuple[_Handler, FrameType | None]] = []
    try:
        with _compile_lock, _intercepting(lambda *call: postponed.append(call)):
            yield
    finally:
        if postponed:
            handler, frame = postponed.pop()
            handler(signal.SIGINT, frame)


@contextmanager
def _intercepting(intercept: Callable[[_Handler, FrameType | None], None]) -> Iterator[None]:
    """An interrupt goes to `intercept`, with the handler that would have had it."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield  # No interrupt runs Python on this thread.
        return
    try:
        signal.signal(signal.SIGINT, lambda _, frame: intercept(handler, frame))
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _before_fork() -> None:
    _forking.held = ExitStack()
    for lock in FORK_WAITS_FOR:
        _forking.held.enter_context(lock)


def _after_fork() -> None:
    _forking.held.close()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
