"""Has each iteration of a loop give back the stack that it took, as an allocation scope should."""

from __future__ import annotations

from collections.abc import Iterator

from minimlir.dialects import cf, func, llvm, memref, scf
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.dialects.memref.allocation import enclose_in_scope
from minimlir.ir import Block, Builder, Op, Region, Value
from minimlir.ir.traits import ALLOCATION_SCOPE, LOOP
from minimlir.lowering.analysis.cycles import natural_loops
from minimlir.lowering.analysis.flow import aliases, closure, references
from minimlir.rewrite.regions import branching_regions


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
            enclose_in_scope(body)
    for region in branching_regions(root):
        _restore_on_back_edges(region)


def _iterations_around(op: Op) -> Iterator[Block]:
    """From the inside out, up to the first scope that is not a loop."""
    for outer in op.ancestors():
        if isinstance(outer, scf.Reduce) or outer.traits & LOOP:
            yield op.block
        elif outer.traits & ALLOCATION_SCOPE:
            return
        op = outer


def _outlives(buffer: Value, body: Block) -> bool:
    """Whether the body may yield the buffer, or store its address."""
    return any(
        user is body.terminator or _stores_outside(user, value, body)
        for value in _aliases(buffer)
        for user in value.users
    )


def _aliases(buffer: Value) -> set[Value]:
    """With the results of calls that it is passed to."""

    def step(value: Value) -> list[Value]:
        calls = [
            op for op in value.users if isinstance(op, func.Call | func.CallIndirect | llvm.Call)
        ]
        # A cast is how threads are lent a buffer, for no longer than their loop runs.
        found = aliases(value, lambda op: not isinstance(op, UnrealizedCast))
        return found + references(result for call in calls for result in call.results)

    return closure([buffer], step)


def _stores_outside(user: Op, value: Value, body: Block) -> bool:
    if not isinstance(user, memref.Store | llvm.Store) or user.value is not value:
        return False
    place = user.operands[1]
    is_local = isinstance(place.op, memref.Alloca | llvm.Alloca) and place.block is body
    return not is_local


def _restore_on_back_edges(region: Region) -> None:
    """A loop of branches notes the stack pointer at its header, and goes back with that again."""
    b = Builder()
    for header, blocks in natural_loops(region).items():
        ops = (op for block in blocks for top in block for op in top.walk())
        allocas = [op for op in ops if isinstance(op, memref.Alloca | llvm.Alloca)]
        if not allocas or any(_is_carried(op.result, header) for op in allocas):
            continue
        assert header.first
        saved = b.move_before(header.first).emit(llvm.INTRINSICS["stacksave"](returns=llvm.PTR))
        branches = [branch for branch in header.users if branch.block in blocks]
        latch = region.append(Block(header.argument_types))
        for branch in branches:
            branch.set_successors(latch if each is header else each for each in branch.successors)
        b.move_to(latch).add(llvm.INTRINSICS["stackrestore"](saved))
        b.add(cf.Br(header, latch.arguments))


def _is_carried(buffer: Value, header: Block) -> bool:
    return any(
        value.owner is header or any(_stores_outside(op, value, buffer.block) for op in value.users)
        for value in _aliases(buffer)
    )
