"""`--linalg-fold-unit-extent-dims`: drops the loops and dimensions of size 1, on tensors."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from minimlir.dialects import linalg, tensor
from minimlir.ir import Op, Value
from minimlir.ir.affine import Constant, Dim
from minimlir.rewrite import Patterns, Replacement, Rewriter, apply_greedily

by_reshapes, by_slices = Patterns(), Patterns()


def fold_unit_dims(root: Op, *, use_rank_reducing_slices: bool = False) -> None:
    apply_greedily(root, by_slices if use_rank_reducing_slices else by_reshapes)


@by_reshapes.on(linalg.Generic)
def drop_unit_dims(op: linalg.Generic, b: Rewriter, uses_slices: bool = False) -> Replacement:
    """Builds a generic of lower rank, on reshapes or slices of the operands."""
    counts, loops = op.trip_counts, [*map(Dim, range(len(op.iterators)))]
    zeros = {loop: Constant(0) for loop, count in counts.items() if count == 1}
    for _, _, index, size in op.axes():
        # A dimension may be longer than `d0 + d1` reaches, but must be just as long as `d0`.
        if (rest := index.replace(zeros)) in {*loops} - {index} and size != counts.get(rest):
            zeros = {loop: zero for loop, zero in zeros.items() if loop not in index.nodes()}
    kept = {loop: Dim(n) for n, loop in enumerate(loop for loop in loops if loop not in zeros)}
    units = [(n, d) for n, d, i, size in op.axes() if size == 1 and i.replace(zeros) is Constant(0)]
    if not units or not op.results:
        return None
    views, maps = [*op.operands], [each.replace(zeros | kept, len(kept), 0) for each in op.maps]
    undo: dict[int, Callable[[Value], Op]] = {}
    for n in dict(units):
        sizes, dropped = tensor.sizes_of(b, whole := views[n]), [d for m, d in units if m == n]
        left, starts = [dim for dim in range(len(sizes)) if dim not in dropped], [0] * len(sizes)
        maps[n] = maps[n].with_results(maps[n].results[dim] for dim in left)
        if uses_slices:
            views[n] = b.emit(tensor.ExtractSlice.of(whole, starts, sizes, dropping=dropped))
            undo[n] = partial(tensor.InsertSlice.of, dest=whole, offsets=starts, sizes=sizes)
        else:
            groups = tuple(
                (*range(*ends),) for ends in pairwise([0, *left[1:], len(sizes)]) if left
            )
            views[n] = b.emit(tensor.CollapseShape(whole, groups))
            undo[n] = partial(tensor.ExpandShape.of, groups=groups, sizes=sizes)
    new = b.add(op.with_operands(views))
    new.indexing_maps = tuple(maps)
    new.iterator_types = tuple(op.iterators[loop.position] for loop in kept)
    for each in [each for each in new.body.entry if isinstance(each, linalg.Index)]:
        with b.at(each.block, each):
            loop = kept.get(Dim(each.dim))
            b.commit(each, linalg.Index(loop.position) if loop else b.index(0))
    return [b.emit(undo[n](x)) if n in undo else x for n, x in enumerate(new.results, len(op.ins))]


by_slices.on(linalg.Generic)(partial(drop_unit_dims, uses_slices=True))
