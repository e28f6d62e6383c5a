"""Whether a value may be poison, on which no new branch may depend."""

from __future__ import annotations

from collections.abc import Container

from minimlir.ir import Value

_MOST_SEARCHED = 32
_TOTAL = """constant cmpi cmpf andi ori xori addi subi muli select minsi maxsi minui maxui
    extsi extui trunci index_cast index_castui memref.dim""".split()  # noqa: SIM905


def may_be_poison(value: Value, defined: Container[Value] = ()) -> bool:
    """Whether a short search fails to show that total ops compute it from what is not poison.

    That is block arguments, and the values in `defined`.
    """
    pending = [value]
    for _ in range(_MOST_SEARCHED):
        if not pending:
            return False
        if not (op := (each := pending.pop()).op) or each in defined:
            continue
        is_total = op.name.removeprefix("arith.") in _TOTAL
        if not is_total or op.props.get("overflow") or op.props.get("fastmath"):
            return True
        pending += op.operands
    return True
