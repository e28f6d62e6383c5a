"""`--affine-scalrep`: removes loads whose values are at hand, and stores that nothing reads.

It treats the loads and stores of `memref` and of `affine` alike.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from minimlir.dialects import affine, memref, scf
from minimlir.ir import Block, Op, Type, Value
from minimlir.ir.traits import ISOLATED, NESTED_EFFECTS
from minimlir.lowering.analysis.dependence import Dependences, MemoryAccess
from minimlir.lowering.analysis.domains import context
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import outermost
from minimlir.lowering.analysis.origins import has_distinct_elements, may_alias

_LOADS = memref.Load, affine.Load, affine.VectorLoad
_STORES = memref.Store, affine.Store, affine.VectorStore
_MOST_PLACES = 128
"""Each store is compared with every place that is remembered, so the oldest are forgotten."""
_Fact = TypeVar("_Fact")


class _Place(NamedTuple):
    buffer: Value
    subscripts: tuple[Linear, ...]
    type: Type
    """Of the element, or of the vector that starts there."""

    def may_be_reached(self, access: MemoryAccess) -> bool:
        if not access.buffer or not may_alias(self.buffer, access.buffer):
            return not access.buffer
        is_comparable = access.buffer is self.buffer and self.type is self.buffer.type.element
        if not is_comparable or access.subscripts is None or not has_distinct_elements(self.buffer):
            return True
        gaps = [a - b for a, b in zip(self.subscripts, access.subscripts, strict=True)]
        is_apart = any(gap.constant and not gap.terms for gap in gaps)
        return not is_apart and context(access.op).given(zero=gaps).may_hold()


def _place(op: Op) -> _Place | None:
    if not isinstance(op, _LOADS + _STORES):
        return None
    return _Place(op.buffer, (*Linear.results_of(*op.place),), (op.results or op.operands)[0].type)


def _untouched(facts: dict[_Place, _Fact], accesses: Iterable[MemoryAccess]) -> dict[_Place, _Fact]:
    for access in accesses:
        facts = {place: fact for place, fact in facts.items() if not place.may_be_reached(access)}
    return dict([*facts.items()][-_MOST_PLACES:])


def replace_by_scalars(root: Op) -> None:
    small = {op for top in outermost(root, Op) for op in top.walk()}

    def accesses_of(op: Op) -> list[MemoryAccess]:
        is_large = op.regions and op not in small
        return [MemoryAccess(op, None, True, ())] if is_large else Dependences(op).accesses

    blocks, forwarded = list[Block](), dict[Value, None]()
    pending = [(block, dict[_Place, Value]()) for region in root.regions for block in region]
    while pending:
        block, held = pending.pop()
        blocks.append(block)
        for op in [*block]:
            before, place = held, _place(op)
            held = _untouched(held, (t for t in accesses_of(op) if t.writes)) if held else {}
            if place and op.results and place in held:
                op.result.replace_uses(held[place])
                op.erase()
                forwarded[place.buffer] = None
            elif place:
                held[place] = (op.results or op.operands)[0]
            # A loop's body starts with only what all of its iterations leave alone.
            known = before if isinstance(op, scf.If | affine.If) else held
            is_open = op.traits & NESTED_EFFECTS and not op.traits & ISOLATED
            pending += (
                (inner, {**known} if is_open and not inner.prev else {})
                for region in op.regions
                for inner in region
            )
    for block in blocks:
        unread: dict[_Place, Op] = {}
        for op in [*block]:
            if isinstance(op, _STORES) and (place := _place(op)):
                if overwritten := unread.pop(place, None):
                    overwritten.erase()
                unread[place] = op
            elif unread:
                unread = _untouched(
                    unread, (t for t in accesses_of(op) if not isinstance(t.op, _STORES))
                )
    for buffer in forwarded:
        _erase_if_never_read(buffer)


def _erase_if_never_read(buffer: Value) -> None:
    def only_writes(op: Op) -> bool:
        is_store = isinstance(op, _STORES) and op.operands[0] is not buffer
        return is_store or isinstance(op, memref.Dealloc)

    if (allocation := buffer.producer(memref.Allocation)) and all(map(only_writes, buffer.users)):
        for op in [*buffer.users, allocation]:
            op.erase()
