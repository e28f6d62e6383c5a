"""Finds loops that are too deep for LLVM's optimiser, whose time is cubic in their depth."""

from __future__ import annotations

from minimlir.ir import Block, Op, Region
from minimlir.ir.dominance import reverse_postorder

_DEEPEST = 32


def has_deep_loops(lowered: Op) -> bool:
    return any(_nests_too_deep(body) for op in lowered.children() for body in op.regions)


def _nests_too_deep(body: Region) -> bool:
    """From the inside out, each loop's blocks are merged into its header."""
    numbers = {block: number for number, block in enumerate(reverse_postorder(body))}
    merged_into: dict[Block, Block] = {}
    heights = dict.fromkeys(numbers, 0)
    for header, number in reversed(numbers.items()):
        pending = [block for block in header.predecessors if numbers.get(block, -1) >= number]
        heights[header] = 1 if pending else 0
        while pending:
            block = pending.pop()
            while block in merged_into:
                block = merged_into[block]
            if numbers.get(block, -1) > number:
                merged_into[block] = header
                heights[header] = max(heights[header], heights[block] + 1)
                pending += block.predecessors
        if heights[header] > _DEEPEST:
            return True
    return False
