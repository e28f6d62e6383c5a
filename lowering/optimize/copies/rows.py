"""Copies whose source and target run the same way."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from minimlir.dialects import memref, vector
from minimlir.ir import BF16, Value
from minimlir.lowering.builders.numbers import Index, all_of, is_equal, maximum
from minimlir.lowering.loops.transforms.vectorize.streaming import STREAMED_ROW_BYTES
from minimlir.lowering.optimize.cost import streamed_bytes

from .plan import CopyAxis, Cursor, Partition, Plan

_TASK_BYTES = 1 << 18


def copy_rows(plan: Plan) -> None:
    code, rows, columns = plan.code, plan.rows, plan.columns
    task = _TASK_BYTES // plan.element_bytes
    across = Partition(plan, columns.size, task, least=plan.line)  # As `stream_row` needs.
    down = Partition(plan, rows.size, task // maximum(columns.size, 1) + 1 if plan.is_large else 1)

    fills_line = is_equal(columns.target, 1)
    fills_vectors = all_of(fills_line, columns.size >= plan.lanes)
    is_dense = all_of(fills_line, is_equal(columns.source, 1))
    is_long = columns.size >= STREAMED_ROW_BYTES // plan.element_bytes
    streams = plan.streams(streamed_bytes(plan.machine), is_dense, is_long)
    ways = (
        (streams, stream_row),
        (is_dense, _move_row),
        (all_of(fills_vectors, columns.source == 0, plan.element is not BF16), _fill_row),
        (all_of(fills_vectors, is_equal(columns.source, -1)), _reverse_row),
        (True, lambda plan, start, length: copy_elements(plan, start, columns, length)),
    )

    with plan.tasks(down, across, streams) as (corner, band, piece):
        left, top, bottom = across.start(piece), down.start(band), down.end(band)
        length, corner = across.end(piece) - left, corner.along(columns, left)

        def each_row(copy: Callable[[Plan, Cursor, Index], None]) -> None:
            with code.loop(top, bottom) as row:
                copy(plan, corner.along(rows, row), length)

        code.choose(*((test, partial(each_row, copy)) for test, copy in ways))


def copy_elements(plan: Plan, start: Cursor, axis: CopyAxis, count: Index) -> None:
    code = plan.code
    if plan.element is BF16:  # LLVM may keep a lone one as an f32, which changes some NaNs.
        with code.loop(0, count) as index:
            _move_row(plan, start.along(axis, index), 1)
        return
    source = start.source.row(code, count, axis.source)
    target = start.target.row(code, count, axis.target)
    with code.loop(0, count) as index:
        at = code.values(index)
        code.add(memref.Store(code.emit(memref.Load(source, at)), target, at))


def _move_row(plan: Plan, start: Cursor, length: Index) -> None:
    plan.code.add(memref.Copy(*(place.row(plan.code, length) for place in start)))


def stream_row(plan: Plan, start: Cursor, length: Index) -> None:
    """Whole cache lines go straight to memory. The row must be at least as long as one."""
    code, type = plan.code, plan.vector(plan.lanes)
    first = plan.to_next_line(start.target)
    tail = (length - first) % plan.line
    last = length - tail
    source, target = (place.row(code, length) for place in start)
    code.choose((first >= 1, lambda: _move_row(plan, start, first)))
    with code.loop(first, last, plan.lanes) as index:
        at, alignment = code.values(index), plan.lanes * plan.element_bytes
        loaded = code.emit(vector.Load(source, at, returns=type))
        code.add(vector.Store(loaded, target, at, nontemporal=True, alignment=alignment))
    rest = start.along(CopyAxis(length, 1, 1), last)
    code.choose((tail >= 1, lambda: _move_row(plan, rest, tail)))


def _write_vectors(
    plan: Plan, start: Cursor, length: Index, make: Callable[[Index], Value]
) -> None:
    code = plan.code
    target = start.target.row(code, length)
    with code.blocks(0, length, plan.lanes) as index:
        code.add(vector.Store(make(index), target, code.values(index)))


def _fill_row(plan: Plan, start: Cursor, length: Index) -> None:
    code = plan.code
    element = code.emit(memref.Load(start.source.row(code, 1), code.values(0)))
    splat = code.emit(vector.Broadcast(element, returns=plan.vector(plan.lanes)))
    _write_vectors(plan, start, length, lambda _: splat)


def _reverse_row(plan: Plan, start: Cursor, length: Index) -> None:
    code, lanes = plan.code, plan.lanes
    source, last = start.source.plus(1 - length).row(code, length), length - lanes

    def mirrored(index: Index) -> Value:
        at = code.values(last - index)
        loaded = code.emit(vector.Load(source, at, returns=plan.vector(lanes)))
        return code.emit(vector.Shuffle(loaded, loaded, tuple(reversed(range(lanes)))))

    _write_vectors(plan, start, length, mirrored)
