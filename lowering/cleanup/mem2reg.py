"""`--mem2reg`: a stack buffer of one element becomes SSA values.

Between blocks, this is the construction of Cytron et al., pruned by liveness. A loop or a
conditional that writes a slot carries or yields its value instead, if anything needs that. A slot
that is read before it is written holds zero.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from minimlir.dialects import complex, func, memref, scf, ub
from minimlir.ir import Block, Builder, Op, Region, Type, Value
from minimlir.ir.attributes import ArrayAttr, number_as
from minimlir.ir.dominance import DominatorTree
from minimlir.ir.interfaces import Carrier, Channel, Loop
from minimlir.ir.tasks import Task, run_task
from minimlir.ir.traits import GRAPH, ISOLATED, LOOP, UNREGISTERED
from minimlir.ir.types import ComplexType, IntegerType, ScalarType, VectorType
from minimlir.lowering.analysis.flow import closure, refers
from minimlir.rewrite.passes import UNCHANGED, Outcome
from minimlir.rewrite.regions import can_pass, incoming_edges, pass_more

from .affine_symbols import restate_symbols

Frontiers = dict[Block, set[Block]]
Holders = dict[Op, bool]
"""The ops that have uses of a slot inside them, and whether any of those is a write."""
_ALLOCAS = ("memref.alloca", "llvm.alloca")
_LOADS = ("memref.load", "affine.load", "llvm.load")
_STORES = ("memref.store", "affine.store", "llvm.store")
_RUN_ONCE = ("scf.if", "scf.index_switch", "scf.execute_region", "affine.if", "memref.alloca_scope")


def mem2reg(root: Op) -> Outcome:
    outcome: Outcome = UNCHANGED
    # A slot whose address was kept in another is free once that one is gone.
    while sum(_Promotion(region, slots).run() for region, slots in _slots(root).items()):
        outcome = None
    if outcome is None:
        restate_symbols(root)
    return outcome


def promote_slot(alloca: memref.Alloca) -> bool:
    """Make values of one stack buffer, if it is a slot. Tells whether it did."""
    if not _is_slot(alloca) or (holders := _holders(alloca.out)) is None:
        return False
    return bool(_Promotion(alloca.block.region, {alloca.out: holders}).run())


def _slots(root: Op) -> dict[Region, dict[Value, Holders]]:
    slots: dict[Region, dict[Value, Holders]] = defaultdict(dict)
    for op in root.walk():
        if op.name in _ALLOCAS and _is_slot(op) and (holders := _holders(op.result)) is not None:
            slots[op.block.region][op.result] = holders
    return slots


def _is_slot(alloca: Op) -> bool:
    """Whether it has one element, and is used only to load and store the whole of that."""
    slot, type = alloca.result, _element(alloca.result)
    if alloca.parent and alloca.parent.traits & (GRAPH | UNREGISTERED):
        return False
    if isinstance(alloca, memref.Alloca):
        if not slot.type.is_static or slot.type.size != 1 or _lacks_zero(type):
            return False
    elif alloca.operands[0].as_int != 1:
        return False
    for user, uses in slot.users.items():
        is_plain = user.effects() is not None  # Unlike a volatile or an atomic one.
        if uses > 1 or _slot_of(user) is not slot or not is_plain:
            return False
        if (user.results or user.operands)[0].type is not type:
            return False
    return True


def _element(slot: Value) -> Type:
    alloca: Any = slot.op
    type: Type = slot.type.element if isinstance(alloca, memref.Alloca) else alloca.element
    return type


def _holders(slot: Value) -> Holders | None:
    """None if some op around a use cannot hand the slot's value on."""
    holders: Holders = {}
    for user in slot.users:
        op, writes = user, user.name in _STORES
        while op.block.region is not slot.block.region:
            assert op.parent
            op = op.parent
            if op in holders and holders[op] >= writes:
                break
            if not _hands_on(op, writes) or (writes and refers(_element(slot))):
                return None
            holders[op] = writes
    return holders


def _hands_on(op: Op, writes: bool) -> bool:
    """Whether a value can go into the op's regions, and if they write it, come out again."""
    if op.traits & (GRAPH | ISOLATED | UNREGISTERED):
        return False
    if not writes:
        return isinstance(op, Carrier) or bool(op.traits & LOOP)
    if op.name == "scf.execute_region" and not isinstance(op.regions[0].entry.last, scf.Yield):
        return False
    is_known = isinstance(op, Loop | scf.While) or op.name in _RUN_ONCE
    return is_known and all(region.first is region.last for region in op.regions)


def _lacks_zero(type: Type) -> bool:
    """Whether it holds numbers that no constant op can make, as those of a signed type."""
    part = type.part if isinstance(type, ComplexType) else type
    number = part.element if isinstance(part, VectorType) else part
    return isinstance(number, IntegerType) and (bool(number.sign) or part is not type)


def _slot_of(op: Op) -> Value | None:
    """The buffer that the op makes, reads or writes, if that is all that it does."""
    if op.name in _ALLOCAS:
        return op.result
    return op.operands[op.name in _STORES] if op.name in _LOADS + _STORES else None


def _frontiers(tree: DominatorTree) -> Frontiers:
    """For each block, those where its dominance ends."""
    parents = {child: block for block, children in tree.children.items() for child in children}
    frontiers: Frontiers = {block: set() for block in tree.order}
    for join in tree.order[1:]:
        for block in filter(tree.is_reachable, join.predecessors):
            while block is not parents[join] and join not in frontiers[block]:
                frontiers[block].add(join)
                block = parents[block]
    return frontiers


class _Lane(NamedTuple):
    """A way for a slot's value through an op, which the op gets only if something needs it."""

    sent: dict[Op, Value]
    received: list[Value]


class _Promotion:
    """Promotes the slots of one region together, in one walk."""

    def __init__(self, region: Region, slots: dict[Value, Holders]) -> None:
        self.region, self.tree = region, DominatorTree(region)
        self.edges = incoming_edges(region)
        self.history: dict[Value, list[Value | None]] = {slot: [None] for slot in slots}
        """What each slot has held on the way to the current op. None is nothing yet."""
        self.arguments: dict[Block, dict[Value, Value]] = defaultdict(dict)
        """For a block, the new argument that stands for each slot."""
        self.initial: dict[tuple[Value, bool], Value] = {}
        self.inside: dict[Op, dict[Value, bool]] = defaultdict(dict)
        """For an op with regions, the slots that they use, and whether they write them."""
        for slot, holders in slots.items():
            for op, writes in holders.items():
                self.inside[op][slot] = writes
        self.lanes: list[_Lane] = []
        self.written: list[Value] = []

    def run(self) -> int:
        """The result is how many slots went."""
        self._add_arguments()
        # A block is followed by the list of slots that it wrote, which undoes its writes.
        unreachable = [block for block in self.region if not self.tree.is_reachable(block)]
        pending: list[Block | list[Value]] = [self.region.entry, *unreachable]
        while pending:
            item = pending.pop()
            if isinstance(item, Block):
                pending += self._rename(item), *self.tree.children.get(item, ())
            else:
                for slot in item:
                    self.history[slot].pop()
        self._add_needed_lanes()
        for value in (*self.history, *self.initial.values()):
            if value.op and not value.users:
                value.op.erase()
        return len(self.history)

    def _add_arguments(self) -> None:
        writers: dict[Value, set[Block]] = defaultdict(set)
        readers: dict[Value, set[Block]] = defaultdict(set)  # They read before they write.
        for block in self.tree.order:
            for op in block:
                if (slot := _slot_of(op)) and slot in self.history and block not in writers[slot]:
                    (readers if op.name in _LOADS else writers)[slot].add(block)
                for slot, writes in self.inside.get(op, {}).items():
                    if block not in writers[slot]:
                        readers[slot].add(block)
                    if writes:
                        writers[slot].add(block)
        frontiers = _frontiers(self.tree)
        for slot in list(self.history):
            joins = _joins(writers[slot], readers[slot], frontiers)
            type = _element(slot)
            if all(join in self.edges and can_pass(join.users, type) for join in joins):
                for join in joins:
                    self.arguments[join][slot] = join.add_argument(type)
            else:
                del self.history[slot]  # Some branch is unknown, or cannot pass it.

    def _rename(self, block: Block) -> list[Value]:
        """Gives the slots that the block has written, once for each write."""
        self.written = []
        self._write(self.arguments[block])
        run_task(self._replace_accesses(block, self.tree.is_reachable(block)))
        joins = [target for target in block.successors if self.arguments[target]]
        if extras := {join: [*map(self._current, self.arguments[join])] for join in joins}:
            pass_more(block.terminator, extras)
        return self.written

    def _write(self, values: Mapping[Value, Value | None]) -> None:
        for slot, value in values.items():
            self.history[slot].append(value)
        self.written += values

    def _replace_accesses(self, block: Block, is_reachable: bool) -> Task:
        for op in block:
            if op in self.inside:
                yield self._pass_through(op, is_reachable)
            elif (slot := _slot_of(op)) and slot in self.history:
                if op.name in _LOADS:
                    is_used = not all(isinstance(user, func.Return) for user in op.result.users)
                    op.result.replace_uses(self._current(slot, is_used))
                else:
                    is_defined = op.name in _STORES and is_reachable
                    self._write({slot: op.operands[0] if is_defined else None})
                if op.name not in _ALLOCAS:
                    op.erase()

    def _pass_through(self, op: Op, is_reachable: bool) -> Task:
        """Replace the accesses in the op's regions, and note the lanes that their writes take."""
        slots = [
            slot for slot, writes in self.inside[op].items() if writes and slot in self.history
        ]
        if slots and op.regions[-1].is_empty:
            end = type(op.regions[0].entry.terminator)()
            op.regions[-1].append(Block()).append(end).loc = op.loc
        blocks = [block for region in op.regions for block in region]
        sent = {op: {slot: self._current(slot) for slot in slots}}
        owners: list[Op | Block] = [op, *blocks]
        received = {
            owner: {slot: Value(_element(slot), owner, -1) for slot in slots} for owner in owners
        }
        for block in blocks:
            self._write(received[block] if op.traits & LOOP else sent[op])
            yield self._replace_accesses(block, is_reachable)
            if slots:
                sent[block.terminator] = {slot: self._current(slot) for slot in slots}
        self._write(received[op])
        if slots:
            for _, senders, receivers in _channels(op):
                self.lanes += (
                    _Lane(
                        {x: sent[x][slot] for x in senders}, [received[x][slot] for x in receivers]
                    )
                    for slot in slots
                )

    def _add_needed_lanes(self) -> None:
        """Add the lanes whose values are used, and those that feed them."""
        lanes = {value: lane for lane in self.lanes for value in lane.received}
        used = [value for value in lanes if value.users]
        needed = closure(used, lambda x: lanes[x].sent.values() if x in lanes else ())
        more: dict[Op, list[Value]] = defaultdict(list)
        for sent, received in self.lanes:
            if not needed.isdisjoint(received):
                for sender, value in sent.items():
                    more[sender].append(value)
                for value in received:
                    owner = value.owner
                    values = owner.arguments if isinstance(owner, Block) else owner.results
                    value.index = len(values)
                    values.append(value)
        for sender, values in more.items():
            if isinstance(sender, Loop):
                sender.inits = [*sender.inits, *values]
            else:
                sender.set_operands([*sender.operands, *values])

    def _current(self, slot: Value, is_used: bool = True) -> Value:
        """What the slot holds. An unwritten one that is only returned gives poison, as in MLIR."""
        if value := self.history[slot][-1] or self.initial.get((slot, is_used)):
            return value
        assert slot.op
        entry, type = self.region.entry, _element(slot)
        b = Builder(loc=slot.op.loc).move_to(entry, entry.first)
        if not isinstance(slot.op, memref.Alloca):
            value = b.emit(Op.named("llvm.mlir.zero")(returns=type))
        elif is_used and isinstance(type, ComplexType):
            zero = number_as(0, type.part)
            value = b.emit(complex.Constant(ArrayAttr((zero, zero)), returns=type))
        elif is_used and isinstance(type, ScalarType | VectorType):
            value = b.constant(0, type)
        else:  # An unwritten memref or pointer may not be followed, whatever it holds.
            value = b.emit(ub.Poison(returns=type))
        self.initial[slot, is_used] = value
        return value


def _channels(op: Op) -> list[Channel]:
    """The ways through the op, even if no value takes them yet."""
    if isinstance(op, Loop | scf.While):
        return op.channels()
    return [Channel(0, [region.entry.terminator for region in op.regions], [op])]


def _joins(writers: set[Block], readers: set[Block], frontiers: Frontiers) -> set[Block]:
    """The blocks where different values of a slot meet, and where it is still needed."""
    live, pending = set(readers), list(readers)
    while pending:
        fresh = set(pending.pop().predecessors) - live - writers
        live |= fresh
        pending += fresh
    joins: set[Block] = set()
    pending = list(writers)
    while pending:
        fresh = (frontiers[pending.pop()] & live) - joins
        joins |= fresh
        pending += fresh
    return joins
