"""Recognises the values that a loop carries only to combine something into them."""

from __future__ import annotations

from typing import NamedTuple

from minimlir.dialects import arith, scf
from minimlir.dialects.vector.combining import COMBINERS
from minimlir.ir import Attribute, Op, Type, Value
from minimlir.ir.builder import number_attr
from minimlir.ir.interfaces import Loop

FINITE = frozenset({"nnan", "ninf"})
"""Promises that an identity or a partial result may break, though every term keeps them."""
_KINDS: dict[type[Op], str] = {op: kind for kind, op in arith.RMW_OPS.items()}


class Reduction(NamedTuple):
    combiner: type[arith.Binary]
    term: Value
    """What each iteration contributes."""
    ops: tuple[Op, ...]
    """Those that combine it with the total. The last gives the new total."""

    @property
    def flags(self) -> frozenset[str]:
        return frozenset(self.ops[-1].props.get("fastmath", ()))

    @property
    def is_ordered(self) -> bool:
        """Whether combining the terms in another order could give another result."""
        return self.combiner in (arith.AddF, arith.MulF) and "reassoc" not in self.flags

    @property
    def kind(self) -> str:
        """As `vector.reduction` names it."""
        return next(kind for kind, ops in COMBINERS.items() if self.combiner in ops)

    def identity(self, type: Type) -> Attribute:
        if self.combiner is arith.AddF:
            return number_attr(-0.0, type)  # Adding +0.0 would lose the sign of a sum of -0.0.
        return arith.rmw_identity(_KINDS[self.combiner], type)


def reductions(loop: Loop | scf.Parallel | scf.Forall) -> list[Reduction] | None:
    """One for each result; None if some value is carried in another way."""
    if isinstance(loop, Loop):
        found = [*map(reduction_of, loop.carried, loop.yielded)]
    elif isinstance(loop, scf.Parallel):
        blocks = [combiner.entry for combiner in loop.body.entry.terminator.regions]
        found = [reduction_of(each.arguments[0], each.terminator.operands[0]) for each in blocks]
        pairs = zip(found, blocks, strict=True)
        if any(each and each.term is not block.arguments[1] for each, block in pairs):
            return None
    else:
        return None if loop.inits else []
    return [each for each in found if each] if all(found) else None


def reduction_of(total: Value, new_total: Value) -> Reduction | None:
    """Recognises `new_total` as `total` combined with a term, if neither has another use."""
    op = new_total.op
    if not op or op.block is not total.block or not new_total.has_one_use:
        return None
    sides, test = op.operands[-2:], op.operands[0].op if op.operands else None
    if len(sides) != 2 or sides.count(total) != 1:
        return None
    term = sides[sides[0] is total]
    if isinstance(op, arith.Binary) and type(op) in _KINDS and total.has_one_use:
        return Reduction(type(op), term, (op,))
    # `a < b ? a : b` on integers is their minimum, and so on.
    if not (isinstance(op, arith.Select) and isinstance(test, arith.CmpI)):
        return None
    is_alone = test.out.has_one_use and total.users.keys() == {test, op}
    if not is_alone or test.predicate in ("eq", "ne") or {*test.operands} != {*sides}:
        return None
    signedness, direction = test.predicate[0], test.predicate[1]
    extreme = "max" if (direction == "g") == (op.if_true is test.lhs) else "min"
    return Reduction(arith.RMW_OPS[extreme + signedness], term, (test, op))
