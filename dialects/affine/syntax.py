"""The ways in which affine ops write a map and its operands."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from minimlir.ir import AffineExpr, AffineMap, Attribute, Invalid
from minimlir.ir.affine import Dim, Symbol
from minimlir.ir.diagnostics import count, listed
from minimlir.syntax.affine import build_expression
from minimlir.syntax.draft import Draft
from minimlir.syntax.grammar import Node
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer
from minimlir.syntax.reader import Use

from .mapped import Applied, Mapped

INPUTS = '"(" values ")" ["[" values "]"]'
INLINE_RULES = """
    sums: _list{sum}?
    _variable: VALUE | symbol
    symbol: "symbol" "(" VALUE ")"
"""


def read_inputs(map: AffineMap, dims: list[Use], symbols: list[Use] | None) -> list[Use]:
    """Check what `INPUTS` matched against the map."""
    symbols = symbols or []
    if (len(dims), len(symbols)) != (map.dims, map.symbols):
        raise Invalid(
            f"the inputs {map.head} need {count(map.dims, 'dimension')} and "
            f"{count(map.symbols, 'symbol')}, but are given {len(dims)} and {len(symbols)}"
        )
    return dims + symbols


def write_inputs(attribute: Attribute, applied: Applied, printer: Printer) -> str:
    symbols = f"[{printer.values(applied.symbols)}]" if applied.symbols else ""
    return f"{printer.show(attribute)}({printer.values(applied.dims)}){symbols}"


def read_inline(groups: Iterable[Sequence[Any]]) -> tuple[AffineMap, list[Use]]:
    """One map for expressions over values. Within a group, a value stays what it first was."""
    found: dict[type[Dim | Symbol], dict[str, tuple[int, Use]]] = {Dim: {}, Symbol: {}}
    in_group: dict[str, AffineExpr] = {}

    def variable(item: Any) -> AffineExpr:
        kind, use = (Symbol, item[0]) if isinstance(item, Node) else (Dim, item)
        if use.name not in in_group:
            position, _ = found[kind].setdefault(use.name, (len(found[kind]), use))
            in_group[use.name] = kind(position)
        return in_group[use.name]

    results: list[AffineExpr] = []
    for group in groups:
        in_group.clear()
        results += (build_expression(node, variable) for node in group)
    uses = [use for table in found.values() for _, use in table.values()]
    return AffineMap.of(len(found[Dim]), len(found[Symbol]), results), uses


def write_inline(applied: Applied, printer: Printer) -> str:
    """One group of expressions over values."""
    bindings = applied.bindings
    symbols = set(applied.symbols)  # The reader gives a value one role, and a symbol suits both.

    def name(variable: Dim | Symbol) -> str:
        text = printer.value(value := bindings[variable])
        return f"symbol({text})" if value in symbols else text

    return listed(result.spell(name) for result in applied.map.results)


class NamedMap(Piece):
    """`#map(%i)[%n]`. Unless it is `strict`, a symbol may stand among the dimensions."""

    grammar = f"ATTRIBUTE {INPUTS}"

    def __init__(self, prop: str = "map", strict: bool = True) -> None:
        self.props, self.strict = (prop,), strict

    def read(self, draft: Draft, *items: Any) -> None:
        attribute, dims, symbols = items
        draft.set_attributes({self.props[0]: attribute})
        if self.strict:
            read_inputs(getattr(attribute, "map", attribute), dims, symbols)
        draft.uses["inputs"] = dims + (symbols or [])

    def write(self, op: Mapped, printer: Printer) -> str:
        return write_inputs(op.props[self.props[0]], op.applied, printer)


class Subscripts(Piece):
    """`[%i + 1, symbol(%n)]`"""

    grammar, rules = '"[" sums "]"', INLINE_RULES
    props = ("map",)
    spaced = False

    def read(self, draft: Draft, *items: Any) -> None:
        draft.props["map"], draft.uses["inputs"] = read_inline(items)

    def write(self, op: Mapped, printer: Printer) -> str:
        return f"[{write_inline(op.applied, printer)}]"
