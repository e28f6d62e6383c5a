"""Facts about values that are slow to prove, kept for as long as they are sure to hold."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .core import Value

_proven: ContextVar[dict[Hashable, set[Value]]] = ContextVar("proven")


@contextmanager
def keeping_proofs() -> Iterator[None]:
    """For a stretch of work that leaves true of each value whatever was true of it."""
    token = _proven.set({})
    try:
        yield
    finally:
        _proven.reset(token)


def proven(fact: Hashable) -> set[Value]:
    """The values of which `fact` is known to hold. The caller adds those that it proves."""
    return _proven.get({}).setdefault(fact, set())
