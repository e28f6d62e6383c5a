"""Finds read-after-write conflicts: writes in place that would clobber a tensor still in use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from minimlir.dialects import bufferization, tensor, vector
from minimlir.ir import Block, Op, Value
from minimlir.ir.diagnostics import Diagnostic
from minimlir.ir.interfaces import Carrier, Update
from minimlir.ir.traits import LOOP
from minimlir.lowering.analysis.slices import (
    MOST_PLACES,
    Buffer,
    Place,
    Places,
    Window,
    are_equivalent,
    overlap,
    through,
    windows_between,
)
from minimlir.lowering.analysis.tensor_uses import Use

_MOST_READS = 32
"""A write is checked against this many later reads, which keeps the time linear."""


class Copy(NamedTuple):
    """An operand that gets a buffer of its own."""

    name: str
    """As it is written. Rewriting replaces the tensor by a buffer, which may have another."""
    reason: str
    reader: Op | None = None
    """The op that needs the old elements, if that is the reason."""
    has_elements: bool = True
    """If not, only the shape matters."""

    def remark(self, op: Op) -> Diagnostic:
        notes = [Diagnostic("note", self.reader.loc, "it is read here")] if self.reader else []
        place = self.reader and self.reader.loc.place
        reason = f"{self.reason} on line {place.line}" if place else self.reason
        text = f"'{op.name}' gets a copy of {self.name}, since {reason}"
        return Diagnostic("remark", op.loc, text, tuple(notes))


def _name(use: Use) -> str:
    op, position = use
    return op.operands[position].name or f"operand #{position}"


class AliasState:
    """The buffers and pending reads of a function's tensors, as its ops are decided in order."""

    def __init__(self, steps: Sequence[tuple[Op | Block, bool]], always_copies: bool) -> None:
        self.copies: dict[Use, Copy] = {}
        self._always_copies = always_copies
        self._start = {op: n for n, (op, is_end) in enumerate(steps) if not is_end}
        self._now = 0
        """The position in `steps` of the op that is being decided."""
        self._places: dict[Value, Places] = {}
        self._undefined: set[Value] = set()
        self._reads: dict[Value, list[Use]] = {}
        """The earliest is last, and is dropped once no write can come before it."""
        self._reading: set[Use] = set()
        self._redundant_unless_copied: dict[Op, Op] = {}
        """Materializations whose source is already in place, each with its `to_tensor`."""

    def _assign(self, value: Value, places: Iterable[Place]) -> None:
        places = tuple(dict.fromkeys(places))
        if len(places) > MOST_PLACES:
            for place in places:
                place.buffer.escape()
            return self._assign_new_buffer(value, "may lie in too many places")
        self._places[value] = places
        for place in places:
            place.buffer.aliases[value] = None

    def _assign_new_buffer(self, value: Value, why_read_only: str | None = None) -> None:
        self._assign(value, [Place(Buffer(value, why_read_only))])

    def _operand_places(self, use: Use) -> Places:
        """Gives a decided operand's places. A copy is a new buffer with no other alias."""
        op, position = use
        if use in self.copies:
            return (Place(Buffer(Value(op.operands[position].type, op, 0))),)
        return self._places[op.operands[position]]

    def _change_memref(self, op: Op, made: bufferization.ToTensor) -> None:
        """Copies the memref that `op` changes, if a tensor that aliases it is still live."""
        if (made, 0) in self.copies:
            return
        buffer = self._places[made.out][0].buffer
        is_whole_write = isinstance(op, bufferization.MaterializeInDestination)
        windows = windows_between(made.buffer, op.operands[1]) if is_whole_write else None
        target = (Place(buffer, windows or ()),)
        is_many = len(buffer.written_as_memref) >= MOST_PLACES
        buffer.written_as_memref = (
            (Place(buffer),) if is_many else buffer.written_as_memref + target
        )
        if windows is not None and are_equivalent(self._places[op.operands[0]], target):
            self._redundant_unless_copied[op] = made
            return
        is_unsure = buffer.has_escaped or not _is_sequential_from(op, made.out)
        reads = [*islice(self._later_reads(buffer, op), _MOST_READS)]
        clobbered = (
            reader
            for reader, n in reads
            if (reader is op and overlap(self._places[op.operands[n]], target))
            or self._is_clobbered((reader, n), (op, -1), target)
        )
        reader = next(clobbered, None)
        if reader or len(reads) == _MOST_READS or (is_unsure and made.out in self._reads):
            self.copies[made, 0] = Copy(
                _name((made, 0)), "it changes while the tensor is in use", reader
            )

    def _write_all(self, op: Op, positions: Sequence[int]) -> None:
        written: Places = ()
        for position in positions:
            places = self._places[op.operands[position]]
            if overlap(places, written):
                self._copy((op, position), "another operand is written to the same memory")
            elif self._write((op, position), places):
                written += places

    def _write(self, use: Use, target: Places) -> bool:
        """Records a write, or a copy if it has a conflict. Tells whether it is in place."""
        if conflicts := [*islice(self._conflicts(use, target), 2)]:
            reason, read = conflicts[0]
            if len(conflicts) > 1 or not read or not self._prefers_copying_input(read, use):
                self._copy(use, reason, read[0] if read else None)
                return False
            self._copy(read, "it lies in the memory that the op writes to")
        for place in target:
            place.buffer.last_write = self._now
        return True

    def _prefers_copying_input(self, read: Use, write: Use) -> bool:
        """Whether to copy the conflicting input: no dearer, if the destination is read anyway."""
        op, position = read
        is_input = op is write[0] and isinstance(op, Update) and position not in op.destinations
        is_repeated = _repeat_on_same_value(op, op, op.operands[position])
        return is_input and self._is_read(write) and not is_repeated

    def _copy(self, use: Use, reason: str, reader: Op | None = None) -> None:
        self.copies[use] = Copy(_name(use), reason, reader, self._is_read(use))

    def _is_read(self, use: Use) -> bool:
        return use in self._reading and use[0].operands[use[1]] not in self._undefined

    def _conflicts(self, use: Use, target: Places) -> Iterator[tuple[str, Use | None]]:
        """Gives each reason against a write in place, with the read that it would clobber."""
        op, checked = use[0], 0
        if self._always_copies:
            yield "every write is to copy", None
        for buffer in dict.fromkeys(place.buffer for place in target):
            if buffer.why_read_only:
                is_whole = buffer.origin is op.operands[use[1]] or not buffer.origin.name
                subject = "it" if is_whole else f"it lies in {buffer.origin.name}, which"
                yield f"{subject} {buffer.why_read_only}", None
            if overlap(target, buffer.written_as_memref):
                yield "the program has written to its memref", None
            if not _is_sequential_from(op, buffer.origin):
                yield "other iterations or branches may use it", None
            if buffer.last_write > self._start[op]:
                yield "the loop also writes to it under its old name", None
            for read in self._later_reads(buffer, op):
                if (checked := checked + 1) > _MOST_READS:
                    yield "its memory has too many readers to check", None
                elif self._is_clobbered(read, use, target):
                    yield "its old value is still needed", read

    def _later_reads(self, buffer: Buffer, op: Op) -> Iterator[Use]:
        for alias in [*buffer.aliases]:
            reads = self._reads.get(alias, []) if alias not in self._undefined else []
            while reads and not self._may_come_later(reads[-1][0], op, alias):
                reads.pop()
            if not reads:
                del buffer.aliases[alias]
            yield from (read for read in reads if self._may_come_later(read[0], op, alias))

    def _may_come_later(self, reader: Op, op: Op, value: Value) -> bool:
        is_later = self._start[reader] >= self._start[op] or reader.contains(op)
        return is_later or _repeat_on_same_value(reader, op, value)

    def _is_clobbered(self, read: Use, write: Use, target: Places) -> bool:
        """Whether the write to `target` may change an element that the read needs."""
        (reader, position), op = read, write[0]
        value = reader.operands[position]
        places = self._places[value]
        if not _repeat_on_same_value(reader, op, value):
            is_elementwise = (
                isinstance(op, Update) and reader is op and op.is_elementwise(position, write[1])
            )
            if read == write or (is_elementwise and are_equivalent(places, target)):
                return False
            if (reader is op and read in self.copies) or _are_mutually_exclusive(reader, op):
                return False
        if isinstance(reader, tensor.ExtractSlice):
            places = through(places, Window.of(reader))
        elif isinstance(reader, tensor.Insertion) and position == 1:
            # It keeps only what lies outside its slice, which the next iteration may move.
            if any(_varies_in_inner_loop(n, value) for n in reader.operands[2:]):
                return overlap(places, target)
            holes = {place: place.through(Window.of(reader)) for place in places}
            return any(
                t.overlaps(p) and not t.is_within(h) for t in target for p, h in holes.items()
            )
        return overlap(places, target)


def _repeat_on_same_value(a: Op, b: Op, value: Value) -> bool:
    """Whether some loop runs both again, on the same `value`."""
    loop = next((op for op in a.ancestors() if op.traits & LOOP and op.contains(b)), None)
    return loop is not None and not loop.contains(value)


def _varies_in_inner_loop(number: Value, value: Value) -> bool:
    """Whether a loop computes `number` anew while `value` stays the same."""
    owner = number.block.parent
    assert owner
    loop = next((op for op in (owner, *owner.ancestors()) if op.traits & LOOP), None)
    return number.as_int is None and loop is not None and not loop.contains(value)


def _are_mutually_exclusive(a: Op, b: Op) -> bool:
    """Whether they are in different branches of one conditional."""
    regions = {op.parent: op.block.region for op in (a, *a.ancestors()) if op.parent}
    inner = next(op for op in (b, *b.ancestors()) if op.parent in regions)
    joint = inner.parent
    if not isinstance(joint, Carrier) or joint.traits & LOOP:
        return False
    return regions[joint] is not inner.block.region


def _is_sequential_from(op: Op, origin: Value) -> bool:
    """Whether all that runs between `origin` and `op` runs in an order that the nesting shows."""
    outer = origin.block.parent
    holders = {
        origin.block,
        *(each.block for each in ([outer, *outer.ancestors()] if outer else [])),
    }
    while op.parent and op.block not in holders:
        if op.block.prev or not isinstance(op.parent, Carrier | vector.Mask):
            return False
        op = op.parent
    return True
