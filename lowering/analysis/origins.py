"""What is known of the memory behind a memref value.

A caller that has seen the arrays says more through attributes on a function's arguments.
"""

from __future__ import annotations

from types import UnionType

from minimlir.dialects import func, memref
from minimlir.ir import Attribute, Extent, MemRefType, Op, Value
from minimlir.ir.attributes import DenseArrayAttr

NO_ALIAS = "llvm.noalias"
"""If the function writes to this memory at all, it reaches it through this argument alone."""
NO_SELF_OVERLAP = "minimlir.no_self_overlap"
"""Different indices give different elements."""
STRIDE_ORDER = "minimlir.stride_order"
"""An `array<i64>` of the dimensions, from the longest stride to the shortest. Only a hint."""
SAME_ELEMENTS = memref.View | memref.Cast | memref.AssumeAlignment
"""The ops whose result has only elements that their source has."""


def _function_of(value: Value) -> func.Func | None:
    """The function that `value` is an argument of, if it is one."""
    function = None if value.op else value.block.parent
    return function if isinstance(function, func.Func) and not value.block.prev else None


def _argument_attribute(value: Value, name: str) -> Attribute | None:
    function = _function_of(value)
    if function is None or not function.arg_attrs:
        return None
    return dict(function.arg_attrs[value.index].entries).get(name)


def lineage(value: Value, through: type[Op] | UnionType = memref.Alias) -> list[Value]:
    """The memref, the one that it is a view of, and so on while ops of these kinds make them."""
    chain: dict[Value, None] = {}
    while value not in chain:  # Code that cannot be reached may hold a view of itself.
        chain[value] = None
        if value.op and isinstance(value.op, through):
            value = value.op.operands[value.index]
    return [*chain]


def origin(value: Value) -> Value:
    return lineage(value)[-1]


def may_alias(a: Value, b: Value) -> bool:
    a, b = origin(a), origin(b)
    if a is b:
        return True
    if isinstance(a.op, memref.GetGlobal) and isinstance(b.op, memref.GetGlobal):
        return a.op.symbol == b.op.symbol
    if isinstance(a.op, memref.DistinctObjects) and a.op is b.op:
        return False

    def is_traced(value: Value) -> bool:
        is_made_here = isinstance(value.op, memref.Allocation | memref.GetGlobal)
        return is_made_here or bool(_function_of(value))

    def is_exclusive(value: Value) -> bool:
        return isinstance(value.op, memref.Allocation) or bool(_argument_attribute(value, NO_ALIAS))

    return not (is_traced(a) and is_traced(b) and (is_exclusive(a) or is_exclusive(b)))


def _strides_nest(type: MemRefType) -> bool:
    """Whether the type shows that each stride steps over all that the shorter ones reach."""
    if type.layout is None or type.strided is None:
        return type.layout is None
    pairs = [(stride, size) for size, stride in zip(*type.known[1:], strict=True) if size != 1]
    known = [(abs(stride), size) for stride, size in pairs if isinstance(stride, int)]
    reach: Extent = 0
    for stride, size in sorted(known, key=lambda pair: pair[0]):
        if not isinstance(reach, int) or stride <= reach:
            return False
        reach = reach + (size + -1) * stride
    return len(known) == len(pairs)


def has_distinct_elements(value: Value) -> bool:
    """Whether different indices into this memref always give different elements."""
    for each in lineage(value, SAME_ELEMENTS):
        if isinstance(each.type, MemRefType) and _strides_nest(each.type):
            return True
        view = each.producer(memref.SubView)
        if view and not all(isinstance(step, int) and step for step in view.strides):
            return False
    return _argument_attribute(each, NO_SELF_OVERLAP) is not None


def stride_order(value: Value[MemRefType]) -> list[int]:
    """The dimensions from the longest stride to the shortest, at a guess."""
    hint, natural = _argument_attribute(value, STRIDE_ORDER), [*range(value.type.rank)]
    if isinstance(hint, DenseArrayAttr) and sorted(hint.values) == natural:
        return [*map(int, hint.values)]
    return natural
