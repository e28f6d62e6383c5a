"""Programs as lines, each of which knows the op of the source that it came from."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

from minimlir.dialects import llvm
from minimlir.ir import Op, Region, Value
from minimlir.ir.diagnostics import listed
from minimlir.ir.location import Location, Position, Source
from minimlir.ir.tasks import Task
from minimlir.ir.traits import ISOLATED
from minimlir.lowering.to_llvm.descriptors import field_names, positions
from minimlir.syntax.aliases import Spellings
from minimlir.syntax.naming import Names
from minimlir.syntax.printer import Printer, Style

Origins = Mapping[Location, int]
"""A number from 1 for each op of the source, by its location."""
_MARK = "\x01"  # Strings are escaped, so no printed text holds one.
_TOKEN = re.compile(
    r'//.*|"(?:[^"\\\n]|\\.)*"|\{-#|^[ \t]*[#!][\w$-]+\s*=|\n|[{}^]|[^\s{}"/]+', re.M
)
_DESCRIPTOR = re.compile(
    r"!llvm\.struct<\(ptr, ptr, i64(?:, array<(\d\d?) x i64>, array<\1 x i64>)?\)>"
)
_FIELD_ACCESS = re.compile(r"= llvm\.(?:insert|extract)value .*\[([\d, ]+)\] : !descriptor(\d+)d")


class Line(NamedTuple):
    origin: int
    """0 if it came from no op."""
    text: str


def source_lines(source: Source, origins: Origins) -> Iterator[Line]:
    """An op goes on until the next one starts. A brace or a label belongs to the op around it."""
    starts = {at.offset: number for at, number in origins.items() if isinstance(at, Position)}
    current, owner, started, around, line = 0, 0, 0, [0], count(1)
    for token in _TOKEN.finditer(source.text.rstrip() + "\n"):
        word = token[0]
        if word == "\n":
            yield Line(started or owner, source.line(next(line)))
            owner = started = 0
        elif not word.startswith("//"):
            if token.start() in starts:
                current = starts[token.start()]
                started = started or current
            elif word == "{":
                around.append(current)
            elif word in "}^" and not (word == "^" and owner):
                current = around.pop() if word == "}" and around[1:] else around[-1]
            elif word == "{-#" or (word.lstrip()[0] in "#!" and word.endswith("=")):
                current = 0
            owner = owner or current


class Lister:
    """Prints a module again and again. A value keeps its name: the user's, or the first it got."""

    def __init__(self, module: Op, origins: Origins) -> None:
        self.origins, self.given = origins, dict[Value, str]()
        self._own_names: dict[Value, str] = {}
        taken = {value.name for value in _values(module)}
        self._numbers = (name for n in count() if (name := f"%{n}") not in taken)

    def lines(self, module: Op) -> list[Line]:
        printer = _MarkingPrinter(self._names(module), Spellings(False, []), Style())
        text, ops = printer.whole(module), iter(printer.ops)
        found, aliases = [], dict[str, str]()
        around = [(-1, 0)]  # The indent and the origin of each op that may have more lines.
        for line in text.split("\n"):
            indent, starts_op = len(line) - len(line.lstrip()), _MARK in line
            while around[-1][0] > indent - starts_op:
                around.pop()
            if starts_op:
                around.append((indent, self.origins.get(next(ops).loc, 0)))
            line = _shorten_descriptors(line.replace(_MARK, ""), aliases)
            found.append(Line(around[-1][1], line))
        return [Line(0, f"{alias} = {type}") for type, alias in aliases.items()] + found

    def _names(self, module: Op) -> Names:
        names, holders = Names(module, generic=False), dict[str, Region]()
        for value in _values(module):
            if self._own_names.get(value) != value.name:  # It is new, or a pass has named it.
                self._own_names[value] = value.name
                usual = re.sub(r"_\d+$", "", names.values[value])
                if value.producer(llvm.Constant) and value.as_int is not None:
                    usual = f"%c{value.as_int}"
                is_hint = not re.fullmatch(r"%(arg)?\d+(#\d+)?", usual)
                name = value.name or (usual if is_hint else next(self._numbers))
                self.given[value] = "%" + name.removeprefix("%")
            name = self.given[value]
            while name in holders and _sees(value, holders[name]):
                name = f"{self.given[value].replace('#', '_')}_{next(self._numbers)[1:]}"
            names.values[value] = self.given[value] = name
            holders[name] = value.block.region
        for op in names.definitions:
            results = [names.values[result] for result in op.results]
            stem = results[0].removesuffix("#0")
            is_group = results == [f"{stem}#{k}" for k in range(len(results))]
            names.definitions[op] = f"{stem}:{len(results)}" if is_group else ", ".join(results)
        return names


class _MarkingPrinter(Printer):
    """Marks where each op starts."""

    def whole(self, op: Op) -> str:
        self.ops: list[Op] = []
        return super().whole(op)

    def _op(self, op: Op, dialect: str) -> Task | None:
        self.ops.append(op)
        self._out.append(_MARK)
        return super()._op(op, dialect)


def _values(module: Op) -> Iterator[Value]:
    for op in module.walk():
        yield from op.results
        for region in op.regions:
            for block in region:
                yield from block.arguments


def _sees(value: Value, region: Region) -> bool:
    """Whether the names of `region` are in scope where `value` is defined."""
    inner = value.block.region
    while inner is not region and inner.op and not inner.op.traits & ISOLATED:
        inner = inner.op.block.region
    return inner is region


def field_label(rank: int, position: str) -> str:
    """The field of a descriptor at a position: `3, 0` is `size 0`."""
    labels = dict(zip(map(listed, positions(rank)), field_names(rank), strict=True))
    return re.sub(r"(\d+)", r" \1", labels.get(position, "several fields"))


def _shorten_descriptors(line: str, aliases: dict[str, str]) -> str:
    """Their types go by `aliases`, and a comment says which field an op takes or sets."""

    def alias(found: re.Match[str]) -> str:
        return aliases.setdefault(found[0], f"!descriptor{found[1] or 0}d")

    if "!llvm.struct" not in line:
        return line
    line = _DESCRIPTOR.sub(alias, line)
    found = _FIELD_ACCESS.search(line)
    return f"{line.rstrip()}  // {field_label(int(found[2]), found[1])}" if found else line
