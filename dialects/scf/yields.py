"""How values leave a region."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.ir import Op, Region, Type, Value, operands
from minimlir.ir.traits import PURE, TERMINATOR
from minimlir.ir.verifier import require_types, types_of


class Yield(Op, name="scf.yield", traits=PURE | TERMINATOR):
    """Hands values to the op around it: its results, or the next iteration's arguments."""

    values: Sequence[Value] = operands(default=())
    syntax = "attr-dict ($values^ `:` type($values))?"
    parents = ("scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while")


def verify_yields(op: Op, region: Region, wanted: Sequence[Type]) -> None:
    for block in region:
        if isinstance(block.last, Yield):
            require_types(op, "yielded values", types_of(block.last.values), wanted)
