"""What a loop needs from outside, once it is a function of its own."""

from __future__ import annotations

from minimlir.dialects import func, memref
from minimlir.ir import MemRefType, Op, Value
from minimlir.ir.effects import has_no_effects
from minimlir.ir.traits import CONSTANT
from minimlir.ir.types import AnyMemRefType
from minimlir.lowering.analysis.origins import may_alias


class Captures:
    """Constants and views are made again inside, so that LLVM still sees their numbers."""

    def __init__(self, loop: Op) -> None:
        self.passed: list[Value] = []
        self.remade: list[Op] = []
        """Each after those that it uses."""
        self._loop, self._inside = loop, loop.walk()
        known = {*self._inside}
        seen: set[Value] = set()
        pending: list[Value | Op] = [value for op in self._inside for value in op.operands]
        pending.reverse()
        while pending:
            item = pending.pop()
            if isinstance(item, Op):
                self.remade.append(item)
            elif item not in seen and (item.op or item.block.parent) not in known:
                seen.add(item)
                if item.op and _is_cheap(item.op):
                    known.add(item.op)
                    pending += [item.op, *reversed(item.op.operands)]
                else:
                    self.passed.append(item)

    def exclusive(self) -> set[Value]:
        """The passed memrefs that are the loop's only way to their memory."""
        if any(map(_hides_its_memory, self._inside)):
            return set()
        made = [
            value
            for op in self._inside + self.remade
            if not isinstance(op, memref.Alias | memref.Allocation)
            for value in op.results
        ]
        buffers = [each for each in self.passed + made if isinstance(each.type, AnyMemRefType)]
        return {
            value
            for value in self.passed
            if isinstance(value.type, MemRefType)
            and not any(
                may_alias(value, other, self._loop) for other in buffers if other is not value
            )
        }


def _hides_its_memory(op: Op) -> bool:
    """A callee may use globals, a pointer may point anywhere, and threads share an atomic."""
    has_pointer = any(not isinstance(each.type, AnyMemRefType) for _, each in op.effects() or ())
    return has_pointer or isinstance(op, func.Call | memref.AtomicRMW)


def _is_cheap(op: Op) -> bool:
    is_view = isinstance(op, memref.Alias | memref.GetGlobal) and has_no_effects(op)
    return is_view or bool(op.traits & CONSTANT)
