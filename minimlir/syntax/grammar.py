"""Small LALR grammars, built by lark on first use and cached on disk.

Each op format, and each family of types or attributes, has a grammar of its own. So formats
cannot conflict with one another, and a run pays only for the ops that it meets.
"""

from __future__ import annotations

import io
import re
import sys
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import lark
from lark.parsers.lalr_parser_state import ParseConf, ParserState

from minimlir import cache as disk

_RULE = re.compile(r"^!?(\w+)(?:\{\w+\})?:.*", re.MULTILINE)


class Lexeme:
    """A token as lark's parser needs it. A `lark.Token` could hold only text."""

    __slots__ = ("type", "value")

    def __init__(self, type: str, value: Any) -> None:
        self.type = type
        self.value = value


class Node(list[Any]):
    """What a rule matched: terminals' values, a `Node` for each rule, None for each empty `[x]`."""

    rule: str

    @property
    def depth(self) -> int:
        """How many levels of nodes it holds. A builder that recurses must mind this."""
        level, depth = [self], 0
        while level := [child for node in level for child in node if isinstance(child, Node)]:
            depth += 1
        return depth


def plain(item: Any) -> Any:
    """A piece of lark's tree, as values and nodes."""
    if type(item) is Lexeme:
        return item.value
    if item is None:
        return None
    root = Node()
    pending = [(root, item)]
    for node, tree in pending:
        node.rule = tree.data
        for child in tree.children:
            if type(child) is Lexeme:
                node.append(child.value)
            elif child is None:
                node.append(None)
            else:
                node.append(inner := Node())
                pending.append((inner, child))
    return root


@cache
def grammar_file(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


class Grammar:
    def __init__(self, text: str, starts: tuple[str, ...] = ("start",)) -> None:
        self.text, self.starts = text, starts

    @cached_property
    def parser(self) -> lark.Lark:
        return _build(self.text, self.starts)

    @cached_property
    def _tables(self) -> dict[str, ParseConf[Any]]:
        begin = self.parser.parse_interactive
        return {start: begin(start=start).parser_state.parse_conf for start in self.starts}

    def begin(self, start: str = "start") -> ParserState[Any]:
        """A parser that waits for its first token. It has no lexer: `Reader.feed` is that."""
        return ParserState(self._tables[start], None)  # type: ignore[arg-type]

    @cached_property
    def literals(self) -> dict[str, Lexeme]:
        """The token for each keyword and punctuation mark."""
        return {t.pattern.value: Lexeme(t.name, t.pattern.value) for t in self.parser.terminals}


def _with_common_rules(text: str) -> str:
    """Only those that it needs, since lark takes as long over a rule that is never used."""
    common = grammar_file("common.lark") + "_variable: VALUE\n" * ("_variable:" not in text)
    rules = {match[1]: match[0] for match in _RULE.finditer(common)}
    lines = [text, *re.findall("%declare.*", common)]
    for line in lines:
        lines += [rules.pop(word) for word in re.findall(r"\w+", line) if word in rules]
    return "\n".join(lines)


@cache
def _build(text: str, starts: tuple[str, ...]) -> lark.Lark:
    key = f"{lark.__version__} {sys.version} {starts} {text} {grammar_file('common.lark')}".encode()
    if saved := disk.load("grammars", key):
        return lark.Lark.load(io.BytesIO(saved))
    parser = lark.Lark(_with_common_rules(text), parser="lalr", lexer="basic", start=list(starts))
    parser.save(buffer := io.BytesIO())
    disk.store("grammars", key, buffer.getvalue())
    return parser
