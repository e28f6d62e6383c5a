"""Decides which operands must be copied, so that every other write can be in place.

The rule: an op may overwrite memory unless it is read-only, or a tensor that lies there may still
be read. Ops are decided in program order. Views never copy.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from minimlir.dialects import arith, bufferization, func, scf, tensor, vector
from minimlir.ir import Block, Op, Value
from minimlir.ir.diagnostics import Diagnostic
from minimlir.ir.interfaces import Carrier, TensorView, Update
from minimlir.ir.traits import LOOP
from minimlir.lowering.analysis.origins import Origin, origins
from minimlir.lowering.analysis.slices import (
    MOST_PLACES,
    Buffer,
    Place,
    Places,
    Window,
    are_same,
    overlap,
    through,
    windows_between,
)
from minimlir.lowering.analysis.tensor_uses import (
    channels,
    in_order,
    is_tensor,
    overwrites,
    tensors,
)

from .snapshots import changed_by

Use = tuple[Op, int]
"""An op, and the position of one of its operands."""
_MOST_READS = 32
"""A write is checked against this many later reads, which keeps the time linear."""


class Copy(NamedTuple):
    """An operand that gets a buffer of its own."""

    reason: str
    reader: Op | None = None
    """The op that needs the old elements, if that is the reason."""
    has_elements: bool = True
    """If not, only the shape matters."""

    def remark(self, op: Op, position: int) -> Diagnostic:
        name = op.operands[position].name or f"operand #{position}"
        notes = [Diagnostic("note", self.reader.loc, "it is read here")] if self.reader else []
        text = f"'{op.name}' gets a copy of {name}, since {self.reason}"
        return Diagnostic("remark", op.loc, text, tuple(notes))


class Contract(NamedTuple):
    """What a function does with its tensors. Positions count all of its arguments and results."""

    arguments: dict[int, Buffer]
    reads: set[int]
    results: dict[int, Places]


class Setting(NamedTuple):
    is_handled: Callable[[Op], bool]
    contract_of: Callable[[func.Call], Contract]
    always_copies: bool = False
    owns_results: bool = False
    """Whether each result must be a new buffer that it shares with nothing."""


class Decisions:
    """For one function, whose tensor arguments lie in `arguments`."""

    def __init__(self, function: Op, arguments: dict[int, Buffer], setting: Setting) -> None:
        self.copies: dict[Use, Copy] = {}
        self.needless: set[Op] = set()
        """Insertions whose source already lies where it is to go."""
        self.wanderers: dict[Value, bool] = {}
        """Carried tensors that change buffers, and whether they may come to lie in a slice."""
        self._setting, self._arguments = setting, arguments
        self._places: dict[Value, Places] = {}
        self._undefined: set[Value] = set()
        self._results: dict[int, list[Place]] = {}
        self._inserted: dict[Block, Places] = {}
        """What each `scf.forall.in_parallel` has written so far."""
        self._shared: dict[Origin, list[bufferization.ToTensor]] = {}
        """The tensors that so far share the memory of a memref."""
        self._needless_unless_copied: dict[Op, Op] = {}
        """Materializations whose source lies in place, each with the `to_tensor` that it is of."""
        steps = [*in_order(function)]
        self._start = {op: n for n, (op, is_end) in enumerate(steps) if not is_end}
        self._reads: dict[Value, list[Use]] = {}
        """The earliest is last, and is dropped once no write can come before it."""
        self._reading: set[Use] = set()
        for item, is_end in reversed(steps):
            if isinstance(item, Op) and not is_end:
                self._note_reads(item)
        read = {n for n, buffer in arguments.items() if buffer.origin in self._reads}
        for self._now, (item, is_end) in enumerate(steps):
            if isinstance(item, Block):
                self._enter(item, is_entry=self._now == 0)
            elif is_end and self._is_carrier(item):
                self._leave(item)
            elif not is_end and not self._is_carrier(item):
                self._decide(item)
        self.needless.update(
            op for op, made in self._needless_unless_copied.items() if (made, 0) not in self.copies
        )
        results = {n: tuple(dict.fromkeys(places)) for n, places in self._results.items()}
        self.types = {value: value.type for value in self._places}
        """Of every tensor in the function."""
        self.contract = Contract(arguments, read, results)

    def _is_carrier(self, op: Op) -> bool:
        return self._setting.is_handled(op) and (bool(channels(op)) or isinstance(op, scf.Forall))

    def _note_reads(self, op: Op) -> None:
        """Later ops come first here, so it is known whether a view or a carried tensor is read."""
        lanes = lanes_of(op) if self._is_carrier(op) else {}
        needed = {use for value, uses in lanes.items() if value in self._reads for use in uses}
        for position, value in enumerate(op.operands):
            if not is_tensor(value):
                continue
            if not self._setting.is_handled(op):
                reads = True
            elif isinstance(op, TensorView) and position == 0:
                reads = op.result in self._reads
            elif lanes:
                reads = (op, position) in needed
            elif isinstance(op, func.Call):
                reads = position in self._setting.contract_of(op).reads
            else:
                reads = not overwrites(op, position)
            if reads:
                self._reads.setdefault(value, []).append((op, position))
                self._reading.add((op, position))

    def _put(self, value: Value, places: Iterable[Place]) -> None:
        places = tuple(dict.fromkeys(places))
        if len(places) > MOST_PLACES:
            for place in places:
                place.buffer.escape()
            return self._put_new(value, "may lie in too many places")
        self._places[value] = places
        for place in places:
            place.buffer.tenants[value] = None

    def _put_new(self, value: Value, why_read_only: str | None = None) -> None:
        self._put(value, [Place(Buffer(value, why_read_only))])

    def _given(self, use: Use) -> Places:
        """Where an operand lies once it is decided. A copy is a buffer that nothing else has."""
        op, position = use
        if use in self.copies:
            return (Place(Buffer(Value(op.operands[position].type, op, 0))),)
        return self._places[op.operands[position]]

    def _enter(self, block: Block, is_entry: bool) -> None:
        op = block.parent
        assert op
        lanes = lanes_of(op) if self._is_carrier(op) else {}
        for value in tensors(block.arguments):
            if is_entry and value.index in self._arguments:
                self._put(value, [Place(self._arguments[value.index])])
            elif isinstance(op, scf.Forall) and self._is_carrier(op):
                is_filled = any(isinstance(u, tensor.ParallelInsertSlice) for u in value.users)
                self._put_new(value, None if is_filled else "is shared by all iterations")
            elif value not in lanes:
                self._put_new(value, "comes from outside")
            elif lanes[value][0][0] is op:
                self._put_new(value)  # The loop decides on its operand once its body is decided.
            else:
                self._put(value, (place for use in lanes[value] for place in self._given(use)))

    def _decide(self, op: Op) -> None:
        for origin in dict.fromkeys(changed_by(op)) if self._shared else ():
            for made in self._shared.get(origin, ()):
                self._change_memref(op, made)
        results, operands = tensors(op.results), tensors(op.operands)
        if not (results or operands):
            return
        if not self._setting.is_handled(op) or op.successors:
            for place in (place for value in operands for place in self._places[value]):
                place.buffer.escape()
            for value in results:
                self._put_new(value, "comes from outside")
        elif isinstance(op, TensorView):
            self._view(op)
        elif isinstance(op, tensor.Insertion | bufferization.MaterializeInDestination):
            self._insert(op)
        elif isinstance(op, Update):
            self._write_all(op, op.destinations if results else ())
            for value, position in zip(results, op.destinations, strict=False):
                self._put(value, self._given((op, position)))
        elif isinstance(op, func.Call):
            self._call(op)
        elif isinstance(op, func.Return):
            self._return(op)
        elif isinstance(op, arith.Select):
            self._put(op.out, self._places[op.if_true] + self._places[op.if_false])
        elif isinstance(op, bufferization.ToBuffer):
            self._write_all(op, () if op.read_only else [0])
            for place in self._given((op, 0)):
                place.buffer.escape()
        elif isinstance(op, bufferization.ToTensor):
            self._put_new(op.out, None if op.writable and op.restrict else "is not writable")
            for origin in origins(op.buffer) if op.restrict else ():
                self._shared.setdefault(origin, []).append(op)
        else:
            for value in results:
                self._put_new(value, "is a constant" if value.constant else None)
                self._undefined |= set() if operands or value.constant else {value}

    def _change_memref(self, op: Op, made: bufferization.ToTensor) -> None:
        """Copies the memref that `op` changes, if a tensor that lies in it is still needed."""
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
        if windows is not None and are_same(self._places[op.operands[0]], target):
            self._needless_unless_copied[op] = made
            return
        is_unsure = buffer.has_escaped or not _is_alone_with(op, made.out)
        reads = [*islice(self._later_reads(buffer, op), _MOST_READS)]
        spoiled = (
            reader
            for reader, n in reads
            if (reader is op and overlap(self._places[op.operands[n]], target))
            or self._is_spoiled((reader, n), (op, -1), target)
        )
        reader = next(spoiled, None)
        if reader or len(reads) == _MOST_READS or (is_unsure and made.out in self._reads):
            self.copies[made, 0] = Copy("it changes while the tensor is in use", reader)

    def _view(self, op: Op) -> None:
        source = op.operands[0]
        step = Window.of(op) if isinstance(op, tensor.ExtractSlice) else op.result
        places = self._places[source]
        self._put(op.result, places if isinstance(op, tensor.Cast) else through(places, step))
        self._undefined |= {op.result} if source in self._undefined else set()

    def _insert(self, op: tensor.Insertion | bufferization.MaterializeInDestination) -> None:
        if not is_tensor(op.dest):
            return
        target = self._places[op.dest]
        target = through(target, Window.of(op)) if isinstance(op, tensor.Insertion) else target
        if are_same(self._places[op.source], target) or op.source in self._undefined:
            self.needless.add(op)
        elif op.results:
            self._write((op, 1), target)
        else:  # An iteration's part of a shared tensor has only one place to go.
            if overlap(self._places[op.source], self._inserted.setdefault(op.block, ())):
                self._copy((op, 0), "an earlier insertion overwrites it")
            self._inserted[op.block] += target
            target[0].buffer.last_write = self._now
        for value in op.results:
            self._put(value, self._given((op, 1)))

    def _call(self, op: func.Call) -> None:
        contract = self._setting.contract_of(op)
        self._write_all(op, [n for n, each in contract.arguments.items() if each.last_write >= 0])
        ours = {buffer: self._given((op, n)) for n, buffer in contract.arguments.items()}
        for buffer, places in ours.items():
            for place in places if buffer.has_escaped else ():
                place.buffer.escape()
        for position, places in contract.results.items():
            value = op.results[position]
            for buffer, _ in places:
                ours.setdefault(buffer, (Place(Buffer(value, buffer.why_read_only)),))
            is_whole = len(places) == 1 and not places[0].path
            found = (ours[each] if is_whole else through(ours[each], value) for each, _ in places)
            self._put(value, (place for places in found for place in places))

    def _return(self, op: func.Return) -> None:
        taken = {*self._arguments.values()}
        for position, value in enumerate(op.operands):
            if is_tensor(value):
                buffers = {place.buffer for place in self._places[value]}
                is_shared = buffers & taken or any(each.why_read_only for each in buffers)
                if self._setting.owns_results and is_shared:
                    self._copy((op, position), "a result must be a new array")
                taken |= buffers
                self._results.setdefault(position, []).extend(self._given((op, position)))

    def _leave(self, op: Op) -> None:
        lanes = {value: uses for value, uses in lanes_of(op).items() if is_tensor(value)}
        carried = {
            value: uses for value, uses in lanes.items() if uses[0][0] is op and not value.op
        }
        outside = self._decide_loop(op, carried)
        for value in tensors(op.results):
            if all(sender.operands[n] in self._undefined for sender, n in lanes[value]):
                self._undefined.add(value)
            # A `for` ends with what it carries, and a `while` with what its test passes on.
            same = [each for each, uses in carried.items() if uses == lanes[value]]
            sent = [self._places[each] for each in same] or map(self._given, lanes[value])
            self._put(
                value,
                (
                    Place(start.buffer, start.path + path)
                    for places in sent
                    for buffer, path in places
                    for start in outside.get(buffer, [Place(buffer)])
                ),
            )

    def _decide_loop(self, op: Op, carried: Mapping[Value, list[Use]]) -> dict[Buffer, Places]:
        """Gives the places outside the loop that each carried tensor's buffer may stand for.

        The body took those buffers to be apart from all others. So a tensor that goes round must
        come back in its own buffer, or in one from inside the loop that no other comes back in.
        """
        own = {self._places[value][0].buffer: value for value in carried}
        ends = {value: use for value, (_, *uses) in carried.items() for use in uses}
        stays = {v for v, use in ends.items() if are_same(self._given(use), self._places[v])}
        taken = {buffer for buffer, value in own.items() if value in stays}
        moved: set[Buffer] = set()
        for value, use in ends.items():
            if value not in stays:
                places = self._given(use)
                buffers = {place.buffer for place in places}
                if buffers & taken or any(
                    b.why_read_only or not op.contains(b.origin) for b in buffers
                ):
                    self._copy(use, "the next iteration needs a buffer of its own")
                    buffers, places = set(), ()
                taken |= buffers
                moved |= buffers - {self._places[value][0].buffer}
                self.wanderers[value] = any(place.path for place in places)
        inits = {buffer: carried[value][0] for buffer, value in own.items()}
        written = [use[1] for b, use in inits.items() if b.last_write >= 0 or b in moved]
        self._write_all(op, written)
        outside = {buffer: self._given(use) for buffer, use in inits.items()}
        for buffer, places in outside.items():
            for place in places if buffer.has_escaped else ():
                place.buffer.escape()
        swapped = [place for buffer in moved & own.keys() for place in outside[buffer]]
        for buffer, value in own.items():
            if value in self.wanderers:
                others = (*outside[buffer], *swapped)
                others = through(others, value) if self.wanderers[value] or swapped else others
                outside[buffer] = (Place(buffer), *others)
        return outside

    def _write_all(self, op: Op, positions: Sequence[int]) -> None:
        written: Places = ()
        for position in positions:
            places = self._places[op.operands[position]]
            if overlap(places, written):
                self._copy((op, position), "another operand is written to the same memory")
            elif self._write((op, position), places):
                written += places

    def _write(self, use: Use, target: Places) -> bool:
        """Tells whether it is in place."""
        if obstacles := [*islice(self._obstacles(use, target), 2)]:
            reason, read = obstacles[0]
            if len(obstacles) > 1 or not read or not self._is_as_cheap(read, use):
                self._copy(use, reason, read[0] if read else None)
                return False
            self._copy(read, "it lies in the memory that the op writes to")
        for place in target:
            place.buffer.last_write = self._now
        return True

    def _is_as_cheap(self, read: Use, write: Use) -> bool:
        """If the old elements matter, it is no dearer to copy an input that lies in the way."""
        op, position = read
        is_input = op is write[0] and isinstance(op, Update) and position not in op.destinations
        is_repeated = _repeat_together(op, op, op.operands[position])
        return is_input and self._is_read(write) and not is_repeated

    def _copy(self, use: Use, reason: str, reader: Op | None = None) -> None:
        self.copies[use] = Copy(reason, reader, self._is_read(use))

    def _is_read(self, use: Use) -> bool:
        return use in self._reading and use[0].operands[use[1]] not in self._undefined

    def _obstacles(self, use: Use, target: Places) -> Iterator[tuple[str, Use | None]]:
        op, checked = use[0], 0
        if self._setting.always_copies:
            yield "every write is to copy", None
        for buffer in dict.fromkeys(place.buffer for place in target):
            if buffer.why_read_only:
                yield f"it {buffer.why_read_only}", None
            if overlap(target, buffer.written_as_memref):
                yield "the program has written to its memref", None
            if not _is_alone_with(op, buffer.origin):
                yield "other iterations or branches may use it", None
            if self._is_carrier(op) and buffer.last_write > self._start[op]:
                yield "the loop also writes to it under its old name", None
            for read in self._later_reads(buffer, op):
                if (checked := checked + 1) > _MOST_READS:
                    yield "its memory has too many readers to check", None
                elif self._is_spoiled(read, use, target):
                    yield "its old value is still needed", read

    def _later_reads(self, buffer: Buffer, op: Op) -> Iterator[Use]:
        for tenant in [*buffer.tenants]:
            reads = self._reads.get(tenant, []) if tenant not in self._undefined else []
            while reads and not self._may_come_later(reads[-1][0], op, tenant):
                reads.pop()
            if not reads:
                del buffer.tenants[tenant]
            yield from (read for read in reads if self._may_come_later(read[0], op, tenant))

    def _may_come_later(self, reader: Op, op: Op, value: Value) -> bool:
        is_later = self._start[reader] >= self._start[op] or reader.contains(op)
        return is_later or _repeat_together(reader, op, value)

    def _is_spoiled(self, read: Use, write: Use, target: Places) -> bool:
        (reader, position), op = read, write[0]
        value = reader.operands[position]
        places = self._places[value]
        if not _repeat_together(reader, op, value):
            is_in_step = reader is op and _is_elementwise(op, position, write[1])
            if read == write or (is_in_step and are_same(places, target)):
                return False
            if (reader is op and read in self.copies) or _exclude_each_other(reader, op):
                return False
        if isinstance(reader, tensor.ExtractSlice):
            places = through(places, Window.of(reader))
        elif isinstance(reader, tensor.Insertion) and position == 1:
            # It keeps only what lies outside its slice, which the next iteration may move.
            if any(_changes_sooner(n, value) for n in reader.operands[2:]):
                return overlap(places, target)
            holes = {place: place.through(Window.of(reader)) for place in places}
            return any(
                t.overlaps(p) and not t.is_within(h) for t in target for p, h in holes.items()
            )
        return overlap(places, target)


def lanes_of(op: Op) -> dict[Value, list[Use]]:
    """What may be sent to each value that the op hands on. Its own operand comes first."""
    if isinstance(op, scf.Forall):
        pairs = zip(op.shared, op.results, op.destinations, strict=True)
        return {value: [(op, position)] for *values, position in pairs for value in values}
    return {
        value: [(sender, len(sender.operands) + lane) for sender in channel.senders]
        for channel in channels(op)
        for lane, (_, received) in enumerate(channel.lanes(), -channel.width)
        for value in received
    }


def _is_elementwise(op: Op, read: int, written: int) -> bool:
    return isinstance(op, Update) and op.is_elementwise(read, written)


def _repeat_together(a: Op, b: Op, value: Value) -> bool:
    """Whether some loop runs both again, on the same `value`."""
    loop = next((op for op in a.ancestors() if op.traits & LOOP and op.contains(b)), None)
    return loop is not None and not loop.contains(value)


def _changes_sooner(number: Value, value: Value) -> bool:
    """Whether a loop computes `number` anew while `value` stays the same."""
    owner = number.block.parent
    assert owner
    loop = next((op for op in (owner, *owner.ancestors()) if op.traits & LOOP), None)
    return number.as_int is None and loop is not None and not loop.contains(value)


def _exclude_each_other(a: Op, b: Op) -> bool:
    """Whether they are in different branches of one conditional."""
    regions = {op.parent: op.block.region for op in (a, *a.ancestors()) if op.parent}
    inner = next(op for op in (b, *b.ancestors()) if op.parent in regions)
    joint = inner.parent
    if not isinstance(joint, Carrier) or joint.traits & LOOP:
        return False
    return regions[joint] is not inner.block.region


def _is_alone_with(op: Op, origin: Value) -> bool:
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
