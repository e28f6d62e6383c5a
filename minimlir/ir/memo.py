"""Facts about the IR that are slow to work out, kept for as long as they are sure to hold."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
_facts: ContextVar[dict[Hashable, Any]] = ContextVar("facts")


@contextmanager
def remembering() -> Iterator[None]:
    """For a stretch of work that erases no symbol, and leaves true what was true of a value."""
    token = _facts.set({})
    try:
        yield
    finally:
        _facts.reset(token)


def remembered(key: Hashable, make: Callable[[], T]) -> T:
    """What `make` first gave for this key in the current stretch."""
    facts = _facts.get({})
    if key not in facts:
        facts[key] = make()
    fact: T = facts[key]
    return fact
