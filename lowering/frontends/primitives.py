"""Scan, sort and scatter, as loops that update tensors in place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from minimlir.dialects import scf
from minimlir.ir import I64, Value
from minimlir.lowering.builders.numbers import (
    Index,
    Test,
    all_of,
    lift,
    maximum,
    minimum,
    select,
    value_of,
)

from .arrays import Arrays, replaced
from .scalars import Scalar

Combiner = Callable[..., Sequence[Scalar]]
"""Takes the old element of each tensor and then the new one of each."""
Order = Callable[[Sequence[Scalar], Sequence[Scalar]], Scalar]
"""Whether the first elements must come before the second."""
_MOST_INSERTED = 64
"""For so few results, insertion beats merging."""


def scan(
    b: Arrays,
    arrays: Sequence[Value],
    dim: int,
    combine: Combiner,
    inits: Sequence[Scalar] = (),
    backwards: bool = False,
) -> list[Value]:
    """The running totals along `dim`, from the `inits` or else from the first elements."""
    b.require_sizes(sizes := b.sizes(arrays[0]), *map(b.sizes, arrays[1:]))
    n = sizes[dim]

    def totals(outer: list[Index], i: Index, *outs: Value) -> list[Value]:
        def total(inner: list[Index], *outs: Value) -> list[Value]:
            here, before = ([*outer, n - 1 - j if backwards else j, *inner] for j in (i, i - 1))
            old = inits if i == 0 else [b.get(each, before) for each in outs]
            new = [b.get(each, here) for each in arrays]
            made = combine(*old, *new) if old else new
            return [*map(b.put, outs, [here] * len(outs), made)]

        return b.nest(sizes[dim + 1 :], outs, total)

    def line(outer: list[Index], *outs: Value) -> list[Value]:
        begun = b.loop([minimum(n, 1)], outs, lambda _, *outs: totals(outer, 0, *outs))
        return b.loop([1, n], begun, lambda i, *outs: totals(outer, i, *outs))

    elements = [each.type for each in inits] or [each.type.element for each in arrays]
    return b.nest(sizes[:dim], [b.empty(sizes, element) for element in elements], line)


def scatter(
    b: Arrays,
    arrays: Sequence[Value],
    batch: Sequence[Index],
    window: Sequence[Index],
    locate: Callable[[list[Index]], Sequence[Index]],
    updates: Callable[[list[Index], list[Index]], Sequence[Scalar]],
    combine: Combiner,
    on_fault: Callable[[Test], object] | None = None,
) -> list[Value]:
    """For each index of the `batch` in order, updates the `window` whose corner `locate` gives.

    A window that is not inside is dropped. `on_fault` gets the test of whether it is.
    """
    b.require_sizes(sizes := b.sizes(arrays[0]), *map(b.sizes, arrays[1:]))

    def update_window(at: list[Index], *outs: Value) -> list[Value]:
        def update(offsets: list[Index], *outs: Value) -> list[Value]:
            place = [start + offset for start, offset in zip(corner, offsets, strict=True)]
            made = combine(*(b.get(each, place) for each in outs), *updates(at, offsets))
            return [*map(b.put, outs, [place] * len(outs), made)]

        corner = locate(at)
        axes = zip(corner, sizes, window, strict=True)
        is_inside = all_of(*(all_of(i >= 0, i <= size - width) for i, size, width in axes))
        if on_fault:
            on_fault(is_inside)
        test = value_of(b, is_inside)
        return scf.build_if(b, test, lambda: b.nest(window, outs, update), lambda: outs).results

    return b.nest(batch, arrays, update_window)


def sort(
    b: Arrays, arrays: Sequence[Value], dim: int, precedes: Order, keep: Index | None = None
) -> list[Value]:
    """A stable sort along `dim`, of which only the first `keep` elements are needed.

    For a few of many, only the elements that precede the last one kept so far are sorted.
    """
    b.require_sizes(sizes := b.sizes(arrays[0]), *map(b.sizes, arrays[1:]))
    n = sizes[dim]
    kept = n if keep is None else keep
    is_few = isinstance(kept, int) and kept <= _MOST_INSERTED
    room = n if keep is None else minimum(n, 2 * keep + 1)

    def sort_line(outer: list[Index], *outs: Value) -> list[Value]:
        def read(i: Index) -> list[Scalar]:
            return [b.get(each, [*outer[:dim], i, *outer[dim:]]) for each in arrays]

        def write(i: Index, *outs: Value) -> list[Value]:
            at = [*outer[:dim], i, *outer[dim:]]
            return [*map(b.put, outs, [at] * len(outs), _get(b, halves, side, i))]

        halves = [b.empty([2, room + 1], each.type.element) for each in arrays]  # A merge peeks.
        side: Index = 0
        if is_few:
            halves = b.loop(
                [n], halves, lambda i, *old: _insert(b, old, i, read(i), kept, precedes)
            )
            return b.loop([kept], outs, write)
        halves = b.loop([room], halves, lambda i, *old: _put(b, old, 0, i, read(i)))
        if room == n:
            side, halves = _merge_sort(b, halves, 0, n, precedes)
        else:
            side, halves = _select(b, halves, read, n, kept, precedes)
        return b.loop([kept], outs, write)

    outs = [b.empty(replaced(sizes, dim, kept), each.type.element) for each in arrays]
    return outs if kept == 0 else b.nest(replaced(sizes, dim), outs, sort_line)


def _get(b: Arrays, halves: Sequence[Value], side: Index, i: Index) -> list[Scalar]:
    return [b.get(each, [side, i]) for each in halves]


def _put(b: Arrays, halves: Sequence[Value], side: Index, i: Index, new: Any) -> list[Value]:
    return [b.put(each, [side, i], element) for each, element in zip(halves, new, strict=True)]


def _insert(
    b: Arrays, halves: Sequence[Value], count: Index, new: Any, keep: Index, precedes: Order
) -> list[Value]:
    """Puts an element among the first `keep` of the `count` before it, which are in order."""

    def goes_earlier(place: Value, *halves: Value) -> Value:
        i = lift(b, place)
        return (
            b.scalar(i <= 0).select(0, precedes(new, _get(b, halves, 0, maximum(i, 1) - 1))).value
        )

    def shift(place: Value, *halves: Value) -> list[Value]:
        i = lift(b, place)
        return [value_of(b, i - 1), *_put(b, halves, 0, i, _get(b, halves, 0, i - 1))]

    start = value_of(b, minimum(count, keep))
    place, *halves = scf.build_while(b, [start, *halves], goes_earlier, shift).results
    return _put(b, halves, 0, lift(b, place), new)


def _merge_sort(
    b: Arrays, halves: Sequence[Value], side: Index, n: Index, precedes: Order
) -> tuple[Index, list[Value]]:
    """Merges ever longer runs from one half to the other. Gives the side that holds the result.

    Each step waits for the last one's comparison, so a merge works from both ends at once.
    """

    def merge_runs(level: Index, *halves: Value) -> list[Value]:
        def takes_other(halves: Any, is_out: Test, other_is_out: Test, *pair: Index) -> Index:
            """1 or 0, for arithmetic. LLVM would make a select a branch, which no CPU predicts."""
            is_swapped = precedes(*(_get(b, halves, source, at) for at in pair))
            is_swapped = b.scalar(is_out).select(1, is_swapped)
            return b.as_index(b.scalar(other_is_out).select(0, is_swapped))

        def merge(start: Index, *halves: Value) -> list[Value]:
            def step(k: Index, *state: Value) -> list[Value]:
                (i, j, p, q), halves = (lift(b, each) for each in state[:4]), state[4:]
                front = takes_other(halves, i >= middle, j >= end, j, i)
                back = takes_other(halves, q < middle, p < start, q, maximum(p, 0))
                first = _get(b, halves, source, i + (j - i) * front)
                last = _get(b, halves, source, q + (p - q) * back)
                made = _put(
                    b, _put(b, halves, 1 - source, start + k, first), 1 - source, end - 1 - k, last
                )
                following = i + 1 - front, j + front, p - back, q - 1 + back
                return [*(value_of(b, each) for each in following), *made]

            middle, end = minimum(start + run, n), minimum(start + 2 * run, n)
            heads = (value_of(b, each) for each in (start, middle, middle - 1, end - 1))
            return b.loop([(end - start + 1) // 2], [*heads, *halves], step)[4:]

        run, source = b.as_index(b.scalar(1) << b.scalar(level)), (side + level) & 1
        return b.loop([0, n, 2 * run], halves, merge)

    levels = b.as_index(64 - b.scalar(maximum(n, 1) - 1).to(I64).apply("ctlz"))
    return (side + levels) & 1, b.loop([levels], halves, merge_runs)


def _select(
    b: Arrays, halves: Sequence[Value], read: Any, n: Index, keep: Index, precedes: Order
) -> tuple[Index, list[Value]]:
    """Sorts the candidates, keeps the best, and fills up with better ones, until none is left."""
    room = b.sizes(halves[0])[1] - 1

    def one_round(*state: Value) -> list[Value]:
        position, count, side = (lift(b, each) for each in state[:3])
        side, halves = _merge_sort(b, state[3:], side, count, precedes)
        last = _get(b, halves, side, maximum(keep, 1) - 1)

        def has_room(position: Value, count: Value, *_: Value) -> Value:
            return value_of(b, all_of(lift(b, position) < n, lift(b, count) < room))

        def look(position: Value, count: Value, *halves: Value) -> list[Value]:
            def append() -> list[Value]:
                return [value_of(b, at + 1), *_put(b, halves, side, at, new)]

            at, new = lift(b, count), read(lift(b, position))
            found = scf.build_if(b, precedes(new, last).value, append, lambda: [count, *halves])
            return [value_of(b, lift(b, position) + 1), *found.results]

        start = [value_of(b, position), value_of(b, keep), *halves]
        after, count_after, *halves = scf.build_while(b, start, has_room, look).results
        is_done = lift(b, count_after) <= keep
        return [
            after,
            value_of(b, select(is_done, 0, lift(b, count_after))),
            value_of(b, side),
            *halves,
        ]

    start = [*(value_of(b, each) for each in (room, room, 0)), *halves]
    loop = scf.build_while(
        b, start, lambda _, count, *rest: value_of(b, lift(b, count) > 0), one_round
    )
    return lift(b, loop.results[2]), loop.results[3:]


def needed_of(results: Sequence[Value], dim: int) -> int | None:
    """How many elements along `dim` are used, if only leading slices of the results are."""
    ends = []
    for user in (user for result in results for user in result.users):
        props = user.props
        if user.name == "stablehlo.slice":
            ends.append(props["limit_indices"][dim])
        elif user.name == "tensor.extract_slice":
            start, size, step = (props[f"static_{x}"][dim] for x in ("offsets", "sizes", "strides"))
            if not all(isinstance(each, int) for each in (start, size, step)) or step < 0:
                return None
            ends.append(start + max((size - 1) * step + 1, 0))
        else:
            return None
    return max(ends, default=None)


def sort_as_needed(
    b: Arrays, results: Sequence[Value], arrays: Sequence[Value], dim: int, precedes: Order
) -> list[Value]:
    """Sorts only as far as the users of the `results` look. They then slice a shorter tensor."""
    needed = needed_of(results, dim)
    keep = None if needed is None else minimum(needed, b.sizes(arrays[0])[dim])
    made = sort(b, arrays, dim, precedes, keep)
    for old, new in zip(results, made, strict=True) if keep is not None else ():
        old.type = new.type
    return made
