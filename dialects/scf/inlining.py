"""Ways to take an scf op apart, which its patterns and its lowering share."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import cf
from minimlir.ir import Block, Op, Region, Value
from minimlir.rewrite import Rewriter

from .conditionals import ExecuteRegion
from .parallel import Forall, Parallel
from .yields import Yield


def join_after(op: Op, b: Rewriter) -> Block:
    """End the block at `op`. The rest goes to a new block, whose arguments replace the results."""
    rest = op.block.split(op.next)
    for result in op.results:
        b.replace_uses(result, rest.add_argument(result.type))
    return rest


def splice(region: Region, join: Block, b: Rewriter) -> Block:
    """Move a region's blocks before `join`, and branch to it from each yield. Gives the entry."""
    entry = region.entry
    for block in region:
        if isinstance(last := block.terminator, Yield):
            with b.at(block):
                b.add(cf.Br(join, last.values)).loc = last.loc
            last.erase()
    join.region.take(region, join)
    return entry


def branch_through(op: ExecuteRegion, b: Rewriter) -> None:
    b.add(cf.Br(splice(op.body, join_after(op, b), b)))


def inline_iteration(
    op: Parallel | Forall, point: Sequence[Value], totals: Sequence[Value], b: Rewriter
) -> list[Value]:
    """Move the body to the builder, as the iteration at `point`. Gives the reduced `totals`."""
    combiners = op.body.entry.terminator.regions if isinstance(op, Parallel) else ()
    aside = [Region().append(combiner.entry) for combiner in combiners]
    values = b.inline(op.body.entry, point)
    return [
        b.inline(combiner, [total, value])[0]
        for combiner, total, value in zip(aside, totals, values, strict=True)
    ]
