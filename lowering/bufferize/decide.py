"""Decides which operands must be copied, so that every other write can be in place.

The rule: an op may overwrite memory unless it is read-only, or a tensor that aliases it may still
be read. Ops are decided in program order. Views never copy.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from minimlir.dialects import arith, bufferization, func, scf, tensor
from minimlir.ir import Block, Op, Value
from minimlir.ir.interfaces import TensorView, Update
from minimlir.lowering.analysis.origins import Origin, origins
from minimlir.lowering.analysis.slices import (
    Buffer,
    Place,
    Places,
    UnitReshape,
    Window,
    are_equivalent,
    overlap,
    through,
)
from minimlir.lowering.analysis.tensor_uses import (
    Use,
    channels,
    in_order,
    incoming_operands,
    is_tensor,
    overwrites,
    tensors,
)

from .conflicts import AliasState
from .snapshots import changed_by


class FunctionSummary(NamedTuple):
    """What a function does with its tensors. Positions count all of its arguments and results."""

    arguments: dict[int, Buffer]
    reads: set[int]
    results: dict[int, Places]


class Options(NamedTuple):
    is_handled: Callable[[Op], bool]
    summary_of: Callable[[func.Call], FunctionSummary]
    always_copies: bool = False
    owns_results: bool = False
    """Whether each result must be a new buffer that it shares with nothing."""


class Decisions(AliasState):
    """The in-place analysis of one function, whose tensor arguments are in `arguments`."""

    def __init__(self, function: Op, arguments: dict[int, Buffer], options: Options) -> None:
        steps = [*in_order(function)]
        super().__init__(steps, options.always_copies)
        self.redundant: set[Op] = set()
        """Insertions whose source is already equivalent to the slice that they write."""
        self.non_equivalent: dict[Value, bool] = {}
        """The iter_args that come back in another buffer, and whether that may be a slice."""
        self._options, self._arguments = options, arguments
        self._results: dict[int, list[Place]] = {}
        self._inserted: dict[Block, Places] = {}
        """What each `scf.forall.in_parallel` has written so far."""
        self._shared: dict[Origin, list[bufferization.ToTensor]] = {}
        """The tensors that so far share the memory of a memref."""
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
        self.redundant.update(
            op for op, made in self._redundant_unless_copied.items() if (made, 0) not in self.copies
        )
        results = {n: tuple(dict.fromkeys(places)) for n, places in self._results.items()}
        self.types = {value: value.type for value in self._places}
        """Of every tensor in the function."""
        self.summary = FunctionSummary(arguments, read, results)

    def _is_carrier(self, op: Op) -> bool:
        return self._options.is_handled(op) and (bool(channels(op)) or isinstance(op, scf.Forall))

    def _note_reads(self, op: Op) -> None:
        """Records the op's reads. Ops come last first, so a view's or iter_arg's are known."""
        incoming = incoming_operands(op) if self._is_carrier(op) else {}
        needed = {use for value, uses in incoming.items() if value in self._reads for use in uses}
        for position, value in enumerate(op.operands):
            if not is_tensor(value):
                continue
            if not self._options.is_handled(op):
                reads = True
            elif isinstance(op, TensorView) and position == 0:
                reads = op.result in self._reads
            elif incoming:
                reads = (op, position) in needed
            elif isinstance(op, func.Call):
                reads = position in self._options.summary_of(op).reads
            else:
                reads = not overwrites(op, position)
            if reads:
                self._reads.setdefault(value, []).append((op, position))
                self._reading.add((op, position))

    def _enter(self, block: Block, is_entry: bool) -> None:
        op = block.parent
        assert op
        incoming = incoming_operands(op) if self._is_carrier(op) else {}
        for value in tensors(block.arguments):
            if is_entry and value.index in self._arguments:
                self._assign(value, [Place(self._arguments[value.index])])
            elif isinstance(op, scf.Forall) and self._is_carrier(op):
                is_filled = any(isinstance(u, tensor.ParallelInsertSlice) for u in value.users)
                self._assign_new_buffer(value, None if is_filled else "is shared by all iterations")
            elif value not in incoming:
                self._assign_new_buffer(value, "comes from outside")
            elif incoming[value][0][0] is op:
                self._assign_new_buffer(
                    value
                )  # The loop decides on its operand once its body is decided.
            else:
                self._assign(
                    value, (place for use in incoming[value] for place in self._operand_places(use))
                )

    def _decide(self, op: Op) -> None:
        for origin in dict.fromkeys(changed_by(op)) if self._shared else ():
            for made in self._shared.get(origin, ()):
                self._change_memref(op, made)
        results, operands = tensors(op.results), tensors(op.operands)
        if not (results or operands):
            return
        if not self._options.is_handled(op) or op.successors:
            for place in (place for value in operands for place in self._places[value]):
                place.buffer.escape()
            for value in results:
                self._assign_new_buffer(value, "comes from outside")
        elif isinstance(op, TensorView):
            self._view(op)
        elif isinstance(op, tensor.Insertion | bufferization.MaterializeInDestination):
            self._insert(op)
        elif isinstance(op, Update):
            self._write_all(op, op.destinations if results else ())
            for value, position in zip(results, op.destinations, strict=False):
                self._assign(value, self._operand_places((op, position)))
        elif isinstance(op, func.Call):
            self._call(op)
        elif isinstance(op, func.Return):
            self._return(op)
        elif isinstance(op, arith.Select):
            self._assign(op.out, self._places[op.if_true] + self._places[op.if_false])
        elif isinstance(op, bufferization.ToBuffer):
            self._write_all(op, () if op.read_only else [0])
            for place in self._operand_places((op, 0)):
                place.buffer.escape()
        elif isinstance(op, bufferization.ToTensor):
            self._assign_new_buffer(
                op.out, None if op.writable and op.restrict else "is not writable"
            )
            for origin in origins(op.buffer) if op.restrict else ():
                self._shared.setdefault(origin, []).append(op)
        else:
            for value in results:
                self._assign_new_buffer(value, "is a constant" if value.constant else None)
                self._undefined |= set() if operands or value.constant else {value}

    def _view(self, op: Op) -> None:
        source = op.operands[0]
        step = Window.of(op) if isinstance(op, tensor.ExtractSlice) else UnitReshape.of(op)
        places = self._places[source]
        self._assign(
            op.result, places if isinstance(op, tensor.Cast) else through(places, step or op.result)
        )
        self._undefined |= {op.result} if source in self._undefined else set()

    def _insert(self, op: tensor.Insertion | bufferization.MaterializeInDestination) -> None:
        if not is_tensor(op.dest):
            return
        target = self._places[op.dest]
        target = through(target, Window.of(op)) if isinstance(op, tensor.Insertion) else target
        if are_equivalent(self._places[op.source], target) or op.source in self._undefined:
            self.redundant.add(op)
        elif op.results:
            self._write((op, 1), target)
        else:  # An iteration's part of a shared tensor has only one place to go.
            if overlap(self._places[op.source], self._inserted.setdefault(op.block, ())):
                self._copy((op, 0), "an earlier insertion overwrites it")
            self._inserted[op.block] += target
            target[0].buffer.last_write = self._now
        for value in op.results:
            self._assign(value, self._operand_places((op, 1)))

    def _call(self, op: func.Call) -> None:
        summary = self._options.summary_of(op)
        self._write_all(op, [n for n, each in summary.arguments.items() if each.last_write >= 0])
        ours = {buffer: self._operand_places((op, n)) for n, buffer in summary.arguments.items()}
        for buffer, places in ours.items():
            for place in places if buffer.has_escaped else ():
                place.buffer.escape()
        for position, places in summary.results.items():
            value = op.results[position]
            for buffer, _ in places:
                ours.setdefault(buffer, (Place(Buffer(value, buffer.why_read_only)),))
            is_whole = len(places) == 1 and not places[0].path
            found = (ours[each] if is_whole else through(ours[each], value) for each, _ in places)
            self._assign(value, (place for places in found for place in places))

    def _return(self, op: func.Return) -> None:
        taken = {*self._arguments.values()}
        for position, value in enumerate(op.operands):
            if is_tensor(value):
                buffers = {place.buffer for place in self._places[value]}
                is_shared = buffers & taken or any(each.why_read_only for each in buffers)
                if self._options.owns_results and is_shared:
                    self._copy((op, position), "a result must be a new array")
                taken |= buffers
                self._results.setdefault(position, []).extend(self._operand_places((op, position)))

    def _leave(self, op: Op) -> None:
        incoming = {
            value: uses for value, uses in incoming_operands(op).items() if is_tensor(value)
        }
        carried = {
            value: uses for value, uses in incoming.items() if uses[0][0] is op and not value.op
        }
        outside = self._decide_loop(op, carried)
        for value in tensors(op.results):
            if all(sender.operands[n] in self._undefined for sender, n in incoming[value]):
                self._undefined.add(value)
            # A `for` ends with what it carries, and a `while` with what its test passes on.
            same = [each for each, uses in carried.items() if uses == incoming[value]]
            sent = [self._places[each] for each in same] or map(
                self._operand_places, incoming[value]
            )
            self._assign(
                value,
                (
                    Place(start.buffer, start.path + path)
                    for places in sent
                    for buffer, path in places
                    for start in outside.get(buffer, [Place(buffer)])
                ),
            )

    def _decide_loop(self, op: Op, carried: Mapping[Value, list[Use]]) -> dict[Buffer, Places]:
        """Gives the places outside the loop that each iter_arg's buffer may stand for.

        The body took those buffers to alias no others. So an iter_arg must be yielded in its own
        buffer, or in one from inside the loop that no other is yielded in.
        """
        own = {self._places[value][0].buffer: value for value in carried}
        ends = {value: use for value, (_, *uses) in carried.items() for use in uses}
        equivalent = {
            v
            for v, use in ends.items()
            if are_equivalent(self._operand_places(use), self._places[v])
        }
        taken = {buffer for buffer, value in own.items() if value in equivalent}
        moved: set[Buffer] = set()
        for value, use in ends.items():
            if value not in equivalent:
                places = self._operand_places(use)
                buffers = {place.buffer for place in places}
                if buffers & taken or any(
                    b.why_read_only or not op.contains(b.origin) for b in buffers
                ):
                    self._copy(use, "the next iteration needs a buffer of its own")
                    buffers, places = set(), ()
                taken |= buffers
                moved |= buffers - {self._places[value][0].buffer}
                self.non_equivalent[value] = any(place.path for place in places)
        inits = {buffer: carried[value][0] for buffer, value in own.items()}
        written = [use[1] for b, use in inits.items() if b.last_write >= 0 or b in moved]
        self._write_all(op, written)
        outside = {buffer: self._operand_places(use) for buffer, use in inits.items()}
        for buffer, places in outside.items():
            for place in places if buffer.has_escaped else ():
                place.buffer.escape()
        swapped = [place for buffer in moved & own.keys() for place in outside[buffer]]
        for buffer, value in own.items():
            if value in self.non_equivalent:
                others = (*outside[buffer], *swapped)
                others = through(others, value) if self.non_equivalent[value] or swapped else others
                outside[buffer] = (Place(buffer), *others)
        return outside
