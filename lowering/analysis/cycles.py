"""The loops of a control-flow graph."""

from __future__ import annotations

from minimlir.ir import Block, Region
from minimlir.ir.dominance import DominatorTree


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
