"""Numbers whose arithmetic adds arith ops, for the layout algebra and all other index arithmetic.

What is known now is a plain int or bool, so one formula serves for constants and values alike.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NoReturn

from minimlir.dialects import arith
from minimlir.dialects.memref.metadata import ExtractStridedMetadata, ReinterpretCast
from minimlir.ir import I1, INDEX, Builder, Layout, MemRefType, Mixed, Op, Type, Value

Operator = Callable[[Value, Value], Op]


class Number:
    """A signed integer that is known only at run time. Its ops go wherever `b` then stands."""

    def __init__(self, value: Value, b: Builder) -> None:
        self.value, self.b = value, b

    def _fold(self, operator: Operator, x: Index, y: Index) -> Value:
        b, type = self.b, self.value.type
        return b.fold(operator(value_of(b, x, type), value_of(b, y, type)))

    def apply(self, operator: Operator, x: Index, y: Index) -> Index:
        """On operands of this number's type."""
        return lift(self.b, self._fold(operator, x, y))

    def compare(self, predicate: str, other: Index) -> Test:
        return as_test(self.b, self._fold(lambda x, y: arith.CmpI(predicate, x, y), self, other))

    def __add__(self, other: Index) -> Index:
        return self if other == 0 else self.apply(arith.AddI, self, other)

    def __sub__(self, other: Index) -> Index:
        return self if other == 0 else self.apply(arith.SubI, self, other)

    def __rsub__(self, other: int) -> Index:
        return self.apply(arith.SubI, other, self)

    def __neg__(self) -> Index:
        return 0 - self

    def __mul__(self, other: Index) -> Index:
        if other == 0:
            return 0
        return self if other == 1 else self.apply(arith.MulI, self, other)

    def __floordiv__(self, other: Index) -> Index:
        """Neither may be negative."""
        return self.apply(arith.DivUI, self, other)

    def __rfloordiv__(self, other: int) -> Index:
        return self.apply(arith.DivUI, other, self)

    def __and__(self, mask: int) -> Index:
        return self.apply(arith.AndI, self, mask)

    def __mod__(self, power_of_two: int) -> Index:
        return self & (power_of_two - 1)

    __radd__ = __add__
    __rmul__ = __mul__

    def __lt__(self, other: Index) -> Test:
        return self.compare("slt", other)

    def __le__(self, other: Index) -> Test:
        return self.compare("sle", other)

    def __gt__(self, other: Index) -> Test:
        return self.compare("sgt", other)

    def __ge__(self, other: Index) -> Test:
        return self.compare("sge", other)

    def __bool__(self) -> NoReturn:
        raise TypeError("only the running program knows whether this holds")

    def if_one(self, then: Index, otherwise: Index) -> Index:
        return select(is_equal(self, 1), then, otherwise)


Index = Number | int
Test = Number | bool


def lift(b: Builder, item: Mixed) -> Index:
    if isinstance(item, int):
        return item
    known = item.as_int
    return Number(item, b) if known is None else known


def as_test(b: Builder, flag: Value) -> Test:
    number = lift(b, flag)
    return number if isinstance(number, Number) else bool(number)


def as_mixed(number: Index) -> Mixed:
    return number if isinstance(number, int) else number.value


def value_of(b: Builder, number: Index, type: Type = INDEX) -> Value:
    """An int becomes a constant of `type`, and a bool one of i1."""
    if isinstance(number, Number):
        return number.value
    return b.constant(number, I1 if isinstance(number, bool) else type)


def _combine(operator: Operator, compute: Callable[[int, int], int], x: Index, y: Index) -> Index:
    if isinstance(x, Number):
        return x.apply(operator, x, y)
    return y.apply(operator, x, y) if isinstance(y, Number) else compute(x, y)


def minimum(x: Index, y: Index) -> Index:
    return _combine(arith.MinSI, min, x, y)


def maximum(x: Index, y: Index) -> Index:
    return _combine(arith.MaxSI, max, x, y)


def ceil_divide(x: Index, y: Index) -> Index:
    """Both are read as unsigned."""
    return _combine(arith.CeilDivUI, lambda x, y: -(-x // y), x, y)


def is_equal(x: Index, y: Index) -> Test:
    """`==` tells only whether two numbers are known to be equal."""
    if isinstance(x, Number):
        return x.compare("eq", y)
    return y.compare("eq", x) if isinstance(y, Number) else x == y


def _join(operator: Operator, tests: Sequence[Test], neutral: bool) -> Test:
    unknown = [test for test in tests if isinstance(test, Number)]
    if (not neutral) in tests:
        return not neutral
    if not unknown:
        return neutral
    b, flags = unknown[0].b, [test.value for test in unknown]
    return as_test(b, reduce(lambda x, y: b.fold(operator(x, y)), flags))


def all_of(*tests: Test) -> Test:
    return _join(arith.AndI, tests, neutral=True)


def any_of(*tests: Test) -> Test:
    return _join(arith.OrI, tests, neutral=False)


def select(test: Test, then: Index, otherwise: Index) -> Index:
    if isinstance(test, bool):
        return then if test else otherwise
    if then == otherwise:
        return then
    b = test.b
    return lift(b, b.fold(arith.Select(test.value, value_of(b, then), value_of(b, otherwise))))


def take_apart(b: Builder, buffer: Value[MemRefType]) -> tuple[Value, Layout[Number]]:
    """A strided memref's base buffer and layout."""
    metadata = b.add(ExtractStridedMetadata(buffer))
    return metadata.base, metadata.layout.map(lambda item: lift(b, item))


def put_together(b: Builder, base: Value, layout: Layout[Number]) -> Value:
    return ReinterpretCast.emit(b, base, layout.map(as_mixed))


def reach(
    layout: Layout[Number], first: Sequence[Index] = (), last: Sequence[Index] = ()
) -> tuple[Index, Index]:
    """The lowest and highest position of all elements, or of those from `first` to `last`."""
    first, last = first or [0] * len(layout.sizes), last or [size - 1 for size in layout.sizes]
    low = high = layout.offset
    for start, stop, stride in zip(first, last, layout.strides, strict=True):
        ends = start * stride, stop * stride
        low, high = low + minimum(*ends), high + maximum(*ends)
    return low, high
