"""Interleaves independent iterations: each op of a loop's body is repeated for several iterations.

Their chains of dependent arithmetic then overlap, and what they load in common is loaded once.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from minimlir.dialects.scf import For
from minimlir.ir import Builder, Op, Value
from minimlir.lowering.analysis.accesses import other_effect, varying_in
from minimlir.lowering.analysis.domains import always_runs, bounds_of
from minimlir.lowering.analysis.nest_summary import NestSummary
from minimlir.lowering.analysis.nests import (
    counts_by_one,
    effectful_ops,
    inner_loops,
    is_affine_in,
    window,
)
from minimlir.lowering.builders.numbers import lift, minimum, value_of

from .lockstep import Lockstep, why_divergent
from .vectorize import Vectorization
from .vectorize.search import is_search


def why_not_interleaved(
    loop: For, vectorized: Mapping[For, Vectorization], summary: NestSummary
) -> str | None:
    """Why the loop cannot be interleaved, with these loops in it vectorised; None if it can."""
    if loop.inits or not counts_by_one(loop):
        return "it must count by one, and carry no values"
    if op := other_effect(loop):
        return f"it holds a '{op.name}'"
    if found := summary.dependence(loop):
        return str(found)
    for inner, how in vectorized.items():  # These would branch on what differs between copies.
        if how.stream or is_search(inner):
            return "a vectorised loop in it may take a different path in each iteration"
    if not (reason := why_divergent(loop, summary.varying(loop))):
        return None
    # The columns of a tile stand in the same lanes in each row, even if their ends move.
    match [*vectorized.items()]:
        case [(columns, how)] if inner_loops(columns) and _is_one_step(loop, columns, how.lanes):
            return why_divergent(columns, varying_in(loop, steady=[columns]))
    return reason


def _is_one_step(rows: For, columns: For, lanes: int) -> bool:
    """Whether `columns` is one masked step from the same start in each row."""
    start, width = window(columns) or (None, 0)
    return (
        start is not None
        and bool(start.terms)
        and rows.induction not in start.values
        and width <= lanes
        and [op for op in effectful_ops(rows) if op.regions] == [columns]
        and is_affine_in(columns, [rows])
        and always_runs(columns)
    )


def interleave_tile(tile: For, copies: int) -> None:
    """Replace a loop of 1 to `copies` iterations, which take one path and only load and store.

    Copies past the end repeat the last iteration. In step with it they store what it stores, so
    unlike `jam`, this needs no second loop for what is left over.
    """
    b, bounds = Builder().move_before(tile), bounds_of(tile)
    first, last = lift(b, tile.lower), lift(b, tile.upper) - 1
    is_whole = bounds and bounds.uppers == [bounds.lowers[0] + copies]
    indices = (first + n if is_whole or not n else minimum(first + n, last) for n in range(copies))
    _Interleaver(tile, [value_of(b, index) for index in indices], b).emit(tile.body.entry.body)
    tile.erase()


class _Interleaver(Lockstep):
    def __init__(self, loop: For, indices: Sequence[Value], b: Builder) -> None:
        super().__init__(loop, b)
        self.copies = [{loop.induction: index} for index in indices]

    def _find(self, value: Value, copy: dict[Value, Value]) -> Value:
        return copy.get(value) or self.scalar(value)

    def spread(self, values: Sequence[Value]) -> list[Value]:
        return [self._find(value, copy) for value in values for copy in self.copies]

    def bind(self, values: Sequence[Value], spread: Sequence[Value]) -> None:
        for n, copy in enumerate(self.copies):
            copy.update(zip(values, spread[n :: len(self.copies)], strict=True))

    def emit_varying(self, op: Op) -> None:
        for copy in self.copies:
            new = self.b.add(op.clone({value: self._find(value, copy) for value in op.operands}))
            copy.update(zip(op.results, new.results, strict=True))
