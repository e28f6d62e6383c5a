"""Unroll-and-jam: several iterations of a loop go through its body together, op by op.

Their chains of dependent arithmetic then overlap, and what they load in common is loaded once.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from minimlir.dialects import arith, scf
from minimlir.dialects.scf import For
from minimlir.ir import Block, Builder, Op, Value

from .accesses import varying_in


def jam(loop: For, copies: int) -> None:
    """The iterations must be independent, take one path, and only load, store and compute.

    Copies past the end repeat the last iteration. In step with it they store what it stores, so
    there is no remainder loop.
    """
    body, varying = loop.body.entry, varying_in(loop)
    originals = body.body
    b = Builder().move_before(loop)
    last = b.fold(arith.SubI(loop.upper, loop.step))
    loop.step = b.constant(copies)
    b.move_before(body.terminator)
    later = (b.emit(arith.AddI(loop.induction, b.constant(n))) for n in range(1, copies))
    indices = [loop.induction, *(b.emit(arith.MinSI(index, last)) for index in later)]
    _Lockstep([{loop.induction: index} for index in indices], varying, b).emit(originals)
    for op in originals:
        op.erase()


class _Lockstep:
    def __init__(self, copies: list[dict[Any, Any]], varying: set[Value], b: Builder) -> None:
        self.copies, self.varying, self.b = copies, varying, b

    def _all(self, values: Sequence[Value]) -> list[Value]:
        return [copy.get(value, value) for value in values for copy in self.copies]

    def _bind(self, values: Sequence[Value], copied: Sequence[Value]) -> None:
        for n, copy in enumerate(self.copies):
            copy.update(zip(values, copied[n :: len(self.copies)], strict=True))

    def _shared(self, value: Value) -> Value:
        return self._all([value])[0]

    def emit(self, ops: Sequence[Op]) -> None:
        for op in ops:
            if isinstance(op, For):
                self._loop(op)
            elif isinstance(op, scf.If):
                branches = [partial(self._block, r.entry) for r in op.regions if r.first]
                self._bind(
                    op.results, scf.build_if(self.b, self._shared(op.condition), *branches).results
                )
            elif self.varying.isdisjoint(op.operands):
                once = self.b.add(op.clone(self.copies[0]))
                self._bind(op.results, [value for value in once.results for _ in self.copies])
            else:
                for copy in self.copies:
                    self.b.add(op.clone(copy))

    def _block(self, block: Block) -> list[Value]:
        self.emit(block.body)
        return self._all(block.terminator.operands)

    def _loop(self, op: For) -> None:
        def body(index: Value, *carried: Value) -> list[Value]:
            self._bind([op.induction, *op.carried], [*[index] * len(self.copies), *carried])
            return self._block(op.body.entry)

        lower, upper, step = map(self._shared, op.operands[:3])
        loop = scf.build_for(self.b, lower, upper, step, self._all(op.inits), body)
        loop.unsigned = op.unsigned
        self._bind(op.results, loop.results)
