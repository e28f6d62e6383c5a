"""The passes that reduce vector ops to the primitive ones, which `to_llvm/vectors*.py` lower."""

from __future__ import annotations

from collections.abc import Callable

from minimlir.dialects import vector
from minimlir.dialects.vector.shapes import shape_of
from minimlir.ir import Invalid, Op
from minimlir.ir.types import TensorType
from minimlir.lowering.builders.llvm_types import lower_type, why_not_lowered
from minimlir.rewrite import Patterns
from minimlir.rewrite.regions import erase_built_in_vain

from . import memory, movement, printing, reductions, transfers
from .rows import Rows, require_unrollable


def convert_vector_to_scf(root: Op, *, target_rank: int = 1, lower_tensors: bool = False) -> None:
    """Reduce transfers and prints. A transfer is always unrolled.

    One on a tensor stays, or is refused with `lower_tensors`. A scalable one is refused.
    """

    def is_wanted(op: Op) -> bool:
        values = op.operands + op.results
        if not lower_tensors and any(isinstance(value.type, TensorType) for value in values):
            return False
        is_transfer = op.name.startswith("vector.transfer_")
        if is_transfer and target_rank > 1 and all(len(shape_of(v)) <= target_rank for v in values):
            return False
        return _is_to_reduce(op)

    _apply(root, transfers.rules + printing.rules, is_wanted)


def reduce_vectors(root: Op, *, reassociate_fp_reductions: bool = False) -> None:
    _apply(
        root, memory.rules + movement.rules + printing.rules + reductions.rules + transfers.rules
    )
    for op in root.find(vector.Reduction) if reassociate_fp_reductions else ():
        op.fastmath |= {"reassoc"}


def _apply(root: Op, patterns: Patterns, where: Callable[[Op], bool] | None = None) -> None:
    """One walk is enough, since a rule builds only primitive ops."""
    b = Rows()
    b.apply_once(root, patterns, where or _is_to_reduce)
    erase_built_in_vain(b.built)  # Such as a vector whose users all took its rows.


def _is_to_reduce(op: Op) -> bool:
    """An op inside a `vector.mask` is left to the mask's rule."""
    if not op.name.startswith("vector."):
        return False
    _require_supported(op)
    return not isinstance(op.parent, vector.Mask)


def _require_supported(op: Op) -> None:
    if isinstance(op, vector.VScale):
        raise Invalid("cannot be lowered: scalable vectors are unsupported")
    for value in op.operands + op.results:
        if not lower_type(value.type):
            raise Invalid(f"cannot be lowered: {why_not_lowered(value.type)}")
        require_unrollable(max(shape_of(value), default=1))  # A mask or a shuffle lists each lane.
