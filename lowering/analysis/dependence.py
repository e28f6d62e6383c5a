"""The dependence analysis: whether another order of iterations would touch memory differently.

Each access has a time: a list of linear forms, compared like words in a dictionary. A
transformation gives each a new time. It is legal unless two accesses, of which one writes, can
meet at one element in one order before it and in the other after.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import combinations_with_replacement, permutations
from typing import NamedTuple

from minimlir.dialects import arith
from minimlir.ir import Op, Value
from minimlir.ir.interfaces import Access, Carrier, Loop
from minimlir.ir.traits import ALLOCATE, FREE, LOOP, NESTED_EFFECTS, SHAPE_ONLY, WRITE

from .constraints import System
from .domains import domain
from .flow import viewed
from .linear import Linear, Product
from .nests import is_known_independent, loop_of
from .origins import has_distinct_elements, may_alias

Time = list[Linear]


class Touch:
    """What one op does to one buffer. With no `buffer`, it may do anything."""

    def __init__(self, op: Op, buffer: Value | None, writes: bool, around: Sequence[Op]) -> None:
        self.op, self.buffer, self.writes = op, buffer, writes
        self.path = [*around, op]
        """From the outermost op under study down to this one."""

    @cached_property
    def subscripts(self) -> list[Linear] | None:
        """None if it may reach any element."""
        op = self.op
        return (
            Linear.results_of(*op.place) if isinstance(op, Access) and op.is_one_element else None
        )

    @cached_property
    def domain(self) -> list[Linear]:
        return domain(self.op)

    @cached_property
    def context(self) -> System:
        return System().given(self.domain)

    @property
    def is_plain(self) -> bool:
        """Even in a parallel loop, the order of atomics or of output shows."""
        return bool(self.buffer) and not (self.writes and self.op.results)

    @property
    def name(self) -> str:
        return self.buffer.name or "a memref" if self.buffer else f"a '{self.op.name}'"

    @property
    def action(self) -> str:
        place = self.op.loc.place
        return (
            f"the {'write' if self.writes else 'read'}{f' on line {place.line}' if place else ''}"
        )


class Dependence(NamedTuple):
    """`earlier` may run before `later`, on the same element."""

    earlier: Touch
    later: Touch

    def __str__(self) -> str:
        a, b = self
        if not a.buffer or not b.buffer:
            return f"it holds {(b if a.buffer else a).name}"
        if a.buffer is not b.buffer:
            return f"{a.name} and {b.name} may overlap"
        return f"{a.action} must precede {b.action}, on one element of {a.name}"


class _Other(NamedTuple):
    """A value, as it is for the second of two accesses."""

    value: Value


def _index(loop: Op) -> Linear:
    """Of a loop with no index, such as a `while`, some number that grows as it runs."""
    return Linear({loop.induction if isinstance(loop, Loop) else loop.regions[0]: 1})


class Dependences:
    """Among the accesses inside some ops of one block, during one run of that block."""

    def __init__(self, *ops: Op) -> None:
        self.ops = ops
        self.touches: list[Touch] = []
        self._positions: dict[Op, Linear] = {}
        self._inside: set[object] = set()
        pending: list[tuple[Op, tuple[Op, ...]]] = [(op, ()) for op in reversed(ops)]
        while pending:
            op, around = pending.pop()
            self._positions[op] = Linear({}, len(self._positions))
            self._inside.update(
                op.results, op.regions, *(b.arguments for r in op.regions for b in r)
            )
            pending += [(inner, (*around, op)) for inner in op.children()][::-1]
            effects = () if op.traits & SHAPE_ONLY else op.effects()
            if effects is None and not op.traits & NESTED_EFFECTS:
                self.touches.append(Touch(op, None, True, around))
            for effect, buffer in effects or ():
                if effect != ALLOCATE:
                    self.touches.append(Touch(op, buffer, bool(effect & (WRITE | FREE)), around))
        self._other_domains: dict[Touch, System] = {}
        self._meetings: dict[tuple[Touch, Touch], System | None] = {}

    def time(self, touch: Touch) -> Time:
        """As the program stands: the place of each op on the way down, and each loop's index."""
        time = []
        for op in touch.path:
            time += (
                [self._positions[op], _index(op)] if self._repeats(op) else [self._positions[op]]
            )
        return time

    @staticmethod
    def _repeats(op: Op) -> bool:
        runs_once = isinstance(op, Carrier) and all(each.first is each.last for each in op.regions)
        return bool(op.regions) and bool(op.traits & LOOP or not runs_once)

    def broken_by(self, new_time: Callable[[Touch, Time], Time]) -> Dependence | None:
        """The first dependence that would be reversed. `new_time` is given the present one."""
        return next(self.all_broken_by(new_time), None)

    def all_broken_by(self, new_time: Callable[[Touch, Time], Time]) -> Iterator[Dependence]:
        old = {touch: self.time(touch) for touch in self.touches}
        new = {touch: new_time(touch, old[touch]) for touch in self.touches}
        for a, b, meeting in self._conflicts():
            before, after = (self.gaps(times[a], times[b]) for times in (old, new))
            # The iterations of a parallel loop are promised not to meet.
            is_plain = a.is_plain and b.is_plain
            parallel = [_index(op) for op in a.path if is_plain and is_known_independent(op)]
            promised = self.gaps(parallel, parallel)
            for sign in (1,) if a is b else (1, -1):
                ordered = _orders(meeting, before, sign, promised)
                if any(case.may_hold() for each in ordered for case in _orders(each, after, -sign)):
                    yield Dependence(a, b) if sign > 0 else Dependence(b, a)

    def crosses(self, loop: Loop) -> bool:
        """Whether two accesses may conflict at different indices of a loop that holds them all."""
        (gap,) = self.gaps(*[[_index(loop)]] * 2)
        meetings = (meeting for _, _, meeting in self._conflicts())
        return any(
            case.may_hold()
            for each in meetings
            for n in (1, -1)
            for case in _orders(each, [gap], n)
        )

    def may_conflict(self, a: Op, b: Op) -> bool:
        """For two ops that each touch one buffer."""
        first, second = (next(each for each in self.touches if each.op is op) for op in (a, b))
        meeting = (first.writes or second.writes) and self.meeting(first, second)
        return bool(meeting and meeting.may_hold())

    def _conflicts(self) -> Iterator[tuple[Touch, Touch, System]]:
        for a, b in combinations_with_replacement(self.touches, 2):
            if (a.writes or b.writes) and (meeting := self.meeting(a, b)):
                yield a, b, meeting

    def gaps(self, first: Sequence[Linear], second: Sequence[Linear]) -> list[Linear]:
        """How much more each form is for the second access than its counterpart for the first."""
        return [self._other(b) - a for a, b in zip(first, second, strict=False)]

    def _other(self, form: Linear) -> Linear:
        return form.replace({p: Linear({_Other(p): 1}) for p in form.parts() if p in self._inside})

    def meeting(self, a: Touch, b: Touch) -> System | None:
        """What holds if the two use one element. None if they cannot."""
        if (a, b) not in self._meetings:
            self._meetings[a, b] = self._meeting(a, b)
        return self._meetings[a, b]

    def _meeting(self, a: Touch, b: Touch) -> System | None:
        equal: list[Linear] = []
        if a.buffer and b.buffer:
            is_steady = not any(viewed(each) in self._inside for each in (a.buffer, b.buffer))
            if not may_alias(a.buffer, b.buffer, self.ops[0] if is_steady else None):
                return None
            equal = (
                self._same_element(a, b, a.buffer) if viewed(a.buffer) is viewed(b.buffer) else []
            )
        system = System().given(zero=equal)
        if system.is_plainly_empty:
            return None
        if b not in self._other_domains:
            self._other_domains[b] = System().given(map(self._other, b.domain))
        return system & a.context & self._other_domains[b]

    def _same_element(self, a: Touch, b: Touch, buffer: Value) -> list[Linear]:
        """The forms that are zero where two uses of views of one buffer meet."""
        maker, equal = viewed(buffer).op, []
        is_private = maker in self._positions and (ALLOCATE, viewed(buffer)) in (
            maker.effects() or ()
        )
        if maker and is_private:  # Each iteration has its own of what it allocates.
            indices = [_index(op) for op in a.path[:-1] if self._repeats(op) and op.contains(maker)]
            equal = self.gaps(indices, indices)
        is_steady = buffer not in self._inside or (is_private and buffer.op is maker)
        if buffer is not b.buffer or a.subscripts is None or b.subscripts is None:
            return equal
        if is_steady and has_distinct_elements(buffer):
            for pair in zip(a.subscripts, b.subscripts, strict=True):
                (n, ours), (m, theirs) = map(self._row_and_column, pair)
                equal += self.gaps(ours, theirs) if n == m else self.gaps(pair[:1], pair[1:])
        return equal

    def _row_and_column(self, subscript: Linear) -> tuple[Linear | None, list[Linear]]:
        """`row * n + column` is two subscripts if `column` is known to be below `n`. Gives `n`."""
        for part, times in subscript.terms.items():
            product = part.producer(arith.MulI) if isinstance(part, Value) and times == 1 else None
            factors = [*map(Linear.of, product.operands)] if product else []
            if isinstance(part, Product) and part.operator == "*" and times == 1:
                factors = [part.lhs, part.rhs]
            column = subscript - Linear({part: 1})
            loops = [loop for value in column.values if (loop := loop_of(value))]
            for row, n in permutations(factors) if factors and loops else ():
                known = System().given(
                    row for loop in loops for row in domain(loop.regions[0].entry.terminator)
                )
                if self._inside.isdisjoint(n.values) and all(
                    map(known.implies, (column, n - column - 1))
                ):
                    return n, [row, column]
        return None, [subscript]


def _orders(
    system: System, gaps: Sequence[Linear], sign: int, skipped: Sequence[Linear] = ()
) -> Iterator[System]:
    """Each way for the first of the gaps that is not zero to have this sign."""
    for gap in gaps:
        known = system.simplified(gap)
        if gap not in skipped and (known.terms or known.constant * sign > 0):
            yield system.given([gap * sign - 1])
        system = system.given(zero=[gap]) if known.terms or known.constant else system
        if system.is_plainly_empty:
            return


def carried_by(loop: Loop) -> Iterator[Dependence]:
    """The dependences between iterations: those that running it backwards would break."""
    if not is_known_independent(loop):
        yield from Dependences(loop).all_broken_by(lambda _, time: [-time[1]])


def why_dependent(loop: Loop) -> str | None:
    """Why the iterations may not touch memory in any order; None if they may."""
    return next(map(str, carried_by(loop)), None)
