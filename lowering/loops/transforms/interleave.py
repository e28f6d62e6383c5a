"""Interleaves independent iterations: each op of a loop's body is repeated for several iterations.

Their chains of dependent arithmetic then overlap, and what they load in common is loaded once.
"""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects.scf import For
from minimlir.ir import Builder, Op, Value
from minimlir.lowering.analysis.domains import bounds_of
from minimlir.lowering.builders.numbers import lift, minimum, value_of

from .lockstep import Lockstep


def interleave(tile: For, copies: int) -> None:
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
