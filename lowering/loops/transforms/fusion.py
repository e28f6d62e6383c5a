"""Makes one loop of two, and several of one."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import scf
from minimlir.ir import Builder, Op, Value
from minimlir.ir.effects import is_pure
from minimlir.ir.interfaces import Loop
from minimlir.lowering.analysis.constraints import System
from minimlir.lowering.analysis.dependence import MemoryAccess, ScheduleVector
from minimlir.lowering.analysis.domains import Bounds, context
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.builders.indices import guarded, range_of, set_bounds
from minimlir.lowering.builders.loops import AnyLoop, carry
from minimlir.lowering.builders.numbers import as_mixed, maximum, minimum
from minimlir.rewrite import Rewriter

from . import ranges
from .legality import Forbidden, require_bounds, require_integer, require_order_kept


def _hull(a: Bounds, b: Bounds, known: System) -> Bounds:
    """Those of the bounds of either range that hold for both."""

    def shared(ours: list[Linear], theirs: list[Linear], sign: int) -> list[Linear]:
        return [x for x in ours if any(x == y or known.implies((y - x) * sign) for y in theirs)]

    lowers = shared(a.lowers, b.lowers, 1) + shared(b.lowers, a.lowers, 1)
    uppers = shared(a.uppers, b.uppers, -1) + shared(b.uppers, a.uppers, -1)
    return ranges.without_redundant(Bounds(lowers, uppers, a.step), known)


def _uses(op: Op) -> set[Value]:
    return {value for inner in op.walk() for value in inner.operands}


def ops_between(first: Op, second: Op) -> list[Op] | None:
    found, op = [], first.next
    while op and op is not second:
        found.append(op)
        op = op.next
    return found if op else None


def fuse(first: AnyLoop, second: AnyLoop, shift: int = 0) -> AnyLoop:
    """One loop for two of a block, in which the second runs `shift` behind the first.

    for i in (0, n): S(i);  for i in (0, n): T(i)   ->   for i in (0, n): S(i); T(i)

    Where their ranges differ, each body gets a guard. An op between the two goes before the new
    loop if the second needs it, and otherwise after.
    """
    ours, theirs = require_bounds(first, "fuse"), require_bounds(second, "fuse")
    require_integer(shift, "the shift")
    theirs = Bounds(
        [x + shift for x in theirs.lowers], [x + shift for x in theirs.uppers], theirs.step
    )
    if (between := ops_between(first, second)) is None or type(first) is not type(second):
        raise Forbidden(
            first, "fuse", "the other is not a later loop of the same kind in its block"
        )
    needed, early = _uses(second), list[Op]()
    for op in reversed(between):
        if not needed.isdisjoint(op.results):
            needed |= _uses(op)
            early.insert(0, op)
    if not needed.isdisjoint(first.results):
        raise Forbidden(first, "fuse", "the second loop needs a result of the first")
    known = context(first)
    both = ours if ours == theirs else _hull(ours, theirs, known)
    offsets = [low - ours.lowers[0] for low in ours.lowers + theirs.lowers]
    is_in_step = (
        all(gap == gap // ours.step * ours.step for gap in offsets) or ours.lowers == theirs.lowers
    )
    is_bounded = (both.lowers and both.uppers) or isinstance(first, scf.For)
    if ours.step != theirs.step or not is_in_step or not is_bounded:
        raise Forbidden(first, "fuse", "their ranges cannot be compared")

    def reschedule(access: MemoryAccess, vector: ScheduleVector) -> ScheduleVector:
        top = access.path[0]
        if top is first or top is second:
            return [Linear.of(1), vector[1] + (shift if top is second else 0), *vector]
        return [Linear.of(0 if top in early else 2), *vector]

    require_order_kept(
        [first, *between, second], "fuse", reschedule, () if shift else (first, second)
    )
    # Messages name the nest that does the work: the product, and not the fill before it.
    heavier = max(first, second, key=lambda loop: (len(loop.find(Loop)), len(loop.walk())))
    first.loc = first.body.entry.terminator.loc = heavier.loc
    b = Rewriter().move_before(first)
    for op in early:
        b.add(op)
    if not (both.lowers and both.uppers):  # No affine bound is the least of two lower ones.
        (low, up), (other_low, other_up) = range_of(b, ours), range_of(b, theirs)
        least, most = map(
            Linear.of, map(as_mixed, (minimum(low, other_low), maximum(up, other_up)))
        )
        both = Bounds(both.lowers or [least], both.uppers or [most], both.step)
    if shift:
        ranges.shift(second, Linear.of(shift))
    set_bounds(first, both)
    for loop, bounds in (first, ours), (second, theirs):
        index = Linear.of(loop.induction)
        inside = known.given(both.rows(index))
        _guard_body(loop, [row for row in bounds.rows(index) if not inside.implies(row)])
    end = first.body.entry.terminator
    carried, results = carry(first, second.inits)
    yielded = b.move_before(end).inline(second.body.entry, [first.induction, *carried])
    end.set_operands([*end.operands, *yielded])
    b.replace(second, results)
    return first


def _guard_body(loop: Loop, rows: Sequence[Linear]) -> None:
    block = loop.body.entry
    ops, b = block.body, Builder().move_before(block.terminator)

    def body() -> list[Value]:
        for op in ops:
            b.add(op)
        return loop.yielded

    if rows:
        block.terminator.set_operands(guarded(b, loop, rows, body, loop.carried))


def distribute(loop: AnyLoop, *cuts: Op) -> list[AnyLoop]:
    """A loop for each part of the body. Each cut is the first op of a part.

    for i: S(i); T(i)   ->   for i: S(i);  for i: T(i)

    Arithmetic goes wherever it is needed. What one part loads or is given by a loop, another may
    not use.
    """
    require_bounds(loop, "distribute")
    if loop.results:
        raise Forbidden(loop, "distribute", "it carries values from one iteration to the next")
    if not all(isinstance(cut, Op) and cut.parent is loop for cut in cuts):
        raise ValueError("each cut must be an op directly inside the loop")
    body, parts, part = loop.body.entry.body, dict[Op, int](), 0
    for op in body:
        part += op in cuts
        sources = {parts[value.op] for value in _uses(op) if value.op in parts}
        if op.regions or not is_pure(op):
            sources.add(part)
        if len(sources) > 1:
            raise Forbidden(op, "distribute", f"this '{op.name}' uses a value from an earlier part")
        parts |= dict.fromkeys([op] if sources else [], min(sources, default=0))
    require_order_kept(
        [loop], "distribute", lambda access, vector: [Linear.of(parts[access.path[1]]), *vector]
    )
    b, loops = Builder().move_before(loop), []
    for number in sorted({*parts.values()}) or [0]:
        loops.append(b.add(loop.clone()))
        for original, copy in [*zip(body, loops[-1].body.entry.body, strict=True)][::-1]:
            is_unused = original not in parts and not any(each.users for each in copy.results)
            if parts.get(original, number) != number or is_unused:
                copy.erase()
    loop.erase()
    return loops
