"""Lists whose items are each a constant or a value, such as a subview's sizes.

An op stores one as a property, with `DYNAMIC` in the gaps, and the operands that fill them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .arguments import refusal
from .core import Value
from .diagnostics import Invalid, count
from .layout import DYNAMIC, Extent

Mixed = int | Value


def join(static: Iterable[Extent], dynamic: Iterable[Value]) -> list[Mixed]:
    values = iter(dynamic)
    return [item if isinstance(item, int) else next(values) for item in static]


def split(items: Sequence[Mixed]) -> tuple[tuple[Extent, ...], list[Value]]:
    return tuple(map(extent, items)), [item for item in items if isinstance(item, Value)]


def extent(item: Mixed) -> Extent:
    if isinstance(item, Value):
        return DYNAMIC
    if not hasattr(item, "__index__"):
        raise refusal("an offset, a size or a stride", "an int or a Value", item)
    return int(item)


def resolved(item: Mixed) -> Mixed:
    """The item as an int, if it is a value that is constant."""
    known = item if isinstance(item, int) else item.as_int
    return item if known is None or known == -(2**63) else known  # That one spells `?`.


def require_filled(static: Sequence[Extent], dynamic: Sequence[Value], noun: str) -> None:
    if (gaps := static.count(DYNAMIC)) != len(dynamic):
        raise Invalid(f"needs {count(gaps, f'dynamic {noun}')}, but has {len(dynamic)}")
