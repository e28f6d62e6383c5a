"""The primitive vector ops on memory. Each reaches along the last dimension of a memref."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import llvm, vector
from minimlir.ir import I1, I8, I64, Invalid, Type, Value, VectorType
from minimlir.ir.layout import row_major
from minimlir.ir.types import ScalarType
from minimlir.lowering.builders.llvm_types import pointer_type
from minimlir.rewrite import Patterns

from .access import as_byte, is_nonzero
from .context import Lowered, Lowering
from .emitter import Index
from .sizes import element_alignment, stated_alignment
from .vectors import splat, steps

rules = Patterns()
_UNPADDED_WIDTHS = (8, 16, 32, 64, 128)


def _is_unpadded(element: Type) -> bool:
    """Whether such elements lie in a memref as they do in a vector, which packs them by bits."""
    return not isinstance(element, ScalarType) or element.width in _UNPADDED_WIDTHS


class _Row:
    """The elements from `base[indices]` on, for a vector of the lowered type `type`."""

    def __init__(self, op: Any, type: Type, c: Lowering) -> None:
        self.c, self.type = c, c.type(type)
        self.base, self.indices = c.ranked(op.base), [*map(c.lift, op.indices)]
        element = self.base.type.element
        self.element = c.type(element)
        self.alignment = stated_alignment(op) or element_alignment(element)
        self.stride: Index = self.base.layout.strides[-1] if self.indices else 1
        self.is_dense = element is type or (self.stride == 1 and _is_unpadded(element))

    @property
    def can_pack(self) -> bool:
        """LLVM expands and compresses only in the default address space."""
        return self.is_dense and pointer_type(self.base.type) is llvm.PTR

    @property
    def start(self) -> Value:
        return self.base.place(self.c, self.indices)

    def lanes(self, offsets: Value | None = None) -> Value:
        """The address of each lane."""
        c, wide = self.c, self.type.with_element(I64)
        offsets = offsets or steps(wide, c)
        if self.stride != 1:
            stride = splat(c.i64(self.stride), wide.size, c)
            offsets = c.emit(llvm.Mul(c.resize(offsets, wide, signed=True), stride))
        return c.emit(llvm.GetElementPtr.of(self.start, self.element, [offsets]))

    def read(self, mask: Value, fill: Value | None) -> Lowered:
        if self.element is I1 and self.stride == 1:
            c, type = self.c, self.type.with_element(I8)
            fill = fill and as_byte(fill, c)
            read = llvm.MaskedLoad(self.start, mask, fill, alignment=self.alignment, returns=type)
            return is_nonzero(c.emit(read), c)
        if not self.is_dense:
            return self.gather(self.lanes(), mask, fill)
        return llvm.MaskedLoad(self.start, mask, fill, alignment=self.alignment, returns=self.type)

    def write(self, mask: Value, value: Value) -> Lowered:
        if self.element is I1 and self.stride == 1:
            value = as_byte(value, self.c)
        elif not self.is_dense:
            return self.scatter(self.lanes(), mask, value)
        self.c.intrinsic("masked.store", value, self.start, mask, alignment=self.alignment)
        return []

    def gather(
        self, addresses: Value, mask: Value, fill: Value | None, alignment: int = 0
    ) -> Lowered:
        alignment = alignment or element_alignment(self.element)
        if self.element is not I1:
            return llvm.MaskedGather(addresses, mask, fill, alignment=alignment, returns=self.type)
        c, type = self.c, self.type.with_element(I8)
        fill = fill and as_byte(fill, c)
        read = llvm.MaskedGather(addresses, mask, fill, alignment=alignment, returns=type)
        return is_nonzero(c.emit(read), c)

    def scatter(self, addresses: Value, mask: Value, value: Value, alignment: int = 0) -> Lowered:
        alignment = alignment or element_alignment(self.element)
        if self.element is I1:
            value = as_byte(value, self.c)
        self.c.intrinsic("masked.scatter", value, addresses, mask, alignment=alignment)
        return []

    @property
    def every_lane(self) -> Value:
        return self.c.constant(True, self.type.with_element(I1))


@rules.on(vector.Load)
def lower_load(op: vector.Load, c: Lowering) -> Lowered:
    row = _Row(op, op.out.type, c)
    if not row.is_dense:
        return row.read(row.every_lane, None)
    start = row.base.address(c, row.indices)
    return llvm.Load(start, alignment=row.alignment, nontemporal=op.nontemporal, returns=row.type)


@rules.on(vector.Store)
def lower_store(op: vector.Store, c: Lowering) -> Lowered:
    row = _Row(op, op.value.type, c)
    if not row.is_dense:
        return row.write(row.every_lane, c[op.value])
    start = row.base.address(c, row.indices)
    return llvm.Store(c[op.value], start, alignment=row.alignment, nontemporal=op.nontemporal)


@rules.on(vector.MaskedLoad)
def lower_masked_load(op: vector.MaskedLoad, c: Lowering) -> Lowered:
    return _Row(op, op.out.type, c).read(c[op.mask], c[op.pass_thru])


@rules.on(vector.MaskedStore)
def lower_masked_store(op: vector.MaskedStore, c: Lowering) -> Lowered:
    return _Row(op, op.value.type, c).write(c[op.mask], c[op.value])


@rules.on(vector.Gather)
def lower_gather(op: vector.Gather, c: Lowering) -> Lowered:
    row = _Row(op, op.out.type, c)
    return row.gather(row.lanes(c[op.offsets]), c[op.mask], c[op.pass_thru], row.alignment)


@rules.on(vector.Scatter)
def lower_scatter(op: vector.Scatter, c: Lowering) -> Lowered:
    row = _Row(op, op.value.type, c)
    return row.scatter(row.lanes(c[op.offsets]), c[op.mask], c[op.value], row.alignment)


def _prefix_sum(mask: Value, c: Lowering) -> Value:
    """For each lane, how many lanes before it are set: a prefix sum, by doubling."""
    type, lanes = mask.type.with_element(I64), mask.type.size
    total = ones = c.resize(mask, type, signed=False)
    for level in range((lanes - 1).bit_length()):
        picks = tuple(range(lanes - (1 << level), 2 * lanes - (1 << level)))
        shifted = c.emit(llvm.ShuffleVector(c.constant(0, type), total, picks))
        total = c.emit(llvm.Add(total, shifted))
    return c.emit(llvm.Sub(total, ones))


@rules.on(vector.ExpandLoad)
def lower_expand(op: vector.ExpandLoad, c: Lowering) -> Lowered:
    row, mask, fill = _Row(op, op.out.type, c), c[op.mask], c[op.pass_thru]
    if not row.can_pack:
        return row.gather(row.lanes(_prefix_sum(mask, c)), mask, fill)
    expanded: Value = c.intrinsic("masked.expandload", row.start, mask, fill)
    return expanded


@rules.on(vector.CompressStore)
def lower_compress(op: vector.CompressStore, c: Lowering) -> Lowered:
    row, mask, value = _Row(op, op.value.type, c), c[op.mask], c[op.value]
    if not row.can_pack:
        return row.scatter(row.lanes(_prefix_sum(mask, c)), mask, value)
    c.intrinsic("masked.compressstore", value, row.start, mask)
    return []


@rules.on(vector.TypeCast)
def lower_type_cast(op: vector.TypeCast, c: Lowering) -> Lowered:
    source, type = c.ranked(op.source), op.out.type
    rows = {_row_of(each.element) for each in (source.type, type)}
    if len(rows) > 1 and (row := next(filter(_is_padded_or_packed, rows), None)):
        raise Invalid(
            f"memory pads or packs a {row}, so {type} has other bytes than {source.type}; "
            "only loads and stores can use such a cast"
        )
    return source.viewed(type, row_major(type.static_shape))


def _is_padded_or_packed(row: Type) -> bool:
    if not isinstance(row, VectorType):
        return False
    return not _is_unpadded(row.element) or row.size.bit_count() != 1


def _row_of(element: Type) -> Type:
    return element.with_shape(element.shape[-1:]) if isinstance(element, VectorType) else element
