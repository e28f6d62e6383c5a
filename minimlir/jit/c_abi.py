"""What C sees of a module."""

from __future__ import annotations

from typing import Any

from minimlir.ir import FunctionType, MemRefType, Op, Type
from minimlir.ir.types import TensorType, UnrankedMemRefType, UnrankedTensorType

C_INTERFACE, WANTS_C_INTERFACE = "_mlir_ciface_", "llvm.emit_c_interface"
ALLOCATORS = frozenset({"malloc", "aligned_alloc", "free"})
OTHER_CONVENTIONS = frozenset({"llvm.bareptr", "func.varargs"})


def is_public(symbol: Op) -> bool:
    return symbol.props.get("sym_visibility") in (None, "public")


def passed_as(type: Type) -> Type:
    """The type at a function's boundary, where a tensor is a row-major memref."""
    if isinstance(type, TensorType):
        return MemRefType(type.shape, type.element)
    return UnrankedMemRefType(type.element) if isinstance(type, UnrankedTensorType) else type


def bufferized(type: Any) -> FunctionType:
    """The signature of a `func.func` or an `llvm.func`, with memrefs for its tensors."""
    return FunctionType(tuple(map(passed_as, type.inputs)), tuple(map(passed_as, type.results)))
