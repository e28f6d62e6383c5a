"""Finds the floating-point sums over loops, whether the total is a value or lies in memory.

`reductions.py` knows the one form that the loop passes transform. This takes a program as it is
written: with several terms an iteration, under conditions, in linalg or in any loop.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from minimlir.dialects import arith, complex, linalg, math, scf, vector
from minimlir.ir import FloatType, Op, Value
from minimlir.ir.interfaces import Access, Carrier, Loop
from minimlir.ir.traits import LOOP, WRITE
from minimlir.ir.types import ComplexType, element_type

from .flow import closure, conveyor, viewed
from .linear import Linear

_ADDITIONS = arith.AddF, arith.SubF, math.Fma, complex.Add, complex.Sub
_MOVES = arith.Select, complex.Part, complex.Create


REORDERED = "minimlir.reordered"
"""On a named linalg op: a script has changed the order of its sum."""


_FUSED = "vector.fma", "vector.outerproduct"  # What a contraction is lowered to.


def unordered_sums(root: Op) -> int:
    """How many ops on whole arrays or vectors state no order for their floating-point terms."""

    def is_unordered(op: Op) -> bool:
        if isinstance(op, vector.Contract | vector.MultiReduction) or op.name in _FUSED:
            return _is_inexact(op.result)
        is_in_linalg = isinstance(op.parent, linalg.Structured)
        return REORDERED in op.attrs or (is_in_linalg and "reassoc" in op.props.get("fastmath", ()))

    return sum(map(is_unordered, root.walk()))


def accumulations(root: Op) -> Iterator[Op]:
    """The ops that add a term to a running total, which serves nothing else until it is whole."""
    ops = root.walk()
    for op in ops:
        if isinstance(op, Carrier) and op.traits & LOOP:
            for total in op.regions[0].entry.arguments:
                yield from _additions(total, op.regions[-1].entry.terminator)
        elif isinstance(op, linalg.Structured) and "reduction" in op.iterators:
            for total in op.body.entry.arguments[op.input_count :]:
                yield from _additions(total, op.body.entry.terminator)
        elif isinstance(op, scf.Reduce):
            for combiner in op.combiners:
                yield from _additions(combiner.entry.arguments[0], combiner.entry.terminator)
        elif isinstance(op, vector.Reduction) and op.kind == "add" and _is_inexact(op.result):
            yield op
    yield from _in_memory([op for op in ops if isinstance(op, Access)])


def _is_inexact(value: Value) -> bool:
    return isinstance(element_type(value.type), FloatType | ComplexType)


def _additions(total: Value, end: Op) -> list[Op]:
    """Those on the way from `total` to `end`, if it gets there and has no other use."""
    if not _is_inexact(total):
        return []
    users: dict[Op, None] = {}
    values, seen = [total], {total}
    for value in values:
        users |= dict.fromkeys(value.users)
        for user in value.users.keys() - {end}:
            if not (following := _next_totals(value, user)):
                return []
            # What leaves the loop is whole.
            values += (v for v in following if v not in seen and v.op is not total.block.parent)
            seen.update(following)
    return [op for op in users if isinstance(op, _ADDITIONS)] if end in users else []


def _next_totals(total: Value, user: Op) -> list[Value]:
    """What the total becomes in this op. Nothing, if the op does more than add to it or move it."""
    if isinstance(carrier := conveyor(user), Carrier):
        lanes = (lane for channel in carrier.channels() for lane in channel.lanes())
        return [value for sent, received in lanes if total in sent for value in received]
    if isinstance(user, arith.SubF | complex.Sub) and total is user.operands[1]:
        return []
    if isinstance(user, math.Fma) and total in user.operands[:2]:
        return []
    return [user.result] if isinstance(user, _ADDITIONS + _MOVES) else []


def _in_memory(accesses: list[Access]) -> Iterator[Op]:
    """`m[i] += x` is a sum over a loop that keeps `i` fixed, and writes `m` in no other way."""
    loads: dict[object, Value] = {}
    updates: dict[Access, list[Op]] = {}
    for op in accesses:
        if any(map(_is_inexact, op.results or op.operands[:1])):
            address = op.block, op.buffer, *Linear.results_of(*op.place)
            if op.results:
                loads[address] = op.result
            elif (old := loads.pop(address, None)) and (additions := _additions(old, op)):
                updates[op] = additions

    @cache
    def overwritten(loop: Op) -> set[Value]:
        effects = (each for op in loop.walk() if op not in updates for each in op.effects() or ())
        return {viewed(buffer) for effect, buffer in effects if effect & WRITE and buffer}

    for store, additions in updates.items():
        if (loop := _repeating_loop(store)) and viewed(store.buffer) not in overwritten(loop):
            yield from additions


def _repeating_loop(access: Access) -> Op | None:
    """The innermost loop around it that comes back to the same address."""

    def inputs(value: Value) -> list[Value]:
        owner = value.op or value.block.parent
        return [*owner.operands] if owner else []

    address = closure([access.buffer, *access.place[1]], inputs)
    moving = {value.block.parent for value in address if not value.op}
    loop = access.parent
    while loop and (loop in moving or not _may_repeat(loop)):
        loop = loop.parent
    return loop


def _may_repeat(op: Op) -> bool:
    return bool(op.traits & LOOP) and not (isinstance(op, Loop) and op.trip_count == 1)
