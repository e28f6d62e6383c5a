"""The explanation of a whole program, and the ways to show it."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from minimlir.ir import Error, Op, SymbolTable
from minimlir.ir.affine import fits_index
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import listed, suggestion
from minimlir.ir.location import Position, Source
from minimlir.ir.symbols import symbol_name
from minimlir.ir.traits import ISOLATED

from . import page, terminal
from .cards import MOST_DRAWN, Card, describe
from .scalars import Scalars
from .stages import stages
from .tracing import Trace

Bindings = Mapping[str, int | Sequence[int]]


class Explanation:
    """The views of a module that was parsed from text. A binding holds in every function."""

    def __init__(self, module: Op, bindings: Bindings) -> None:
        self._module = module
        self._bindings = dict(_numbers(bindings))
        for name, number in self._bindings.items():
            if not fits_index(number):
                raise Error(f"cannot bind {name} to {number}: it needs more than 64 bits")
        self._cards: list[Card] = []
        unknowns: list[Scalars] = []
        symbols_of = cache(SymbolTable)
        for function, ops in _functions(module).items():
            formal = Trace(ops, {}, symbols_of)
            actual = Trace(ops, self._bindings, symbols_of) if self._bindings else formal
            unknowns.append(formal.lift)
            symbol = symbol_name(function)
            title = function.name if symbol is None else spell_symbol(symbol)
            drawings = MOST_DRAWN - len(self._cards)
            self._cards += describe(title, formal.views, actual.views, drawings)
        for name, number in self._bindings.items():
            _require_bindable(name, number, unknowns)

    def text(self, colour: bool = False) -> str:
        return terminal.render(self._cards, colour)

    def html(self) -> str:
        """A whole page, which also steps through the lowering."""
        places = (op.loc for op in self._module.walk() if isinstance(op.loc, Position))
        source = next((place.source for place in places), Source(""))
        return page.page(source, self._bindings, self._cards, stages(self._module))

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return page.fragment(self._cards)


def _numbers(bindings: Bindings) -> Iterator[tuple[str, int]]:
    """By the names that formulas use. A shape gives each of its memref's sizes."""
    for key, bound in bindings.items():
        name = "%" + key.removeprefix("%")
        if isinstance(bound, Sequence):
            yield from ((f"{name}.size{d}", operator.index(n)) for d, n in enumerate(bound))
        else:
            yield name, operator.index(bound)


def _require_bindable(name: str, number: int, functions: Sequence[Scalars]) -> None:
    """Some function must have such an unknown, or a type that states that very number."""
    bindable = {unknown for function in functions for unknown in function.bindable}
    stated = [function.fixed[name] for function in functions if name in function.fixed]
    if name in bindable or number in stated:
        return
    if stated:
        raise Error(f"cannot bind {name} to {number}: its type says {min(stated)}")
    hint = suggestion(name, bindable) or f"; it has {listed(sorted(bindable)[:12]) or 'none'}"
    raise Error(f"cannot bind {name}: the program has no such unknown{hint}")


def _functions(module: Op) -> dict[Op, list[Op]]:
    """The ops in each scope of value names."""
    scopes: dict[Op, list[Op]] = {}
    inner_scope = {module: module}
    for op in module.walk()[1:]:
        assert op.parent
        scope = inner_scope[op.parent]
        scopes.setdefault(scope, []).append(op)
        inner_scope[op] = op if op.traits & ISOLATED else scope
    return scopes
