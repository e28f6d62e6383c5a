"""Maps the iterations of loops to the hardware: to vector lanes, to interleaved copies, to threads.

Each mapping needs a loop's iterations to be independent, which cannot be shown once the code has
vectors. But none changes that for another loop, so all are checked first, on the scalar nest.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

from minimlir.dialects import memref
from minimlir.dialects.scf import For
from minimlir.ir import INDEX, Op
from minimlir.lowering.analysis.accesses import ElementAccess
from minimlir.lowering.analysis.nest_summary import NestSummary
from minimlir.lowering.analysis.nests import effectful_ops, is_rectangular
from minimlir.lowering.builders.loops import as_parallel_loop
from minimlir.lowering.cleanup.licm import hoist_invariants

from .interleave import interleave_tile, why_not_interleaved
from .legality import Forbidden, require_factor, require_scf_for
from .prefetching import emit_prefetch, panel_of
from .reorder import tile
from .vectorize import Vectorization, emit_vectorized, why_not_vectorized


def vectorize(loop: For, lanes: int) -> None:
    """Run neighbouring iterations as the lanes of vectors, and what is left over under a mask.

    for i in (0, n): S(i)   ->   for i in (0, n, lanes): S(i : i + lanes)

    The loop may hold other loops. If it is innermost, it may carry reductions.
    """
    map_loops({loop: Vectorization(lanes)}, {}, [])


def parallelize(loops: For | Sequence[For]) -> None:
    """Make one `scf.parallel` of a loop, or of a perfect nest, so that threads share it.

    for i: for j: S   ->   parallel (i, j): S
    """
    map_loops({}, {}, [[loops] if isinstance(loops, Op) else loops])


def map_loops(
    vectorized: Mapping[For, Vectorization],
    interleaved: Mapping[For, int],
    parallel: Sequence[Sequence[For]],
    summary: NestSummary | None = None,
    prefetched: Mapping[memref.Load, For] = {},
) -> None:
    """A parallel loop that is vectorised or interleaved too shares out its groups of iterations."""
    _check(vectorized, interleaved, parallel, summary := summary or NestSummary())
    panels = []
    for load, columns in prefetched.items():
        if not (panel := panel_of(ElementAccess(load), columns, summary)):
            raise Forbidden(columns, "prefetch", "the load does not reread a dense panel")
        panels.append(panel)
    tiles = {loop: tile([loop], [copies])[0][0] for loop, copies in interleaved.items()}
    for panel in panels:
        emit_prefetch(panel, tiles)
    groups: dict[For, For | None] = {**tiles}
    for loop, how in vectorized.items():
        rows = loop.enclosing(For)
        groups[loop] = emit_vectorized(loop, how, rows if rows in interleaved else None)
    for loop, copies in interleaved.items():
        interleave_tile(loop, copies)
    for nest in parallel:
        # A loop of one vector's length is no loop any more.
        if loops := [group for loop in nest if (group := groups.get(loop, loop))]:
            if nest[1:] and nest[-1] in tiles:
                hoist_invariants(loops[0])  # The bounds of the groups.
            as_parallel_loop(loops)


def _check(
    vectorized: Mapping[For, Vectorization],
    interleaved: Mapping[For, int],
    parallel: Sequence[Sequence[For]],
    summary: NestSummary,
) -> None:
    def require(loop: For, action: str, reason: str | None) -> None:
        if reason:
            raise Forbidden(loop, action, reason)

    def why_nested(loop: For, outer: Mapping[For, object]) -> str | None:
        is_nested = any(each in outer for each in loop.ancestors())
        return "a loop around it is vectorised or interleaved" if is_nested else None

    mapped = {**vectorized, **interleaved}
    for loop, how in vectorized.items():
        require_scf_for(loop, "vectorize")
        require_factor(loop, "vectorize", how.lanes, "the number of lanes")
        require(loop, "vectorize", "it is interleaved too" if loop in interleaved else None)
        require(loop, "vectorize", why_nested(loop, vectorized))
        require(loop, "vectorize", why_not_vectorized(loop, how, summary))
    for loop, copies in interleaved.items():
        require_scf_for(loop, "interleave")
        require_factor(loop, "interleave", copies)
        inside = {each: how for each, how in vectorized.items() if loop.contains(each)}
        require(loop, "interleave", why_nested(loop, mapped))
        require(loop, "interleave", why_not_interleaved(loop, inside, summary))
    for loops in parallel:
        if not loops:
            raise ValueError("expected a loop to parallelize, or a list of them")
        for loop in loops:
            require_scf_for(loop, "parallelize")
            require(
                loop, "parallelize", why_nested(loop, mapped) or why_not_parallel(loop, summary)
            )
        for outer, inner in pairwise(loops):
            is_perfect = effectful_ops(outer) == [inner] and is_rectangular(loops[0], [inner])
            if not is_perfect or outer in mapped or inner in vectorized:
                raise Forbidden(outer, "parallelize", "the loops are not a plain, rectangular nest")


def why_not_parallel(loop: For, summary: NestSummary) -> str | None:
    """Why threads cannot share the loop's iterations; None if they can."""
    if loop.inits:
        return "it carries values from one iteration to the next"
    if loop.unsigned or loop.lower.type is not INDEX or (loop.step.as_int or 0) <= 0:
        return "it does not count an index by a constant step"
    return str(found) if (found := summary.dependence(loop)) else None
