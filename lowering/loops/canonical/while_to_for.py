"""Rewrites each `scf.while` that counts as an `scf.for`.

    while {A; condition i < n} do {B; i += s}  =  for i = i0 to n step s {A; B}; A
    while {A; i += s; condition i < n} do {}   =  for i = i0 to max(n, i0 + 1) step s {A}

A loop that counts down runs over the same range upwards, and mirrors its index. Where the counter
might wrap, or the step not be positive, a test chooses between the new loop and the old one.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce
from typing import Any, NamedTuple

from minimlir.dialects import arith, func, scf, ub
from minimlir.dialects.arith.comparisons import negated
from minimlir.dialects.arith.integers import inverted
from minimlir.dialects.scf.canonicalize.channels import drop_unused_lanes
from minimlir.dialects.scf.canonicalize.conditionals import yielded
from minimlir.ir import I1, INDEX, Op, Value
from minimlir.ir.effects import has_no_effects, is_pure
from minimlir.ir.traits import COMMUTATIVE
from minimlir.ir.types import bit_width
from minimlir.lowering.analysis.flow import closure, references
from minimlir.lowering.builders.loops import carry
from minimlir.lowering.builders.versions import version
from minimlir.lowering.cleanup.canonicalize import canonicalize
from minimlir.rewrite import Rewriter
from minimlir.rewrite.passes import UNCHANGED, Outcome
from minimlir.rewrite.regions import erase_unused_ops

_MOST_COPIED = 300
"""In ops. A loop stays as it is if more would have to be there twice."""
_DEEPEST = 6
_MIRROR = str.maketrans("lg", "gl")
_WIDENING = arith.ExtSI | arith.ExtUI | arith.IndexCast | arith.IndexCastUI


def uplift_while_to_for(root: Op) -> Outcome:
    outcome: Outcome = UNCHANGED
    for function in dict.fromkeys(op.enclosing(func.Func) or root for op in root.find(scf.While)):
        canonicalize(function)  # So that a loop carries only what changes.
        pending, outcome = function.find(scf.While)[::-1], None
        while pending:  # Outer loops first: one that is kept as a fallback needs nothing more.
            if (loop := pending.pop()).chain and (counter := _counter(loop)):
                pending += _Uplift(loop, counter).run()
        erase_unused_ops(function)
    return outcome


class _Sum(NamedTuple):
    """A value that is `base` plus or minus `amount`, which does not change in the loop."""

    base: Value
    amount: Value
    op: arith.AddI | arith.SubI


class _Counter(NamedTuple):
    """The loop goes on while `tested`, which is `next.base` or a sum of it, compares so."""

    next: _Sum
    tested: _Sum | None
    predicate: str
    bound: Value


def _comparisons(condition: Value, holds: bool = True) -> list[tuple[str, Value, Value]]:
    """What the condition says, as a predicate and its operands, in both orders."""
    if inner := inverted(condition):
        return _comparisons(inner, not holds)
    if not (test := condition.producer(arith.CmpI)):
        return []
    predicate = test.predicate if holds else negated(test.predicate)
    return [(predicate, test.lhs, test.rhs), (predicate.translate(_MIRROR), test.rhs, test.lhs)]


def _counter(loop: scf.While) -> _Counter | None:
    def in_test(value: Value) -> Value:
        return loop.test.values[value.index] if value.owner is loop.after.entry else value

    def as_sum(value: Value, depth: int = 0) -> _Sum | None:
        value = in_test(value)
        if isinstance(op := value.op, scf.If) and loop.contains(op) and depth < _DEEPEST:
            # Each `continue` may have its own copy of the step.
            one, other = (as_sum(yielded(x)[value.index], depth + 1) for x in op.regions)
            keys = [x and (x.base, x.amount, x.op.name, x.op.overflow) for x in (one, other)]
            return one if keys[0] == keys[1] else None
        if isinstance(op, arith.AddI | arith.SubI):
            x, y = map(in_test, op.operands)
            for base, amount in [(x, y), (y, x)] if isinstance(op, arith.AddI) else [(x, y)]:
                if base.owner is loop.before.entry and _hoist(amount, loop):
                    return _Sum(base, amount, op)
        return None

    for predicate, value, bound in _comparisons(loop.test.condition):
        tested = as_sum(value)
        base = tested.base if tested else value
        if base.owner is not loop.before.entry or predicate == "eq" or bit_width(base.type) < 2:
            continue
        next = as_sum(loop.yielded[base.index])
        if next and next.base is base and _hoist(bound, loop):
            return _Counter(next, tested, predicate, bound)
    return None


def _hoist(value: Value, loop: scf.While) -> bool:
    """Compute the value before the loop, if it is the same in each iteration."""
    if not loop.contains(value):
        return True
    needed = closure([value], lambda x: filter(loop.contains, x.op.operands if x.op else ()))
    ops = {each.op for each in needed}
    moved, has_acted = [], False
    for op in (*loop.before.entry, *loop.after.entry):
        # What may trap can move only if the loop starts with it anyway.
        if op in ops and not op.regions and (is_pure(op) or (has_no_effects(op) and not has_acted)):
            moved.append(op)
        has_acted = has_acted or op is loop.test or not has_no_effects(op)
    if len(moved) < len(ops):
        return False
    for op in moved:
        loop.block.insert(op, loop)
    return True


def _facts(op: Op) -> Iterator[tuple[str, Value, Value]]:
    """The comparisons that hold at the op, by the conditionals around it."""
    for outer in op.ancestors():
        if isinstance(outer, scf.If):
            holds = op.block.region is outer.then
            for each in (parts := [outer.condition]):
                yield from _comparisons(each, holds)
                if len(parts) < 16 and (both := each.producer(arith.AndI if holds else arith.OrI)):
                    parts += both.operands
        op = outer


def _is_known_below(low: Value, high: Value, sign: str, at: Op) -> bool:
    """Whether the conditionals around an op show `low < high`. `sign` is "s" or "u"."""
    least, cast = low.as_int, high.op
    if least is not None and least >= 0 and isinstance(cast, _WIDENING):
        is_wider = bit_width(high.type) >= bit_width(cast.operands[0].type)
        if is_wider and _is_known_below(low, cast.operands[0], "s", at):
            return True
    for predicate, x, y in _facts(at):
        if y is not high:
            continue
        if x is low and predicate == f"{sign}lt":
            return True
        if least is None or (known := x.as_int) is None or (sign == "u" and least < 0):
            continue
        if predicate in ("slt", "sle") and least < known + (predicate == "slt"):
            return True
        if (predicate, sign, least, known) == ("ne", "u", 0, 0):
            return True
    return False


class _Uplift:
    """Rewrites one loop. Its arithmetic is in the counter's type, and wraps as that does."""

    def __init__(self, loop: scf.While, counter: _Counter) -> None:
        self.loop, self.counter, self.b = loop, counter, Rewriter().move_before(loop)
        self.type, self.init = counter.bound.type, loop.inits[counter.next.base.index]
        self.tests: list[Value] = []
        """What must hold at run time for the two loops to agree."""
        step, predicate = counter.next, counter.predicate
        adds, known = isinstance(step.op, arith.AddI), step.amount.as_int
        if predicate != "ne":
            self.rises, self.sign = "l" in predicate, predicate[0]
        else:
            self.rises = adds == ((known or 0) >= 0)
            self.sign = "u" if "nuw" in step.op.overflow and not self._has_flag("s", step) else "s"
        self.step = step.amount if adds == self.rises else self._fold(arith.SubI, 0, step.amount)
        """How far the counter moves, whichever way."""
        self.is_rotated = self._can_end_with_body()

    def _fold(self, kind: Any, *items: Value | int | str, nsw: bool = False) -> Value:
        operands: Any = [self.b.constant(x, self.type) if isinstance(x, int) else x for x in items]
        if kind.traits & COMMUTATIVE and operands[0].constant:
            operands.reverse()  # Folds look for a constant on the right.
        return self.b.fold(kind(*operands, overflow=frozenset({"nsw"})) if nsw else kind(*operands))

    def _forward(self, value: Value | int, amount: Value | int, forward: bool = True) -> Value:
        return self._fold(arith.AddI if forward == self.rises else arith.SubI, value, amount)

    def _extremum(self, x: Value, y: Value, is_max: bool) -> Value:
        kinds = (arith.MinSI, arith.MaxSI) if self.sign == "s" else (arith.MinUI, arith.MaxUI)
        return self._fold(kinds[is_max], x, y)

    def _has_flag(self, sign: str, sum: _Sum) -> bool:
        """Whether wrapping on the counter's way would give poison."""
        is_along = isinstance(sum.op, arith.AddI) == self.rises
        if sign == "u" and sum.op is self.counter.next.op and not is_along:
            return False
        return f"n{sign}w" in sum.op.overflow

    def _can_end_with_body(self) -> bool:
        """Whether `before` does the work, so that it is best to run `after` once more in vain."""
        loop, tested = self.loop, self.counter.tested
        if not all(map(is_pure, loop.after.entry.body)):
            return False
        kept = {loop.test.values[x.index] for x in loop.yielded if x.owner is loop.after.entry}
        if any(x.users and loop.test.values[x.index] not in kept for x in references(loop.results)):
            return False  # No value could stand in for that result before the first iteration.
        tests_next = tested is not None and tested.op is self.counter.next.op
        return tests_next or any(op.regions or not is_pure(op) for op in loop.before.entry.body)

    def _require(self, relation: str, x: Value, y: Value | int) -> None:
        self.tests.append(self._fold(arith.CmpI, relation, x, y))

    def _require_room(self, value: Value, room: Value, rises: bool) -> None:
        """Require that the value can move so far without wrapping."""
        if room.as_int == 0:
            return
        outer = value.block.parent
        is_alike = isinstance(outer, scf.For) and outer.unsigned == (self.sign == "u")
        if is_alike and not value.op and value.index == 0 and rises and room.as_int == 1:
            return  # The index of an outer loop is below its bound.
        least = -(1 << bit_width(self.type) - 1) if self.sign == "s" else 0
        edge = (~least, arith.SubI, "le") if rises else (least, arith.AddI, "ge")
        self._require(self.sign + edge[2], value, self._fold(edge[1], edge[0], room))

    def _wraps_only_if_endless(self) -> bool:
        """Whether the counter, once it had wrapped, would need 2**47 steps to reach the bound."""
        is_small = (self.step.as_int or 1 << 32) < 1 << 16 and self.counter.bound.as_int is None
        return self.type is INDEX and self.sign == "s" and is_small

    def _range(self) -> tuple[Value, Value]:
        """The value that is tested before the first iteration, and the one that ends the loop."""
        (next, tested, predicate, bound), step, rises = self.counter, self.step, self.rises
        cannot_wrap = all(self._has_flag(self.sign, each) for each in (next, tested or next))
        starts_at_init = self.is_rotated and tested is not None and tested.op is next.op
        first = self.init
        if tested and not starts_at_init:
            first = self._fold(type(tested.op), first, tested.amount)
        if self.is_rotated and not starts_at_init:
            first = self._forward(first, step, False)
        is_inclusive = predicate[1:] in ("le", "ge")
        end = self._forward(bound, 1) if is_inclusive else bound
        low, high = (first, bound) if rises else (bound, first)
        runs = _is_known_below(low, high, self.sign, self.loop)
        if step.as_int is None:
            self._require("sgt", step, 0)
        slack = self._fold(arith.SubI, step, 1)
        if not rises:  # For the index of the new loop.
            self._require_room(first, slack, True)
        if predicate == "ne" and not (cannot_wrap and (starts_at_init or not self.is_rotated)):
            if not runs:
                self._require(self.sign + ("lt" if self.is_rotated else "le"), low, high)
            self._require("eq", self._fold(arith.RemUI, self._fold(arith.SubI, high, low), step), 0)
        elif not (cannot_wrap or self._wraps_only_if_endless()):
            self._require_room(bound, step if is_inclusive else slack, rises)
        if self.is_rotated and predicate != "ne":
            if not (cannot_wrap and starts_at_init) and not (runs and not cannot_wrap):
                self._require_room(first, step, rises)
            if not runs:
                end = self._extremum(end, self._forward(first, 1), rises)
        return first, end

    def run(self) -> list[scf.While]:
        """Gives the loops that it has made by copying, if they should be looked at too."""
        loop, known = self.loop, self.step.as_int
        if self.counter.predicate == "ne" if known is None else known <= 0:
            return []
        first, end = self._range()
        test = reduce(partial(self._fold, arith.AndI), self.tests, self.b.constant(True, I1))
        copied = loop.walk() if not test.as_int else [] if self.is_rotated else loop.before.walk()
        if test.as_int == 0 or len(copied) > _MOST_COPIED:
            return []
        if not test.as_int:
            version(loop, test)
        return self._replace(first, end)

    def _replace(self, first: Value, end: Value) -> list[scf.While]:
        loop, b, step = self.loop, self.b.move_before(self.loop), self.step
        lower, upper = (first, end) if self.rises else (end, first)
        span = self._fold(arith.SubI, self._extremum(upper, lower, True), lower)
        trips = self._fold(arith.CeilDivUI, span, step)
        final = self._forward(self.init, self._fold(arith.MulI, trips, step))
        shift, position = self._fold(arith.SubI, self.init, first), self.counter.next.base.index
        last_test = None if self.is_rotated else loop.clone()
        passed: list[Value] = []

        def body(index: Value, *carried: Value) -> list[Value]:
            if self.rises:
                count = self._fold(arith.AddI, index, shift)
            else:
                is_natural = end.as_int is not None and end.as_int >= -1
                fits = self.sign == "s" and first is self.init and is_natural
                done = self._fold(arith.SubI, index, end, nsw=fits)
                count = self._fold(arith.SubI, self.init, done, nsw=fits)
            count.name = self.counter.next.base.name
            values = [*carried[:position], count, *carried[position:]]
            passed.extend(b.inline(loop.before.entry, values)[1:])
            values = b.inline(loop.after.entry, passed)
            return [*values[:position], *values[position + 1 :]]

        inits = [*loop.inits[:position], *loop.inits[position + 1 :]]
        new = scf.build_for(b, lower, upper, step, inits, body)
        new.unsigned, new.attrs = self.sign == "u", loop.attrs
        copies = []
        if last_test:
            copies = [op for op in last_test.before.walk() if isinstance(op, scf.While)]
            values = [*new.results[:position], final, *new.results[position:]]
            results = b.inline(last_test.before.entry, values)[1:]
            last_test.erase()
        else:
            pairs = zip(passed, loop.results, strict=True)
            results = [self._last(x, new, final) if old.users else old for x, old in pairs]
        b.replace(loop, results)
        if step.as_int == 1:
            self._derive_other_counters(new, trips)
        return copies

    def _derive_other_counters(self, loop: scf.For, trips: Value) -> None:
        """Compute from the index what strength reduction has made a counter of its own."""
        lanes = zip(loop.inits, loop.carried, loop.yielded, loop.results, strict=True)
        for init, value, next, result in lanes:
            sum = next.producer(arith.AddI)
            if sum and sum.lhs is value and value.type is self.type and not loop.contains(sum.rhs):
                self.b.move_before(loop)
                result.replace_uses(
                    self._fold(arith.AddI, self._fold(arith.MulI, trips, sum.rhs), init)
                )
                self.b.move_to(loop.body.entry, loop.body.entry.first)
                done = self._fold(arith.SubI, loop.induction, loop.lower)
                moved = self._fold(arith.MulI, done, sum.rhs)
                fits = moved is loop.induction and "nsw" in sum.overflow and not loop.unsigned
                value.replace_uses(self._fold(arith.AddI, moved, init, nsw=fits))
        drop_unused_lanes(loop, self.b)

    def _last(self, value: Value, loop: scf.For, final: Value) -> Value:
        """What the value is in the last iteration of a loop that always runs."""
        if value.op is self.counter.next.op:
            return final
        if not loop.contains(value):
            return value
        if value in loop.yielded:
            return loop.results[loop.yielded.index(value)]
        with self.b.at(loop.block, loop):
            _, (result,) = carry(loop, [self.b.emit(ub.Poison(returns=value.type))])
        loop.body.entry.terminator.set_operands([*loop.yielded, value])
        return result
