"""The dlti dialect: attributes that describe a target. It has no ops."""

from __future__ import annotations

import re
from functools import partial

from minimlir.ir import INDEX, Attribute, DenseAttr, IntegerAttr, Invalid, Op, StringAttr
from minimlir.ir.diagnostics import listed
from minimlir.ir.interned import Show
from minimlir.syntax.attributes import DIALECT_ATTRIBUTES
from minimlir.syntax.grammar import Grammar, Node

# Older releases wrote `#dlti.dl_entry<key, value>` or `key : value` for `key = value`.
_ENTRY = Grammar('start: WORD "<" ATTRIBUTE "," ATTRIBUTE ">"')
_TABLE = Grammar("""
    start: WORD "<" _list{entry}? ">"
    entry: (STRING | ATTRIBUTE) [("=" | ":") ATTRIBUTE]
""")


class Entry(Attribute):
    key: Attribute
    value: Attribute

    def spell(self, show: Show) -> str:
        return f"#dlti.dl_entry<{show(self.key)}, {show(self.value)}>"


class Table(Attribute):
    kind: str
    entries: tuple[Entry, ...]

    def spell(self, show: Show) -> str:
        entries = (f"{show(entry.key)} = {show(entry.value)}" for entry in self.entries)
        return f"#dlti.{self.kind}<{listed(entries)}>"


def _entry(key: Attribute | str, value: Attribute | None) -> Entry:
    if value is not None:
        return Entry(StringAttr(key) if isinstance(key, str) else key, value)
    if not isinstance(key, Entry):
        raise Invalid(f"the key {key} needs a value, as in 'key = value'")
    return key


def _table(kind: str, node: Node) -> Table:
    return Table(kind, tuple(_entry(*each) for each in node[1:]))


DIALECT_ATTRIBUTES["dlti.dl_entry"] = _ENTRY, lambda node: Entry(*node[1:])
for _kind in "dl_spec", "map", "target_device_spec", "target_system_spec":
    DIALECT_ATTRIBUTES[f"dlti.{_kind}"] = _TABLE, partial(_table, _kind)


def require_usual_layout(module: Op) -> None:
    """Code is made only for little-endian machines whose pointers and indices have 64 bits."""
    spec, text = module.attrs.get("dlti.dl_spec"), module.attrs.get("llvm.data_layout")
    stated = {str(e.key): e.value for e in spec.entries} if isinstance(spec, Table) else {}
    fields = text.value.split("-") if isinstance(text, StringAttr) else []
    widths = [match[1] for field in fields if (match := re.match(r"p0?:(\d+)", field))]
    if isinstance(pointer := stated.get("!llvm.ptr"), DenseAttr):
        widths += map(str, pointer.values[:1])
    if isinstance(index := stated.get(str(INDEX)), IntegerAttr):
        widths.append(str(index.value))
    if "E" in fields or stated.get('"dlti.endianness"') is StringAttr("big"):
        raise module.error("has a big-endian data layout, but the machine is little-endian")
    for width in sorted({*widths} - {"64"}):
        raise module.error(f"has a data layout with {width}-bit addresses, but they have 64 bits")
