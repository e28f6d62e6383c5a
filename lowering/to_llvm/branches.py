"""The cf dialect."""

from __future__ import annotations

from minimlir.dialects import cf, llvm
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import Block, Builder, Op, Value
from minimlir.ir.verifier import types_of
from minimlir.lowering.builders.guards import Guard
from minimlir.rewrite import Patterns

from .context import Lowered, Lowering
from .descriptors import Unranked

rules = Patterns()


def lower_arguments(block: Block, c: Lowering) -> None:
    """Give a block's arguments their lowered types, if they do not have them yet."""
    changed = {
        old: Value(type, block, old.index)
        for old in block.arguments
        if (type := c.convert_type(old.type)) and type is not old.type
    }
    if not changed:
        return
    block.set_arguments([changed.get(old, old) for old in block.arguments])
    with c.at(block, block.first):
        held = [c.unpack(new, old.type) for old, new in changed.items()]
        # An unranked argument needs its own descriptor, since a later iteration may refill the
        # one that was passed. If there are several they may trade places, so they go by a detour.
        for _ in range(min(2, sum(isinstance(each, Unranked) for each in held))):
            held = [each.copied(c) if isinstance(each, Unranked) else each for each in held]
        for old, new in zip(changed, held, strict=True):
            c.replace(old, new)


def _lower_targets(branch: Op, c: Lowering) -> None:
    for block in branch.successors:
        lower_arguments(block, c)


def cast_passed_values(root: Op) -> None:
    """Cast the operands of a branch that stays, as with a tensor, to its lowered targets' types."""
    for branch in root.walk():
        if not isinstance(branch, cf.Br | cf.CondBr | cf.Switch):
            continue
        b = Builder().move_before(branch)
        for edge, block in enumerate(branch.successors):
            passed = branch.passed(edge) or []
            if types_of(passed) != block.argument_types:
                casts = [
                    value if value.type is type else b.emit(UnrealizedCast([value], returns=type))
                    for value, type in zip(passed, block.argument_types, strict=True)
                ]
                branch.set_passed(edge, casts)


@rules.on(cf.Br)
def lower_branch(op: cf.Br, c: Lowering) -> Lowered:
    _lower_targets(op, c)
    return llvm.Br(op.target, c.values(op.values), op.attrs.get("loop_annotation"))


@rules.on(cf.CondBr)
def lower_conditional_branch(op: cf.CondBr, c: Lowering) -> Lowered:
    _lower_targets(op, c)
    edges = op.if_true, c.values(op.true_values), op.if_false, c.values(op.false_values)
    annotation = op.attrs.get("loop_annotation")
    return llvm.CondBr(c[op.condition], *edges, annotation, branch_weights=op.weights or None)


@rules.on(cf.Switch)
def lower_switch(op: cf.Switch, c: Lowering) -> Lowered:
    _lower_targets(op, c)
    cases = {n: cf.Edge(edge.target, c.values(edge.values)) for n, edge in op.cases.items()}
    return llvm.Switch.of(c[op.flag], cf.Edge(op.default, c.values(op.default_operands)), cases)


@rules.on(cf.Assert)
def lower_assert(op: cf.Assert, c: Lowering) -> Lowered:
    if not c.can_branch:
        return None
    if isinstance(op, Guard):
        c.require(c[op.condition], op.message, c.values(op.values))
    else:
        c.require(
            c[op.condition],
            f"assertion failed: {op.message}" if c.faults is not None else op.message,
        )
    return []
