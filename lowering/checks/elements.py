"""How many bytes an element of a memref takes."""

from __future__ import annotations

from minimlir.dialects import llvm
from minimlir.ir import I64, Type
from minimlir.ir.types import ScalarType

from ..to_llvm.types import lower_type
from .numbers import Checker, Index


def element_size(element: Type, b: Checker) -> Index:
    if isinstance(element, ScalarType) and element.width <= 64:
        return 1 << ((element.width - 1) // 8).bit_length()
    if not (lowered := lower_type(element)):
        return 1  # The program will be refused when it is lowered.
    null = b.emit(llvm.Zero(returns=llvm.PTR))
    second = b.emit(llvm.GetElementPtr.of(null, lowered, [1]))
    return b.lift(b.emit(llvm.PtrToInt(second, returns=I64)))
