"""What ops do with the tensors that they are given."""

from __future__ import annotations

from collections.abc import Iterator

from minimlir.dialects import arith, bufferization, func, linalg, tensor, vector
from minimlir.ir import Block, Op, Value
from minimlir.ir.dominance import reverse_postorder
from minimlir.ir.interfaces import Carrier, Channel, Update
from minimlir.ir.traits import ISOLATED, SHAPE_ONLY
from minimlir.ir.types import AnyTensorType

VIEWS = tensor.Cast, tensor.ExtractSlice, tensor.Regroup, tensor.Reshape
"""The result is the first operand's memory, or a part of it."""


def is_tensor(value: Value) -> bool:
    return isinstance(value.type, AnyTensorType)


def tensors(values: list[Value]) -> list[Value]:
    return [*filter(is_tensor, values)]


def channels(op: Op) -> list[Channel]:
    if isinstance(op, vector.Mask):
        return [Channel(len(op.results), [op.body.entry.terminator], [op])]
    return op.channels() if isinstance(op, Carrier) else []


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


def is_understood(op: Op) -> bool:
    """Whether bufferization knows the op. A terminator goes with the op that it ends."""
    known = (*VIEWS, Update, Carrier, vector.Access, vector.Mask, tensor.Extract, tensor.Insertion)
    makers = arith.Constant, arith.Select, tensor.Empty, tensor.Dim, tensor.Rank
    calls = func.Func, func.Call
    return isinstance(op, (*known, *makers, *calls)) or op.name.startswith(
        ("bufferization.", "cf.")
    )


def overwrites(op: Op, position: int) -> bool:
    """Whether the op replaces every element of this operand, and looks at none."""
    if isinstance(op, linalg.Structured):
        is_unused = not op.body.entry.arguments[position].users
        return is_unused and (position < op.input_count or op.maps[position].is_permutation)
    if isinstance(op, tensor.InsertSlice):
        return position == 1 and op.is_whole
    if isinstance(op, vector.TransferWrite):
        is_whole = op.base.type.shape == op.vector_type.shape and op.permutation_map.is_identity
        is_masked = op.mask or isinstance(op.parent, vector.Mask)
        return is_whole and not is_masked and all(index.as_int == 0 for index in op.indices)
    if isinstance(op, bufferization.MaterializeInDestination | linalg.Softmax):
        return position == 1
    return bool(op.traits & SHAPE_ONLY) or isinstance(op, bufferization.DeallocTensor)


def reads_elements(op: Op, position: int) -> bool:
    """Whether the op computes with this operand's elements, and does not just hand them on."""
    if isinstance(op, linalg.Structured):
        return bool(op.body.entry.arguments[position].users)
    return isinstance(op, tensor.Extract | vector.TransferRead)


def goes_in_step(op: Op, read: int, written: int) -> bool:
    """Whether each element of one operand is read only just before the other's is written."""
    if isinstance(op, linalg.Structured):
        return op.maps[read] is op.maps[written] and op.maps[read].is_permutation
    return False
