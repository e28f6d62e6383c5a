"""Detects conflicting writes by the iterations of a parallel loop, as the interpreter runs it."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import affine, memref, scf
from minimlir.interpreter.machine import Iteration
from minimlir.interpreter.memory import Buffer
from minimlir.interpreter.values import Poison
from minimlir.ir import Op
from minimlir.ir.types import IntegerLike

PARALLEL_LOOPS = affine.Parallel, scf.Parallel, scf.Forall
ATOMICS = memref.AtomicRMW, memref.GenericAtomicRMW
UNORDERED = Poison("the order of atomic updates")
"""Stands for a value that the order of atomic updates decides. It agrees with any other."""


def commutes(atomic: Op) -> bool:
    """Whether any order of such updates leaves the same value in memory."""
    if not isinstance(atomic, memref.AtomicRMW) or atomic.kind == "assign":
        return False
    return isinstance(atomic.out.type, IntegerLike) or atomic.kind.startswith(("min", "max"))


class RaceDetector:
    """Finds lost updates and shared temporaries, which give the same outcome in any serial order.

    A read that races with a write shows when the loop runs backwards instead.
    """

    def __init__(self) -> None:
        self.races: dict[tuple[Op, Buffer], tuple[Op, int]] = {}
        """For a loop and a buffer, the op and the cell of the first conflicting write."""
        self.contended: set[Op] = set()
        """The atomic ops that updated a cell which another iteration updated too."""
        self._last: dict[tuple[Buffer, int], tuple[Op, tuple[Iteration, ...]]] = {}

    def record(
        self, op: Op, iterations: tuple[Iteration, ...], buffer: Buffer, cell: int, value: Any
    ) -> None:
        """Note a write that is about to happen. One that changes nothing is benign."""
        other, earlier = self._last.get((buffer, cell), (op, ()))
        self._last[buffer, cell] = op, iterations
        for now, then in zip(iterations, earlier, strict=False):
            if now.start == then.start and now.point != then.point:
                old = buffer.peek(cell)
                if isinstance(op, ATOMICS) and isinstance(other, ATOMICS):
                    self.contended |= {op, other}
                elif value != old and (value == value or old == old):  # All NaNs are alike.
                    self.races.setdefault((now.loop, buffer), (op, cell))
