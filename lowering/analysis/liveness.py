"""Which values may still be used, at the start of each block and after each op."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from minimlir.ir import Block, Op, Value
from minimlir.rewrite.regions import ops_with_regions

Values = dict[Value, None]
"""A set that keeps its order, so that what is built from it is the same in every run."""


class Liveness:
    """Each region is taken alone: a use inside an op's regions also counts as a use by that op."""

    def __init__(self, root: Op, is_tracked: Callable[[Value], bool]) -> None:
        self._is_tracked = is_tracked
        self.live_in: dict[Block, Values] = defaultdict(dict)
        """Without the block's own arguments."""
        self.last_used_by: dict[Op, list[Value]] = {}
        for op in reversed([*ops_with_regions(root)]):
            blocks = [block for region in op.regions for block in region]
            pending = dict.fromkeys(blocks)
            while pending:
                block, _ = pending.popitem()
                if self._scan(block):
                    pending |= dict.fromkeys(block.predecessors)

    def captured(self, op: Op) -> Values:
        """The values from outside that the op's regions use."""
        entries = (region.first for region in op.regions if region.first)
        return {value: None for entry in entries for value in self.live_in[entry]}

    def _scan(self, block: Block) -> bool:
        """Go backwards through the block, and tell whether more is live at its start."""
        live = {value: None for after in block.successors for value in self.live_in[after]}
        for op in reversed([*block]):
            for value in op.results:
                live.pop(value, None)
            used = dict.fromkeys(filter(self._is_tracked, op.operands)) | self.captured(op)
            self.last_used_by[op] = [value for value in used if value not in live]
            live |= used
        for value in block.arguments:
            live.pop(value, None)
        before, self.live_in[block] = self.live_in[block], live
        return len(live) > len(before)
