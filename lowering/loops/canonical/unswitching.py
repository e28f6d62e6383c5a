"""`--unswitch-loops`: takes out of nests the conditions that keep their loops apart.

for i in 0..n: if n > 0: S           ->   for i in 0..n: S
if i > 0: for j in 0..i: S           ->   for j in 0..i: S
for i: if c: S else: T               ->   if c: for i: S   else: for i: T
"""

from __future__ import annotations

from itertools import product

from minimlir.dialects import arith, memref, scf
from minimlir.dialects.arith.comparisons import negated
from minimlir.dialects.arith.poison import may_be_poison
from minimlir.dialects.scf import For
from minimlir.ir import I1, INDEX, Builder, Op, Value
from minimlir.ir.effects import is_pure
from minimlir.ir.types import bit_width
from minimlir.lowering.analysis.constraints import System
from minimlir.lowering.analysis.domains import Bounds, bounds_of
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import effectful_ops, loop_of, loops_between, nests, outermost
from minimlir.lowering.builders.versions import version
from minimlir.lowering.cleanup.tidy import function_of, tidy
from minimlir.rewrite.passes import UNCHANGED, Outcome

_MOST_OPS = 400, 150, 60
"""The largest nest that is copied for a first, a second and a third condition."""
_DEEPEST = 6


def unswitch_loops(root: Op) -> Outcome:
    choices = [op for top in outermost(root, scf.If) for op in top.find(scf.If)]
    tidy(changed := [function_of(op) for op in choices if _drop_if_implied(op)])
    for most_ops in _MOST_OPS:
        functions = [function_of(nest) for nest in nests(root) if _unswitch(nest, most_ops)]
        if not functions:
            break
        tidy(functions)
        changed += functions
    return None if changed else UNCHANGED


def _drop_if_implied(op: scf.If) -> bool:
    """Make the condition a constant if it can be. Canonicalization does the rest."""
    top = function_of(op)
    rows = [row for loop in loops_between(top, op)[-_DEEPEST:] for row in _rows(loop)]
    for holds in True, False:
        if _implies(rows, op.condition, holds) or _only_skips_empty_loops(op, holds, rows):
            op.condition = Builder().move_before(op).constant(holds, I1)
            return True
    return False


def _rows(loop: For) -> list[Linear]:
    """Forms that are at least zero whenever the loop's body runs."""
    lowers, uppers, _ = bounds_of(loop) or ([], [], 1)
    exact = Bounds([*filter(_cannot_wrap, lowers)], [*filter(_cannot_wrap, uppers)])
    return exact.rows(Linear({loop.induction: 1}))


def _cannot_wrap(form: Linear) -> bool:
    """Whether it is one value, or a sum of those that are far from the limits of `index`."""

    def is_small(value: Value) -> bool:
        cast = value.producer(arith.IndexConversion)
        is_narrow = cast and bit_width(cast.source.type) <= 32
        return bool(is_narrow or loop_of(value) or value.producer(memref.Dim))

    return (not form.constant and [*form.terms.values()] == [1]) or all(map(is_small, form.values))


def _implies(rows: list[Linear], flag: Value, holds: bool, depth: int = 0) -> bool:
    """Whether the flag is `holds` wherever the rows are at least zero."""
    op = flag.op
    if rows and isinstance(op, arith.AndI | arith.OrI) and depth < _DEEPEST:
        join = all if isinstance(op, arith.AndI) == holds else any
        return join(_implies(rows, each, holds, depth + 1) for each in op.operands)
    if not rows or not isinstance(op, arith.CmpI) or op.lhs.type is not INDEX:
        return False
    x, y = sides = [*map(Linear.of, op.operands)]
    known, predicate = System().given(rows), op.predicate if holds else negated(op.predicate)
    if not all(map(_cannot_wrap, sides)):
        return False
    if predicate.startswith("u") and not all(map(known.implies, sides)):
        return False
    if predicate == "ne":
        return known.implies(x - y - 1) or known.implies(y - x - 1)
    needs = {"eq": [x - y, y - x], "ge": [x - y], "gt": [x - y - 1], "le": [y - x]}
    return all(map(known.implies, needs.get(predicate[-2:], [y - x - 1])))


def _only_skips_empty_loops(op: scf.If, holds: bool, rows: list[Linear]) -> bool:
    """Whether the arm for `holds` has the effect of the other arm wherever that one is chosen."""
    arm, other = op.regions if holds else op.regions[::-1]
    if arm.is_empty or (other.first and other.entry.body):
        return False
    loops = [each for each in arm.entry.body if each.regions or not is_pure(each)]
    tested = op.condition.op.operands if op.condition.op else []
    for loop in loops:
        if not isinstance(loop, For) or not _implies(rows + _rows(loop), op.condition, holds):
            return False
        if not bounds_of(loop) or any(may_be_poison(x, tested) for x in loop.operands[:2]):
            return False
    results = [*arm.entry.terminator.operands]
    for loop, n in product(reversed(loops), range(len(results))):
        if results[n].op is loop:
            results[n] = loop.operands[3 + results[n].index]
    return bool(loops) and (not results or results == [*other.entry.terminator.operands])


def _unswitch(nest: For, most_ops: int) -> bool:
    """Move the first condition that can move out of all the loops that it does not depend on."""
    ops = nest.walk()
    for op in ops if len(ops) <= most_ops else ():
        if not isinstance(op, scf.If) or may_be_poison(flag := op.condition):
            continue
        loop = next((each for each in loops_between(nest, op) if not each.contains(flag)), None)
        outer = loop and loop.parent
        if loop and not (isinstance(outer, For) and effectful_ops(outer) == [loop]):  # A band.
            for copy, holds in (version(loop, flag), False), (loop, True):
                constant = Builder().move_before(copy).constant(holds, I1)
                flag.replace_uses(constant, copy.contains)
            return True
    return False
