"""Moves guards out of loops and ahead of nests, so that they hinder no loop transformation.

    for i: guard(f(i)); S(i)   ->   for i: guard(f(i));   for i: S(i)

A loop that is left with guards that are the same in each iteration becomes a conditional. A guard
passes loads and stores, but no op with other effects, such as a call or an assertion.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from minimlir.dialects import arith, scf
from minimlir.ir import Block, Builder, Mixed, Op, Value
from minimlir.ir.traits import NESTED_EFFECTS
from minimlir.lowering.analysis.flow import closure
from minimlir.lowering.analysis.nests import outermost
from minimlir.lowering.builders.guards import Guard
from minimlir.lowering.builders.loops import enter_loop

_Range = tuple[Value, Sequence[Mixed]]
"""An index, with its bounds and its step."""


def hoist_guards(root: Op) -> None:
    """Distribute guards into loops of their own, and move them up to the last barrier."""
    holders = {outer for guard in root.find(Guard) for outer in guard.ancestors()}
    pending, slices = [*outermost(root, Op)], set[Op]()
    while pending:
        if (op := pending.pop()) in holders:
            if not any(map(_is_barrier, op.walk())):
                slices |= _distribute(op)
            pending += op.children()
    for block in {op.block for op in (*root.find(Guard), *slices)}:
        _move_up(block, slices)


def _is_barrier(op: Op) -> bool:
    return op.effects() is None and not op.traits & NESTED_EFFECTS and not isinstance(op, Guard)


def _is_arithmetic(op: Op) -> bool:
    return op.effects() == () and not op.regions


def _ranges(op: Op) -> list[_Range]:
    if isinstance(op, scf.Parallel | scf.Forall):
        return [*zip(op.inductions, op.ranges, strict=True)]
    return [(op.induction, op.operands[:3])] if isinstance(op, scf.For) else []


def _inputs(op: Op) -> list[Value]:
    """What decides how the op runs, or what it gives."""
    bounds = [x for _, each in _ranges(op) for x in each if isinstance(x, Value)]
    return bounds if _ranges(op) else op.operands


def _distribute(top: Op) -> set[Op]:
    """Put before `top` a copy that has only its guards: those that need nothing from memory."""
    movable: list[Op] = []
    known: set[Value] = set()

    def find(op: Op) -> None:
        if all(each in known or not top.contains(each) for each in _inputs(op)):
            if isinstance(op, scf.If) or (_ranges(op) and not getattr(op, "unsigned", False)):
                movable.append(op)
                known.update(index for index, _ in _ranges(op))
                for inner in op.children():
                    find(inner)
            elif _is_arithmetic(op) or isinstance(op, Guard):
                movable.append(op)
                known.update(op.results)

    find(top)
    needed: set[Op | Value | None] = set()
    for op in reversed(movable):
        if op in needed or isinstance(op, Guard) or not needed.isdisjoint(op.results):
            needed.update([op, op.parent, *_inputs(op)])
    if top not in needed:
        return set()
    b, mapping = Builder().move_before(top), dict[Value, Value]()

    def copy(block: Block) -> None:
        for op in block:
            if op in needed:
                copy_op(op)

    def copy_loops(ranges: list[_Range], body: Block) -> None:
        if not ranges:
            return copy(body)
        (index, bounds), inside = ranges[0], partial(copy_loops, ranges[1:], body)
        lower, upper, step = (mapping.get(each, each) for each in map(b.index, bounds))
        if index in needed:
            with b.at(b.block, b.before):
                mapping[index] = enter_loop(b, lower, upper, step).induction
                inside()
        else:
            scf.build_if(b, b.fold(arith.CmpI("slt", lower, upper)), inside)

    def copy_op(op: Op) -> None:
        if isinstance(op, scf.If):
            arms = (partial(copy, region.entry) for region in op.regions if region.first)
            scf.build_if(b, mapping.get(op.condition, op.condition), *arms)
        elif op.regions:
            copy_loops(_ranges(op), op.regions[0].entry)
        else:
            b.add(op.clone(mapping))
            if isinstance(op, Guard):
                op.erase()

    copy_op(top)
    assert top.prev
    return {top.prev}


def _move_up(block: Block, slices: set[Op]) -> None:
    """Move each guard, with the arithmetic that it needs, up to the last barrier. Drop repeats."""
    passed: dict[Op, int] = {}  # The ops since then, with their order.
    tested: set[Value] = set()
    for number, op in enumerate([*block]):
        if isinstance(op, Guard) and op.condition in tested:
            op.erase()
        elif isinstance(op, Guard) or op in slices:
            tested.update(op.operands[:1] if isinstance(op, Guard) else ())
            needed = sorted(_producers(op, passed), key=passed.__getitem__)
            if not all(map(_is_arithmetic, needed)):
                passed = {}
                continue
            for each in needed:
                del passed[each]
            if first := next(iter(passed), None):
                for each in *needed, op:
                    block.insert(each, first)
        elif any(map(_is_barrier, op.walk())) or op.find(Guard):
            passed = {}
        else:
            passed[op] = number


def _producers(op: Op, among: dict[Op, int]) -> set[Op]:
    found = closure(op.walk(), lambda x: (v.op for v in x.operands if v.op and v.op in among))
    return found & among.keys()
