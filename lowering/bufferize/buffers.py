"""Rewrites each op on tensors as ops on memrefs, once its operands are memrefs.

A value keeps its identity and changes its type, so regions and branches need no rebuilding.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

from minimlir.dialects import arith, bufferization, linalg, memref, tensor, vector
from minimlir.dialects.bufferization import memref_type
from minimlir.dialects.memref.casts import cast_mismatch
from minimlir.ir import (
    DYNAMIC,
    Attribute,
    Block,
    LocatedError,
    MemRefType,
    SymbolTable,
    Type,
    Value,
)
from minimlir.ir.core import checked_values
from minimlir.ir.effects import has_no_effects
from minimlir.ir.interfaces import Bufferizable, Update
from minimlir.ir.types import ShapedType, TensorType
from minimlir.ir.verifier import require_types, types_of
from minimlir.lowering.analysis.slices import UnitReshape
from minimlir.lowering.analysis.tensor_uses import is_tensor, tensors
from minimlir.rewrite import Patterns, Replacement, Rewriter

rules = Patterns()


def common_type(values: Sequence[Value]) -> Any:
    first = values[0].type
    is_same = all(value.type is first for value in values)
    return first if is_same else memref_type(first, False, first.space)


def always_has_layout(old: Type, new: Type) -> bool:
    """Whether every memref of the old type has the new one's layout."""
    if (
        not (isinstance(old, MemRefType) and isinstance(new, MemRefType))
        or old.layout is new.layout
    ):
        return True
    if cast_mismatch(old, new) or not (old.strided and new.strided):
        return False
    wanted = new.known._replace(sizes=old.shape)
    return old.known.refined(wanted) == old.known if new.layout else old.is_row_major


class Bufferizer(Rewriter):
    def __init__(self, symbols: SymbolTable, alignment: int) -> None:
        super().__init__()
        self._symbols, self._alignment = symbols, alignment or None
        self._constants: dict[Attribute, memref.Global] = {}

    def allocate(self, type: MemRefType, dynamic_sizes: Sequence[Value]) -> Value:
        return self.emit(memref.Alloc(dynamic_sizes, (), self._alignment, returns=type))

    def duplicate(self, buffer: Value, has_elements: bool = True, near: Any = None) -> Value:
        """Copies a buffer, into the memory space of the type `near` or else its own."""
        type = buffer.type
        if not isinstance(type, MemRefType):
            return self.emit(bufferization.Clone(buffer, returns=type))
        unknown = (dim for dim, size in enumerate(type.shape) if size is DYNAMIC)
        sizes = [self.fold(memref.Dim(buffer, self.index(dim))) for dim in unknown]
        new = self.allocate(memref_type(type, space=(near or type).space), sizes)
        if has_elements:
            self.add(memref.Copy(buffer, new))
        return new

    def cast(self, buffer: Value, type: Any) -> Value:
        if buffer.type is type:
            return buffer
        if buffer.type.space is not type.space:
            raise LocatedError(self.loc, f"needs {buffer.type} in another memory space, as {type}")
        return self.fold(memref.Cast(buffer, returns=type))

    def cast_like(self, buffer: Value, like: Type) -> Value:
        """Casts to a tensor's shape. The layout stays, unless a rank is involved."""
        old = buffer.type
        if isinstance(old, MemRefType) and isinstance(like, ShapedType):
            return self.cast(buffer, old.with_shape(like.shape))
        return self.cast(buffer, memref_type(like, False, old.space))

    def fit(self, buffer: Value, type: Any) -> Value:
        """Casts to `type`, through a copy unless the memory space and layout are sure to match."""
        if buffer.type is type:  # Such as a scalar.
            return buffer
        fits = buffer.type.space is type.space and always_has_layout(buffer.type, type)
        return self.cast(buffer if fits else self.duplicate(buffer, near=type), type)

    def constant_buffer(self, elements: Any) -> Value:
        if elements not in self._constants:
            type = memref_type(elements.type)
            shape = "x".join(map(str, type.shape))
            name = self._symbols.unused_name(f"__constant_{shape}x{type.element}")
            made = memref.Global(name, type, unencoded(elements), True, "private", self._alignment)
            self._constants[elements], made.loc = made, self.loc
            self._symbols.add(made)
        found = self._constants[elements]
        return self.emit(memref.GetGlobal(found.sym_name, returns=found.type))


@rules.on(arith.Constant)
def constant(op: arith.Constant, b: Bufferizer) -> Replacement:
    return b.constant_buffer(op.value)


@rules.on(tensor.Empty)
def empty(op: tensor.Empty, b: Bufferizer) -> Replacement:
    return b.allocate(memref_type(op.out.type), op.dynamic_sizes)


@rules.on(bufferization.AllocTensor)
def alloc_tensor(op: bufferization.AllocTensor, b: Bufferizer) -> Replacement:
    space = op.memory_space if str(op.memory_space) != "0 : i64" else None
    type = memref_type(op.out.type, space=space)
    return b.duplicate(op.copy) if op.copy else b.allocate(type, op.dynamic_sizes)


@rules.on(tensor.Cast)
def cast(op: tensor.Cast, b: Bufferizer) -> Replacement:
    return b.cast_like(op.source, op.out.type)


@rules.on(tensor.Regroup)
def regroup(op: tensor.Regroup, b: Bufferizer) -> Replacement:
    source: Value = op.source
    if isinstance(op, tensor.ExpandShape):
        shape = zip(op.sizes, op.out.type.shape, strict=True)
        sizes = [typed if isinstance(typed, int) else b.index(size) for size, typed in shape]
        return memref.ExpandShape.of(source, op.groups, sizes)
    type = source.type
    may_copy = type.layout and not UnitReshape.of(op)
    if may_copy and not all(each.truth for each in type.known.collapse_conditions(op.groups)):
        source = b.duplicate(source)
    return memref.CollapseShape(source, op.groups)


@rules.on(tensor.Reshape)
def reshape(op: tensor.Reshape, b: Bufferizer) -> Replacement:
    (source, shape), space = op.operands, op.source.type.space
    source = b.fit(source, memref_type(source.type, space=space))
    return memref.Reshape(source, shape, returns=memref_type(op.out.type, space=space))


def _subview(op: tensor.Slice, b: Bufferizer) -> Value:
    whole: Value = op.whole
    return b.emit(memref.SubView.of(whole, op.offsets, op.sizes, op.strides, op.dropped))


rules.on(tensor.ExtractSlice)(_subview)
rules.on(tensor.Dim)(lambda op, b: memref.Dim(op.source, op.index))
rules.on(tensor.Rank)(lambda op, b: memref.Rank(op.source))
rules.on(tensor.Extract)(lambda op, b: memref.Load(op.tensor, op.indices))
rules.on(bufferization.ToTensor)(lambda op, b: op.buffer)
rules.on(bufferization.ToBuffer)(lambda op, b: b.fit(op.tensor, op.out.type))
rules.on(bufferization.DeallocTensor)(lambda op, b: memref.Dealloc(op.tensor))


@rules.on(tensor.Insert)
def insert(op: Any, b: Bufferizer) -> Replacement:
    b.add(memref.Store(op.value, op.dest, op.indices))
    return [op.dest]


@rules.on(tensor.Insertion, bufferization.MaterializeInDestination)
def insert_all(op: Any, b: Bufferizer) -> Replacement:
    b.add(memref.Copy(op.source, _subview(op, b) if isinstance(op, tensor.Slice) else op.dest))
    return [op.dest for _ in op.results]


@rules.on(arith.Select)
def select(op: arith.Select, b: Bufferizer) -> Replacement:
    type = common_type(op.operands[1:])
    return arith.Select(op.condition, *(b.cast(value, type) for value in op.operands[1:]))


@rules.on(linalg.Structured, linalg.Softmax, vector.TransferWrite, vector.Scatter)
def update_in_place(op: Update, b: Bufferizer) -> Replacement:
    """Drops the results of an op that is otherwise the same on memrefs."""
    for value in op.results:
        value.replace_uses(op.destination_of(value))
    op.results = []
    return None


@rules.on(vector.Mask)
def mask_in_place(op: vector.Mask, b: Bufferizer) -> Replacement:
    end = op.body.entry.terminator
    op.result.replace_uses(end.operands[0])
    end.set_operands(())
    op.results = []
    return None


rules.on(vector.Access)(lambda op, b: None)  # One that only reads is the same on a memref.


@rules.on(bufferization.WithBuffers)
def with_buffers(op: bufferization.WithBuffers, b: Bufferizer) -> Replacement:
    block = op.body.entry
    pairs = zip(op.operands, block.argument_types, strict=True)
    others = b.inline(block, [b.cast(value, type) for value, type in pairs])
    return [*(op.operands[position] for position in op.destinations), *others]


@rules.on(Bufferizable)
def by_own_method(op: Bufferizable, b: Rewriter) -> list[Value]:
    """Has a plug-in's op build itself on memrefs, and gives what replaces its results."""
    destinations = op.destinations if isinstance(op, Update) else ()
    if [value.index for value in tensors(op.results)] != [*range(len(destinations))]:
        raise op.error("cannot be bufferized: it needs one destination for each tensor result")
    buffers = [op.operands[position] for position in destinations]
    others = checked_values("what `bufferize` returns", op.bufferize(b) or ())
    require_types(op, "bufferized results", types_of(others), op.result_types[len(buffers) :])
    return buffers + others


def wrap_in_buffers(op: Bufferizable, b: Rewriter) -> Replacement:
    """Rewrites a plug-in's op on tensors as a `bufferization.with_buffers` that declares the same.

    The program then needs no plug-in, and the choice of buffers is still open.
    """
    given = [position for position, value in enumerate(op.operands) if is_tensor(value)]
    if not given:
        return None
    written = tuple(op.destinations) if isinstance(op, Update) else ()
    pairs = [pair for pair in product(given, written) if op.is_elementwise(*pair)]
    new = bufferization.WithBuffers(
        op.operands,
        written,
        tuple(position for position in given if not op.reads_operand(position)),
        tuple(position for pair in pairs for position in pair),
        has_no_effects(op),
        returns=op.result_types,
    )
    types = [memref_type(v.type, False) if is_tensor(v) else v.type for v in op.operands]
    with b.at(block := new.body.append(Block(types))):
        op.set_operands(block.arguments)
        b.add(bufferization.Yield(by_own_method(op, b)[len(written) :]))
    return new


def unencoded(elements: Any) -> Any:
    """Drops a constant's encoding, for which a global's type has no place."""
    return elements._with(type=TensorType(elements.type.shape, elements.type.element))
