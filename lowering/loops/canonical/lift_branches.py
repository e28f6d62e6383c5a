"""`--lift-cf-to-scf`: rewrites branches as `scf` loops and conditionals.

It applies the two reductions of Hecht and Ullman, to inner loops first:

- A block takes in the successors that only it leads to, as the regions of an `scf.if` or an
  `scf.index_switch`. It then branches to wherever they did, by a selector that they yield.
- A block that branches to itself becomes an `scf.while`.

They bring a reducible graph down to one block, and leave valid IR wherever they stop.
"""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import arith, cf, func, scf, ub
from minimlir.dialects.cf import Edge
from minimlir.ir import I1, I32, I64, INDEX, Block, Error, Op, Region, Type, Value
from minimlir.ir.diagnostics import Diagnostic, report
from minimlir.ir.dominance import reverse_postorder
from minimlir.ir.tasks import Task, run_task
from minimlir.ir.traits import UNREGISTERED
from minimlir.lowering.analysis.cycles import irreducible_entries, natural_loops
from minimlir.lowering.analysis.flow import references
from minimlir.rewrite import Rewriter
from minimlir.rewrite.passes import UNCHANGED, Outcome
from minimlir.rewrite.regions import branching_regions, erase_unreachable_blocks

_DEEPEST = 16
"""A longer chain of early exits goes on in a second nest of conditionals, after the first."""


def lift_cf_to_scf(root: Op, *, optimizes: bool = False) -> Outcome:
    """Lift the branches of each `func.func`. With `optimizes`, only those that cost nothing.

    Those need no placeholder for a buffer or a tensor, and at most a selector of one bit, which
    LLVM turns back into branches. A loop with several exits stays: with a selector it is slower.
    """
    outcome: Outcome = UNCHANGED
    for function in root.find(func.Func):
        if not (regions := branching_regions(function)):
            continue
        if obstacle := _obstacle(function, regions, optimizes):
            if not optimizes:
                message = f"the branches of @{function.sym_name} are not lifted: {obstacle}"
                report(Diagnostic("warning", function.loc, message))
            continue
        for region in reversed(regions):
            _Lifting(region, optimizes).run()
        outcome = None
    return outcome


def _obstacle(function: Op, regions: Sequence[Region], optimizes: bool) -> str | None:
    """Why the function must keep its branches, if it must."""
    for block in (block for region in regions for block in region):
        if block.parent and block.parent.traits & UNREGISTERED:
            return f"nothing is known of '{block.parent.name}'"
        if block.successors and not isinstance(block.terminator, cf.Br | cf.CondBr | cf.Switch):
            return f"'{block.terminator.name}' is not a branch of cf"
    if not _affine_ops(function):
        return None
    if optimizes and not any(map(natural_loops, regions)):
        return "they only choose between versions of affine loops"
    trial = function.clone()
    for region in reversed(branching_regions(trial)):
        _Lifting(region, optimizes).run()
    try:
        for op in _affine_ops(trial):
            op.verify()
            op.verify_regions()
    except Error:
        return "an affine op uses a value that would no longer be a symbol"
    return None


def _affine_ops(function: Op) -> list[Op]:
    return [op for op in function.walk() if op.name.startswith("affine.")]


def _edges(branch: Op) -> list[Edge]:
    return [Edge.of(branch, number) for number in range(len(branch.successors))]


def _repeats_target(block: Block) -> bool:
    return len({*block.successors}) < len(block.successors)


def _escaping(block: Block) -> dict[Value, set[Op]]:
    """The values that the block defines and that are used outside it, with those users."""

    def is_outside(user: Op) -> bool:
        return user.block is not block and all(op.block is not block for op in user.ancestors())

    values = (*block.arguments, *(result for op in block for result in op.results))
    return {value: users for value in values if (users := {*filter(is_outside, value.users)})}


def _add_result(op: Op, type: Type) -> Value:
    op.results.append(Value(type, op, len(op.results)))
    return op.results[-1]


class _Lifting:
    def __init__(self, region: Region, optimizes: bool) -> None:
        self.region, self.optimizes, self.b = region, optimizes, Rewriter()
        self.placeholders: dict[Type, Value] = {}
        self.exits: dict[str, Block] = {}
        """The one block that ends in each kind of op that leaves the region."""
        self.header: Block | None = None
        self.scope: set[Block] = set()
        """The blocks that may be merged now: those of the loop of `header`, or of no loop."""

    def run(self) -> None:
        for end in [block.terminator for block in self.region]:
            if isinstance(end, cf.Switch) and len(end.cases) < len(end.targets):  # A repeated case.
                self.b.move_before(end).add(cf.Switch.of(end.flag, Edge.of(end, 0), end.cases))
                end.erase()
        erase_unreachable_blocks(self.region)
        self._unify_exits()
        while not self.optimizes and (entries := irreducible_entries(self.region)):
            self._add_header(entries)
        rank = {block: number for number, block in enumerate(reverse_postorder(self.region))}
        kept = {*self.exits.values()}
        for header, blocks in (*natural_loops(self.region).items(), (None, {*rank})):
            self.header, self.scope = header, blocks - kept
            for block in sorted(self.scope, key=rank.__getitem__):
                if block.chain:
                    run_task(self._extend(block, 0))
            if header and not self._close_loop(header):
                kept |= blocks
        for exit in self.exits.values():
            if len(exit.users) == 1 and isinstance(branch := next(iter(exit.users)), cf.Br):
                self._merge(branch)

    def _unify_exits(self) -> None:
        for end in [block.terminator for block in self.region if not block.successors]:
            self.b.move_before(end)
            if not (exit := self.exits.get(end.name)):
                exit = self.region.append(Block([value.type for value in end.operands]))
                exit.append(end.clone()).set_operands(exit.arguments)
                self.exits[end.name] = exit
            self.b.add(cf.Br(exit, end.operands))
            end.erase()

    def _add_header(self, entries: Sequence[Block]) -> None:
        """Give a loop that has several entries a single one, which switches among them."""
        b, header = self.b, self.region.append(Block([I32]))
        edges = [Edge(each, [*map(header.add_argument, each.argument_types)]) for each in entries]
        for number, entry in enumerate(entries):
            for branch in [*entry.users]:
                stub = self.region.append(Block(entry.argument_types))
                branch.set_successors(stub if to is entry else to for to in branch.successors)
                b.move_to(stub).loc = branch.loc
                values = [b.constant(number, I32)]
                for other in entries:
                    unused = map(self._placeholder, other.argument_types)
                    values += stub.arguments if other is entry else unused
                b.add(cf.Br(header, values))
        b.move_to(header).add(_branch(header.arguments[0], edges))

    def _placeholder(self, type: Type) -> Value:
        """A value for a path on which nothing uses it."""
        if type not in self.placeholders:
            with self.b.at(self.region.entry, self.region.entry.first):
                self.placeholders[type] = self.b.emit(ub.Poison(returns=type))
        return self.placeholders[type]

    def _extend(self, block: Block, depth: int) -> Task:
        """Have the block take in its successors, and theirs, for as long as it can."""
        while True:
            branch = block.terminator
            arms = [to for to in branch.successors if to in self.scope and to.users == {branch: 1}]
            if isinstance(branch, cf.Br):
                if not arms:
                    return
                self._merge(branch)
                continue
            arms = arms if depth < _DEEPEST else []
            for arm in arms:
                yield self._extend(arm, depth + 1)
            arms = [arm for arm in arms if not _repeats_target(arm)]
            is_ready = block is self.header and self._back_edge(block)
            if is_ready or not (arms or _repeats_target(block) or len(branch.successors) == 1):
                return
            if not self._nest(branch, {*arms}):
                return

    def _take(self, edge: Edge, into: Block) -> None:
        """Move the ops of the edge's target to the end of a block."""
        for argument, value in zip(edge.target.arguments, edge.values, strict=True):
            argument.replace_uses(value)
        into.take(edge.target)
        edge.target.detach()

    def _merge(self, branch: cf.Br) -> None:
        self._take(Edge.of(branch, 0), branch.block)
        branch.erase()

    def _nest(self, branch: Op, arms: set[Block]) -> bool:
        """Replace the branch by a conditional that holds the arms, and a branch to what follows."""
        ways = [[*to.successors] if to in arms else [to] for to in branch.successors]
        targets = [*dict.fromkeys(to for way in ways for to in way)]
        if self.optimizes and len(targets) > 1 and not self._is_free(branch, arms, targets):
            return False
        b, home, edges = self.b.move_before(branch), branch.block, _edges(branch)
        op, blocks = _conditional(branch, b)
        is_same_choice = isinstance(op, scf.If) and ways == [[to] for to in targets]
        numbers = {to: number for number, to in enumerate(targets)}
        yields: dict[Block, list[Value]] = {block: [] for block in blocks}
        passed: dict[Block, dict[Block, Sequence[Value]]] = {to: {} for to in targets}
        for block, edge in zip(blocks, edges, strict=True):
            if edge.target in arms:
                self._take(edge, block)
            else:
                b.move_to(block).add(cf.Br(*edge))
            end = block.terminator
            if len(targets) > 1 and not is_same_choice:
                yields[block].append(_selector(end, numbers, b.move_before(end)))
            for onward in _edges(end):
                passed[onward.target][block] = onward.values
            end.erase()

        def joined(values: dict[Block, Value]) -> Value:
            """The result that is one of these values, by the region that has run."""
            some = next(iter(values.values()))
            for block, yielded in yields.items():
                yielded.append(values.get(block) or self._placeholder(some.type))
            return _add_result(op, some.type)

        chosen = next(iter(yields.values()))
        selector = _add_result(op, chosen[0].type) if chosen else branch.operands[0]
        onward_edges = []
        for to, sent in passed.items():
            lanes = [{x: sent[x][each.index] for x in sent} for each in to.arguments]
            values = [same.pop() if len(same := {*x.values()}) == 1 else joined(x) for x in lanes]
            onward_edges.append(Edge(to, values))
        b.move_to(home).loc = branch.loc
        b.add(_branch(selector, onward_edges))
        branch.erase()
        for block in blocks:
            for value, users in _escaping(block).items():
                value.replace_uses(joined({block: value}), users.__contains__)
        for block, yielded in yields.items():
            b.move_to(block).add(scf.Yield(yielded))
        if isinstance(op, scf.If) and not op.results and not op.otherwise.entry.body:
            op.otherwise.entry.erase()
        return True

    def _is_free(self, branch: Op, arms: set[Block], targets: Sequence[Block]) -> bool:
        """Whether going on to several targets is as cheap after a conditional as it is now."""
        if len(targets) > 2 or isinstance(branch, cf.Switch) or not self.scope.issuperset(targets):
            return False
        arguments = (argument for to in targets for argument in to.arguments)
        return not references(arguments) and not any(map(_exported_references, arms))

    def _back_edge(self, header: Block) -> Edge | None:
        """The header's only edge into its loop, if that goes back at once or after one block."""
        inward = [edge for edge in _edges(header.terminator) if edge.target in self.scope]
        if len(inward) != 1 or _repeats_target(header):
            return None
        to = inward[0].target
        return inward[0] if to is header or [*to.successors] == [header] else None

    def _close_loop(self, header: Block) -> bool:
        """Rewrite a loop that is down to a test and a body as an `scf.while`."""
        if not (back := self._back_edge(header)):
            return False
        b, branch = self.b, header.terminator
        onward = [edge for edge in _edges(branch) if edge.target is not back.target]
        if self.optimizes and (len(onward) != 1 or _passes_stack_on(header)):
            return False
        b.move_before(branch)
        numbers = {to: int(to is not back.target) for to in branch.successors}
        goes_on = _selector(branch, numbers, b)
        selector = goes_on
        if len(onward) > 1:
            order = {edge.target: number for number, edge in enumerate(onward)}
            selector = _selector(branch, order | {back.target: 0}, b)
        if not onward:  # What follows an endless loop never runs, so any exit will do.
            if not self.exits:
                self.exits[ub.Unreachable.name] = self.region.append(Block())
                self.exits[ub.Unreachable.name].append(ub.Unreachable()).loc = branch.loc
            exit = next(iter(self.exits.values()))
            onward = [Edge(exit, [*map(self._placeholder, exit.argument_types)])]
        loop = scf.While([], returns=())
        before, after = loop.before.append(Block()), loop.after.append(Block())
        before.set_arguments(header.arguments)
        header.arguments = []
        loop.inits = [header.add_argument(type) for type in before.argument_types]
        before.take(header)
        b.move_to(header).add(loop)
        b.add(_branch(selector, onward))
        if back.target is header:
            b.move_to(after).add(cf.Br(*back)).attrs = branch.attrs
        else:
            self._take(back, after)
        branch.erase()
        latch = after.terminator
        loop.attrs = latch.attrs  # LLVM's hints for a loop stand on the branch that goes back.
        b.move_to(after).add(scf.Yield(latch.operands))
        latch.erase()
        escaping = _escaping(before)
        for value, users in escaping.items():
            inside = {user for user in users if loop.contains(user)}
            value.replace_uses(after.add_argument(value.type), inside.__contains__)
            value.replace_uses(_add_result(loop, value.type), users.__contains__)
        b.move_to(before).add(scf.Condition(goes_on, [*escaping]))
        return True


def _exported_references(block: Block) -> list[Value]:
    defined = (value for value in block.terminator.operands if value.block is block)
    return references([*_escaping(block), *defined])


def _passes_stack_on(header: Block) -> bool:
    """Whether an alloca may leave the loop's test, and so never be given back."""
    names = (inner.name for op in header for inner in op.walk())
    return any(name.endswith(".alloca") for name in names) and bool(_exported_references(header))


def _conditional(branch: Op, b: Rewriter) -> tuple[Op, list[Block]]:
    """An op that chooses as the branch does, and its empty block for each edge."""
    if isinstance(branch, cf.CondBr):
        op: Op = b.add(scf.If(branch.condition))
        return op, [region.append(Block()) for region in op.regions]
    assert isinstance(branch, cf.Switch)
    flag, cases = branch.flag, branch.numbers
    if flag.type.width > I64.width:  # An index cannot hold it, so it holds the edge's number.
        flag, cases = _case_number(branch, range(len(cases) + 1), I32, b), range(1, len(cases) + 1)
    op = b.add(scf.IndexSwitch(b.emit(arith.IndexCast(flag, returns=INDEX)), tuple(cases)))
    return op, [
        region.append(Block()) for region in (*op.regions, *(op.add_region() for _ in cases))
    ]


def _selector(branch: Op, numbers: dict[Block, int], b: Rewriter) -> Value:
    """The number of the branch's target. Where that is 0 or 1, it is whether the number is 0."""
    type = I1 if max(numbers.values()) < 2 else I32
    choices = [numbers[to] ^ (type is I1) for to in branch.successors]
    if isinstance(branch, cf.Switch):
        return _case_number(branch, choices, type, b)
    if isinstance(branch, cf.Br) or choices[0] == choices[1]:
        return b.constant(choices[0], type)
    if type is I32:
        return b.emit(arith.Select(branch.operands[0], *(b.constant(x, type) for x in choices)))
    condition = branch.operands[0]
    return condition if choices[0] else b.emit(arith.XOrI(condition, b.constant(True, I1)))


def _case_number(switch: cf.Switch, choices: Sequence[int], type: Type, b: Rewriter) -> Value:
    """The choice for the edge that the switch takes."""
    chosen = b.constant(choices[0], type)
    for number, choice in reversed([*zip(switch.numbers, choices[1:], strict=True)]):
        matches = b.emit(arith.CmpI("eq", switch.flag, b.constant(number, switch.flag.type)))
        chosen = b.emit(arith.Select(matches, b.constant(choice, type), chosen))
    return chosen


def _branch(selector: Value, edges: Sequence[Edge]) -> Op:
    """A branch along the edge whose number `_selector` has computed."""
    first, *others = edges
    if not others:
        return cf.Br(*first)
    if selector.type is I1:
        return cf.CondBr(selector, first.target, others[0].target, first.values, others[0].values)
    return cf.Switch.of(selector, first, dict(enumerate(others, 1)))
