"""The ops that vectorize, and the sets of patterns on vectors."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from minimlir.dialects import tensor, vector
from minimlir.dialects.transform import structured
from minimlir.dialects.transform.base import scalable_in
from minimlir.dialects.vector.shapes import Axis
from minimlir.ir import Op
from minimlir.ir.interfaces import Carrier
from minimlir.lowering.convert.vector import patterns
from minimlir.lowering.convert.vector.patterns import lowering_of
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.lowering.structured import decompose
from minimlir.lowering.structured.vectorize import VECTORIZABLE, vectorize
from minimlir.lowering.views.fold_aliases import subsets
from minimlir.rewrite import Patterns, Rewriter, apply_greedily
from minimlir.rewrite.regions import erase_built_in_vain

from ..interpreter import Declined, Interpreter, for_each_target, pattern_sets


def _contractions(extensions: bool) -> Patterns:
    rules = Patterns()
    rules.on(vector.MultiReduction)(partial(patterns.as_contraction, extensions=extensions))
    return rules


pattern_sets(
    {
        "vector.reduction_to_contract": _contractions(extensions=False),
        "vector.transfer_permutation_patterns": patterns.permutations,
        "vector.cast_away_vector_leading_one_dim": patterns.leading_ones,
        "vector.lower_masked_transfers": patterns.masks,
        "vector.lower_contraction": lowering_of(vector.Contract),
        "vector.lower_outerproduct": lowering_of(vector.OuterProduct),
        "vector.lower_multi_reduction": lowering_of(vector.MultiReduction),
        "vector.lower_transpose": lowering_of(vector.Transpose),
        "vector.lower_shape_cast": lowering_of(vector.ShapeCast),
        "vector.lower_transfer": lambda step: lowering_of(vector.Transfer, step.max_transfer_rank),
        "vector.transfer_to_scf": lowering_of(vector.Transfer),
    }
)


@for_each_target(structured.Vectorize)
def vectorize_op(op: structured.Vectorize, target: Op, run: Interpreter) -> None:
    sizes = []
    for n, size in enumerate(run.sizes(op, op.static_vector_sizes, op.vector_sizes)):
        if not isinstance(size, int):
            raise Declined(op, "needs constant vector sizes")
        sizes.append(Axis(size, n in scalable_in(op)))
    built = vectorize(target, sizes, op.assume_dynamic_dims_match_vec_sizes)
    for each in built if op.create_named_contraction else ():
        Rewriter().apply(each, _contractions(extensions=True))
    erase_built_in_vain(built)


@for_each_target(structured.VectorizeChildren)
def vectorize_children(op: structured.VectorizeChildren, target: Op, run: Interpreter) -> list[Op]:
    if op.vectorize_padding:
        Rewriter().apply_once(target, decompose.pads)
    for each in target.walk_inside_out():
        # A loop updates its tile in place, so to put that back costs nothing.
        is_free = isinstance(each, tensor.InsertSlice) and isinstance(each.source.op, Carrier)
        is_left = is_free or each is target or isinstance(each, tensor.Pad)
        if isinstance(each, VECTORIZABLE) and not is_left:
            with suppress(Forbidden):
                vectorize(each)
    rules = subsets
    if not op.disable_multi_reduction_to_contract_patterns:
        rules += _contractions(op.fold_type_extensions_into_contract)
    if not op.disable_transfer_permutation_map_lowering_patterns:
        rules += patterns.permutations
    apply_greedily(target, rules)
    return [target]
