"""Symbols: ops with names, and the attributes that refer to them."""

from __future__ import annotations

from collections.abc import Iterator

from .attributes import ArrayAttr, DictAttr, StringAttr, SymbolRefAttr, spell_symbol
from .declaration import Op
from .diagnostics import LocatedError
from .interned import Attribute
from .kinds import SymbolUse
from .traits import SYMBOL_TABLE


def symbol_name(op: Op) -> str | None:
    name: str | None = op.props.get("sym_name")
    if name is None and isinstance(attribute := op.attrs.get("sym_name"), StringAttr):
        return attribute.value
    return name


class SymbolTable(dict[str, Op]):
    """The symbols directly inside `owner` when the table was made, and those added through it."""

    def __init__(self, owner: Op) -> None:
        super().__init__()
        self.owner = owner
        self._suffixes: dict[str, int] = {}
        for op in owner.children():
            if (name := symbol_name(op)) is None:
                continue
            if name in self:
                error = LocatedError(op.loc, f"redefinition of symbol {spell_symbol(name)}")
                raise error.note(self[name].loc, "it was first defined here")
            self[name] = op

    @classmethod
    def around(cls, op: Op) -> SymbolTable:
        """The table of `op`, or of the nearest op around it that has one."""
        return cls(next(o for o in (op, *op.ancestors()) if o.traits & SYMBOL_TABLE))

    def unused_name(self, stem: str) -> str:
        name = stem
        while name in self:
            self._suffixes[stem] = suffix = self._suffixes.get(stem, -1) + 1
            name = f"{stem}_{suffix}"
        return name

    def add(self, op: Op) -> None:
        """Put a new symbol first in the table's block."""
        block = self.owner.regions[0].entry
        self[op.props["sym_name"]] = block.insert(op, block.first)


def defined_functions(module: Op) -> dict[str, Op]:
    return {
        name: op
        for name, op in SymbolTable(module).items()
        if op.name in ("func.func", "llvm.func") and not op.regions[0].is_empty
    }


def referenced_symbols(op: Op) -> Iterator[tuple[str, ...]]:
    """The path of each symbol that the op's own properties and attributes name."""
    pending: list[Attribute] = [*op.attrs.values()]
    for field in op.declaration.props.values():
        value = op.props[field.name]
        if isinstance(value, Attribute):
            pending.append(value)
        elif value is not None and isinstance(field.kind, SymbolUse):
            yield (value,)
    while pending:
        attribute = pending.pop()
        if isinstance(attribute, SymbolRefAttr):
            yield attribute.path
        elif isinstance(attribute, ArrayAttr):
            pending += attribute.items
        elif isinstance(attribute, DictAttr):
            pending += (value for _, value in attribute.entries)
        else:
            pending += attribute._parts()


class Resolver:
    """Finds what references name, making each symbol table once."""

    def __init__(self) -> None:
        self.tables: dict[Op, SymbolTable] = {}

    def along(self, scope: Op, path: tuple[str, ...]) -> Iterator[Op]:
        """The symbol for each name in `@a::@b`, as far as they exist."""
        for name in path:
            if not scope.traits & SYMBOL_TABLE:
                return
            if scope not in self.tables:
                self.tables[scope] = SymbolTable(scope)
            if name not in self.tables[scope]:
                return
            yield (scope := self.tables[scope][name])

    def used_by(self, op: Op) -> Iterator[Op]:
        """The symbols that `op` and the ops in it refer to. A nested table is not entered."""
        scope, pending = op.parent, [op]
        while scope and pending:
            op = pending.pop()
            for path in referenced_symbols(op):
                yield from self.along(scope, path)
            if not op.traits & SYMBOL_TABLE:
                pending += op.children()
