"""What ops do with the tensors that they are given."""

from __future__ import annotations

from collections.abc import Iterator

from minimlir.dialects import scf, vector
from minimlir.ir import Block, Op, Value
from minimlir.ir.dominance import reverse_postorder
from minimlir.ir.interfaces import Bufferizable, Carrier, Channel
from minimlir.ir.traits import ISOLATED
from minimlir.ir.types import AnyTensorType

Use = tuple[Op, int]
"""An op, and the position of one of its operands."""


def is_tensor(value: Value) -> bool:
    return isinstance(value.type, AnyTensorType)


def tensors(values: list[Value]) -> list[Value]:
    return [*filter(is_tensor, values)]


def channels(op: Op) -> list[Channel]:
    if isinstance(op, vector.Mask):
        return [Channel(len(op.results), [op.body.entry.terminator], [op])]
    return op.channels() if isinstance(op, Carrier) else []


def incoming_operands(op: Op) -> dict[Value, list[Use]]:
    """Maps each block argument and result to the operands that flow into it, the op's own first."""
    if isinstance(op, scf.Forall):
        pairs = zip(op.shared, op.results, op.destinations, strict=True)
        return {value: [(op, position)] for *values, position in pairs for value in values}
    return {
        value: [(sender, len(sender.operands) + lane) for sender in channel.senders]
        for channel in channels(op)
        for lane, (_, received) in enumerate(channel.lanes(), -channel.width)
        for value in received
    }


def in_order(root: Op) -> Iterator[tuple[Op | Block, bool]]:
    """Each op and block inside, after those that dominate it. An op with regions comes a second
    time when they end, with True."""
    pending: list[tuple[Op | Block, bool]] = [(root, False)]
    while pending:
        item, is_end = pending.pop()
        if item is not root:
            yield item, is_end
        if isinstance(item, Block):
            pending += [(op, False) for op in item][::-1]
        elif item.regions and not is_end and (item is root or not item.traits & ISOLATED):
            blocks = [block for region in item.regions for block in reverse_postorder(region)]
            pending += [(item, True), *((block, False) for block in reversed(blocks))]


def overwrites(op: Op, position: int) -> bool:
    """Whether the op has no use for the elements of this operand."""
    return isinstance(op, Bufferizable) and not op.reads_operand(position)
