"""Where a buffer comes from, and so whether two buffers may overlap.

A caller that has seen the arrays says more through attributes on a function's arguments.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import Literal, NamedTuple

from minimlir.dialects import func, memref
from minimlir.ir import Attribute, MemRefType, Op, Value
from minimlir.ir.attributes import DenseArrayAttr
from minimlir.ir.interfaces import Carrier
from minimlir.ir.traits import ALLOCATE, REBASES

from .facts import HEAP, argument_bit
from .flow import lineage, sources, viewed
from .summaries import summary_of_call

NO_ALIAS = "llvm.noalias"
"""If the function writes to this memory at all, it reaches it through this argument alone."""
NO_SELF_OVERLAP = "minimlir.no_self_overlap"
"""Different indices give different elements."""
STRIDE_ORDER = "minimlir.stride_order"
"""An `array<i64>` of the dimensions, from the longest stride to the shortest. Only a hint."""

_MOST_VALUES = 32
"""Past this many on the way back from a buffer, it may come from anywhere."""


class Origin(NamedTuple):
    kind: Literal["allocation", "global", "argument", "exclusive argument", "unknown"]
    key: object = None

    def may_overlap(self, other: Origin) -> bool:
        kinds = {self.kind, other.kind}
        return (
            self == other or "unknown" in kinds or kinds in ({"argument"}, {"argument", "global"})
        )


def _function_of(value: Value) -> func.Func | None:
    """The function that `value` is an argument of, if it is one."""
    function = None if value.op else value.block.parent
    return function if isinstance(function, func.Func) and not value.block.prev else None


def _argument_attribute(value: Value, name: str) -> Attribute | None:
    function = _function_of(value)
    if function is None or not function.arg_attrs:
        return None
    return dict(function.arg_attrs[value.index].entries).get(name)


def _step_back(value: Value) -> tuple[list[Value], Origin | None]:
    """The values that it may be a view of, and the origin that it may have of its own."""
    op = value.op
    if found := sources(value):
        return found, None
    if _function_of(value):
        is_exclusive = _argument_attribute(value, NO_ALIAS)
        return [], Origin("exclusive argument" if is_exclusive else "argument", value)
    if isinstance(op, memref.GetGlobal):
        return [], Origin("global", op.symbol)
    if op and (ALLOCATE, value) in (op.effects() or ()):
        return [], Origin("allocation", op)
    if isinstance(op, func.Call) and (summary := summary_of_call(op)):
        returned = summary.results[value.index]
        if returned % argument_bit(0) in (0, HEAP):
            passed = [each for n, each in enumerate(op.operands) if returned & argument_bit(n)]
            return passed, Origin("allocation", op) if returned & HEAP else None
    return [], Origin("unknown")


def origins(buffer: Value) -> set[Origin]:
    """Found through views, selects, branches, loops, conditionals and calls."""
    found, pending = set(), [viewed(buffer)]
    for value in pending:
        earlier, origin = _step_back(value)
        found |= {origin} if origin else set()
        pending += (each for each in dict.fromkeys(map(viewed, earlier)) if each not in pending)
        if len(pending) > _MOST_VALUES:
            return {Origin("unknown")}
    return found


def may_alias(a: Value, b: Value, during: Op | None = None) -> bool:
    """Whether the two may share an element. If only one run of an op matters, more is known."""
    promised = {each.op: each for each in lineage(a) if each.producer(memref.DistinctObjects)}
    if any(promised.get(each.op, each) is not each for each in lineage(b)):
        return False
    a, b = viewed(a), viewed(b)
    if a is b:
        return True
    if not _origins_overlap(a, b):
        return False
    return not during or during.contains(a) or during.contains(b) or not _are_apart_at_once(a, b)


def unaliased(buffers: list[Value], during: Op) -> set[Value]:
    """Those that share no element with any other. Only ones with related origins are compared."""
    families = {each: {*map(_family, origins(each)), viewed(each)} for each in buffers}
    members: dict[object, list[Value]] = {"unknown": []}
    for buffer, keys in families.items():
        for key in keys:
            members.setdefault(key, []).append(buffer)

    def rivals(buffer: Value) -> Iterable[Value]:
        keys = families[buffer]
        return (
            buffers if "unknown" in keys else chain(*map(members.__getitem__, [*keys, "unknown"]))
        )

    return {
        a for a in buffers if not any(a is not b and may_alias(a, b, during) for b in rivals(a))
    }


def _family(origin: Origin) -> object:
    """Known origins overlap only if this is the same for both."""
    return {"unknown": "unknown", "argument": "outside", "global": "outside"}.get(
        origin.kind, origin
    )


def _origins_overlap(a: Value, b: Value) -> bool:
    others = origins(b)
    return any(origin.may_overlap(other) for origin in origins(a) for other in others)


def _are_apart_at_once(a: Value, b: Value) -> bool:
    """For two values that are both in scope at some point.

    A new allocation is apart from all that is older. So a loop's new buffer is apart from the one
    that the last iteration made. Two carried buffers are apart if every pair sent to them is, even
    if they swap places.
    """
    pending = [{a, b}]
    for pair in pending:
        if len(pair) == 1 or len(pending) > _MOST_VALUES:
            return False
        earlier = _earlier_pairs(*pair)
        if earlier is None and _origins_overlap(*pair):
            return False
        pending += (new for each in earlier or () if (new := {*map(viewed, each)}) not in pending)
    return True


def _earlier_pairs(a: Value, b: Value) -> list[tuple[Value, Value]] | None:
    """Gives pairs such that the two are apart if all of those are, or None if it cannot."""
    if a.owner is b.owner:
        return _sent_together(a, b)
    older, newer = (a, b) if _is_older(a, b) else (b, a)
    found, origin = _step_back(newer)
    if not _is_older(older, newer) or (origin and origin.kind != "allocation"):
        return None
    return [(older, each) for each in found]


def _sent_together(a: Value, b: Value) -> list[tuple[Value, Value]] | None:
    op = a.op or a.block.parent
    for channel in op.channels() if isinstance(op, Carrier) else ():
        sent = {value: senders for senders, received in channel.lanes() for value in received}
        if a in sent and b in sent:
            return [*zip(sent[a], sent[b], strict=True)]
    return None


def _is_older(a: Value, b: Value) -> bool:
    """For two values that are both in scope at some point. It cannot tell across branches."""
    if a.block is not b.block:
        inner = b.block.parent
        return inner is not None and any(op.block is a.block for op in (inner, *inner.ancestors()))
    if not a.op or not b.op:
        return not a.op
    before, after = b.op.prev, b.op.next
    while before and before is not a.op and after is not a.op:  # Both ways, as it is often near.
        before, after = before.prev, after and after.next
    return before is a.op


def has_distinct_elements(buffer: Value) -> bool:
    """Whether different indices into this memref always give different elements."""
    pending = [buffer]
    for value in pending:
        op, type = value.op, value.type
        if isinstance(type, MemRefType) and type.has_distinct_elements:
            continue
        if _argument_attribute(value, NO_SELF_OVERLAP):
            continue
        steps = op.strides if isinstance(op, memref.SubView) else []
        if (op and op.traits & REBASES) or not all(
            isinstance(step, int) and step for step in steps
        ):
            return False
        if not (earlier := sources(value)) or len(pending) > _MOST_VALUES:
            return False
        pending += (each for each in earlier if each not in pending)
    return True


def stride_order(value: Value[MemRefType]) -> list[int]:
    """The dimensions from the longest stride to the shortest, at a guess."""
    hint, natural = _argument_attribute(value, STRIDE_ORDER), [*range(value.type.rank)]
    if isinstance(hint, DenseArrayAttr) and sorted(hint.values) == natural:
        return [*map(int, hint.values)]
    return natural
