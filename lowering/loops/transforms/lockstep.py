"""Several iterations of a loop go through its body together, op by op.

The body may hold loops and conditionals of its own. Where the iterations take different paths
through one, it is left to the subclass, like any other op whose operands differ.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from minimlir.dialects import scf
from minimlir.dialects.scf import For
from minimlir.ir import Block, Builder, Op, Value
from minimlir.lowering.analysis.accesses import varying_in
from minimlir.lowering.analysis.nests import bounds, counts_by_one


def is_uniform(op: Op, varying: set[Value]) -> bool:
    """Whether it is a loop or a conditional through which all iterations take the same path."""
    controls = bounds(op) if isinstance(op, For) else op.operands
    return isinstance(op, For | scf.If) and varying.isdisjoint(controls)


def why_divergent(loop: For, varying: set[Value], masked: tuple[type[Op], ...] = ()) -> str | None:
    """Why its iterations cannot go through its body in step, if they may part in `masked` ops."""
    if not counts_by_one(loop):
        return "it does not count by one"
    for op in loop.walk()[1:]:
        if op.regions and not is_uniform(op, varying) and not isinstance(op, masked):
            if not isinstance(op, For | scf.If):
                return f"it holds a '{op.name}'"
            return f"its iterations take different paths through a '{op.name}'"
    return None


class Lockstep:
    """What the iterations share is emitted once. A subclass holds the values that differ."""

    def __init__(self, loop: For, b: Builder) -> None:
        self.loop, self.b = loop, b
        self.varying = varying_in(loop)
        self.scalars: dict[Value, Value] = {}
        """The new form of each value that the iterations share."""

    def spread(self, values: Sequence[Value]) -> list[Value]:
        """The new values that stand for these in all of the iterations."""
        raise NotImplementedError

    def bind(self, values: Sequence[Value], spread: Sequence[Value]) -> None:
        raise NotImplementedError

    def emit_varying(self, op: Op) -> None:
        raise NotImplementedError

    def scalar(self, value: Value) -> Value:
        return self.scalars.get(value, value)

    def emit(self, ops: Sequence[Op]) -> None:
        for op in ops:
            if isinstance(op, For):
                self._loop(op)
            elif isinstance(op, scf.If) and op.condition not in self.varying:
                arms = [partial(self._block, region.entry) for region in op.regions if region.first]
                self.bind(
                    op.results, scf.build_if(self.b, self.scalar(op.condition), *arms).results
                )
            elif self.varying.isdisjoint(op.operands) and not op.regions:
                self.b.add(op.clone(self.scalars))
            else:
                self.emit_varying(op)

    def _block(self, block: Block) -> list[Value]:
        self.emit(block.body)
        return self.spread(block.terminator.operands)

    def _loop(self, op: For) -> None:
        def body(index: Value, *carried: Value) -> list[Value]:
            self.scalars[op.induction] = index
            self.bind(op.carried, carried)
            return self._block(op.body.entry)

        lower, upper, step = map(self.scalar, bounds(op))
        loop = scf.build_for(self.b, lower, upper, step, self.spread(op.inits), body)
        loop.unsigned = op.unsigned
        self.bind(op.results, loop.results)
