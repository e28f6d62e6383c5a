"""The bufferization dialect: ops on the border between tensors and buffers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.dialects.memref.casts import cast_mismatch, require_same, shape_mismatch
from minimlir.dialects.shaped import DynamicallySized
from minimlir.ir import (
    DYNAMIC,
    I1,
    INDEX,
    Attribute,
    Folded,
    Layout,
    Mixed,
    Op,
    Region,
    Type,
    Value,
    mixed,
)
from minimlir.ir.constraints import ANY_MEMREF, ANY_TENSOR, TENSOR, same_as
from minimlir.ir.fields import operand, operands, optional_operand, prop, region, result, results
from minimlir.ir.interfaces import Bufferizable, Update
from minimlir.ir.kinds import INT64_ARRAY, PRESENCE
from minimlir.ir.traits import AFFINE_SCOPE, ALLOCATE, FREE, PURE, READ, TERMINATOR, WRITE
from minimlir.ir.types import (
    AnyMemRefType,
    AnyTensorType,
    MemRefType,
    ShapedType,
    TensorType,
    UnrankedMemRefType,
)
from minimlir.ir.verifier import require_types, types_of


def memref_type(like: Any, is_identity: bool = True, space: Attribute | None = None) -> Any:
    """Gives the memref type of the shape of `like`, with the identity or a dynamic layout."""
    if not isinstance(like, ShapedType):
        return UnrankedMemRefType(like.element, space)
    plain = MemRefType(like.shape, like.element, None, space)
    unknown = Layout(DYNAMIC, like.shape, (DYNAMIC,) * like.rank)
    return plain if is_identity else plain.with_layout(unknown)


def _require_alike(op: Op, a: Value, b: Value, exactly: bool = True) -> None:
    shapes = {getattr(value.type, "shape", None) for value in (a, b)}
    differ = len(shapes) > 1 if exactly else shape_mismatch(a.type, b.type)
    if differ or a.type.element is not b.type.element:
        raise op.error(f"needs the same shape and elements in {a.type} and {b.type}")


class AllocTensor(Bufferizable, DynamicallySized, name="bufferization.alloc_tensor"):
    """A tensor that gets a buffer of its own. Its elements are those of `copy`, or arbitrary."""

    dynamic_sizes: Sequence[Value] = operands(INDEX, default=())
    copy: Value[TensorType] | None = optional_operand(same_as("out"), default=None)
    size_hint: Value | None = optional_operand(INDEX, default=None)
    memory_space: Attribute | None = prop(default=None)
    out: Value[TensorType] = result(TENSOR, effect=ALLOCATE)
    syntax = (
        "`(` $dynamic_sizes `)` (`copy` `(` $copy^ `)`)? (`size_hint` `` `=` `` $size_hint^)?",
        "attr-dict `:` type($out)",
    )
    only_moves = True

    def verify(self) -> None:
        mixed.require_filled(() if self.copy else self.out.type.shape, self.dynamic_sizes, "size")


class DeallocTensor(Bufferizable, name="bufferization.dealloc_tensor"):
    """Frees a tensor's buffer."""

    tensor: Value = operand(ANY_TENSOR)
    syntax = "$tensor attr-dict `:` type($tensor)"

    def reads_operand(self, position: int) -> bool:
        return False


class ToTensor(Bufferizable, name="bufferization.to_tensor"):
    """A buffer's elements as a tensor.

    `restrict` promises that no other tensor is made of it, and `writable` lets it be overwritten.
    """

    buffer: Value = operand(ANY_MEMREF, effect=READ)
    restrict: bool = prop(PRESENCE, default=False)
    writable: bool = prop(PRESENCE, default=False)
    out: Value = result(ANY_TENSOR)
    syntax = (
        "$buffer (`restrict` $restrict^)? (`writable` $writable^)?",
        "attr-dict `:` type($buffer) `to` type($out)",
    )

    def verify(self) -> None:
        _require_alike(self, self.buffer, self.out)

    def fold(self) -> Folded:
        """to_tensor(to_buffer(x)) = x, if nothing can have written to the buffer."""
        made = self.buffer.producer(ToBuffer)
        if made and (made.read_only or self.buffer.has_one_use):
            return made.tensor if made.tensor.type is self.out.type else None
        return None


def backing_of(tensor: Value) -> tuple[ToTensor, list[Any]] | None:
    """Finds the `to_tensor` that this is an updated version of, and the slices that lead here."""
    slices: list[Op] = []
    seen = set()  # Code that cannot be reached may update its own result.
    while (op := tensor.op) and op not in seen:
        seen.add(op)
        if isinstance(op, ToTensor):
            return op, slices[::-1]
        if isinstance(op, Update):
            tensor = op.destination_of(tensor)
        elif op.name in ("tensor.cast", "tensor.extract_slice"):
            slices += [op] * (op.name != "tensor.cast")
            tensor = op.operands[0]
    return None


class ToBuffer(Bufferizable, name="bufferization.to_buffer", traits=PURE):
    """The buffer that will hold a tensor. `read_only` promises that nothing writes to it."""

    tensor: Value = operand(ANY_TENSOR)
    read_only: bool = prop(PRESENCE, default=False)
    out: Value = result(ANY_MEMREF)
    syntax = "$tensor (`read_only` $read_only^)? attr-dict `:` type($tensor) `to` type($out)"
    only_moves = True

    def verify(self) -> None:
        _require_alike(self, self.tensor, self.out)

    def fold(self) -> Folded:
        made = self.tensor.producer(ToTensor)
        return made.buffer if made and made.buffer.type is self.out.type else None


class MaterializeInDestination(Update, name="bufferization.materialize_in_destination"):
    """Puts the source's elements in the destination, which is a tensor or a buffer."""

    source: Value = operand(ANY_TENSOR)
    dest: Value = operand(ANY_TENSOR | ANY_MEMREF)
    restrict: bool = prop(PRESENCE, default=False)
    writable: bool = prop(PRESENCE, default=False)
    outputs: Sequence[Value] = results(ANY_TENSOR)
    syntax = (
        "$source `in` (`restrict` $restrict^)? (`writable` $writable^)? $dest",
        "attr-dict `:` functional-type",
    )
    only_moves = True

    def reads_operand(self, position: int) -> bool:
        return position == 0

    def infer(self) -> list[Type]:
        return [] if isinstance(self.dest.type, AnyMemRefType) else [self.dest.type]

    @property
    def backing(self) -> tuple[ToTensor, list[Any]] | None:
        """If a destination that is a tensor stands for a writable memref, that gets written."""
        found = backing_of(self.dest) if self.results else None
        is_writable = found and found[0].restrict and found[0].writable
        return (
            found if found and is_writable and isinstance(found[0].out.type, TensorType) else None
        )

    def effects(self) -> list[tuple[int, Value]]:
        return [] if self.results and not self.backing else [(WRITE, self.dest)]

    def verify(self) -> None:
        require_types(self, "results", self.result_types, self.infer())
        _require_alike(self, self.source, self.dest, exactly=False)
        if self.writable == bool(self.results) or (self.restrict and self.results):
            raise self.error("needs 'writable' for a memref, and takes no keyword for a tensor")


class WithBuffers(Update, name="bufferization.with_buffers", traits=AFFINE_SCOPE):
    """Runs its body on buffers that hold its tensor operands. It is minimlir's own op.

    The results are the final contents of the buffers at `written`, and then what the body yields.
    The body writes to no other of them, and ignores the old contents of those at `unread`.
    `elementwise` lists pairs of a read and a written operand that may be one buffer.
    """

    inputs: Sequence[Value] = operands()
    written: tuple[int, ...] = prop(INT64_ARRAY)
    unread: tuple[int, ...] = prop(INT64_ARRAY)
    elementwise: tuple[int, ...] = prop(INT64_ARRAY)
    pure: bool = prop(PRESENCE, default=False)
    outputs: Sequence[Value] = results()
    body: Region = region(terminator="bufferization.yield")

    @property
    def destinations(self) -> Sequence[int]:
        return self.written

    def reads_operand(self, position: int) -> bool:
        return position not in self.unread

    def is_elementwise(self, read: int, written: int) -> bool:
        return (read, written) in zip(self.elementwise[::2], self.elementwise[1::2], strict=False)

    def effects(self) -> Sequence[tuple[int, Value]] | None:
        return () if self.pure else None

    def verify_regions(self) -> None:
        block, types = self.body.entry, types_of(self.operands)
        tensors = {n for n, type in enumerate(types) if isinstance(type, AnyTensorType)}
        if len(tensors & {*self.written}) != len(self.written):
            raise self.error("needs distinct tensor operands as its destinations")
        buffers = [memref_type(t, False) if n in tensors else t for n, t in enumerate(types)]
        require_types(self, "body's arguments", block.argument_types, buffers)
        yielded = types_of(block.terminator.operands)
        if any(isinstance(type, AnyTensorType) for type in yielded):
            raise self.error("cannot yield a tensor")
        updated = [types[position] for position in self.written]
        require_types(self, "results", self.result_types, updated + yielded)


class Yield(Op, name="bufferization.yield", traits=PURE | TERMINATOR):
    """Ends the body of a `with_buffers` with its results that are not tensors."""

    values: Sequence[Value] = operands(default=())
    parents = ("bufferization.with_buffers",)


class Clone(Op, name="bufferization.clone"):
    """A new buffer with the same elements."""

    source: Value = operand(ANY_MEMREF, effect=READ)
    out: Value = result(ANY_MEMREF, effect=ALLOCATE)
    syntax = "$source attr-dict `:` type($source) `to` type($out)"

    def verify(self) -> None:
        require_same(self, "element")
        if fault := cast_mismatch(self.source.type, self.out.type):
            raise self.error(f"cannot copy {self.source.type} to {self.out.type}: {fault}")


class Dealloc(Op, name="bufferization.dealloc"):
    """Frees, once, each allocation that has a buffer whose condition holds and none retained.

    Each result says whether such an allocation was spared for that retained buffer.
    """

    buffers: Sequence[Value] = operands(ANY_MEMREF, effect=FREE)
    conditions: Sequence[Value] = operands(I1)
    retained: Sequence[Value] = operands(ANY_MEMREF)
    owned: Sequence[Value] = results(I1)
    syntax = (
        "(` ` `(` $buffers^ `:` type($buffers) `)` `if` ` ` `(` $conditions `)`)?",
        "(`retain` ` ` `(` $retained^ `:` type($retained) `)`)? attr-dict",
    )

    def infer(self) -> list[Type]:
        return [I1] * len(self.retained)

    def verify(self) -> None:
        if len(self.buffers) != len(self.conditions):
            raise self.error("needs one condition for each buffer")
        require_types(self, "results", self.result_types, self.infer())
