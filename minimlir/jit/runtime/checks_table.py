"""The table of the memory that checked code may use, by address."""

from __future__ import annotations

import ctypes
from bisect import bisect_left, bisect_right, insort
from collections import OrderedDict, deque
from dataclasses import dataclass
from operator import attrgetter

from minimlir.ir.location import Location
from minimlir.lowering.checks.calls import CONSTANT

_Record = ctypes.c_int64 * 4  # As lowering/checks/runtime.mlir reads it.
_RECENT_SLOTS = 4096
_QUARANTINE_BYTES, _QUARANTINE_BUFFERS = 256 << 20, 100_000
_RESTING_RECORDS = 1024
_start = attrgetter("start")


@dataclass(eq=False, slots=True)
class Buffer:
    kind: str
    start: int
    end: int
    made_at: Location | None = None
    allocated: int = 0
    """What `free` takes."""
    offset: int = 0
    ended_at: Location | None = None
    record: ctypes.Array[ctypes.c_int64] | None = None

    def publish(self) -> None:
        if self.record:
            end = 0 if self.ended_at else self.end
            self.record[:] = [self.start, self.end, end, self.kind == CONSTANT]


class Table:
    """The caller does the locking. Compiled code reads `recent` and the records at any time."""

    def __init__(self) -> None:
        self._unknown = _Record(0, 0, 2**63 - 1)
        self.recent = (ctypes.c_int64 * _RECENT_SLOTS)()
        self.recent[:] = [ctypes.addressof(self._unknown)] * _RECENT_SLOTS
        self._own: list[Buffer] = []
        self._borrowed: list[Buffer] = []
        self._quarantine: dict[int, tuple[Buffer, object]] = OrderedDict()
        """Buffers that have ended, with the owners of their memory, by what `free` takes."""
        self._quarantined_bytes = 0
        self._spare: deque[ctypes.Array[ctypes.c_int64]] = deque()

    def find(self, address: int) -> Buffer | None:
        """Just past a buffer is its neighbour, which may not be in the table."""
        position = bisect_right(self._own, address, key=_start)
        near = [*self._borrowed, *self._own[max(0, position - 1) : position]]
        around = (each for each in near if each.start <= address < max(each.end, each.start + 1))
        return min(around, key=lambda each: address == each.end, default=None)

    def record_of(self, address: int) -> int:
        if not (buffer := self.find(address)):
            return ctypes.addressof(self._unknown)
        if not buffer.record:
            # `recent` may point to a record for ever, so none is freed, and each rests a while.
            is_spare = len(self._spare) > _RESTING_RECORDS
            buffer.record = self._spare.popleft() if is_spare else _Record()
        buffer.publish()
        return ctypes.addressof(buffer.record)

    def add(self, buffer: Buffer) -> None:
        # What it overlaps has been freed by code that has no checks.
        first = max(0, bisect_left(self._own, buffer.start, key=_start) - 1)
        for old in self._own[first : bisect_right(self._own, buffer.end, key=_start)]:
            if old.start == buffer.start or _overlap(old, buffer):
                self.forget(old)
        insort(self._own, buffer, key=_start)

    def borrow(self, buffer: Buffer) -> None:
        """An address cannot tell overlapping arrays apart, so each gets the memory of all."""
        group = [buffer, *(each for each in self._borrowed if _overlap(each, buffer))]
        start, end = min(map(_start, group)), max(each.end for each in group)
        for each in group:
            each.start, each.end = start, end
            each.publish()
        self._borrowed.append(buffer)

    def forget(self, buffer: Buffer) -> None:
        position = bisect_left(self._own, buffer.start, key=_start)
        if buffer in self._own[position : position + 1]:
            del self._own[position]
        elif buffer in self._borrowed:
            self._borrowed.remove(buffer)
        if buffer.record:
            buffer.record[1] = 0
            self._spare.append(buffer.record)
            buffer.record = None

    def end(self, buffer: Buffer, location: Location, owner: object) -> None:
        """Its memory is kept for a while, so that no new buffer takes its address."""
        self.drain(_QUARANTINE_BYTES, _QUARANTINE_BUFFERS)
        buffer.ended_at = location
        buffer.publish()
        self._quarantine[buffer.allocated] = buffer, owner
        self._quarantined_bytes += buffer.end - buffer.start

    def is_quarantined(self, allocated: int) -> bool:
        return allocated in self._quarantine

    def drain(self, most_bytes: int = 0, most_buffers: int = 0) -> None:
        while self._quarantine:  # An interrupt can leave the count of bytes too high.
            if self._quarantined_bytes <= most_bytes and len(self._quarantine) <= most_buffers:
                break
            oldest, _ = next(iter(self._quarantine.values()))
            self._quarantined_bytes -= oldest.end - oldest.start
            self.forget(oldest)
            del self._quarantine[oldest.allocated]


def _overlap(a: Buffer, b: Buffer) -> bool:
    return max(a.start, b.start) < min(a.end, b.end)
