"""Refuses the intrinsics on which LLVM's code generator would end the process."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import llvm
from minimlir.ir import I32, FloatType, IntegerType, Invalid, Value
from minimlir.ir.diagnostics import suggestion
from minimlir.ir.strings import quote
from minimlir.ir.types import element_type

_LONGEST_NAME = 3  # In words, as in `vector.reduce.add`.
_ORDERING_ZEROS = ("maximum", "minimum", "vector.reduce.fmaximum", "vector.reduce.fminimum")


def intrinsic_named(name: str) -> str:
    """Its key in the dialect's table. The name may end in types, as `llvm.sqrt.f32` does."""
    words = name.split(".")[1:]
    for length in range(_LONGEST_NAME, 0, -1):
        if (key := ".".join(words[:length])) in llvm.INTRINSICS:
            return key
    near = suggestion(name, [f"llvm.{known}" for known in llvm.INTRINSICS])
    raise Invalid(f"names {quote(name)}, which is not a supported intrinsic{near}")


def require_compilable(name: str, arguments: Sequence[Value]) -> None:
    key = intrinsic_named(name)
    if not arguments:
        return
    first, last = element_type(arguments[0].type), arguments[-1].type
    if key == "powi" and last is not I32:
        raise Invalid(f"needs an exponent of type i32 for LLVM to compile it, not {last}")
    if (key in _ORDERING_ZEROS and isinstance(first, FloatType) and first.width > 64) or (
        key in ("fshl", "fshr") and isinstance(first, IntegerType) and first.width > 128
    ):
        raise Invalid(f"cannot be compiled by LLVM for the type {first}")
