"""Finds loop nests, and answers questions about their shape."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from minimlir.dialects.scf import For
from minimlir.ir import INDEX, Op, Value
from minimlir.ir.effects import is_pure
from minimlir.ir.interfaces import Loop
from minimlir.ir.traits import ISOLATED

from .domains import bounds_of
from .linear import Linear

MAX_DEPTH, MAX_OPS = 12, 1_000
"""The analyses compare pairs, so in a larger nest only the parts that are smaller are optimised."""
_Kind = TypeVar("_Kind", bound=Op)


def nests(root: Op) -> list[For]:
    """The outermost loops that are small enough to analyse."""
    return outermost(root, For)


def nest_of(loop: For) -> For:
    """The one of `nests` that holds the loop."""
    for outer in loop.ancestors():
        if outer.traits & ISOLATED or (isinstance(outer, For) and len(outer.walk()) > MAX_OPS):
            break
        loop = outer if isinstance(outer, For) else loop
    return loop


def outermost(
    root: Op, kind: type[_Kind], accepts: Callable[[_Kind], bool] = lambda op: True
) -> list[_Kind]:
    """The outermost ops of a kind that are small enough to analyse."""
    sizes: dict[Op, tuple[int, int]] = {}
    for op in root.walk_inside_out():
        inner = [sizes.get(child, (1, 0)) for child in op.children()]
        if op.traits & ISOLATED:  # No analysis may look into it from a loop outside.
            sizes[op] = MAX_OPS + 1, MAX_DEPTH
        elif inner:
            sizes[op] = 1 + sum(ops for ops, _ in inner), 1 + max(depth for _, depth in inner)
    found, pending = [], [root]
    while pending:
        op = pending.pop()
        ops, depth = sizes.get(op, (1, 0))
        if isinstance(op, kind) and ops <= MAX_OPS and depth <= MAX_DEPTH and accepts(op):
            found.append(op)
        else:
            pending += [child for child in op.children() if child.regions][::-1]
    return found


def all_loops(root: Op) -> list[For]:
    """Every loop of `nests`, each before those inside it."""
    return [loop for nest in nests(root) for loop in nest.find(For)]


def inner_loops(op: Op) -> list[For]:
    """The loops inside `op` that are in no other loop inside it."""
    return [
        loop
        for child in op.children()
        for loop in ([child] if isinstance(child, For) else inner_loops(child))
    ]


def loops_between(outer: Op, op: Op) -> list[For]:
    """The loops around `op`, from `outer` inwards."""
    found = []
    while op is not outer and op.parent:
        if isinstance(op := op.parent, For):
            found.append(op)
    return found[::-1]


def loop_of(value: Value) -> Loop | None:
    """The loop whose index this is, if it is one."""
    loop = None if value.op else value.block.parent
    return loop if isinstance(loop, Loop) and value is loop.induction else None


def name_of(loop: Loop) -> str:
    """For remarks: its index as the source has it, or else its depth, as linalg numbers loops."""
    return loop.induction.name or f"d{sum(isinstance(op, Loop) for op in loop.ancestors())}"


def counts_by_one(loop: For) -> bool:
    return loop.lower.type is INDEX and not loop.unsigned and loop.step.as_int == 1


def bounds(loop: For) -> list[Value]:
    """The lower one, the upper one and the step."""
    return loop.operands[:3]


def is_rectangular(outer: For, inner: Iterable[For]) -> bool:
    """Whether the bounds of the `inner` loops are settled before `outer` starts."""
    return not any(outer.contains(bound) for loop in inner for bound in bounds(loop))


def is_affine_in(loop: For, outer: Sequence[For]) -> bool:
    """Whether its bounds change only with the indices of the `outer` loops, and linearly."""
    found, indices = bounds_of(loop), {each.induction for each in outer}
    if not found or any(map(outer[0].contains, found.values - indices)):
        return False
    return all(form.is_linear_in(i) for form in found.lowers + found.uppers for i in indices)


def effectful_ops(loop: Loop) -> list[Op]:
    """The ops of the body, but for its arithmetic."""
    return [op for op in loop.body.entry.body if op.regions or not is_pure(op)]


def band(top: For) -> list[For]:
    """The loops from `top` down that could be in any order, dependences aside.

    Each holds only the next, and arithmetic. The last may hold anything.
    """
    loops: list[For] = []
    loop: Op = top
    while isinstance(loop, For) and not loop.inits and counts_by_one(loop):
        if loops and not is_affine_in(loop, loops):
            break
        loops.append(loop)
        if len(others := effectful_ops(loop)) != 1:
            break
        (loop,) = others
    return loops


def bands(root: Op) -> Iterator[list[For]]:
    """Every band, outermost first. The caller may change the one in hand, but not what it holds."""
    pending = nests(root)[::-1]
    while pending:
        top = pending.pop()
        loops = band(top)
        pending += inner_loops(loops[-1] if loops else top)[::-1]
        if loops:
            yield loops


def at_most(loop: Loop) -> int | None:
    """A limit on the trip count: the count itself, or the size of the tile that the loop covers."""
    found = window(loop)
    return found[1] if found else loop.trip_count


def window(loop: Loop) -> tuple[Linear, int] | None:
    """The narrowest range of fixed length that holds the loop's: its start, and its trip count."""
    return found.window if (found := bounds_of(loop)) else None


def is_tile(loop: Loop) -> bool:
    found = window(loop)
    return found is not None and bool(found[0].terms)
