"""Keeps aliases within the limits: a few lines of them can stand for terabytes."""

from __future__ import annotations

import re
from collections import Counter
from functools import cached_property

from minimlir.ir import Attribute, limits

from .scanner import SUFFIX

# A search for one fixed first character skips through weights many times faster.
_ALIASES = [re.compile(sigil + SUFFIX, re.ASCII) for sigil in "#!"]


class Expansion:
    def __init__(self, text: str, start: int, end: int) -> None:
        self._span = text, start, end
        self._measured: dict[Attribute, tuple[int, int]] = {}
        self._added = 0

    @cached_property
    def _mentions(self) -> Counter[str]:
        return Counter(name for alias in _ALIASES for name in alias.findall(*self._span))

    def define(self, name: str, attribute: Attribute) -> None:
        """Count all the uses of an alias in advance, before anything spells one out."""
        length, depth = self._measure(attribute)
        limits.within(depth, limits.NESTING, "the nesting of types and attributes")
        # One mention is the definition, and the first use only moves its text. Maps and locations
        # are printed as aliases again, so they are spelled once.
        self._added += length * (1 if attribute.alias else max(0, self._mentions[name] - 2))
        limits.within(self._added, limits.EXPANSION, "the text that aliases expand to")

    def _measure(self, attribute: Attribute) -> tuple[int, int]:
        """The length of its text, and how deeply others nest in it."""
        if attribute not in self._measured:
            parts: list[tuple[int, int]] = []

            def note(part: Attribute) -> str:
                parts.append(self._measure(part))
                return ""

            length = len(attribute.spell(note)) + sum(length for length, _ in parts)
            self._measured[attribute] = length, max((depth + 1 for _, depth in parts), default=0)
        return self._measured[attribute]
