"""--verify-diagnostics: checks diagnostics against the `expected-error {{text}}` comments."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

from minimlir.ir import LocatedError
from minimlir.ir.diagnostics import Diagnostic
from minimlir.ir.location import Position, Source

_COMMENT = re.compile(
    r"expected-(?P<severity>error|note|remark|warning)(?P<regex>-re)? *"
    r"(?:@(?P<where>[+-]\d{1,9}|above|below|unknown))? *\{\{(?P<text>.*)\}\}[ \t\r]*$",
    re.MULTILINE,
)


class _Expected(NamedTuple):
    severity: str
    text: str
    pattern: re.Pattern[str]
    comment: Position


def _pattern(comment: re.Match[str], position: Position) -> re.Pattern[str]:
    """The text stands for itself, apart from each `{{regex}}` in that of a `-re` comment."""
    parts = re.split(r"\{\{(.*?)\}\}", comment["text"]) if comment["regex"] else [comment["text"]]
    try:
        return re.compile("".join(f"({p})" if i % 2 else re.escape(p) for i, p in enumerate(parts)))
    except re.error as fault:
        raise LocatedError(position, f"bad regular expression: {fault.msg}") from None


class Expectations:
    """Those of one span of a source."""

    def __init__(self, source: Source, span: tuple[int, int], allows_others: bool) -> None:
        self._file, self._allows_others = source.name, allows_others
        self._by_line: dict[int | None, list[_Expected]] = defaultdict(list)
        self._met: set[_Expected] = set()
        self._unexpected: list[Diagnostic] = []
        comments = {
            Position(source, comment.start()).place.line: comment
            for comment in _COMMENT.finditer(source.text, *span)
        }
        for line, comment in comments.items():
            position = Position(source, comment.start())
            pattern = _pattern(comment, position)
            expected = _Expected(comment["severity"], comment["text"], pattern, position)
            if step := {"above": -1, "below": 1}.get(where := comment["where"]):
                while line in comments:
                    line += step
            elif where and where != "unknown":
                line += int(where)
            self._by_line[None if where == "unknown" else line].append(expected)

    def check(self, diagnostic: Diagnostic) -> None:
        for each in diagnostic, *diagnostic.notes:
            place = each.location.place
            line = None if place is None else place.line if place.file == self._file else -1
            matches = {
                expected
                for expected in self._by_line[line]
                if expected.severity == each.severity and expected.pattern.search(each.message)
            }
            self._met |= matches
            if not matches and not self._allows_others:
                message = f"unexpected {each.severity}: {each.message}"
                self._unexpected.append(Diagnostic("error", each.location, message))

    def failures(self) -> list[Diagnostic]:
        unmet = (e for group in self._by_line.values() for e in group if e not in self._met)
        return self._unexpected + [
            Diagnostic("error", e.comment, f'expected {e.severity} "{e.text}" was not produced')
            for e in unmet
        ]
