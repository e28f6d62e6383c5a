"""The cost model: what an access, a register tile and a pack cost, and how much work to overlap.

It is analytic, since a first call cannot wait for a timed search.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import gcd, prod
from typing import NamedTuple

from minimlir.dialects import arith, math, scf
from minimlir.dialects.scf import For
from minimlir.ir import Extent
from minimlir.lowering.analysis.accesses import ElementAccess
from minimlir.lowering.analysis.nest_summary import NestSummary
from minimlir.lowering.analysis.nests import at_most, inner_loops
from minimlir.lowering.analysis.origins import stride_order

from .target import LINE_BYTES, PAGE_BYTES, Target

FAR = 16
"""A stride of this many elements or more is taken to reach a new cache line each time."""
UNKNOWN_TRIPS = 64
"""A guess at the length of a sum."""
CHAINS = 8
"""Independent chains of dependent float ops that keep a core busy: about latency times ports."""
JAMMED_ROWS = 4
"""So many updates of one row, or rows of a stencil, share their loads."""
_NARROW_STEP = 0.65
"""Of a whole step's time, for a step of one vector: it has too few sums to hide their latency."""
_FEWEST_ROWS = 4
"""With fewer in a register tile, a step takes as long all the same."""
_MOST_COPIED_OPS = 1200
"""A body that is unrolled beyond this costs more compile time than it gains."""


def access_cost(access: ElementAccess, loop: For, summary: NestSummary) -> int:
    """How badly it would suit the access for `loop` to be the innermost."""
    varying = summary.varying_if_innermost(loop)
    stride = access.stride(loop, varying)
    cost = min(abs(stride), FAR) if isinstance(stride, int) else FAR
    if cost == FAR:
        order = stride_order(access.buffer)[::-1]
        moving = (n for n, dim in enumerate(order) if varying & access.subscripts[dim].values)
        cost += max(moving, default=0) * FAR // 4
    return cost * (2 if access.writes else 1)


def innermost_cost(loop: For, found: Iterable[ElementAccess], summary: NestSummary) -> int:
    """The same for several accesses."""
    return sum(access_cost(access, loop, summary) for access in found)


def has_long_latency(loop: For) -> bool:
    """Whether some op takes so long that gathering operands, or summing in order, is cheap."""
    innermost = (each for each in loop.find(For) if not inner_loops(each))
    slow = math.Function | arith.DivF | scf.While
    return any(isinstance(op, slow) for each in innermost for op in each.walk())


def affordable_copies(loop: For, wanted: int) -> int:
    """How many copies of the loop's body to make, of those that are wanted."""
    return max(1, min(wanted, at_most(loop) or wanted, _MOST_COPIED_OPS // len(loop.walk())))


def panel_bytes(target: Target) -> int:
    """The most that a packed panel may take: it shares the second-level cache with other rows."""
    return 1 << min(target.l2_bytes // 2, 1 << 19).bit_length() - 1


def streamed_bytes(target: Target) -> int:
    """The least that is worth storing around the caches: less may stay until it is read."""
    return min(max(target.l3_bytes // 4, 2 * target.l2_bytes), 1 << 23)


def is_cached_unpacked(
    strides: Sequence[Extent | None], loops: Sequence[For], size: int, width: int, target: Target
) -> bool:
    """Whether a panel's lines stay in the cache as they lie, at these strides down these loops.

    The panel is `width` elements across, each of `size` bytes.
    """
    lines = 1
    for loop, stride in zip(loops, strides, strict=True):
        if not isinstance(stride, int) or (trips := at_most(loop)) is None:
            return False
        # Lines that lie a power of two apart crowd into a few of the cache's sets.
        crowded, used = gcd(stride * size, PAGE_BYTES), min(abs(stride), width) * size
        lines *= trips * max(1, max(crowded, used * (loop is loops[-1])) // LINE_BYTES)
    counts = [at_most(loop) or 1 for loop in loops]
    if [*strides] == [width * prod(counts[n + 1 :]) for n in range(len(loops))]:
        return width * prod(counts) * size <= target.l2_bytes
    return lines * LINE_BYTES <= target.l1_bytes * 3 // 2


class Shape(NamedTuple):
    """Of a contraction whose `columns` run in lanes. None is a count that is not known."""

    columns: int | None
    rows: int | None
    depth: int
    has_dense_results: bool
    has_dense_operands: bool
    """Whether neighbouring lanes load from neighbouring addresses."""


class RegisterTile(NamedTuple):
    """The results of a contraction that stay in registers: `height` rows of some vectors."""

    lanes: int
    vectors: int
    height: int

    @classmethod
    def of(cls, target: Target, element_bits: int) -> RegisterTile:
        """One row of operands and two temporaries need registers too."""
        vectors = max(1, target.registers // 8)
        height = max(1, (target.registers - 2) // vectors - 1)
        return cls(target.lanes(element_bits), vectors, height)

    @property
    def width(self) -> int:
        return self.lanes * self.vectors

    def narrowed(self, width: int) -> RegisterTile:
        """For fewer columns, which leave registers for more rows."""
        return self._replace(height=max(self.height, CHAINS)) if width < self.width else self

    def height_for(self, rows: int | None) -> int:
        """The one that wastes least on a last tile. Loading the operands counts as half a row."""
        if not rows:
            return self.height
        heights = range(min(_FEWEST_ROWS, self.height), self.height + 1)
        tiles = -(-rows // min(heights, key=lambda n: (-(-rows // n) * (n + 0.5), -n)))
        return -(-rows // tiles)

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
