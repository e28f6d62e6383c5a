"""One version of a file: its diagnostics, its names, and what to say of each of them."""

from __future__ import annotations

import inspect
from bisect import bisect_left
from functools import cached_property

from minimlir.explainer.explanation import facts_of
from minimlir.ir import Error, LocatedError, Op, Value, verify
from minimlir.ir.diagnostics import Diagnostic, reporting_to
from minimlir.ir.location import SPLIT_MARKER, Location, Position, Source
from minimlir.syntax.parser import parse_source
from minimlir.syntax.scanner import Scanner

from .names import Mention, Names, op_named


class Document:
    def __init__(self, text: str, allow_unregistered: bool, previous: Document | None) -> None:
        self.source, self._allow_unregistered = (
            Source(text.replace("\ufeff", " ", 1)),
            allow_unregistered,
        )
        self.text = text
        self._spans = self.source.split(SPLIT_MARKER)
        self._last_valid: Document | None = previous and previous._fallback()

    def _fallback(self) -> Document | None:
        """Itself if it is known to be valid. It stands in for later versions that are not."""
        if "_parsed" not in vars(self) or self.diagnostics:
            return self._last_valid
        self._last_valid = None
        return self

    @cached_property
    def names(self) -> Names:
        return Names(self.source, self._spans)

    @cached_property
    def _parsed(self) -> tuple[list[Op], list[Diagnostic]]:
        modules, found = list[Op](), list[Diagnostic]()
        for span in self._spans:
            try:
                with reporting_to(found.append):
                    verify(module := parse_source(self.source, span, self._allow_unregistered))
                modules.append(module)
            except LocatedError as error:
                found.append(error.diagnostic)
            except (Error, RecursionError) as error:
                found.append(Diagnostic("error", Position(self.source, span[0]), str(error)))
        return modules, found

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return self._parsed[1]

    @cached_property
    def _definitions(self) -> dict[int, Op | Value]:
        """Each op and each block argument, by its offset in the text."""
        found: dict[int, Op | Value] = {}
        for op in (op for module in self._parsed[0] for op in module.walk()):
            arguments = (block.argument_locs for region in op.regions for block in region)
            places: list[tuple[Op | Value, Location]] = [(op, op.loc)]
            places += (pair for each in arguments for pair in each.items())
            for item, at in places:
                if isinstance(at, Position):
                    found.setdefault(at.offset, item)
        return found

    def _defined_at(self, offset: int) -> Op | Value | None:
        if offset in self._definitions or not self._last_valid:
            return self._definitions.get(offset)
        new, old = self.source.text, self._last_valid.source.text
        if offset >= _common_length(new, old):
            if len(new) - offset > _common_length(new[::-1], old[::-1]):
                return None  # It is in the part that has been edited.
            offset += len(old) - len(new)
        return self._last_valid._definitions.get(offset)

    def why_not_renamed(self, mentions: list[Mention], name: str) -> str | None:
        """A new name must be one token, and must leave a valid file valid."""
        token = Scanner(Source(name), 0, len(name))
        if token.text != name or len(name) < 2 or "#" in name[1:]:
            return "that is not a name"
        text, edges = self.source.text, [0, *(n for x in mentions for n in (x.start, x.end)), None]
        kept = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        renamed = Document(name.join(kept), self._allow_unregistered, None)
        is_worse = len(renamed.diagnostics) > len(self.diagnostics)
        return renamed.diagnostics[0].message if is_worse else None

    def hover(self, mention: Mention) -> str:
        """Markdown: an op's documentation or a value's type, and the layout if it is a view."""
        if kind := op_named(mention.text.strip('"')):
            found = self._defined_at(mention.start)
            view = _view(found) if isinstance(found, Op) else ""
            return f"**{kind.name}**\n\n{documentation(kind)}{view}"
        if not (definition := mention.definition) or not mention.text.startswith("%"):
            return ""
        found = self._defined_at((definition.op or definition).start)
        values = found.results if isinstance(found, Op) else [found] if found else []
        lines = [f"{x.name} : {x.type}" for x in values if x.name.split("#")[0] == mention.text]
        return _code(lines, "mlir") + (_view(found) if isinstance(found, Op) else "")


def _common_length(a: str, b: str) -> int:
    return bisect_left(range(1, len(a) + 1), True, key=lambda n: a[:n] != b[:n])


def documentation(kind: type[Op]) -> str:
    syntax = [f"{kind.name} {kind.syntax}"] if isinstance(kind.syntax, str) else []
    return f"{inspect.getdoc(kind) or ''}{_code(syntax)}"


def _view(op: Op) -> str:
    return _code([f"{label:8} {text}" for label, text in facts_of(op)])


def _code(lines: list[str], language: str = "text") -> str:
    return "".join([f"\n\n````{language}\n", *(f"{x}\n" for x in lines), "````"]) if lines else ""
