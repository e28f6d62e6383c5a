"""Transposes a square that is held in vector registers."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import vector
from minimlir.ir import Builder, Value
from minimlir.ir.types import bit_width

_SEGMENT_BITS = 128
"""Shuffles are cheapest when no element leaves its part of a register of this size."""


def transpose_square(rows: Sequence[Value], b: Builder) -> list[Value]:
    """Transposes the small squares that segments make, and then the square of those squares."""
    rows, side = list(rows), len(rows)
    segment = min(side, _SEGMENT_BITS // bit_width(rows[0].type))

    def mix(distance: int, low: Sequence[int], shift: int) -> None:
        """Shuffle each row with the one `distance` below it."""
        masks = tuple(low), tuple(lane + shift for lane in low)
        for upper in range(side):
            if not upper & distance:
                pair = rows[upper], rows[upper + distance]
                rows[upper], rows[upper + distance] = (
                    b.emit(vector.Shuffle(*pair, mask)) for mask in masks
                )

    lanes = range(side)
    zipped = [n - n % segment + n % segment // 2 + n % 2 * side for n in lanes]
    distances = [1 << bit for bit in reversed(range(side.bit_length() - 1))]
    for distance in distances:
        if distance < segment:
            mix(distance, zipped, segment // 2)
    for distance in distances:
        if distance >= segment:
            mix(distance, [n + side - distance if n & distance else n for n in lanes], distance)
    return rows
