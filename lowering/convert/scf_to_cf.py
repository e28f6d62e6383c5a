"""`--convert-scf-to-cf`: loops and conditionals become blocks and branches."""

from __future__ import annotations

from minimlir.dialects import arith, cf, scf
from minimlir.dialects.scf.inlining import branch_through, join_after, splice
from minimlir.ir import I64, INDEX, Block, Op, Value
from minimlir.lowering.builders.loops import as_nest
from minimlir.rewrite import Patterns, Rewriter

to_branches = Patterns()
"""Each rule puts a branch before its op, and leaves the op empty and unused."""


def convert_scf_to_cf(root: Op) -> None:
    """An op stays if its region can hold only one block, until what owns that region is lowered."""
    b = Rewriter()
    for op in root.walk():
        if isinstance(op, scf.Parallel | scf.Forall):
            b.replace(op, as_nest(op, b.move_before(op)))
    # Outermost first and last first, so that no op or block has to move twice.
    for op in reversed(root.walk_inside_out()):
        for rule in to_branches[type(op)]:
            if op.block.region.takes_branches:
                rule(op, b.move_before(op))
                op.erase()


@to_branches.on(scf.For)
def lower_for(op: scf.For, b: Rewriter) -> None:
    """head(i, carried): if i < upper, run the body and go back to the head with i + step."""
    body, induction, yielded = op.body.entry, op.induction, op.yielded
    rest = op.block.split(op.next)
    head = rest.region.insert(Block(), rest)
    head.set_arguments(body.arguments)
    head.argument_locs, body.arguments = body.argument_locs, []
    rest.region.insert(body, rest)
    b.add(cf.Br(head, [op.lower, *op.inits]))
    below = b.move_to(head).emit(arith.CmpI("ult" if op.unsigned else "slt", induction, op.upper))
    b.add(cf.CondBr(below, body, rest))
    body.terminator.erase()
    _keep_llvm_attributes(
        op, b.add(cf.Br(head, [_advance(op, induction, b.move_to(body)), *yielded]))
    )
    for result, carried in zip(op.results, head.arguments[1:], strict=True):
        result.replace_uses(carried)


def _advance(op: scf.For, induction: Value, b: Rewriter) -> Value:
    stepped = b.emit(arith.AddI(induction, op.step))
    if not _may_wrap(op):
        return stepped
    left = b.emit(arith.SubI(op.upper, induction))
    return b.emit(arith.Select(b.emit(arith.CmpI("ugt", left, op.step)), stepped, op.upper))


def _may_wrap(op: scf.For) -> bool:
    """Whether the last step may overflow, and so land below the bound again."""
    upper, step, type = op.upper.as_int, op.step.as_int, op.step.type
    if upper is None or step is None:
        return step != 1 and type is not INDEX  # A run-time index is taken to be far below 2**63.
    size: int = 1 << type.width
    return upper % size + step % size > size if op.unsigned else upper + step > size // 2


def _keep_llvm_attributes(loop: Op, latch: Op) -> None:
    """LLVM looks for a loop's annotations on the branch that goes back."""
    latch.attrs = {k: v for k, v in loop.attrs.items() if str(v).startswith("#llvm.")}


@to_branches.on(scf.While)
def lower_while(op: scf.While, b: Rewriter) -> None:
    """If `after` only passes its arguments on, `before` branches straight back to itself."""
    before, after, test = op.before.entry, op.after.entry, op.test
    is_do_while = after.first is after.last and op.yielded == after.arguments
    rest = op.block.split(op.next)
    b.add(cf.Br(rest.region.insert(before, rest), op.inits))
    again = before if is_do_while else rest.region.insert(after, rest)
    latch: Op = b.move_to(before).add(cf.CondBr(test.condition, again, rest, test.values))
    if not is_do_while:
        yielded = after.terminator
        latch = b.move_to(after).add(cf.Br(before, yielded.operands))
        yielded.erase()
    _keep_llvm_attributes(op, latch)
    for result, value in zip(op.results, test.values, strict=True):
        result.replace_uses(value)
    test.erase()


@to_branches.on(scf.If)
def lower_if(op: scf.If, b: Rewriter) -> None:
    join = join_after(op, b)
    if op.results:
        rest = join.split(join.first)
        with b.at(join):
            b.add(cf.Br(rest))
    then, otherwise = (join if each.is_empty else splice(each, join, b) for each in op.regions)
    b.add(cf.CondBr(op.condition, then, otherwise))


@to_branches.on(scf.IndexSwitch)
def lower_index_switch(op: scf.IndexSwitch, b: Rewriter) -> None:
    join = join_after(op, b)
    *cases, default = (cf.Edge(splice(each, join, b)) for each in (*op.bodies, op.default))
    flag = b.emit(arith.IndexCast(op.flag, returns=I64))
    b.add(cf.Switch.of(flag, default, dict(zip(op.cases, cases, strict=True))))


to_branches.on(scf.ExecuteRegion)(branch_through)
