"""Turns the conditionals of an innermost loop into selects, where that is safe and cheap."""

from __future__ import annotations

from minimlir.dialects import arith, math, memref, scf
from minimlir.dialects.scf import For
from minimlir.ir import Op, Value
from minimlir.ir.effects import is_pure
from minimlir.lowering.analysis.nests import all_loops, inner_loops
from minimlir.lowering.loops.upstream.affine_scalrep import replace_by_scalars
from minimlir.rewrite import Rewriter

_MOST_SPECULATED_OPS = 6


def if_convert_loops(root: Op) -> None:
    for loop in all_loops(root):
        if not inner_loops(loop):
            if_convert(loop)


def if_convert(loop: For) -> None:
    if conditionals := loop.find(scf.If):
        replace_by_scalars(loop)  # An arm often loads again what its condition has loaded.
    for op in reversed(conditionals):
        if op.otherwise.first:
            _sink_stores(op)
            _speculate(op)


def _sink_stores(op: scf.If) -> None:
    """if c {a[i] = x} else {a[i] = y} is a[i] = if c {x} else {y}, which needs no mask."""
    arms = op.then.entry, op.otherwise.entry
    while all(arm.body for arm in arms):
        ours, theirs = (arm.body[-1] for arm in arms)
        if not (isinstance(ours, memref.Store) and isinstance(theirs, memref.Store)):
            return
        if ours.operands[1:] != theirs.operands[1:]:
            return
        for arm, store in zip(arms, (ours, theirs), strict=True):
            arm.terminator.set_operands([*arm.terminator.operands, store.value])
        op.results = [*op.results, Value(ours.value.type, op, len(op.results))]
        Rewriter().move_after(op).add(memref.Store(op.results[-1], ours.memref, ours.indices))
        ours.erase()
        theirs.erase()


def _speculate(op: scf.If) -> None:
    ops = [*op.then.entry.body, *op.otherwise.entry.body]
    is_costly = any(x.regions or isinstance(x, math.Function | arith.DivF) for x in ops)
    if len(ops) <= _MOST_SPECULATED_OPS and not is_costly and all(map(is_pure, ops)):
        b = Rewriter().move_before(op)
        ours, theirs = (b.inline(region.entry) for region in op.regions)
        for result, x, y in zip(op.results, ours, theirs, strict=True):
            result.replace_uses(b.emit(arith.Select(op.condition, x, y)))
        op.erase()
