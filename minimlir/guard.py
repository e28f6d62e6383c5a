"""Locks that stay sound at a fork, and at an interrupt wherever it is raised.

Python runs a signal's handler as a function starts, after a call, and where a loop goes back. So
only a `finally` whose first call is to C is sure to run, and these are decorators: a `with` block
can be interrupted between taking a lock and entering the code that releases it.
"""

from __future__ import annotations

import gc

# A fork that waits here for a compile has not run the hooks of what that compile then imports, but
# would run their second halves. lark imports logging, whose second half releases a lock.
import logging  # noqa: F401
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import wraps
from typing import ParamSpec, TypeVar

from .interrupts import postponing_interrupts, reraising_interrupts

P = ParamSpec("P")
T = TypeVar("T")
_compile_lock = threading.RLock()
memory_lock = threading.RLock()
"""Held while Python reads or changes a table of the buffers that compiled code uses."""
FORK_WAITS_FOR: list[AbstractContextManager[object]] = [_compile_lock, memory_lock]
"""A child has only the thread that forked, so a lock that another held would stay locked.

The compile lock is first, since a compile takes the others, and also those of the modules that
it imports.
"""
_forking = threading.local()
_MANY_OBJECTS = 20_000
"""Allocations for each collection of the young generation. Python 3.11 has 700."""
_RARELY = 300
"""Collections of the middle generation for each full one. Python has 10."""


def holding(lock: threading.RLock) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Run the decorated function with the lock held."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def locked(*arguments: P.args, **keywords: P.kwargs) -> T:
            try:
                lock.acquire()
                return function(*arguments, **keywords)
            finally:
                try:  # noqa: SIM105
                    lock.release()
                except RuntimeError:  # The wait for it was interrupted.
                    pass

        return locked

    return decorate


def compiling(function: Callable[P, T]) -> Callable[P, T]:
    """Make other compiles and forks wait for the function, and lose no interrupt in it."""

    @wraps(function)
    def collecting_rarely(*arguments: P.args, **keywords: P.kwargs) -> T:
        # Each full collection walks all of the IR, which would be a quarter of a large compile.
        young, middle, old = gc.get_threshold()
        try:
            gc.set_threshold(young and max(young, _MANY_OBJECTS), middle, max(old, _RARELY))
            return function(*arguments, **keywords)
        finally:
            gc.set_threshold(young, middle, old)

    return holding(_compile_lock)(reraising_interrupts(collecting_rarely))


def in_llvm(function: Callable[P, T]) -> Callable[P, T]:
    """Make an interrupt wait too: half-way through llvmlite, it could free a thing twice."""
    return holding(_compile_lock)(postponing_interrupts(function))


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
