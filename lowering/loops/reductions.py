"""Recognises the values that a loop carries only to combine something into them."""

from __future__ import annotations

from typing import NamedTuple

from minimlir.dialects import arith
from minimlir.dialects.scf import For
from minimlir.dialects.vector.combining import COMBINERS
from minimlir.ir import Attribute, Type, Value
from minimlir.ir.builder import number_attr

_KINDS = {op: kind for kind, op in arith.RMW_OPS.items() if not kind.endswith("numf")}


class Reduction(NamedTuple):
    op: arith.Binary
    term: Value
    """What each iteration contributes."""

    @property
    def is_ordered(self) -> bool:
        """Whether another order of the terms could give another result."""
        op = self.op
        return isinstance(op, arith.AddF | arith.MulF) and "reassoc" not in op.fastmath

    @property
    def kind(self) -> str:
        """As `vector.reduction` names it."""
        return next(kind for kind, ops in COMBINERS.items() if type(self.op) in ops)

    def identity(self, type: Type) -> Attribute:
        if isinstance(self.op, arith.AddF):
            return number_attr(-0.0, type)  # Adding +0.0 would lose the sign of a sum of -0.0.
        return arith.rmw_identity(_KINDS[self.op.__class__], type)


def reductions(loop: For) -> list[Reduction] | None:
    """One for each carried value; None if some value is carried in another way."""
    found = []
    for carried, yielded in zip(loop.carried, loop.yielded, strict=True):
        op = yielded.producer(arith.Binary)
        if not (op and type(op) in _KINDS and op.parent is loop and carried in op.operands):
            return None
        if not (carried.has_one_use and yielded.has_one_use):
            return None
        found.append(Reduction(op, op.rhs if op.lhs is carried else op.lhs))
    return found
