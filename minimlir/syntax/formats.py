"""Turns an op's `syntax` into a grammar, a reader and a writer.

`syntax` is a string in the style of MLIR's assembly formats, or a tuple of such strings and
`Piece` objects. The string is made of:

    `to`  `[`           a keyword or a punctuation mark; `` removes a space and ` ` adds one
    $name               a field: its values, property, regions or successors
    type($name)         the types of an operand or result field
    operands            all the operands; also type(operands) and type(results)
    functional-type     `(operand types) -> result types`, of all the fields, or of those in
                        functional-type(operands, $name)
    qualified(part)     the part itself, since types and attributes always have their prefix
    bare($name)         a region whose entry arguments are named elsewhere in the syntax
    attr-dict           the other attributes; also attr-dict-with-keyword
    ( ... )?            an optional group, written if the piece marked with ^ is present
    ( ... ):( ... )?    the same, with an alternative
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

from minimlir.ir import Op, fields
from minimlir.ir.kinds import KEYWORD_BOOL, PRESENCE

from . import pieces
from .draft import Draft
from .grammar import Grammar, Lexeme, plain
from .pieces import Piece

if TYPE_CHECKING:
    from .printer import Printer

_WORD = re.compile(
    r"`[^`]*`|[\w-]+\(\s*\$?\w+\s*(?:,\s*\$?\w+\s*)?\)(?!\?)|\$\w+|[a-z-]+|\)\s*:\s*\(|\)\?|\S"
)
_QUALIFIED = re.compile(r"\bqualified\(\s*(\$\w+|type\(\s*\$?\w+\s*\))\s*\)")
_MOST_INLINE_OPTIONS = 3
"""An `[x]` in an op's own rule takes no parsing step where x is absent, but doubles the rule."""
Element = str | Piece  # A string is a literal.


class Run:
    """A sequence of elements, with the spaces between them settled."""

    def __init__(self, elements: Sequence[Element], spacing: _Spacing) -> None:
        self.elements = elements
        self.pieces = [element for element in elements if isinstance(element, Piece)]
        self.script: list[tuple[str, Piece | None]] = []
        """Fixed text and the piece that follows it."""
        text = ""
        for element in elements:
            text += spacing.before(element)
            if isinstance(element, Piece):
                self.script.append((text, element))
                text = ""
        self.script += [(text, None)] if text else []

    def rule(self, name: str, rules: dict[str, None]) -> str:
        """Add this run's rule, and those that it needs, to `rules`."""
        symbols = []
        inline = [*filter(_is_marked_option, self.pieces)][-_MOST_INLINE_OPTIONS:]
        for number, element in enumerate(self.elements):
            own = f"{name}_{number}"
            if isinstance(element, str):
                symbols += [json.dumps(element)] if element.strip() else []
            elif isinstance(element, Group) and element in inline:
                symbols.append(element.choices(own, rules))
            elif isinstance(element, Group):
                rules[f"_{own}: {element.choices(own, rules)}"] = None
                symbols.append(f"_{own}")
            elif element in inline:
                symbols.append("[DICT]")
            elif element.grammar.isalpha() and element.grammar.isupper():
                symbols.append(element.grammar)
            else:
                rules[f"{own}: {element.grammar}"] = None
                rules.update(dict.fromkeys(map(str.strip, element.rules.splitlines())))
                symbols.append(own)
        rules[f"{name}: {' '.join(symbols)}"] = None
        return name

    def read(self, draft: Draft, tree: Any) -> None:
        for piece, item in zip(self.pieces, tree.children):  # noqa: B905 (`strict` is slow)
            if type(item) is Lexeme:
                piece.read(draft, item.value)
            elif item is None:
                continue  # An absent option.
            elif type(piece) is Group:
                piece.runs[item.data.endswith("_other")].read(draft, item)
            else:
                piece.read(draft, *map(plain, item.children))

    def write(self, op: Op, printer: Printer) -> str:
        text = ""
        for fixed, piece in self.script:
            text += fixed + piece.write(op, printer) if piece else fixed
        return text


class Group(Piece):
    spaced = False

    def __init__(self, anchor: Piece, taken: list[Element], other: list[Element]) -> None:
        self.anchor, self.branches = anchor, (taken, other)
        self.runs: list[Run] = []

    def choices(self, name: str, rules: dict[str, None]) -> str:
        taken, other = self.runs
        first = taken.rule(f"{name}_taken", rules)
        return f"{first} | {other.rule(f'{name}_other', rules)}" if other.elements else f"[{first}]"

    def write(self, op: Op, printer: Printer) -> str:
        run = self.runs[not self.anchor.is_present(op)]
        return run.write(op, printer) if run.script else ""


def _is_marked_option(piece: Piece) -> bool:
    """Whether it may be absent, and starts with what no piece after it can start with."""
    if not isinstance(piece, Group):
        return type(piece) is pieces.AttrDict and piece.grammar == "DICT?"
    (first, *_), other = piece.branches
    return isinstance(first, str) and first.isidentifier() and not other


class _Spacing:
    """MLIR's rules for where a format prints spaces."""

    def __init__(self) -> None:
        self.wants_space, self.after_punctuation = True, False

    def before(self, element: Element) -> str:
        """The text up to a piece, or up to the end of a literal."""
        if isinstance(element, Group):
            element.runs = [Run(element.branches[0], self), Run(element.branches[1], _Spacing())]
            return ""
        if isinstance(element, Piece):
            space = element.spaced and (self.wants_space or not self.after_punctuation)
            self.wants_space, self.after_punctuation = True, False
            return " " * space
        if not element.strip():
            self.wants_space, self.after_punctuation = False, True
            return element
        tight = ">)}]," if self.after_punctuation else "<>(){}[],"
        space = self.wants_space and (len(element) > 1 or element not in tight)
        self.wants_space = element not in ("<", "(", "{", "[")
        self.after_punctuation = not (element[0].isalpha() or element[0] == "_")
        return " " * space + element


class Format:
    """The `head` runs up to the first region, which needs what it says; `tail` is the rest."""

    def __init__(self, kind: type[Op], syntax: str | Sequence[Element]) -> None:
        self.kind = kind
        parts = [syntax] if isinstance(syntax, str) else syntax
        self._words = [w for p in parts for w in (_words(p) if isinstance(p, str) else [p])]
        elements, _ = self._elements()
        self.pieces = everything = list(_all_pieces(elements))
        spelled = {name for piece in everything for name in piece.props}
        for piece in everything:
            if isinstance(piece, pieces.AttrDict):
                props = kind.declaration.props
                piece.unspelled = {key: p for key, p in props.items() if p.name not in spelled}
        has_region = [
            any("REGION" in p.grammar + p.rules for p in _all_pieces([e])) for e in elements
        ]
        cut = has_region.index(True) if any(has_region) else len(elements)
        spacing = _Spacing()
        self.head, self.tail = Run(elements[:cut], spacing), Run(elements[cut:], spacing)
        rules: dict[str, None] = {}
        starts = self.head.rule("head", rules), self.tail.rule("tail", rules)
        self.grammar = Grammar("\n".join(filter(None, rules)), starts)

    def _elements(self) -> tuple[list[Element], Piece | None]:
        """Take words up to the end of a group, and give its anchor too."""
        elements: list[Element] = []
        anchor = None
        while self._words and not str(self._words[0]).startswith(")"):
            word = self._words.pop(0)
            is_anchor = self._words[:1] == ["^"]
            if word == "(":
                elements.append(self._group())
            elif isinstance(word, Piece):
                elements.append(copy(word))  # Subclasses share their `syntax`.
            elif word.startswith("`"):
                elements.append(word[1:-1])
            else:
                elements.append(self._piece(word, opens_group=is_anchor and not elements))
            if is_anchor and isinstance(marked := elements[-1], Piece):
                anchor = marked
                del self._words[0]
        return elements, anchor

    def _group(self) -> Group:
        taken, anchor = self._elements()
        other: list[Element] = []
        if self._words.pop(0) != ")?":
            other, _ = self._elements()
            del self._words[0]
        if anchor is None:
            raise TypeError(f"an optional group in the syntax of {self.kind.name} has no ^")
        return Group(anchor, taken, other)

    def _piece(self, word: str, opens_group: bool) -> Piece:
        declared = self.kind.declaration
        if word.startswith("attr-dict"):
            return pieces.AttrDict(keyword=word.endswith("keyword"))
        match re.findall(r"[$\w-]+", word):
            case ["functional-type"]:
                return pieces.Signature(declared.operands, declared.results)
            case ["functional-type", inputs, outputs]:
                return pieces.Signature(self._typed(inputs), self._typed(outputs))
            case ["operands"] if not declared.has_segments:
                return pieces.Flattened(declared.operands, "VALUE", opens_group)
            case ["type", "operands" | "results" as group] if (
                group == "results" or not declared.has_segments
            ):
                return pieces.Flattened(self._typed(group), "TYPE", opens_group)
        directive, _, name = "".join(word.split()).rstrip(")").partition("$")
        match declared.fields.get(name), directive:
            case fields.Typed() as typed, "type(":
                return pieces.Types(typed, opens_group)
            case fields.OperandField() as operand, "":
                return pieces.Operands(operand, opens_group)
            case fields.PropField() as prop, "":
                is_keyword = prop.kind in (PRESENCE, KEYWORD_BOOL)
                return pieces.Presence(prop) if is_keyword else pieces.Property(prop)
            case fields.RegionField() as region, "" | "bare(":
                return pieces.Regions(region, shows_arguments=not directive)
            case fields.SuccessorField() as successor, "":
                return pieces.Successors(successor)
        raise TypeError(f"'{word}' means nothing in the syntax of {self.kind.name}")

    def _typed(self, name: str) -> Sequence[fields.Typed]:
        declared = self.kind.declaration
        if name in ("operands", "results"):
            return declared.operands if name == "operands" else declared.results
        if not isinstance(field := declared.fields.get(name.removeprefix("$")), fields.Typed):
            raise TypeError(f"'{name}' is no operand or result in the syntax of {self.kind.name}")
        return [field]


def _words(text: str) -> list[str]:
    return _WORD.findall(_QUALIFIED.sub(r"\1", text))


def _all_pieces(elements: Sequence[Element]) -> Iterator[Piece]:
    for element in elements:
        if isinstance(element, Group):
            yield from _all_pieces([*element.branches[0], *element.branches[1]])
        elif isinstance(element, Piece):
            yield element


_FORMATS: dict[type[Op], Format] = {}


def format_of(kind: type[Op]) -> Format | None:
    if kind not in _FORMATS and kind.syntax is not None:
        _FORMATS[kind] = Format(kind, kind.syntax)
    return _FORMATS.get(kind)
