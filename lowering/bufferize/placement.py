"""Moves allocations out of loops and conditionals, and from the heap to the stack."""

from __future__ import annotations

from minimlir.dialects import memref, scf
from minimlir.ir import Op
from minimlir.ir.effects import effects_of
from minimlir.ir.interfaces import Loop
from minimlir.ir.traits import FREE, SHAPE_ONLY
from minimlir.lowering.analysis.flow import aliases, conveyor, flows, references
from minimlir.lowering.builders.loops import ensure_iteration
from minimlir.lowering.builders.overlap import bytes_of
from minimlir.rewrite import Patterns, Replacement, Rewriter


def _escapes(op: memref.Allocation) -> bool:
    """Whether the buffer may outlive its block, or be freed by anything but a dealloc in it."""
    for value, user in ((x, user) for x in aliases(op.out) for user in x.users):
        if isinstance(user, memref.Dealloc):
            is_known = user.block is op.block and value is op.out
        elif not (is_known := any(source is value for source, _ in flows(conveyor(user)))):
            is_access = any(x is value for _, x in user.effects() or ()) or user.traits & SHAPE_ONLY
            is_known = bool(is_access) and not (references(user.results) or effects_of(user) & FREE)
        if not is_known or user is op.block.last:
            return True
    return False


def hoist_loop_buffers(root: Op) -> None:
    """Has the iterations of sequential loops share each buffer that none of them passes on."""
    for op in (op for op in root.find(memref.Allocation) if not _escapes(op)):
        while isinstance(loop := op.parent, Loop | scf.While) and root.contains(loop):
            if any(map(loop.contains, op.operands)) or (op.operands and not ensure_iteration(loop)):
                break  # A size may be invalid where the loop does not run.
            loop.block.insert(op, loop)
            for free in (user for user in op.out.users if isinstance(user, memref.Dealloc)):
                loop.block.insert(free, loop.next)


def hoist_buffers(root: Op) -> None:
    """Allocates before a conditional each static buffer that leaves it, and that nothing frees."""
    for op in (op for op in root.find(memref.Alloc) if not op.operands):
        found = {*aliases(op.out)}
        if not any(effects_of(user) & FREE for value in found for user in value.users):
            while isinstance(up := op.parent, scf.If | scf.IndexSwitch) and found & {*up.results}:
                up.block.insert(op, up)


def to_stack(most_bytes: int | None, most_rank: int = 0, if_freed: bool = False) -> Patterns:
    """Patterns that make an alloca of each small alloc that stays in its block."""
    patterns = Patterns()

    @patterns.on(memref.Alloc)
    def promote(op: memref.Alloc, b: Rewriter) -> Replacement:
        type, frees = op.out.type, [x for x in op.out.users if isinstance(x, memref.Dealloc)]
        if type.is_static:
            is_small = most_bytes is None or 0 < type.size * bytes_of(type.element) <= most_bytes
        else:  # As in MLIR, a rank is the one size that is known to be small.
            is_small = type.rank <= most_rank and all(x.producer(memref.Rank) for x in op.operands)
        if not is_small or (if_freed and not frees) or _escapes(op):
            return None
        for free in frees:
            b.erase(free)
        return memref.Alloca(op.dynamic_sizes, op.symbols, op.alignment, returns=type)

    return patterns


def promote_buffers_to_stack(
    root: Op, *, max_alloc_size_in_bytes: int = 1024, max_rank_of_allocated_memref: int = 1
) -> None:
    Rewriter().apply_once(root, to_stack(max_alloc_size_in_bytes, max_rank_of_allocated_memref))
