"""Where each name is defined and used. It reads only tokens, so half-typed text does no harm."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import ChainMap
from dataclasses import dataclass, field

from minimlir.ir import Op
from minimlir.ir.location import Source
from minimlir.ir.registry import OPS
from minimlir.ir.traits import SYMBOL
from minimlir.syntax import scanner

_RESULTS = re.compile(r'%[\w$.:-]+(?:\s*,\s*%[\w$.:-]+)*\s*=(?=\s*("|\w+\.)|)')
_LABEL = re.compile(r"\^[\w$.-]+\s*(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))?\s*:")
_ASSIGNED = re.compile(r"[%#!][\w$.-]+\s*=")
_INDENT = re.compile(r"(?<![^\n])[ \t]*")
_NAMES = scanner.VALUE, scanner.BLOCK, scanner.SYMBOL, scanner.HASH, scanner.BANG


@dataclass(eq=False)
class Mention:
    """A name with its sigil, or an op's name, at one place in the text."""

    text: str
    start: int
    definition: Mention | None = None
    op: Mention | None = None
    """The name of the op that defines it."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass
class _Scope:
    """The text between two braces."""

    names: ChainMap[str, Mention]
    header: dict[str, Mention] = field(default_factory=dict)
    """What the current op names for its regions, such as a loop's index."""
    has_body: bool = False
    parentheses: int = 0
    op: Mention | None = None


def op_named(word: str) -> type[Op] | None:
    """The dialect may be left off in a function, and at the top of a file."""
    return next(filter(None, (OPS.get(each + word) for each in ("", "func.", "builtin."))), None)


class Names:
    def __init__(self, source: Source, spans: list[tuple[int, int]]) -> None:
        self.mentions: list[Mention] = []
        self._line_starts = {match.end() for match in _INDENT.finditer(source.text)}
        for span in spans:
            self._read(scanner.Scanner(source, *span))

    def at(self, offset: int) -> Mention | None:
        number = bisect_right(self.mentions, offset, key=lambda each: each.start)
        return (
            self.mentions[number - 1]
            if number and offset <= self.mentions[number - 1].end
            else None
        )

    def of(self, definition: Mention) -> list[Mention]:
        return [each for each in self.mentions if each.definition is definition]

    def _read(self, s: scanner.Scanner) -> None:
        scopes, unresolved = [_Scope(ChainMap())], list[tuple[Mention, _Scope]]()
        results, defining_until = list[Mention](), -1
        while s.kind != scanner.END:
            scope, text = scopes[-1], s.text
            if s.kind in _NAMES:
                name = text.partition("#")[0] if s.kind == scanner.VALUE else text
                self.mentions.append(mention := Mention(name, s.start))
                if s.start >= defining_until:
                    results, defining_until = [], self._end_of_definitions(s, scope) or -1
                if s.start < defining_until:
                    scope.names[name] = mention.definition = mention
                    results.append(mention)
                elif not _resolve(s, mention, scope):
                    unresolved.append((mention, scope))
            elif text == "{":
                scopes.append(_Scope(scope.names.new_child({**scope.header})))
                scope.has_body = True
            elif text == "}" and scopes[1:]:
                scopes.pop()
            elif text in ("(", ")"):
                scope.parentheses = max(0, scope.parentheses + (1 if text == "(" else -1))
            elif self._starts_op(s, scope, is_after_results=s.previous_end == defining_until):
                self.mentions.append(op := Mention(text, s.start))
                if not scope.has_body:  # So what looked like arguments were early uses.
                    unresolved += ((each, scope) for each in scope.header.values())
                scope.op, scope.header, scope.parentheses, scope.has_body = op, {}, 0, False
                is_named = s.previous_end == defining_until and results[0].text.startswith("%")
                for each in results if is_named else ():
                    each.op = op
            s.advance()
        for mention, scope in unresolved:  # A use may come before its definition.
            mention.definition = scope.names.get(mention.text, mention.definition)

    def _end_of_definitions(self, s: scanner.Scanner, scope: _Scope) -> int:
        """Of the results, the block's label or the alias that starts here; 0 if none does."""
        is_first = s.start in self._line_starts
        if s.kind == scanner.VALUE:
            match = s.match(_RESULTS)
            return (
                match.end() if match and (match[1] or (is_first and not scope.parentheses)) else 0
            )
        match = s.match(_LABEL if s.kind == scanner.BLOCK else _ASSIGNED)
        return match.end() if match and (is_first or s.kind == scanner.BLOCK) else 0

    def _starts_op(self, s: scanner.Scanner, scope: _Scope, is_after_results: bool) -> bool:
        if s.kind not in (scanner.WORD, scanner.STRING):
            return False
        word = s.text.strip('"')
        is_first = is_after_results or s.start in self._line_starts
        return word in OPS or (
            is_first and not scope.parentheses and bool(op_named(word) or "." in word)
        )


def _resolve(s: scanner.Scanner, mention: Mention, scope: _Scope) -> bool:
    """For a name inside an op. Tells whether its definition is known by now."""
    name = mention.text
    if s.kind == scanner.VALUE:
        mention.definition = scope.header.get(name) or scope.names.get(name)
        if s.match(_ASSIGNED) or (scope.parentheses and not mention.definition):
            scope.header[name] = mention.definition = mention
    elif s.kind == scanner.SYMBOL and scope.op and scope.op.definition is None:
        kind = op_named(scope.op.text)
        if kind and (kind.traits & SYMBOL or "sym_name" in kind.declaration.props):
            scope.names[name] = mention.definition = mention
            mention.op, scope.op = scope.op, None
    return mention.definition is not None
