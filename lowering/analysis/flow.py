"""How a reference to memory passes from one value to another, as the ops declare it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import TypeVar

from minimlir.ir import FunctionType, Op, Type, Value, VectorType
from minimlir.ir.interfaces import Carrier
from minimlir.ir.traits import ALIAS, TERMINATOR
from minimlir.ir.types import ComplexType, ScalarType

T = TypeVar("T")


def refers(type: Type) -> bool:
    """Whether a value of this type may refer to memory, as a memref or a pointer does."""
    if isinstance(type, VectorType):
        type = type.element
    return not isinstance(type, ScalarType | ComplexType | FunctionType)


def references(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if refers(value.type)]


def flows(op: Op) -> Iterator[tuple[Value, Value]]:
    """Each pair of values in which the op may make the second refer to what the first does."""
    if op.traits & ALIAS:
        yield from zip(op.operands, references(op.results), strict=False)
    elif isinstance(op, Carrier):
        for channel in op.channels():
            for sent, received in channel.lanes():
                yield from product(references(sent), received)
    elif op.successors:
        for edge, block in enumerate(op.successors):
            if (passed := op.passed(edge)) is not None:
                yield from zip(references(passed), references(block.arguments), strict=True)
            else:
                yield from product(references(op.operands), references(block.arguments))
    elif not op.regions and op.effects() == ():  # Such as a select or a cast.
        yield from product(references(op.operands), references(op.results))


def conveyor(user: Op) -> Op:
    """The op whose `flows` say where this one's operands go."""
    is_yield = user.traits & TERMINATOR and not user.successors
    return user.parent if is_yield and user.parent else user


def sources(value: Value) -> list[Value]:
    """The values that it may be, or be a view of. With none, a reference starts here."""
    owner = value.op or (None if value.block.prev else value.block.parent)
    conveyors = [owner] if owner else value.block.users
    return [source for op in conveyors for source, target in flows(op) if target is value]


def is_view(op: Op) -> bool:
    return bool(op.traits & ALIAS)


def aliases(buffer: Value, through: Callable[[Op], bool] = bool) -> list[Value]:
    """The buffer and every value that it may become, other than by way of memory or a call."""
    found = [buffer]
    seen = {buffer}
    for value in found:
        for op in dict.fromkeys(map(conveyor, value.users)):
            for source, target in flows(op) if through(op) else ():
                if source is value and target not in seen:
                    seen.add(target)
                    found.append(target)
    return found


def closure(nodes: Iterable[T], step: Callable[[T], Iterable[T]]) -> set[T]:
    """These nodes of a graph, and all that any number of steps lead to."""
    pending = list(found := set(nodes))
    while pending:
        new = set(step(pending.pop())) - found
        found |= new
        pending += new
    return found


def lineage(value: Value) -> list[Value]:
    """The memref, the one that it is a view of, and so on."""
    chain: dict[Value, None] = {}
    while value not in chain:  # Code that cannot be reached may hold a view of itself.
        chain[value] = None
        if value.op and value.op.traits & ALIAS:
            value = value.op.operands[value.index]
    return [*chain]


def viewed(value: Value) -> Value:
    """The memref under all of its views."""
    return lineage(value)[-1]
