"""Interval arithmetic, written once over any kind of number, as `Layout` is.

The ends are ints or `?` in a simplification, and affine expressions in a rewrite.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar


class End(Protocol):
    def __add__(self, other: Any, /) -> Any: ...
    def __mul__(self, other: int, /) -> Any: ...


N = TypeVar("N", bound=End)


@dataclass(frozen=True)
class Interval(Generic[N]):
    """The least and the greatest value that a number can have."""

    low: N
    high: N

    def __add__(self, other: Interval[N]) -> Interval[N]:
        return Interval(self.low + other.low, self.high + other.high)

    def __mul__(self, by: int) -> Interval[N]:
        low, high = self.low * by, self.high * by
        return Interval(low, high) if by >= 0 else Interval(high, low)

    def map(self, rising: Callable[[N], N]) -> Interval[N]:
        """After a function that never falls, such as a division by a positive number."""
        return Interval(rising(self.low), rising(self.high))
