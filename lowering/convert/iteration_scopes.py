"""Has each iteration of a loop give back the stack that it took, as an allocation scope should."""

from __future__ import annotations

from collections.abc import Iterator

from minimlir.dialects import llvm, memref, scf
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import Block, Builder, Op, Value
from minimlir.ir.traits import ALLOCATION_SCOPE, LOOP
from minimlir.lowering.analysis.flow import aliases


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
    # A cast is how threads are lent a buffer, for no longer than their loop runs.
    return any(
        user is body.terminator or _stores_outside(user, value, body)
        for value in aliases(buffer, lambda op: not isinstance(op, UnrealizedCast))
        for user in value.users
    )


def _stores_outside(user: Op, value: Value, body: Block) -> bool:
    if not isinstance(user, memref.Store | llvm.Store) or user.value is not value:
        return False
    place = user.operands[1]
    is_local = isinstance(place.op, memref.Alloca | llvm.Alloca) and place.block is body
    return not is_local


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
