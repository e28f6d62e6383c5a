"""Sizes in bytes. One too large for 64 bits sticks at the largest, which no allocator can give."""

from __future__ import annotations

from functools import reduce

from minimlir.dialects import llvm
from minimlir.ir import Layout, Op, Type, VectorType, limits
from minimlir.ir.types import ScalarType, bit_width, element_type

from .context import Lowering
from .emitter import Index, RuntimeI64

_LARGEST = 2**64 - 1
_BYTES = {1: 1, 8: 1, 16: 2, 32: 4, 64: 8}


def size_of(element: Type, c: Lowering) -> Index:
    """The bytes of a memref's element, with its padding, which in general the target decides."""
    if isinstance(element, ScalarType) and element.width in _BYTES:
        return _BYTES[element.width]
    return c.pointer_to_int(c.advance(c.emit(llvm.Zero(returns=llvm.PTR)), c.type(element), 1))


def natural_alignment(element: Type) -> int:
    """What LLVM assumes of the address of a vector, which may be more than `malloc` gives."""
    if not isinstance(element, VectorType) or not isinstance(element.element, ScalarType):
        return 1
    row = bit_width(element) * (element.static_shape or (1,))[-1]
    return 1 << ((row - 1) // 8).bit_length()


def element_alignment(element: Type) -> int:
    """What can be assumed of an element's address. A vector may start at any of its scalars."""
    scalar = element_type(element)
    return _BYTES.get(scalar.width, 1) if isinstance(scalar, ScalarType) else 1


def stated_alignment(op: Op) -> int | None:
    alignment: int | None = op.props["alignment"]
    limits.within(alignment or 1, limits.ALIGNMENT, "the alignment")
    return alignment


def saturating_add(a: Index, b: Index, c: Lowering) -> Index:
    if isinstance(a, int) and isinstance(b, int):
        return min(_unsigned(a) + _unsigned(b), _LARGEST)
    return a + b if 0 in (a, b) else RuntimeI64(c.intrinsic("uadd.sat", c.i64(a), c.i64(b)), c)


def saturating_multiply(a: Index, b: Index, c: Lowering) -> Index:
    if isinstance(a, int) and isinstance(b, int):
        return min(_unsigned(a) * _unsigned(b), _LARGEST)
    if {a, b} & {0, 1}:
        return a * b
    both = c.intrinsic("umul.with.overflow", c.i64(a), c.i64(b))
    return c.choose(c.extract(both, 1), _LARGEST, RuntimeI64(c.extract(both, 0), c))


def _unsigned(number: int) -> int:
    return number & _LARGEST


def element_count(sizes: tuple[Index, ...], c: Lowering) -> Index:
    one: Index = 1
    return reduce(lambda a, b: saturating_multiply(a, b, c), sizes, one)


def span(layout: Layout[RuntimeI64], c: Lowering) -> Index:
    """How many elements the base buffer needs, to hold the furthest that the layout reaches."""

    def positive(number: Index) -> Index:
        if isinstance(number, int):
            return max(number, 0)
        return RuntimeI64(c.intrinsic("smax", number.value, c.i64(0)), c)

    total = saturating_add(layout.offset, 1, c)
    for size, stride in zip(layout.sizes, layout.strides, strict=True):
        total = saturating_add(
            total, saturating_multiply(positive(size + -1), positive(stride), c), c
        )
    return total
