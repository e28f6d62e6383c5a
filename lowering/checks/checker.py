"""`Checker`: a builder that measures memrefs, and requires the layout algebra's conditions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence

from minimlir.dialects import arith, llvm, memref
from minimlir.ir import I64, INDEX, Layout, MemRefType, Mixed, Type, Value
from minimlir.ir.layout import Condition
from minimlir.ir.types import ScalarType
from minimlir.lowering.build.llvm_types import lower_type
from minimlir.lowering.build.numbers import (
    Index,
    Number,
    Test,
    any_of,
    is_equal,
    lift,
    take_apart,
    value_of,
)
from minimlir.rewrite import Rewriter

from .ops import Require

_RELATIONS: dict[str, Callable[[Index, Index], Test]] = {
    "==": is_equal,
    "<": operator.lt,
    "<=": operator.le,
}
Moot = tuple[tuple[Index, int], ...]
"""When to skip a check: if any pair is equal. `((size, 0),)` skips it for an empty buffer."""


class Checker(Rewriter):
    def lift(self, item: Mixed) -> Index:
        """Any integer, as an index."""
        if isinstance(item, Value) and item.type is not INDEX:
            item = self.fold(arith.IndexCast(item, returns=INDEX))
        return lift(self, item)

    def values(self, *numbers: Index) -> list[Value]:
        return [value_of(self, number) for number in numbers]

    def size(self, buffer: Value, dim: Mixed) -> Index:
        return self.lift(self.fold(memref.Dim(buffer, self.index(dim))))

    def shape(self, buffer: Value[MemRefType]) -> Layout[Number]:
        """A layout with the sizes alone, which any ranked memref has."""
        shape = enumerate(buffer.type.shape)
        sizes = tuple(n if isinstance(n, int) else self.size(buffer, dim) for dim, n in shape)
        return Layout(0, sizes, ())

    def layout(self, buffer: Value[MemRefType]) -> Layout[Number]:
        _, layout = take_apart(self, buffer)
        return layout._replace(sizes=self.shape(buffer).sizes)

    def base_address(self, buffer: Value) -> Number:
        return Number(self.emit(memref.ExtractAlignedPointerAsIndex(buffer)), self)

    def element_size(self, element: Type) -> Index:
        """In bytes."""
        if isinstance(element, ScalarType) and element.width <= 64:
            return 1 << ((element.width - 1) // 8).bit_length()
        if not (lowered := lower_type(element)):
            return 1  # The program will be refused when it is lowered.
        null = self.emit(llvm.Zero(returns=llvm.PTR))
        second = self.emit(llvm.GetElementPtr.of(null, lowered, [1]))
        return self.lift(self.emit(llvm.PtrToInt(second, returns=I64)))

    def require(
        self, holds: Test, message: str, values: Sequence[Index] = (), about: Value | None = None
    ) -> None:
        if holds is not True:
            flag, *shown = self.values(holds, *values)
            self.add(Require(flag, [about] if about else [], shown, message))

    def require_all(
        self,
        conditions: Iterable[Condition[Number]],
        about: Value | None = None,
        prefix: str = "",
        unless: Moot = (),
    ) -> None:
        for each in conditions:
            holds = _RELATIONS[each.relation](each.lhs, each.rhs)
            if holds is not True:
                moot = [is_equal(*pair) for pair in (*each.unless, *unless)]
                self.require(any_of(holds, *moot), prefix + each.message, each.values, about)
