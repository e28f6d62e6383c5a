"""Values that an op passes into, round and out of its regions for nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from minimlir.dialects.scf import ExecuteRegion, For, If, IndexSwitch, While
from minimlir.ir import CHANGED, Block, Value
from minimlir.ir.interfaces import Carrier, Channel
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

_REGION_OPS = (For, While, If, IndexSwitch, ExecuteRegion)


def keep_lanes(channel: Channel, lanes: Sequence[int], b: Rewriter) -> None:
    """Leave only these lanes, in this order."""

    def picked(values: list[Value]) -> list[Value]:
        start = len(values) - channel.width
        return values[:start] + [values[start + lane] for lane in lanes]

    for sender in channel.senders:
        sent = sender.operands
        sender.set_operands(picked(sent))
        b.released(sent)
    for receiver in channel.receivers:
        if isinstance(receiver, Block):
            receiver.set_arguments(picked(receiver.arguments))
        else:
            receiver.results = picked(receiver.results)
            for index, result in enumerate(receiver.results):
                result.index = index


@canonical.on(*_REGION_OPS)
def forward_only_source(op: Carrier, b: Rewriter) -> Replacement:
    """What can only ever hold one value from outside the op is that value."""
    lanes = [lane for channel in op.channels() for lane in channel.lanes()]
    sources: dict[Value, set[Value]] = {value: set() for _, received in lanes for value in received}
    feeds: dict[Value, list[Value]] = defaultdict(list)
    for sent, received in lanes:
        for value in sent:
            feeds[value] += received
    pending = [(value, value) for value in feeds if value not in sources]
    while pending:
        source, value = pending.pop()
        for fed in feeds.get(value, ()):
            if source not in sources[fed] and len(sources[fed]) < 2:  # Two are as bad as many.
                sources[fed].add(source)
                pending.append((source, fed))
    changed: Replacement = None
    for value, found in sources.items():
        if value.users and len(found) == 1 and (source := found.pop()).block.parent is not op:
            b.replace_uses(value, source)
            changed = CHANGED
    return changed


@canonical.on(*_REGION_OPS)
def merge_twin_lanes(op: Carrier, b: Rewriter) -> Replacement:
    """Two lanes that are always sent the same values receive the same values."""
    changed: Replacement = None
    for channel in op.channels():
        first: dict[tuple[Value, ...], tuple[Value, ...]] = {}
        for sent, received in channel.lanes():
            for value, twin in zip(received, first.setdefault(sent, received), strict=True):
                if value is not twin and value.users and sent:
                    b.replace_uses(value, twin)
                    changed = CHANGED
    return changed


@canonical.on(*_REGION_OPS)
def drop_unused_lanes(op: Carrier, b: Rewriter) -> Replacement:
    """What nothing receives need not be sent."""
    for channel in op.channels():
        lanes = enumerate(channel.lanes())
        used = [lane for lane, (_, received) in lanes if any(value.users for value in received)]
        if len(used) < channel.width:
            keep_lanes(channel, used, b)
            return CHANGED
    return None


@canonical.on(While)
def align_lanes(op: While, b: Rewriter) -> Replacement:
    """A condition that passes on just the loop's arguments passes them in their own order."""
    passed = op.test.values
    if passed == op.carried or len(passed) != len(op.carried) or {*passed} != {*op.carried}:
        return None
    keep_lanes(op.channels()[1], sorted(range(len(passed)), key=lambda lane: passed[lane].index), b)
    return CHANGED
