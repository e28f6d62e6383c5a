"""Unroll-and-jam: each op of a loop's body is repeated for several iterations.

Their chains of dependent arithmetic then overlap, and what they load in common is loaded once.
"""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects.scf import For
from minimlir.ir import Builder, Op, Value
from minimlir.lowering.build.numbers import lift, minimum, value_of

from .lockstep import Lockstep


def jam(loop: For, copies: int) -> None:
    """The iterations must be independent, take one path, and only load, store and compute.

    Copies past the end repeat the last iteration. In step with it they store what it stores, so
    there is no remainder loop.
    """
    originals, b = loop.body.entry.body, Builder().move_before(loop)
    last = lift(b, loop.upper) - 1
    loop.step = b.constant(copies)
    first = lift(b.move_before(loop.body.entry.terminator), loop.induction)
    later = [value_of(b, minimum(first + n, last)) for n in range(1, copies)]
    _Jammer(loop, [loop.induction, *later], b).emit(originals)
    for op in originals:
        op.erase()


class _Jammer(Lockstep):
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
