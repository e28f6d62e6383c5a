"""Plans which loops of a nest run as vector lanes, which are interleaved, and which on threads."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from minimlir.dialects import math, scf
from minimlir.dialects.scf import For
from minimlir.ir.types import bit_width
from minimlir.lowering.analysis.accesses import ElementAccess, lane_bits, varying_in
from minimlir.lowering.analysis.dependence import Dependences
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nest_summary import NestSummary
from minimlir.lowering.analysis.nests import (
    at_most,
    counts_by_one,
    effectful_ops,
    inner_loops,
    is_affine_in,
    is_rectangular,
    is_tile,
    loops_between,
    name_of,
    nest_of,
)
from minimlir.lowering.analysis.origins import may_alias
from minimlir.lowering.loops.transforms.interleave import why_not_interleaved
from minimlir.lowering.loops.transforms.mapping import why_not_parallel
from minimlir.lowering.loops.transforms.prefetching import panel_of
from minimlir.lowering.loops.transforms.vectorize import Vectorization, why_not_vectorized
from minimlir.lowering.loops.transforms.vectorize.search import is_search
from minimlir.lowering.loops.transforms.vectorize.sliding import sliding_rows
from minimlir.lowering.loops.transforms.vectorize.streaming import (
    STREAMED_ROW_BYTES,
    streamed_store,
)
from minimlir.lowering.optimize import cost
from minimlir.lowering.optimize.cost import CHAINS, affordable_copies, has_long_latency
from minimlir.lowering.optimize.target import LINE_BYTES, Target
from minimlir.lowering.schedule.apply import Scheduler
from minimlir.lowering.schedule.steps import Handle, Step

from . import Plan

_STREAMS = 4
"""One core reads memory fastest from about so many places at once."""
_SEARCHED_VECTORS, _SHORTEST_SEARCH = 2, 256
"""Early in a search the best so far changes often, so a short one has little to skip."""
_NARROWEST_SHUFFLED = 32
"""Narrower lanes take several instructions to shuffle."""


def map_nest(s: Scheduler, nest: For, target: Target) -> Plan:
    """The mapping of each loop. Unroll-and-jam is applied on the way, as it makes new loops."""
    planner = _Planner(s, target)
    tops = planner.visit(nest)
    plan = [
        Step("vectorize", [loop], {key: n for key, n in how._asdict().items() if n})
        for loop, how in planner.vectorized.items()
    ]
    plan += (Step("interleave", [x], {"copies": n}) for x, n in planner.interleaved.items())
    plan += planner.prefetches
    return plan + planner.parallelize(tops) if target.threads else plan


class _Planner:
    def __init__(self, scheduler: Scheduler, target: Target) -> None:
        self.scheduler, self.target = scheduler, target
        self.vectorized: dict[For, Vectorization] = {}
        self.interleaved: dict[For, int] = {}
        self.prefetches: list[Step] = []

    @property
    def summary(self) -> NestSummary:
        return self.scheduler.summary

    def visit(self, loop: For, is_jammed: bool = False) -> list[For]:
        """Plan the loop and those inside it. Gives the loops that then stand in its place."""
        inner = inner_loops(loop)
        if not inner:
            self._innermost(loop, is_jammed)
        elif len(inner) == 1 and self._register_tile(loop, inner[0]):
            pass
        elif self._suits_outer(loop):
            carried = max(len(each.inits) for each in loop.find(For)) or 1
            spare = max(1, min(CHAINS, self.target.registers // 4 // carried))
            self.vectorized[loop] = self._outer(loop, 2 if has_long_latency(loop) else spare)
        elif (
            not loop.inits and not any(map(inner_loops, inner)) and any(map(self._is_chain, inner))
        ):
            return self._overlap_chains(loop)
        elif self._shares_rows(loop) or self._shares_a_matrix(loop):
            return self._jam(loop, affordable_copies(loop, cost.JAMMED_ROWS))
        else:
            for each in inner:
                self.visit(each)
        return [loop]

    def _lanes(self, loop: For, vectors: int) -> int:
        """Enough for `vectors` registers, but no more than a short loop can fill."""
        lanes, trips = vectors * self.target.lanes(lane_bits(loop)), at_most(loop)
        lanes = 1 << lanes.bit_length() - 1
        return lanes if trips is None else min(lanes, 1 << max(trips - 1, 1).bit_length())

    def _gathers(self, loop: For, within: Sequence[For]) -> bool:
        """Whether an access in the loops `within` would need a gather or a scatter."""
        accesses = (access for each in within for access in self.summary.accesses(each))
        return any(self.summary.stride(access, loop) not in (0, 1) for access in accesses)

    # Innermost loops.

    def _innermost(self, loop: For, is_jammed: bool) -> None:
        if not is_jammed and self._is_long_search(loop):  # Jammed rows could not each skip.
            self.vectorized[loop] = Vectorization(self._lanes(loop, _SEARCHED_VECTORS))
        elif self._reduces_a_column(loop):
            self.vectorized[loop] = Vectorization(min(self._lanes(loop, 1), CHAINS))
        elif reason := self._why_not_innermost(loop):
            self.scheduler.remark(loop, f"left the loop over {name_of(loop)} to LLVM: {reason}")
        else:
            is_serial, is_slow = self.summary.is_serial(loop), has_long_latency(loop)
            # One vector's chain through a polynomial is longer than a core looks ahead.
            has_chains = bool(loop.find(math.Function) and not is_serial) or loop.find(scf.While)
            is_free_sum = loop.inits and not (is_serial or is_slow)
            lanes = self._lanes(loop, 2 if has_chains else CHAINS // 2 if is_free_sum else 1)
            # Jammed rows keep in step, so they cannot each start at an aligned address.
            stream = 0 if is_jammed else self._streamed_bytes(loop, lanes)
            self.vectorized[loop] = Vectorization(lanes, 0, stream, self._sliding_rows(loop, lanes))

    def _why_not_innermost(self, loop: For) -> str | None:
        if at_most(loop) == 1:
            return "it runs once at most"
        if is_search(loop):
            return "each iteration needs a value from the one before"
        if reason := why_not_vectorized(loop, Vectorization(2), self.summary):
            return reason
        if self.summary.is_serial(loop) and not has_long_latency(loop):
            return "its floating-point reduction must keep its order"
        if self._gathers(loop, [loop]) and not has_long_latency(loop):  # LLVM knows their cost.
            return "its accesses are not contiguous"
        return None

    def _is_long_search(self, loop: For) -> bool:
        is_long = (at_most(loop) or _SHORTEST_SEARCH) >= _SHORTEST_SEARCH
        return is_long and is_search(loop) and not self._gathers(loop, [loop])

    def _reduces_a_column(self, loop: For) -> bool:
        """In any order. Loading lane by lane keeps more cache misses in flight than LLVM's loop."""
        summary = self.summary
        if not loop.inits or summary.is_serial(loop) or has_long_latency(loop):
            return False
        found = summary.accesses(loop)
        return (
            all(not each.writes and summary.stride(each, loop) is not None for each in found)
            and any(cost.access_cost(each, loop, summary) >= cost.FAR for each in found)
            and not why_not_vectorized(loop, Vectorization(2), summary)
        )

    def _streamed_bytes(self, loop: For, lanes: int) -> int:
        """The threshold for streaming; 0 unless it may fill much that its nest never reads."""
        if not (found := streamed_store(loop)):
            return 0
        buffer, nest, least = found.store.buffer, nest_of(loop), cost.streamed_bytes(self.target)
        size = bit_width(buffer.type) // 8
        total = size * prod(at_most(x) or least for x in found.loops)
        is_short = (at_most(loop) or STREAMED_ROW_BYTES) * size < STREAMED_ROW_BYTES
        if total < least or is_short or lanes * size < 16:
            return 0
        reads = (each.buffer for each in Dependences(nest).accesses if not each.writes)
        return 0 if any(not each or may_alias(each, buffer, nest) for each in reads) else least

    def _sliding_rows(self, loop: For, lanes: int) -> int:
        """A vector as wide as a cache line nearly always straddles two, so is better shuffled."""
        bits, target = lane_bits(loop), self.target
        if bits < _NARROWEST_SHUFFLED or not lanes * bits == target.vector_bits >= 8 * LINE_BYTES:
            return 0
        return min(len(sliding_rows(loop, lanes)), target.registers // 2)

    # Outer loops.

    def _suits_outer(self, loop: For) -> bool:
        """Whether vectors serve `loop` better than they would the loops inside it."""
        inner, summary = inner_loops(loop), self.summary
        if not inner or loop.inits:
            return False
        innermost = [each for each in loop.find(For) if not inner_loops(each)]
        if self._gathers(loop, inner):
            # Moving elements one by one pays only where each step waits long for the one before.
            is_even = all(summary.stride(each, loop) is not None for each in summary.accesses(loop))
            waits = (summary.reductions(x) is None and has_long_latency(x) for x in innermost)
            pays = is_even and any(waits)
        else:
            stuck = (summary.is_serial(x) or self._why_not_innermost(x) for x in innermost)
            pays = is_tile(loop) or any(stuck)
        return pays and not why_not_vectorized(loop, Vectorization(2), summary)

    def _outer(self, loop: For, vectors: int) -> Vectorization:
        lanes, tail = self._lanes(loop, vectors), self._lanes(loop, 1)
        return Vectorization(lanes, tail if tail < lanes else 0)

    def _register_tile(self, rows: For, columns: For) -> bool:
        """Interleave rows that load the same vectors, or are short. Tells whether it did."""
        shared = self._shared_loads(rows, columns)
        if not (shared or is_tile(columns)) or not self._suits_outer(columns):
            return False
        tile = cost.RegisterTile.of(self.target, lane_bits(columns))
        how = self._outer(columns, tile.vectors)
        if why_not_interleaved(rows, {columns: how}, self.summary):
            return False
        tile = tile.narrowed(how.lanes)
        # Each further term takes a row of registers for its operands, and one for its products.
        height = tile.height - 2 * (len(shared) - 1) if shared else _STREAMS
        tile = tile._replace(height=max(1, height))
        self.vectorized[columns] = how
        self.interleaved[rows] = affordable_copies(rows, tile.height_for(rows.trip_count))
        streamed = (x for x in shared if panel_of(x, columns, self.summary))
        self.prefetches += (Step("prefetch", [load.op, columns]) for load in streamed)
        return True

    def _shared_loads(self, rows: For, columns: For) -> list[ElementAccess]:
        """The vectors that are loaded in a loop further in, and that all rows have in common."""
        loads = [load for inner in inner_loops(columns) for load in self.summary.accesses(inner)]
        across = varying_in(rows, steady=[columns] if is_tile(columns) else []) if loads else set()
        return [
            a for a in loads if a.stride(rows, across) == 0 and self.summary.stride(a, columns) == 1
        ]

    def _is_chain(self, loop: For) -> bool:
        return self.summary.is_serial(loop) and not self._is_long_search(loop)

    def _overlap_chains(self, loop: For) -> list[For]:
        """An inner loop waits on its own last result, so several of them should run at once."""
        copies = affordable_copies(loop, CHAINS // 2 if has_long_latency(loop) else CHAINS)
        if copies > 1 and not why_not_interleaved(loop, {}, self.summary):
            self.interleaved[loop] = copies
            for each in inner_loops(loop):
                self.visit(each, is_jammed=True)
            return [loop]
        serial = [x for x in inner_loops(loop) if x.parent is loop and self.summary.is_serial(x)]
        has_common_range = counts_by_one(loop) and any(is_affine_in(x, [loop]) for x in serial)
        return self._jam(loop, copies if has_common_range else 1)

    def _shares_rows(self, loop: For) -> bool:
        """As in `for k: for j: y[j] += a[k, j] * x[k]`, or in a stencil, whose rows share loads."""
        inner, *others = inner_loops(loop)
        if others or loop.inits or inner_loops(inner) or inner.parent is not loop:
            return False
        strides = {self.summary.stride(store, loop) for store in self.summary.stores(inner)}
        moving = [x for x in self.summary.accesses(inner) if self.summary.moves(x, loop)]
        below = {loop.induction: Linear.of(loop.induction) + 1}
        places = {(x.buffer, *x.subscripts) for x in moving}
        shared = places & {(x.buffer, *(at.replace(below) for at in x.subscripts)) for x in moving}
        # Jammed rows cannot be streamed, which gains more than a few loads do.
        is_cached = is_tile(loop) and not self._streamed_bytes(inner, self._lanes(inner, 1))
        pays = strides == {0} or (len(shared) > (0 if is_cached else 2) and not is_tile(inner))
        return pays and counts_by_one(loop) and not self._why_not_innermost(inner)

    def _shares_a_matrix(self, loop: For) -> bool:
        """Whether each iteration goes over the same matrix, as in a triangular product."""
        loops, moves = loop.find(For), self.summary.moves
        if len(loops) != 3 or loops[2].parent is not loops[1] or loop.inits:
            return False
        if is_rectangular(loop, loops[1:]) or any(map(is_tile, loops)):
            return False
        found = self.summary.accesses(loops[2])
        return any([moves(x, each) for each in loops] == [False, True, True] for x in found)

    def _jam(self, loop: For, copies: int) -> list[For]:
        """Unroll and jam, then plan the inner loops. The remainder stays scalar."""
        main, following = Handle(name_of(loop)), loop.next
        plan = [Step("jam", [loop], {"factor": copies}, [main])]
        updated = {x.buffer for x in self.summary.stores(loop) if not self.summary.moves(x, loop)}
        moving = {x.buffer for x in self.summary.accesses(loop) if self.summary.moves(x, loop)}
        if updated & moving:  # LLVM cannot tell the rows of one buffer apart.
            plan.append(Step("forward", [main]))
        loops = [loop]
        if is_jammed := copies > 1 and self.scheduler.attempt(plan):
            op, loops = self.scheduler[main], []
            while op is not following and op.next:
                loops += [op] if isinstance(op, For) else []
                op = op.next
        for each in inner_loops(loops[0]):
            if (at_most(each) or copies) >= copies:
                self.visit(each, is_jammed)
        return loops

    # Threads.

    def parallelize(self, loops: Sequence[For]) -> Plan:
        """The outermost independent loops, each with those inside that can share the work too."""
        plan, pending = [], [*loops]
        for loop in pending:
            is_mapped = loop in self.vectorized or loop in self.interleaved
            if not self._is_short_row(loop) and not why_not_parallel(loop, self.summary):
                plan.append(Step("parallelize", [loop] if is_mapped else self._shareable(loop)))
            elif not is_mapped:
                pending += inner_loops(loop)
        return plan

    def _is_short_row(self, loop: For) -> bool:
        """Whether it is a tile or a matrix's row, swept so often that threads would only cost."""
        if inner_loops(loop) or loop.trip_count is not None:
            return False
        is_row = any(each.buffer.type.rank > 1 for each in self.summary.accesses(loop))
        return (is_row or is_tile(loop)) and len(loops_between(nest_of(loop), loop)) > 1

    def _shareable(self, top: For) -> list[For]:
        """The innermost loop of all stays whole, for the sake of its vectors."""
        loops = [top]
        while loops[-1] not in self.interleaved and [*map(type, effectful_ops(loops[-1]))] == [For]:
            (inner,) = inner_loops(loops[-1])
            if inner in self.vectorized or not inner_loops(inner):
                break
            if not is_rectangular(top, [inner]) or why_not_parallel(inner, self.summary):
                break
            loops.append(inner)
        return loops
