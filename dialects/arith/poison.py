"""Whether a value may be poison, on which no new branch may depend."""

from __future__ import annotations

from collections.abc import Container

from minimlir.ir import Op, Value
from minimlir.ir.types import bit_width

from .integers import Division, Shift

_MOST_SEARCHED = 32
_TOTAL = "constant cmpi cmpf andi ori xori addi subi muli select minsi maxsi minui maxui"
_TOTAL += " extsi extui trunci index_cast index_castui memref.dim"


def may_be_poison(
    value: Value, defined: Container[Value] = (), trusts_inputs: bool = False
) -> bool:
    """Whether a short search fails to show that total ops compute it from what is not poison.

    That is block arguments and the values in `defined`. With `trusts_inputs`, it is also what is
    loaded, or is returned by a call.
    """
    pending = [value]
    for _ in range(_MOST_SEARCHED):
        if not pending:
            return False
        if not (op := (each := pending.pop()).op) or each in defined:
            continue
        if _is_total(op):
            pending += op.operands
        elif not trusts_inputs or op.regions or op.effects() == ():
            return True
    return True


def _is_total(op: Op) -> bool:
    """Whether it gives poison only if it is given some."""
    if any(op.props.get(flags) for flags in ("overflow", "fastmath", "exact")):
        return False
    if isinstance(op, Shift):
        return 0 < (op.rhs.as_int or 0) < bit_width(op.out.type)
    return isinstance(op, Division) or op.name.removeprefix("arith.") in _TOTAL.split()
