"""Tidies regions: drops unreachable blocks, and ops and block arguments that nothing needs."""

from __future__ import annotations

from minimlir.ir import Block, Op, Region, Value
from minimlir.ir.dominance import reverse_postorder
from minimlir.ir.effects import is_removable


def simplify_regions(root: Op, merge_blocks: bool = False) -> bool:
    changed = False
    for op in root.walk():
        for region in op.regions:
            if region.first is not region.last:
                changed |= erase_unreachable_blocks(region)
    return erase_dead_code(root) or changed


def erase_unreachable_blocks(region: Region) -> bool:
    reachable = set(reverse_postorder(region))
    lost = [block for block in region if block not in reachable]
    for block in lost:
        block.erase()
    return bool(lost)


def _incoming(block: Block) -> list[tuple[Op, int, list[Value]]] | None:
    """Each edge into the block with what it passes; None if the arguments must stay as they are."""
    edges = []
    for branch in block.users:
        for edge, target in enumerate(branch.successors):
            if target is block:
                if (passed := branch.passed(edge)) is None:
                    return None
                edges.append((branch, edge, passed))
    return edges if block is not block.region.first else None


def erase_dead_code(root: Op) -> bool:
    """Everything is dead until an op with effects needs it, so dead cycles go too."""
    ops = root.walk()[1:]
    blocks = (b for op in (root, *ops) for region in op.regions for b in region if b.arguments)
    incoming = {block: edges for block in blocks if block.users and (edges := _incoming(block))}
    live: set[Op | Value] = {op for op in ops if not is_removable(op)}
    pending: list[Value] = []
    for op in ops:
        if op in live:
            pending += _needs(op, incoming) if op.successors else op.operands
    while pending:
        value = pending.pop()
        owner = value.owner
        if isinstance(owner, Op):
            if owner not in live:
                live.add(owner)
                pending += owner.operands
        elif value not in live:
            live.add(value)
            pending += [passed[value.index] for _, _, passed in incoming.get(owner, ())]

    dead = [op for op in ops if op not in live]
    changed = bool(dead)
    for block, edges in incoming.items():
        kept = [argument for argument in block.arguments if argument in live]
        if len(kept) < len(block.arguments):
            for branch, edge, passed in edges:
                branch.set_passed(edge, [passed[argument.index] for argument in kept])
            block.set_arguments(kept)
            changed = True
    for op in dead:
        op.erase()
    return changed


def _needs(branch: Op, incoming: dict[Block, list[tuple[Op, int, list[Value]]]]) -> list[Value]:
    """The operands of a branch, less those that it only passes to a removable argument."""
    needed = branch.operands.copy()
    for edge, target in enumerate(branch.successors):
        if target in incoming:
            for value in branch.passed(edge) or ():
                needed.remove(value)
    return needed
