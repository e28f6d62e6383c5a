"""Vectorises a loop: an innermost one, a search, or one that holds others."""

from __future__ import annotations

from typing import NamedTuple

from minimlir.dialects import cf
from minimlir.dialects.scf import For
from minimlir.lowering.analysis.nest_summary import NestSummary
from minimlir.lowering.analysis.nests import inner_loops

from .innermost import leading_assertions, vectorize_innermost
from .outer import vectorize_outer
from .search import is_search, vectorize_search
from .sliding import sliding_rows
from .streaming import emit_streaming_tests, streamed_store
from .widen import why_not_widened

_MOST_LANES = 1 << 10


class Vectorization(NamedTuple):
    lanes: int
    tail: int = 0
    """For a loop that holds others, the lanes of each step through the remainder, if fewer."""
    stream: int = 0
    """For an innermost loop, the bytes that its nest must store for stores to bypass the caches."""
    slide: int = 0
    """For an innermost loop, how many of a stencil's rows may be loaded once and shuffled."""


def why_not_vectorized(loop: For, how: Vectorization, summary: NestSummary) -> str | None:
    """Why the loop cannot be vectorised so; None if it can."""
    if any(n.bit_count() > 1 or not 0 <= n <= _MOST_LANES for n in (how.lanes, how.tail)):
        return f"the number of lanes must be a power of two, up to {_MOST_LANES}"
    is_outer, assertions = bool(inner_loops(loop)), tuple(leading_assertions(loop))
    if how.stream and (is_outer or not streamed_store(loop)):
        return "it has no store that could be streamed"
    if how.slide and (is_outer or loop.find(cf.Assert) or is_search(loop)):
        return "it has no rows that could be shuffled"
    if is_outer and loop.inits:
        return "it carries values from one iteration to the next"
    if not is_outer and is_search(loop):
        return None
    ignored = (assertions,) if assertions and not is_outer else ()
    if reason := summary.dependence(loop, *ignored) or why_not_widened(loop, *ignored):
        return str(reason)
    if summary.reductions(loop) is None:
        return "each iteration needs a value from the one before"
    return None


def emit_vectorized(loop: For, how: Vectorization, rows: For | None) -> For | None:
    """Gives the loop over whole vectors, if any. `rows` is a tile around it, to be interleaved."""
    if inner_loops(loop):
        return vectorize_outer(loop, how.lanes, how.tail or how.lanes, rows)
    if is_search(loop):
        return vectorize_search(loop, how.lanes)
    streaming = emit_streaming_tests(loop, how.lanes, how.stream) if how.stream else None
    sliding = sliding_rows(loop, how.lanes)[: how.slide] if how.slide else []
    return vectorize_innermost(loop, how.lanes, streaming, sliding)
