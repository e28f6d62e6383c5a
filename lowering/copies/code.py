"""Emits index arithmetic and control flow, leaving out whatever constants decide."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from minimlir.dialects import arith, scf
from minimlir.ir import INDEX, Block, Builder, Mixed, Op, Value
from minimlir.ir.mixed import resolved

Test = bool | Value


class Index:
    """A number that is known only at run time. Arithmetic on it adds ops."""

    def __init__(self, value: Value, code: Code) -> None:
        self.value, self.code = value, code

    def __add__(self, other: Number) -> Number:
        return self if other == 0 else self.code.apply(arith.AddI, self, other)

    def __sub__(self, other: Number) -> Number:
        return self if other == 0 else self.code.apply(arith.SubI, self, other)

    def __rsub__(self, other: int) -> Number:
        return self.code.apply(arith.SubI, other, self)

    def __neg__(self) -> Number:
        return 0 - self

    def __mul__(self, other: Number) -> Number:
        return 0 if other == 0 else self if other == 1 else self.code.apply(arith.MulI, self, other)

    def __floordiv__(self, other: Number) -> Number:
        """Neither may be negative."""
        return self.code.apply(arith.DivUI, self, other)

    def __rfloordiv__(self, other: int) -> Number:
        return self.code.apply(arith.DivUI, other, self)

    def __mod__(self, power_of_two: int) -> Number:
        return self.code.apply(arith.AndI, self, power_of_two - 1)

    __radd__ = __add__
    __rmul__ = __mul__


Number = int | Index


def lowered(number: Number) -> Mixed:
    return number if isinstance(number, int) else number.value


class Code(Builder):
    """Builds before one op. Constants come first, once each."""

    def __init__(self, op: Op) -> None:
        super().__init__()
        self.move_before(op)
        self._constants = {0: self.constant(0)}
        assert self._constants[0].op
        self._preamble = Builder().move_before(self._constants[0].op)

    def lift(self, item: Mixed) -> Number:
        item = resolved(item)
        return item if isinstance(item, int) else Index(item, self)

    def value(self, number: Number) -> Value:
        if isinstance(number, Index):
            return number.value
        if number not in self._constants:
            self._constants[number] = self._preamble.constant(number)
        return self._constants[number]

    def apply(self, kind: Callable[[Value, Value], Op], a: Number, b: Number) -> Number:
        return self.lift(self.fold(kind(self.value(a), self.value(b))))

    def min(self, a: Number, b: Number) -> Number:
        return self.apply(arith.MinSI, a, b)

    def max(self, a: Number, b: Number) -> Number:
        return self.apply(arith.MaxSI, a, b)

    def _compare(self, name: str, how: Callable[[int, int], bool], a: Number, b: Number) -> Test:
        if isinstance(a, int) and isinstance(b, int):
            return how(a, b)
        return self.emit(arith.CmpI(name, self.value(a), self.value(b)))

    def equal(self, a: Number, b: Number) -> Test:
        return self._compare("eq", operator.eq, a, b)

    def at_least(self, a: Number, b: Number) -> Test:
        return self._compare("sge", operator.ge, a, b)

    def all(self, *tests: Test) -> Test:
        unknown = [test for test in tests if isinstance(test, Value)]
        if False in tests or not unknown:
            return False not in tests
        return reduce(lambda a, b: self.emit(arith.AndI(a, b)), unknown)

    def select(self, test: Test, then: Number, otherwise: Number) -> Number:
        if isinstance(test, bool) or then == otherwise:
            return then if test else otherwise
        return self.lift(self.emit(arith.Select(test, self.value(then), self.value(otherwise))))

    def choose(self, *cases: tuple[Test, Callable[[], None]]) -> None:
        """Run the first case whose test holds, if any does."""
        with self.at(self.block, self.before):
            for position, (test, build) in enumerate(cases):
                if test is True:
                    build()
                    break
                if isinstance(test, Value):
                    is_last = position == len(cases) - 1
                    op = scf.build_if(self, test, build, None if is_last else lambda: None)
                    if not is_last:
                        self.move_before(op.otherwise.entry.terminator)

    @contextmanager
    def loop(self, start: Number, end: Number, step: int = 1) -> Iterator[Number]:
        if isinstance(start, int) and isinstance(end, int) and start < end <= start + step:
            yield start
            return
        lower, upper, stride = map(self.value, (start, end, step))
        body = scf.build_for(self, lower, upper, stride, (), lambda _: None).body.entry
        with self.at(body, body.terminator):
            yield Index(body.arguments[0], self)

    @contextmanager
    def blocks(self, start: Number, end: Number, size: int) -> Iterator[Number]:
        """The starts of whole blocks that cover the range. The last may overlap the one before."""
        last = end - size
        with self.loop(start, end, size) as index:
            yield self.min(index, last)

    @contextmanager
    def parallel(self, counts: Sequence[Number]) -> Iterator[list[Number]]:
        """One loop for the whole nest, since LLVM's time grows quickly with depth."""
        if (total := reduce(operator.mul, counts)) == 1:
            yield [0] * len(counts)
            return
        loop = self.add(scf.Parallel([self.value(0)], [self.value(total)], [self.value(1)]))
        with self.at(loop.body.append(Block([INDEX]))):
            rest, indices = self.lift(loop.inductions[0]), []
            for count in counts[:0:-1]:
                outer = rest // count
                indices.append(0 if count == 1 else rest - outer * count)
                rest = outer
            yield [0 if counts[0] == 1 else rest, *indices[::-1]]
            self.add(scf.Reduce())
