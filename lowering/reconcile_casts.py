"""`--reconcile-unrealized-casts`."""

from __future__ import annotations

from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import Op, Type, Value
from minimlir.ir.verifier import types_of

Forms = dict[tuple[Type, ...], list[Value]]
"""The values that stand for the same thing along a chain of casts, by their types."""


def reconcile_casts(root: Op) -> None:
    """Bypass each chain of casts that ends in a type it has had before, and erase unused casts."""
    casts = root.find(UnrealizedCast)
    earlier: dict[UnrealizedCast, Forms] = {}
    for last in casts:
        chain: dict[UnrealizedCast, None] = {}
        link: UnrealizedCast | None = last
        while link and link not in earlier and link not in chain:
            chain[link] = None
            link = _feeder(link)
        forms = earlier.get(link, {}) if link else {}
        for cast in reversed(chain):
            forms = earlier[cast] = {tuple(types_of(cast.inputs)): cast.operands, **forms}
    for cast in casts:
        if same := earlier[cast].get(tuple(cast.result_types)):
            for old, new in zip(cast.results, same, strict=True):
                old.replace_uses(new)
    while casts:
        cast = casts.pop()
        if cast.chain and not any(result.users for result in cast.results):
            casts += filter(None, (value.producer(UnrealizedCast) for value in cast.inputs))
            cast.erase()


def _feeder(cast: UnrealizedCast) -> UnrealizedCast | None:
    """The cast whose results are exactly this one's inputs."""
    inner = cast.inputs[0].producer(UnrealizedCast) if cast.inputs else None
    return inner if inner and inner.results == cast.operands else None
