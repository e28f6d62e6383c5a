"""What the patterns of memrefs and tensors share: giving a result a type that states more."""

from __future__ import annotations

from typing import Any

from minimlir.ir import Builder, Invalid, LocatedError, Mixed, Op, Type, Value, mixed
from minimlir.ir.registry import find_op
from minimlir.ir.types import AnyMemRefType
from minimlir.rewrite import Replacement, Rewriter

from .memref.casts import cast_mismatch


def as_size(item: Mixed) -> Mixed:
    """A constant in place of a value, unless it is negative and so cannot stand in a type."""
    known = mixed.resolved(item)
    return known if isinstance(known, int) and known >= 0 else item


def uncast(value: Value) -> Value:
    """The source of a cast that only forgets, or else the value itself."""
    return value.op.operands[0] if value.op and getattr(value.op, "only_forgets", False) else value


def cast_to(value: Value, type: Type, b: Builder) -> Value:
    cast: Any = find_op("memref.cast" if isinstance(type, AnyMemRefType) else "tensor.cast")
    return value if value.type is type else b.emit(cast(value, returns=type))


def retyped(value: Value, like: Op, b: Rewriter) -> Value:
    """`value` with the type of the result that it is to replace."""
    return cast_to(value, like.result.type, b)


def if_valid(new: Op, old: Op, b: Rewriter) -> Replacement:
    """`new` in place of `old`. A sharper type can show a fault that may never be reached."""
    try:
        new.verify()
        if not any(map(cast_mismatch, new.result_types, old.result_types)):
            pairs = zip(b.add(new).results, old.result_types, strict=True)
            return [cast_to(value, type, b) for value, type in pairs]
    except (Invalid, LocatedError):
        pass
    new.erase()
    return None


def constant_sizes_into_type(op: Any, b: Rewriter) -> Replacement:
    """alloc(%c4) : memref<?xT>  ->  cast(alloc() : memref<4xT>)"""
    shape, dynamic = mixed.split([as_size(size) for size in op.sizes])
    if len(dynamic) == len(op.dynamic_sizes):
        return None
    sharper = op.clone()
    sharper.dynamic_sizes, sharper.out.type = dynamic, op.out.type.with_shape(shape)
    return retyped(b.emit(sharper), op, b)


def slice_lists(op: Any) -> list[list[Mixed]]:
    """The offsets, sizes and strides, with constants in place of values."""
    strides = [mixed.resolved(stride) or stride for stride in op.strides]
    return [[*map(as_size, op.offsets)], [*map(as_size, op.sizes)], strides]


def constant_slice(op: Any, b: Rewriter) -> Replacement:
    """slice x[%c2] [%c4] [%c1]  ->  cast(slice x[2] [4] [1])"""
    if (lists := slice_lists(op)) == [op.offsets, op.sizes, op.strides]:
        return None
    return if_valid(op.of(op.source, *lists, op.dropped), op, b)


def slice_of_cast(op: Any, b: Rewriter) -> Replacement:
    """slice(cast(x))  ->  cast(slice(x)), where the cast only forgets."""
    if (source := uncast(op.source)) is op.source:
        return None
    return if_valid(op.of(source, op.offsets, op.sizes, op.strides, op.dropped), op, b)
