"""Chooses which loop of each nest to run as vectors, and which to unroll and jam."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import arith, math, scf
from minimlir.dialects.scf import For
from minimlir.ir import Builder, Op, Value
from minimlir.lowering.analysis.accesses import accesses, other_effect, varying_in
from minimlir.lowering.analysis.dependence import why_dependent
from minimlir.lowering.analysis.nests import (
    at_most,
    inner_loops,
    is_tile,
    name_of,
    nests,
    set_independent,
)
from minimlir.lowering.analysis.reductions import reductions
from minimlir.lowering.build.numbers import lift, value_of
from minimlir.lowering.loops.jam import jam
from minimlir.lowering.loops.lockstep import why_divergent
from minimlir.lowering.loops.widen import Widener, lane_bits, mask_below, why_not_widened
from minimlir.lowering.optimize.tuning import Tuning, loop_pass

from .innermost import vectorize_innermost
from .streaming import plan_streaming

_CHAINS = 8
"""Independent chains of dependent float ops that keep a core busy: about latency times ports."""
_MOST_JAMMED_OPS = 600


@loop_pass
def vectorize(root: Op, tuning: Tuning) -> None:
    for nest in nests(root):
        _visit(nest, nest, tuning)


def _visit(loop: For, nest: For, tuning: Tuning, is_jammed: bool = False) -> None:
    inner = inner_loops(loop)
    if not inner:
        if reason := _why_not_innermost(loop):
            tuning.remark(loop, f"left the loop over {name_of(loop)} to LLVM: {reason}")
        else:
            # Jammed rows keep in step, so they cannot each start at an aligned address.
            _vectorize_innermost(loop, nest, not is_jammed, tuning)
    elif len(inner) == 1 and _suits_outer(inner[0]) and _is_register_tile(loop, inner[0]):
        width = _vectorize_outer(inner[0], tuning.tile_vectors, tuning)
        _jam(loop, tuning.tile_rows, tuning, f", for a register tile of {tuning.tile_rows}x{width}")
    elif _suits_outer(loop):
        _vectorize_outer(loop, _vectors_for(loop, tuning), tuning)
    else:
        # Decide now whether to jam: once the inner loops use vectors, dependences cannot be found.
        is_waiting = (
            _can_jam(loop)
            and all(not inner_loops(each) for each in inner)
            and any(map(_is_serial, inner))
        )
        is_heavy = _is_costly(loop)
        for each in inner:
            _visit(each, nest, tuning, is_waiting)
        if is_waiting:
            _jam(loop, _CHAINS // 2 if is_heavy else _CHAINS, tuning)


def _is_costly(loop: For) -> bool:
    """Whether arithmetic outweighs the price of gathering its operands, or of summing in order."""
    return any(isinstance(op, math.Function | arith.DivF) for op in loop.walk())


def _is_serial(loop: For) -> bool:
    found = reductions(loop)
    return found is None or any(reduction.is_ordered for reduction in found)


def _scattered(loop: For, within: Sequence[For]) -> bool:
    """Whether an access in the loops `within` would need a gather or a scatter."""
    varying = varying_in(loop)
    return any(a.stride(loop, varying) not in (0, 1) for op in within for a in accesses(op))


def _why_not_innermost(loop: For) -> str | None:
    if reason := why_dependent(loop) or why_not_widened(loop):
        return reason
    if reductions(loop) is None:
        return "each iteration needs a value from the one before"
    if _is_serial(loop) and not _is_costly(loop):
        return "its floating-point reduction must keep its order"
    if _scattered(loop, [loop]) and not _is_costly(loop):
        return "its accesses are not contiguous"
    return None


def _suits_outer(loop: For) -> bool:
    """Whether vectors serve `loop` better than they would the loops inside it."""
    inner = inner_loops(loop)
    if (
        not inner
        or loop.inits
        or why_dependent(loop)
        or why_not_widened(loop)
        or _scattered(loop, inner)
    ):
        return False
    innermost = [each for each in loop.find(For) if not inner_loops(each)]
    return is_tile(loop) or any(map(_why_not_innermost, innermost))


def _can_jam(loop: For) -> bool:
    is_plain = not (loop.inits or other_effect(loop) or why_divergent(loop, varying_in(loop)))
    return is_plain and not why_dependent(loop)


def _is_register_tile(rows: For, columns: For) -> bool:
    """Whether the rows share a vector that is loaded in a loop further in."""
    across, along = varying_in(rows), varying_in(columns)
    loads = [load for inner in inner_loops(columns) for load in accesses(inner)]
    is_shared = any(a.stride(rows, across) == 0 and a.stride(columns, along) == 1 for a in loads)
    return is_shared and _can_jam(rows)


def _vectors_for(loop: For, tuning: Tuning) -> int:
    carried = max(len(inner.inits) for inner in loop.find(For))
    return 2 if _is_costly(loop) else max(1, min(_CHAINS, tuning.registers // 4 // (carried or 1)))


def _lanes(loop: For, vectors: int, tuning: Tuning) -> int:
    """Enough for `vectors` registers, but no more than a short loop can fill."""
    lanes, trips = vectors * tuning.lanes(lane_bits(loop)), at_most(loop)
    return lanes if trips is None else min(lanes, 1 << max(trips - 1, 1).bit_length())


def _jam(loop: For, copies: int, tuning: Tuning, purpose: str = "") -> None:
    copies = min(copies, at_most(loop) or copies, _MOST_JAMMED_OPS * 2 // len(loop.walk()))
    if copies > 1:
        tuning.remark(loop, f"jammed {copies} iterations over {name_of(loop)}{purpose}")
        jam(loop, copies)


def _vectorize_outer(loop: For, vectors: int, tuning: Tuning) -> int:
    """Whole steps need no mask, which NEON and SSE lack. The rest goes a register at a time."""
    lanes, b = _lanes(loop, vectors, tuning), Builder().move_before(loop)
    narrow, trips = _lanes(loop, 1, tuning), loop.trip_count
    tuning.remark(loop, f"vectorised the outer loop over {name_of(loop)} by {lanes}")

    def step(start: Value, lanes: int, is_masked: bool) -> None:
        mask = mask_below(start, loop.upper, lanes, b) if is_masked else None
        Widener(loop, lanes, start, mask, b).emit(loop.body.entry.body)

    def rest(start: Value) -> None:
        scf.build_for(b, start, loop.upper, b.constant(narrow), (), lambda i: step(i, narrow, True))

    def body(start: Value) -> None:
        if trips is not None and (trips < lanes or trips % lanes == 0):
            step(start, lanes, trips < lanes)  # A constant mask needs no test.
            return
        is_whole = value_of(b, lift(b, loop.upper) - lift(b, start) >= lanes)
        scf.build_if(b, is_whole, lambda: step(start, lanes, False), lambda: rest(start))

    if is_tile(loop) and (at_most(loop) or 0) <= lanes:
        runs = b.fold(arith.CmpI("slt", loop.lower, loop.upper))
        scf.build_if(b, runs, lambda: body(loop.lower))
    else:
        set_independent(scf.build_for(b, loop.lower, loop.upper, b.constant(lanes), (), body))
    loop.erase()
    return lanes


def _vectorize_innermost(loop: For, nest: For, may_stream: bool, tuning: Tuning) -> None:
    overlaps_chains = loop.inits and not _is_serial(loop) and not _is_costly(loop)
    lanes = _lanes(loop, _CHAINS // 2 if overlaps_chains else 1, tuning)
    streaming = plan_streaming(loop, nest, lanes) if may_stream else None
    tuning.remark(loop, f"vectorised the loop over {name_of(loop)} by {lanes}")
    if streaming:
        tuning.remark(loop, "streams its stores when they are many")
    vectorize_innermost(loop, lanes, streaming)
