"""`--reconcile-unrealized-casts`."""

from __future__ import annotations

from collections import defaultdict

from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import Op, Type, Value
from minimlir.ir.verifier import types_of

Types = tuple[Type, ...]


def reconcile_casts(root: Op) -> None:
    """Remove the unrealized casts that cancel out or are unused."""
    casts = root.find(UnrealizedCast)
    _bypass_round_trips(casts)
    _erase_unneeded(casts)


def _bypass_round_trips(casts: list[UnrealizedCast]) -> None:
    """A chain of casts that ends in types it has had before gives the values that it had then."""
    fed_by: dict[UnrealizedCast | None, list[UnrealizedCast]] = defaultdict(list)
    for cast in casts:
        fed_by[_input_cast(cast)].append(cast)
    earliest: dict[Types, list[Value]] = {}  # Along the chain in hand.
    pending: list[UnrealizedCast | Types] = [*fed_by[None]]
    while pending:
        item = pending.pop()
        if isinstance(item, tuple):  # All the chains through these types are done.
            del earliest[item]
            continue
        if (types := tuple(types_of(item.inputs))) not in earliest:
            earliest[types] = item.operands
            pending.append(types)
        if same := earliest.get(tuple(item.result_types)):
            for old, new in zip(item.results, same, strict=True):
                old.replace_uses(new)
        pending += fed_by[item]


def _erase_unneeded(casts: list[UnrealizedCast]) -> None:
    """Those that no other kind of op depends on, though they may use each other in a cycle."""
    unneeded = set(casts)
    users = {user for cast in casts for result in cast.results for user in result.users}
    pending = [value for user in users - unneeded for value in user.operands]
    while pending:
        if (cast := pending.pop().producer(UnrealizedCast)) and cast in unneeded:
            unneeded.remove(cast)
            pending += cast.operands
    for cast in unneeded:
        cast.erase()


def _input_cast(cast: UnrealizedCast) -> UnrealizedCast | None:
    """The cast whose results are exactly this one's inputs."""
    inner = cast.inputs[0].producer(UnrealizedCast) if cast.inputs else None
    return inner if inner and inner.results == cast.operands else None
