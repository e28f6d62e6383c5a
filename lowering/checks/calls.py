"""Calls to the runtime of checked code. Each names its place in the source by a site's number."""

from __future__ import annotations

from importlib.resources import files
from typing import NamedTuple

from minimlir.dialects import func, memref, scf
from minimlir.ir import Op, SymbolTable, Value
from minimlir.ir.location import Location, Source
from minimlir.lowering.analysis.flow import viewed
from minimlir.lowering.builders.numbers import Index
from minimlir.syntax.parser import parse_source

from .checker import Checker
from .ops import PREFIX, Lookup, Require

HEAP, STACK, GLOBAL, CONSTANT = "heap", "stack", "global", "constant"
REFUSED, RELEASED, FOREIGN = range(3)
"""What the runtime makes of a `dealloc`. Memory from foreign code is left for the op to free."""
_MOST_VALUES = 3


class Site(NamedTuple):
    """A place in the source that a report can name."""

    location: Location
    text: str = ""
    """A check's message, or the kind of memory that is allocated here."""
    origin: Site | None = None
    """Where a check's buffer was allocated, if that shows in the program."""


class Runtime:
    """Emits calls of the runtime, whose declarations it adds to `module`."""

    def __init__(self, module: Op) -> None:
        self.sites: list[Site] = []
        self._symbols = SymbolTable(module)
        text = (files(__package__) / "runtime.mlir").read_text(encoding="utf-8")
        for op in [*parse_source(Source(text, "<runtime>")).children()]:
            if taken := self._symbols.get(op.props["sym_name"]):
                raise taken.error("has a name that checked mode needs for itself")
            self._symbols.add(op)

    def call(self, b: Checker, name: str, *arguments: Index) -> list[Value]:
        """Emit a call of one of the runtime's functions."""
        returns = self._symbols[PREFIX + name].props["function_type"].results
        return b.add(func.Call(PREFIX + name, b.values(*arguments), returns=returns)).results

    def room(self, b: Checker) -> Index:
        """How many bytes of stack are left."""
        return b.lift(self.call(b, "room")[0])

    def site(self, location: Location, text: str = "", origin: Site | None = None) -> int:
        """Register a site, and return its number."""
        self.sites.append(Site(location, text, origin))
        return len(self.sites) - 1

    def stop_unless(self, holds: Value, b: Checker) -> None:
        """Emit a conditional stop, and leave the builder just before the stop."""
        branch = scf.build_if(b, holds, lambda: (), lambda: self.call(b, "stop"))
        b.move_to(branch.otherwise.entry, branch.otherwise.entry.first)

    def implement(self, op: Op, b: Checker) -> None:
        """Lower a `Lookup` or a `Require` to calls of the runtime."""
        if isinstance(op, Lookup):
            b.replace(op, self.call(b.move_before(op), "lookup", b.lift(op.address)))
        elif isinstance(op, Require):
            self.stop_unless(op.holds, b.move_before(op))
            address: Index = 0
            origin = None
            for buffer in op.buffer:
                first = viewed(buffer)
                address, origin = b.base_address(first), _origin(first.op)
            values = [*map(b.lift, op.values), *[0] * _MOST_VALUES][:_MOST_VALUES]
            self.call(b, "record_fault", self.site(op.loc, op.message, origin), address, *values)
            b.erase(op)


def _origin(maker: Op | None) -> Site | None:
    if isinstance(maker, memref.GetGlobal):
        return Site(maker.loc, GLOBAL)
    return Site(maker.loc, STACK) if isinstance(maker, memref.Alloca) else None
