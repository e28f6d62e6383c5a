"""The doubly linked list that holds a block's ops and a region's blocks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Generic, Self, TypeVar


class Link:
    __slots__ = ()  # Subclasses hold the three: a block is both a link and a chain.
    chain: Any
    prev: Self | None
    next: Self | None

    def detach(self: Any) -> None:
        """Take this out of its list, if it is in one. Its uses stay as they are."""
        chain, before, after = self.chain, self.prev, self.next
        if chain is None:
            return
        if before is None:
            chain.first = after
        else:
            before.next = after
        if after is None:
            chain.last = before
        else:
            after.prev = before
        self.chain = self.prev = self.next = None


L = TypeVar("L", bound=Link)


class Chain(Generic[L]):
    __slots__ = ("first", "last")
    first: L | None
    last: L | None

    def __iter__(self) -> Iterator[L]:
        """The item in hand may be moved or erased, but not the one after it."""
        item = self.first
        while item is not None:
            following = item.next
            yield item
            item = following

    def insert(self, item: L, before: L | None) -> L:
        """Add or move `item` to stand before `before`, or last."""
        if item is before:
            return item
        if item.chain is not None:
            item.detach()
        previous = self.last if before is None else before.prev
        item.chain, item.prev, item.next = self, previous, before
        if previous is None:
            self.first = item
        else:
            previous.next = item
        if before is None:
            self.last = item
        else:
            before.prev = item
        return item

    def append(self, item: L) -> L:
        return self.insert(item, None)

    def take(self, other: Chain[L], before: L | None = None) -> None:
        """Move all of `other`'s items here."""
        for item in other:
            self.insert(item, before)
