"""Where an op came from: a place in the parsed text, or a written `loc(...)`."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from typing import ClassVar, NamedTuple

from .interned import Attribute, Show
from .strings import quote

SPLIT_MARKER = "// -----"


class Source:
    """The text of one input and the name that messages give it."""

    def __init__(self, text: str, name: str = "<input>") -> None:
        self.text = text
        self.name = name
        self.decoded: dict[str, memoryview] = {}
        """Until it is parsed, the bytes of each string that has been cut short in the text."""

    @classmethod
    def decode(cls, data: bytes, name: str) -> Source:
        return cls(data.decode("utf-8-sig", "surrogateescape"), name)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def split(self, marker: str | None) -> list[tuple[int, int]]:
        """The start and the end of each part between such marks."""
        cuts = re.finditer(f"{re.escape(marker)}(?!-)", self.text) if marker else ()
        edges = [0, *(edge for cut in cuts for edge in cut.span()), len(self.text)]
        return list(zip(edges[::2], edges[1::2], strict=True))

    def line(self, number: int) -> str:
        starts = self.line_starts
        end = starts[number] if number < len(starts) else len(self.text)
        return self.text[starts[number - 1] : end].rstrip("\r\n")


class Position(NamedTuple):
    """A place in a source. Every parsed op has one, so lines are counted only on demand."""

    source: Source
    offset: int

    @property
    def place(self) -> FileLocation:
        line = bisect_right(self.source.line_starts, self.offset)
        column = self.offset - self.source.line_starts[line - 1] + 1
        return FileLocation(self.source.name, line, column)


class LocationAttr(Attribute):
    alias: ClassVar[str] = "loc"

    @property
    def place(self) -> FileLocation | None:
        """The file position that a message should point at."""
        return None

    def body(self, show: Show) -> str:
        """The text between `loc(` and `)`."""
        raise NotImplementedError

    def spell(self, show: Show) -> str:
        return f"loc({self.body(show)})"


def _nested(location: LocationAttr, show: Show) -> str:
    text = show(location)
    return text if text.startswith("#") else text[len("loc(") : -1]


class UnknownLocation(LocationAttr):
    def body(self, show: Show) -> str:
        return "unknown"


class FileLocation(LocationAttr):
    file: str
    line: int
    column: int
    end: tuple[int, int] | None = None

    @property
    def place(self) -> FileLocation:
        return self

    def body(self, show: Show) -> str:
        start = f"{quote(self.file)}:{self.line}:{self.column}"
        if self.end is None:
            return start
        line, column = self.end
        return f"{start} to {'' if line == self.line else line}:{column}"


class NameLocation(LocationAttr):
    name: str
    child: LocationAttr

    @property
    def place(self) -> FileLocation | None:
        return self.child.place

    def body(self, show: Show) -> str:
        return quote(self.name) + (
            "" if self.child is UNKNOWN else f"({_nested(self.child, show)})"
        )


class CallSiteLocation(LocationAttr):
    callee: LocationAttr
    caller: LocationAttr

    @property
    def place(self) -> FileLocation | None:
        return self.callee.place

    def body(self, show: Show) -> str:
        return f"callsite({_nested(self.callee, show)} at {_nested(self.caller, show)})"


class FusedLocation(LocationAttr):
    parts: tuple[LocationAttr, ...]
    metadata: Attribute | None

    @property
    def place(self) -> FileLocation | None:
        return next(filter(None, (part.place for part in self.parts)), None)

    def body(self, show: Show) -> str:
        metadata = f"<{show(self.metadata)}>" if self.metadata else ""
        return f"fused{metadata}[{', '.join(_nested(part, show) for part in self.parts)}]"


Location = Position | LocationAttr
UNKNOWN = UnknownLocation()


def as_attribute(location: Location) -> LocationAttr:
    return location.place if isinstance(location, Position) else location
