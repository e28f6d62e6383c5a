"""Points an access at the same elements of another memref, whichever dialect's op makes it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from minimlir.dialects import affine, vector
from minimlir.dialects.affine.compose import composed, composed_apply
from minimlir.dialects.vector.memory import has_contiguous_rows
from minimlir.ir import AffineMap, Builder, MemRefType, Op, Value, VectorType
from minimlir.ir.interfaces import Access
from minimlir.ir.registry import is_built_in

Tracks = Mapping[int, int]
"""For a dimension of one buffer, the dimension of another in which a step of 1 is the same move.

For the view `m[3, :, ::2]` and its source it is `{0: 1}`.
"""


def at(indices: Sequence[Value]) -> affine.Applied:
    return affine.Applied(AffineMap.identity(len(indices)), list(indices))


def _evaluate(b: Builder, place: affine.Applied) -> list[Value]:
    if place.map.is_identity:
        return place.dims
    map, operands = place
    return [b.index(composed_apply(b, expr, operands, map.dims)) for expr in map.results]


class Movable:
    """An op on the one element of `buffer` at `place`. Subclasses reach further from there."""

    def __init__(self, op: Access) -> None:
        self.op = op
        self.buffer: Value[MemRefType] = op.buffer

    @staticmethod
    def of(op: Op, on: type = MemRefType) -> Movable | None:
        """None also for an access that no pass here moves, such as a gather."""
        is_ours = isinstance(op, Access) and is_built_in(type(op))
        if not is_ours or isinstance(op, vector.Gather | vector.Scatter):
            return None
        if isinstance(op, vector.Transfer):
            # A `vector.mask` has no room for the arithmetic, and a mask of its own to keep valid.
            is_masked = isinstance(op.parent, vector.Mask)
            return _Transfer(op) if isinstance(op.base.type, on) and not is_masked else None
        if isinstance(op, vector.Access):
            return _Rows(op, op.vector_type)
        if isinstance(op, affine.VectorLoad):
            return _Rows(op, op.out.type)
        assert isinstance(op, Access)
        return _Rows(op, op.value.type) if isinstance(op, affine.VectorStore) else Movable(op)

    @property
    def is_scalar(self) -> bool:
        return type(self) is Movable

    @property
    def starts_inside(self) -> bool:
        """Whether the program is undefined unless `place` is in bounds."""
        return self.op.is_one_element

    @property
    def is_affine(self) -> bool:
        """If so, a new place may be computed from affine dimensions and symbols only."""
        return isinstance(self.op, affine.Access)

    @property
    def place(self) -> affine.Applied:
        return affine.Applied(*self.op.place)

    def indices(self, b: Builder) -> list[Value]:
        return _evaluate(b, self.place)

    def can_move(self, target: MemRefType, tracks: Tracks, whole: Collection[int] = ()) -> bool:
        """Whether it would reach the same elements from the same first one in `target`.

        The dimensions in `whole` also begin and end where their tracks do.
        """
        return True

    def move(self, b: Builder, target: Value, place: affine.Applied, tracks: Tracks) -> None:
        op: Any = self.op
        setattr(op, "base" if isinstance(op, vector.Access) else "memref", target)
        if isinstance(op, affine.Access):
            op.applied = composed(place)
        else:
            op.indices = _evaluate(b, place)


class _Rows(Movable):
    """Each row of the vector is a run of memory. Rows follow the dimensions before the last."""

    def __init__(self, op: Access, type: VectorType) -> None:
        super().__init__(op)
        self.rank = 0 if isinstance(self.buffer.type.element, VectorType) else type.rank

    def can_move(self, target: MemRefType, tracks: Tracks, whole: Collection[int] = ()) -> bool:
        own = self.buffer.type
        return (
            has_contiguous_rows(own)
            and has_contiguous_rows(target)
            and self.rank <= target.rank
            and all(tracks.get(own.rank - n) == target.rank - n for n in range(2, self.rank + 1))
        )


class _Transfer(Movable):
    """Each dimension of the vector follows one of the buffer, and may stop at its end."""

    op: vector.Transfer

    def can_move(self, target: MemRefType, tracks: Tracks, whole: Collection[int] = ()) -> bool:
        op = self.op
        pairs = zip(op.dimensions, op.in_bounds, strict=True)
        promised = {dim: is_inside for dim, is_inside in pairs if dim is not None}
        if not all(dim in (tracks if inside else whole) for dim, inside in promised.items()):
            return False
        moved = [tracks[dim] for dim in sorted(promised)]
        # A mask is laid out in the order of the buffer's dimensions.
        return len(set(moved)) == len(moved) and (not op.mask or moved == sorted(moved))

    def move(self, b: Builder, target: Value, place: affine.Applied, tracks: Tracks) -> None:
        super().move(b, target, place, tracks)
        dims = AffineMap.identity(target.type.rank)
        self.op.permutation_map = dims.with_results(
            0 if dim is None else dims.results[tracks[dim]] for dim in self.op.dimensions
        )
