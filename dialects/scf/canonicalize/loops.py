"""Patterns for `for` and `while`."""

from __future__ import annotations

from minimlir.dialects import arith
from minimlir.dialects.arith.comparisons import negated
from minimlir.dialects.memref.allocation import keep_stack_scoped
from minimlir.dialects.scf import For, If, While
from minimlir.ir import CHANGED, I1, Value
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

from .conditionals import only_yields, yielded


@canonical.on(For)
def unroll_trivial(op: For, b: Rewriter) -> Replacement:
    """A loop that never runs is its initial values. One that runs once is its body, and so is one
    that runs at all and only yields values from outside."""
    trips = op.trip_count
    if not trips:
        return None if trips is None else op.inits
    is_fixed = only_yields(op.body) and all(each.block is not op.body.entry for each in op.yielded)
    if trips > 1 and not is_fixed:
        return None
    keep_stack_scoped(op.body.entry)
    return b.inline(op.body.entry, [op.lower, *op.inits])


def _passed(op: While) -> list[tuple[Value, Value]]:
    """Each value that the condition passes on, with the body's name for it."""
    return list(zip(op.test.values, op.after.entry.arguments, strict=True))


@canonical.on(While)
def condition_holds_in_body(op: While, b: Rewriter) -> Replacement:
    """If the condition is itself passed to the body, it is true there."""
    for value, argument in _passed(op):
        if value is op.test.condition and argument.users:
            b.replace_uses(argument, b.constant(True, I1))
            return CHANGED
    return None


@canonical.on(While)
def comparison_holds_in_body(op: While, b: Rewriter) -> Replacement:
    """In the body of `while x < y`, x < y is true and x >= y is false."""
    if not (test := op.test.condition.producer(arith.CmpI)):
        return None
    truths = {test.predicate: True, negated(test.predicate): False}
    changed: Replacement = None
    for value, argument in _passed(op):
        if value not in test.operands:
            continue
        restated = [argument if each is value else each for each in test.operands]
        for user in [*reversed(argument.users)]:
            if (
                isinstance(user, arith.CmpI)
                and user.operands == restated
                and user.predicate in truths
            ):
                b.replace(user, [b.constant(truths[user.predicate], I1)])
                changed = CHANGED
    return changed


@canonical.on(While)
def sink_guarded_work(op: While, b: Rewriter) -> Replacement:
    """while {A; if c {B}; condition c} do {C} = while {A; condition c} do {B; C}"""
    test, before, after = op.test, op.before.entry, op.after.entry
    guard = test.prev
    if not isinstance(guard, If) or guard.condition is not test.condition:
        return None
    if not only_yields(guard.otherwise):
        return None
    for value, argument in _passed(op):
        if value.owner is guard:
            b.replace_uses(argument, yielded(guard.then)[value.index])
    with b.at(after, after.first):
        b.inline(guard.then.entry)
    b.replace(guard, yielded(guard.otherwise))
    # What the moved ops took from `before` now has to be passed to them.
    users = op.after.walk()
    for value in dict.fromkeys(v for user in users for v in user.operands if v.block is before):
        test.values = [*test.values, value]
        op.results.append(Value(value.type, op, len(op.results)))
        b.substitute(users, value, after.add_argument(value.type))
    return CHANGED
