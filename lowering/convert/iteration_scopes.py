"""Has each iteration of a loop give back the stack that it took, as an allocation scope should."""

from __future__ import annotations

from collections.abc import Iterator

from minimlir.dialects import func, llvm, memref, scf
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import Block, Builder, Op, Value
from minimlir.ir.traits import ALLOCATION_SCOPE, LOOP, TERMINATOR
from minimlir.ir.types import AnyMemRefType

_HOLDS_ADDRESS = AnyMemRefType | llvm.PointerType | llvm.StructType
_BORROWING = func.Call | func.CallIndirect | UnrealizedCast
"""A call's result is taken to be another buffer. A cast is how threads are lent one."""


def scope_iterations(root: Op) -> None:
    """Put each body that has allocas in a `memref.alloca_scope`, unless it passes one on."""
    wanted: dict[Block, None] = {}
    passing_on: set[Block] = set()
    for alloca in root.walk():
        if isinstance(alloca, memref.Alloca | llvm.Alloca):
            for body in _iterations_around(alloca):
                if not _outlives(alloca.result, body):
                    wanted[body] = None
                    break
                passing_on.add(body)
    for body in wanted:
        if body not in passing_on:
            _wrap(body)


def _iterations_around(op: Op) -> Iterator[Block]:
    """From the inside out, up to the first scope that is not a loop."""
    for outer in op.ancestors():
        is_scope = outer.traits & ALLOCATION_SCOPE
        if isinstance(outer, scf.Reduce) or (is_scope and outer.traits & LOOP):
            yield op.block
        elif is_scope:
            return
        op = outer


def _outlives(buffer: Value, body: Block) -> bool:
    """Whether the body may yield the buffer, or store its address."""
    pending, seen = [buffer], {buffer}
    while pending:
        value = pending.pop()
        for user in value.users:
            if user is body.terminator or _stores_outside(user, value, body):
                return True
            for each in _receivers(user):
                if isinstance(each.type, _HOLDS_ADDRESS) and each not in seen:
                    seen.add(each)
                    pending.append(each)
    return False


def _stores_outside(user: Op, value: Value, body: Block) -> bool:
    if not isinstance(user, memref.Store | llvm.Store) or user.value is not value:
        return False
    place = user.operands[1]
    is_local = isinstance(place.op, memref.Alloca | llvm.Alloca) and place.block is body
    return not is_local


def _receivers(user: Op) -> Iterator[Value]:
    """The values that one of the op's operands could become."""
    if isinstance(user, _BORROWING):
        return
    owner = user.parent if user.traits & TERMINATOR and user.parent else user
    yield from owner.results
    for region in owner.regions:
        for block in region:
            yield from block.arguments


def _wrap(body: Block) -> None:
    end, ops = body.terminator, [*body.body]
    assert body.parent
    b = Builder().move_before(end)
    b.loc = body.parent.loc
    scope = b.add(memref.AllocaScope(returns=[value.type for value in end.operands]))
    b.move_to(scope.body.append(Block()))
    for op in ops:
        b.add(op)
    b.add(memref.AllocaScopeReturn(end.operands))
    end.set_operands(scope.results)
