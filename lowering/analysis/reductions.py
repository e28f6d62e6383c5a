"""Recognises the values that a loop carries only to combine something into them."""

from __future__ import annotations

from typing import NamedTuple

from minimlir.dialects import arith
from minimlir.dialects.scf import For
from minimlir.dialects.vector.combining import COMBINERS
from minimlir.ir import Attribute, Op, Type, Value
from minimlir.ir.builder import number_attr

KINDS: dict[type[Op], str] = {op: kind for kind, op in arith.RMW_OPS.items()}
"""The ops that can combine the terms of a reduction."""
FINITE = frozenset({"nnan", "ninf"})
"""Promises that an identity or a partial result may break, though every term keeps them."""


def identity_of(combiner: type[Op], type: Type) -> Attribute:
    if combiner is arith.AddF:
        return number_attr(-0.0, type)  # Adding +0.0 would lose the sign of a sum of -0.0.
    return arith.rmw_identity(KINDS[combiner], type)


def is_ordered(op: Op) -> bool:
    """Whether combining the terms in another order could give another result."""
    return isinstance(op, arith.AddF | arith.MulF) and "reassoc" not in op.fastmath


class Reduction(NamedTuple):
    op: arith.Binary
    term: Value
    """What each iteration contributes."""

    @property
    def is_ordered(self) -> bool:
        return is_ordered(self.op)

    @property
    def kind(self) -> str:
        """As `vector.reduction` names it."""
        return next(kind for kind, ops in COMBINERS.items() if type(self.op) in ops)


def reductions(loop: For) -> list[Reduction] | None:
    """One for each carried value; None if some value is carried in another way."""
    found = []
    for carried, yielded in zip(loop.carried, loop.yielded, strict=True):
        op = yielded.producer(arith.Binary)
        if not (op and type(op) in KINDS and op.parent is loop and carried in op.operands):
            return None
        if not (carried.has_one_use and yielded.has_one_use):
            return None
        found.append(Reduction(op, op.rhs if op.lhs is carried else op.lhs))
    return found
