"""Facts about values that are slow to prove, kept for as long as they are sure to hold."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .core import Value

_proven: ContextVar[dict[Hashable, dict[Value, Value | None]]] = ContextVar("proven")


@contextmanager
def keeping_proofs() -> Iterator[None]:
    """For a stretch of work that leaves true of each value whatever was true of it."""
    token = _proven.set({})
    try:
        yield
    finally:
        _proven.reset(token)


def proven(fact: Hashable) -> dict[Value, Value | None]:
    """None for a value of which `fact` holds, else the value to blame. The caller adds to it."""
    return _proven.get({}).setdefault(fact, {})
