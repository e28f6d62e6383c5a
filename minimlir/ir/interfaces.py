"""What an op may be, beyond its traits. Analyses ask these, so they serve plug-ins too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

from .affine_map import AffineMap
from .builder import Builder
from .core import Block, Region, Value
from .declaration import Op
from .diagnostics import Invalid, count
from .traits import ALLOCATION_SCOPE, LOOP, NESTED_EFFECTS, SHAPE_ONLY, WRITE


class Channel(NamedTuple):
    """Parallel lanes through an op's regions. In each, any sender's operand may become any
    receiver's value.

    The lanes are the last `width` operands of a sender, and the last results or arguments of a
    receiver.
    """

    width: int
    senders: Sequence[Op]
    receivers: Sequence[Op | Block]

    def lanes(self) -> list[tuple[tuple[Value, ...], tuple[Value, ...]]]:
        """What is sent and what is received, in each lane."""
        sent = [sender.operands for sender in self.senders]
        received = [r.arguments if isinstance(r, Block) else r.results for r in self.receivers]
        return [
            (tuple(each[lane] for each in sent), tuple(each[lane] for each in received))
            for lane in range(-self.width, 0)
        ]


class Carrier(Op, traits=NESTED_EFFECTS):
    """Hands values through its regions. Unless it says more, what they yield are its results."""

    def channels(self) -> list[Channel]:
        if not (width := len(self.results)):
            return []
        ends = [block.last for region in self.regions for block in region]
        yields = [end for end in ends if end and not end.successors and len(end.operands) == width]
        return [Channel(width, yields, [self])]


class Loop(Carrier, traits=LOOP | ALLOCATION_SCOPE):
    """Runs one block for each value of an index, and carries values from each run to the next.

    They start as its last operands, `inits`, and end as its results. Its `body` takes them after
    the index.
    """

    if TYPE_CHECKING:

        @property
        def inits(self) -> Sequence[Value]: ...
        @inits.setter
        def inits(self, inits: Sequence[Value]) -> None: ...
        @property
        def body(self) -> Region: ...

    @property
    def induction(self) -> Value:
        return self.regions[0].entry.arguments[0]

    @property
    def carried(self) -> list[Value]:
        """The block's arguments for the carried values."""
        return self.regions[0].entry.arguments[1:]

    @property
    def yielded(self) -> list[Value]:
        return self.regions[0].entry.terminator.operands

    @property
    def trip_count(self) -> int | None:
        """How many times the block runs, if that is known."""
        return None

    def channels(self) -> list[Channel]:
        block = self.regions[0].entry
        return [Channel(len(self.results), [self, block.terminator], [block, self])]


def trips_in(span: int | None, step: int | None) -> int | None:
    """Of a loop whose upper bound is `span` above its lower one. None is an unknown number."""
    if span is not None and span <= 0:
        return 0
    return -(-span // step) if span and step and step > 0 else None


def require_indices(buffer: Value, indices: Sequence[object]) -> None:
    """One for each dimension of the buffer."""
    if (rank := buffer.type.rank) != len(indices):
        wanted = count(rank, "index", "indices")
        raise Invalid(f"needs {wanted} for {buffer.type}, but has {len(indices)}")


class Bufferizable(Op):
    """Says how it uses its tensor operands, like MLIR's `BufferizableOpInterface`.

    Unless it says more, it reads each of them, in any order, and writes to none.
    """

    only_moves: ClassVar[bool] = False
    """Whether it just passes its tensors' elements on, as a slice or an insertion does."""

    def reads_operand(self, position: int) -> bool:
        """Whether the operand's elements matter. Those of a destination do if any is kept."""
        return not self.traits & SHAPE_ONLY

    def computes_with(self, position: int) -> bool:
        """Whether it looks at the operand's elements, beyond passing them on."""
        return not self.only_moves and self.reads_operand(position)

    def is_elementwise(self, read: int, written: int) -> bool:
        """Whether it reads no element of one operand after writing that of the other at the same
        indices, so that the two may be one buffer."""
        return False

    def bufferize(self, b: Builder) -> Sequence[Value] | None:
        """Builds the op's work, once its tensor operands are memrefs of any strides.

        It writes to the destinations in place, and returns the results that are not tensors.
        Built-in ops have their rules in `lowering/bufferize/buffers.py` instead.
        """
        raise self.error("cannot be bufferized: its class has no method 'bufferize'")


class TensorView(Bufferizable):
    """Its result aliases the buffer of its first operand, or a part of it."""

    only_moves = True


class Update(Bufferizable):
    """Each tensor result is a changed version of an operand, its destination, as in MLIR's
    `DestinationStyleOpInterface`. Those results come before any others.

    The two have the same shape, so one buffer can hold both in turn.
    """

    @property
    def destinations(self) -> Sequence[int]:
        """The operands' positions, in the order of the results. By default, the last ones."""
        return range(len(self.operands) - len(self.results), len(self.operands))

    def destination_of(self, result: Value) -> Value:
        return self.operands[self.destinations[result.index]]

    def with_operands(self, operands: Sequence[Value]) -> Self:
        """Gives a detached copy that works on these, with results of their destinations' types."""
        new = self.clone()
        new.set_operands(operands)
        for result in new.results:
            result.type = new.destination_of(result).type
        return new


class Access(Op):
    """Reads or writes a buffer, starting from one element of it.

    Unless it says more, the buffer is the operand that it declares an effect on, and the element
    is at its operands `indices`.
    """

    is_one_element: ClassVar[bool] = True
    """Whether it uses that element and no other, unlike a vector's load or a mere hint."""

    @property
    def buffer(self) -> Value:
        return self.declaration.effectful[0].items(self)[0]  # type: ignore[no-any-return]

    @property
    def place(self) -> tuple[AffineMap, list[Value]]:
        """The indices of the first element, as a map and its operands."""
        indices = self.declaration.fields["indices"].items(self)
        return AffineMap.identity(len(indices)), indices

    @property
    def writes(self) -> bool:
        return any(effect & WRITE for effect, _ in self.effects() or ())
