"""Calls of intrinsics by name, which are checked and emitted as the `llvm.intr` ops."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from minimlir.dialects import llvm
from minimlir.ir import Invalid, Op, verify
from minimlir.ir.diagnostics import suggestion
from minimlir.ir.strings import quote

_NAME = re.compile(r"llvm\.(.*?)(?:\.(?:v\d+)?(?:bf|[fip])\d+)*", re.DOTALL)


def intrinsic_named(name: str) -> type[Op]:
    """The name may end in types, as `llvm.sqrt.f32` does."""
    match = _NAME.fullmatch(name)
    kind: type[Op] | None = llvm.INTRINSICS.get(match[1]) if match else None
    if kind is None:
        near = suggestion(name, [f"llvm.{known}" for known in llvm.INTRINSICS])
        raise Invalid(f"names {quote(name)}, which is not a supported intrinsic{near}")
    return kind


@contextmanager
def as_intrinsic(name: str, call: llvm.Call | llvm.CallIntrinsic) -> Iterator[Op]:
    """The verified op that stands for the call. Its last arguments become properties."""
    kind, arguments = intrinsic_named(name), list(call.inputs)
    props = kind.declaration.defaults.copy()
    if "fastmath" in props:
        props["fastmath"] = call.fastmath
    for key in reversed(kind.declaration.required):
        if key == "alignment":  # It is no argument in LLVM.
            props[key] = 1
        elif arguments and (constant := arguments.pop().constant):
            props[key] = kind.decode_prop(key, constant)
        else:
            raise Invalid(f"needs a constant for the argument '{key}' of {quote(name)}")
    op = object.__new__(kind)
    op.assemble(arguments, call.result_types, props, loc=call.loc)
    try:
        verify(op)
        yield op
    finally:
        op.set_operands(())
