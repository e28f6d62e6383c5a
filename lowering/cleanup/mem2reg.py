"""`--mem2reg`: a stack buffer of one element becomes SSA values.

This is the construction of Cytron et al., pruned by liveness. A buffer that is used in a region
other than its own stays in memory. One that is read before it is written holds zero.
"""

from __future__ import annotations

from collections import defaultdict

from minimlir.dialects import complex, func, memref, ub
from minimlir.ir import Block, Builder, Op, Region, Type, Value
from minimlir.ir.attributes import ArrayAttr, number_as
from minimlir.ir.dominance import DominatorTree
from minimlir.ir.traits import GRAPH, UNREGISTERED
from minimlir.ir.types import ComplexType, IntegerType, ScalarType, VectorType
from minimlir.rewrite.regions import can_pass, incoming_edges, pass_more

from .affine_symbols import restate_symbols

Frontiers = dict[Block, set[Block]]


def mem2reg(root: Op) -> None:
    # A slot whose address was kept in another is free once that one is gone.
    while sum(_Promotion(region, slots).run() for region, slots in _slots(root).items()):
        pass
    restate_symbols(root)


def _slots(root: Op) -> dict[Region, list[Value]]:
    slots = defaultdict(list)
    for op in root.find(memref.Alloca):
        slot, region = op.out, op.block.region
        if not slot.type.is_static or slot.type.size != 1 or _lacks_zero(slot.type.element):
            continue
        if op.parent and op.parent.traits & (GRAPH | UNREGISTERED):
            continue
        if all(_slot_of(user) is slot and user.block.region is region for user in slot.users):
            slots[region].append(slot)
    return slots


def _lacks_zero(type: Type) -> bool:
    """Whether it holds numbers that no constant op can make, as those of a signed type."""
    part = type.part if isinstance(type, ComplexType) else type
    number = part.element if isinstance(part, VectorType) else part
    return isinstance(number, IntegerType) and (bool(number.sign) or part is not type)


def _slot_of(op: Op) -> Value | None:
    """The buffer that the op makes, reads or writes, if that is all that it does."""
    if isinstance(op, memref.Alloca):
        return op.out
    return op.memref if isinstance(op, memref.Load | memref.Store) else None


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


class _Promotion:
    """Promotes the slots of one region together, in one walk."""

    def __init__(self, region: Region, slots: list[Value]) -> None:
        self.region, self.tree = region, DominatorTree(region)
        self.edges = incoming_edges(region)
        self.history: dict[Value, list[Value | None]] = {slot: [None] for slot in slots}
        """What each slot has held on the way to the current op. None is nothing yet."""
        self.arguments: dict[Block, dict[Value, Value]] = defaultdict(dict)
        """For a block, the new argument that stands for each slot."""
        self.initial: dict[tuple[Value, bool], Value] = {}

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
        for slot in self.history:
            assert slot.op
            slot.op.erase()
        return len(self.history)

    def _add_arguments(self) -> None:
        writers: dict[Value, set[Block]] = defaultdict(set)
        readers: dict[Value, set[Block]] = defaultdict(set)  # They read before they write.
        for block in self.tree.order:
            for op in block:
                if (slot := _slot_of(op)) and slot in self.history and block not in writers[slot]:
                    (readers if isinstance(op, memref.Load) else writers)[slot].add(block)
        frontiers = _frontiers(self.tree)
        for slot in list(self.history):
            joins = _joins(writers[slot], readers[slot], frontiers)
            type = slot.type.element
            if all(join in self.edges and can_pass(join.users, type) for join in joins):
                for join in joins:
                    self.arguments[join][slot] = join.add_argument(type)
            else:
                del self.history[slot]  # Some branch is unknown, or cannot pass it.

    def _rename(self, block: Block) -> list[Value]:
        written = list(self.arguments[block])
        for joined, argument in self.arguments[block].items():
            self.history[joined].append(argument)
        for op in block:
            if not (slot := _slot_of(op)) or slot not in self.history:
                continue
            if isinstance(op, memref.Load):
                is_used = not all(isinstance(user, func.Return) for user in op.out.users)
                op.out.replace_uses(self._current(slot, is_used))
            else:
                is_defined = isinstance(op, memref.Store) and self.tree.is_reachable(block)
                self.history[slot].append(op.operands[0] if is_defined else None)
                written.append(slot)
            if not isinstance(op, memref.Alloca):
                op.erase()
        joins = [target for target in block.successors if self.arguments[target]]
        if extras := {join: [*map(self._current, self.arguments[join])] for join in joins}:
            pass_more(block.terminator, extras)
        return written

    def _current(self, slot: Value, is_used: bool = True) -> Value:
        """What the slot holds. An unwritten one that is only returned gives poison, as in MLIR."""
        if value := self.history[slot][-1] or self.initial.get((slot, is_used)):
            return value
        assert slot.op
        entry, type = self.region.entry, slot.type.element
        b = Builder(loc=slot.op.loc).move_to(entry, entry.first)
        if is_used and isinstance(type, ComplexType):
            zero = number_as(0, type.part)
            value = b.emit(complex.Constant(ArrayAttr((zero, zero)), returns=type))
        elif is_used and isinstance(type, ScalarType | VectorType):
            value = b.constant(0, type)
        else:  # An unwritten memref or pointer may not be followed, whatever it holds.
            value = b.emit(ub.Poison(returns=type))
        self.initial[slot, is_used] = value
        return value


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
