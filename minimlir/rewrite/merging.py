"""Merges blocks that do the same thing, and drops the arguments that are always the same."""

from __future__ import annotations

from collections.abc import Hashable

from minimlir.ir import Block, Region, Value

from .regions import can_pass, incoming_edges, pass_more


def merge_identical_blocks(region: Region) -> bool:
    """Values from outside may differ between the blocks: those become new arguments."""
    groups: dict[Hashable, list[Block]] = {}
    for block in incoming_edges(region):
        if shape := _shape(block):
            groups.setdefault(shape, []).append(block)
    # Merging one group changes branches, and so perhaps the shapes of the next.
    for shape, blocks in groups.items():
        if len(blocks := [block for block in blocks if _shape(block) == shape]) > 1:
            _merge(blocks)
    return any(block.chain is None for blocks in groups.values() for block in blocks)


def _shape(block: Block) -> Hashable:
    """Equal for blocks that can merge. None for one that cannot merge with any."""
    values = [*block.arguments, *(result for op in block for result in op.results)]
    if any(op.regions for op in block) or block in block.successors:
        return None
    if any(user.block is not block for value in values for user in value.users):
        return None
    numbers = {value: number for number, value in enumerate(values)}
    # An operand from outside may differ between the blocks only if it can become an argument.
    used = {value.type for op in block for value in op.operands}
    free = {each for each in used if can_pass(block.users, each)}
    return tuple(value.type for value in values), *(
        (
            (type(op), len(op.results), op.segments, op.successors),
            (frozenset(op.encoded_props().items()), frozenset(op.attrs.items())),
            tuple(numbers.get(v, v.type if v.type in free else v) for v in op.operands),
        )
        for op in block
    )


def _merge(blocks: list[Block]) -> None:
    leader = blocks[0]
    added: dict[tuple[Value, ...], Value] = {}  # An argument, by what each block has in its place.
    for ops in zip(*blocks, strict=True):
        operands = []
        for values in zip(*(op.operands for op in ops), strict=True):
            if values[0].block is not leader and len(set(values)) > 1 and values not in added:
                added[values] = leader.add_argument(values[0].type)
            operands.append(added.get(values, values[0]))
        ops[0].set_operands(operands)
    extras = {block: [values[number] for values in added] for number, block in enumerate(blocks)}
    for branch in dict.fromkeys(branch for block in blocks for branch in block.users):
        pass_more(branch, extras)
        branch.set_successors(leader if each in extras else each for each in branch.successors)
    for block in blocks[1:]:
        block.erase()


def forward_uniform_arguments(region: Region) -> bool:
    """An argument that every edge gives the same value is that value."""
    changed = False
    for block, edges in incoming_edges(region).items():
        passed = [branch.passed(edge) or () for branch, edge in edges]
        for argument, *values in zip(block.arguments, *passed, strict=True):
            if argument.users and len(set(values)) == 1 and values[0] is not argument:
                argument.replace_uses(values[0])
                changed = True
    return changed
