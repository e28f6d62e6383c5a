"""Finds the loops of which a tile of results can stay in registers, as in a matrix product."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import permutations
from math import prod
from typing import NamedTuple

from minimlir.dialects.scf import For
from minimlir.ir.types import estimated_bits
from minimlir.lowering.analysis.accesses import ElementAccess, lane_bits
from minimlir.lowering.analysis.nest_summary import NestSummary
from minimlir.lowering.analysis.nests import at_most, inner_loops, loops_between
from minimlir.lowering.optimize.cost import UNKNOWN_TRIPS, RegisterTile, Shape, innermost_cost
from minimlir.lowering.optimize.target import Target


class Contraction(NamedTuple):
    """Some reduction reads values that all `rows` share, and values that all `columns` share."""

    columns: For
    rows: For
    parallel: Sequence[For]
    """All the loops that choose a result. The others are the reduction's."""

    def shared_loads(self, top: For, summary: NestSummary) -> list[ElementAccess]:
        """Those in `top` that move with the column and the reduction, but not with the row."""
        return [
            load
            for load in summary.accesses(top)
            if not load.writes
            if summary.moves(load, self.columns) and not summary.moves(load, self.rows)
            if any(summary.moves(load, loop) for loop in self.sums(top, load))
        ]

    def cached_panel_loops(self, top: For, summary: NestSummary, target: Target) -> list[For]:
        """The loops that only choose a panel, if the cache holds all the panels at once."""
        loads, bits = self.shared_loads(top, summary), 0
        for load in loads:
            counts = [at_most(x) for x in loops_between(top, load.op) if summary.moves(load, x)]
            if None in counts:
                return []
            bits += prod(filter(None, counts)) * estimated_bits(load.buffer.type)
        theirs = Contraction(self.rows, self.columns, self.parallel).shared_loads(top, summary)
        loops = (loop for loop in self.parallel if loop not in (self.columns, self.rows))
        own = [loop for loop in loops if not any(summary.moves(x, loop) for x in theirs)]
        return own if theirs and bits <= 8 * target.l2_bytes else []

    def outer_loops(self, top: For, summary: NestSummary, target: Target) -> list[For]:
        """Those around the tile. The ones that choose a panel go first, so that it is read once.

        If all stay in the cache they go last, so that each thread keeps to its own rows.
        """
        loads, last = self.shared_loads(top, summary), self.cached_panel_loops(top, summary, target)
        outer = (loop for loop in self.parallel if loop not in (self.columns, self.rows, *last))
        return sorted(outer, key=lambda loop: not any(summary.moves(x, loop) for x in loads)) + last

    def sums(self, top: For, load: ElementAccess) -> list[For]:
        return [loop for loop in loops_between(top, load.op) if loop not in self.parallel]


def result_loops(loops: Sequence[For], summary: NestSummary) -> list[For]:
    """The loops of a band that move every store of its last."""
    stores = summary.stores(loops[-1])
    return [loop for loop in loops if all(summary.moves(store, loop) for store in stores)]


def find_contraction(
    loops: Sequence[For],
    summary: NestSummary,
    target: Target,
    parallel: Sequence[For] | None = None,
) -> Contraction | None:
    """The cheapest register tile that two of a band's `parallel` loops make.

    By default they are its `result_loops`, whether or not their iterations are independent.
    """
    parallel = result_loops(loops, summary) if parallel is None else parallel
    if len(parallel) < 2 or (len(parallel) == len(loops) and not inner_loops(loops[-1])):
        return None
    top, stores = loops[0], summary.stores(loops[-1])
    pairs = permutations(reversed(parallel), 2)
    shared = {pair: Contraction(*pair, parallel).shared_loads(top, summary) for pair in pairs}

    def cost(choice: Contraction) -> tuple[float, int]:
        columns, rows, _ = choice
        loads, varying = shared[columns, rows], summary.varying_if_innermost(columns)
        shape = Shape(
            columns.trip_count,
            rows.trip_count,
            prod(at_most(loop) or UNKNOWN_TRIPS for loop in choice.sums(top, loads[0])),
            all(store.stride(columns, varying) == 1 for store in stores),
            all(load.stride(columns, varying) == 1 for load in loads),
        )
        tile = RegisterTile.of(target, lane_bits(columns))
        return tile.cost(shape), innermost_cost(columns, stores, summary)

    choices = (
        Contraction(a, b, parallel) for (a, b), loads in shared.items() if loads and shared[b, a]
    )
    return min(choices, key=cost, default=None) or _dense_tile(
        shared, parallel, top, summary, target
    )


def _dense_tile(
    shared: Mapping[tuple[For, For], Sequence[ElementAccess]],
    parallel: Sequence[For],
    top: For,
    summary: NestSummary,
    target: Target,
) -> Contraction | None:
    """A tile with less to share, which pays only if no operand needs packing.

    In a depthwise convolution the rows share loads, and the columns none. In the product of a
    vector and panels, rows are so short that they stay in registers.
    """
    for (columns, rows), loads in shared.items():
        width = RegisterTile.of(target, lane_bits(columns)).width
        varying = summary.varying_if_innermost(columns)
        is_dense = all(x.stride(columns, varying) in (0, 1) for x in summary.accesses(top))
        if is_dense and (loads or columns.trip_count in (width, width // 2)):
            return Contraction(columns, rows, parallel)
    return None
