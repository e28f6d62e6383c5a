"""The explanation of a whole program, and the ways to show it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

from minimlir.dialects import memref, tensor
from minimlir.ir import Error, Invalid, LocatedError, Op, SymbolTable, verify
from minimlir.ir.affine import fits_index
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.location import Position, Source
from minimlir.ir.symbols import symbol_name
from minimlir.ir.traits import ISOLATED

from . import markup, terminal
from .bindings import Bindings, numbers_of, python_call, require_bindable, shell_command
from .cards import MOST_DRAWN, Card, describe, facts
from .examples import examples
from .scalars import Scalars
from .tracing import Trace

_SEARCH_BUDGET = 3_000
"""The ops that the search for example values may trace in a function, beyond its first tries."""


class Explanation:
    """The views of a module that was parsed from text. A binding holds in every function.

    `words` are those of the shell command that asked for it, if one did, less the bindings.
    """

    def __init__(self, module: Op, bindings: Bindings, words: Sequence[str] = ()) -> None:
        self.errors: dict[Op, LocatedError] = {}
        """The verifier's, for slices that are out of bounds by constants. Any other is raised."""
        verify(module, self._excuse)
        self._module, self._words = module, words
        places = (op.loc for op in module.walk() if isinstance(op.loc, Position))
        self._source = next((place.source for place in places), Source(""))
        self._bindings = dict(numbers_of(bindings))
        for name, number in self._bindings.items():
            if not fits_index(number):
                raise Error(f"cannot bind {name} to {number}: it needs more than 64 bits")
        self._cards: list[Card] = []
        self._symbols_of = cache(SymbolTable)
        unknowns = [self._describe(function, ops) for function, ops in _functions(module).items()]
        for name, number in self._bindings.items():
            require_bindable(name, number, unknowns)

    def _excuse(self, op: Op, error: LocatedError) -> bool:
        if is_drawable := _is_only_out_of_bounds(op, error.diagnostic.message):
            self.errors[op] = error
        return is_drawable

    def _describe(self, function: Op, ops: Sequence[Op]) -> Scalars:
        def trace(values: Mapping[str, int]) -> Trace:
            return Trace(ops, {**self._bindings, **values}, self._symbols_of)

        formal = Trace(ops, {}, self._symbols_of)
        actual = trace({}) if self._bindings else formal
        most = max(0, MOST_DRAWN - len(self._cards))
        drawn = examples(actual, most, trace, _SEARCH_BUDGET // len(ops) + 3)
        symbol = symbol_name(function)
        title = function.name if symbol is None else spell_symbol(symbol)
        self._cards += describe(title, formal.views, actual.views, drawn, self.errors)
        return formal.lift

    def _command(self, values: Mapping[str, int]) -> str:
        numbers, name = {**self._bindings, **values}, self._source.name
        if self._words:
            return shell_command(self._words, numbers)
        return python_call("program" if name == Source("").name else repr(name), numbers)

    def text(self, colour: bool = False) -> str:
        return terminal.render(self._cards, self._command, colour)

    def html(self) -> str:
        """A whole page, which also follows each line through the compiler."""
        from .page import page  # Only now, since it loads LLVM.

        cards = [(card, markup.card(card, self._command)) for card in self._cards]
        return page(self._source, self._module, self._bindings, cards)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return markup.fragment(self._cards, self._command)


def facts_of(op: Op) -> list[tuple[str, str]]:
    """The layout of a view, from only the ops that it depends on. Other ops have none."""
    if not isinstance(op, memref.Alias | tensor.Slice):
        return []
    needed: dict[Op, None] = {op: None}
    for each in (pending := [*needed]):
        stores = each.shape.users if isinstance(each, memref.Reshape) else ()
        found = {
            x: None for x in (*stores, *(v.op for v in each.operands)) if x and x not in needed
        }
        needed |= found
        pending += found
    scope = next(outer for outer in op.ancestors() if outer.traits & ISOLATED)
    try:
        views = Trace([x for x in scope.walk() if x in needed], {}, SymbolTable).views
    except Error:
        return []
    return [fact for view in views if view.op is op for fact in facts(view, view)]


def _is_only_out_of_bounds(op: Op, message: str) -> bool:
    """The verifier stopped at the bounds, so this checks what else a picture relies on."""
    is_about_bounds = "is out of bounds" in message or "the negative offset" in message
    if not is_about_bounds or not isinstance(op, memref.SubView | tensor.Slice):
        return False
    whole, part = (op.whole, op.part) if isinstance(op, tensor.Slice) else (op.source, op.out)
    offsets = op.static_offsets
    op.static_offsets = tuple(0 if isinstance(n, int) else n for n in offsets)
    try:
        op.verify_lists(whole.type.rank, whole.type.rank)
    except Invalid:
        return False
    finally:
        op.static_offsets = offsets
    return bool(whole.type.rank - len(op.dropped) == part.type.rank)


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
