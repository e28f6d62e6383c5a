"""Vectorises an innermost loop: whole vectors, and a masked step for what is left at each end."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import arith, scf, vector
from minimlir.dialects.scf import For
from minimlir.ir import Builder, Value, VectorType
from minimlir.lowering.analysis.nests import bounds, set_independent
from minimlir.lowering.analysis.reductions import FINITE, Reduction, reductions
from minimlir.lowering.build.loops import count_trips
from minimlir.lowering.build.numbers import lift, select, value_of
from minimlir.lowering.loops.widen import Widener, mask_below

from .streaming import Streaming


def vectorize_innermost(loop: For, lanes: int, streaming: Streaming | None) -> None:
    found, b = reductions(loop) or [], Builder().move_before(loop)
    ops = [op for op in loop.body.entry.body if all(op not in each.ops for each in found)]

    def identity(reduction: Reduction) -> Value:
        terms = VectorType((lanes,), reduction.term.type)
        return b.constant(reduction.identity(terms))

    def step(start: Value, totals: Sequence[Value], mask: Value | None = None) -> list[Value]:
        widener = Widener(loop, lanes, start, mask, b)
        widener.streams = streaming.pays if streaming and not mask else False
        widener.emit(ops)
        combined = []
        for each, total in zip(found, totals, strict=True):
            terms = widener.wide(each.term)
            if mask:
                terms = b.emit(arith.Select(mask, terms, identity(each)))
            combined.append(_combine(each, total, terms, b))
        return combined

    def partial_step(start: Value, stop: Value, totals: Sequence[Value]) -> list[Value]:
        return scf.build_if(
            b,
            b.fold(arith.CmpI("slt", start, stop)),
            lambda: step(start, totals, mask_below(start, stop, lanes, b)),
            (lambda: totals) if totals else None,
        ).results

    head = streaming.head if streaming else 0
    start, length = lift(b, loop.lower) + head, count_trips(b, bounds(loop)) - head
    first, end = value_of(b, start), value_of(b, start + (length & -lanes))
    pairs = zip(found, loop.inits, strict=True)
    inits = [init if each.is_ordered else identity(each) for each, init in pairs]
    main = scf.build_for(b, first, end, b.constant(lanes), inits, lambda i, *rest: step(i, rest))
    set_independent(main)
    if streaming:

        def either_end(is_head: Value) -> None:  # As a loop, the two ends share their code.
            at_head = b.emit(arith.CmpI("ne", is_head, b.constant(0)))
            start = b.emit(arith.Select(at_head, loop.lower, end))
            partial_step(start, b.emit(arith.Select(at_head, first, loop.upper)), ())

        ends = value_of(b, select(streaming.pays, 2, 1))
        scf.build_for(b, b.constant(0), ends, b.constant(1), (), either_end)
    else:
        totals = partial_step(end, loop.upper, main.results)
        for each, init, total, result in zip(found, loop.inits, totals, loop.results, strict=True):
            result.replace_uses(total if each.is_ordered else _reduce(each, init, total, b))
    loop.erase()


def _reduce(reduction: Reduction, total: Value, terms: Value, b: Builder) -> Value:
    return b.emit(vector.Reduction(reduction.kind, terms, total, fastmath=reduction.flags - FINITE))


def _combine(reduction: Reduction, total: Value, terms: Value, b: Builder) -> Value:
    if reduction.is_ordered:
        return _reduce(reduction, total, terms, b)
    # Partial results may overflow, or be infinite, where the whole does not: promise nothing.
    return b.emit(reduction.combiner(total, terms))
