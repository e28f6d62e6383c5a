"""Checks that an access falls in memory that is there, not freed, and for a store not constant."""

from __future__ import annotations

from minimlir.dialects import func, llvm, memref, scf
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import Op, SymbolTable, Value
from minimlir.ir.layout import Condition
from minimlir.ir.traits import ALIAS, READ, REBASES, SHAPE_ONLY, WRITE
from minimlir.ir.types import AnyMemRefType
from minimlir.lowering.analysis.flow import aliases, is_view, lineage, viewed
from minimlir.lowering.builders.numbers import Index, Number, reach

from .accesses import Box
from .checker import Checker
from .ops import Lookup

_FREEING = memref.Dealloc | memref.AllocaScope | func.Call | func.CallIndirect | llvm.Call
FREED = "use of a buffer after its end"
"""The runtime knows how the buffer ended, and says so instead."""


def _escapes(buffer: Value) -> bool:
    """Whether the memref may be freed, or used other than in plain sight and within its bounds."""
    for value in aliases(buffer, is_view):
        if value.op and value.op.traits & REBASES and value.users:
            return True
        for user in value.users:
            used = [each for effect, each in user.effects() or () if effect & (READ | WRITE)]
            if not user.traits & (ALIAS | SHAPE_ONLY) and used.count(value) < value.users[user]:
                return True
    return False


class Memory:
    """Knows which faults the program could have at all, so that most accesses need no lookup."""

    def __init__(self, root: Op) -> None:
        ops = root.walk()
        self.stack = {op for op in ops if isinstance(op, memref.Alloca) and _escapes(op.out)}
        """The allocas that the runtime must know of."""
        self.globals = {op for op in ops if isinstance(op, memref.GetGlobal) and _escapes(op.out)}
        symbols = SymbolTable(root)
        reads = (op for op in ops if isinstance(op, memref.GetGlobal))
        self.constants = {op for op in reads if symbols[op.symbol].props["is_constant"]}
        self._may_hide_constant = not self.constants.isdisjoint(self.globals)
        self._may_free = bool(self.stack) or any(isinstance(op, memref.Dealloc) for op in ops)
        self._may_stray = any(op.traits & REBASES for op in ops)
        self.has_foreign_buffers = any(map(_gives_foreign_buffer, ops))
        self._freeing: set[Op | None] = set()
        for op in root.walk_inside_out():
            if op in self._freeing or isinstance(op, _FREEING):
                self._freeing.add(op.parent)

    def require_allocated(self, buffer: Value, box: Box | None, b: Checker) -> None:
        """Check that the elements lie in live memory. With no `box`, which ones is unknown."""
        *views, origin = lineage(buffer)
        maker = origin.op
        is_lasting = isinstance(maker, memref.GetGlobal | memref.Alloca) and maker not in self.stack
        is_fresh = isinstance(maker, memref.GetGlobal | memref.Allocation)
        may_stray = any(view.op and view.op.traits & REBASES for view in views)
        may_stray |= self._may_stray and not is_fresh
        if not may_stray and (is_lasting or not self._may_free):
            return
        start, end = map(b.lift, self._look_up(origin, b).results[:2])
        unless = box.unless if box else ()
        b.require_all([Condition(0, "<", end, FREED, ())], origin, unless=unless)
        if box and may_stray and box.buffer.type.strided:
            b.require_all(_inside(box, start, end, b), origin, unless=unless)

    def require_writable(self, buffer: Value, box: Box | None, b: Checker) -> None:
        """Check that the buffer is not a constant."""
        origin = viewed(buffer)
        is_constant: Index
        if isinstance(origin.op, memref.GetGlobal | memref.Allocation):
            is_constant = int(origin.op in self.constants)
        elif self._may_hide_constant:
            is_constant = b.lift(self._look_up(origin, b).is_constant)
        else:
            return
        is_variable = Condition(is_constant, "<=", 0, "store to a constant global", ())
        b.require_all([is_variable], origin, unless=box.unless if box else ())

    def _look_up(self, origin: Value, b: Checker) -> Lookup:
        """Before as many of the loops around as cannot change the answer."""
        assert b.before
        place = b.before
        for around in b.before.ancestors():
            if around in self._freeing or not isinstance(around, scf.For | scf.If | scf.While):
                break
            if place.block is origin.block:
                break
            place = around
        with b.at(place.block, place):
            return b.add(Lookup(b.base_address(origin).value))


def _gives_foreign_buffer(op: Op) -> bool:
    if isinstance(op, func.Func) and op.body.is_empty:
        return any(isinstance(type, AnyMemRefType) for type in op.function_type.results)
    is_cast = isinstance(op, UnrealizedCast)
    return is_cast and any(isinstance(type, AnyMemRefType) for type in op.result_types)


def byte_range(box: Box, b: Checker) -> tuple[Index, Index]:
    """From the base buffer's address, to the box's lowest byte and to just past its highest."""
    layout, size = b.layout(box.buffer), b.element_size(box.buffer.type.element)
    if box.first is box.last:
        low = layout.linearize(box.first) * size
        return low, low + size
    low, high = reach(layout, box.first, box.last)
    return low * size, (high + 1) * size


def _inside(box: Box, start: Index, end: Index, b: Checker) -> list[Condition[Number]]:
    shift, size = b.base_address(box.buffer) - start, end - start
    low, high = (shift + each for each in byte_range(box, b))
    message = "access to bytes {0} to {1} is outside the buffer's memory, which has {2} bytes"
    values = low, high - 1, size
    return [Condition(0, "<=", low, message, values), Condition(high, "<=", size, message, values)]
