"""Rewrites that bring a program to the form in which checked mode checks it and hoists checks."""

from __future__ import annotations

from minimlir.dialects import memref, scf
from minimlir.ir import Op
from minimlir.lowering.builders.loops import as_nest
from minimlir.rewrite.regions import branching_regions, erase_unreachable_blocks

from .checker import Checker, ops_in_functions
from .lifetimes import move_on_realloc


def erase_unreachable(module: Op) -> None:
    """Erase the blocks that no branch reaches."""
    for region in branching_regions(module):
        erase_unreachable_blocks(region)


def move_reallocs(module: Op) -> None:
    """Expand each realloc so that its buffer always moves."""
    for realloc in module.find(memref.Realloc):
        move_on_realloc(realloc, Checker().move_before(realloc))


def prepare_hoisting(module: Op) -> None:
    """Make parallel reductions serial, and leave nothing that it would be wrong to hoist."""
    b = Checker()
    for op in [*ops_in_functions(module)]:
        if isinstance(op, memref.AssumeAlignment):  # It could be moved ahead of its check.
            b.replace(op, [op.source])
        elif isinstance(op, scf.Parallel | scf.Forall) and op.results:
            b.replace(op, as_nest(op, b.move_before(op)))
