"""Small values for the unknowns that a picture needs, under which the views' conditions hold."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from minimlir.ir.affine import fits_index
from minimlir.ir.layout import Condition

from .places import Place, holds, is_empty
from .polynomial import Polynomial, Quantity, names_in
from .scalars import Scalars
from .tracing import Trace

_SIZE = re.compile(r"(.*)\.size(\d+)")
_SMALL = (*range(9), 10, 12, 16, 20, 24, 32)


class Example(NamedTuple):
    view: Place
    values: Mapping[str, int]


def examples(
    trace: Trace, most: int, retrace: Callable[[Mapping[str, int]], Trace], tries: int
) -> list[Example]:
    """For the first `most` views. It guesses, then changes one value at a time while that helps."""
    lift, views = trace.lift, trace.views[:most]
    leaves: dict[Place | None, set[str]] = {}
    for view in views:  # Its source's too, whose warnings it inherits.
        leaves[view] = lift.leaves(_numbers(view)) | leaves.get(view.source, set())
    needs = [sorted(leaves[view] - lift.bindings.keys()) for view in views]
    values = _guesses({name for names in needs for name in names}, views, lift)
    views = retrace(values).views[:most] if values else views
    changes = _changes(views, needs, values, lift)
    while (tries := tries - 1) > 0 and (change := next(changes, None)):
        changed = retrace(values | change).views[:most]
        if sum(map(_flaws, changed)) < sum(map(_flaws, views)):
            views, values = changed, values | change
            changes = _changes(views, needs, values, lift)
    return [
        Example(v, {n: values[n] for n in names}) for v, names in zip(views, needs, strict=True)
    ]


def _numbers(view: Place) -> list[Quantity]:
    sides = (side for condition in view.conditions for side in (condition.lhs, condition.rhs))
    return [*view.footprint.numbers, *view.root.layout.numbers, *sides]


def _failures(view: Place) -> list[Condition[Polynomial]]:
    """A view that leaves its buffer may be valid, but its picture would not look so."""
    wanted = view.conditions + ([] if view.is_part else view.containment)
    return [condition for condition in wanted if holds(condition) is False]


def _flaws(view: Place) -> int:
    """Passing an upper bound counts least, since a larger buffer would mend that."""
    failures = sum(1 if c.relation == "<" else 3 for c in _failures(view))
    return failures + 4 * (is_empty(view.layout) or bool(names_in(view.footprint.numbers)))


def _guesses(names: set[str], views: Sequence[Place], lift: Scalars) -> dict[str, int]:
    """An offset is 1, a step is 2, a view's size is 3, and a buffer ends in 6x8."""
    roles = dict.fromkeys(lift.leaves(n for view in views for n in view.layout.strides), 2)
    roles |= dict.fromkeys(lift.leaves(n for view in views for n in view.layout.sizes), 3)
    roles |= dict.fromkeys(lift.leaves(n for view in views for n in view.root.layout.sizes), 6)
    known = lift.bindable | lift.fixed.keys()

    def guess(name: str) -> int:
        if size := _SIZE.fullmatch(name):
            later = sum(f"{size[1]}.size{int(size[2]) + k}" in known for k in (1, 2))
            return lift.fixed.get(name, (8, 6, 2)[later])
        number, allowed = roles.get(name, 1), lift.ranges.get(name)
        return allowed[:2][-1] if allowed and number not in allowed else number

    return {name: guess(name) for name in names}


def _changes(
    views: Sequence[Place], needs: Sequence[list[str]], values: Mapping[str, int], lift: Scalars
) -> Iterator[dict[str, int]]:
    """For each flawed view: the sizes that it asks for, and then other small numbers."""
    flawed = [(_hints(v), names) for v, names in zip(views, needs, strict=True) if _flaws(v)]
    # A buffer that suits the view that reaches farthest suits the others too.
    for hints, names in sorted(flawed, reverse=True):
        free = [name for name in names if name not in lift.fixed]
        options = {
            (name, n): -n if n in hints and _is_of_buffer(name) else abs(n - values[name])
            for name in free
            for n in (*hints, *_SMALL, *lift.ranges.get(name, range(0))[:2])
            if n != values[name] and (name not in lift.ranges or n in lift.ranges[name])
        }
        yield from ({name: n} for name, n in sorted(options, key=options.__getitem__))


def _is_of_buffer(name: str) -> bool:
    return bool(_SIZE.fullmatch(name)) or name.endswith(".extent")


def _hints(view: Place) -> list[int]:
    """What would make the two sides of a failed condition meet, largest first."""
    sides = (n for c in _failures(view) for n in (c.lhs + (c.relation == "<"), c.rhs))
    return sorted(
        (n for n in sides if isinstance(n, int) and n >= 0 and fits_index(n)), reverse=True
    )
