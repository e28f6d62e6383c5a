"""The two ops of checked mode, which no program can spell, and the runtime's names."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.ir import I1, INDEX, FunctionType, Op, Value, operand, operands, prop, result
from minimlir.ir.kinds import STRING

PREFIX = "minimlir.check."
ROOM, ROOM_TYPE = PREFIX + "room", FunctionType((), (INDEX,))
"""Gives how many bytes of stack are left."""
CHARGE, POLL = "minimlir.charge", "minimlir.poll"
"""See polls.py. The first is inlined, and calls the second."""


class Require(Op):
    """Stops the program unless `holds`. The message's `{0}`, `{1}` and so on are `values`."""

    name = "check.require"
    holds: Value = operand(I1)
    buffer: Sequence[Value] = operands()
    """The memref that the check is about, if there is one."""
    values: Sequence[Value] = operands(INDEX)
    message: str = prop(STRING)


class Lookup(Op):
    """The addresses of the memory that `address` points into. `end` is 0 once it is freed.

    Memory that the runtime has not been told of is taken to start at 0, and to have no end.
    """

    name = "check.lookup"
    address: Value = operand(INDEX)
    start: Value = result(INDEX)
    end: Value = result(INDEX)
    is_constant: Value = result(INDEX)
