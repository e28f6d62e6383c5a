"""`Rows`: takes vectors apart into rows, shuffles their lanes, and puts them together again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, product
from math import prod
from typing import NamedTuple

from minimlir.dialects import arith, ub, vector
from minimlir.dialects.vector.shapes import shape_of
from minimlir.ir import Op, Type, Value, VectorType, limits
from minimlir.ir.types import ScalarType
from minimlir.rewrite import Rewriter

Position = tuple[int, ...]
_SEGMENT_BITS = 128
"""Shuffles are cheapest when no lane leaves its part of a register of this size."""


class Lane(NamedTuple):
    row: Value
    number: int


def _before_shuffles(lane: Lane) -> Lane:
    while (op := lane.row.producer(vector.Shuffle)) and op.lhs.type.rank == 1:
        if (n := op.mask[lane.number]) < 0:
            break
        lane = Lane(op.lhs, n) if n < op.lhs.type.size else Lane(op.rhs, n - op.lhs.type.size)
    return lane


def require_unrollable(count: int) -> None:
    limits.within(count, limits.VECTOR_ROWS, "the number of rows or lanes to unroll")


def positions(shape: Iterable[int]) -> list[Position]:
    """All the positions in a shape, in row-major order."""
    shape = tuple(shape)
    require_unrollable(prod(shape))
    return [*product(*map(range, shape))]


def row_type(type: VectorType) -> VectorType:
    """A vector with no dimensions counts as one row of one lane."""
    return type.with_shape(type.shape[-1:] or (1,))


class Rows(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.masks: dict[Op, Value] = {}
        """The mask of each op that was inside a `vector.mask`."""
        self._inserts: dict[Value, list[vector.Insert]] = {}
        """What put each row into a vector. The row itself may yet be replaced."""
        self.built: list[Op] = []
        self.flags = frozenset[str]()  # The fastmath flags of what it builds.

    def emit(self, op: Op) -> Value:
        if self.flags and "fastmath" in op.props:
            op.props = {**op.props, "fastmath": self.flags}
        self.built.append(op)
        return super().emit(op)

    def splat(self, scalar: Value, lanes: int) -> Value:
        return self.emit(vector.Broadcast(scalar, returns=VectorType((lanes,), scalar.type)))

    def select(self, mask: Value, chosen: Value, otherwise: Value) -> Value:
        return self.emit(arith.Select(mask, chosen, otherwise))

    def both(self, a: Value | None, b: Value | None) -> Value | None:
        """The conjunction of two conditions or masks, in which None is true."""
        return self.emit(arith.AndI(a, b)) if a and b else a or b

    def extract(self, source: Value, position: Sequence[int | Value]) -> Value:
        return self.emit(vector.Extract.of(source, position))

    def scalar(self, value: Value) -> Value:
        """The first element of a vector. A scalar is its own."""
        is_vector = isinstance(value.type, VectorType)
        return self.extract(value, [0] * value.type.rank) if is_vector else value

    def rows(self, value: Value) -> Sequence[Value]:
        """A scalar counts as one row of one lane."""
        shape = shape_of(value)
        if len(shape) < 2:
            return [value if shape else self.splat(self.scalar(value), 1)]
        if value in self._inserts:
            return [insert.value for insert in self._inserts[value]]
        return [self.extract(value, at) for at in positions(shape[:-1])]

    def assemble(self, type: Type, rows: Sequence[Value]) -> Value:
        """The inverse of `rows`."""
        if not isinstance(type, VectorType):
            return self.scalar(rows[0])
        if type.rank == 0:
            return self.emit(vector.Broadcast(self.scalar(rows[0]), returns=type))
        if type.rank == 1:
            return rows[0]
        whole, inserts = self.emit(ub.Poison(returns=type)), []
        for at, row in zip(positions(type.static_shape[:-1]), rows, strict=True):
            inserts.append(vector.Insert.of(row, whole, at))
            whole = self.emit(inserts[-1])
        self._inserts[whole] = inserts
        return whole

    def elements(self, value: Value) -> list[Value]:
        if not shape_of(value):
            return [self.scalar(value)]
        return [self.extract(row, [i]) for row in self.rows(value) for i in range(row.type.size)]

    def filled(self, type: Type, elements: Sequence[Value]) -> Value:
        """The inverse of `elements`."""
        if not isinstance(type, VectorType):
            return elements[0]
        length = row_type(type).size
        rows = [self.emit(ub.Poison(returns=row_type(type)))] * (type.size // length)
        for (row, lane), element in zip(positions((len(rows), length)), elements, strict=True):
            rows[row] = self.emit(vector.Insert.of(element, rows[row], [lane]))
        return self.assemble(type, rows)

    def lanes(self, value: Value) -> dict[Position, Lane]:
        """Where each element is, in row-major order."""
        lanes = (Lane(row, i) for row in self.rows(value) for i in range(row.type.size))
        return dict(zip(positions(shape_of(value)), lanes, strict=True))

    def arrange(self, type: VectorType, lanes: Iterable[Lane]) -> Value:
        """The vector that has these elements, in row-major order."""
        require_unrollable(type.size)
        return self.assemble(type, self.pick(lanes, row_type(type).size))

    def mapped(
        self, type: VectorType, source: Value, origin: Callable[[Position], Iterable[int]]
    ) -> Value:
        """The vector whose element at each position is the source's at `origin(position)`."""
        lanes = self.lanes(source)
        return self.arrange(type, (lanes[tuple(origin(at))] for at in positions(type.static_shape)))

    def transposed(self, source: Value, permutation: Sequence[int]) -> Value:
        type = source.type.with_shape(source.type.shape[dim] for dim in permutation)
        inverse = sorted(range(type.rank), key=permutation.__getitem__)
        return self.mapped(type, source, lambda at: (at[dim] for dim in inverse))

    def pick(self, lanes: Iterable[Lane], length: int) -> list[Value]:
        """These lanes, as rows of the given length. Equal rows are built once."""
        flat = tuple(lanes)
        wanted = [flat[i : i + length] for i in range(0, len(flat), length)]
        earlier = {row: tuple(map(_before_shuffles, row)) for row in dict.fromkeys(wanted)}
        # A row that was once part of a single one needs none of the shuffles since.
        wanted = [earlier[r] if len({x.row for x in earlier[r]}) == 1 else r for r in wanted]
        groups: dict[frozenset[Value], list[Sequence[Lane]]] = {}
        for row in dict.fromkeys(wanted):
            groups.setdefault(frozenset(lane.row for lane in row), []).append(row)
        built: dict[Sequence[Lane], Value] = {}
        for group in groups.values():
            built.update(zip(group, self._butterfly(group), strict=True))
        return [built[row] for row in wanted]

    def _butterfly(self, wanted: Sequence[Sequence[Lane]]) -> list[Value]:
        """Build rows that all draw on the same sources, in n log n shuffles for n of each.

        Each pair of rows shares one vector with the lanes that it needs from the first half of
        the sources, and one for the second half. Those are smaller problems of the same kind.
        """
        sources = [*dict.fromkeys(lane.row for lane in wanted[0])]
        if len(sources) <= 2:
            return [*map(self._shuffle, wanted)]
        element = sources[0].type.element
        width = element.width if isinstance(element, ScalarType) else 64  # Or a pointer.
        segment = _SEGMENT_BITS // max(width, 1) or 1
        # In a transpose, pairing distant rows first leaves the rest to do within segments.
        count, is_distant = (len(wanted) + 1) // 2, len(sources) > segment
        pairs = [
            wanted[i::count] if is_distant else wanted[2 * i : 2 * i + 2] for i in range(count)
        ]
        moved: dict[tuple[int, Lane], Lane] = {}
        for half in {*sources[: len(sources) // 2]}, {*sources[len(sources) // 2 :]}:
            needs = [[x for x in dict.fromkeys(chain(*pair)) if x.row in half] for pair in pairs]
            needs = [sorted(need, key=lambda x: x.number // segment) for need in needs]
            for pair, (need, row) in enumerate(zip(needs, self._butterfly(needs), strict=True)):
                moved.update({(pair, lane): Lane(row, i) for i, lane in enumerate(need)})
        return [
            self._shuffle([moved[i % count if is_distant else i // 2, x] for x in row])
            for i, row in enumerate(wanted)
        ]

    def _shuffle(self, lanes: Sequence[Lane]) -> Value:
        lhs = lanes[0].row
        rhs = next((lane.row for lane in lanes if lane.row is not lhs), lhs)
        split = lhs.type.size
        mask = tuple(number if row is lhs else split + number for row, number in lanes)
        return lhs if mask == tuple(range(split)) else self.emit(vector.Shuffle(lhs, rhs, mask))
