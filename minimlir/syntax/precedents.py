"""Remembers ops by their line, since most lines repeat an earlier one with other names.

A line is remembered only after its grammar has read it. Whatever might turn out otherwise the next
time, such as a value of another type or one not yet defined, goes to the grammar again.
"""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any, NamedTuple

from minimlir.ir import Op, Type
from minimlir.ir.location import Position

from .formats import Format
from .grammar import Lexeme
from .reader import Reader, Use
from .scanner import SUFFIX
from .scopes import Scopes

_NAME = re.compile(rf"(%{SUFFIX}(?:#\d+)?|\^{SUFFIX}|@[A-Za-z_][\w$.]*)", re.ASCII)
_LONGEST_LINE = 1_000  # Or a file with no line breaks would take quadratic time.
_MOST_PRECEDENTS = 4_096


class Head(NamedTuple):
    """An op up to its first region, as its grammar has matched it."""

    kind: type[Op]
    format: Format
    tree: Any


class _WholeOp(NamedTuple):
    op: Op
    operands: list[tuple[int, Type]]
    """For each: which of the line's names it has, and its type."""
    result_types: list[Type]


class _Opening(NamedTuple):
    """For an op that cannot simply be copied: one with regions, successors or symbols."""

    head: Head
    tokens: list[Lexeme]
    """The leaves of the tree that hold the line's names."""
    sigils: list[str]
    """Those of the names, which tell values, blocks and symbols apart."""
    rest: int
    """The length of the line after the head."""


class Precedents:
    def __init__(self, reader: Reader, scopes: Scopes) -> None:
        self._reader, self._scopes = reader, scopes
        self._known: dict[Hashable, _WholeOp | _Opening] = {}

    def recall(self, dialect: str, start: int) -> Op | Head | None:
        """Read the op at `start`, or its head, if its line has a precedent."""
        reader = self._reader
        end = reader.data.find("\n", start, start + _LONGEST_LINE)
        line = reader.data[start:end].rstrip(" \t\r") if 0 < end <= reader.limit else ""
        self._end = start + len(line)
        self._parts = parts = _NAME.split(line)
        self._names = names = parts[1::2]
        reader.seek(self._end)
        # An op ends at the first token that its grammar refuses, so that token counts too. So
        # does which names are equal: an affine subscript has one operand for each distinct name.
        following = reader.is_at_results() or reader.text
        self._key = dialect, following, *parts[::2], *map(names.index, names)
        precedent = self._known.get(self._key)
        if type(precedent) is _WholeOp and (op := self._copy(precedent, start)):
            return op
        if type(precedent) is _Opening and precedent.sigils == [name[0] for name in names]:
            return self._rename(precedent, start)
        reader.used.clear()
        return None

    def _copy(self, precedent: _WholeOp, start: int) -> Op | None:
        model, wanted, result_types = precedent
        operands = []
        for place, type in wanted:
            value = self._scopes.find(self._names[place])
            if value is None or value.type is not type:
                return None
            operands.append(value)
        op = object.__new__(model.__class__)
        op.assemble(operands, result_types, model.props.copy(), model.segments)
        op.attrs, op.loc = model.attrs, Position(self._reader.source, start)
        return op

    def _rename(self, precedent: _Opening, offset: int) -> Head:
        for token, gap, name in zip(precedent.tokens, self._parts[::2], self._names, strict=False):
            offset += len(gap)
            token.value = name[1:] if token.type == "SYMBOL" else Use(name, offset)
            offset += len(name)
        self._reader.seek(self._end - precedent.rest)
        return precedent.head

    def record_head(self, head: Head) -> None:
        """Take the head that `recall` has just missed."""
        tokens, rest = self._reader.used, self._end - self._reader.previous_end
        # There are too few tokens if what looks like a name is part of a string or an attribute.
        # A quoted symbol is a token that does not look like one, and would make up the number.
        if rest >= 0 and len(tokens) == len(self._names) and '@"' not in "".join(self._parts):
            self._keep(_Opening(head, tokens.copy(), [name[0] for name in self._names], rest))

    def record_op(self, op: Op) -> None:
        """Take the whole op, once it is built."""
        names = self._names
        is_plain = not (op.regions or op.successors) and isinstance(op.loc, Position)
        is_whole_line = self._key in self._known and self._reader.previous_end == self._end
        # A value may go by another name than its own, as in `%x#0`.
        if is_plain and is_whole_line and set(names) == {value.name for value in op.operands}:
            operands = [(names.index(value.name), value.type) for value in op.operands]
            self._keep(_WholeOp(op, operands, op.result_types))

    def _keep(self, precedent: _WholeOp | _Opening) -> None:
        if len(self._known) >= _MOST_PRECEDENTS:
            self._known.clear()
        self._known[self._key] = precedent
