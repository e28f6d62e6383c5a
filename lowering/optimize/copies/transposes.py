"""Copies whose source runs down the rows of the target.

The target is written a strip of columns at a time, from top to bottom. That reads a few of the
source's rows from end to end, and writes whole cache lines.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from minimlir.dialects import arith, memref, vector
from minimlir.ir import Block, MemRefType
from minimlir.lowering.builders.numbers import Index, Test, all_of, is_equal, select
from minimlir.lowering.convert.vector.rows import Lane, Rows
from minimlir.lowering.optimize.target import LINE_BYTES

from .plan import CopyAxis, Cursor, Partition, Place, Plan
from .rows import copy_elements, stream_row

_LARGEST_SQUARE = 16
"""More rows than this would not stay in registers."""
_STRIP_COLUMNS = 64
_TASK_ROWS = 1024
_PREFETCHED_LINES = 2
"""A strip reads more rows at once than the processor follows by itself."""
_STREAMED_BYTES = 1 << 20
"""Beyond the second cache, fetching the scattered lines of the target takes most of the time."""


def copy_crosswise(plan: Plan) -> None:
    side = min(plan.lanes, _LARGEST_SQUARE)
    for short, long in (plan.columns, plan.rows), (plan.rows, plan.columns):
        if isinstance(short.size, int) and short.size < side:
            if short.size < _LARGEST_SQUARE // 2:
                _copy_thin(plan, long, short)
                return
            side //= 2
    _Strips(plan, side).build()


def _copy_thin(plan: Plan, long: CopyAxis, short: CopyAxis) -> None:
    """LLVM unrolls an inner loop that it knows is short, and vectorises the one around it."""
    pieces = Partition(plan, long.size, _TASK_ROWS)
    with (
        plan.tasks(Partition(plan, 1, 1), pieces) as (corner, _, piece),
        plan.code.loop(pieces.start(piece), pieces.end(piece)) as index,
    ):
        copy_elements(plan, corner.along(long, index), short, short.size)


class _Strips:
    def __init__(self, plan: Plan, side: int) -> None:
        self.plan, self.code, self.side = plan, plan.code, side
        rows, columns = plan.rows, plan.columns
        width, slack = max(_STRIP_COLUMNS, 2 * plan.line), 2 * plan.line
        self.widest = width + slack
        is_tall = rows.size >= side
        self.strips = Partition(plan, columns.size, select(is_tall, width, _TASK_ROWS), slack)
        self.bands = Partition(plan, rows.size, _TASK_ROWS, side)
        self.has_squares = all_of(
            is_equal(rows.source, 1), is_equal(columns.target, 1), is_tall, columns.size >= side
        )
        fills_lines = columns.size >= plan.line
        self.streams = plan.streams(_STREAMED_BYTES, self.has_squares, fills_lines)

    def build(self) -> None:
        plan, code = self.plan, self.code
        with plan.tasks(self.strips, self.bands, self.streams) as (corner, strip, band):
            # Strips meet where cache lines do. If that differs from row to row, then a streamed
            # strip is transposed a line wider, and each row takes its own part.
            low = high = plan.to_next_line(corner.target) if plan.is_large else 0
            if self.streams is not False:
                is_ragged = all_of(self.streams, plan.rows.target % plan.line >= 1)
                low, high = select(is_ragged, 0, low), select(is_ragged, plan.line, high)
            left, top = self.strips.start(strip, low), self.bands.start(band)
            columns = plan.columns._replace(size=self.strips.end(strip, high) - left)
            rows = plan.rows._replace(size=self.bands.end(band) - top)
            corner = corner.along(columns, left).along(rows, top)
            code.choose(
                (self.has_squares, lambda: self._squares(corner, rows, columns, strip, left)),
                (True, lambda: self._elements(corner, rows, columns)),
            )

    def _elements(self, corner: Cursor, rows: CopyAxis, columns: CopyAxis) -> None:
        """The inner loop goes across, unless that is too short to be worth starting."""
        code = self.code
        is_wide = columns.size >= self.side
        outer, inner = (
            CopyAxis(*(select(is_wide, a, b) for a, b in zip(*pair, strict=True)))
            for pair in ((rows, columns), (columns, rows))
        )
        with code.loop(0, outer.size) as index:
            copy_elements(self.plan, corner.along(outer, index), inner, inner.size)

    def _squares(
        self, corner: Cursor, rows: CopyAxis, columns: CopyAxis, strip: Index, left: Index
    ) -> None:
        """A streamed strip goes through a buffer, so that its lines leave one after another."""
        code, side, streams = self.code, self.side, self.streams
        rows, columns = rows._replace(source=1), columns._replace(target=1)
        pitch = select(streams, columns.size, rows.target)
        with self._buffer() as buffer, code.blocks(0, rows.size, side) as row:
            source, target = corner.along(rows, row)
            first = Cursor(source, self._either(streams, buffer, target) if buffer else target)
            with code.blocks(0, columns.size, side) as column:
                self._square(first.along(columns, column), columns.source, pitch)
            if buffer:
                filled = Cursor(buffer, target)
                code.choose((streams, lambda: self._drain(filled, columns.size, strip, left)))

    @contextmanager
    def _buffer(self) -> Iterator[Place | None]:
        """Room on the stack for one row of squares, if they may be streamed."""
        code = self.code
        if self.streams is False:
            yield None
            return
        type = MemRefType((self.side * self.widest,), self.plan.element)
        with code.at(code.add(memref.AllocaScope(returns=())).body.append(Block())):
            buffer = code.emit(memref.Alloca([], alignment=LINE_BYTES, returns=type))
            yield Place(code.add(memref.ExtractStridedMetadata(buffer)).base, 0)
            code.add(memref.AllocaScopeReturn([]))

    def _either(self, test: Test, then: Place, otherwise: Place) -> Place:
        if isinstance(test, bool):
            return then if test else otherwise
        base = self.code.emit(arith.Select(test.value, then.base, otherwise.base))
        return Place(base, select(test, then.offset, otherwise.offset))

    def _square(self, corner: Cursor, source_pitch: Index, target_pitch: Index) -> None:
        code, side, type = self.code, self.side, self.plan.vector(self.side)
        source = corner.source.square(code, side, source_pitch)
        target = corner.target.square(code, side, target_pitch)
        starts = [code.values(row, 0) for row in range(side)]
        loaded = [code.emit(vector.Load(source, at, returns=type)) for at in starts]
        if self.streams is not False:
            with code.loop(0, side) as index:
                at = code.values(index, _PREFETCHED_LINES * self.plan.line)
                code.add(memref.Prefetch(source, at, is_write=False, locality=2, is_data=True))
        shuffler = Rows().move_to(code.block, code.before)
        shuffler.loc = code.loc
        by_columns = (Lane(row, column) for column in range(side) for row in loaded)
        for row, at in zip(shuffler.pick(by_columns, side), starts, strict=True):
            code.add(vector.Store(row, target, at))

    def _drain(self, corner: Cursor, width: Index, strip: Index, left: Index) -> None:
        """Stream the buffer's rows to the target: as one, if they follow each other there too."""
        plan, code = self.plan, self.code
        rows = CopyAxis(self.side, width, plan.rows.target)
        is_one_run = all_of(is_equal(self.strips.count, 1), is_equal(rows.target, width))
        with code.loop(0, select(is_one_run, 1, rows.size)) as row:
            first = corner.along(rows, row)
            shift = plan.to_next_line(first.target.plus(-left))
            start = self.strips.start(strip, shift)
            length = select(is_one_run, rows.size * width, self.strips.end(strip, shift) - start)
            stream_row(plan, first.along(CopyAxis(width, 1, 1), start - left), length)
