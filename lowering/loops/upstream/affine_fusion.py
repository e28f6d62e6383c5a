"""`--affine-loop-fusion`: each nest joins the earlier ones that it shares a buffer with.

No iteration is ever computed twice, so every `compute-tolerance` is met.
"""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from minimlir.dialects import affine, memref
from minimlir.ir import I64, IntegerAttr, MemRefType, Op, Value
from minimlir.ir.types import estimated_bits
from minimlir.lowering.analysis.dependence import Dependences, MemoryAccess
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import MAX_OPS, outermost
from minimlir.lowering.loops.canonical.versioning import with_arguments_apart
from minimlir.lowering.loops.transforms.fusion import fuse
from minimlir.lowering.loops.transforms.legality import Forbidden, or_remark, require_at_least
from minimlir.lowering.loops.transforms.reorder import perfect_nest, permute
from minimlir.lowering.loops.transforms.temporaries import keep_in_register, shrink
from minimlir.rewrite.passes import require_choice

_MOST_BETWEEN, _MOST_LAG = 100, 4
_MOST_NESTS = 16
"""A nest is compared with all that it joins, so only so many become one."""


def fuse_loops(
    root: Op,
    *,
    mode: str = "greedy",
    maximal: bool = False,
    compute_tolerance: float = 0.3,
    fast_mem_space: int = 0,
    local_buf_threshold: int = 0,
) -> None:
    require_choice("mode", mode, "greedy producer sibling")
    require_at_least(0, compute_tolerance=compute_tolerance, fast_mem_space=fast_mem_space)
    require_at_least(0, local_buf_threshold=local_buf_threshold)
    lag, fast = _MOST_LAG if maximal else 0, (fast_mem_space, local_buf_threshold * 1024)
    with_arguments_apart(root, lambda scope: _fuse_nests(scope, mode, lag, *fast))


def _fuse_nests(root: Op, mode: str, most_lag: int, fast_space: int, fast_bytes: int) -> None:
    nests = outermost(root, affine.For)
    small = {loop for nest in nests for loop in nest.find(affine.For)}
    pending, buffers = [*dict.fromkeys(nest.block for nest in nests)], dict[Value | None, None]()
    joined = Counter[Op]()
    for block in pending:  # Outer ones come first, so the fused bodies are seen whole.
        for loop in [op for op in block if op in small and isinstance(op, affine.For)]:
            while fused := _join_earlier(loop, mode, most_lag, joined):
                loop = fused
                buffers |= dict.fromkeys(access.buffer for access in Dependences(loop).accesses)
        holders = [op for op in block if op in small or isinstance(op, affine.If)]
        pending += (inner for op in holders for region in op.regions for inner in region)
    for buffer in buffers:
        if buffer and (allocation := buffer.producer(memref.Allocation)):
            _minimise(allocation, fast_space, fast_bytes)


def _join_earlier(
    second: affine.For, mode: str, most_lag: int, joined: Counter[Op]
) -> affine.For | None:
    """Fuse it with the nearest loop that it may be fused with.

    `joined` counts the nests that each loop has taken in.
    """
    first, refusals = second.prev, []
    reads = {t.buffer: t for t in Dependences(second).accesses if not t.writes}
    room, passed = MAX_OPS - len(second.walk()), list[Op]()
    for _ in range(_MOST_BETWEEN):
        if not first or (room := room - len(first.walk())) < 0:
            break
        if isinstance(first, affine.For):
            shared = [access for access in Dependences(first).accesses if access.buffer in reads]
            write = next((access for access in shared if access.writes), None)
            passed += [] if first.results else [first]  # One with results may move up as well.
            if shared and mode != ("sibling" if write else "producer"):
                if (count := joined[first] + joined[second] + 1) >= _MOST_NESTS:
                    break
                try:
                    if write:
                        fused = _fuse_producer(first, second, write, reads[write.buffer], most_lag)
                    else:
                        fused = fuse(first, second)
                except Forbidden as refusal:
                    refusals.append(refusal)
                else:
                    joined[fused] = count
                    return fused
                if any(_must_precede(each, second) for each in passed):
                    break  # To join an earlier loop, it would have to overtake these.
                passed.clear()
        first = first.prev
    if refusals:
        with or_remark():
            raise refusals[0]
    return None


def _must_precede(first: Op, second: Op) -> bool:
    """Whether a dependence keeps two ops of one block in their order."""
    swapped = {first: [Linear.of(1)], second: [Linear.of(0)]}
    return bool(Dependences(first, second).broken_by(lambda access, _: swapped[access.path[0]]))


def _fuse_producer(
    first: affine.For, second: affine.For, write: MemoryAccess, read: MemoryAccess, most_lag: int
) -> affine.For:
    """If need be, the consumer lags, or the producer takes on its order."""
    for lag in range(most_lag + 1):
        with suppress(Forbidden):
            return fuse(first, second, lag * first.step)
    depths = {Linear.of(loop.induction): n for n, loop in enumerate(perfect_nest(second))}
    read_as = dict(zip(write.subscripts or (), read.subscripts or (), strict=False))
    loops = perfect_nest(first)
    wanted = {loop: read_as.get(Linear.of(loop.induction), Linear.of(0)) for loop in loops}
    order = sorted(loops, key=lambda loop: depths.get(wanted[loop], len(depths)))
    if order != loops:
        with suppress(Forbidden):
            permute(loops, order, guard=False)  # The consumer's loops have this order already.
            with suppress(Forbidden):
                return fuse(order[0], second)
            permute(order, loops, guard=False)
    return fuse(first, second)


def _minimise(allocation: memref.Allocation, fast_space: int, fast_bytes: int) -> None:
    last = allocation
    while smaller := shrink(last):
        last = smaller
    if keep_in_register(last) or last is allocation or not fast_space:
        return
    type = last.out.type
    if type.is_static and type.size * estimated_bits(type) <= fast_bytes * 8:
        last.out.type = MemRefType(type.shape, type.element, space=IntegerAttr(fast_space, I64))
