"""Errors, warnings and remarks, each with its place in the source."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple, Self

from .location import Location, Position

Severity = Literal["error", "warning", "remark", "note"]
_EXCERPT_WIDTH = 200


class Diagnostic(NamedTuple):
    severity: Severity
    location: Location
    message: str
    notes: tuple[Diagnostic, ...] = ()

    def __str__(self) -> str:
        place = self.location.place
        where = f"{place.file}:{place.line}:{place.column}" if place else "<unknown>:0:0"
        lines = [f"{where}: {self.severity}: {self.message}"]
        if place and isinstance(self.location, Position):
            lines += _excerpt(self.location.source.line(place.line), place.column)
        return "\n".join([*lines, *map(str, self.notes)])


def _excerpt(line: str, column: int) -> list[str]:
    """The source line, cut down if it is very long, and a caret under the column."""
    start = max(0, column - _EXCERPT_WIDTH)
    shown = line[start : column + _EXCERPT_WIDTH].expandtabs()
    shown = "".join(c if c.isprintable() else "?" for c in shown)
    return [shown, " " * len(line[start : column - 1].expandtabs()) + "^"]


class Error(Exception):
    """The base of every error that minimlir raises about a program."""


class Invalid(Error):
    """A fault found where its place is unknown. The parser or verifier above adds the place."""


class LocatedError(Error):
    def __init__(self, location: Location, message: str) -> None:
        super().__init__(location, message)
        self.diagnostic = Diagnostic("error", location, message)

    def note(self, location: Location, message: str) -> Self:
        notes = (*self.diagnostic.notes, Diagnostic("note", location, message))
        self.diagnostic = self.diagnostic._replace(notes=notes)
        return self

    def __str__(self) -> str:
        return str(self.diagnostic)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


Handler = Callable[[Diagnostic], None]
_handler: ContextVar[Handler | None] = ContextVar("diagnostic handler", default=None)


def report(diagnostic: Diagnostic) -> None:
    """Deliver a diagnostic that does not stop the work, such as a warning or a remark."""
    if handler := _handler.get():
        handler(diagnostic)
    else:
        print(diagnostic, file=sys.stderr)


@contextmanager
def reporting_to(handler: Handler) -> Iterator[None]:
    token = _handler.set(handler)
    try:
        yield
    finally:
        _handler.reset(token)


@contextmanager
def merging_remarks() -> Iterator[None]:
    """Hold back what is reported, and then deliver the remarks on each location as one."""
    held: list[Diagnostic] = []
    with reporting_to(held.append):
        yield
    remarks: dict[Location, dict[str, None]] = {}
    for each in held:
        if each.severity == "remark":
            remarks.setdefault(each.location, {})[each.message] = None
        else:
            report(each)
    for location, texts in remarks.items():
        report(Diagnostic("remark", location, "; ".join(texts)))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def suggestion(name: str, known: Iterable[str]) -> str:
    """A clause that offers the nearest known name; empty when none is near."""
    from difflib import get_close_matches  # Slow to import, and only errors need it.

    return "".join(f"; did you mean '{near}'?" for near in get_close_matches(name, known, n=1))
