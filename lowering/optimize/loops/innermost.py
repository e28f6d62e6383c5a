"""Vectorises an innermost loop: whole vectors, and a masked step for what is left at each end."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import arith, cf, llvm, memref, scf, vector
from minimlir.dialects.scf import For
from minimlir.ir import Builder, Op, Value, VectorType
from minimlir.ir.effects import is_pure
from minimlir.lowering.analysis.accesses import Reference, varying_in
from minimlir.lowering.analysis.nests import bounds, is_known_independent, set_independent
from minimlir.lowering.analysis.reductions import FINITE, Reduction, reductions
from minimlir.lowering.build.loops import count_trips
from minimlir.lowering.build.numbers import lift, minimum, select, value_of
from minimlir.lowering.loops.widen import Widener, mask_below

from .sliding import SlidingRow
from .streaming import Streaming

_STRETCH = 128
"""How many whole steps hand on their rows before they are loaded anew."""


def leading_assertions(loop: For) -> list[Op]:
    """Those that a vector's iterations can all test before any of them has left a trace."""
    found: list[Op] = []
    varying = varying_in(loop)
    for op in loop.body.entry.body if loop.find(cf.Assert) else ():
        # An iteration after the one that fails may have no valid index to gather by.
        is_plain = isinstance(op, memref.Load) and Reference(op).stride(loop, varying) is not None
        if isinstance(op, cf.Assert):
            found.append(op)
        elif op.regions or not (is_plain or is_pure(op)):
            break
    return found


def _check(op: cf.Assert, widener: Widener) -> None:
    """If it fails in some lane, the loop goes on as written, to stop where the source would."""
    b, loop = widener.b, widener.loop

    def as_written() -> None:
        copy = loop.clone()
        copy.lower = widener.scalar(loop.induction)
        set_independent(b.add(copy), False)

    fails = b.emit(llvm.Freeze(widener.invert(widener.wide(op.condition))))
    scf.build_if(b, widener.any_lane(widener.running(fails)), as_written)


def vectorize_innermost(
    loop: For, lanes: int, streaming: Streaming | None = None, rows: Sequence[SlidingRow] = ()
) -> None:
    found, b = reductions(loop) or [], Builder().move_before(loop)
    ops = [op for op in loop.body.entry.body if all(op not in each.ops for each in found)]

    def identity(reduction: Reduction) -> Value:
        terms = VectorType((lanes,), reduction.term.type)
        return b.constant(reduction.identity(terms))

    def whole_step(start: Value, *carried: Value) -> list[Value]:
        widener = Widener(loop, lanes, start, None, b)
        widener.streams = streaming.pays if streaming else False
        pairs = zip(rows, carried[len(found) :], strict=True)
        ahead = [row.step(start, last, widener.vectors, b) for row, last in pairs]
        return step(widener, carried[: len(found)]) + ahead

    def stretch(start: Value, *totals: Value) -> list[Value]:
        """Nothing of the rows passes from one to the next, so threads can share them out."""
        stop = value_of(b, minimum(lift(b, start) + lanes * _STRETCH, lift(b, end)))
        carried = [*totals, *(row.start(start, b) for row in rows)]
        steps = scf.build_for(b, start, stop, b.constant(lanes), carried, whole_step)
        return steps.results[: len(totals)]

    def step(widener: Widener, totals: Sequence[Value]) -> list[Value]:
        for op in ops:
            if isinstance(op, cf.Assert):
                _check(op, widener)
            elif not (op.results and op.results[0] in widener.vectors):  # Or a row has given it.
                widener.emit([op])
        combined = []
        for each, total in zip(found, totals, strict=True):
            terms = widener.wide(each.term)
            if widener.mask:
                terms = b.emit(arith.Select(widener.mask, terms, identity(each)))
            combined.append(_combine(each, total, terms, b))
        return combined

    def partial_step(start: Value, stop: Value, totals: Sequence[Value]) -> list[Value]:
        return scf.build_if(
            b,
            b.fold(arith.CmpI("slt", start, stop)),
            lambda: step(Widener(loop, lanes, start, mask_below(start, stop, lanes, b), b), totals),
            (lambda: totals) if totals else None,
        ).results

    head = streaming.head if streaming else 0
    start, length = lift(b, loop.lower) + head, count_trips(b, bounds(loop)) - head
    first, end = value_of(b, start), value_of(b, start + (length & -lanes))
    pairs = zip(found, loop.inits, strict=True)
    inits = [init if each.is_ordered else identity(each) for each, init in pairs]
    stride, body = (lanes * _STRETCH, stretch) if rows else (lanes, whole_step)
    main = scf.build_for(b, first, end, b.constant(stride), inits, body)
    set_independent(main, is_known_independent(loop) or not loop.find(cf.Assert))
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
