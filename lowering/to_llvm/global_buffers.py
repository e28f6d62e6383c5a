"""`memref.global` and `memref.get_global`."""

from __future__ import annotations

from itertools import product
from typing import Any

from minimlir.dialects import llvm, memref
from minimlir.dialects.llvm.types import least_bits
from minimlir.ir import UNIT, Attribute, Block, DenseAttr, Invalid, Layout, MemRefType, limits
from minimlir.ir.attributes import ArrayAttr, scalar_attr
from minimlir.ir.layout import row_major
from minimlir.ir.types import ComplexType
from minimlir.lowering.builders.llvm_types import lower_constant, nested_arrays, pointer_type
from minimlir.rewrite import Patterns

from .context import Lowered, Lowering
from .descriptors import Descriptor
from .sizes import span, stated_alignment

rules = Patterns()
_NOT_FREEABLE = 0xDEADBEEF


def _layout(type: MemRefType) -> Layout[Any]:
    """All ints: row-major in whatever the type leaves open."""
    return row_major(type.static_shape).refined(type.known)


@rules.on(memref.Global)
def lower_global(op: memref.Global, c: Lowering) -> Lowered:
    if not c.convert_type(op.type):
        return None
    shape, value = op.type.static_shape, op.initial_value
    if (layout := _layout(op.type)) != row_major(shape) and op.type.size:
        length = span(layout, c)
        assert isinstance(length, int)
        shape, value = (length,), _scattered(op, layout, length)
    type = nested_arrays([*shape], c.type(op.type.element))
    if least_bits(type) >= 2**64:  # LLVM counts a type's size in bits.
        raise Invalid(f"{op.type} is too large for a 64-bit size")
    is_private = op.sym_visibility not in (None, "public")
    new = llvm.Global(
        op.sym_name,
        type,
        None if value is None or value is UNIT else _initializer(value),
        op.is_constant,
        addr_space=pointer_type(op.type).space,
        linkage="private" if is_private else "external",
        alignment=stated_alignment(op),
    )
    c.redefine(new).verify()
    if value is UNIT:
        with c.at(new.body.append(Block())):
            c.add(llvm.Return([c.emit(llvm.Undef(returns=type))]))
    return []


def _scattered(op: memref.Global, layout: Layout[Any], length: int) -> Attribute | None:
    """The base buffer, with each element where the layout puts it."""
    value = op.initial_value
    if layout.reach(lambda number: max(number, 0))[0] < 0:
        raise Invalid(f"{op.type} reaches before the start of its buffer")
    if value is None or value is UNIT:
        return value
    if not isinstance(value, DenseAttr):
        raise Invalid(f"the layout of {op.type} needs a dense initial value")
    elements = [value.values[0]]
    if not value.is_splat:
        limits.within(length - op.type.size, limits.MEMBERS, "the padding of an initial value")
        elements *= length
        indices = product(*map(range, op.type.static_shape))
        for index, element in zip(indices, value.values, strict=True):
            elements[layout.linearize(index)] = element
    return DenseAttr.of(value.type.with_shape([length]), elements)


def _initializer(value: Attribute) -> Attribute:
    """A global of rank 0 is its one element, not an array."""
    if isinstance(value, DenseAttr) and not value.type.rank:
        if isinstance(element := value.type.element, ComplexType):
            parts = (scalar_attr(part, element.part) for part in value.values[0])
            return ArrayAttr(tuple(map(lower_constant, parts)))
        value = value.splat or value
    return lower_constant(value)


@rules.on(memref.GetGlobal)
def lower_get_global(op: memref.GetGlobal, c: Lowering) -> Lowered:
    type = op.out.type
    buffer = c.emit(llvm.AddressOf(op.symbol, returns=pointer_type(type)))
    allocated = c.emit(llvm.IntToPtr(c.i64(_NOT_FREEABLE), returns=buffer.type))
    return Descriptor(type, allocated, buffer, _layout(type))
