"""Chooses which loop of each nest to run as vectors, and which to unroll and jam."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from minimlir.dialects import arith, cf, math, memref, scf
from minimlir.dialects.scf import For
from minimlir.ir import Op, Value
from minimlir.ir.diagnostics import count
from minimlir.lowering.analysis.accesses import (
    FAR,
    ElementAccess,
    accesses,
    other_effect,
    varying_in,
)
from minimlir.lowering.analysis.dependence import why_dependent
from minimlir.lowering.analysis.domains import always_runs
from minimlir.lowering.analysis.nests import (
    at_most,
    counts_by_one,
    effectful_ops,
    inner_loops,
    is_affine_in,
    is_rectangular,
    is_tile,
    name_of,
    nests,
    window,
)
from minimlir.lowering.analysis.reductions import reductions
from minimlir.lowering.loops.transforms import Forbidden, jam, tile
from minimlir.lowering.loops.transforms.interleave import interleave
from minimlir.lowering.loops.transforms.lockstep import why_divergent
from minimlir.lowering.loops.transforms.vectorize.innermost import (
    leading_assertions,
    vectorize_innermost,
)
from minimlir.lowering.loops.transforms.vectorize.outer import vectorize_outer
from minimlir.lowering.loops.transforms.vectorize.search import is_search, vectorize_search
from minimlir.lowering.loops.transforms.vectorize.sliding import sliding_rows
from minimlir.lowering.loops.transforms.vectorize.streaming import plan_streaming
from minimlir.lowering.loops.transforms.vectorize.widen import lane_bits, why_not_widened
from minimlir.lowering.optimize.tuning import Tuning, loop_pass

_CHAINS = 8
"""Independent chains of dependent float ops that keep a core busy: about latency times ports."""
_UPDATES = 4
_MOST_JAMMED_OPS = 600
_SEARCHED_VECTORS, _SHORTEST_SEARCH = 2, 256
"""Early in a search the best so far changes often, so a short one has little to skip."""


@loop_pass
def vectorize(root: Op, tuning: Tuning) -> None:
    for nest in nests(root):
        _visit(nest, nest, tuning)


def _visit(loop: For, nest: For, tuning: Tuning, is_jammed: bool = False) -> None:
    inner = inner_loops(loop)
    if not inner:
        if not is_jammed and _is_long_search(loop):  # Jammed rows could not each skip their own.
            lanes = _lanes(loop, _SEARCHED_VECTORS, tuning)
            tuning.remark(loop, f"vectorised the search over {name_of(loop)} by {lanes}")
            vectorize_search(loop, lanes)
        elif _reduces_a_column(loop):
            lanes = min(_lanes(loop, 1, tuning), _CHAINS)
            tuning.remark(loop, f"vectorised the reduction over {name_of(loop)} by {lanes}")
            vectorize_innermost(loop, lanes)
        elif reason := _why_not_innermost(loop):
            tuning.remark(loop, f"left the loop over {name_of(loop)} to LLVM: {reason}")
        else:
            # Jammed rows keep in step, so they cannot each start at an aligned address.
            _vectorize_innermost(loop, nest, not is_jammed, tuning)
    elif len(inner) == 1 and _suits_outer(inner[0]) and _is_register_tile(loop, inner[0], tuning):
        _make_register_tile(loop, inner[0], tuning)
    elif _suits_outer(loop):
        _vectorize_outer(loop, _vectors_for(loop, tuning), tuning)
    elif not loop.inits and not any(map(inner_loops, inner)) and any(map(_is_chain, inner)):
        _overlap_chains(loop, nest, tuning)
    elif _updates_one_row(loop):
        _jam(loop, _copies(loop, _UPDATES), nest, tuning)
    else:
        for each in inner:
            _visit(each, nest, tuning)


def _updates_one_row(loop: For) -> bool:
    """As in `for k: for j: y[j] += a[k, j] * x[k]`. Updates can share a load and a store."""
    inner, *others = inner_loops(loop)
    stores, varying = [a for a in accesses(inner) if a.writes], varying_in(loop)
    is_one_row = stores and all(store.stride(loop, varying) == 0 for store in stores)
    is_plain = not (others or loop.inits or inner_loops(inner)) and inner.parent is loop
    return bool(is_one_row) and is_plain and counts_by_one(loop) and not _why_not_innermost(inner)


def _overlap_chains(loop: For, nest: For, tuning: Tuning) -> None:
    """An inner loop waits on its own last result, so several of them should run at once."""
    copies = _copies(loop, _CHAINS // 2 if _is_costly(loop) else _CHAINS)
    # Decide now: once the inner loops use vectors, dependences cannot be found.
    if copies > 1 and _can_interleave(loop) and not why_divergent(loop, varying_in(loop)):
        for each in inner_loops(loop):
            _visit(each, nest, tuning, is_jammed=True)
        tuning.remark(loop, f"jammed {copies} iterations over {name_of(loop)}")
        tile([loop], [copies])
        interleave(loop, copies)
    else:
        _jam(loop, copies if _has_long_chains(loop) else 1, nest, tuning)


def _jam(loop: For, copies: int, nest: For, tuning: Tuning) -> None:
    """Then go on to the loops inside. What is left over is too little to be worth vectors."""
    is_jammed = False
    with suppress(Forbidden):
        if copies > 1:
            main, is_jammed = jam(loop, copies)[0], True
            nest, loop = main if nest is loop else nest, main
            tuning.remark(loop, f"jammed {copies} iterations over {name_of(loop)}")
    for each in inner_loops(loop):
        if (at_most(each) or copies) >= copies:
            _visit(each, nest, tuning, is_jammed)


def _has_long_chains(loop: For) -> bool:
    """Whether the copies would have a serial loop in common."""
    serial = [each for each in inner_loops(loop) if each.parent is loop and _is_serial(each)]
    return counts_by_one(loop) and any(is_affine_in(each, [loop]) for each in serial)


def _make_register_tile(rows: For, columns: For, tuning: Tuning) -> None:
    shared = len(_shared_loads(rows, columns))
    shape = tuning.tile(lane_bits(columns))
    shape = shape._replace(height=max(1, shape.height - (shared - 1)))
    height = _copies(rows, shape.height_for(rows.trip_count))
    tile([rows], [height])
    width = _vectorize_outer(columns, shape.vectors, tuning, rows)
    what = f"a register tile of {height}x{width}"
    tuning.remark(rows, f"jammed {height} iterations over {name_of(rows)}, for {what}")
    interleave(rows, height)


def _is_costly(loop: For) -> bool:
    """Whether some op takes so long that gathering operands, or summing in order, is cheap."""
    innermost = (each for each in loop.find(For) if not inner_loops(each))
    slow = math.Function | arith.DivF | scf.While
    return any(isinstance(op, slow) for each in innermost for op in each.walk())


def _is_serial(loop: For) -> bool:
    found = reductions(loop)
    return found is None or any(reduction.is_ordered for reduction in found)


def _is_long_search(loop: For) -> bool:
    is_long = (at_most(loop) or _SHORTEST_SEARCH) >= _SHORTEST_SEARCH
    return is_long and is_search(loop) and not _scattered(loop, [loop])


def _reduces_a_column(loop: For) -> bool:
    """In any order. Loading lane by lane keeps more cache misses in flight than LLVM's loop."""
    if not loop.inits or _is_serial(loop) or _is_costly(loop):
        return False
    found, varying = accesses(loop), varying_in(loop)
    is_even = all(not a.writes and a.stride(loop, varying) is not None for a in found)
    return (
        is_even and any(a.cost(loop, varying) >= FAR for a in found) and not why_not_widened(loop)
    )


def _is_chain(loop: For) -> bool:
    return _is_serial(loop) and not _is_long_search(loop)


def _scattered(loop: For, within: Sequence[For]) -> bool:
    """Whether an access in the loops `within` would need a gather or a scatter."""
    varying = varying_in(loop)
    return any(a.stride(loop, varying) not in (0, 1) for op in within for a in accesses(op))


def _why_not_innermost(loop: For) -> str | None:
    if at_most(loop) == 1:
        return "it runs once at most"
    assertions = leading_assertions(loop)
    if reason := why_dependent(loop, assertions) or why_not_widened(loop, assertions):
        return reason
    if reductions(loop) is None:
        return "each iteration needs a value from the one before"
    if _is_serial(loop) and not _is_costly(loop):
        return "its floating-point reduction must keep its order"
    if _scattered(loop, [loop]) and not _is_costly(loop):  # LLVM knows what gathers cost here.
        return "its accesses are not contiguous"
    return None


def _suits_outer(loop: For) -> bool:
    """Whether vectors serve `loop` better than they would the loops inside it."""
    inner = inner_loops(loop)
    if not inner or loop.inits or why_dependent(loop) or why_not_widened(loop):
        return False
    innermost = [each for each in loop.find(For) if not inner_loops(each)]
    if _scattered(loop, inner):
        # Moving elements one by one pays only where each step waits long for the one before.
        varying = varying_in(loop)
        is_even = all(a.stride(loop, varying) is not None for a in accesses(loop))
        return is_even and any(reductions(x) is None and _is_costly(x) for x in innermost)
    return is_tile(loop) or any(_is_serial(x) or _why_not_innermost(x) for x in innermost)


def _can_interleave(loop: For) -> bool:
    return counts_by_one(loop) and not (loop.inits or other_effect(loop) or why_dependent(loop))


def _shared_loads(rows: For, columns: For) -> list[ElementAccess]:
    """The vectors that are loaded in a loop further in, and that all rows have in common."""
    across, along = _varying_but_for(rows, columns), varying_in(columns)
    loads = [load for inner in inner_loops(columns) for load in accesses(inner)]
    return [a for a in loads if a.stride(rows, across) == 0 and a.stride(columns, along) == 1]


def _varying_but_for(rows: For, columns: For) -> set[Value]:
    """The columns of a tile stand in the same lanes in each row, even if their ends move."""
    return varying_in(rows, steady=[columns] if is_tile(columns) else [])


def _is_register_tile(rows: For, columns: For, tuning: Tuning) -> bool:
    if not (_shared_loads(rows, columns) and _can_interleave(rows)):
        return False
    if is_rectangular(rows, [columns]):
        return not why_divergent(rows, varying_in(rows))
    start, width = window(columns) or (None, 0)
    return (
        start is not None
        and rows.induction not in start.values
        and width <= tuning.tile(lane_bits(columns)).width
        and columns.parent is rows
        and is_affine_in(columns, [rows])
        and always_runs(columns)
        and [op for op in effectful_ops(rows) if op.regions] == [columns]
        and not why_divergent(columns, _varying_but_for(rows, columns))
    )


def _vectors_for(loop: For, tuning: Tuning) -> int:
    carried = max(len(inner.inits) for inner in loop.find(For))
    return 2 if _is_costly(loop) else max(1, min(_CHAINS, tuning.registers // 4 // (carried or 1)))


def _lanes(loop: For, vectors: int, tuning: Tuning) -> int:
    """Enough for `vectors` registers, but no more than a short loop can fill."""
    lanes, trips = vectors * tuning.lanes(lane_bits(loop)), at_most(loop)
    return lanes if trips is None else min(lanes, 1 << max(trips - 1, 1).bit_length())


def _copies(loop: For, wanted: int) -> int:
    most = min(wanted, at_most(loop) or wanted, _MOST_JAMMED_OPS * 2 // len(loop.walk()))
    return max(1, most)


def _in_lanes(loop: For, lanes: int) -> str:
    masks = ", under masks" if why_divergent(loop, varying_in(loop)) else ""
    assertions = ", with its assertions" if loop.find(cf.Assert) else ""
    return f"{name_of(loop)} by {lanes}{masks}{assertions}"


def _vectorize_outer(loop: For, vectors: int, tuning: Tuning, rows: For | None = None) -> int:
    lanes = _lanes(loop, vectors, tuning)
    tuning.remark(loop, f"vectorised the outer loop over {_in_lanes(loop, lanes)}")
    vectorize_outer(loop, lanes, _lanes(loop, 1, tuning), rows)
    return lanes


def _is_copy_beside_a_chain(loop: For, nest: For) -> bool:
    """LLVM makes it a `memcpy`. One masked op of 512 bits at its end would be enough to keep
    Intel's cores at a lower clock, for the scalar chain too."""
    match effectful_ops(loop):
        case [memref.Load() as load, memref.Store() as store] if store.value is load.out:
            is_dense = all(each.stride(loop, varying_in(loop)) == 1 for each in accesses(loop))
            is_plain = is_dense and not loop.inits and at_most(loop) is None
            return is_plain and any(map(_is_chain, inner_loops(nest)))
    return False


def _vectorize_innermost(loop: For, nest: For, may_stream: bool, tuning: Tuning) -> None:
    overlaps_chains = loop.inits and not _is_serial(loop) and not _is_costly(loop)
    vectors = 2 if loop.find(scf.While) else _CHAINS // 2 if overlaps_chains else 1
    lanes = _lanes(loop, vectors, tuning)
    streaming = (
        plan_streaming(loop, nest, lanes) if may_stream and not loop.find(cf.Assert) else None
    )
    if may_stream and not streaming and _is_copy_beside_a_chain(loop, nest):
        tuning.remark(loop, f"left the loop over {name_of(loop)} to LLVM: it only copies")
        return
    tuning.remark(loop, f"vectorised the loop over {_in_lanes(loop, lanes)}")
    if streaming:
        tuning.remark(loop, "streams its stores when they are many")
    if rows := sliding_rows(loop, lanes, tuning):
        tuning.remark(loop, f"shuffles neighbours out of {count(len(rows), 'row')}")
    vectorize_innermost(loop, lanes, streaming, rows)
