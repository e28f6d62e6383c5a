"""Vectorises a loop that holds others. Whole steps need no mask, which NEON and SSE lack."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from minimlir.dialects import arith, scf
from minimlir.dialects.scf import For
from minimlir.ir import I1, Builder, Value, VectorType
from minimlir.lowering.analysis.domains import Bounds, always_runs, bounds_of
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import window
from minimlir.lowering.builders.indices import as_number
from minimlir.lowering.builders.numbers import all_of, lift, minimum, value_of

from .widen import Widener, mask_below


def vectorize_outer(loop: For, lanes: int, narrow: int, rows: For | None = None) -> For | None:
    """What does not fill `lanes` goes `narrow` at a time.

    `rows` is a tile around the loop, whose iterations are to be interleaved. They all take one way.
    """
    b, found = Builder().move_before(loop), window(loop)
    lowers, uppers, _ = bounds = bounds_of(loop) or Bounds([], [])
    trips = bounds.trips
    is_one_step = found is not None and found[1] <= lanes and bool(found[0].terms)
    has_late_start = is_one_step and len(lowers) > 1

    def step(start: Value, lanes: int, is_masked: bool) -> None:
        mask = mask_below(start, loop.upper, lanes, b) if is_masked else None
        if mask and has_late_start:
            early = mask_below(start, loop.lower, lanes, b)
            mask = b.emit(arith.Select(early, b.constant(0, VectorType((lanes,), I1)), mask))
        Widener(loop, lanes, start, mask, b).emit(loop.body.entry.body)

    def rest(start: Value) -> None:
        ends = [as_number(b, upper) for upper in uppers if not rows or not upper[rows.induction]]
        end = value_of(b, reduce(minimum, ends))
        scf.build_for(b, start, end, b.constant(narrow), (), lambda i: step(i, narrow, True))

    def body(start: Value) -> None:
        if trips is not None and (trips < lanes or trips % lanes == 0):
            step(start, lanes, trips < lanes)  # A constant mask needs no test.
            return
        first = Linear.of(start)
        spare = [up - first - lanes for up in uppers] + [first - x for x in lowers * has_late_start]
        is_whole = value_of(b, all_of(*(as_number(b, x) >= 0 for x in _in_every_row(spare, rows))))
        scf.build_if(b, is_whole, lambda: step(start, lanes, False), lambda: rest(start))

    main = None
    if found and is_one_step:
        start = value_of(b, as_number(b, found[0]))
        runs = always_runs(loop) or lift(b, loop.lower) < lift(b, loop.upper)
        scf.build_if(b, value_of(b, runs), lambda: body(start))
    else:
        main = scf.build_for(b, loop.lower, loop.upper, b.constant(lanes), (), body)
    loop.erase()
    return main


def _in_every_row(forms: Sequence[Linear], rows: For | None) -> list[Linear]:
    """The least that each form may be in a tile of rows."""
    if not rows or not (found := window(rows)):
        return [*forms]
    first, last = found[0], found[0] + (found[1] - 1)
    return [x.replace({rows.induction: first if x[rows.induction] > 0 else last}) for x in forms]
