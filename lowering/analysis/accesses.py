"""The loads and stores of a loop, and how their addresses move as it counts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from minimlir.dialects import memref
from minimlir.dialects.scf import For
from minimlir.ir import DYNAMIC, Extent, MemRefType, Op, Value
from minimlir.ir.traits import NESTED_EFFECTS
from minimlir.ir.types import ScalarType

from .dependence import MemoryAccess
from .linear import Linear
from .nests import bounds


class ElementAccess(MemoryAccess):
    """A load or a store of one element, with its indices as linear forms."""

    op: memref.Load | memref.Store
    buffer: Value[MemRefType]
    subscripts: list[Linear]

    def __init__(self, op: memref.Load | memref.Store) -> None:
        super().__init__(op, op.memref, op.writes, ())
        self.subscripts = [Linear.of(index) for index in op.indices]

    def depends_only_on(self, loops: Sequence[For], scope: For) -> bool:
        """Whether the indices of `loops` are all that its address takes from inside `scope`."""
        indices = {loop.induction for loop in loops}
        parts = {self.buffer, *(part for each in self.subscripts for part in each.values)}
        is_linear = all(each.is_linear_in(index) for each in self.subscripts for index in indices)
        return is_linear and not any(map(scope.contains, parts - indices))

    def stride(self, loop: For, varying: set[Value]) -> Extent | None:
        """Elements moved per iteration; None if uneven. `varying` is `varying_in(loop)`."""
        layout = self.buffer.type.strided
        strides = layout.strides if layout else [DYNAMIC] * len(self.subscripts)
        total: Extent = 0
        for subscript, stride in zip(self.subscripts, strides, strict=True):
            times = subscript[loop.induction]
            if not varying.isdisjoint((subscript - Linear({loop.induction: times})).values):
                return None
            total = total + stride * times
        return None if self.buffer in varying or (total != 0 and not layout) else total


def accesses(op: Op) -> list[ElementAccess]:
    return [
        ElementAccess(inner) for inner in op.walk() if isinstance(inner, memref.Load | memref.Store)
    ]


def other_effects(op: Op) -> Iterator[Op]:
    """The ops inside `op` that may touch memory in some way that is not an `ElementAccess`."""
    for inner in op.walk():
        effects = inner.effects()
        is_plain = not effects if inner.traits & NESTED_EFFECTS else effects == ()
        if not is_plain and not isinstance(inner, memref.Load | memref.Store):
            yield inner


def other_effect(op: Op) -> Op | None:
    return next(other_effects(op), None)


def varying_in(loop: For, steady: Sequence[For] = ()) -> set[Value]:
    """The values that may differ between iterations, given that memory that is read does not.

    An inner loop's index counts as the same in each, unless its bounds vary and it is not `steady`.
    """
    varying = {*loop.body.entry.arguments}
    for op in loop.walk()[1:]:
        is_derived = not varying.isdisjoint(op.operands)
        if isinstance(op, For):
            is_steady = op in steady or varying.isdisjoint(bounds(op))
            varying.update(op.carried if is_steady else op.body.entry.arguments)
        elif op.regions:
            varying.update(v for region in op.regions for block in region for v in block.arguments)
        if is_derived or op.regions:
            varying.update(op.results)
    return varying


def lane_bits(loop: For) -> int:
    """The width of the widest scalar that the loop moves."""
    elements = (op.memref.type.element for op in loop.find(memref.Load) + loop.find(memref.Store))
    return max((max(8, x.width) for x in elements if isinstance(x, ScalarType)), default=64)
