"""Builds locations from what `locations.lark` matches."""

from __future__ import annotations

from collections.abc import Callable

from minimlir.ir import Attribute, Invalid, limits
from minimlir.ir import location as loc

from .grammar import Grammar, Node, grammar_file

GRAMMAR = Grammar(grammar_file("locations.lark"))


def _file(name: str, line: int, column: int | None, end: Node | None) -> loc.LocationAttr:
    stop = None if end is None else (line if end[0] is None else end[0], end[1])
    for number in line, column or 0, *(stop or ()):
        if not 0 <= number < 2**32:
            raise Invalid(f"{number} cannot be a line or a column")
    stop = None if stop == (line, column) else stop
    return loc.FileLocation(name, line, column or 0, stop)


def _fused(metadata: Attribute | None, *nodes: Node) -> loc.LocationAttr:
    parts: list[loc.LocationAttr] = []
    for part in map(_build, nodes):
        is_alike = isinstance(part, loc.FusedLocation) and part.metadata is metadata
        parts += part.parts if isinstance(part, loc.FusedLocation) and is_alike else [part]
    known = tuple(part for part in dict.fromkeys(parts) if part is not loc.UNKNOWN)
    if len(known) < 2 and metadata is None:
        return known[0] if known else loc.UNKNOWN
    return loc.FusedLocation(known or (loc.UNKNOWN,), metadata)


def _alias(attribute: Attribute) -> loc.LocationAttr:
    if not isinstance(attribute, loc.LocationAttr):
        raise Invalid(f"expected a location, but found {attribute}")
    return attribute


_BUILDERS: dict[str, Callable[..., loc.LocationAttr]] = {
    "start": lambda node: _build(node),
    "unknown": lambda: loc.UNKNOWN,
    "file": _file,
    "name": lambda name, child: loc.NameLocation(
        name, loc.UNKNOWN if child is None else _build(child)
    ),
    "callsite": lambda callee, caller: loc.CallSiteLocation(_build(callee), _build(caller)),
    "fused": _fused,
    "alias": _alias,
}


def _build(node: Node) -> loc.LocationAttr:
    return _BUILDERS[node.rule](*node)


def build(node: Node) -> loc.LocationAttr:
    limits.within(node.depth - 1, limits.NESTING, "the nesting of locations")
    return _build(node)
