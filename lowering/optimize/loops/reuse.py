"""Recognises nests in which a tile of results can stay in registers, as in a matrix product."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations
from math import prod
from typing import NamedTuple

from minimlir.dialects.scf import For
from minimlir.lowering.analysis.accesses import ElementAccess, accesses, innermost_cost, varying_in
from minimlir.lowering.analysis.nests import at_most, inner_loops, loops_between
from minimlir.lowering.analysis.tiles import Shape
from minimlir.lowering.loops.transforms.vectorize.widen import lane_bits
from minimlir.lowering.optimize.tuning import Tuning

_LONG = 64
"""A guess at the length of a sum."""


class Contraction(NamedTuple):
    """Some reduction reads values that all `rows` share, and values that all `columns` share."""

    columns: For
    rows: For
    shared: list[ElementAccess]
    """The loads that move with the column and the reduction, but not with the row."""


def find_contraction(top: For, candidates: Sequence[For], tuning: Tuning) -> Contraction | None:
    """The best choice among `candidates`, whose iterations are independent, in the nest `top`."""
    found = accesses(top)
    loops = top.find(For)
    varying = {loop: varying_in(loop, steady=loops) for loop in loops}
    stores = [access for access in found if access.writes]

    def moves(access: ElementAccess, loop: For) -> bool:
        return access.stride(loop, varying[loop]) != 0

    def only_with(moving: For, still: For) -> list[ElementAccess]:
        return [
            load
            for load in found
            if not load.writes and moves(load, moving) and not moves(load, still)
            if any(
                moves(load, loop) for loop in loops_between(top, load.op) if loop not in candidates
            )
        ]

    choices = [
        Contraction(columns, rows, shared)
        for columns, rows in permutations(reversed(candidates), 2)
        if (shared := only_with(columns, rows)) and only_with(rows, columns)
    ]

    def cost(choice: Contraction) -> tuple[float, int]:
        columns, rows, shared = choice
        sums = [x for x in loops_between(top, shared[0].op) if x not in candidates]
        shape = Shape(
            columns.trip_count,
            rows.trip_count,
            prod(at_most(loop) or _LONG for loop in sums),
            all(store.stride(columns, varying[columns]) == 1 for store in stores),
            all(load.stride(columns, varying[columns]) == 1 for load in shared),
        )
        return tuning.tile(lane_bits(columns)).cost(shape), innermost_cost(columns, stores)

    return min(choices, key=cost, default=None)


def contraction_in(loops: Sequence[For], tuning: Tuning) -> tuple[list[For], Contraction | None]:
    """The loops of a band that move every store, and the best tile that two of them make."""
    stores = [access for access in accesses(loops[0]) if access.writes]
    moving = [x for x in loops if all(innermost_cost(x, [store]) for store in stores)]
    has_sum = len(moving) > 1 and (len(moving) < len(loops) or inner_loops(loops[-1]))
    return moving, find_contraction(loops[0], moving, tuning) if has_sum else None
