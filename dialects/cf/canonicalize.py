"""The cf dialect's patterns."""

from __future__ import annotations

from itertools import pairwise

from minimlir.dialects import arith, ub
from minimlir.ir import CHANGED, I1, Block, Op
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical

from .ops import Assert, Br, CondBr, Edge
from .switch import Switch

_LONGEST_CYCLE = 16


def _only_way_in(block: Block) -> Op | None:
    """The branch to the block, if there is just one edge to it."""
    if len(block.users) != 1:
        return None
    ((branch, edges),) = block.users.items()
    return branch if edges == 1 else None


def _forwarder(block: Block) -> Br | None:
    """The block's branch, if all that the block does is to hand its arguments on."""
    branch = block.first
    if not isinstance(branch, Br):
        return None
    is_private = all(user is branch for each in block.arguments for user in each.users)
    return branch if is_private else None


def _branches_for_ever(block: Block) -> bool:
    """Whether it leads into a short cycle. MLIR leaves the way into one as it is."""
    seen: set[Block] = set()
    while block not in seen and isinstance(block.last, Br) and len(seen) < _LONGEST_CYCLE:
        seen.add(block)
        block = block.last.target
    return block in seen


def _through(edge: Edge, forwarder: Br) -> Edge:
    values = [edge.values[v.index] if v.owner is edge.target else v for v in forwarder.values]
    return Edge(forwarder.target, values)


def _shortened(edge: Edge) -> Edge:
    """The edge, taken on past the blocks that only forward it.

    Those then go straight to the end too, or many edges into one chain would take quadratic time.
    """
    chain: dict[Block, Br] = {}
    end = edge.target
    while end not in chain and (branch := _forwarder(end)):
        chain[end], end = branch, branch.target
    if not chain or end in chain or _branches_for_ever(end):
        return edge
    for later, earlier in pairwise(reversed(chain.values())):
        target, earlier.values = _through(Edge.of(earlier, 0), later)
        earlier.set_successors([target])
    return _through(edge, chain[edge.target])


@canonical.on(Assert)
def drop_true_assertion(op: Assert, b: Rewriter) -> Replacement:
    """Asserting true does nothing."""
    return [] if op.condition.as_int else None


def _falls_through(branch: Br) -> bool:
    target = branch.target
    is_own_source = target is branch.block or any(each.owner is target for each in branch.values)
    return _only_way_in(target) is branch and not is_own_source


@canonical.on(Br)
def merge_blocks(op: Br, b: Rewriter) -> Replacement:
    """A block that is reached only from here continues this one."""
    if not _falls_through(op):
        return None
    run = [op]  # Merging from the start of a run moves each op only once.
    while isinstance(earlier := _only_way_in(run[-1].block), Br) and earlier is not op:
        run.append(earlier)
    for branch in filter(_falls_through, reversed(run)):
        block, target = branch.block, branch.target
        for argument in target.arguments:
            b.replace_uses(argument, branch.values[argument.index])
        b.erase(branch)
        b.move_to(block)
        for moved in target:
            b.add(moved)
        target.detach()
    return CHANGED


@canonical.on(Br)
def skip_forwarder(op: Br, b: Rewriter) -> Replacement:
    """br A, where A is just br B, is br B."""
    edge = _shortened(Edge.of(op, 0))
    return None if edge.target is op.target else Br(*edge)


@canonical.on(CondBr)
def take_known_edge(op: CondBr, b: Rewriter) -> Replacement:
    """cond_br true, A, B = br A"""
    truth = op.condition.as_int
    return None if truth is None else Br(*Edge.of(op, 0 if truth else 1))


@canonical.on(CondBr)
def skip_forwarders(op: CondBr, b: Rewriter) -> Replacement:
    """cond_br c, A, C, where A is just br B, is cond_br c, B, C."""
    yes, no = (_shortened(Edge.of(op, number)) for number in (0, 1))
    if (yes.target, no.target) == op.successors:
        return None
    return CondBr(op.condition, yes.target, no.target, yes.values, no.values, op.weights)


@canonical.on(CondBr)
def merge_edges(op: CondBr, b: Rewriter) -> Replacement:
    """cond_br c, A(x), A(y) = br A(select(c, x, y))"""
    target = op.if_true
    if target is not op.if_false or (op.true_values != op.false_values and len(target.users) > 1):
        return None
    pairs = zip(op.true_values, op.false_values, strict=True)
    return Br(target, [x if x is y else b.emit(arith.Select(op.condition, x, y)) for x, y in pairs])


@canonical.on(CondBr)
def repeat_decision(op: CondBr, b: Rewriter) -> Replacement:
    """A branch on the condition that led here goes the same way again."""
    earlier = _only_way_in(op.block)
    if not isinstance(earlier, CondBr) or earlier.condition is not op.condition:
        return None
    return Br(*Edge.of(op, earlier.successors.index(op.block)))


@canonical.on(CondBr)
def propagate_condition(op: CondBr, b: Rewriter) -> Replacement:
    """The condition is known in a block that is reached only by one of its edges."""
    condition = op.condition
    changed: Replacement = None
    for target, truth in (op.if_true, True), (op.if_false, False):
        if _only_way_in(target) and (users := [each for each in target if each in condition.users]):
            b.substitute(users, condition, b.constant(truth, I1))
            changed = CHANGED
    return changed


@canonical.on(CondBr)
def avoid_unreachable(op: CondBr, b: Rewriter) -> Replacement:
    """An edge to a block that is just `ub.unreachable` is never taken."""
    for number, target in enumerate(op.successors):
        if isinstance(target.first, ub.Unreachable):
            return Br(*Edge.of(op, 1 - number))
    return None


def _earlier_switch(op: Switch) -> Switch | None:
    """The switch on the same flag that is the only way here."""
    earlier = _only_way_in(op.block)
    return earlier if isinstance(earlier, Switch) and earlier.flag is op.flag else None


@canonical.on(Switch)
def take_known_case(op: Switch, b: Rewriter) -> Replacement:
    """A switch is a branch if it has no cases, or its flag is constant or was just matched."""
    number, earlier = op.flag.as_int, _earlier_switch(op)
    if earlier and earlier.default is not op.block:
        number = earlier.numbers[earlier.successors.index(op.block) - 1]
    default = Edge.of(op, 0)
    if number is None:
        return None if op.targets else Br(*default)
    return Br(*op.cases.get(number, default))


@canonical.on(Switch)
def prune_cases(op: Switch, b: Rewriter) -> Replacement:
    """Skip forwarders. Drop the cases that do as the default does, or that have just failed."""
    earlier = _earlier_switch(op)
    failed = set(earlier.numbers if earlier else ())
    default = _shortened(Edge.of(op, 0))
    cases = {number: _shortened(edge) for number, edge in op.cases.items() if number not in failed}
    cases = {number: edge for number, edge in cases.items() if edge != default}
    return None if [default, *cases.values()] == op.edges else Switch.of(op.flag, default, cases)
