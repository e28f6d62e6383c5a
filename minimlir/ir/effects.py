"""What ops do to memory, counting the ops inside them."""

from __future__ import annotations

from collections.abc import Iterator

from .core import Value
from .declaration import Op
from .traits import ALLOCATE, FREE, NESTED_EFFECTS, PURE, READ, SYMBOL, TERMINATOR, WRITE

ANYTHING = READ | WRITE | ALLOCATE | FREE


def all_effects(op: Op) -> Iterator[tuple[int, Value | None]]:
    """Each effect with its buffer. An op that does not say gives `(ANYTHING, None)`."""
    pending = [op]
    while pending:
        op = pending.pop()
        effects = op.effects()
        if op.traits & NESTED_EFFECTS:
            pending += op.children()
            yield from effects or ()
        elif effects is None:
            yield ANYTHING, None
        else:
            yield from effects


def has_no_effects(op: Op) -> bool:
    return next(all_effects(op), None) is None


def is_pure(op: Op) -> bool:
    """Whether the op may be moved anywhere that its operands reach."""
    if op.traits & PURE == PURE and not op.regions:
        return op.is_speculatable()
    return has_no_effects(op) and all(inner.is_speculatable() for inner in op.walk())


def is_removable(op: Op) -> bool:
    """Whether nothing would be lost with the op, if its results were unused."""
    if op.traits & (TERMINATOR | SYMBOL):
        return False
    if op.traits & PURE == PURE and not op.regions:
        return True
    return all(effect in (READ, ALLOCATE) for effect, _ in all_effects(op))


def is_dead(op: Op) -> bool:
    for result in op.results:
        if result.users:
            return False
    return is_removable(op)
