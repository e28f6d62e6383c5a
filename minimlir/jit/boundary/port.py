"""What every type that can cross the boundary has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod

from minimlir.ir import Type
from minimlir.jit.descriptor import WORD


class Port(ABC):
    """How values of one type are written to and read from the frame of a call."""

    type: Type
    size: int
    """How many bytes of the frame it takes: a whole number of words."""

    @abstractmethod
    def pack(self, value: object, keep: list[object]) -> bytes:
        """Check an argument. Memory that must last through the call goes in `keep`.

        The message of a `TypeError` or `ValueError` is a clause to follow the argument's name.
        """


def whole_words(size: int) -> int:
    return -(-size // WORD) * WORD


def wrong_kind(expected: str, value: object) -> TypeError:
    return TypeError(f"expected {expected}, got {type(value).__name__}")


def restated(error: TypeError | ValueError, subject: str) -> Exception:
    """What `Port.pack` raised, saying which value it is about."""
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{subject}: {error}")
