"""Keeps the exception that a signal's handler raises, such as KeyboardInterrupt, from being lost.

Python drops an exception that is raised in a `__del__` or in a weak reference's callback.
"""

from __future__ import annotations

import signal
import threading
from _weakref import _remove_dead_weakref  # type: ignore[attr-defined]
from collections.abc import Callable
from functools import partial, wraps
from types import FrameType
from typing import Any, ParamSpec, TypeVar
from weakref import ref

P = ParamSpec("P")
T = TypeVar("T")
_NAMES = "SIGINT SIGTERM SIGHUP SIGALRM SIGVTALRM SIGPROF SIGUSR1 SIGUSR2 SIGBREAK"
_SIGNALS = [getattr(signal, name) for name in _NAMES.split() if hasattr(signal, name)]
"""Those whose handlers commonly raise, as for a time limit."""


def put_weakly(table: dict[Any, ref[T]], key: object, value: T) -> None:
    """Enter a value that is to leave the table when it dies, by a callback that runs no Python."""
    table[key] = ref(value, partial(next, map(_remove_dead_weakref, [table], [key])))


def reraising_interrupts(function: Callable[P, T]) -> Callable[P, T]:
    """Have an interrupt come out of the function, wherever it was raised."""
    return _intercepting(function, postpones=False)


def postponing_interrupts(function: Callable[P, T]) -> Callable[P, T]:
    """Have the signals' handlers wait until the function has returned."""
    return _intercepting(function, postpones=True)


def _intercepting(function: Callable[P, T], postpones: bool) -> Callable[P, T]:
    @wraps(function)
    def run(*arguments: P.args, **keywords: P.kwargs) -> T:
        if threading.current_thread() is not threading.main_thread():  # No handler runs here.
            return function(*arguments, **keywords)
        handlers = {n: each for n in _SIGNALS if callable(each := signal.getsignal(n))}
        postponed: dict[int, FrameType | None] = {}
        raised: list[BaseException] = []
        is_running = True

        def intercept(number: int, frame: FrameType | None) -> None:
            if postpones and is_running:
                postponed[number] = frame
                return
            try:
                handlers[number](number, frame)
            except BaseException as interrupt:
                raised.extend([interrupt] * is_running)
                raise

        try:
            for number in handlers:
                signal.signal(number, intercept)
            return function(*arguments, **keywords)
        finally:
            is_running = False  # If the next loop is interrupted, `intercept` only passes them on.
            for number, handler in handlers.items():
                if signal.getsignal(number) is intercept:
                    signal.signal(number, handler)
            while postponed:
                intercept(*postponed.popitem())
            if raised:
                raise raised.pop()

    return run
