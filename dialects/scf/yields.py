"""How values leave a region, and the checks and syntax that the ops with regions share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.ir import Invalid, Op, Region, Type, Value, operands
from minimlir.ir.diagnostics import count
from minimlir.ir.traits import PURE, TERMINATOR
from minimlir.ir.types import spell_results
from minimlir.ir.verifier import require_types, types_of
from minimlir.syntax.draft import RESULTS, Argument, Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer


class Yield(Op, name="scf.yield", traits=PURE | TERMINATOR):
    """Hands values to the op around it: its results, or the next iteration's arguments."""

    values: Sequence[Value] = operands(default=())
    syntax = "attr-dict ($values^ `:` type($values))?"
    parents = ("scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while")


def verify_yields(op: Op, region: Region, wanted: Sequence[Type]) -> None:
    for block in region:
        if isinstance(block.last, Yield):
            require_types(op, "yielded values", types_of(block.last.values), wanted)


class Results(Piece):
    """`-> (types)`, or nothing. With `bare`, a single type has no brackets."""

    grammar = '("->" result_types)?'
    spaced = False

    def __init__(self, bare: bool = False) -> None:
        self.bare = bare

    def read(self, draft: Draft, *items: Any) -> None:
        draft.types[RESULTS] = items[0] if items else ()

    def write(self, op: Op, printer: Printer) -> str:
        if self.bare and op.results:
            return f" -> {spell_results(op.result_types, printer.show)}"
        return f" -> ({printer.types_of(op.results)})" if op.results else ""


def read_carried(draft: Draft, assignments: Sequence[Any], types: Sequence[Type]) -> None:
    """Take `%argument = %initial, ...`: more arguments for the body, and the operands `inits`."""
    if len(assignments) != len(types):
        found = count(len(assignments), "initial value")
        raise Invalid(f"the loop has {found} but {count(len(types), 'type')} for them")
    names = [name for name, _ in assignments]
    draft.arguments = [*draft.arguments, *map(Argument, names, types)]
    draft.uses["inits"], draft.types["inits"] = [initial for _, initial in assignments], types
