"""Vectorises an innermost loop: whole vectors, and a masked step for what is left at each end."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import arith, cf, llvm, memref, scf, vector
from minimlir.dialects.scf import For
from minimlir.ir import Builder, Op, Value, VectorType
from minimlir.ir.effects import is_pure
from minimlir.lowering.analysis.accesses import ElementAccess, varying_in
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import bounds
from minimlir.lowering.analysis.reductions import FINITE, Reduction, reductions
from minimlir.lowering.builders.indices import as_number
from minimlir.lowering.builders.loops import count_trips
from minimlir.lowering.builders.numbers import (
    Test,
    any_of,
    lift,
    minimum,
    select,
    take_apart,
    value_of,
)

from .sliding import SlidingRow
from .streaming import Streaming
from .widen import Widener, mask_below

_STRETCH = 128
"""How many whole steps hand on their rows before they are loaded anew."""


def leading_assertions(loop: For) -> list[Op]:
    """Those that a vector's iterations can all test before any of them has left a trace."""
    found: list[Op] = []
    varying = varying_in(loop)
    for op in loop.body.entry.body if loop.find(cf.Assert) else ():
        is_plain = isinstance(op, memref.Load) and _has_known_reach(
            ElementAccess(op), loop, varying
        )
        if isinstance(op, cf.Assert):
            found.append(op)
        elif op.regions or not (is_plain or is_pure(op)):
            break
    return found


def _has_known_reach(load: ElementAccess, loop: For, varying: set[Value]) -> bool:
    """An iteration after the one that fails may have no valid index to gather by."""
    is_fixed = varying.isdisjoint(load.op.operands)
    return is_fixed or (
        load.stride(loop, varying) is not None and load.depends_only_on([loop], loop)
    )


def _stop_if(fails: Value, loop: For, start: Value, b: Builder) -> None:
    """Then the loop goes on as written from `start`, to stop where the source would."""

    def as_written() -> None:
        copy = loop.clone()
        copy.lower = start
        b.add(copy)

    scf.build_if(b, fails, as_written)


def _check(op: cf.Assert, widener: Widener) -> None:
    b, loop = widener.b, widener.loop
    fails = b.emit(llvm.Freeze(widener.invert(widener.wide(op.condition))))
    _stop_if(widener.any_lane(widener.running(fails)), loop, widener.scalar(loop.induction), b)


def _check_reach(loop: For, b: Builder) -> None:
    """An assertion may be all that keeps a load in bounds, and a vector would load before it."""
    last, is_tested, strays = {loop.induction: Linear.of(loop.upper) - 1}, False, list[Test]()
    for op in reversed(loop.body.entry.body):
        is_tested |= isinstance(op, cf.Assert)
        if is_tested and isinstance(op, memref.Load):
            for dim, subscript in enumerate(ElementAccess(op).subscripts):
                if step := subscript[loop.induction]:
                    at, (_, layout) = (
                        as_number(b, subscript.replace(last)),
                        take_apart(b, op.memref),
                    )
                    strays.append(at >= layout.sizes[dim] if step > 0 else at < 0)
    if (may_stray := any_of(*strays)) is not False:
        _stop_if(value_of(b, may_stray), loop, loop.lower, b)


def vectorize_innermost(
    loop: For, lanes: int, streaming: Streaming | None = None, rows: Sequence[SlidingRow] = ()
) -> For:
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

    _check_reach(loop, b)
    head = streaming.head if streaming else 0
    start, length = lift(b, loop.lower) + head, count_trips(b, bounds(loop)) - head
    first, end = value_of(b, start), value_of(b, start + (length & -lanes))
    pairs = zip(found, loop.inits, strict=True)
    inits = [init if each.is_ordered else identity(each) for each, init in pairs]
    stride, body = (lanes * _STRETCH, stretch) if rows else (lanes, whole_step)
    main = scf.build_for(b, first, end, b.constant(stride), inits, body)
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
    return main


def _reduce(reduction: Reduction, total: Value, terms: Value, b: Builder) -> Value:
    return b.emit(vector.Reduction(reduction.kind, terms, total, fastmath=reduction.flags - FINITE))


def _combine(reduction: Reduction, total: Value, terms: Value, b: Builder) -> Value:
    if reduction.is_ordered:
        return _reduce(reduction, total, terms, b)
    # Partial results may overflow, or be infinite, where the whole does not: promise nothing.
    combined = b.add(reduction.combiner(total, terms))
    if isinstance(combined, arith.Fast):
        combined.fastmath = reduction.flags & {"contract"}
    return combined.out
