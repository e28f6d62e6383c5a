"""The order in which to look at functions that call one another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from minimlir.dialects import func
from minimlir.ir import Op
from minimlir.ir.symbols import Resolver
from minimlir.ir.tasks import Task, run_task


def uses_among_functions(root: Op) -> dict[Op, list[Op]]:
    """For each function that has a body, those of them that it names."""
    resolver = Resolver()
    uses: dict[Op, list[Op]] = {op: [] for op in root.find(func.Func) if not op.body.is_empty}
    for function, used in uses.items():
        used += (op for op in resolver.used_by(function) if op in uses)
    return uses


def callees_first(uses: Mapping[Op, Sequence[Op]]) -> tuple[list[Op], set[Op]]:
    """That order, and the functions that can reach themselves: Tarjan's components."""
    order: dict[Op, None] = {}
    recursive: set[Op] = set()
    stack: list[Op] = []
    lowest: dict[Op, int] = {}  # The lowest place on the stack that each can reach.

    def visit(function: Op) -> Task:
        lowest[function] = place = len(stack)
        stack.append(function)
        for used in uses[function]:
            if used not in lowest:
                yield visit(used)
            if used not in order:
                recursive.add(function)
                lowest[function] = min(lowest[function], lowest[used])
        if lowest[function] == place:
            order.update(dict.fromkeys(stack[place:]))
            del stack[place:]

    for function in uses:
        if function not in lowest:
            run_task(visit(function))
    return list(order), recursive
