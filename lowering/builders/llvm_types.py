"""What each type, and each constant of it, becomes in the llvm dialect."""

from __future__ import annotations

from functools import lru_cache

from minimlir.dialects.llvm import PTR, ArrayType, PointerType, StructType
from minimlir.dialects.llvm.constants import with_scalars
from minimlir.dialects.llvm.types import ADDRESS_SPACES, is_value_type
from minimlir.ir import Attribute, DenseAttr, FloatAttr, IntegerAttr, Type, limits
from minimlir.ir.types import (
    I64,
    AnyMemRefType,
    ComplexType,
    FunctionType,
    IntegerType,
    MemRefType,
    ScalarType,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
    element_type,
)

UNRANKED = StructType((I64, PTR))
"""The rank, and the address of a descriptor of that rank."""


@lru_cache(maxsize=4096)
def lower_type(type: Type) -> Type | None:
    """None if LLVM has nothing for it, as for a tensor or a layout that is not strided."""
    if isinstance(type, VectorType):
        return _lower_vector(type)
    if is_value_type(type):
        return type
    if isinstance(type, ScalarType):  # A float format that LLVM lacks is held as its bits.
        return IntegerType(type.width) if type.width else None
    if isinstance(type, ComplexType):
        part = lower_type(type.part)
        return part and StructType((part, part))
    if isinstance(type, AnyMemRefType):
        return _lower_memref(type)
    return PTR if isinstance(type, FunctionType) else None


def _lower_vector(type: VectorType) -> Type | None:
    """LLVM's vectors have one dimension, so the outer ones become arrays."""
    *outer, lanes = type.static_shape or (1,)
    element = lower_type(type.element)
    if type.scalable or not element or not is_value_type(row := VectorType((lanes,), element)):
        return None
    return nested_arrays(outer, row) if len(outer) <= limits.NESTING else None


def _lower_memref(type: AnyMemRefType) -> Type | None:
    space = type.space
    if space and not (isinstance(space, IntegerAttr) and space.unsigned in ADDRESS_SPACES):
        return None
    if not lower_type(type.element):
        return None
    if isinstance(type, UnrankedMemRefType):
        return UNRANKED
    return descriptor_type(type) if type.strided else None


def why_not_lowered(type: Type) -> str:
    if isinstance(type, TensorType | UnrankedTensorType):
        return f"it has {type}; run --one-shot-bufferize first"
    if isinstance(type, VectorType) and type.scalable:
        return f"scalable vectors are unsupported, and it has {type}"
    if isinstance(type, MemRefType) and not type.strided:
        return f"the layout of {type} is not strided"
    if isinstance(type, AnyMemRefType):
        if lower_type(type.element):
            return f"the memory space of {type} is not one of LLVM's numbered address spaces"
        return why_not_lowered(type.element)
    return f"the type {type} is unsupported"


def nested_arrays(shape: list[int], element: Type) -> Type:
    for size in reversed(shape):
        element = ArrayType(size, element)
    return element


def pointer_type(type: AnyMemRefType) -> PointerType:
    return PointerType(type.space.unsigned) if isinstance(type.space, IntegerAttr) else PTR


def descriptor_type(type: MemRefType) -> StructType:
    """The pointer to free, the pointer to index from, the offset, the sizes and the strides."""
    pointer, numbers = pointer_type(type), ArrayType(type.rank, I64)
    return StructType((pointer, pointer, I64, *[numbers] * (2 if type.rank else 0)))


def lower_constant(value: Attribute) -> Attribute:
    """The same bits, in a type that LLVM has."""
    if not isinstance(value, IntegerAttr | FloatAttr | DenseAttr):
        return value
    scalar = lower_type(element_type(value.type))
    return with_scalars(value, scalar) if scalar else value
