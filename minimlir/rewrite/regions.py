"""Tidies regions: drops unreachable blocks, and ops and block arguments that nothing needs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from minimlir.ir import Block, Op, Region, Type, Value
from minimlir.ir.constraints import Constraint
from minimlir.ir.dominance import reverse_postorder
from minimlir.ir.effects import Summaries, is_dead, is_removable
from minimlir.ir.traits import PURE

Edges = dict[Block, list[tuple[Op, int]]]
"""For each block: the branches to it, each with the number of that successor."""


def ops_with_regions(root: Op) -> Iterator[Op]:
    pending = [root]
    while pending:
        yield (op := pending.pop())
        pending += reversed([inner for inner in op.children() if inner.regions])


def branching_regions(root: Op) -> list[Region]:
    regions = (region for op in ops_with_regions(root) for region in op.regions)
    return [region for region in regions if region.first is not region.last]


def erase_unreachable_blocks(region: Region) -> bool:
    reachable = set(reverse_postorder(region))
    lost = [block for block in region if block not in reachable]
    for block in lost:
        block.erase()
    return bool(lost)


def incoming_edges(region: Region) -> Edges:
    """Only for the blocks whose arguments may change: those reached by known branches alone."""
    incoming: Edges = {block: [] for block in region if block.users}
    for block in region:
        for edge, target in enumerate(block.successors):
            if block.terminator.passed(edge) is None:
                incoming.pop(target, None)
            elif target in incoming:
                incoming[target].append((block.terminator, edge))
    return incoming


def can_pass(branches: Iterable[Op], type: Type) -> bool:
    """Some branches are particular: LLVM's pass only its own types."""
    fields = (field for branch in branches for field in branch.declaration.operands)
    rules = (field.rule for field in fields if field.count == "many")
    return all(rule.accepts(type) for rule in rules if isinstance(rule, Constraint))


def pass_more(branch: Op, extras: Mapping[Block, Sequence[Value]]) -> None:
    """Add values to each of its edges that goes to one of these blocks."""
    edges = [(edge, extras[to]) for edge, to in enumerate(branch.successors) if to in extras]
    branch.update_passed({edge: [*(branch.passed(edge) or ()), *more] for edge, more in edges})


def erase_unused_ops(root: Op, keep: Container[Op] = ()) -> None:
    """Last first, so that one walk finds whole chains. Ops with regions stay."""
    for op in reversed(root.walk()):
        if not op.regions and is_dead(op) and op not in keep:
            op.erase()


def erase_built_in_vain(built: Iterable[Op]) -> None:
    """Of these ops, erase the pure ones whose results nothing needs."""
    pending = list(built)
    candidates = set(pending)
    while pending:
        op = pending.pop()
        if op.chain and op in candidates and op.traits & PURE == PURE and is_dead(op):
            pending += [value.owner for value in op.operands if isinstance(value.owner, Op)]
            op.erase()


def erase_dead_code(root: Op) -> bool:
    """Everything is dead until an op with effects needs it, so dead cycles go too."""
    ops = root.walk()[1:]
    incoming: Edges = {}
    for region in branching_regions(root):
        incoming |= incoming_edges(region)
    live = _live(ops, incoming)
    dead = [op for op in ops if op not in live]
    changes: dict[Op, dict[int, list[Value]]] = defaultdict(dict)
    for block, edges in incoming.items():
        kept = [argument for argument in block.arguments if argument in live]
        if len(kept) < len(block.arguments):
            for branch, edge in edges:
                passed = branch.passed(edge) or []
                changes[branch][edge] = [passed[argument.index] for argument in kept]
            block.set_arguments(kept)
    for branch, shortened in changes.items():
        branch.update_passed(shortened)
    for op in dead:
        op.erase()
    return bool(dead or changes)


def _live(ops: list[Op], incoming: Edges) -> set[Op | Value]:
    """The ops and the block arguments that are needed."""
    sources = {
        block: [branch.passed(edge) or [] for branch, edge in edges]
        for block, edges in incoming.items()
    }
    summaries: Summaries = {}
    live: set[Op | Value] = {op for op in ops if not is_removable(op, summaries)}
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
            pending += [passed[value.index] for passed in sources.get(owner, ())]
    return live


def _needs(branch: Op, incoming: Edges) -> list[Value]:
    """The operands of a branch, less those that it only passes to a removable argument."""
    needed = Counter(branch.operands)
    for edge, target in enumerate(branch.successors):
        if target in incoming:
            needed.subtract(branch.passed(edge) or ())
    return list(+needed)
