"""Loads a stencil's row once, and shuffles each element's neighbours out of it.

A vector as wide as a line of the cache straddles two lines at all addresses but one in each, and
then costs two loads. So `a[i - 1]`, `a[i]` and `a[i + 1]` come from this step's `a[i + 1]` and
the last one's.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from minimlir.dialects import cf, vector
from minimlir.dialects.scf import For
from minimlir.ir import Builder, Layout, Op, Value, VectorType
from minimlir.ir.types import bit_width
from minimlir.lowering.analysis.accesses import ElementAccess, accesses, lane_bits, varying_in
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.origins import may_alias
from minimlir.lowering.builders.indices import position_of
from minimlir.lowering.builders.numbers import put_together


class SlidingRow(NamedTuple):
    """Loads that each iteration of `loop` makes a few elements apart."""

    loop: For
    lanes: int
    first: ElementAccess
    """The one at the lowest address."""
    distances: dict[Op, int]
    """How far each is past that."""

    def start(self, index: Value, b: Builder) -> Value:
        """What a step before the one at `index` would have left, in the lanes that matter."""
        row = self._load(index, 0, b)
        return self._shuffle(row, row, max(self.distances.values()), b)

    def step(self, index: Value, last: Value, loaded: dict[Value, Value], b: Builder) -> Value:
        """Enters each load's vector in `loaded`, and gives `last` for the next step."""
        span = max(self.distances.values())
        ahead = self._load(index, span, b)
        for op, distance in self.distances.items():
            loaded[op.result] = self._shuffle(last, ahead, self.lanes - span + distance, b)
        return ahead

    def _load(self, index: Value, distance: int, b: Builder) -> Value:
        indices = {self.loop.induction: Linear.of(index) + distance}
        base, offset = position_of(b, self.first, indices)
        row = put_together(b, base, Layout(offset, (self.lanes,), (1,)))
        type = VectorType((self.lanes,), row.type.element)
        return b.emit(vector.Load(row, [b.constant(0)], returns=type))

    def _shuffle(self, low: Value, high: Value, start: int, b: Builder) -> Value:
        return b.emit(vector.Shuffle(low, high, tuple(range(start, start + self.lanes))))


def sliding_rows(loop: For, lanes: int) -> list[SlidingRow]:
    """The iterations must be independent, so that none writes an element that two of them read."""
    if loop.find(cf.Assert):
        return []
    rows: dict[Hashable, dict[ElementAccess, int]] = {}
    varying, written = varying_in(loop), set[Value]()
    for access in accesses(loop):
        if access.writes:
            written.add(access.buffer)
        elif _may_slide(access, loop, varying):
            moving = [each for each in access.subscripts if each[loop.induction]]
            if len(moving) == 1 and not any(may_alias(access.buffer, x, loop) for x in written):
                at = moving[0].constant
                row = (each - at * each[loop.induction] for each in access.subscripts)
                rows.setdefault((access.buffer, *row), {})[access] = at
    found = []
    for loads in rows.values():
        first = min(loads, key=loads.__getitem__)
        distances: dict[Op, int] = {load.op: at - loads[first] for load, at in loads.items()}
        if 0 < max(distances.values()) <= lanes:
            found.append(SlidingRow(loop, lanes, first, distances))
    return found


def _may_slide(load: ElementAccess, loop: For, varying: set[Value]) -> bool:
    return (
        load.op.parent is loop
        and bit_width(load.buffer.type) == lane_bits(loop)
        and load.depends_only_on([loop], loop)
        and load.stride(loop, varying) == 1
        and all(each[loop.induction] in (0, 1) for each in load.subscripts)
    )
