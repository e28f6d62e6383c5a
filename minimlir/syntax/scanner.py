"""Splits text into raw tokens. What a token means is up to the grammar that is being read."""

from __future__ import annotations

import re
from typing import Any

from minimlir.ir.diagnostics import LocatedError
from minimlir.ir.location import Position, Source

_ANY_STRING = r'"(?:[^"\\\n\v\f]++|\\["\\nt]|\\[0-9A-Fa-f]{2})*+"'
# A search for the quote alone is several times faster. Decoding checks what lies between.
_WEIGHTS = r'"0x[0-9A-Fa-f]{512}[^"]*+(?<=[0-9A-Fa-f])"'
STRING_PATTERN = f"(?:{_WEIGHTS}|{_ANY_STRING})"
SUFFIX = r"(?:\d+|[A-Za-z$._-][\w$.-]*)"
_TOKEN = re.compile(
    rf"""[ \t\r\n\0]*+(?://[^\n\r]*+[ \t\r\n\0]*+)*+(?:
        (%{SUFFIX}(?:\#\d+)?)
      | (->|\.\.\.|\{{-\#|\#-\}}|[-+*=:,?|<>()\[\]{{}}])
      | ([A-Za-z_][\w$.]*)
      | (0x[0-9A-Fa-f]+|\d+(?:\.\d*(?:[eE][-+]?\d+)?)?)
      | ({STRING_PATTERN})
      | (@(?:[A-Za-z_][\w$.]*|{STRING_PATTERN}))
      | (\^{SUFFIX})
      | (\#{SUFFIX})
      | (!{SUFFIX})
      | (\Z)
      | (.)
    )""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
VALUE, PUNCTUATION, WORD, NUMBER, STRING, SYMBOL, BLOCK, HASH, BANG, END, STRAY = range(1, 12)


class Scanner:
    """Holds one token: its `kind`, its `text`, and where it starts and ends."""

    def __init__(self, source: Source, start: int, limit: int) -> None:
        self.source, self.data, self.origin, self.limit = source, source.text, start, limit
        self.seek(start)

    def seek(self, offset: int) -> None:
        self.end = offset
        self.advance()

    def advance(self) -> None:
        self.previous_end = end = self.end
        match: Any = _TOKEN.match(self.data, end, self.limit)  # Any text matches.
        self.kind: int = (kind := match.lastindex)
        self.text: str = match[kind]
        self.start, self.end = match.span(kind)

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Look at the text from the start of this token, without moving."""
        return pattern.match(self.data, self.start, self.limit)

    def error(self, message: str, offset: int | None = None) -> LocatedError:
        return LocatedError(
            Position(self.source, self.start if offset is None else offset), message
        )

    def unexpected(self, wanted: str) -> LocatedError:
        """The error stands where the missing token belongs: just after the one before it."""
        if self.kind == STRAY and self.text == '"':
            return self.error("the string has no closing quote on its line, or has a bad escape")
        if self.kind == STRAY:
            return self.error(f"unexpected character {self.text!a}")
        found = "the end of the input" if self.kind == END else f"'{self.text[:60]}'"
        offset = self.start if self.previous_end == self.origin else self.previous_end
        return self.error(f"expected {wanted}, but found {found}", offset)

    def expect(self, text: str) -> None:
        if self.text != text:
            raise self.unexpected(f"'{text}'")
        self.advance()
