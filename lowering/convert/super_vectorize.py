"""`--affine-super-vectorize`. It only chooses loops: `transforms.vectorize` rewrites them."""

from __future__ import annotations

from minimlir.dialects import affine, scf
from minimlir.ir import Op
from minimlir.lowering.analysis.dependence import Dependences
from minimlir.lowering.loops.canonical.versioning import with_arguments_apart
from minimlir.lowering.loops.transforms.legality import on_a_copy, or_remark, positive_integers
from minimlir.lowering.loops.transforms.mapping import vectorize
from minimlir.rewrite.passes import PipelineError

from .lower_affine import lower_affine


def super_vectorize(
    root: Op,
    *,
    virtual_vector_size: str = "",
    test_fastest_varying: str = "",
    vectorize_reductions: bool = False,
) -> None:
    """Vectorises each loop along a dimension of its buffers, by the last of the sizes."""
    sizes = positive_integers("virtual-vector-size", virtual_vector_size)
    *_, dim = ["0", *test_fastest_varying.replace(",", " ").split()]
    if not dim.isdecimal() or (not sizes and root.find(affine.For)):
        raise PipelineError("needs a 'virtual-vector-size', and dimensions that count from 0")

    def transform(scope: Op) -> None:
        for loop in reversed(scope.find(affine.For)):
            places = [x.subscripts or () for x in Dependences(loop).accesses]
            is_along = any(loop.induction in x[~int(dim)].values for x in places if x[int(dim) :])
            if is_along and (vectorize_reductions or not loop.results):
                with or_remark(), on_a_copy(loop) as copy:
                    body = copy.body.entry
                    lower_affine(copy)
                    assert isinstance(body.parent, scf.For)
                    vectorize(body.parent, 1 << sizes[-1].bit_length() - 1)

    with_arguments_apart(root, transform)
