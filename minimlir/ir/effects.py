"""What ops do to memory, counting the ops inside them."""

from __future__ import annotations

from .declaration import Op
from .traits import ALLOCATE, FREE, NESTED_EFFECTS, PURE, READ, SYMBOL, TERMINATOR, WRITE

ANYTHING = READ | WRITE | ALLOCATE | FREE
Summaries = dict[Op, int]
"""The effects of ops with regions. A pass that keeps one searches a deep nest only once."""


def effects_of(op: Op, summaries: Summaries | None = None) -> int:
    """All that the op may do, as a mask. One that does not say may do `ANYTHING`."""
    if not op.traits & NESTED_EFFECTS:
        return _own_effects(op)
    summaries = {} if summaries is None else summaries
    unknown = [] if op in summaries else [op]
    for outer in unknown:
        unknown += [o for o in outer.children() if o.traits & NESTED_EFFECTS and o not in summaries]
    for outer in reversed(unknown):
        found = _own_effects(outer)
        for inner in outer.children():
            found |= summaries[inner] if inner in summaries else _own_effects(inner)
        summaries[outer] = found
    return summaries[op]


def _own_effects(op: Op) -> int:
    effects, found = op.effects(), 0
    if effects is None:
        return 0 if op.traits & NESTED_EFFECTS else ANYTHING
    for effect, _ in effects:
        found |= effect
    return found


def has_no_effects(op: Op) -> bool:
    return not effects_of(op)


def is_pure(op: Op) -> bool:
    """Whether the op may be moved anywhere that its operands reach."""
    if op.traits & PURE == PURE and not op.regions:
        return op.is_speculatable()
    return has_no_effects(op) and all(inner.is_speculatable() for inner in op.walk())


def is_removable(op: Op, summaries: Summaries | None = None) -> bool:
    """Whether nothing would be lost with the op, if its results were unused."""
    if op.traits & (TERMINATOR | SYMBOL):
        return False
    if op.traits & PURE == PURE and not op.regions:
        return True
    return not effects_of(op, summaries) & (WRITE | FREE)


def is_dead(op: Op, summaries: Summaries | None = None) -> bool:
    for result in op.results:
        if result.users:
            return False
    return is_removable(op, summaries)
