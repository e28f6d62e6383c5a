"""Emits control flow, leaving out whatever constants decide."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from minimlir.dialects import scf
from minimlir.ir import INDEX, Attribute, Builder, Op, Type, Value
from minimlir.ir.layout import product
from minimlir.lowering.builders.loops import enter_loop, enter_parallel
from minimlir.lowering.builders.numbers import (
    Index,
    Number,
    Test,
    as_mixed,
    lift,
    minimum,
    value_of,
)


class Code(Builder):
    """Builds before one op. Constants come first, once each."""

    def __init__(self, op: Op) -> None:
        super().__init__()
        zero = Builder().move_before(op).constant(0)
        assert zero.op
        self._preamble = Builder().move_before(zero.op)
        self._constants: dict[tuple[float | Attribute, Type], Value] = {(0, INDEX): zero}
        self.move_before(op)

    def constant(self, value: float | Attribute, type: Type = INDEX) -> Value:
        if (value, type) not in self._constants:
            self._constants[value, type] = self._preamble.constant(value, type)
        return self._constants[value, type]

    def values(self, *numbers: Index) -> list[Value]:
        return [value_of(self, number) for number in numbers]

    def choose(self, *cases: tuple[Test, Callable[[], None]]) -> None:
        """Run the first case whose test holds, if any does."""
        with self.at(self.block, self.before):
            for position, (test, build) in enumerate(cases):
                if test is True:
                    build()
                    break
                if isinstance(test, Number):
                    is_last = position == len(cases) - 1
                    op = scf.build_if(self, test.value, build, None if is_last else lambda: None)
                    if not is_last:
                        self.move_before(op.otherwise.entry.terminator)

    @contextmanager
    def loop(self, start: Index, end: Index, step: int = 1) -> Iterator[Index]:
        if isinstance(start, int) and isinstance(end, int) and start < end <= start + step:
            yield start
            return
        with self.at(self.block, self.before):
            yield lift(self, enter_loop(self, as_mixed(start), as_mixed(end), step).induction)

    @contextmanager
    def blocks(self, start: Index, end: Index, size: int) -> Iterator[Index]:
        """The starts of whole blocks that cover the range. The last may overlap the one before."""
        last = end - size
        with self.loop(start, end, size) as index:
            yield minimum(index, last)

    @contextmanager
    def parallel(self, counts: Sequence[Index]) -> Iterator[list[Index]]:
        """One loop for the whole nest, since LLVM's time grows quickly with depth."""
        if (total := product(counts)) == 1:
            yield [0] * len(counts)
            return
        with self.at(self.block, self.before):
            rest, indices = lift(self, enter_parallel(self, [(0, as_mixed(total), 1)])[0]), []
            for count in counts[:0:-1]:
                outer = rest // count
                indices.append(0 if count == 1 else rest - outer * count)
                rest = outer
            yield [0 if counts[0] == 1 else rest, *indices[::-1]]
