"""`Checker`: a builder that measures arrays, and requires the layout algebra's conditions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence

from minimlir.dialects import arith, func, llvm, memref
from minimlir.ir import I64, INDEX, Layout, MemRefType, Mixed, Op, Type, Value
from minimlir.ir.interfaces import Update
from minimlir.ir.layout import Condition
from minimlir.ir.types import AnyMemRefType, ScalarType, ShapedType
from minimlir.lowering.builders.guards import Guard
from minimlir.lowering.builders.llvm_types import lower_type
from minimlir.lowering.builders.numbers import (
    Index,
    Number,
    Test,
    any_of,
    is_equal,
    lift,
    take_apart,
    value_of,
)
from minimlir.rewrite import Patterns, Rewriter

from .ops import Require

_RELATIONS: dict[str, Callable[[Index, Index], Test]] = {
    "==": is_equal,
    "<": operator.lt,
    "<=": operator.le,
}
Exemptions = tuple[tuple[Index, int], ...]
"""When to skip a check: if any pair is equal. `((size, 0),)` skips it for an empty buffer."""


class Checker(Rewriter):
    """A builder of run-time checks, and of the sizes and addresses that they test."""

    def __init__(self) -> None:
        super().__init__()
        self._starts: dict[Value, Value] = {}

    def lift(self, item: Mixed) -> Index:
        """Any integer, as an index."""
        if isinstance(item, Value) and item.type is not INDEX:
            item = self.fold(arith.IndexCast(item, returns=INDEX))
        return lift(self, item)

    def values(self, *numbers: Index) -> list[Value]:
        return [value_of(self, number) for number in numbers]

    def _ask(self, what: str, array: Value, *operands: Value) -> Index:
        dialect = "memref" if isinstance(array.type, AnyMemRefType) else "tensor"
        return self.lift(self.fold(Op.named(f"{dialect}.{what}")(array, *operands)))

    def rank(self, array: Value) -> Index:
        return array.type.rank if isinstance(array.type, ShapedType) else self._ask("rank", array)

    def size(self, array: Value, dim: Mixed) -> Index:
        if isinstance(array.type, ShapedType) and isinstance(dim, int):
            if isinstance(size := array.type.shape[dim], int):
                return size
            if isinstance(array.op, Update):  # Folding would follow a chain of them to its start.
                dest = array.op.destination_of(array)
                array = self._starts.setdefault(array, self._starts.get(dest, dest))
        return self._ask("dim", array, self.index(dim))

    def shape(self, array: Value[ShapedType]) -> Layout[Number]:
        """A layout with the sizes alone, which any ranked memref or tensor has."""
        return Layout(0, tuple(self.size(array, dim) for dim in range(array.type.rank)), ())

    def apply_all(self, rules: Patterns, op: Op) -> None:
        """Run every rule that matches the op."""
        for rule in rules[type(op)]:
            rule(op, self)

    def layout(self, buffer: Value[MemRefType]) -> Layout[Number]:
        _, layout = take_apart(self, buffer)
        return layout._replace(sizes=self.shape(buffer).sizes)

    def base_address(self, buffer: Value) -> Number:
        return Number(self.emit(memref.ExtractAlignedPointerAsIndex(buffer)), self)

    def element_size(self, element: Type) -> Index:
        """The size of an element in bytes, with its padding."""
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
        """Emit a check, unless it is known to hold. The message shows `values`."""
        if holds is not True:
            flag, *shown = self.values(holds, *values)
            buffers = [about] if about and isinstance(about.type, AnyMemRefType) else []
            self.add(self.check(flag, buffers, shown, message))

    def check(self, holds: Value, buffers: list[Value], values: list[Value], message: str) -> Op:
        return Require(holds, buffers, values, message)

    def require_all(
        self,
        conditions: Iterable[Condition[Number]],
        about: Value | None = None,
        prefix: str = "",
        unless: Exemptions = (),
    ) -> None:
        """Emit a check for each of the layout algebra's conditions."""
        for each in conditions:
            holds = _RELATIONS[each.relation](each.lhs, each.rhs)
            if holds is not True:
                exempt = [is_equal(*pair) for pair in (*each.unless, *unless)]
                self.require(any_of(holds, *exempt), prefix + each.message, each.values, about)


class GuardBuilder(Checker):
    """A `Checker` that emits guards, which need none of checked mode's runtime."""

    has_guarded = False

    def check(self, holds: Value, buffers: list[Value], values: list[Value], message: str) -> Op:
        self.has_guarded = True
        return Guard(holds, message, values)


def ops_in_functions(module: Op) -> Iterator[Op]:
    """The ops in its functions."""
    for function in module.children():
        if isinstance(function, func.Func | llvm.Func):
            yield from function.walk()[1:]
