"""Decides who frees each heap buffer, and when.

At any moment an allocation has one owner: first the result that made it, then perhaps a block's
argument or the result of a loop or conditional. Every other value that refers to it borrows from
the owner, which lasts until the last use of its last borrower. If that use hands the buffer on,
as a yield, a branch or a return does, then ownership goes with it. Otherwise it is freed there.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from minimlir.dialects import func, memref
from minimlir.ir import Block, Op, Region, Value
from minimlir.ir.dominance import reverse_postorder
from minimlir.ir.interfaces import Carrier
from minimlir.ir.tasks import Task, run_task
from minimlir.ir.traits import ALIAS, ALLOCATE, LOOP
from minimlir.ir.types import AnyMemRefType
from minimlir.lowering.analysis.flow import closure, conveyor, refers, viewed
from minimlir.lowering.analysis.liveness import Liveness, Values

Borrowers = dict[Value, set[Value]]
"""For each owner that a region must free or hand on, the live values that may refer to it."""


def is_buffer(value: Value) -> bool:
    return isinstance(value.type, AnyMemRefType)


def buffers(values: Iterable[Value]) -> list[Value]:
    return [*filter(is_buffer, values)]


def allocated_by(op: Op) -> list[Value]:
    """The new heap buffers among its results."""
    if isinstance(op, func.Call | func.CallIndirect):
        return buffers(op.results)
    effects = () if isinstance(op, memref.Alloca) else op.effects() or ()
    return buffers(value for effect, value in effects if effect & ALLOCATE)


class Transfer(NamedTuple):
    """A transfer of ownership: an op passes on the values `sent`, and some owners end there."""

    sent: Sequence[Value]
    receivers: Sequence[Sequence[Value]]
    candidates: dict[Value, list[int]]
    """For each of those owners, the positions of the sent values that may be its buffer."""


class Ownership:
    """The ownership analysis of a function.

    `unmanaged` buffers get no owner. Calls in `dynamic` return ownership flags.
    """

    def __init__(self, function: Op, unmanaged: Container[Value], dynamic: Container[Op]) -> None:
        self._unmanaged, self._dynamic = unmanaged, dynamic
        taken = (op.result for op in function.find(memref.ExtractAlignedPointerAsIndex))
        self._addresses = closure(taken, _computed_from)
        self._liveness = Liveness(function, self._is_tracked)
        self._owners: dict[Value, Values] = defaultdict(dict)
        """Those that may own what a value refers to, perhaps including itself."""
        self.owns: dict[Value, set[bool]] = defaultdict(set)
        """Whether a value owns its buffer. With both answers, only the running program knows."""
        self.freed_before: dict[Op, list[Value]] = {}
        self.transfers: dict[tuple[Op, int], Transfer] = {}
        """By the op, and the number of the edge if it is a branch."""
        self._has_converged = False
        while not self._has_converged:  # Back edges need a fixed point.
            self._has_converged = True
            run_task(self._walk(function.regions[0], []))

    def _is_tracked(self, value: Value) -> bool:
        return refers(value.type) or value in self._addresses

    def _owners_of(self, values: Iterable[Value]) -> Values:
        return {owner: None for value in values for owner in self._owners[value]}

    def _join(self, value: Value, owners: Iterable[Value], owns: Iterable[bool] = ()) -> None:
        known = len(self._owners[value]) + len(self.owns[value])
        self._owners[value] |= dict.fromkeys(owners)
        self.owns[value].update(owns)
        self._has_converged &= known == len(self._owners[value]) + len(self.owns[value])

    def _walk(self, region: Region, inherited: Sequence[Value]) -> Task:
        ours = set(inherited)
        for block in reverse_postorder(region):
            held: Borrowers = {} if block.prev else {owner: set() for owner in inherited}
            ours.update(block.arguments)
            self._borrow([*self._liveness.live_in[block], *block.arguments], ours, held)
            ending = [*held]
            self._release([value for value in block.arguments if not value.users], held)
            for op in block:
                ended = [owner for owner in ending if held.get(owner) == set()]
                self.freed_before[op] = _take(ended, held)
                if op is block.last:
                    break
                ending = self._release(self._liveness.last_used_by[op], held)
                moved = _take(self._consumed_by(op, [o for o in ending if not held[o]]), held)
                for inner in op.regions:
                    yield self._walk(inner, [] if op.traits & LOOP else moved)
                results = self._define(op)
                ours.update(results)
                self._borrow(results, ours, held)
                ending += self._release([value for value in results if not value.users], held)
            if block.last:
                for inner in block.last.regions:
                    yield self._walk(inner, [])
                self._leave(block.last, [*held])

    def _borrow(self, values: Iterable[Value], ours: Container[Value], held: Borrowers) -> None:
        for value in values:
            for owner in self._owners[value]:
                if owner in ours:
                    held.setdefault(owner, set()).add(value)

    def _release(self, values: Sequence[Value], held: Borrowers) -> list[Value]:
        """Ends the borrows of dead values, and gives the owners that have lost one."""
        for value in values:
            for owner in self._owners[value]:
                held.get(owner, set()).discard(value)
        return [owner for owner in self._owners_of(values) if owner in held]

    def _consumed_by(self, op: Op, ending: list[Value]) -> list[Value]:
        """Of the owners that nothing needs after the op, those that it takes over."""
        if isinstance(op, memref.Realloc) and op.out not in self._unmanaged:
            self._transfer(op, 0, [op.source], [], ending)
            return ending
        if not isinstance(op, Carrier):
            return []
        if op.traits & LOOP:  # Each iteration needs what the body captures.
            needed = self._owners_of(self._liveness.captured(op))
            ending = [owner for owner in ending if owner not in needed]
            self._send(op, op, ending)
            return ending
        return ending if buffers(op.results) else []  # Exactly one of its regions runs.

    def _define(self, op: Op) -> list[Value]:
        results = [*filter(self._is_tracked, op.results)]
        made = allocated_by(op) if results else []
        for value in () if isinstance(op, Carrier) else results:
            if value in made and op in self._dynamic:
                owns = {False, value not in self._unmanaged}
                self._join(value, [*made, *self._owners_of(op.operands)], owns)
            elif value in made:
                self._join(value, [value], [value not in self._unmanaged])
            elif op.traits & ALIAS:
                self._join(value, self._owners[op.operands[value.index]])
            else:
                self._join(value, self._owners_of([*op.operands, *self._liveness.captured(op)]))
        return results

    def _leave(self, end: Op, held: list[Value]) -> None:
        for edge, target in enumerate(end.successors):
            if (sent := end.passed(edge)) is None:
                raise end.error("is a branch that deallocation cannot follow")
            needed = self._owners_of(self._liveness.live_in[target])
            ending = [owner for owner in held if owner not in needed]
            self._transfer(end, edge, sent, [target.arguments], ending)
        if isinstance(end, func.Return):
            self._transfer(end, 0, end.operands, [], held)
        elif not end.successors:
            is_sent = self._send(conveyor(end), end, held)
            if not is_sent and any(True in self.owns[owner] for owner in held):
                raise end.error("takes a new buffer out of its region, where it cannot be freed")

    def _send(self, carrier: Op, sender: Op, ending: list[Value]) -> bool:
        for channel in carrier.channels() if isinstance(carrier, Carrier) else ():
            if channel.width and sender in channel.senders:
                groups = [
                    r.arguments if isinstance(r, Block) else r.results for r in channel.receivers
                ]
                sent, *receivers = (each[-channel.width :] for each in (sender.operands, *groups))
                self._transfer(sender, 0, sent, receivers, ending)
                return True
        return False

    def _transfer(
        self,
        op: Op,
        edge: int,
        sent: Sequence[Value],
        receivers: Sequence[Sequence[Value]],
        ending: Sequence[Value],
    ) -> None:
        ends = set(ending)
        candidates: dict[Value, list[int]] = {o: [] for o in ending if True in self.owns[o]}
        lanes = [lane for lane, value in enumerate(sent) if is_buffer(value)]
        for lane in lanes:
            for owner in self._owners[sent[lane]]:
                candidates.get(owner, []).append(lane)
        for owner, found in candidates.items():  # A must-alias needs no test at run time.
            candidates[owner] = [lane for lane in found if viewed(sent[lane]) is owner][:1] or found
        self.transfers[op, edge] = Transfer(sent, [[*each] for each in receivers], candidates)
        for lane in lanes:
            owners, root = self._owners[sent[lane]], viewed(sent[lane])
            owns = set(self.owns[root]) if candidates.get(root) == [lane] else {False}
            if any(lane in candidates.get(owner, ()) for owner in owners if owner is not root):
                owns.add(True)
            staying = [owner for owner in owners if owner not in ends]
            successors = [
                lane,
                *(candidate for owner in owners for candidate in candidates.get(owner, ())),
            ]
            for group in receivers:
                self._join(
                    group[lane], [*staying, *(group[candidate] for candidate in successors)], owns
                )


def _take(owners: Iterable[Value], held: Borrowers) -> list[Value]:
    return [owner for owner in owners if held.pop(owner, None) is not None]


def _computed_from(address: Value) -> list[Value]:
    return [result for user in address.users if user.effects() == () for result in user.results]
