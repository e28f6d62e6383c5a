"""Prints IR as MLIR does, byte for byte."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from minimlir.ir import Attribute, Block, Op, Region, Type, Value
from minimlir.ir.attributes import in_name_order, spell_entries
from minimlir.ir.diagnostics import listed
from minimlir.ir.interned import Show
from minimlir.ir.kinds import INT32_ARRAY
from minimlir.ir.location import UNKNOWN, as_attribute
from minimlir.ir.strings import quote
from minimlir.ir.tasks import Task, run_task
from minimlir.ir.traits import ISOLATED, SYMBOL, SYMBOL_TABLE, UNREGISTERED
from minimlir.ir.types import spell_signature

from . import resources
from .aliases import Spellings, mentioned_by
from .formats import Format, format_of
from .generic import SEGMENTS
from .naming import Names

_REGION = "\0"  # Marks where a piece's text has a region. Strings are escaped, so none holds one.


class Style(NamedTuple):
    generic: bool = False
    debuginfo: bool = False
    local_scope: bool = False
    """Spell maps and locations in place, with no aliases."""
    weights: list[bytes | memoryview] | None = None
    """Takes the bytes of large constants, which the text then only numbers."""
    most_elements: float = inf
    """A constant with more elements is elided, unless it is a splat."""
    longest_resource: float = inf
    """A resource whose string has more characters is left out."""


def print_op(op: Op, style: Style = Style()) -> str:  # noqa: B008
    """An op inside another prints with no aliases, and with the names that it has in there."""
    scope = next((outer for outer in (op, *op.ancestors()) if outer.traits & ISOLATED), op)
    is_file = op.parent is None and not style.local_scope
    spellings = Spellings(is_file, style.weights, style.most_elements)
    printer = Printer(Names(scope, style.generic), spellings, style)
    text = printer.whole(op)
    if not is_file:
        return text
    is_stale = spellings.settle()
    # An alias that only the ops' own locations need is defined after the module.
    early = mentioned_by(printer.shown) if style.debuginfo else spellings
    before = spellings.definitions(each for each in spellings.aliased if each in early)
    text = printer.whole(op) if is_stale else text
    after = spellings.definitions(each for each in spellings.aliased if each not in early)
    blobs = getattr(op, "resources", {}) if style.weights is None else {}
    return f"{before}{text}\n{after}{resources.spell(blobs, spellings, style.longest_resource)}"


class Printer:
    """What a piece of syntax calls on to spell the parts of an op."""

    def __init__(self, names: Names, spellings: Spellings, style: Style) -> None:
        self.names, self.style, self._spellings = names, style, spellings
        self.shown: set[Attribute] = set()
        """When locations are printed: every attribute shown, apart from the ops' locations."""
        self.show: Show = self._show_and_note if style.debuginfo else spellings.__getitem__
        """The text of an attribute or a type."""
        self.show_in_passing: Show = spellings.without_asking
        """For the attributes of a body's arguments, where MLIR starts no alias."""
        self.newline = "\n"
        """A line break, and the indent of the op being printed."""
        self._out: list[str] = []
        self._regions: list[Task] = []

    def _show_and_note(self, attribute: Attribute) -> str:
        self.shown.add(attribute)
        return self._spellings[attribute]

    def value(self, value: Value) -> str:
        return self.names.values.get(value, "<<unknown value>>")

    def values(self, values: Iterable[Value]) -> str:
        names = self.names.values
        return ", ".join([names.get(value, "<<unknown value>>") for value in values])

    def types(self, types: Iterable[Type]) -> str:
        return ", ".join(map(self.show, types))

    def types_of(self, values: Iterable[Value]) -> str:
        return ", ".join([self.show(value.type) for value in values])

    def label(self, block: Block) -> str:
        return f"^bb{self.names.blocks.get(block, '?')}"

    def argument(self, value: Value, attrs: str = "") -> str:
        text = f"{self.value(value)}: {self.show(value.type)}{attrs}"
        if not self.style.debuginfo:
            return text
        self.show(location := as_attribute(value.block.argument_locs.get(value, UNKNOWN)))
        return f"{text} {self._spellings.in_full(location)}"

    def region(self, region: Region, shows_arguments: bool = True, implied: str = "") -> str:
        """Stands for the region in a piece's text. `implied` is a terminator to leave out."""
        self._regions.append(self._region(region, shows_arguments, implied))
        return _REGION

    def whole(self, op: Op) -> str:
        self._out = []
        if task := self._op(op, "builtin"):
            run_task(task)
        return "".join(self._out)

    def _location(self, op: Op) -> str:
        text = self._spellings[as_attribute(op.loc)]
        return f" loc({text})" if text.startswith("#") else f" {text}"

    def _op(self, op: Op, dialect: str) -> Task | None:
        """Print an op, or if it may have regions, return the task that does."""
        start, end = "", self._location(op) if self.style.debuginfo else ""
        if op.results:
            start = f"{self.names.definitions.get(op) or self.value(op.results[0])} = "
        format = None if self.style.generic or op.prints_generic else format_of(type(op))
        if format is None:
            return self._generic(op, start, end)
        prefix, _, short = op.name.partition(".")
        start += short if prefix == dialect and "." not in short else op.name
        if format.tail.elements:
            return self._custom(op, format, start, end)
        self._out.append(start + format.head.write(op, self) + end)
        return None

    def _custom(self, op: Op, format: Format, start: str, end: str) -> Task:
        begin = len(self._out)
        self._out.append(start + format.head.write(op, self))
        for fixed, piece in format.tail.script:
            first, *rest = (fixed + (piece.write(op, self) if piece else "")).split(_REGION)
            regions, self._regions = self._regions, []
            self._out.append(first)
            for region, text in zip(regions, rest, strict=True):
                yield region
                self._out.append(text)
        self._out.append(end)
        if op.traits & (SYMBOL | SYMBOL_TABLE) == SYMBOL:  # As one string, a function is smaller.
            self._out[begin:] = ["".join(self._out[begin:])]

    def _generic(self, op: Op, start: str, end: str) -> Task:
        out = self._out
        out.append(f"{start}{quote(op.name)}({self.values(op.operands)})")
        if op.successors:
            out.append(f"[{listed(map(self.label, op.successors))}]")
        # MLIR numbers aliases as if the regions came first, then the types, then the attributes.
        slot = len(out)
        out.append("")
        for region in op.regions:
            out.append(" (" if region is op.regions[0] else ", ")
            yield self._region(region, True, "", labels_empty=True)
        signature = spell_signature((v.type for v in op.operands), op.result_types, self.show)
        props = op.encoded_props()
        if op.declaration.has_segments:
            props[SEGMENTS] = INT32_ARRAY.encode(op.segments)
        attrs = dict(op.attrs)
        for _, attribute in in_name_order(props | attrs):
            self.show(attribute)
        if props and op.traits & UNREGISTERED:
            out[slot] = f" <{self.show(props['properties'])}>"
        elif props:
            out[slot] = f" <{spell_entries(in_name_order(props), self.show)}>"
        text = f" {spell_entries(in_name_order(attrs), self.show)}" if attrs else ""
        out.append(f"{')' * bool(op.regions)}{text} : {signature}{end}")

    def _region(
        self, region: Region, shows_arguments: bool, implied: str, labels_empty: bool = False
    ) -> Task:
        out, outer = self._out, self.newline
        dialect = region.op.default_dialect if region.op else ""
        inner = outer + "  "
        out.append("{")
        for block in region:
            is_entry = block is region.first
            if (
                not is_entry
                or (shows_arguments and block.arguments)
                or (labels_empty and not block.first)
            ):
                out.append(outer + self._block_header(block, is_entry))
            for op in block:
                if op.name == implied and not (op.operands or op.attrs or any(op.children())):
                    continue
                self.newline = inner
                out.append(inner)
                if task := self._op(op, dialect):
                    yield task
        self.newline = outer
        out.append(outer + "}")

    def _block_header(self, block: Block, is_entry: bool) -> str:
        arguments = f"({listed(map(self.argument, block.arguments))})" if block.arguments else ""
        header = f"{self.label(block)}{arguments}:"
        sources = sorted(block.predecessors, key=lambda source: self.names.blocks.get(source, 0))
        if not sources:
            return header if is_entry else f"{header}  // no predecessors"
        amount = "pred" if len(sources) == 1 else f"{len(sources)} preds"
        return f"{header}  // {amount}: {listed(map(self.label, sources))}"
