"""The loops of a control-flow graph."""

from __future__ import annotations

from minimlir.ir import Block, Region
from minimlir.ir.dominance import DominatorTree

from .flow import closure


def natural_loops(region: Region) -> dict[Block, set[Block]]:
    """The blocks of each loop, by its header, which dominates them. Inner loops come first."""
    tree, found = DominatorTree(region), {}
    for header in reversed(tree.order):
        latches = (x for x in header.predecessors if tree.is_reachable(x))
        if pending := [latch for latch in latches if tree.dominates(header, latch)]:
            found[header] = blocks = {header}
            while pending:
                if (block := pending.pop()) not in blocks and tree.is_reachable(block):
                    blocks.add(block)
                    pending += block.predecessors
    return found


def irreducible_entries(region: Region) -> list[Block]:
    """The blocks by which some loop with no header is entered, if there is such a loop."""
    tree, seen = DominatorTree(region), set()
    for block in tree.order:
        seen.add(block)
        for target in block.successors:
            if target in seen and not tree.dominates(target, block):
                return _entries_around(target, tree)
    return []


def _entries_around(block: Block, tree: DominatorTree) -> list[Block]:
    """The entries of its strongly connected component, among the blocks below its dominator."""
    parent = next(each for each in tree.order if block in tree.children[each])
    below = {each for each in tree.order if tree.dominates(parent, each)} - {parent}
    loop = closure([block], lambda each: below.intersection(each.successors))
    loop &= closure([block], lambda each: below.intersection(each.predecessors))
    return [each for each in tree.order if each in loop and not loop.issuperset(each.predecessors)]
