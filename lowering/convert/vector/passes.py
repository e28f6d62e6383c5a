"""The passes that reduce vector ops to the primitive ones, which `to_llvm/vectors*.py` lower."""

from __future__ import annotations

from collections.abc import Callable

from minimlir.dialects import scf, vector
from minimlir.dialects.vector.shapes import shape_of
from minimlir.ir import I1, Invalid, Op
from minimlir.ir.types import TensorType
from minimlir.lowering.builders.llvm_types import lower_type, why_not_lowered
from minimlir.lowering.builders.numbers import all_of, lift, value_of
from minimlir.lowering.builders.versions import is_testable, version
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
    for loop in root.find(scf.For):
        _version_for_full_masks(loop)
    rules = memory.rules + movement.rules + printing.rules + reductions.rules + transfers.rules
    _apply(root, rules)
    for op in root.find(vector.Reduction) if reassociate_fp_reductions else ():
        op.fastmath |= {"reassoc"}


def _version_for_full_masks(loop: scf.For) -> None:
    """Gives an innermost loop a version without masks, for the tiles that fill their vectors."""
    b, ops = Rows().move_before(loop), loop.body.entry.body
    used = (op.mask for op in ops if isinstance(op, vector.Transfer | vector.Mask))
    made = dict.fromkeys(mask.producer(vector.CreateMask) for mask in used if mask)
    masks = [m for m in made if m and all(n.constant or is_testable(n, loop) for n in m.sizes)]
    if masks and len(loop.find(scf.For)) == 1:
        pairs = (pair for m in masks for pair in zip(m.sizes, shape_of(m.out), strict=False))
        version(loop, value_of(b, all_of(*(lift(b, n) >= lanes for n, lanes in pairs)), I1))
        for mask in masks:
            b.substitute(ops, mask.out, b.move_before(loop).constant(1, mask.out.type))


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
