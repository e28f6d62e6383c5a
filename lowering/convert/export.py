"""Passes that MLIR's pipelines run just before translation. Our translation needs neither."""

from __future__ import annotations

from minimlir.dialects import llvm
from minimlir.ir import Block, Builder, Op
from minimlir.ir.location import UNKNOWN


def strip_debuginfo(root: Op) -> None:
    """Makes the location of every op and block argument unknown."""
    for op in root.walk():
        op.loc = UNKNOWN
        for region in op.regions:
            for block in region:
                block.argument_locs = {}


def legalize_for_export(root: Op) -> None:
    """Splits each repeated edge to a block with arguments, which a phi could not tell apart."""
    for op in [op for op in root.walk() if op.successors and op.name.startswith("llvm.")]:
        targets = list(op.successors)
        for edge, target in enumerate(op.successors):
            if target.arguments and op.successors.index(target) < edge:
                targets[edge] = new = Block(value.type for value in target.arguments)
                Builder(op.block.chain.append(new), op.loc).add(llvm.Br(target, new.arguments))
        op.set_successors(targets)
