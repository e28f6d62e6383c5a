"""What is known of the memory behind a memref value.

A caller that has seen the arrays says more through attributes on a function's arguments.
"""

from __future__ import annotations

from minimlir.dialects import func, memref
from minimlir.ir import Attribute, Extent, MemRefType, Value
from minimlir.ir.attributes import DenseArrayAttr

NO_ALIAS = "llvm.noalias"
"""If the function writes to this memory at all, it reaches it through this argument alone."""
NO_SELF_OVERLAP = "minimlir.no_self_overlap"
"""Different indices give different elements."""
STRIDE_ORDER = "minimlir.stride_order"
"""An `array<i64>` of the dimensions, from the longest stride to the shortest. Only a hint."""


def _function_of(value: Value) -> func.Func | None:
    """The function that `value` is an argument of, if it is one."""
    function = None if value.op else value.block.parent
    return function if isinstance(function, func.Func) and not value.block.prev else None


def _argument_attribute(value: Value, name: str) -> Attribute | None:
    function = _function_of(value)
    if function is None or not function.arg_attrs:
        return None
    return dict(function.arg_attrs[value.index].entries).get(name)


def origin(value: Value) -> Value:
    """The memref that this one is a view of, as far back as can be seen."""
    while alias := value.producer(memref.Alias):
        value = alias.source
    return value


def may_alias(a: Value, b: Value) -> bool:
    a, b = origin(a), origin(b)
    if a is b:
        return True
    if isinstance(a.op, memref.GetGlobal) and isinstance(b.op, memref.GetGlobal):
        return a.op.symbol == b.op.symbol
    if isinstance(a.op, memref.DistinctObjects) and a.op is b.op:
        return False

    def is_traced(value: Value) -> bool:
        return bool(_function_of(value)) or isinstance(
            value.op, memref.Allocation | memref.GetGlobal
        )

    def is_exclusive(value: Value) -> bool:
        return isinstance(value.op, memref.Allocation) or bool(_argument_attribute(value, NO_ALIAS))

    return not (is_traced(a) and is_traced(b) and (is_exclusive(a) or is_exclusive(b)))


def _strides_nest(type: MemRefType) -> bool:
    """Whether the type shows that each stride steps over all that the shorter ones reach."""
    if type.layout is None or type.strided is None:
        return type.layout is None
    pairs = [(stride, size) for size, stride in zip(*type.known[1:], strict=True) if size != 1]
    known = sorted(
        (abs(stride), n) for n, (stride, _) in enumerate(pairs) if isinstance(stride, int)
    )
    reach: Extent = 0
    for stride, n in known:
        if not isinstance(reach, int) or stride <= reach:
            return False
        reach = reach + (pairs[n][1] + -1) * stride
    return len(known) == len(pairs)


def has_distinct_elements(value: Value) -> bool:
    """Whether different indices into this memref always give different elements."""
    while not (isinstance(value.type, MemRefType) and _strides_nest(value.type)):
        op = value.op
        if isinstance(op, memref.SubView) and not all(isinstance(s, int) and s for s in op.strides):
            return False
        if not isinstance(op, memref.View | memref.Cast | memref.AssumeAlignment):
            return _argument_attribute(value, NO_SELF_OVERLAP) is not None
        value = op.source
    return True


def stride_order(value: Value[MemRefType]) -> list[int]:
    """The dimensions from the longest stride to the shortest, at a guess."""
    hint, natural = _argument_attribute(value, STRIDE_ORDER), [*range(value.type.rank)]
    is_usable = isinstance(hint, DenseArrayAttr) and sorted(hint.values) == natural
    return list(hint.values) if isinstance(hint, DenseArrayAttr) and is_usable else natural
