"""Block order and dominance within one region."""

from __future__ import annotations

from .core import Block, Region


def reverse_postorder(region: Region) -> list[Block]:
    """The reachable blocks, each after all that dominate it."""
    if region.first is region.last:
        return list(region)
    order, seen = [], {region.entry}
    stack = [(region.entry, iter(region.entry.successors))]
    while stack:
        block, successors = stack[-1]
        following = next((b for b in successors if b not in seen), None)
        if following is None:
            order.append(block)
            stack.pop()
        else:
            seen.add(following)
            stack.append((following, iter(following.successors)))
    return order[::-1]


class DominatorTree:
    """Built by the iteration of Cooper, Harvey and Kennedy."""

    def __init__(self, region: Region) -> None:
        self.order = order = reverse_postorder(region)
        rank = {block: number for number, block in enumerate(order)}
        parents = {0: 0}

        def meet(a: int, b: int) -> int:
            while a != b:
                a, b = (parents[a], b) if a > b else (a, parents[b])
            return a

        changed = True
        while changed:
            changed = False
            for number, block in enumerate(order[1:], 1):
                ranks = (rank.get(branch.block, -1) for branch in block.users)
                # Deepest first, so that the walks up the tree add up to one walk.
                parent, *others = sorted((r for r in ranks if r in parents), reverse=True)
                for other in others:
                    parent = meet(parent, other)
                changed |= parents.get(number) != parent
                parents[number] = parent

        self.children: dict[Block, list[Block]] = {block: [] for block in order}
        sizes = [1] * len(order)
        for number in range(len(order) - 1, 0, -1):
            sizes[parents[number]] += sizes[number]
        # Number the tree in preorder: a block dominates exactly the numbers in its span.
        self._spans = {block: range(len(order)) for block in order[:1]}
        free = {0: 1}
        for number, block in enumerate(order[1:], 1):
            parent = parents[number]
            self.children[order[parent]].append(block)
            start = free[parent]
            free[parent], free[number] = start + sizes[number], start + 1
            self._spans[block] = range(start, start + sizes[number])

    def is_reachable(self, block: Block) -> bool:
        return block in self._spans

    def dominates(self, upper: Block, lower: Block) -> bool:
        """Every block dominates itself, and one that cannot be reached."""
        span = self._spans.get(lower)
        return span is None or span.start in self._spans.get(upper, ())
