"""`Checker`: a builder that runs the layout algebra on SSA values, and requires its conditions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce

from minimlir.dialects import arith, memref
from minimlir.ir import I1, INDEX, Layout, MemRefType, Mixed, Op, Value
from minimlir.ir.effects import is_dead
from minimlir.ir.layout import Condition
from minimlir.rewrite import Rewriter

from .ops import Require

_PREDICATES = {"==": "eq", "<": "slt", "<=": "sle"}


class Number:
    """An index value, as one of the layout algebra's unknowns."""

    def __init__(self, value: Value, b: Checker) -> None:
        self.value, self.b = value, b

    def __add__(self, other: Index) -> Index:
        return self.b.combine(arith.AddI, self, other)

    def __mul__(self, other: Index) -> Index:
        return self.b.combine(arith.MulI, self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def if_one(self, then: Index, otherwise: Index) -> Index:
        b = self.b
        return b.lift(b.fold(arith.Select(b.compare("eq", self, 1), *b.values(then, otherwise))))


Index = Number | int
Moot = tuple[tuple[Index, int], ...]
"""As `Condition.unless`: pairs of which any, if equal, make a check pointless."""


class Checker(Rewriter):
    def lift(self, item: Mixed) -> Index:
        if isinstance(item, int):
            return item
        if item.type is not INDEX:
            item = self.fold(arith.IndexCast(item, returns=INDEX))
        return Number(item, self) if item.as_int is None else item.as_int

    def values(self, *numbers: Index) -> list[Value]:
        return [self.constant(n) if isinstance(n, int) else n.value for n in numbers]

    def combine(self, kind: type[arith.IntBinary], lhs: Index, rhs: Index) -> Index:
        return self.lift(self.fold(kind(*self.values(lhs, rhs))))

    def compare(self, predicate: str, lhs: Index, rhs: Index) -> Value:
        return self.fold(arith.CmpI(predicate, *self.values(lhs, rhs)))

    def any_of(self, flags: Iterable[Value]) -> Value:
        return reduce(lambda x, y: self.fold(arith.OrI(x, y)), flags)

    def all_of(self, flags: Iterable[Value]) -> Value:
        return reduce(lambda x, y: self.fold(arith.AndI(y, x)), flags, self.constant(1, I1))

    def size(self, buffer: Value, dim: Mixed) -> Index:
        return self.lift(self.fold(memref.Dim(buffer, self.index(dim))))

    def shape(self, buffer: Value[MemRefType]) -> Layout[Number]:
        """A layout with the sizes alone, which any ranked memref has."""
        shape = enumerate(buffer.type.shape)
        return Layout(
            0, tuple(n if isinstance(n, int) else self.size(buffer, d) for d, n in shape), ()
        )

    def layout(self, buffer: Value[MemRefType]) -> Layout[Number]:
        layout = self.add(memref.ExtractStridedMetadata(buffer)).layout.map(self.lift)
        return layout._replace(sizes=self.shape(buffer).sizes)

    def base_address(self, buffer: Value) -> Value:
        return self.emit(memref.ExtractAlignedPointerAsIndex(buffer))

    def require(
        self, holds: Value, message: str, values: Sequence[Index] = (), about: Value | None = None
    ) -> None:
        if not holds.as_int:
            self.add(Require(holds, [about] if about else [], self.values(*values), message))

    def require_all(
        self,
        conditions: Iterable[Condition[Number]],
        about: Value | None = None,
        prefix: str = "",
        unless: Moot = (),
    ) -> None:
        for each in conditions:
            holds = self.compare(_PREDICATES[each.relation], each.lhs, each.rhs)
            if not holds.as_int:
                moot = [self.compare("eq", *pair) for pair in (*each.unless, *unless)]
                self.require(self.any_of([holds, *moot]), prefix + each.message, each.values, about)


def sweep(root: Op, keep: set[Op]) -> None:
    """Erase what was computed for checks that turned out to be needless."""
    for op in reversed(root.walk()):
        if op not in keep and not op.regions and is_dead(op):
            op.erase()
