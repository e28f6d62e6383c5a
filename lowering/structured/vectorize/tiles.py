"""The tile of an iteration space that one vector covers, with its masks and transfers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from minimlir.dialects import arith, scf, vector
from minimlir.dialects.vector.shapes import Axis, lane_type, vector_of
from minimlir.ir import I1, AffineMap, Builder, Mixed, Op, Value
from minimlir.lowering.analysis.domains import bound_forms, context
from minimlir.lowering.builders.numbers import Index, lift, value_of
from minimlir.lowering.loops.transforms.legality import Forbidden

Loops = Sequence[int]
"""The loop along each dimension of a vector. A scalar has none."""


def require(condition: object, op: Op, reason: str) -> None:
    if not condition:
        raise Forbidden(op, "vectorize", reason)


def transposed(b: Builder, value: Value, old: Loops, new: Loops) -> Value:
    order = tuple(map(old.index, new))
    return value if [*old] == [*new] else b.emit(vector.Transpose(value, order))


def spread(b: Builder, value: Value, old: Loops, new: Loops, axes: Sequence[Axis]) -> Value:
    """Broadcasts and transposes a value along the loops `old` to a vector along the loops `new`."""
    order = [*(loop for loop in new if loop not in old), *old]
    type = vector_of((axes[loop] for loop in order), lane_type(value.type))
    wide = value if value.type is type else b.emit(vector.Broadcast(value, returns=type))
    return transposed(b, wide, order, new)


class Tile(NamedTuple):
    b: Builder
    axes: Sequence[Axis]
    starts: list[Index]
    counts: dict[int, Index]
    """How many iterations are left of each loop that may not fill its lanes."""

    def lanes(self, loop: int) -> Index:
        size, is_scalable = self.axes[loop]
        return lift(self.b, self.b.emit(vector.VScale())) * size if is_scalable else size

    def mask(self, loops: Loops) -> Value | None:
        """Builds the mask of a vector along these loops, unless every lane is in use."""
        if self.counts.keys().isdisjoint(loops):
            return None
        counts = [value_of(self.b, self.counts.get(loop, self.lanes(loop))) for loop in loops]
        type = vector_of((self.axes[loop] for loop in loops), I1)
        return self.b.emit(vector.CreateMask(counts, returns=type))

    def transfer(
        self, base: Value, value: Value | None = None, fill: Value | None = None, place: Any = None
    ) -> Value:
        """Writes `value` and gives the updated array, or else reads a vector.

        `place` has the first indices, and the loop along each dimension that the vector spans.
        With `fill`, the tile has no mask, and may reach past the end of `base`.
        """
        b, type = self.b, base.type
        starts, loops = place or (self.starts, {dim: dim for dim in range(type.rank)})
        at, along = [value_of(b, n) for n in starts], [*loops.values()]
        mask = None if fill else self.mask(along)
        fields: Any = {"in_bounds": (not fill,) * len(loops)}
        fields["permutation_map"] = AffineMap.selecting(type.rank, loops)
        if value:
            write = b.add(vector.TransferWrite(value, base, at, mask, **fields))
            return write.result if write.results else base
        fields["returns"] = vector_of((self.axes[loop] for loop in along), type.element)
        fill = fill or b.constant(0, type.element)
        return b.emit(vector.TransferRead(base, at, fill, mask, **fields))


class Nest(NamedTuple):
    """An op as loops. `body(tile, *dests)` builds a tile, and gives the updated tensors."""

    extents: Sequence[Mixed]
    dests: Sequence[Value]
    body: Callable[..., list[Value]]

    def build(self, op: Op, tile: Tile, masked: Loops) -> list[Value]:
        """Builds one tile. Where an extent is not known to fit its lanes, a loop repeats that
        while iterations are left, so that too small a vector never drops any."""
        if not masked:
            return self.body(tile, *self.dests)
        b, (loop, *others) = tile.b, masked
        end, inits = b.index(self.extents[loop]), [b.index(0), *self.dests]

        def step(start: Value, *dests: Value) -> list[Value]:
            tile.starts[loop], tile.counts[loop] = lift(b, start), lift(b, end) - lift(b, start)
            updated = self._replace(dests=dests).build(op, tile, others)
            return [value_of(b, tile.starts[loop] + tile.lanes(loop)), *updated]

        if any(context(op).implies(-n + tile.axes[loop].size) for n in bound_forms(end, False)):
            return step(*inits)[1:]
        loop_op = scf.build_while(b, inits, lambda i, *_: b.emit(arith.CmpI("slt", i, end)), step)
        return loop_op.results[1:]
