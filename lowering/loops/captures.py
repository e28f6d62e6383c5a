"""What a loop needs from outside, once it is a function of its own."""

from __future__ import annotations

from minimlir.dialects import func, memref
from minimlir.ir import Block, MemRefType, Op, Value
from minimlir.ir.attributes import DictAttr
from minimlir.ir.effects import has_no_effects
from minimlir.ir.traits import CONSTANT
from minimlir.ir.types import AnyMemRefType
from minimlir.lowering.analysis.facts import Facts
from minimlir.lowering.analysis.origins import has_distinct_elements, stride_order, unaliased
from minimlir.rewrite import Rewriter

from .canonical.specialize import attributes_of


class Captures:
    """Constants and views are made again inside, so that LLVM still sees their numbers."""

    def __init__(self, loop: Op, remakes_globals: bool = True) -> None:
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
                if item.op and _is_cheap(item.op, remakes_globals):
                    known.add(item.op)
                    pending += [item.op, *reversed(item.op.operands)]
                else:
                    self.passed.append(item)

    def enter(self, function: func.Func) -> tuple[Rewriter, Op]:
        """Start the body of a function whose last arguments are what is passed.

        It gives a builder at the body's end, and a copy of the loop that is not yet placed.
        """
        entry = function.body.append(Block(function.function_type.inputs))
        mapping = dict(zip(self.passed[::-1], entry.arguments[::-1], strict=False))
        exclusive, attributes = self._exclusive(), [DictAttr(())] * len(entry.arguments)
        for value, argument in mapping.items():
            argument.name = value.name
            if isinstance(value.type, MemRefType):
                attributes[argument.index] = DictAttr.of(attributes_of(_facts(value, exclusive)))
        function.arg_attrs = tuple(attributes) if any(each.entries for each in attributes) else None
        b = Rewriter().move_to(entry)
        b.loc = self._loop.loc
        for op in self.remade:
            b.add(op.clone(mapping))
        return b, self._loop.clone(mapping)

    def _exclusive(self) -> set[Value]:
        """The memrefs that are the loop's only way to their memory."""
        if any(map(_hides_its_memory, self._inside)):
            return set()
        made = [
            value
            for op in self._inside + self.remade
            if not isinstance(op, memref.Alias | memref.Allocation)
            for value in op.results
        ]
        buffers = [each for each in self.passed + made if isinstance(each.type, AnyMemRefType)]
        return unaliased(buffers, self._loop)


def _facts(buffer: Value[MemRefType], exclusive: set[Value]) -> Facts:
    """What is known of it, beyond what its type says."""
    order = stride_order(buffer)
    return Facts(
        order=() if order == sorted(order) else tuple(order),
        no_alias=buffer in exclusive,
        no_self_overlap=not buffer.type.has_distinct_elements and has_distinct_elements(buffer),
    )


def _hides_its_memory(op: Op) -> bool:
    """A callee may use globals, a pointer may point anywhere, and threads share an atomic."""
    has_pointer = any(not isinstance(each.type, AnyMemRefType) for _, each in op.effects() or ())
    return has_pointer or isinstance(op, func.Call | memref.AtomicRMW)


def _is_cheap(op: Op, remakes_globals: bool) -> bool:
    if isinstance(op, memref.GetGlobal):
        return remakes_globals
    is_view = isinstance(op, memref.Alias) and has_no_effects(op)
    return is_view or bool(op.traits & CONSTANT)
