"""Finds loop nests, and answers questions about their shape."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from minimlir.dialects import arith
from minimlir.dialects.scf import For
from minimlir.ir import INDEX, UNIT, Op, Value
from minimlir.ir.effects import is_pure
from minimlir.ir.traits import ISOLATED

MAX_DEPTH, MAX_OPS = 12, 1_000
"""The analyses compare pairs, so in a larger nest only the parts that are smaller are optimised."""
_INDEPENDENT = "minimlir.independent"


def nests(root: Op) -> list[For]:
    """The outermost loops that are small enough to analyse."""
    sizes: dict[Op, tuple[int, int]] = {}
    for op in root.walk_inside_out():
        inner = [sizes.get(child, (1, 0)) for child in op.children()]
        if op.traits & ISOLATED:  # No analysis may look into it from a loop outside.
            sizes[op] = MAX_OPS, MAX_DEPTH
        elif inner:
            sizes[op] = 1 + sum(ops for ops, _ in inner), 1 + max(depth for _, depth in inner)
    found, pending = [], [root]
    while pending:
        op = pending.pop()
        if isinstance(op, For) and sizes[op][0] <= MAX_OPS and sizes[op][1] <= MAX_DEPTH:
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


def loop_of(value: Value) -> For | None:
    """The loop whose index this is, if it is one."""
    loop = None if value.op else value.block.parent
    return loop if isinstance(loop, For) and value is loop.induction else None


def name_of(loop: For) -> str:
    """For remarks: its index as the source has it, or else its depth, as linalg numbers loops."""
    return loop.induction.name or f"d{sum(isinstance(op, For) for op in loop.ancestors())}"


def counts_by_one(loop: For) -> bool:
    return loop.lower.type is INDEX and not loop.unsigned and loop.step.as_int == 1


def bounds(loop: For) -> list[Value]:
    """The lower one, the upper one and the step."""
    return loop.operands[:3]


def _distance(start: Value, end: Value) -> int | None:
    """`n`, if `end` is computed as `start + n`."""
    addition = end.producer(arith.AddI)
    distance = addition.rhs.as_int if addition and addition.lhs is start else None
    return None if distance is None else max(distance, 0)


def is_rectangular(outer: For, inner: Iterable[For]) -> bool:
    """Whether the bounds of the `inner` loops are settled before `outer` starts."""
    return not any(outer.contains(bound) for loop in inner for bound in bounds(loop))


def steps(loop: For) -> list[Op]:
    """The ops of the body, but for its arithmetic."""
    return [op for op in loop.body.entry.body if op.regions or not is_pure(op)]


def band(top: For) -> list[For]:
    """The loops from `top` down that could be in any order, dependences aside.

    Each holds only the next, and arithmetic. The last may hold anything.
    """
    loops: list[For] = []
    loop: Op = top
    while isinstance(loop, For) and not loop.inits and counts_by_one(loop):
        if not is_rectangular(top, [loop]):
            break
        loops.append(loop)
        if len(others := steps(loop)) != 1:
            break
        (loop,) = others
    return loops


def bands(root: Op) -> Iterator[list[For]]:
    """Every band, outermost first. The caller may change the one in hand, and keep its loops."""
    pending = nests(root)[::-1]
    while pending:
        top = pending.pop()
        loops = band(top)
        if loops:
            yield loops
        pending += inner_loops(loops[-1] if loops else top)[::-1]


def is_known_independent(loop: For) -> bool:
    """Whether the iterations are known to touch no memory in common, but to read it."""
    return _INDEPENDENT in loop.attrs


def set_independent(loop: For, independent: bool = True) -> None:
    others = {key: value for key, value in loop.attrs.items() if key != _INDEPENDENT}
    loop.attrs = {**others, _INDEPENDENT: UNIT} if independent else others


def at_most(loop: For) -> int | None:
    """A limit on the trip count: the count itself, or the size of the tile that the loop covers."""
    limit = loop.upper.producer(arith.MinSI)
    size = _distance(loop.lower, limit.lhs) if limit else None
    return loop.trip_count if size is None else size


def is_tile(loop: For) -> bool:
    return loop.lower.as_int is None and at_most(loop) is not None
