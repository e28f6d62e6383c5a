"""The shape of a register tile, and how well a contraction fills it."""

from __future__ import annotations

from typing import NamedTuple

_NARROW_STEP = 0.65
"""Of a whole step's time, for a step of one vector: it has too few sums to hide their latency."""
_FEWEST_ROWS = 4
"""With fewer, a step takes as long all the same."""


class Shape(NamedTuple):
    """Of a contraction whose `columns` run in lanes. None is a count that is not known."""

    columns: int | None
    rows: int | None
    depth: int
    has_dense_results: bool
    has_dense_operands: bool
    """Whether neighbouring lanes load from neighbouring addresses."""


class Tile(NamedTuple):
    lanes: int
    vectors: int
    height: int

    @classmethod
    def of(cls, vector_bits: int, registers: int, element_bits: int) -> Tile:
        """One row of operands and two temporaries need registers too."""
        vectors = max(1, registers // 8)
        return cls(
            max(2, vector_bits // element_bits), vectors, max(1, (registers - 2) // vectors - 1)
        )

    @property
    def width(self) -> int:
        return self.lanes * self.vectors

    def height_for(self, rows: int | None) -> int:
        """The least that takes no more tiles than the greatest does."""
        return -(-rows // -(-rows // self.height)) if rows else self.height

    def cost(self, shape: Shape) -> float:
        """The time, as a multiple of that of the arithmetic alone."""
        columns, rows = shape.columns or 8 * self.width, shape.rows or 16 * self.height
        whole, rest = divmod(columns, self.width)
        steps = whole + min(-(-rest // self.lanes) * _NARROW_STEP, self.vectors if whole else 1)
        height = self.height_for(rows)
        filled = (
            columns / (steps * self.width) * rows / (-(-rows // height) * max(height, _FEWEST_ROWS))
        )
        # Results are stored once for a whole sum, and operands are packed once for all rows.
        storing = (2 if shape.has_dense_results else 6 * self.lanes) / max(1, shape.depth)
        return 1 / filled + storing + (0 if shape.has_dense_operands else 2 * self.lanes / rows)
