"""`--optimize-copies`: rewrites `memref.copy` as loops that suit both layouts.

`plan` orders and merges the dimensions and singles out two. Those are copied by `rows` if both
sides run the same way, and by `transposes` if they do not.
"""

from __future__ import annotations

from minimlir.dialects import memref
from minimlir.ir import MemRefType, Op, Value
from minimlir.ir.types import ScalarType, bit_width
from minimlir.lowering.analysis.origins import has_distinct_elements, may_alias
from minimlir.lowering.convert.expand_copy import is_one_run
from minimlir.lowering.optimize.target import Target, takes_target

from .layouts import stays_in_cache
from .plan import Plan
from .rows import copy_rows
from .transposes import copy_crosswise

__all__ = ["optimize_copies"]


@takes_target
def optimize_copies(root: Op, target: Target) -> None:
    """A copy whose result could depend on the order of its elements is left as it is."""
    for op in root.find(memref.Copy):
        if not all(map(_is_ordinary, op.operands)) or may_alias(op.source, op.target, op):
            continue
        is_one_move = is_one_run(op) and stays_in_cache(op.target)
        if has_distinct_elements(op.target) and not is_one_move:
            plan = Plan(op, target)
            (copy_crosswise if plan.is_crosswise else copy_rows)(plan)
            op.erase()


def _is_ordinary(value: Value) -> bool:
    """Whether it is a strided array, in the default space, of what a vector holds unpadded."""
    type = value.type
    return (
        isinstance(type, MemRefType)
        and bool(type.rank and type.strided and not type.space)
        and isinstance(type.element, ScalarType)
        and bit_width(type) in (8, 16, 32, 64)
    )
