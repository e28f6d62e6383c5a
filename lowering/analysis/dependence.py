"""The dependence analysis: which iterations of a nest may touch the same element."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations_with_replacement, permutations

from minimlir.dialects import arith, memref
from minimlir.dialects.scf import For
from minimlir.ir import Value

from .accesses import Reference, accesses, other_effect, other_effects
from .flow import viewed
from .linear import Linear
from .nests import counts_by_one, is_known_independent, loop_of
from .origins import has_distinct_elements, may_alias

Distances = dict[For, int]
"""For each loop where it is known: the second access's index less the first's, when they meet."""


def _rows_and_columns(subscript: Linear, scope: For) -> tuple[Value | None, list[Linear]]:
    """`row * n + column` is two subscripts if a loop takes `column` from 0 to `n`. Gives `n`."""
    if not subscript.constant and [*subscript.terms.values()] == [1, 1]:
        for start, column in permutations(subscript.terms):
            product, loop = start.producer(arith.MulI), loop_of(column)
            if not (product and loop and counts_by_one(loop) and loop.lower.as_int == 0):
                continue
            if loop.upper in product.operands and not scope.contains(loop.upper):
                row = product.lhs if product.rhs is loop.upper else product.rhs
                return loop.upper, [Linear.of(row), Linear({column: 1}, 0)]
    return None, [subscript]


def _solve(first: Linear, second: Linear, scope: For, found: Distances) -> bool:
    """Add what `first == second` implies to `found`. False if it cannot hold."""
    if first.terms != second.terms:
        return True
    gap = first.constant - second.constant
    inside = [(part, times) for part, times in first.terms.items() if scope.contains(part)]
    # Longest steps first: each is settled if the shorter ones together cannot make up for it.
    inside.sort(key=lambda term: -abs(term[1]))
    for n, (part, times) in enumerate(inside):
        loop, slack = loop_of(part), 0
        for shorter, its_times in inside[n + 1 :]:
            trips = (inner := loop_of(shorter)) and counts_by_one(inner) and inner.trip_count
            if not trips:
                return True
            slack += (trips - 1) * abs(its_times)
        # The distances whose steps come within `slack` of the gap.
        signed, step = gap if times > 0 else -gap, abs(times)
        candidates = range(-((slack - signed) // step), (signed + slack) // step + 1)
        if not candidates:
            return False
        if loop is None or candidates[1:]:
            return True
        if found.setdefault(loop, candidates[0]) != candidates[0]:
            return False
        gap -= candidates[0] * times
    return gap == 0


def distances(first: Reference, second: Reference, scope: For) -> Distances | None:
    """How far apart, within one run of `scope`, the two may meet. None if they never conflict."""
    if not (first.writes or second.writes) or not may_alias(first.memref, second.memref, scope):
        return None
    found: Distances = {}
    shared = first.memref
    if shared is second.memref and not scope.contains(shared) and has_distinct_elements(shared):
        for pair in zip(first.subscripts, second.subscripts, strict=True):
            (n, ours), (m, theirs) = (_rows_and_columns(each, scope) for each in pair)
            equations = zip(ours, theirs, strict=True) if n is m else ()
            if not all(_solve(lhs, rhs, scope, found) for lhs, rhs in equations):
                return None
    return found


def dependences(scope: For) -> Iterator[tuple[Reference, Reference, Distances]]:
    """Each pair that may conflict, in program order. It says nothing of `other_effect`s."""
    for first, second in combinations_with_replacement(accesses(scope), 2):
        if (found := distances(first, second, scope)) is not None:
            yield first, second, found


def why_dependent(loop: For) -> str | None:
    """Why the iterations may not touch memory in any order; None if they may."""
    if is_known_independent(loop):
        return None

    def is_private(buffer: Value) -> bool:
        """Each iteration has its own of what the loop allocates."""
        return bool(viewed(buffer).producer(memref.Allocation)) and loop.contains(viewed(buffer))

    for other in other_effects(loop):
        effects = other.effects()
        if effects is None or not all(is_private(buffer) for _, buffer in effects):
            return f"it holds a '{other.name}'"
    for first, second, found in dependences(loop):
        if found.get(loop) != 0 and not (is_private(first.memref) and is_private(second.memref)):
            a, b = (access.memref.name or "a memref" for access in (first, second))
            if first.memref is not second.memref:
                return f"{a} and {b} may overlap"
            return f"two iterations may use one element of {a}"
    return None


def may_permute(loops: Sequence[For], order: Sequence[For]) -> bool:
    """Whether every two conflicting iterations of a band would keep their order."""
    if other_effect(loops[0]):  # Even in a parallel loop, the order of atomics or output shows.
        return False
    if all(map(is_known_independent, loops)):
        return True
    for _, _, found in dependences(loops[0]):
        moving = [loop for loop in loops if found.get(loop) != 0]
        if moving != [loop for loop in order if loop in moving] and not _one_way(found, moving):
            return False
    return True


def _one_way(found: Distances, loops: Iterable[For]) -> bool:
    signs = {found[loop] > 0 if loop in found else None for loop in loops}
    return signs in ({True}, {False})


def may_run_ahead(loop: For, earlier: Iterable[Reference], later: Sequence[Reference]) -> bool:
    """Whether all iterations of the `earlier` part of the body may precede any of the `later`."""
    pairs = (distances(first, second, loop) for first in earlier for second in later)
    return all(found is None or found.get(loop, -1) >= 0 for found in pairs)
