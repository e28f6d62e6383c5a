"""What loop bounds and guards say about the indices wherever an op runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple, cast

from minimlir.dialects import affine, arith, scf
from minimlir.dialects.arith.comparisons import negated
from minimlir.ir import DYNAMIC, INDEX, Op, Region, Value, mixed
from minimlir.ir.interfaces import Loop, Update
from minimlir.ir.traits import ISOLATED

from .constraints import System
from .linear import Linear

_MOST_BOUNDS = 6
_DEEPEST = 16
"""Only this many ops around one are asked what they know."""


class Bounds(NamedTuple):
    """An index runs from the greatest of `lowers` to just below the least of `uppers`."""

    lowers: list[Linear]
    uppers: list[Linear]
    step: int = 1

    @property
    def values(self) -> set[Value]:
        return {value for bound in self.lowers + self.uppers for value in bound.values}

    @property
    def trips(self) -> int | None:
        """The trip count, if it is the same wherever the loop starts."""
        spans = [upper - lower for lower in self.lowers for upper in self.uppers]
        if not spans or any(span.terms for span in spans):
            return None
        return max(0, -(-min(span.constant for span in spans) // self.step))

    @property
    def window(self) -> tuple[Linear, int] | None:
        """The narrowest range of fixed length that holds this: its start, and its trip count."""
        spans = [(lower, upper - lower) for lower in self.lowers for upper in self.uppers]
        fixed = [(low, max(0, -(-x.constant // self.step))) for low, x in spans if not x.terms]
        return min(fixed, key=lambda each: each[1], default=None)

    def rows(self, index: Linear) -> list[Linear]:
        """Forms that are at least zero for each index in the range, the step aside."""
        return [index - low for low in self.lowers] + [up - index - 1 for up in self.uppers]


def bounds_of(loop: Op) -> Bounds | None:
    """None unless it counts a signed index by a constant step."""
    if isinstance(loop, affine.For) and loop.step > 0:
        return Bounds(Linear.results_of(*loop.lower), Linear.results_of(*loop.upper), loop.step)
    if not isinstance(loop, scf.For) or loop.unsigned or loop.lower.type is not INDEX:
        return None
    if (step := loop.step.as_int or 0) <= 0:
        return None
    return Bounds(bound_forms(loop.lower, is_max=True), bound_forms(loop.upper, is_max=False), step)


def bounds_in(rows: Iterable[Linear], index: Value, step: int = 1) -> Bounds:
    """What some inequalities say of one index."""
    bounds = Bounds([], [], step)
    for row in rows:
        rest = row - Linear({index: row[index]})
        if row[index] > 0:
            bounds.lowers.append((-rest).ceildiv(row[index]))
        elif row[index] < 0:
            bounds.uppers.append(rest // -row[index] + 1)
    return bounds


def bound_forms(bound: Value, is_max: bool) -> list[Linear]:
    """The forms of which the bound is the greatest, or else the least."""
    done, pending = list[Linear](), [Linear.of(bound)]
    while pending:
        form = pending.pop(0)
        for part, times in form.terms.items():
            op = part.op if isinstance(part, Value) else None
            found = _extreme_of(op, is_max == (times > 0)) if op else []
            if found and len(done) + len(pending) + len(found) <= _MOST_BOUNDS:
                pending += (form + (each - Linear({part: 1})) * times for each in found)
                break
        else:
            done.append(form)
    return [*dict.fromkeys(done)] if done[1:] else done


def _extreme_of(op: Op, is_max: bool) -> list[Linear]:
    if isinstance(op, arith.MaxSI if is_max else arith.MinSI):
        return [*map(Linear.of, op.operands)]
    is_ours = isinstance(op, affine.Extremum) and op.is_max == is_max
    return Linear.results_of(*op.applied) if is_ours and isinstance(op, affine.Extremum) else []


def _rows_in(region: Region) -> Iterator[Linear]:
    """Forms that are at least zero whenever the region runs."""
    op = region.op
    if isinstance(op, Loop) and (bounds := bounds_of(op)):
        index = Linear({op.induction: 1})
        yield from bounds.rows(index)
        if bounds.step > 1 and len(bounds.lowers) == 1:
            distance = index - bounds.lowers[0]
            yield distance // bounds.step * bounds.step - distance
            if trips := op.trip_count:  # Elimination does not always find the last index.
                yield -distance + (trips - 1) * bounds.step
    elif isinstance(op, scf.If):
        yield from _rows_if(op.condition, region is op.then)
    elif isinstance(op, affine.If):
        rows = Linear.results_of(*op.applied)
        rows += [
            -row for row, is_zero in zip(rows, op.condition.equalities, strict=True) if is_zero
        ]
        if region is op.then:
            yield from rows
        elif len(rows) == 1:
            yield -rows[0] - 1


def _rows_if(flag: Value, holds: bool) -> Iterator[Linear]:
    pending = [flag]
    for each in pending:
        op = each.op
        if isinstance(op, arith.AndI if holds else arith.OrI) and len(pending) < _DEEPEST:
            pending += op.operands
        elif isinstance(op, arith.CmpI) and op.lhs.type is INDEX:
            gap = Linear.of(op.lhs) - Linear.of(op.rhs)
            relations = {"sge": [gap], "sgt": [gap - 1], "sle": [-gap], "slt": [-gap - 1]}
            predicate = op.predicate if holds else negated(op.predicate)
            yield from (relations | {"eq": [gap, -gap]}).get(predicate, ())


def context(op: Op, remembered: dict[Region, System] | None = None) -> System:
    """What holds whenever `op` runs. What each region adds is kept in `remembered`."""
    known, remembered = System(), {} if remembered is None else remembered
    for _ in range(_DEEPEST):
        if not op.parent or op.parent.traits & ISOLATED:
            break
        region, op = op.block.region, op.parent
        if region not in remembered:
            remembered[region] = System().given(_rows_in(region))
        known &= remembered[region]
    return known


def size_bound(value: Value, dim: int, at: Op) -> int | None:
    """Gives a constant that a size of a slice or an empty tensor does not exceed when `at` runs."""
    while isinstance(maker := value.op, Update):
        value = maker.destination_of(value)
    size: Any = value.type.shape[dim]
    if maker and maker.name in ("tensor.empty", "tensor.extract_slice", "memref.subview"):
        size = mixed.join(value.type.shape, cast(Any, maker).dynamic_sizes)[dim]
    slacks = [] if size is DYNAMIC else [x - Linear({at: 1}) for x in bound_forms(size, False)]
    rows = context(at).given(slacks).projected(lambda unknown: unknown is not at)
    return min((max(row.constant // -row[at], 0) for row in rows if row[at] < 0), default=None)


def always_runs(loop: Loop) -> bool:
    """Whether the loop is known to have an iteration whenever it is reached."""
    bounds, known = bounds_of(loop), context(loop)
    return bounds is not None and all(
        known.implies(up - low - 1) for low, up in product(*bounds[:2])
    )
