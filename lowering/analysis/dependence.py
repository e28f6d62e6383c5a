"""The dependence analysis: whether another order of iterations would touch memory differently.

Each access has a schedule vector: a list of linear forms, in lexicographic order. A transformation
gives each a new vector. It is legal unless two accesses, of which one writes, can use one element
in one order before it and in the other after.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, cached_property
from itertools import permutations
from typing import NamedTuple

from minimlir.dialects import arith
from minimlir.ir import Block, Op, Region, Value
from minimlir.ir.interfaces import Access, Carrier, Loop
from minimlir.ir.traits import ALLOCATE, FREE, LOOP, NESTED_EFFECTS, SHAPE_ONLY, WRITE

from .constraints import System
from .domains import context
from .flow import viewed
from .linear import Linear, Product, Quotient
from .origins import has_distinct_elements, may_alias, unaliased

ScheduleVector = list[Linear]
_FEW_BUFFERS = 8
_FEW_ACCESSES = 4
"""Fewer accesses to a buffer than this are quicker to compare in pairs than to group."""


class MemoryAccess:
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

    @property
    def is_plain(self) -> bool:
        """Whether it is neither atomic nor of unknown effect."""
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


Reschedule = Callable[[MemoryAccess, ScheduleVector], ScheduleVector]


class Dependence(NamedTuple):
    """`earlier` may run before `later`, on the same element."""

    earlier: MemoryAccess
    later: MemoryAccess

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

    def __init__(self, *ops: Op, ignored: Sequence[Op] = ()) -> None:
        self.ops = ops
        self.accesses: list[MemoryAccess] = []
        self._positions: dict[Op, int] = {}
        self._inside: set[object] = set()
        pending: list[tuple[Op, tuple[Op, ...]]] = [(op, ()) for op in reversed(ops)]
        while pending:
            op, around = pending.pop()
            self._positions[op] = len(self._positions)
            self._inside.update(op.results)
            if op.regions:
                self._inside.update(op.regions, *(b.arguments for r in op.regions for b in r))
                pending += [(inner, (*around, op)) for inner in op.children()][::-1]
            effects = () if op.traits & SHAPE_ONLY or op in ignored else op.effects()
            if effects is None and not op.traits & NESTED_EFFECTS:
                self.accesses.append(MemoryAccess(op, None, True, around))
            for effect, buffer in effects or ():
                if effect != ALLOCATE:
                    self.accesses.append(
                        MemoryAccess(op, buffer, bool(effect & (WRITE | FREE)), around)
                    )
        # The program stands still while this object is in use, so it may remember answers.
        self._guards: dict[Region, System] = {}
        self._other_contexts: dict[Block, System] = {}
        self._aliases: dict[tuple[Value, Value], bool] = {}
        self._equalities: dict[tuple[MemoryAccess, MemoryAccess], System | None] = {}

    def vector(self, access: MemoryAccess) -> ScheduleVector:
        """As the program stands: the place of each op on the way down, and each loop's index."""
        vector = []
        for op in access.path:
            vector.append(Linear({}, self._positions[op]))
            vector += [_index(op)] if self._repeats(op) else []
        return vector

    @staticmethod
    def _repeats(op: Op) -> bool:
        if op.traits & LOOP or not op.regions:
            return bool(op.regions)
        return not isinstance(op, Carrier) or any(r.first is not r.last for r in op.regions)

    def broken_by(self, reschedule: Reschedule, aligned: Sequence[Loop] = ()) -> Dependence | None:
        """The first dependence that would be reversed. `reschedule` is given the present one.

        If there are several ops, the accesses inside each are taken to keep their order. So are
        those at equal indices of the two `aligned` loops.
        """

        @cache
        def vectors(access: MemoryAccess) -> tuple[ScheduleVector, ScheduleVector]:
            return (old := self.vector(access)), reschedule(access, old)

        @cache
        def other_vectors(access: MemoryAccess) -> list[ScheduleVector]:
            return [[*map(self._other, vector)] for vector in vectors(access)]

        for a, b, equal in self._conflicts(self.accesses, aligned):
            before, after = (
                [y - x for x, y in zip(ours, theirs, strict=False)]
                for ours, theirs in zip(vectors(a), other_vectors(b), strict=True)
            )
            for sign in (1,) if a is b else (1, -1):
                ordered = _orders(equal, before, sign)
                cases = (case for each in ordered for case in _orders(each, after, -sign))
                if any(self._in_context(case, a, b).may_hold() for case in cases):
                    return Dependence(a, b) if sign > 0 else Dependence(b, a)
        return None

    def across(self, loop: Loop) -> Dependence | None:
        """The first dependence between different indices of a loop that holds every access."""
        return self.between(loop, loop)

    def between(self, first: Loop, second: Loop) -> Dependence | None:
        """The first dependence between an index of one loop and a different index of another."""
        gap = self.gaps([_index(first)], [_index(second)])
        for a, b, equal in self._conflicts(self._distinct_accesses, (first, second)):
            for sign in (1,) if a is b else (1, -1):
                if any(self._in_context(c, a, b).may_hold() for c in _orders(equal, gap, sign)):
                    return Dependence(a, b) if sign > 0 else Dependence(b, a)
        return None

    @cached_property
    def _distinct_accesses(self) -> list[MemoryAccess]:
        """Of those in one block that do the same to the same element, only the first."""
        found: dict[Hashable, MemoryAccess] = {}
        written = {each.buffer for each in self.accesses if each.writes}
        for each in self.accesses:
            # Subscripts are compared only with those of a write to the same buffer.
            place = each.subscripts if each.buffer in written else None
            found.setdefault((each.op.block, each.buffer, each.writes, *(place or ())), each)
        return [*found.values()]

    def may_conflict(self, a: Op, b: Op) -> bool:
        """For two ops that each touch one buffer."""
        first, second = self._access_of[a], self._access_of[b]
        polyhedron = (first.writes or second.writes) and self.polyhedron(first, second)
        return bool(polyhedron and polyhedron.may_hold())

    @cached_property
    def _access_of(self) -> dict[Op, MemoryAccess]:
        return {each.op: each for each in reversed(self.accesses)}

    @cached_property
    def _slices(self) -> dict[MemoryAccess, tuple[int, ...]]:
        """Each access's subscripts in the dimensions where all those of its buffer are constants.

        Accesses to one buffer are independent if these differ: the zero-index-variable test.
        """
        by_buffer: dict[Value, list[MemoryAccess]] = {}
        for each in self.accesses:
            if each.buffer:
                by_buffer.setdefault(each.buffer, []).append(each)
        found: dict[MemoryAccess, tuple[int, ...]] = dict.fromkeys(self.accesses, ())
        for buffer, accesses in by_buffer.items():
            is_written = any(each.writes for each in accesses)
            if len(accesses) < _FEW_ACCESSES or not is_written or buffer in self._inside:
                continue
            axes = zip(*(each.subscripts or () for each in accesses), strict=False)
            fixed = [[x.constant for x in axis] for axis in axes if not any(x.terms for x in axis)]
            if fixed and has_distinct_elements(buffer):
                found.update(zip(accesses, zip(*fixed, strict=True), strict=True))
        return found

    def _conflicts(
        self, accesses: list[MemoryAccess], aligned: Sequence[Loop]
    ) -> Iterator[tuple[MemoryAccess, MemoryAccess, System]]:
        """The pairs that may use one element, of which one writes, in the program's order.

        Those that plainly do so only at equal indices of the two `aligned` loops are left out.
        """
        groups: dict[Value | None, dict[tuple[int, ...], list[int]]] = {}
        for n, each in enumerate(accesses):
            groups.setdefault(each.buffer, {}).setdefault(self._slices[each], []).append(n)
        written = dict.fromkeys(each.buffer for each in accesses if each.writes)
        last = {each.buffer: n for n, each in enumerate(accesses)}
        # Comparing each pair of many buffers would be quadratic. Most often no two overlap.
        outside = [x for x in groups if x and viewed(x) not in self._inside]
        is_worth = len(outside) == len(groups) > _FEW_BUFFERS
        alone = unaliased(outside, self.ops[0]) if is_worth else set()
        tops = [self._positions[each.path[0]] for each in accesses]

        @cache
        def in_aliases(buffer: Value | None, start: int) -> list[int]:
            opposed = () if buffer in alone else groups if buffer in written else written
            others = (x for x in opposed if x is not buffer and last[x] >= start)
            aliases = (x for x in others if not x or not buffer or self._may_alias(buffer, x))
            return [n for x in aliases for group in groups[x].values() for n in group]

        for n, a in enumerate(accesses):
            # Of several ops, only the accesses of different ones are paired.
            start = bisect_left(tops, tops[n] + 1) if len(self.ops) > 1 else 0
            candidates = groups[a.buffer][self._slices[a]] + in_aliases(a.buffer, start)
            for b in (accesses[m] for m in sorted(candidates) if m >= max(start, n)):
                is_wanted = (a.writes or b.writes) and not (aligned and self._siv(a, b, *aligned))
                if is_wanted and (equal := self._equal(a, b)):
                    yield a, b, equal

    def _siv(self, a: MemoryAccess, b: MemoryAccess, first: Loop, second: Loop) -> bool:
        """The strong SIV test: whether one subscript is `first`'s index in a, `second`'s in b."""
        if a.buffer is not b.buffer or not a.buffer or a.buffer in self._inside:
            return False
        pairs = zip(a.subscripts or (), b.subscripts or (), strict=False)
        return (_index(first), _index(second)) in pairs and has_distinct_elements(a.buffer)

    def gaps(self, first: Sequence[Linear], second: Sequence[Linear]) -> list[Linear]:
        """How much more each form is for the second access than its counterpart for the first."""
        return [self._other(b) - a for a, b in zip(first, second, strict=False)]

    def _other(self, form: Linear) -> Linear:
        terms: dict[Hashable, int] = {}
        for part, times in form.terms.items():
            if isinstance(part, Quotient):
                part = Quotient(self._other(part.dividend), part.divisor)
            elif isinstance(part, Product):
                part = Product(part.operator, self._other(part.lhs), self._other(part.rhs))
            elif part in self._inside:
                part = _Other(part)
            terms[part] = times
        return Linear(terms, form.constant)

    def polyhedron(self, a: MemoryAccess, b: MemoryAccess) -> System | None:
        """What holds if the two use one element. None if they cannot."""
        equal = self._equal(a, b)
        return equal and self._in_context(equal, a, b)

    def _in_context(self, system: System, a: MemoryAccess, b: MemoryAccess) -> System:
        """With the bounds and guards of both. Most questions are settled without them."""
        if b.op.block not in self._other_contexts:
            self._other_contexts[b.op.block] = context(b.op, self._guards).renamed(self._other)
        return system & context(a.op, self._guards) & self._other_contexts[b.op.block]

    def _equal(self, a: MemoryAccess, b: MemoryAccess) -> System | None:
        """What the subscripts alone say if the two use one element. None if they cannot."""
        if not a.buffer or not b.buffer:
            return System()
        if not self._may_alias(a.buffer, b.buffer):
            return None
        if a.buffer is b.buffer and self._slices[a] != self._slices[b]:
            return None
        if (a, b) not in self._equalities:
            is_one = viewed(a.buffer) is viewed(b.buffer)
            system = System().given(zero=self._same_element(a, b, a.buffer) if is_one else [])
            self._equalities[a, b] = None if system.is_plainly_empty else system
        return self._equalities[a, b]

    def _may_alias(self, a: Value, b: Value) -> bool:
        if (a, b) not in self._aliases:
            is_steady = viewed(a) not in self._inside and viewed(b) not in self._inside
            answer = a is b or may_alias(a, b, self.ops[0] if is_steady else None)
            self._aliases[a, b] = self._aliases[b, a] = answer
        return self._aliases[a, b]

    def _same_element(self, a: MemoryAccess, b: MemoryAccess, buffer: Value) -> list[Linear]:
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
            for x, y in zip(a.subscripts, b.subscripts, strict=True):
                (n, ours), (m, theirs) = self._row_and_column(x, a), self._row_and_column(y, b)
                equal += self.gaps(ours, theirs) if n == m else self.gaps([x], [y])
        return equal

    def _row_and_column(
        self, index: Linear, access: MemoryAccess
    ) -> tuple[Linear | None, list[Linear]]:
        """`row * n + column` is two subscripts if `column` is known to be below `n`. Gives `n`."""
        for part, times in index.terms.items():
            factors = []
            if isinstance(part, Value) and isinstance(part.op, arith.MulI):
                factors = [*map(Linear.of, part.op.operands)]
            elif isinstance(part, Product) and part.operator == "*":
                factors = [part.lhs, part.rhs]
            for row, n in permutations(factors) if factors and times == 1 else ():
                known, column = context(access.op, self._guards), index - Linear({part: 1})
                is_fixed = self._inside.isdisjoint(n.values)
                if is_fixed and known.implies(column) and known.implies(n - column - 1):
                    return n, [row, column]
        return None, [index]


def _orders(system: System, gaps: Sequence[Linear], sign: int) -> Iterator[System]:
    """Each way for the first of the gaps that is not zero to have this sign."""
    for gap in gaps:
        known = system.simplified(gap)
        if not known.terms:
            if known.constant * sign > 0:
                yield system
            if known.constant:
                return
            continue
        yield system.given([gap * sign - 1])
        if (system := system.given(zero=[gap])).is_plainly_empty:
            return


def carried_by(loop: Loop, ignored: Sequence[Op] = ()) -> Dependence | None:
    """The first dependence between its iterations."""
    return Dependences(loop, ignored=ignored).across(loop)


def why_dependent(loop: Loop) -> str | None:
    """Why the iterations may not touch memory in any order; None if they may."""
    dependence = carried_by(loop)
    return str(dependence) if dependence else None
