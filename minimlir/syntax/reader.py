"""Feeds a grammar the tokens that it accepts, until it accepts no more.

MLIR's ops have no terminator, so that is also how an op ends. A type or an attribute reaches the
grammar as one token, read by a grammar of its own.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from lark import UnexpectedToken
from lark.parsers.lalr_parser_state import ParserState

from minimlir.ir import Attribute, Invalid, Region, Type, limits
from minimlir.ir.arguments import a, refusal
from minimlir.ir.attributes import UNIT, DistinctAttr, OpaqueAttr
from minimlir.ir.diagnostics import LocatedError, suggestion
from minimlir.ir.location import LocationAttr, Source
from minimlir.ir.registry import PLUGIN_ATTRIBUTES, load_dialect
from minimlir.ir.strings import unquote
from minimlir.ir.types import HOLE, OpaqueType
from minimlir.ir.upstream import unsupported

from . import attributes, locations, scanner, types
from .elements import LACKS_POINT, ElementsLiteral, needs_point
from .grammar import Grammar, Lexeme, plain
from .scanner import STRING_PATTERN, Scanner

_END = Lexeme("$END", "")
_DICTIONARY = Grammar('start: "{" _list{entry}? "}"\nentry: (WORD | STRING) ["=" ATTRIBUTE]')
_ANGLES = r"<(?:[^<>\n-]++|->?|<(?:[^<>\n-]++|->?|<[^<>\n]*+>)*+>)*+>"
_ONE_TYPE = rf"!?[\w$.-]++(?:{_ANGLES})?+"
# These only guess how far a phrase runs. A guess is remembered once a real parse has agreed.
_LIKELY_TYPE = re.compile(rf"{_ONE_TYPE}|\([^()\n]*+\) -> (?:{_ONE_TYPE}|\([^()\n]*+\))")
_LIKELY_ATTRIBUTE = re.compile(rf"[\w.+-]++ : {_ONE_TYPE}|(?:affine_map|array|strided){_ANGLES}")
_NEXT_RESULTS = re.compile(r"%[\w$.-]++(?::\d++)?+(?:, *+%[\w$.-]++(?::\d++)?+)*+ *+=")
_SHAPE = re.compile(r"(?:(?:\d+|[?*]|\[\s*\d+\s*\])\s*x\s*)++")
_ELEMENTS = re.compile(rf'<((?:[^">/]++|{STRING_PATTERN}|//[^\n]*+)*+)>')
_BRACKET = re.compile(rf"->|{STRING_PATTERN}|[][(){{}}<>]")
_MENTION = re.compile(
    rf"{STRING_PATTERN}|//[^\n]*|([#!][\w$-]++(?![.<]))"
    r"|(?<![\w$.@#!])(?:distinct\s*\[|dense_resource\s*<|loc\s*\()"
)
_CLOSERS = dict(zip("[({<", "])}>", strict=True))
_SIMPLE_BODY = re.compile(r"[A-Za-z][\w.]*(<.*>)?", re.DOTALL | re.ASCII)
_WITHOUT_SYMBOLS = ("affine", "builtin", "cf", "func", "math", "memref", "scf")
_WITH_TYPED_ATTRIBUTES = ("complex", "ml_program")
_DESCRIPTIONS = {
    "VALUE": "a value such as %x",
    "BLOCK": "a block such as ^bb1",
    "SYMBOL": "a symbol such as @name",
    "WORD": "a name",
    "DATA": "a string",
    "INTEGER": "an integer",
    "ATTRIBUTE": "an attribute",
    "DICT": "'{'",
    "REGION": "'{'",
    "LOCATION": "'loc'",
    "ELEMENTS": "'<'",
}


class Use(NamedTuple):
    """A token as it is written, such as a value's name, and where it stands."""

    name: str
    offset: int


class Reader(Scanner):
    def __init__(self, source: Source, start: int, limit: int, allow_unregistered: bool) -> None:
        super().__init__(source, start, limit)
        self.allow_unregistered = allow_unregistered
        self.aliases: dict[str, Attribute] = {}
        self.known_types: dict[str, Type] = {}
        self.known_attributes: dict[str, Attribute] = {}
        self.distinct: dict[int, Attribute] = {}
        self.depth = 0

    def feed(self, parser: ParserState[Any], grammar: Grammar) -> Any:
        """The finished tree; or an empty `Region`, to be filled before feeding goes on."""
        literals, actions, states = grammar.literals, parser.parse_conf.states, parser.state_stack
        push: Callable[[Any, bool], Any] = parser.feed_token
        while True:
            accepted, start = actions[states[-1]], self.start
            token = literals.get(self.text)
            if token is not None and token.type in accepted:
                self.advance()
            elif "VALUE" in accepted and "$END" in accepted and self.is_at_results():
                token = _END  # Not an optional operand of this op, but the start of the next.
            else:
                for terminal, read in _TERMINALS[self.kind]:
                    if terminal in accepted and (value := read(self)) is not None:
                        token = Lexeme(terminal, value)
                        break
                else:
                    token = _END
            try:
                tree = push(token, token is _END)
            except UnexpectedToken:
                if token is _END:
                    raise self._stuck(accepted, grammar) from None
                self.seek(start)  # LALR lookaheads are approximate; the state is now exact.
                continue
            if token is _END:
                return tree
            if token.type == "REGION":
                return token.value

    def is_at_results(self) -> bool:
        return self.kind == scanner.VALUE and self.match(_NEXT_RESULTS) is not None

    def _stuck(self, accepted: Any, grammar: Grammar) -> LocatedError:
        spelled = {token.type: f"'{text}'" for text, token in grammar.literals.items()}
        names = [name for name in accepted if name.isupper() and name != "$END"]
        wanted = sorted({spelled.get(n) or _DESCRIPTIONS.get(n, f"a {n.lower()}") for n in names})
        return self.unexpected(" or ".join(wanted))

    def phrase(self, grammar: Grammar, build: Callable[[Any], Any]) -> Any:
        """Read as much as `grammar` matches, and build a value from it."""
        return self._nested(lambda: build(plain(self.feed(grammar.begin(), grammar))), self.start)

    def _nested(self, read: Callable[[], Any], start: int) -> Any:
        self.depth += 1
        try:
            limits.within(self.depth, limits.NESTING, "the nesting of types and attributes")
            return read()
        except Invalid as fault:
            raise self.error(str(fault), start) from None
        finally:
            self.depth -= 1

    def _remembered(self, guess: re.Pattern[str], known: dict[str, Any], read: Any) -> Any:
        match = self.match(guess)
        if match is None:
            return read()
        if (value := known.get(match[0])) is not None:
            self.seek(match.end())
            return value
        value = read()
        if self.previous_end == match.end():
            known[match[0]] = value
        return value

    def type(self) -> Type | None:
        found: Type | None = self.known_types.get(self.text)
        if found is None or self.kind != scanner.WORD:  # A word such as `f32` is a whole type.
            found = self._remembered(_LIKELY_TYPE, self.known_types, self._new_type)
        else:
            self.advance()
        return found

    def _new_type(self) -> Any:
        if self.kind == scanner.BANG:
            return self._dialect_symbol()
        if self.text in types.STARTS:
            return self.phrase(types.GRAMMAR, types.build)
        try:
            found = types.named(self.text)
        except Invalid as fault:
            raise self.error(str(fault)) from None
        if found:
            self.advance()
        return found

    def attribute(self) -> Any:
        if self.kind == scanner.HASH:
            return self._dialect_symbol()
        if self.kind in (scanner.WORD, scanner.PUNCTUATION) and self.text not in attributes.STARTS:
            return self.type()
        return self._remembered(_LIKELY_ATTRIBUTE, self.known_attributes, self._new_attribute)

    def _new_attribute(self) -> Any:
        start, found = self.start, self.phrase(attributes.GRAMMAR, attributes.build)
        if isinstance(found, DistinctAttr):
            first = self.distinct.setdefault(found.number, found.wrapped)
            if first is not found.wrapped:
                raise self.error(f"distinct[{found.number}] already stands for {first}", start)
        return found

    def _dialect_symbol(self) -> Any:
        """`!alias`, `!dialect.type<...>` or `!dialect<...>`, and the same with `#`."""
        start, sigil, name = self.start, self.text[0], self.text[1:]
        has_body = self.data.startswith("<", self.end, self.limit)
        if "." not in name and not has_body:
            if self.text not in self.aliases:
                raise self.error(f"the alias {self.text} is not defined")
            alias = self.aliases[self.text]
            self.advance()
            return alias
        dialect, dot, _ = name.partition(".")
        if not (is_known := load_dialect(dialect)) and not self.allow_unregistered:
            raise self.error(unsupported(f"{sigil}{name}", dialect))
        if dialect in _WITHOUT_SYMBOLS:
            raise self.error(f"the {dialect} dialect has no {sigil}{name}")
        if sigil == "!" and dot and dialect in types.DIALECT_TYPES:
            self.seek(start + len(dialect) + 2)
            return self.phrase(*types.DIALECT_TYPES[dialect])
        if sigil == "#" and name in attributes.DIALECT_ATTRIBUTES:
            self.seek(start + len(dialect) + 2)
            return self.phrase(*attributes.DIALECT_ATTRIBUTES[name])
        if declared := [key for key in PLUGIN_ATTRIBUTES if key.startswith(f"{dialect}.", 1)]:
            return self._declared(declared)
        end = self.balanced_end(self.end) if has_body else self.end
        text, mentions = self._opaque_text(start + 1, end, is_known)
        if not dot and _SIMPLE_BODY.fullmatch(body := text[len(name) + 1 : -1]):
            text = f"{name}.{body}"
        self.seek(end)
        if sigil == "!":
            return OpaqueType(text, mentions)
        if self.text != ":" or (is_known and dialect not in _WITH_TYPED_ATTRIBUTES):
            return OpaqueAttr(text, None, mentions)
        self.advance()
        return OpaqueAttr(text, self.require(self.type(), "a type"), mentions)

    def _opaque_text(self, at: int, end: int, is_known: bool) -> tuple[str, tuple[Attribute, ...]]:
        """The text, with a hole for each attribute that the printer must name, and those."""
        texts, mentions = [], []
        for match in _MENTION.finditer(self.data, at, end):
            is_undefined = match[1] and match[1] not in self.aliases
            if match.start() < at or match[0][0] in '"/' or (is_undefined and not is_known):
                continue
            self.seek(match.start())
            try:
                mentions.append(self.attribute())
            except LocatedError:
                if is_known:
                    raise
                break  # An unknown dialect may mean something else by it.
            texts.append(self.data[at : match.start()])
            at = self.previous_end
        texts.append(self.data[at:end])
        return HOLE.join(text.replace(HOLE, " ") for text in texts), tuple(mentions)

    def _declared(self, known: list[str]) -> Any:
        """A plug-in's `!poly.poly<10>`, which may also be written `!poly<poly<10>>`."""
        start, name = self.start, self.take()
        if is_wrapped := "." not in name:
            self.expect("<")
            name += f".{self.take()}"
        if name not in known:
            noun = "type" if name[0] == "!" else "attribute"
            raise self.error(f"unknown {noun} '{name}'{suggestion(name, known)}", start)
        found = self._nested(partial(PLUGIN_ATTRIBUTES[name]._read, self), start)
        if is_wrapped:
            self.expect(">")
        return found

    def balanced_end(self, start: int) -> int:
        """The offset just past the bracket that closes the one at `start`."""
        closers: list[str] = []
        for match in _BRACKET.finditer(self.data, start, self.limit):
            if match[0] in _CLOSERS:
                closers.append(_CLOSERS[match[0]])
            elif len(match[0]) == 1 and closers.pop() != match[0]:
                raise self.error(f"unbalanced '{match[0]}'", match.start())
            elif not closers:
                return match.end()
        raise self.error(f"this '{self.data[start]}' is never closed", start)

    def require(self, found: Any, wanted: str) -> Any:
        if found is None:
            raise self.unexpected(wanted)
        return found

    def dictionary(self) -> Any:
        return self.phrase(_DICTIONARY, _entries) if self.text == "{" else None

    def location(self) -> LocationAttr | None:
        if self.text != "loc":
            return None
        found: LocationAttr = self.phrase(locations.GRAMMAR, locations.build)
        return found

    def take(self) -> str:
        text = self.text
        self.advance()
        return text

    def use(self, end: int = 0) -> Use:
        """Takes this token, and with `end` all that follows it up to there."""
        use = tuple.__new__(Use, (self.text, self.start))  # Twice as fast as `Use(...)`.
        self.end = end or self.end
        self.advance()
        return use

    def string(self) -> str:
        return unquote(self.take())

    def symbol(self) -> str:
        name = self.take()[1:]
        return unquote(name) if name.startswith('"') else name

    def number(self) -> str | None:
        """The literal's text, with its sign."""
        if self.kind != scanner.NUMBER and self.text != "-":
            return None
        sign = self.take() if self.text == "-" else ""
        if self.kind != scanner.NUMBER:
            raise self.unexpected("a number")
        limits.within(len(self.text), limits.LITERAL_LENGTH, "the length of a number")
        if match := self.match(LACKS_POINT):
            raise self.error(needs_point(match))
        return sign + self.take()

    def integer(self) -> int | None:
        start = self.start
        if (literal := self.number()) is None:
            return None
        if "." in literal:
            raise self.error(f"expected an integer, but found {literal}", start)
        return int(literal, 16 if "x" in literal else 10)

    def shape(self) -> str | None:
        if not (match := self.match(_SHAPE)):
            return None
        self.seek(match.end())
        return match[0]

    def elements(self) -> ElementsLiteral | None:
        if not (match := self.match(_ELEMENTS)):
            return None
        self.seek(match.end())
        return ElementsLiteral(match[1], self.source.decoded.get(match[1]))

    def region(self) -> Region | None:
        if self.text != "{":
            return None
        self.advance()
        return Region()


def read_alone(kind: type[Attribute], text: str) -> Any:
    """The type or attribute that is the whole of `text`."""
    if not isinstance(text, str):
        raise refusal("what is parsed", "a str", text)
    reader, wanted = Reader(Source(text), 0, len(text), False), a(kind.__name__)
    found = reader.require(reader.attribute() if reader.text else None, wanted)
    if reader.kind != scanner.END:
        raise reader.unexpected("nothing more")
    if not isinstance(found, kind):
        raise reader.error(f"expected {wanted}, but found {found}", 0)
    return found


def _entries(node: list[tuple[str, Attribute | None]]) -> dict[str, Attribute]:
    entries: dict[str, Attribute] = {}
    for name, value in node:
        if name in entries or not name:
            raise Invalid(f"the key '{name}' is {'repeated' if name else 'empty'} in a dictionary")
        entries[name] = value or UNIT
    return entries


_TYPE, _ATTRIBUTE = ("TYPE", Reader.type), ("ATTRIBUTE", Reader.attribute)
_NUMBERS = ("SHAPE", Reader.shape), ("INTEGER", Reader.integer), ("NUMBER", Reader.number)
# What each raw token can begin, in the order tried. A reader gives None if it does not apply.
_TERMINALS: dict[int, tuple[tuple[str, Callable[[Reader], Any]], ...]] = {
    scanner.VALUE: (("VALUE", Reader.use),),
    scanner.BLOCK: (("BLOCK", Reader.use),),
    scanner.WORD: (
        _TYPE,
        ("LOCATION", lambda reader: reader.location()),
        _ATTRIBUTE,
        ("WORD", Reader.take),
        ("DATA", Reader.use),
    ),
    scanner.NUMBER: (*_NUMBERS, _ATTRIBUTE),
    scanner.STRING: (("STRING", Reader.string), _ATTRIBUTE, ("DATA", Reader.use)),
    scanner.SYMBOL: (("SYMBOL", Reader.symbol), _ATTRIBUTE),
    scanner.HASH: (_ATTRIBUTE,),
    scanner.BANG: (_TYPE, _ATTRIBUTE),
    scanner.PUNCTUATION: (
        ("REGION", Reader.region),
        ("DICT", Reader.dictionary),
        ("ELEMENTS", Reader.elements),
        *_NUMBERS,
        _TYPE,
        _ATTRIBUTE,
    ),
    scanner.END: (),
    scanner.STRAY: (),
}
