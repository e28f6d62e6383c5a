"""Refuses the intrinsics on which LLVM's code generator would end the process."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import llvm
from minimlir.ir import I32, FloatType, IntegerType, Invalid, Value, verify
from minimlir.ir.diagnostics import suggestion
from minimlir.ir.fields import REQUIRED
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


def require_signature(name: str, call: llvm.Call | llvm.CallIntrinsic) -> None:
    """A call of an intrinsic by name must be one that its `llvm.intr` op could stand for."""
    kind = llvm.INTRINSICS[intrinsic_named(name)]
    declared, arguments = kind.declaration, list(call.inputs)
    props = {field.name: field.default for field in declared.props.values()}
    required = [key for key, field in declared.props.items() if field.default is REQUIRED]
    for key in reversed([key for key in required if key != "alignment"]):
        if not arguments or (constant := arguments.pop().constant) is None:
            raise Invalid(f"needs a constant for the argument '{key}' of {quote(name)}")
        props[declared.props[key].name] = kind.decode_prop(key, constant)
    op = object.__new__(kind)
    op.assemble(arguments, call.result_types, props, loc=call.loc)
    try:
        verify(op)
    finally:
        op.set_operands(())
    require_compilable(name, call.inputs)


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
