"""The result of a comparison, and its text."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from minimlir.interpreter.memory import MemRef, dense_strides
from minimlir.interpreter.values import points, spell
from minimlir.ir import Type
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import count, listed
from minimlir.ir.types import element_type

_MOST_SHOWN = 48


class Verdict(NamedTuple):
    name: str
    calls: int = 0
    """How many calls were compared to their end."""
    counterexample: str = ""
    remark: str = ""
    """Why some calls, or all, could not be compared."""
    dump: Callable[[], str] | None = None
    """Gives the text of a file that holds the counterexample."""

    def __str__(self) -> str:
        name = spell_symbol(self.name)
        if self.counterexample:
            return f"{name} differs{self.counterexample}"
        if not self.calls:
            return f"{name}: not tried: {self.remark}"
        remark = f" ({self.remark})" if self.remark else ""
        return f"{name}: no difference in {count(self.calls, 'call')}{remark}"


@dataclass(frozen=True)
class Comparison:
    """What `minimlir.compare` found. Print it for the details."""

    _verdicts: Sequence[Verdict]

    @property
    def differs(self) -> bool:
        return any(verdict.counterexample for verdict in self._verdicts)

    @property
    def calls(self) -> dict[str, int]:
        """For each public function, how many calls showed no difference. 0 says nothing."""
        return {verdict.name: verdict.calls for verdict in self._verdicts}

    def __bool__(self) -> bool:
        """So that `assert compare(a, b)` fails on a difference, and when nothing could be tried."""
        return not self.differs and any(self.calls.values())

    def __str__(self) -> str:
        return "\n".join(map(str, self._verdicts)) or "there is no public function to try"

    __repr__ = __str__


def saved_counterexample(comparison: Comparison) -> str | None:
    """The first one, as `minimlir-compare --replay` reads it."""
    return next((verdict.dump() for verdict in comparison._verdicts if verdict.dump), None)


def spell_arguments(
    names: Sequence[str], values: Sequence[Any], types: Sequence[Type]
) -> Iterator[str]:
    owners: dict[object, tuple[str, MemRef]] = {}
    for name, value, type in zip(names, values, types, strict=True):
        text = f"{name} = {_spell_value(value, type)} : {type}"
        if isinstance(value, MemRef):
            if value.offset or value.strides != dense_strides(value.sizes):
                text += f", with offset {value.offset} and strides [{listed(value.strides)}]"
            owner, first = owners.setdefault(value.buffer, (name, value))
            if first is not value:
                shift = value.base + value.offset - first.base - first.offset
                text += f", which overlaps {owner} and starts {count(shift, 'element')} after it"
        yield text


def _spell_value(value: Any, type: Type) -> str:
    if not isinstance(value, MemRef | np.ndarray):
        return spell(value, type)
    shape, read = (
        (value.sizes, value.load) if isinstance(value, MemRef) else (value.shape, value.item)
    )
    shown = islice(points(shape), _MOST_SHOWN)
    items = [_spell_value(read(at), element_type(type)) for at in shown]
    if not items or math.prod(shape) > _MOST_SHOWN:
        return f"[{listed(items[:8] + ['...'] * bool(items))}] of shape [{listed(shape)}]"
    for size in reversed(shape):
        items = [f"[{listed(items[at : at + size])}]" for at in range(0, len(items), size)]
    return items[0]
