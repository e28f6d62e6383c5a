"""Upstream's passes that tile and fuse `scf.parallel`."""

from __future__ import annotations

from minimlir.dialects import arith, scf
from minimlir.ir import Op
from minimlir.ir.effects import has_no_effects
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.builders.loops import enter_parallel
from minimlir.lowering.builders.numbers import all_of, lift, minimum, value_of
from minimlir.lowering.loops.canonical.versioning import with_arguments_apart
from minimlir.lowering.loops.transforms.legality import (
    Forbidden,
    or_remark,
    positive_integers,
    require_order_kept,
)
from minimlir.rewrite import Rewriter


def tile_parallel(
    root: Op, *, parallel_loop_tile_sizes: str = "", no_min_max_bounds: bool = False
) -> None:
    """Tiles each innermost `scf.parallel`. A dimension with no size has tiles of 1."""
    sizes = positive_integers("parallel-loop-tile-sizes", parallel_loop_tile_sizes)
    for op in [op for op in root.find(scf.Parallel) if op.find(scf.Parallel) == [op]]:
        with or_remark():
            if op.results:
                raise Forbidden(op, "tile", "it has reductions")
            b, padded = Rewriter().move_before(op), sizes + [1] * len(op.step)
            spans = [
                value_of(b, lift(b, step) * n) for step, n in zip(op.step, padded, strict=False)
            ]
            starts = enter_parallel(b, [*zip(op.lower, op.upper, spans, strict=True)])
            left = [lift(b, end) - lift(b, x) for end, x in zip(op.upper, starts, strict=True)]
            if not no_min_max_bounds:
                spans = [
                    value_of(b, minimum(x, lift(b, n))) for x, n in zip(left, spans, strict=True)
                ]
            offsets = enter_parallel(b, [(0, *x) for x in zip(spans, op.step, strict=True)])
            if no_min_max_bounds:
                inside = all_of(*(lift(b, x) < n for x, n in zip(offsets, left, strict=True)))
                b.move_before(scf.build_if(b, value_of(b, inside), list).then.entry.terminator)
            b.inline(
                op.body.entry, [b.emit(arith.AddI(*x)) for x in zip(starts, offsets, strict=True)]
            )
            op.erase()


def fuse_parallel(root: Op) -> None:
    """Fuses neighbours with equal ranges, where each iteration meets only its counterpart."""

    def transform(scope: Op) -> None:
        for second in scope.find(scf.Parallel):
            first = second.prev
            while first and not isinstance(first, scf.Parallel) and has_no_effects(first):
                first = first.prev
            if isinstance(first, scf.Parallel) and _bounds(first) == _bounds(second):
                with or_remark():
                    _fuse(first, second)

    with_arguments_apart(root, transform)


def _bounds(op: scf.Parallel) -> list[Linear]:
    return [*map(Linear.of, (*op.lower, *op.upper, *op.step))]


def _fuse(first: scf.Parallel, second: scf.Parallel) -> None:
    if first.results:
        raise Forbidden(first, "fuse", "it has reductions")
    for sign in 1, -1:  # The fused loop may run in either direction.
        indices: dict[Op, list[Linear]] = {
            op: [Linear.of(i) * sign for i in op.inductions] for op in (first, second)
        }
        require_order_kept([first, second], "fuse", lambda x, old: indices[x.path[0]] + old)  # noqa: B023
    body = second.body.entry
    Rewriter().move_to(body, body.first).inline(first.body.entry, body.arguments)
    first.erase()
