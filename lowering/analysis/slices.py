"""Alias sets for bufferization: the buffer, and the part of it, that will hold each tensor."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from minimlir.dialects import memref, tensor
from minimlir.ir import Mixed, Op, Value, mixed

MOST_PLACES = 16
_MOST_VIEWS = 16


class Buffer:
    """The memory of one `origin`, such as a `tensor.empty` or an argument."""

    def __init__(self, origin: Value, why_read_only: str | None = None) -> None:
        self.origin, self.why_read_only = origin, why_read_only
        self.aliases: dict[Value, None] = {}
        """Its alias set: the tensors that it holds, while they may still be read."""
        self.last_write = -1
        """The position in the function of the latest op that writes to it."""
        self.has_escaped = False
        self.written_as_memref: Places = ()
        """The parts that the program has written through a memref, and may read that way."""

    def escape(self) -> None:
        """Records that it may have aliases that are not listed."""
        self.why_read_only, self.has_escaped = "may be in use under another name", True


class Window(NamedTuple):
    """What a slice selects."""

    axes: tuple[tuple[Mixed, ...], ...]
    """The offset, size and stride in each dimension."""
    dropped: frozenset[int]

    @classmethod
    def of(cls, op: tensor.Slice | memref.SubView) -> Window:
        lists = (map(mixed.resolved, each) for each in (op.offsets, op.sizes, op.strides))
        return cls(tuple(zip(*lists, strict=True)), frozenset(op.dropped))

    def is_disjoint_from(self, other: Window) -> bool:
        pairs = [*zip(self.axes, other.axes, strict=True)]
        return any(_ends_before(a, b) or _ends_before(b, a) for a, b in pairs)


class UnitReshape(NamedTuple):
    """A reshape that only adds or drops dimensions of size 1, and so never needs a copy."""

    before: Hashable
    after: Hashable

    @classmethod
    def of(cls, op: Op) -> UnitReshape | None:
        if not isinstance(op, tensor.Regroup):
            return None
        wide = max(shapes := (op.source.type.shape, op.out.type.shape), key=len)
        is_unit = all(sum(wide[dim] != 1 for dim in group) <= 1 for group in op.groups)
        return cls(*shapes) if is_unit else None


def windows_between(whole: Value, part: Value) -> tuple[Window, ...] | None:
    """Gives the subviews that lead from one memref to the other, if nothing else does."""
    windows: list[Window] = []
    while part is not whole and (view := part.producer(memref.SubView)):
        windows.insert(0, Window.of(view))
        part = view.source
    return tuple(windows) if part is whole else None


def _ends_before(first: tuple[Mixed, ...], second: tuple[Mixed, ...]) -> bool:
    match first, second:
        case (int(start), int(size), int(step)), (int(later), _, int(later_step)):
            return step > 0 and later_step > 0 and start + (size - 1) * step < later
    return False


class Place(NamedTuple):
    """A buffer, and an access path into it."""

    buffer: Buffer
    path: tuple[Hashable, ...] = ()
    """The views that lead there. Each is a `Window`, or else the value that some other view is."""

    def through(self, view: Hashable) -> Place:
        """Extends the path by a view. Past a certain depth, the step is an unknown one."""
        if isinstance(view, UnitReshape) and self.path[-1:] == (view[::-1],):
            return Place(self.buffer, self.path[:-1])  # It undoes the last one.
        step = view if len(self.path) < _MOST_VIEWS else object()
        return Place(self.buffer, (*self.path[:_MOST_VIEWS], step))

    def is_within(self, other: Place) -> bool:
        return self.buffer is other.buffer and self.path[: len(other.path)] == other.path

    def overlaps(self, other: Place) -> bool:
        if self.buffer is not other.buffer:
            return False
        for a, b in zip(self.path, other.path, strict=False):
            if a != b:
                return not (
                    isinstance(a, Window) and isinstance(b, Window) and a.is_disjoint_from(b)
                )
        return True


Places = tuple[Place, ...]
"""A tensor is in one of these. It has several after a branch."""


def through(places: Iterable[Place], view: Hashable) -> Places:
    return tuple(place.through(view) for place in places)


def overlap(first: Places, second: Places) -> bool:
    return any(a.overlaps(b) for a in first for b in second)


def are_equivalent(first: Places, second: Places) -> bool:
    return len(first) == 1 and first == second
