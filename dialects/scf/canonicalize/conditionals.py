"""Patterns for `if`, `index_switch` and `execute_region`."""

from __future__ import annotations

from minimlir.dialects import arith
from minimlir.dialects.arith.integers import inverted
from minimlir.dialects.arith.poison import may_be_poison
from minimlir.dialects.scf import ExecuteRegion, If, IndexSwitch, Yield
from minimlir.dialects.scf.inlining import branch_through
from minimlir.ir import CHANGED, I1, Block, Region, Value
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical


def only_yields(region: Region) -> bool:
    return region.is_empty or region.entry.first is region.entry.last


def yielded(region: Region) -> list[Value]:
    return [] if region.is_empty else region.entry.terminator.operands


@canonical.on(If)
def swap_negated(op: If, b: Rewriter) -> Replacement:
    """if not c {A} else {B} = if c {B} else {A}"""
    if op.otherwise.is_empty or not (condition := inverted(op.condition)):
        return None
    negation, op.condition, op.regions = op.condition, condition, op.regions[::-1]
    b.released([negation])
    return CHANGED


def _decide_alike(first: If, second: If) -> bool:
    c, d = first.condition, second.condition
    return c is d or inverted(c) is d or inverted(d) is c


def _absorb(first: If, yields: list[list[Value]], second: If, b: Rewriter) -> None:
    """`yields` has what each region of `first` is going to yield."""
    regions = second.regions if first.condition is second.condition else second.regions[::-1]
    for into, values, region in zip(first.regions, yields, regions, strict=True):
        if region.is_empty:
            continue
        if into.is_empty:
            into.append(Block()).append(Yield()).loc = first.loc
        users = region.walk()
        for result in {v: None for user in users for v in user.operands if v.owner is first}:
            b.substitute(users, result, values[result.index])
        values += b.move_before(into.entry.terminator).inline(region.entry)
    kept = len(first.results)
    first.results += [Value(each.type, first, kept + each.index) for each in second.results]
    b.replace(second, first.results[kept:])


@canonical.on(If)
def merge_with_previous(op: If, b: Rewriter) -> Replacement:
    """if c {A} else {B}; if c {C} else {D} = if c {A; C} else {B; D}, and likewise for `not c`"""
    first = op  # Merging a whole run, from its start, moves each op only once.
    while isinstance(earlier := first.prev, If) and _decide_alike(earlier, first):
        first = earlier
    if first is op:
        return None
    yields = [[*yielded(region)] for region in first.regions]
    while isinstance(second := first.next, If) and _decide_alike(first, second):
        _absorb(first, yields, second, b)
    for region, values in zip(first.regions, yields, strict=True):
        if not region.is_empty:
            region.entry.terminator.set_operands(values)
            b.touched(region.entry.terminator)
    return CHANGED


@canonical.on(If)
def merge_nested(op: If, b: Rewriter) -> Replacement:
    """if c { if d {A} } = if c and d {A}"""
    inner = op.then.entry.first
    if not isinstance(inner, If) or inner.next is not op.then.entry.last:
        return None
    if not (only_yields(op.otherwise) and only_yields(inner.otherwise)):
        return None
    if may_be_poison(inner.condition):  # The outer condition may be what guards against that.
        return None
    pairs = list(zip(yielded(op.then), yielded(op.otherwise), strict=True))
    # A value from the inner `if` must be the same whichever of the conditions fails.
    if any(x.owner is inner and yielded(inner.otherwise)[x.index] is not y for x, y in pairs):
        return None
    outer, op.condition = op.condition, b.emit(arith.AndI(op.condition, inner.condition))
    for result, (x, y) in zip(op.results, pairs, strict=True):
        if x.owner is not inner:
            b.replace_uses(result, b.emit(arith.Select(outer, x, y)))
    b.replace(inner, b.move_before(inner).inline(inner.then.entry))
    return CHANGED


def _is_used_beside(value: Value, op: If) -> bool:
    """Whether a glance shows that it has no use inside the op, which may be a deep nest."""
    return len(value.users) < 8 and all(user.block is op.block for user in value.users)


@canonical.on(If)
def propagate_condition(op: If, b: Rewriter) -> Replacement:
    """The condition is true inside `then`, and false inside `otherwise`."""
    condition = op.condition
    if condition.constant is not None or _is_used_beside(condition, op):
        return None
    changed: Replacement = None
    for region, truth in (op.otherwise, False), (op.then, True):
        if users := [inner for inner in region.walk() if inner in condition.users]:
            b.substitute(users, condition, b.constant(truth, I1))
            changed = CHANGED
    return changed


@canonical.on(If)
def select_outer_values(op: If, b: Rewriter) -> Replacement:
    """if c {...; yield x} else {...; yield y} gives select(c, x, y), for x and y from outside."""
    changed: Replacement = None
    for result, x, y in zip(op.results, yielded(op.then), yielded(op.otherwise), strict=True):
        if result.users and x.block.parent is not op and y.block.parent is not op:
            b.replace_uses(result, x if x is y else b.emit(arith.Select(op.condition, x, y)))
            changed = CHANGED
    return changed


@canonical.on(If)
def drop_empty_else(op: If, b: Rewriter) -> Replacement:
    """if c {A} else {} = if c {A}"""
    if op.results or op.otherwise.is_empty or not only_yields(op.otherwise):
        return None
    op.otherwise.entry.erase()
    return CHANGED


@canonical.on(If)
def take_known_branch(op: If, b: Rewriter) -> Replacement:
    """if true {A} else {B} = A"""
    if (truth := op.condition.as_int) is None:
        return None
    taken = op.then if truth else op.otherwise
    return [] if taken.is_empty else b.inline(taken.entry)


@canonical.on(IndexSwitch)
def take_known_case(op: IndexSwitch, b: Rewriter) -> Replacement:
    """A switch on a constant is the region that it chooses."""
    if (number := op.flag.as_int) is None:
        return None
    return b.inline(dict(zip(op.cases, op.bodies, strict=True)).get(number, op.default).entry)


@canonical.on(ExecuteRegion)
def inline_region(op: ExecuteRegion, b: Rewriter) -> Replacement:
    """execute_region {A} = A, wherever A's blocks are allowed"""
    if op.no_inline:
        return None
    if _is_straight(op):
        return b.inline(op.body.entry)
    if not op.block.region.takes_branches:
        return None
    # All in the block, and the last first, so that splitting it moves each op only once.
    for each in reversed([*op.block]):
        if isinstance(each, ExecuteRegion) and not (each.no_inline or _is_straight(each)):
            branch_through(each, b.move_before(each))
            b.erase(each)
    return CHANGED


def _is_straight(op: ExecuteRegion) -> bool:
    return op.body.has_one_block and isinstance(op.body.entry.last, Yield)
