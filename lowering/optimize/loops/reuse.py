"""Recognises nests in which a tile of results can stay in registers, as in a matrix product."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from minimlir.dialects.scf import For
from minimlir.lowering.analysis.accesses import Reference, accesses, innermost_cost, varying_in
from minimlir.lowering.analysis.nests import loops_between


class Contraction(NamedTuple):
    """Some reduction reads values that all `rows` share, and values that all `columns` share."""

    columns: For
    rows: For
    shared: list[Reference]
    """The loads that move with the column and the reduction, but not with the row."""


def find_contraction(top: For, candidates: Sequence[For]) -> Contraction | None:
    """The best choice among `candidates`, whose iterations are independent, in the nest `top`."""
    found = accesses(top)
    loops = top.find(For)
    varying = {loop: varying_in(loop, steady=loops) for loop in loops}
    stores = [access for access in found if access.writes]

    def moves(access: Reference, loop: For) -> bool:
        return access.stride(loop, varying[loop]) != 0

    def only_with(moving: For, still: For) -> list[Reference]:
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
    return min(choices, key=lambda choice: innermost_cost(choice.columns, stores), default=None)
